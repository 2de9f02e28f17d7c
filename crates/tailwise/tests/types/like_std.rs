//! The derives against std's, on generated values of the same definitions.

use std::fmt::Debug;
use std::hash::{Hash, Hasher};

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

use crate::stacks::on_small_stack;

macro_rules! definitions {
    ($($derive:path),*) => {
        use std::collections::BTreeMap;
        use std::marker::PhantomData;
        use std::rc::Rc;

        #[derive($($derive),*, Eq)]
        pub enum Tree<'a, T: Copy, const N: usize = 2> where T: Default {
            Unit,
            EmptyTuple(),
            EmptyBraces {},
            Text(&'a str, [T; N]),
            Boxed(Box<Self>),
            #[cfg(false)]
            Missing(Missing),
            Pair { left: Rc<Self>, r#type: Coded, #[cfg(false)] gone: Missing, flag: bool },
            Record(Box<Record<'a, T, N>>),
            r#Map(BTreeMap<u8, (Self, Option<Box<Self>>)>),
        }

        #[derive($($derive),*, Eq)]
        pub struct Record<'a, T: Copy + Default, const N: usize> {
            children: Vec<Tree<'a, T, N>>,
            rest: (Marker, Tuple<T>, Single, Packed<T>, Projected<Option<u8>>),
        }

        #[derive($($derive),*, Eq)]
        #[repr(i8)]
        pub enum Coded { High(u8) = 100, Next, Low { value: u8 } = -Self::BASE, AfterLow }

        impl Coded {
            const BASE: i8 = 3;
        }

        #[derive($($derive),*, Eq)]
        pub struct Marker;

        #[derive($($derive),*, Eq)]
        pub struct Tuple<T>(#[cfg(false)] Missing, T, u8);

        #[derive($($derive),*, Eq)]
        pub enum Single { Only(u8) }

        #[derive($($derive),*, Eq)]
        #[repr(C, packed(1))]
        pub struct Packed<T: Copy>(u8, T);

        #[derive($($derive),*, Eq)]
        pub struct Projected<I: IntoIterator>(Option<I::Item>, PhantomData<I>);

        #[derive($($derive),*, Eq)]
        #[allow(dead_code)]
        pub enum Never {}

        /// The tree that `bytes` spell.
        pub fn build(bytes: &mut dyn Iterator<Item = u8>) -> Tree<'static, i16> {
            let (kind, small) = (bytes.next().unwrap_or(0), bytes.next().unwrap_or(0) % 4);
            let number = i16::from(small) - 1;
            match kind % 10 {
                0 => Tree::Unit,
                1 if small < 2 => Tree::EmptyTuple(),
                1 => Tree::EmptyBraces {},
                2 => Tree::Text(["", "a\n", "é", "b"][usize::from(small)], [number, 7]),
                3 => Tree::Boxed(Box::new(build(bytes))),
                4..=6 => Tree::Pair {
                    left: Rc::new(build(&mut bytes.take(2))),
                    r#type: match small {
                        0 => Coded::High(kind),
                        1 => Coded::Next,
                        2 => Coded::Low { value: kind },
                        _ => Coded::AfterLow,
                    },
                    flag: kind > 127,
                },
                7 | 8 => Tree::Record(Box::new(Record {
                    children: (0..small).map(|_| build(bytes)).collect(),
                    rest: (Marker, Tuple(number, kind), Single::Only(kind), Packed(kind, number), Projected(Some(small), PhantomData)),
                })),
                _ => Tree::Map((0..small).map(|key| (key, (build(bytes), Some(Box::new(build(bytes)))))).collect()),
            }
        }
    };
}

mod plain {
    definitions!(Clone, Debug, Hash, PartialEq, PartialOrd, Ord);
}

mod guarded {
    use tailwise::deep;
    definitions!(
        deep::Clone,
        deep::Debug,
        deep::Hash,
        deep::PartialEq,
        deep::PartialOrd,
        deep::Ord
    );
}

/// Keeps every write apart, so that equal records mean equal hashes with any hasher.
#[derive(Default)]
struct Recorder(Vec<Vec<u8>>);

impl Hasher for Recorder {
    fn write(&mut self, bytes: &[u8]) {
        self.0.push(bytes.to_vec());
    }
    fn finish(&self) -> u64 {
        0
    }
}

fn observe<T: Clone + Debug + Hash + Ord>(a: T, b: T) -> String {
    let mut recorder = Recorder::default();
    a.hash(&mut recorder);
    let comparisons = (
        a == b,
        a != b,
        a.partial_cmp(&b),
        a < b,
        a.cmp(&b),
        a.clone() == a,
    );
    format!(
        "{a:?} {a:#?} {a:04x?} {:?} {:?} {comparisons:?}",
        b.clone(),
        recorder.0
    )
}

#[test]
fn generated_values() {
    // The second value differs from the first in at most one place, so that comparisons go deep.
    let cases = (
        prop::collection::vec(any::<u8>(), 2..24),
        any::<prop::sample::Index>(),
        any::<u8>(),
    );
    on_small_stack(|| {
        let config = ProptestConfig {
            cases: 2_000,
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        let mut runner =
            TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::XorShift));
        runner
            .run(&cases, |(first, place, byte)| {
                let mut second = first.clone();
                *place.get_mut(&mut second) = byte;
                let bytes = |list: &[u8]| Vec::from(list).into_iter();
                prop_assert_eq!(
                    observe(
                        guarded::build(&mut bytes(&first)),
                        guarded::build(&mut bytes(&second))
                    ),
                    observe(
                        plain::build(&mut bytes(&first)),
                        plain::build(&mut bytes(&second))
                    )
                );
                Ok(())
            })
            .unwrap();
    });
}

#[test]
fn floats_are_only_partly_ordered() {
    use tailwise::deep;
    #[derive(deep::PartialEq, deep::PartialOrd)]
    struct Point(f64, f64);
    assert_eq!(
        Point(f64::NAN, 1.0).partial_cmp(&Point(f64::NAN, 2.0)),
        None
    );
    assert!(Point(0.0, f64::NAN) < Point(1.0, f64::NAN));
    assert!(Point(0.0, f64::NAN) != Point(0.0, f64::NAN));
}

#[test]
fn a_macros_fragments_keep_their_precedence() {
    macro_rules! define {
        ($sum:expr, $object:ty) => {
            #[derive(tailwise::deep::PartialEq, tailwise::deep::PartialOrd)]
            enum Level {
                Six = $sum * 2,
                Five = 5,
            }
            #[derive(tailwise::deep::Drop)]
            #[expect(dead_code)]
            enum Shown<'a> {
                Nothing,
                Both(&'a $object, Box<$object>),
            }
        };
    }
    define!(1 + 2, dyn Debug + Send);
    drop(Shown::Nothing);
    assert!(Level::Six > Level::Five);
}

#[test]
fn an_unsized_last_field() {
    use tailwise::deep;
    #[derive(deep::Debug, deep::PartialEq, deep::PartialOrd, deep::Hash)]
    struct Tail<T: ?Sized>(u8, T);
    let (short, long): (&Tail<[u8]>, &Tail<[u8]>) = (&Tail(1, [2]), &Tail(1, [2, 3]));
    assert_eq!(format!("{long:?}"), "Tail(1, [2, 3])");
    assert!(short < long);
}
