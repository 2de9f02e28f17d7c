//! Calls that have the function's name and are no recursion.

use std::ops::Deref;

use tailwise::tailrec;

use crate::MILLION;
use crate::stacks::on_small_stack;

#[test]
fn a_local_or_an_item_that_shadows_the_name() {
    #[tailrec]
    fn sum(n: u64, total: u64) -> u64 {
        if n > 2 {
            return sum(n - 1, total + n);
        }
        if n == 2 {
            let sum = |a: u64, b: u64| a + b;
            return sum(total, 3);
        }
        fn sum_of(a: u64, b: u64) -> u64 {
            a * b
        }
        {
            use sum_of as sum;
            sum(n, 100)
        }
    }
    assert_eq!((sum(4, 0), sum(1, 0)), (10, 100));
}

#[test]
fn a_function_of_another_module() {
    mod other {
        pub fn max(text: &str, _: u64) -> u64 {
            text.len() as u64
        }
    }
    #[tailrec]
    fn max(n: u64, best: u64) -> u64 {
        match n {
            0 => other::max("four", best) + best,
            1 if best == 0 => other::max("two", best),
            _ => max(n - 1, std::cmp::max(best, n)),
        }
    }
    assert_eq!(
        (on_small_stack(|| max(MILLION, 0)), max(1, 0)),
        (MILLION + 4, 3)
    );
}

struct Text {
    text: String,
    next: Option<Box<Text>>,
}

fn texts(all: &[&str]) -> Text {
    let link = |next, text: &&str| {
        Some(Box::new(Text {
            text: text.to_string(),
            next,
        }))
    };
    *all.iter().rev().fold(None, link).unwrap()
}

macro_rules! unknown {
    ($value:expr) => {
        (stringify!($value), $value)
    };
}

impl Text {
    #[tailrec]
    fn len(&self) -> usize {
        assert_eq!(unknown!(self.text.len()).1, self.text.chars().count());
        match &self.next {
            Some(next) if self.text.len() < 3 => next.len(),
            _ => self.text.len(),
        }
    }

    #[tailrec]
    fn push(&mut self, skip: usize) {
        match &mut self.next {
            Some(next) if skip > 0 => next.push(skip - 1),
            _ => self.text.push(b'!'.into()),
        }
    }

    #[tailrec]
    fn find(&self, skip: usize) -> Option<usize> {
        match &self.next {
            Some(next) if skip > 0 => next.find(skip - 1),
            _ => self.text.find(|letter| letter > 'b'),
        }
    }
}

#[test]
fn a_method_of_another_type() {
    let mut all = texts(&["a", "ab", "abcd", "x"]);
    assert_eq!(all.len(), 4);
    all.push(2);
    assert_eq!((all.len(), all.find(2)), (5, Some(2)));
}

#[test]
fn a_method_of_a_pointer_to_self() {
    struct Link(Option<Plain>, Option<Special>);
    struct Plain(Box<Link>);
    struct Special(Box<Link>);
    impl Deref for Plain {
        type Target = Link;
        fn deref(&self) -> &Link {
            &self.0
        }
    }
    impl Deref for Special {
        type Target = Link;
        fn deref(&self) -> &Link {
            &self.0
        }
    }
    impl Special {
        fn depth(&self, seen: u64) -> u64 {
            seen + 1000
        }
    }
    impl Link {
        #[tailrec]
        fn depth(&self, seen: u64) -> u64 {
            match self {
                Link(Some(plain), _) => plain.depth(seen + 1),
                Link(_, Some(special)) => special.depth(seen),
                _ => seen,
            }
        }
    }
    let end = Link(None, Some(Special(Box::new(Link(None, None)))));
    let chain = (0..200_000).fold(end, |next, _| Link(Some(Plain(Box::new(next))), None));
    assert_eq!(on_small_stack(|| chain.depth(0)), 201_000);
    std::mem::forget(chain);
}

trait Count {
    fn count(&self, n: u64) -> u64;
}

macro_rules! with_inherent_count {
    ($name:ident) => {
        struct $name;
        impl $name {
            fn count(&self, n: u64) -> u64 {
                n + 40
            }
        }
    };
}

#[test]
fn an_inherent_method_called_from_its_trait_namesake() {
    with_inherent_count!(Only);
    impl Count for Only {
        #[tailrec]
        fn count(&self, n: u64) -> u64 {
            self.count(n)
        }
    }
    with_inherent_count!(Both);
    impl Count for Both {
        #[tailrec]
        fn count(&self, n: u64) -> u64 {
            if n > 2 {
                Count::count(self, n - 1)
            } else {
                self.count(n) + 1
            }
        }
    }
    with_inherent_count!(Block);
    #[tailrec]
    impl Count for Block {
        fn count(&self, n: u64) -> u64 {
            if n > 2 {
                <Self as Count>::count(self, n - 1)
            } else {
                self.count(n)
            }
        }
    }
    let all: [&(dyn Count + Sync); 3] = [&Only, &Both, &Block];
    assert_eq!(
        on_small_stack(|| all.map(|counter| counter.count(MILLION))),
        [MILLION + 40, 43, 42]
    );
}

#[test]
fn another_instance_of_a_generic_function() {
    #[tailrec]
    fn size<A, B>(n: u64) -> usize {
        match n {
            0 => size_of::<A>(),
            1 => size::<B, A>(0),
            _ => size::<A, B>(n - 1),
        }
    }
    assert_eq!(on_small_stack(|| size::<u8, u32>(MILLION)), 4);
}

#[test]
fn another_impl_of_a_generic_trait() {
    struct Small(u8);
    impl From<u8> for Small {
        fn from(n: u8) -> Self {
            Small(n)
        }
    }
    impl From<u64> for Small {
        #[tailrec]
        fn from(n: u64) -> Self {
            if n > 9 {
                Self::from(n - 9)
            } else {
                Self::from(n as u8)
            }
        }
    }
    assert_eq!(on_small_stack(|| Small::from(MILLION)).0, 1);
}

#[test]
fn an_inherent_namesake_without_the_generics_of_the_trait() {
    trait Step {
        fn count<const BY: u64>(&self, n: u64) -> u64;
        fn first<T: From<u8>>(&self, n: u64) -> T;
    }
    with_inherent_count!(Walker);
    #[tailrec]
    impl Step for Walker {
        fn count<const BY: u64>(&self, n: u64) -> u64 {
            if n < BY {
                self.count(n)
            } else {
                Step::count::<BY>(self, n - BY)
            }
        }

        fn first<T: From<u8>>(&self, n: u64) -> T {
            if n == 0 {
                T::from(1)
            } else {
                self.first(n - 1)
            }
        }
    }
    assert_eq!(
        on_small_stack(|| (Step::count::<3>(&Walker, MILLION), Walker.first(MILLION))),
        (41, 1u32)
    );
}

#[test]
fn a_namesake_in_a_group_whose_members_take_other_types() {
    struct Owner(String);
    #[tailrec(drop_early)]
    impl Owner {
        fn grow(self, n: u64, more: String) -> bool {
            Owner(self.0 + &more).contains(n)
        }

        fn contains(self, n: u64) -> bool {
            if n == 0 {
                self.0.contains("11")
            } else {
                self.grow(n - 1, (n % 2).to_string())
            }
        }
    }
    assert!(!on_small_stack(|| Owner(String::new()).contains(100_000)));
}
