//! A call to another function of the same name is an ordinary call.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use tailwise::cps;

use crate::oracle::{Noisy, log, on_small_stack};

const LEVELS: usize = 50_000;

#[derive(Default)]
struct Rope {
    text: String,
    marks: Vec<u64>,
    next: Option<Box<Rope>>,
}

#[cps]
impl Rope {
    fn new(text: &str, next: Option<Box<Self>>) -> Self {
        Self {
            text: text.into(),
            marks: std::collections::VecDeque::new().into(),
            next,
        }
    }

    fn len(&self) -> usize {
        let below = match &self.next {
            Some(next) => next.len(),
            None => 0,
        };
        let words: usize = self.text.split(' ').map(|word| word.len()).sum();
        below + self.text.len() + self.text.trim().len() - words
    }

    fn push(&mut self, mark: u8) {
        self.marks.push(mark.into());
        if let Some(next) = self.next.as_mut() {
            next.push(mark);
        }
    }

    fn parse<T>(&self) -> u64 {
        let own = self.text.trim().parse::<u64>().unwrap_or(0);
        own + if let Some(next) = &self.next {
            next.parse::<T>()
        } else {
            size_of::<T>() as u64
        }
    }

    fn sum(&self) -> u64 {
        let own = self.marks.iter().map(|mark| mark * 2).sum::<u64>() + [1, 2].iter().sum::<u64>();
        own + if let Some(next) = &self.next {
            next.sum()
        } else {
            0
        }
    }

    fn chars(&self) -> impl Iterator<Item = char> {
        self.text.chars()
    }

    #[allow(clippy::incompatible_msrv)]
    const fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }
}

impl Drop for Rope {
    fn drop(&mut self) {
        while let Some(mut next) = self.next.take() {
            self.next = next.next.take();
        }
    }
}

#[test]
fn on_other_types() {
    let mut rope = (1..LEVELS).fold(Rope::new("12", None), |next, _| {
        Rope::new("12", Some(Box::new(next)))
    });
    on_small_stack(|| {
        assert!(rope.is_empty());
        rope.push(7);
        assert_eq!(rope.sum(), 17 * LEVELS as u64);
        assert_eq!(
            (rope.len(), rope.parse::<u8>()),
            (2 * LEVELS, 12 * LEVELS as u64 + 1)
        );
    });
    assert_eq!(
        (&rope.next.as_ref().unwrap().marks[..], rope.chars().count()),
        (&[7][..], 2)
    );
}

struct Both;

impl Both {
    fn level(&self, n: u64) -> u64 {
        n + 100
    }
}

trait Level {
    fn level(&self, n: u64) -> u64;
}

#[cps]
impl Level for Both {
    fn level(&self, n: u64) -> u64 {
        match n {
            0 => self.level(1) + Self::level(self, 2) + Both.level(3),
            _ if n % 2 == 0 => Level::level(self, n - 1) + 1,
            _ => <Self as Level>::level(self, n - 1) + 1,
        }
    }
}

#[test]
fn an_inherent_method_from_its_trait_namesake() {
    assert_eq!(
        on_small_stack(|| Level::level(&Both, LEVELS as u64)),
        306 + LEVELS as u64
    );
}

struct Inner;
struct Wrapper(Inner);

impl Deref for Wrapper {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.0
    }
}

impl Wrapper {
    fn depth(&self, _: u64) -> u64 {
        1000
    }
}

impl Inner {
    #[cps]
    fn depth(&self, n: u64) -> u64 {
        let (wrapper, pointers) = (Wrapper(Inner), Rc::new(Box::new(self)));
        if n == 0 {
            wrapper.depth(wrapper.depth(0))
        } else {
            pointers.depth(n - 1) + 1
        }
    }
}

#[test]
fn on_a_pointer_to_self() {
    assert_eq!(
        on_small_stack(|| Inner.depth(LEVELS as u64)),
        1000 + LEVELS as u64
    );
}

#[test]
fn a_guard_on_the_way_to_the_receiver_is_held_to_the_end_of_the_statement() {
    struct Link(Option<Rc<RefCell<Link>>>);
    impl Link {
        #[cps]
        fn held(&self) -> usize {
            let Some(next) = &self.0 else { return 0 };
            next.borrow().held() + usize::from(next.try_borrow_mut().is_err())
        }
    }
    let chain = (0..500).fold(Link(None), |next, _| {
        Link(Some(Rc::new(RefCell::new(next))))
    });
    assert_eq!(chain.held(), 500);
}

mod elsewhere {
    pub fn f(n: u64) -> u64 {
        n + 7
    }
}

mod unrelated {
    pub const STEP: u64 = 1;
}

same!(
    a_local_an_item_or_another_module,
    {
        fn f(n: u64) -> u64 {
            let _own = Noisy::new("own", n);
            {
                fn f(n: u64) -> u64 {
                    n * 2
                }
                log(f(n));
            }
            let below = {
                use unrelated::*;
                if n == 0 {
                    elsewhere::f(0) + crate::namesakes::elsewhere::f(1)
                } else {
                    f(n - STEP)
                }
            };
            let f = |n| n + 3;
            f(below)
        }
    },
    |n| f(n)
);

#[test]
fn an_associated_function_named_by_its_type() {
    struct Count(u64);
    impl Count {
        #[cps]
        fn up(n: u64) -> Count {
            if n == 0 {
                Count(0)
            } else {
                Count(Count::up(n - 1).0 + 1)
            }
        }
    }
    assert_eq!(on_small_stack(|| Count::up(LEVELS as u64).0), LEVELS as u64);
}

#[test]
fn a_generic_method_named_by_its_trait() {
    struct Own(u32);
    struct Foreign;
    trait Stride {
        fn stride<const BY: u32>(&mut self, n: u32, each: impl Fn() -> u32) -> u32;
    }
    impl Stride for Foreign {
        fn stride<const BY: u32>(&mut self, _: u32, _: impl Fn() -> u32) -> u32 {
            BY
        }
    }
    #[cps]
    impl Stride for Own {
        fn stride<const BY: u32>(&mut self, n: u32, each: impl Fn() -> u32) -> u32 {
            if n == 0 {
                return Stride::stride::<7>(&mut Foreign, n, each);
            }
            let mut next = Own(self.0);
            self.0 + each() + Stride::stride::<BY>(&mut next, n - BY, each)
        }
    }
    assert_eq!(
        on_small_stack(|| Own(1).stride::<2>(100_000, || 2)),
        150_007
    );
}

#[test]
fn the_temporaries_of_a_namesake_and_of_a_recursive_call_outlast_the_statement() {
    const NOISE: Option<Loud> = Some(Loud);
    struct Loud;
    impl Drop for Loud {
        fn drop(&mut self) {
            log("loud");
        }
    }
    struct Other(Noisy);
    impl Other {
        fn weigh(&self, lent: &Noisy, _: bool) -> u64 {
            self.0.1 + lent.1
        }
    }
    macro_rules! weigh {
        ($(#[$attribute:meta])?) => {{
            struct Own(Noisy);
            $(#[$attribute])?
            impl Own {
                fn weigh(&self, lent: &Noisy, _: bool) -> u64 {
                    let Some(n) = lent.1.checked_sub(1) else { return self.0.1 };
                    let new = |name| Noisy::new(name, n);
                    let sum = Other(new("other")).weigh(&new("first"), NOISE.is_some())
                        + Own(new("own")).weigh(&new("second"), NOISE.is_some())
                        + new("last").1;
                    log("after");
                    sum
                }
            }
            crate::oracle::observe(|| Own(Noisy::new("root", 0)).weigh(&Noisy::new("lent", 700), true))
        }};
    }
    assert_eq!(weigh!(#[cps]), weigh!());
}

#[test]
fn a_long_chain_of_calls_compiles() {
    struct Count(u64);
    #[cps]
    impl Count {
        #[rustfmt::skip]
        fn up(&self, n: u64) -> Count {
            if n == 0 {
                return Count(self.0 + 1);
            }
            self.up(n - 1).up(0).up(0).up(0).up(0).up(0).up(0).up(0).up(0).up(0).up(0)
                .up(0).up(0).up(0).up(0).up(0).up(0).up(0).up(0).up(0).up(0)
        }
    }
    assert_eq!(on_small_stack(|| Count(0).up(1000).0), 20_001);
}

#[test]
fn arguments_may_read_a_receiver_that_is_borrowed_mutably() {
    #[derive(Default)]
    struct Stack {
        items: Vec<usize>,
    }
    struct Holder {
        stack: Box<Stack>,
    }
    #[cps]
    impl Stack {
        fn push(&mut self, n: usize) {
            self.items.push(self.items.len() + n.to_string().len());
            let mut own = Vec::new();
            own.push(own.len());
            if n > 0 {
                let mut holder = Holder {
                    stack: Box::default(),
                };
                holder.stack.push(holder.stack.items.len() + n - 1);
                holder
                    .stack
                    .push(holder.stack.items.iter().skip(usize::MAX).count());
                self.items.append(&mut holder.stack.items);
            }
            assert_eq!(own, [0]);
        }
    }
    let mut stack = Stack::default();
    on_small_stack(|| stack.push(2000));
    assert_eq!((stack.items.len(), stack.items[0]), (4001, 4));
}

#[test]
fn a_namesake_may_take_a_closure() {
    struct Tree(Vec<u64>, Option<Box<Tree>>);
    #[cps]
    impl Tree {
        fn retain<F: FnMut(u64) -> bool>(&mut self, mut keep: F) {
            self.0.retain(|value| keep(value.pow(2)));
            if let Some(next) = &mut self.1 {
                next.retain(keep);
            }
        }
    }
    let mut tree = Tree(vec![1, 3], Some(Box::new(Tree(vec![4, 2], None))));
    tree.retain(|square| square > 5);
    assert_eq!((tree.0, tree.1.unwrap().0), (vec![3], vec![4]));
}
