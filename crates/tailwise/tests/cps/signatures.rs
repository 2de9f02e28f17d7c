//! Each form of parameter and result.

use std::fmt::{Debug, Display};
use std::hint::black_box;
use std::pin::Pin;
use std::rc::Rc;

use crate::oracle::{Node, Noisy, log};

same!(
    returned_borrows,
    {
        fn deepest(node: &Node) -> &u64 {
            let Some(right) = &node.right else {
                return &node.value;
            };
            black_box(deepest(right))
        }
        fn deepest_mut(node: &mut Node) -> &mut u64 {
            match &mut node.right {
                Some(right) => deepest_mut(right),
                None => &mut node.value,
            }
        }
    },
    |n| {
        let mut tree = Node::leaning_right(n);
        *deepest_mut(&mut tree) += 5;
        *deepest(&tree)
    }
);

same!(
    elided_lifetimes_may_swap,
    {
        fn f(n: u64, a: &mut String, b: &mut String) {
            a.push('x');
            if n > 0 {
                f(n - 1, b, a);
            }
        }
    },
    |n| {
        let (mut a, mut b) = Default::default();
        f(n, &mut a, &mut b);
        (a, b)
    }
);

same!(
    generics_and_impl_trait,
    {
        fn f<'a, T, const STEP: u64>(
            n: u64,
            item: &'a T,
            show: &mut impl FnMut(&'a T),
            tag: impl Display + Copy,
        ) -> u64
        where
            T: Debug + ?Sized,
        {
            show(item);
            log(tag);
            if n < STEP {
                n
            } else {
                f::<T, STEP>(n - STEP, item, show, tag) + 1
            }
        }
    },
    |n| f::<_, 2>(n, "item", &mut |item| log(item), 'c')
);

same!(
    generics_may_swap,
    {
        fn f<A, B>(n: u64) -> usize {
            if n == 0 {
                size_of::<A>()
            } else {
                f::<B, A>(n - 1)
            }
        }
    },
    |n| f::<u8, u32>(n)
);

same!(
    patterns,
    {
        fn f(&(n, mut step): &(u64, u64), [a, b]: [u8; 2], whole @ (x, _): (u8, u8)) -> u64 {
            step += u64::from(a + x);
            if n == 0 {
                step
            } else {
                f(&(n - 1, step), [b, a], (whole.1, x)) + 1
            }
        }
    },
    |n| f(&(n, 0), [1, 2], (3, 4))
);

same!(
    no_parameters_and_no_result,
    {
        fn f() {
            thread_local!(static CALLS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });
            if CALLS.replace(CALLS.get() + 1) < 500 {
                f();
                log(CALLS.get());
            }
        }
    },
    |n| f()
);

same!(
    parameters_under_cfg,
    {
        fn f(
            #[cfg(false)] gone: u8,
            #[cfg(true)] n: u64,
            #[allow(unused_variables)] spare: u8,
        ) -> u64 {
            if n == 0 {
                0
            } else {
                f(
                    #[cfg(false)]
                    1,
                    n - 1,
                    0,
                ) + 1
            }
        }
    },
    |n| f(n, 0)
);

same!(
    unsafe_and_extern_functions,
    {
        unsafe extern "C" fn f(n: *const u64) -> u64 {
            // SAFETY: each caller passes a reference.
            unsafe { if *n == 0 { 0 } else { f(&(*n - 1)) + 1 } }
        }
    },
    |n| {
        // SAFETY: it is a reference.
        unsafe { f(&n) }
    }
);

same!(
    over_aligned_locals_arguments_and_results,
    {
        fn f(argument: Aligned) -> Aligned {
            let local = Aligned(argument.0);
            let below = if local.0 == 0 {
                0
            } else {
                f(Aligned(local.0 - 1)).0
            };
            let misplaced = |it: &Aligned| black_box(std::ptr::from_ref(it)).addr() % 256;
            assert_eq!((misplaced(&local), misplaced(&argument)), (0, 0));
            Aligned(below + local.0)
        }
    },
    |n| f(Aligned(n)).0
);

#[repr(align(256))]
struct Aligned(u64);

same!(
    a_result_larger_than_its_frame,
    {
        fn f(n: u64) -> [u64; 400] {
            if n == 0 {
                [1; 400]
            } else {
                [f(n - 1)[399] + 1; 400]
            }
        }
    },
    |n| f(n).iter().sum::<u64>()
);

macro_rules! receivers {
    ($module:ident $(, $attribute:meta)?) => {
        mod $module {
            use super::*;

            #[derive(Debug)]
            pub struct Count(pub u64, pub Noisy);

            pub fn new(n: u64) -> Count {
                Count(n, Noisy::new("count", n))
            }

            impl Count {
                $(#[$attribute])?
                pub fn shared(&self, n: u64) -> &u64 {
                    assert!(self.0 >= n, "{self:?}");
                    if n == 0 { &self.0 } else { black_box(self.shared(n - 1)) }
                }

                $(#[$attribute])?
                pub fn unique(&mut self, last: u64) -> &mut u64 {
                    log(format_args!("{self:?} {last}"));
                    if self.0 == 0 {
                        return &mut self.0;
                    }
                    self.0 -= 1;
                    *self.unique(self.0) += 1;
                    &mut self.0
                }

                $(#[$attribute])?
                pub fn owned(mut self, _other: Noisy) -> u64 {
                    if self.0 == 0 {
                        return 0;
                    }
                    self.0 -= 1;
                    new(self.0).owned(Noisy::new("other", self.0)) + 1
                }

                $(#[$attribute])?
                pub fn boxed(self: Box<Self>) -> u64 {
                    if self.0 == 0 { 0 } else { Box::new(new(self.0 - 1)).boxed() + 1 }
                }

                $(#[$attribute])?
                pub fn counted(self: Rc<Self>, n: u64) -> usize {
                    if n == 0 { Rc::strong_count(&self) } else { self.clone().counted(n - 1) }
                }

                $(#[$attribute])?
                pub fn pinned(mut self: Pin<&mut Self>, n: u64) -> u64 {
                    self.0 += 1;
                    if n > 0 {
                        self.as_mut().pinned(n - 1);
                    }
                    self.0
                }

                $(#[$attribute])?
                pub fn associated(n: u64) -> Self {
                    if n == 0 { new(0) } else { new(Self::associated(n - 1).0 + 2) }
                }

                $(#[$attribute])?
                pub fn by_path(&self, n: u64) -> u64 {
                    if n == 0 { self.1.1 } else { Self::by_path(self, n - 1) + 1 }
                }
            }

            pub fn all(n: u64) -> impl Debug {
                (
                    *new(n).shared(n),
                    *new(n).unique(0),
                    new(n).owned(Noisy::new("other", n)),
                    Box::new(new(n)).boxed(),
                    Rc::new(new(n)).counted(n),
                    Pin::new(&mut new(n)).pinned(n),
                    Count::associated(n),
                    new(n).by_path(n),
                )
            }
        }
    };
}

receivers!(plain);
receivers!(lowered, tailwise::cps);

#[test]
fn each_form_of_self() {
    use crate::oracle::{DEPTHS, observe};
    for n in DEPTHS {
        assert_eq!(observe(|| lowered::all(n)), observe(|| plain::all(n)));
    }
}
