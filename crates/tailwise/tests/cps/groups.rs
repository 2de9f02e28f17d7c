//! Modules, `impl` blocks and trait methods.

use std::fmt::{self, Debug, Formatter};

use tailwise::cps;

use crate::oracle::{MILLION, Node, Noisy, log, on_small_stack};

same!(
    a_module_with_differing_results_and_two_cycles,
    {
        mod cycles {
            use crate::oracle::Noisy;

            pub fn text(n: u64) -> String {
                let _own = Noisy::new("text", n);
                if n == 0 {
                    String::new()
                } else {
                    format!("{}", self::length(helper(n)) + count(2))
                }
            }

            fn length(n: u64) -> usize {
                text(n).len()
            }

            fn helper(n: u64) -> u64 {
                n - 1
            }

            pub fn count(n: usize) -> usize {
                if n == 0 { 0 } else { count(n - 1) + 1 }
            }
        }
    },
    |n| (cycles::text(n), cycles::count(n as usize))
);

struct Parser<'a, T> {
    rest: &'a [T],
}

#[cps]
impl<'a, T: PartialEq + From<u8>> Parser<'a, T> {
    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.rest.first() == Some(&T::from(byte));
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn list(&mut self) -> Result<u64, &'a [T]> {
        let mut deepest = 0;
        while let Some(depth) = self.item() {
            deepest = deepest.max(depth?);
        }
        Ok(deepest)
    }

    fn item(&mut self) -> Option<Result<u64, &'a [T]>> {
        if !self.eat(b'(') {
            return None;
        }
        let inner = Self::list(self);
        Some(if self.eat(b')') {
            inner.map(|depth| depth + 1)
        } else {
            Err(self.rest)
        })
    }
}

#[test]
fn a_generic_impl() {
    let text = "(".repeat(200_000) + &")".repeat(200_000) + "()";
    let parse = |text: &str| {
        Parser {
            rest: text.as_bytes(),
        }
        .list()
        .map_err(<[u8]>::len)
    };
    on_small_stack(|| assert_eq!((parse(&text), parse("((x)")), (Ok(200_000), Err(2))));
}

trait Measure<Unit> {
    type Size;

    fn size(&self, unit: Unit) -> Self::Size;

    fn size_below(&self, unit: Unit) -> Option<Self::Size>;
}

#[cps]
impl<Unit> Measure<Unit> for Node
where
    Unit: Copy + Into<u64>,
{
    type Size = u64;

    fn size(&self, unit: Unit) -> Self::Size {
        self.size_below(unit).unwrap_or(0) + unit.into()
    }

    fn size_below(&self, unit: Unit) -> Option<u64> {
        Some(self.right.as_ref()?.size(unit))
    }
}

#[test]
fn a_generic_trait_impl_through_a_trait_object() {
    let tree = Node::leaning_right(200_000);
    let size = on_small_stack(|| (&tree as &dyn Measure<u8, Size = u64>).size(2));
    assert_eq!(size, 400_002);
}

struct Peano(Option<Box<Peano>>);

#[cps]
impl Clone for Peano {
    fn clone(&self) -> Self {
        match &self.0 {
            Some(below) => Self(Some(Box::new(Self::clone(below)))),
            None => Self(None),
        }
    }
}

#[cps]
impl Debug for Peano {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Some(below) = self.0.as_deref() else {
            return Ok(());
        };
        out.write_str("(")?;
        below.fmt(out)?;
        out.write_str(")")
    }
}

#[cps]
impl fmt::Display for Peano {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if let Some(below) = &self.0 {
            fmt::Display::fmt(&**below, out)?;
        }
        fmt::Display::fmt(&1, out)
    }
}

#[test]
fn traits_of_std() {
    let number = (0..MILLION / 10).fold(Peano(None), |below, _| Peano(Some(Box::new(below))));
    let copy = on_small_stack(|| number.clone());
    assert_eq!(on_small_stack(|| format!("{copy:?}")).len(), 200_000);
    assert_eq!(on_small_stack(|| copy.to_string()).len(), 100_001);
    for mut number in [number, copy] {
        while let Some(below) = number.0 {
            number = *below;
        }
    }
}

same!(
    frames_of_mixed_sizes_unwind_in_order,
    {
        mod sizes {
            use super::{Noisy, log};

            pub fn small(n: u64) -> u8 {
                let _own = Noisy::new("small", n);
                match n {
                    0 => crate::oracle::fail(),
                    _ if n % 50 == 0 => large(n - 1) as u8,
                    _ => small(n - 1) + 1,
                }
            }

            fn large(n: u64) -> u64 {
                let block = [n; 900];
                log(if n % 2 == 0 { 0 } else { large(0) });
                if n == 0 {
                    0
                } else {
                    u64::from(small(n)) + block[899]
                }
            }
        }
    },
    |n| sizes::small(n)
);

#[cps]
mod with_blocks_inside {
    use crate::oracle::Node;

    pub struct Depth(pub u64);

    impl Depth {
        pub fn doubled(&self, n: u64) -> u64 {
            if n == self.0 {
                0
            } else {
                self.doubled(n + 1) + 2
            }
        }
    }

    impl From<&Node> for Depth {
        fn from(node: &Node) -> Self {
            let Some(right) = node.right.as_deref() else {
                return Self(0);
            };
            Self(Self::from(right).0 + u64::from(true))
        }
    }

    impl TryFrom<&mut Node> for Depth {
        type Error = ();

        fn try_from(node: &mut Node) -> Result<Self, Self::Error> {
            let Some(right) = node.right.as_deref_mut() else {
                return Ok(Self(0));
            };
            Ok(Self(Self::try_from(right)?.0 + 1))
        }
    }
}

#[test]
fn each_impl_in_a_module_with_its_elided_lifetimes() {
    use with_blocks_inside::Depth;
    let mut tree = Node::leaning_right(50_000);
    on_small_stack(|| {
        assert_eq!(Depth::from(&tree).doubled(0), 100_000);
        assert_eq!(Depth::try_from(&mut tree).unwrap().0, 50_000);
    });
}
