//! What may be held at a jump, and the order in which the last frame drops.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Mutex;

use tailwise::tailrec;

use crate::stacks::{Noisy, drops};

twins! {
    #[tailrec]
    pub fn moved_on(n: u64, first: Noisy, (second, third): (Noisy, Noisy)) -> u64 {
        if n > 0 {
            let spare = Noisy(n + 10);
            drop(spare);
            for round in 0..n / 100 {
                let spare = Noisy(round);
                drop(spare);
            }
            return moved_on(n - 1, third, (first, second));
        }
        let _local = Noisy(4);
        Noisy(5).0 + first.0 + second.0 + third.0
    }

    #[tailrec]
    pub fn last_frame((kept, _): (Noisy, u8), middle: Noisy, n: u64) -> u64 {
        assert!(n != 7, "unlucky");
        if n == 0 { kept.0 + middle.0 } else { last_frame((kept, 0), middle, n - 1) }
    }

    #[tailrec]
    pub fn leaves_in_an_argument(n: u64, held: Noisy) -> Option<u64> {
        if n == 0 { Some(held.0) } else { leaves_in_an_argument(if n == 2 { None? } else { n - 1 }, held) }
    }

    #[tailrec]
    pub fn taken_apart(mut items: Vec<Noisy>, sum: u64) -> u64 {
        let next = items.pop();
        match next {
            Some(item) => {
                let sum = sum + item.0;
                drop(item);
                taken_apart(items, sum)
            }
            None => sum,
        }
    }
}

#[test]
fn drops_come_in_the_plain_order() {
    macro_rules! log {
        ($version:ident, $n:expr) => {
            [
                drops(|| $version::moved_on($n, Noisy(1), (Noisy(2), Noisy(3)))),
                drops(|| $version::last_frame((Noisy(1), 0), Noisy(2), $n)),
                drops(|| $version::leaves_in_an_argument($n, Noisy(1))),
                drops(|| $version::taken_apart((0..$n).map(Noisy).collect(), 0)),
            ]
        };
    }
    for n in [0, 1, 2, 3, 8] {
        assert_eq!(log!(lowered, n), log!(plain, n));
    }
}

#[test]
fn drop_early_ends_the_guard_at_the_call() {
    #[tailrec(drop_early(guard))]
    fn visit(n: u64) {
        let guard = Noisy(n);
        if guard.0 > 0 {
            visit(n - 1);
        }
    }
    assert_eq!(drops(|| visit(2)), [2, 1, 0]);
}

#[test]
fn drop_early_with_no_list_ends_everything_at_the_call() {
    macro_rules! hidden {
        ($n:expr) => {
            let _hidden = Noisy($n);
        };
    }
    #[tailrec(drop_early)]
    fn visit<T>(n: u64, _generic: T, make: fn(u64) -> T) {
        let _shared = Rc::new(Noisy(n + 10));
        hidden!(n + 20);
        match Noisy(n + 30).0 {
            30 => {}
            _ => visit(n - 1, make(n), make),
        };
    }
    assert_eq!(
        drops(|| visit(1, Noisy(9), Noisy)),
        [31, 21, 11, 9, 30, 20, 10, 1]
    );
}

#[test]
fn a_box_whose_target_is_taken_is_only_memory() {
    enum List {
        Nil,
        Cons(Noisy, Box<List>),
    }
    #[tailrec]
    fn reversed(list: List, done: List) -> List {
        match list {
            List::Nil => done,
            List::Cons(first, rest) => reversed(*rest, List::Cons(first, Box::new(done))),
        }
    }
    #[tailrec]
    fn collected(list: Box<List>, mut all: Vec<Noisy>) -> Vec<Noisy> {
        let List::Cons(first, rest) = *list else {
            return all;
        };
        all.push(first);
        collected(rest, all)
    }
    let list = || (0..3).fold(List::Nil, |rest, n| List::Cons(Noisy(n), Box::new(rest)));
    assert_eq!(
        drops(|| collected(Box::new(reversed(list(), List::Nil)), vec![]).len()),
        [0, 1, 2]
    );
}

#[test]
fn what_is_sure_to_be_gone_or_harmless_passes() {
    static NAMES: std::sync::LazyLock<Vec<Rc2>> = std::sync::LazyLock::new(Vec::new);
    type Rc2 = std::sync::Arc<u8>;
    macro_rules! debug {
        ($($any:tt)*) => {};
    }
    macro_rules! half {
        ($n:expr) => {
            $n / 2
        };
    }
    #[tailrec]
    fn then<T: Copy>(
        n: u64,
        items: &[T],
        all: Vec<Noisy>,
        rest: Box<dyn FnOnce(u64) -> u64>,
    ) -> u64 {
        debug!("{n}");
        let (half, mut each) = (n / 2, items.iter());
        let quarter = half!(half);
        let all = all.into_iter().collect();
        for _ in each.by_ref().take(1) {
            if n == 7 {
                return then(n - 1, each.as_slice(), all, rest);
            }
        }
        match NAMES.len() as u64 + n {
            0 => rest(0),
            _ => then(
                n - 1,
                items,
                all,
                Box::new(move |sum| if n > 0 { rest(sum + quarter) } else { 0 }),
            ),
        }
    }
    assert_eq!(then(8, &[1], vec![], Box::new(|sum| sum)), 5);
}

#[test]
fn memory_alone_is_no_pending_work() {
    struct Record {
        size: usize,
    }
    #[tailrec]
    fn busy(
        n: usize,
        lock: &Mutex<Vec<usize>>,
        cell: &RefCell<usize>,
        owned: Box<[String]>,
        _unused: &str,
    ) -> usize {
        let record = Record { size: n };
        let shared = Box::new(HashMap::from([(n, vec![record.size.to_string()])]));
        let mut later = Vec::new();
        let mut words = owned.clone().into_iter().peekable();
        let popped = lock.lock().unwrap().pop();
        if *cell.borrow() < shared.len() && words.peek().is_some() && popped.is_some() {
            return busy(
                (n + 2).saturating_sub(1),
                lock,
                cell,
                owned.to_vec().into(),
                "",
            );
        }
        later.push(Some(Box::new(n)));
        n + later.len()
    }
    assert_eq!(
        busy(
            0,
            &Mutex::new(vec![1, 2, 3]),
            &RefCell::new(0),
            ["a".into()].into(),
            ""
        ),
        4
    );
}

#[test]
fn a_namesake_may_hold_a_lock() {
    struct Queue(Mutex<Vec<u8>>, Option<Box<Queue>>);
    impl Queue {
        #[tailrec]
        fn len(&self) -> usize {
            #[cfg(any())]
            let _guard = self.0.lock();
            match &self.1 {
                Some(next) => next.len(),
                None => self.0.lock().unwrap().len(),
            }
        }
    }
    assert_eq!(
        Queue(
            Mutex::default(),
            Some(Box::new(Queue(Mutex::new(vec![1]), None)))
        )
        .len(),
        1
    );
}

#[test]
fn a_unit_struct_for_a_pattern_is_not_made_again() {
    struct Token;
    impl Drop for Token {
        fn drop(&mut self) {
            drop(Noisy(9));
        }
    }
    #[tailrec(drop_early(Token))]
    fn pass(Token: Token, n: u64) -> u64 {
        if n == 0 { 0 } else { pass(Token, n - 1) }
    }
    assert_eq!(drops(|| pass(Token, 0)), [9]);
}
