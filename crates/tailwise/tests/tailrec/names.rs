//! The user's items may have the names that generated code would like for itself.

use tailwise::tailrec;

use crate::MILLION;
use crate::stacks::on_small_stack;

#[test]
fn functions() {
    #[tailrec]
    fn call(n: u64, total: u64) -> u64 {
        if n == 0 {
            total
        } else {
            call(n - 1, total + 1)
        }
    }
    #[tailrec(accumulate)]
    fn pending(n: u64) -> u64 {
        if n == 0 { 0 } else { 1 + pending(n - 1) }
    }
    #[tailrec(tabulate)]
    fn earlier(n: u64) -> u64 {
        if n == 0 { 0 } else { 1 + earlier(n - 1) }
    }
    let counts = on_small_stack(|| [call(MILLION, 0), pending(MILLION), earlier(MILLION)]);
    assert_eq!(counts, [MILLION; 3]);
}

#[test]
fn items_in_the_body_and_around_it() {
    #[allow(non_upper_case_globals)]
    const found: u64 = 1;
    struct Accepted(u64);

    #[tailrec]
    fn count(n: u64, total: Accepted) -> u64 {
        fn call(n: u64) -> u64 {
            n - found
        }
        let text = n.to_string();
        if text == "0" {
            total.0
        } else {
            count(call(n), Accepted(total.0 + 1))
        }
    }
    assert_eq!(on_small_stack(|| count(MILLION, Accepted(0))), MILLION);
}

#[test]
fn methods_behind_a_pointer() {
    struct Link(u8, Option<Box<Link>>);

    #[tailrec]
    impl Link {
        fn look(&self) -> u8 {
            match &self.1 {
                Some(rest) => rest.look(),
                None => self.0,
            }
        }

        fn next(&self) -> u8 {
            match &self.1 {
                Some(rest) if self.0 == 0 => rest.next(),
                _ => self.0,
            }
        }
    }
    let list = [3, 2, 0]
        .into_iter()
        .fold(Link(4, None), |rest, n| Link(n, Some(Box::new(rest))));
    assert_eq!((list.look(), list.next()), (4, 2));
}
