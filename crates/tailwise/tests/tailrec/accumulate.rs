//! Operators on integers.

use tailwise::tailrec;

use crate::stacks::on_small_stack;
use crate::{MILLION, allocations, outcome};

/// Compares each operator with the plain function, overflows included, on one integer type.
macro_rules! operators_on {
    ($($module:ident: $integer:ty),*) => {$(
        mod $module {
            use proptest::prelude::*;
            use tailwise::tailrec;

            use crate::{outcome, seeded};

            type Int = $integer;

            twins! {
                #[tailrec(accumulate)]
                pub fn sum(items: &[Int]) -> Int {
                    match items {
                        [] => 0,
                        [first, rest @ ..] if rest.len() % 2 == 0 => first + sum(rest),
                        [first, rest @ ..] => sum(rest) + *first,
                    }
                }
                #[tailrec(accumulate)]
                pub fn nested_sum(items: &[Int]) -> Int {
                    if let [a, b, c, rest @ ..] = items { a + (nested_sum(rest) + b) + c } else { 1 }
                }
                #[tailrec(accumulate)]
                pub fn nested_product(items: &[Int]) -> Int {
                    if let [a, b, rest @ ..] = items { a * (nested_product(rest) * b) } else { 2 }
                }
                #[tailrec(accumulate)]
                pub fn product(items: &[Int]) -> Option<Int> {
                    match *items {
                        [] => Some(1),
                        [7] => None,
                        [1, ..] => product(&items[1..]),
                        [first, ..] => Some(first * product(&items[1..])?),
                    }
                }
                #[tailrec(accumulate)]
                pub fn and(items: &[Int]) -> Int {
                    if let [first, rest @ ..] = items { (first | 5) & and(rest) } else { !2 }
                }
                #[tailrec(accumulate)]
                pub fn or(items: &[Int]) -> Int {
                    if let [first, rest @ ..] = items { (first & 77) | or(rest) | 2 } else { 0 }
                }
                #[tailrec(accumulate)]
                pub fn xor(items: &[Int]) -> Int {
                    if let [first, rest @ ..] = items { xor(rest) ^ first } else { 9 }
                }
                #[tailrec(accumulate)]
                pub fn least(items: &[Int]) -> Int {
                    if let [first, rest @ ..] = items { std::cmp::min(*first, least(rest)) } else { 100 }
                }
                #[tailrec(accumulate)]
                pub fn most(items: &[Int]) -> Int {
                    if let [first, rest @ ..] = items { if rest.len() > 2 { most(rest).max(*first) } else { std::cmp::max(most(rest), *first) } } else { Int::MIN }
                }
                #[tailrec(accumulate)]
                pub fn wrapped_sum(items: &[Int]) -> Int {
                    if let [first, rest @ ..] = items { first.wrapping_add(wrapped_sum(rest)) } else { 3 }
                }
                #[tailrec(accumulate)]
                pub fn wrapped_product(items: &[Int]) -> Int {
                    if let [first, rest @ ..] = items { wrapped_product(rest).wrapping_mul(*first) } else { 3 }
                }
            }

            fn edges() -> impl Strategy<Value = Vec<Int>> {
                let half: Int = 1 << (Int::BITS / 2);
                let near = [0, 1, 2, 7, !0, !1, half, half - 1, half / 2, Int::MAX, Int::MAX / 2 + 1, Int::MIN, Int::MIN / 2];
                prop::collection::vec(prop::sample::select(near.to_vec()), 0..6)
            }

            proptest! {
                #![proptest_config(seeded())]
                #[test]
                fn agrees(items in edges()) {
                    prop_assert_eq!(outcome(|| lowered::product(&items)), outcome(|| plain::product(&items)));
                    macro_rules! others {
                        ($version:ident) => {{
                            use $version::*;
                            [sum, nested_sum, nested_product, and, or, xor, least, most, wrapped_sum, wrapped_product]
                                .map(|f| outcome(|| f(&items)))
                        }};
                    }
                    prop_assert_eq!(others!(lowered), others!(plain));
                }
            }
        }
    )*};
}

operators_on!(on_u8: u8, on_u16: u16, on_u32: u32, on_u64: u64, on_u128: u128, on_usize: usize);
operators_on!(on_i8: i8, on_i16: i16, on_i32: i32, on_i64: i64, on_i128: i128, on_isize: isize);

#[test]
fn it_overflows_where_the_plain_order_does() {
    assert_eq!(on_u64::lowered::product(&[1 << 40, 1 << 40, 0]), Some(0));
    assert_eq!(on_i8::lowered::sum(&[100, 100, -100]), 100);
    let checked = [
        outcome(|| on_u64::lowered::product(&[0, 1 << 40, 1 << 40])).is_none(),
        outcome(|| on_i8::lowered::product(&[-1, 2, 64])).is_none(),
        outcome(|| on_i8::lowered::sum(&[-100, 100, 100])).is_none(),
    ];
    assert_eq!(checked, [cfg!(debug_assertions); 3]);
}

#[test]
fn constant_stack_and_no_heap() {
    let ones = vec![1; MILLION as _];
    let (sum, usage) = on_small_stack(|| allocations::measure(|| on_u64::lowered::sum(&ones)));
    assert_eq!((sum, usage.allocations), (MILLION, 0));
}

macro_rules! leave_if {
    ($condition:expr, $value:expr) => {
        if $condition {
            return $value;
        }
    };
}

twins! {
    #[tailrec(accumulate)]
    pub fn odd_exits(mut n: u32, log: &mut Vec<u32>) -> u32 {
        { leave_if!(n == 2, 20); }
        match n % 3 {
            _ if n < 2 => n,
            0 => ({ log.push(n); n }) + odd_exits(if n == 9 { return 900 } else { n - 1 }, log),
            1 => odd_exits({ n -= 3; n }, log) + n,
            _ => 1 + (n + odd_exits(n - 2, log)) + 2,
        }
    }
}

#[test]
fn hidden_returns_and_changed_operands() {
    for n in 0..20 {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        assert_eq!(
            lowered::odd_exits(n, &mut ours),
            plain::odd_exits(n, &mut theirs)
        );
        assert_eq!(ours, theirs);
    }
}

#[test]
fn const_functions_and_methods() {
    #[tailrec(accumulate)]
    const fn factorial(n: u64) -> u64 {
        if n == 0 {
            return 1;
        }
        n * factorial(n - 1)
    }
    struct Text(String, Option<Box<Text>>);
    impl Text {
        #[tailrec(accumulate)]
        fn len(&self) -> usize {
            match &self.1 {
                Some(next) => self.0.len() + next.len(),
                None => 1 + self.0.len(),
            }
        }
    }
    assert_eq!(const { factorial(20) }, 2_432_902_008_176_640_000);
    let text = (0..200_000).fold(Text("a".into(), None), |next, _| {
        Text("bc".into(), Some(Box::new(next)))
    });
    assert_eq!(on_small_stack(|| text.len()), 400_002);
    std::mem::forget(text);
}
