//! Every kind of function and parameter.

use std::fmt::{Debug, Display};

use tailwise::tailrec;

use crate::stacks::{on_small_stack, panic_message};
use crate::{MILLION, block_on};

#[test]
fn nested_and_const() {
    #[tailrec]
    const fn gcd(a: u64, b: u64) -> u64 {
        if b == 0 { a } else { gcd(b, a % b) }
    }
    #[tailrec]
    const fn carry<T>(value: T, n: u32) -> T {
        if n == 0 { value } else { carry(value, n - 1) }
    }
    // Deeper than rustc evaluates a recursive `const fn`.
    const CARRIED: &str = carry("far", 5000);
    assert_eq!((const { gcd(84, 36) }, CARRIED), (12, "far"));
    assert_eq!(
        on_small_stack(|| carry(String::from("owned"), 1_000_000)),
        "owned"
    );
}

#[test]
fn asynchronous() {
    #[tailrec]
    async fn total(items: &[u64], sum: u64) -> Result<u64, u64> {
        let [first, rest @ ..] = items else {
            return Ok(sum);
        };
        let first = async { sum.checked_add(*first).ok_or(sum) }.await?;
        Box::pin(total(rest, first)).await
    }
    fn sendable<F: Send>(future: F) -> F {
        future
    }
    let ones = vec![1; MILLION as usize];
    assert_eq!(
        on_small_stack(|| block_on(sendable(total(&ones, 0)))),
        Ok(MILLION)
    );
    assert_eq!(block_on(total(&[4, u64::MAX], 0)), Err(4));
}

#[test]
fn generics_and_impl_trait() {
    #[tailrec]
    fn fold<T, A, const STEP: usize>(items: &[T], state: A, mut step: impl FnMut(A, &T) -> A) -> A
    where
        T: Debug,
    {
        match items.first() {
            None => state,
            Some(first) => {
                fold::<T, _, STEP>(&items[STEP.min(items.len())..], step(state, first), step)
            }
        }
    }
    #[tailrec]
    fn shown(n: u64) -> impl Display {
        if n > 7 { shown(n - 1) } else { n * 2 }
    }
    #[tailrec]
    fn adder(n: u64, sum: u64) -> impl Fn(u64) -> u64 {
        if n > 0 {
            return adder(n - 1, sum + 1);
        }
        move |x| x + sum
    }
    on_small_stack(|| {
        assert_eq!(
            fold::<_, _, 2>(&vec![1; 400_000], 0, |sum, x| sum + x),
            200_000
        );
        assert_eq!(shown(MILLION).to_string(), "14");
        assert_eq!(adder(MILLION, 0)(1), MILLION + 1);
    });
}

#[test]
fn patterns() {
    struct Point {
        x: u64,
        y: u64,
    }
    #[tailrec]
    fn walk(
        (mut n, _): (u64, char),
        Point { x, y }: Point,
        &step: &u64,
        _: bool,
        ref r#type: u8,
    ) -> (u64, u64, u8) {
        #![allow(clippy::toplevel_ref_arg)]
        if n == 0 {
            return (x, y, *r#type);
        }
        n -= step;
        walk((n, 'x'), Point { x: y, y: x + 1 }, &1, true, *r#type)
    }
    assert_eq!(
        on_small_stack(|| walk((MILLION, ' '), Point { x: 0, y: 0 }, &1, false, 3)),
        (500_000, 500_000, 3)
    );
}

#[test]
fn borrows() {
    #[tailrec]
    fn last<T>(items: &mut [T]) -> Option<&mut T> {
        match items {
            [] => None,
            [only] => Some(only),
            [_, rest @ ..] => last(rest),
        }
    }
    #[tailrec]
    fn interleave(first: &str, second: &str, out: &mut String) {
        if let Some((head, rest)) = first.split_at_checked(1) {
            out.push_str(head);
            interleave(second, rest, out);
        }
    }
    #[tailrec]
    fn fill(items: &mut Vec<usize>, length: usize) {
        if length < 5 {
            items.push(length);
            fill(items, items.len())
        }
    }
    let mut items = vec![0; 300_000];
    on_small_stack(|| *last(&mut items).unwrap() = 9);
    assert_eq!(items[299_999], 9);
    let mut text = String::new();
    interleave("ace", "bdf", &mut text);
    assert_eq!(text, "abcdef");
    let mut filled = Vec::new();
    fill(&mut filled, 0);
    assert_eq!(filled, [0, 1, 2, 3, 4]);
}

#[test]
fn arguments_and_results_coerce() {
    #[tailrec]
    fn describe(n: u8, item: &dyn Debug, rest: &[u8], pick: fn(u8) -> u8) -> Box<dyn Debug> {
        match n {
            0 => Box::new(format!("{item:?} {rest:?} {}", pick(1))),
            9 => Box::new(9),
            _ => describe(n - 1, &"text", &[1, 2], |x| x + 1),
        }
    }
    assert_eq!(
        format!("{:?}", describe(2, &0, &[], |x| x)),
        r#""\"text\" [1, 2] 2""#
    );
}

#[test]
fn pointers_through_a_pointer_or_a_reference_lead_out_of_the_frame() {
    #[tailrec]
    unsafe fn zeros(cell: *const [u8; 2], left: &[u8], seen: usize) -> usize {
        // SAFETY: `cell` is valid.
        unsafe {
            let second = std::ptr::addr_of!((*cell)[1]);
            match left {
                [] => seen,
                [first, rest @ ..] => {
                    let first = first as *const u8;
                    zeros(
                        second.sub(1).cast(),
                        rest,
                        seen + usize::from(*first == *second),
                    )
                }
            }
        }
    }
    // SAFETY: the array outlives the call.
    assert_eq!(unsafe { zeros(&[7, 0], &[0, 1, 0], 0) }, 2);
}

#[test]
fn unsafe_extern_and_diverging() {
    #[tailrec]
    unsafe extern "C" fn length(text: *const u8, seen: usize) -> usize {
        // SAFETY: the text ends with a zero.
        unsafe {
            if *text == 0 {
                seen
            } else {
                length(text.add(1), seen + 1)
            }
        }
    }
    #[tailrec]
    fn forever(n: u64) -> ! {
        assert!(n < MILLION, "stopped at {n}");
        forever(n + 1)
    }
    // SAFETY: as above.
    assert_eq!(unsafe { length(c"four".as_ptr().cast(), 0) }, 4);
    assert_eq!(
        on_small_stack(|| panic_message(|| forever(0))),
        "stopped at 1000000"
    );
}

#[test]
fn track_caller_and_a_renamed_dependency() {
    use tailwise as renamed;
    #[tailrec(crate = renamed)]
    #[track_caller]
    fn line(n: u32) -> u32 {
        if n == 0 {
            std::panic::Location::caller().line()
        } else {
            line(n - 1)
        }
    }
    assert_eq!(line(3), line!());
}

#[test]
fn a_borrowed_literal_takes_its_type_from_the_parameter() {
    #[tailrec]
    fn last(n: u64, names: &[String], name: &Option<String>) -> (usize, bool) {
        if n == 0 {
            (names.len(), name.is_some())
        } else {
            last(n - 1, &[], &None)
        }
    }
    let run = |n| on_small_stack(|| last(n, &[String::new()], &Some(String::new())));
    assert_eq!((run(0), run(MILLION)), ((1, true), (0, false)));
}
