//! Functions that call one another.

use std::fmt::Debug;

use tailwise::tailrec;

use crate::stacks::{Noisy, drops, on_small_stack};
use crate::{MILLION, allocations, block_on};

twins! {
    #[tailrec]
    pub mod machine {
        use crate::stacks::Noisy;

        /// Two cycles and a helper share this module.
        pub const fn even(n: u64) -> bool {
            n == 0 || odd(decrement(n))
        }

        const fn odd(n: u64) -> bool {
            n != 0 && even(decrement(n))
        }

        const fn decrement(n: u64) -> u64 {
            n - 1
        }

        pub fn hold(n: u64, first: Noisy, second: Noisy) -> u64 {
            if n == 0 { first.0 + second.0 } else { pair((second, first), n - 1, even(n % 4) as u8) }
        }

        #[inline]
        pub fn pair((first, second): (Noisy, Noisy), n: u64, _: u8) -> u64 {
            let local = Noisy(9);
            if n == 0 {
                return first.0 * second.0 * local.0;
            }
            drop(local);
            self::hold(n - 1, first, second)
        }

        pub fn alone(n: u64) -> u64 {
            if n < 3 { 1 + decrement(n + 1) } else { alone(n - 3) }
        }
    }
}

#[test]
fn a_module_gives_the_plain_results_and_drops() {
    for n in 0..6 {
        assert_eq!(lowered::machine::even(n), plain::machine::even(n));
        assert_eq!(lowered::machine::alone(n), plain::machine::alone(n));
        assert_eq!(
            drops(|| Noisy(lowered::machine::hold(n, Noisy(2), Noisy(3)))),
            drops(|| Noisy(plain::machine::hold(n, Noisy(2), Noisy(3)))),
        );
    }
}

#[test]
fn a_group_takes_constant_stack_and_no_heap() {
    const { assert!(lowered::machine::even(4000)) };
    let (is_even, usage) =
        on_small_stack(|| allocations::measure(|| lowered::machine::even(MILLION + 1)));
    assert_eq!((is_even, usage.allocations), (false, 0));
    assert_eq!(
        on_small_stack(|| lowered::machine::pair((Noisy(2), Noisy(3)), MILLION, 0)),
        54
    );
}

struct Cursor<'a> {
    rest: &'a str,
    words: Vec<&'a str>,
}

#[tailrec]
#[allow(clippy::needless_lifetimes)]
mod scan {
    use super::Cursor;

    pub fn gap(cursor: &mut Cursor, log: &mut Vec<usize>) {
        cursor.rest = cursor.rest.trim_start();
        if !cursor.rest.is_empty() {
            word(
                log,
                cursor.rest.find(' ').unwrap_or(cursor.rest.len()),
                cursor,
            );
        }
    }

    fn word<'text>(log: &mut Vec<usize>, length: usize, cursor: &mut Cursor<'text>) {
        let (word, rest): (&'text str, &'text str) = cursor.rest.split_at(length);
        cursor.words.push(word);
        cursor.rest = rest;
        log.push(length);
        gap(cursor, log)
    }

    pub fn skip_a(text: &str) -> &str {
        match text.strip_prefix('a') {
            Some(rest) => skip_other(&['b'], rest),
            None => text,
        }
    }

    pub fn skip_other<'x>(letters: &[char], text: &'x str) -> &'x str {
        match text.strip_prefix(letters) {
            Some(rest) => skip_a(rest),
            None => text,
        }
    }
}

#[test]
fn borrows_pass_between_members() {
    let text = "ab ".repeat(100_000);
    let (mut cursor, mut log) = (
        Cursor {
            rest: &text,
            words: Vec::new(),
        },
        Vec::new(),
    );
    on_small_stack(|| scan::gap(&mut cursor, &mut log));
    assert_eq!((cursor.words.len(), log.len()), (100_000, 100_000));
    let text = "ba".repeat(100_000) + "c";
    let rest = on_small_stack(|| {
        let short_lived = ['b'];
        scan::skip_other(&short_lived, &text)
    });
    assert_eq!(rest, "c");
}

struct Stack<T> {
    items: Vec<T>,
    moves: u64,
}

#[tailrec(drop_early(item))]
impl<T: Debug> Stack<T> {
    fn len(&self) -> usize {
        self.items.len()
    }

    fn capacity(&self) -> usize {
        self.items.capacity() + 1
    }

    fn is_empty(&self) -> bool {
        self.first().is_none()
    }

    fn first(&self) -> Option<&T> {
        if self.items.is_empty() {
            None
        } else {
            self.items.first()
        }
    }

    pub fn drain<U: From<u8>>(&mut self, seen: u64) -> (U, String) {
        match self.items.pop() {
            Some(item) => self.note(item, self.moves + seen),
            None => self.report(),
        }
    }

    fn note<U>(&mut self, item: T, seen: u64) -> (U, String)
    where
        U: From<u8>,
    {
        self.moves += u64::from(!format!("{item:?}").is_empty());
        Self::drain(self, seen % 7)
    }

    fn report<U: From<u8>>(&self) -> (U, String) {
        (
            U::from(self.len() as u8),
            format!("{} {}", self.moves, self.is_empty()),
        )
    }
}

#[test]
fn methods_of_a_generic_impl() {
    let mut stack = Stack {
        items: vec![1; 200_000],
        moves: 0,
    };
    assert!(stack.capacity() > 200_000);
    assert_eq!(
        on_small_stack(|| stack.drain::<u32>(0)),
        (0, "200000 true".into())
    );
}

mod game {
    pub trait Rally<S> {
        type Score;

        fn ping(&mut self, hits: u64, style: S) -> Self::Score;

        fn pong(&mut self, style: S, label: &str, hits: u64) -> Self::Score;
    }
}

#[tailrec]
impl<T, S: Copy> game::Rally<S> for Vec<T>
where
    T: From<S>,
{
    type Score = usize;

    fn ping(&mut self, hits: u64, style: S) -> Self::Score {
        if hits == 0 {
            self.len()
        } else {
            self.pong(style, "back", hits - 1)
        }
    }

    fn pong(&mut self, style: S, label: &str, hits: u64) -> Self::Score {
        if label.len() == 4 {
            self.push(style.into());
        }
        self.ping(hits, style)
    }
}

#[test]
fn a_generic_trait_impl_for_a_foreign_type() {
    assert_eq!(
        on_small_stack(|| game::Rally::ping(&mut Vec::<u64>::new(), 200_000, 1u8)),
        200_000
    );
}

#[tailrec]
mod nested {
    pub struct Link(pub Option<Box<Link>>);

    impl Link {
        pub fn even(&self) -> bool {
            if let Some(next) = &self.0 {
                next.odd()
            } else {
                true
            }
        }

        fn odd(&self) -> bool {
            if let Some(next) = &self.0 {
                next.even()
            } else {
                false
            }
        }
    }

    pub async fn ask(n: u64, visit: impl Fn(u64) -> u64) -> u64 {
        if n == 0 {
            visit(1)
        } else {
            Box::pin(answer(visit, n)).await
        }
    }

    async fn answer(visit: impl Fn(u64) -> u64, n: u64) -> u64 {
        ask(n - 1, visit).await
    }

    #[tailwise::tailrec(accumulate)]
    pub fn sum(n: u64) -> u64 {
        if n == 0 { 0 } else { n + sum(n - 1) }
    }
}

#[test]
fn a_module_with_an_impl_futures_and_other_attributes() {
    on_small_stack(|| {
        let chain = (0..200_001).fold(nested::Link(None), |next, _| {
            nested::Link(Some(Box::new(next)))
        });
        assert!(!chain.even());
        std::mem::forget(chain);
        assert_eq!(block_on(nested::ask(MILLION, |x| x + 1)), 2);
        assert_eq!(nested::sum(MILLION), MILLION * (MILLION + 1) / 2);
    });
}

#[test]
fn large_values_fit_where_they_fit_the_plain_functions() {
    // Where the stack cannot grow, the thread has to hold the copies of every member.
    const SIZE: usize = if tailwise::GROWS { 200_000 } else { 50_000 };
    type Grid = [u8; SIZE];
    trait Paint {
        fn first(&self, n: usize, grid: Grid) -> Grid;
        fn second(&self, n: usize, grid: Grid, with: u8) -> Grid;
        fn third(&self, n: usize, grid: Grid) -> Grid;
    }
    #[tailrec]
    impl Paint for u8 {
        fn first(&self, n: usize, mut grid: Grid) -> Grid {
            grid[n] = *self;
            if n % 2 == 0 {
                self.second(n, grid, 2)
            } else {
                self.third(n, grid)
            }
        }

        fn second(&self, n: usize, mut grid: Grid, with: u8) -> Grid {
            grid[n] += with;
            self.third(n, grid)
        }

        fn third(&self, n: usize, grid: Grid) -> Grid {
            if n == 0 {
                grid
            } else {
                self.first(n - 1, grid)
            }
        }
    }
    assert_eq!(
        crate::stacks::on_usual_stack(|| 1.first(1, [0; SIZE])[..2].to_vec()),
        [3, 1]
    );
}
