//! A tail call with nothing pending takes no new frame, and any other keeps its caller.

use std::cell::RefCell;

use tailwise::cps;

use crate::allocations::measure;
use crate::oracle::{Node, Noisy, log, on_small_stack};

pub const LEVELS: u64 = 50_000;

#[track_caller]
pub fn in_constant_heap<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    let (value, usage) = on_small_stack(|| measure(job));
    assert!(usage.peak_bytes < 8 << 10, "{usage:?}");
    value
}

#[cps]
impl Node {
    fn visit(&self, each: &mut impl FnMut(u64)) {
        each(self.value);
        if let Some(left) = &self.left {
            left.visit(each);
        }
        if let Some(right) = &self.right {
            right.visit(each);
        }
    }

    fn append(&mut self, value: u64) {
        match &mut self.right {
            Some(right) => right.append(value),
            None => {
                self.right = Some(Box::new(Self {
                    value,
                    left: None,
                    right: None,
                }))
            }
        }
    }
}

#[test]
fn a_preorder_walk_of_a_right_leaning_tree() {
    #[cps]
    fn by_option(node: Option<&Node>, total: &mut u64) {
        let Some(node) = node else { return };
        *total += node.value;
        by_option(node.left.as_deref(), total);
        by_option(node.right.as_deref(), total);
    }
    #[cps]
    fn by_field(link: &Option<Box<Node>>, total: u64) -> u64 {
        match link {
            None => total,
            Some(node) => {
                let with_left = by_field(&node.left, total + node.value);
                by_field(&node.right, with_left)
            }
        }
    }
    let mut tree = Box::new(Node::leaning_right(LEVELS));
    in_constant_heap(|| tree.append(LEVELS));
    let (mut first, mut second) = (0, 0);
    in_constant_heap(|| tree.visit(&mut |value| first += value));
    in_constant_heap(|| by_option(Some(&tree), &mut second));
    let root = Some(tree);
    let third = in_constant_heap(|| by_field(&root, 0));
    assert_eq!([first, second, third], [LEVELS * (LEVELS + 1) / 2; 3]);
}

#[test]
fn primitives_that_are_worked_out_on_the_way() {
    #[cps]
    fn odd_sum(n: u64, total: u64) -> u64 {
        let Some(next) = n.checked_sub(1) else {
            return total;
        };
        match n % 2 {
            0 => odd_sum(next, total),
            _ => odd_sum((n - 1).min(next), total + n),
        }
    }
    assert_eq!(in_constant_heap(|| odd_sum(LEVELS, 0)), LEVELS * LEVELS / 4);
}

#[test]
fn mutual_calls_over_a_slice() {
    #[cps]
    mod states {
        pub fn even(bits: &[u8]) -> bool {
            match bits {
                [] => true,
                [0, rest @ ..] => even(rest),
                _ => odd(&bits[1..], 0),
            }
        }

        fn odd(bits: &[u8], zeros: usize) -> bool {
            let Some((first, rest)) = bits.split_first() else {
                return false;
            };
            if *first == 0 {
                return odd(rest, zeros + 1);
            }
            even(rest)
        }
    }
    let bits = [0, 1, 1, 0, 1].repeat(LEVELS as usize + 1);
    assert!(!in_constant_heap(|| states::even(&bits)));
}

same!(
    a_pending_destructor_waits,
    {
        fn local(n: u64) {
            let _own = Noisy::new("local", n);
            if n > 0 {
                local(n - 1)
            }
        }
        fn shadowed(n: u64) {
            let own = Noisy::new("shadowed", n);
            let own = own.1;
            if own > 0 {
                shadowed(n - 1)
            }
        }
        fn extended(n: u64) {
            let own = &Noisy::new("extended", n).1;
            if *own > 0 {
                extended(n - 1)
            }
        }
        fn scrutinee(n: u64) {
            match Noisy::new("scrutinee", n).1 {
                0 => {}
                _ => scrutinee(n - 1),
            }
        }
        fn argument(n: u64) {
            if n > 0 {
                argument(Noisy::new("argument", n).get() - 1)
            }
        }
        fn parameter<T>(n: u64, _: T) {
            if n > 0 {
                parameter(n - 1, Noisy::new("parameter", n))
            }
        }
        fn iterator(n: u64) {
            for _ in (0..n).zip([Noisy::new("iterator", n), Noisy::new("unused", n)]) {
                if n < u64::MAX {
                    return iterator(n - 1);
                }
            }
        }
        fn hidden(n: u64) {
            macro_rules! defer {
                () => {
                    let _guard = Noisy::new("hidden", n);
                };
            }
            defer!();
            if n > 0 {
                hidden(n - 1)
            }
        }
        fn operand(n: u64) -> bool {
            n == 0
                || (Noisy::new("operand", n).1 + if n > 0 { return operand(n - 1) } else { 0 }) > 0
        }
    },
    |n| (
        local(n),
        shadowed(n),
        extended(n),
        scrutinee(n),
        argument(n),
        parameter(n, ()),
        iterator(n),
        hidden(n),
        operand(n)
    )
);

impl std::ops::Add<u64> for &Noisy {
    type Output = Noisy;

    fn add(self, other: u64) -> Noisy {
        Noisy::new("sum", self.1 + other)
    }
}

impl std::ops::Neg for &Noisy {
    type Output = Noisy;

    fn neg(self) -> Noisy {
        Noisy::new("negated", self.1)
    }
}

same!(
    temporaries_of_operators_macros_and_branches_wait,
    {
        fn operator(n: u64, seed: &Noisy) {
            match (-seed).1.min(n) {
                0 => {}
                _ => operator(n - 1, seed),
            }
        }
        fn with_literal(n: u64, seed: &Noisy) {
            match (seed + 1).1.min(n) {
                0 => {}
                _ => with_literal(n - 1, seed),
            }
        }
        fn in_macro(n: u64) {
            match vec![Noisy::new("macro", n), Noisy::new("macro", 0)]
                .pop()
                .map(|_| n)
            {
                Some(0) | None => {}
                _ => in_macro(n - 1),
            }
        }
        fn branch(n: u64) {
            let own = if n > 0 {
                &Noisy::new("branch", n)
            } else {
                return;
            };
            if own.1 > 0 {
                branch(n - 1)
            }
        }
        fn leftover(n: u64, pair: (u64, Noisy)) {
            let (first, _) = pair;
            if n > 0 {
                leftover(n - 1, (first, Noisy::new("leftover", n)))
            }
        }
    },
    |n| (
        operator(n, &Noisy::new("seed", 1)),
        with_literal(n, &Noisy::new("seed", 1)),
        in_macro(n),
        branch(n),
        leftover(n, (0, Noisy::new("first", 0)))
    )
);

same!(
    a_held_guard_waits,
    {
        fn f(n: u64, cell: &RefCell<u64>) -> bool {
            let _guard = if n > 0 { Some(cell.borrow()) } else { None };
            if n == 0 {
                cell.try_borrow_mut().is_ok()
            } else {
                f(n - 1, cell)
            }
        }
    },
    |n| f(n, &RefCell::new(0))
);

same!(
    a_result_that_is_coerced_or_dropped_needs_its_caller,
    {
        mod results {
            use crate::oracle::Noisy;

            pub fn wide(n: u64) -> &'static [u64] {
                narrow(n)
            }

            fn narrow(n: u64) -> &'static [u64; 2] {
                if n > 0 {
                    unit(n - 1);
                }
                &[1, 2]
            }

            fn unit(n: u64) {
                owned(n);
            }

            fn owned(n: u64) -> Noisy {
                Noisy::new("owned", wide(n).len() as u64)
            }
        }
    },
    |n| results::wide(n)
);

same!(
    a_constant_that_is_a_temporary_outlasts_the_call,
    {
        fn f(is_some: bool, n: u64) -> bool {
            struct Loud;
            impl Drop for Loud {
                fn drop(&mut self) {
                    log("loud");
                }
            }
            const LOUD: Option<Loud> = Some(Loud);
            log(n);
            match n {
                0 => is_some,
                1..300 => f(LOUD.is_some(), n - 1),
                _ => match LOUD.is_some() {
                    true => f(true, n - 1),
                    false => false,
                },
            }
        }
    },
    |n| f(false, n)
);

same!(
    so_does_a_cast_or_a_receiver_that_only_looks_consumed,
    {
        fn f(n: u64) -> u64 {
            struct Pair(#[expect(dead_code)] Noisy);
            impl std::ops::Deref for Pair {
                type Target = [u64; 2];

                fn deref(&self) -> &[u64; 2] {
                    &[0, 1]
                }
            }
            fn pair(n: u64) -> Pair {
                Pair(Noisy::new("pair", n))
            }
            match n {
                0 => 0,
                1..300 => f(n - pair(n).into_iter().sum::<u64>()),
                _ => f(n - (Box::new(pair(n)) as Box<dyn std::ops::Deref<Target = [u64; 2]>>)[1]),
            }
        }
    },
    |n| f(n)
);

#[test]
fn a_table_with_no_destructor_holds_nothing_up() {
    static STEPS: [u64; 2] = [1, 1];
    #[cps]
    fn count(n: u64, seen: u64) -> u64 {
        match STEPS[usize::from(n == u64::MAX)] {
            step if step <= n => count(n - step, seen + 1),
            _ => seen,
        }
    }
    assert_eq!(in_constant_heap(|| count(LEVELS, 0)), LEVELS);
}
