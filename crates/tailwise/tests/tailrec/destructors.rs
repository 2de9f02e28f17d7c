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
fn memory_alone_is_no_pending_work() {
    struct Record {
        name: String,
    }
    #[tailrec]
    fn busy(
        n: usize,
        lock: &Mutex<Vec<usize>>,
        cell: &RefCell<usize>,
        owned: Box<[String]>,
        _unused: &str,
    ) -> usize {
        let record = Record {
            name: n.to_string(),
        };
        let shared = Rc::new(HashMap::from([(n, vec![record.name.clone()])]));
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
        later.push(Rc::new(n));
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
