//! Evaluators of expression trees: one written five ways, and two more with and without `#[cps]`.

use decurse::decurse_unsound;
use reblessive::{Stack, Stk};
use tailwise::cps;

use crate::trees::Expr;

type Evaluator = fn(&Expr) -> u64;

pub const PLAIN: Evaluator = plain_value;

/// Those that need little stack.
pub const ON_THE_HEAP: [(&str, Evaluator); 4] = [
    ("hand-written", hand_written_value),
    ("cps", cps_value),
    ("decurse", decurse_value),
    ("reblessive", reblessive_value),
];

/// One evaluator, without the attribute and with it.
pub struct Pair {
    pub plain: Evaluator,
    pub cps: Evaluator,
}

pub const FALLIBLE: Pair = Pair {
    plain: |expr| plain::fallible(expr).expect("no number is the largest"),
    cps: |expr| lowered::fallible(expr).expect("no number is the largest"),
};

pub const IN_A_GROUP: Pair = Pair {
    plain: plain::expression,
    cps: lowered::expression,
};

macro_rules! more_evaluators {
    ($(#[$attribute:meta])? $module:ident) => {
        $(#[$attribute])?
        mod $module {
            use super::Expr;

            pub fn fallible(expr: &Expr) -> Result<u64, String> {
                Ok(match expr {
                    Expr::Number(u64::MAX) => return Err("too large".to_owned()),
                    Expr::Number(value) => *value,
                    Expr::Negate(inner) => fallible(inner)?.wrapping_neg(),
                    Expr::Add(left, right) => fallible(left)?.wrapping_add(fallible(right)?),
                    Expr::Multiply(left, right) => fallible(left)?.wrapping_mul(fallible(right)?),
                })
            }

            pub fn expression(expr: &Expr) -> u64 {
                match expr {
                    Expr::Number(value) => *value,
                    Expr::Negate(inner) => expression(inner).wrapping_neg(),
                    Expr::Add(left, right) => operation(left, right, true),
                    Expr::Multiply(left, right) => operation(left, right, false),
                }
            }

            fn operation(left: &Expr, right: &Expr, adds: bool) -> u64 {
                let (left, right): (u64, u64) = (expression(left), expression(right));
                if adds { left.wrapping_add(right) } else { left.wrapping_mul(right) }
            }
        }
    };
}

more_evaluators!(plain);
more_evaluators!(
    #[cps]
    lowered
);

macro_rules! evaluator {
    ($(#[$attribute:meta])? $name:ident) => {
        $(#[$attribute])?
        fn $name(expr: &Expr) -> u64 {
            match expr {
                Expr::Number(value) => *value,
                Expr::Negate(inner) => $name(inner).wrapping_neg(),
                Expr::Add(left, right) => $name(left).wrapping_add($name(right)),
                Expr::Multiply(left, right) => $name(left).wrapping_mul($name(right)),
            }
        }
    };
}

evaluator!(plain_value);
evaluator!(
    #[cps]
    cps_value
);
// Its sound form takes no borrowed arguments.
evaluator!(
    #[decurse_unsound]
    decurse_value
);

fn reblessive_value(expr: &Expr) -> u64 {
    async fn value(stack: &mut Stk, expr: &Expr) -> u64 {
        match expr {
            Expr::Number(number) => *number,
            Expr::Negate(inner) => stack.run(|stack| value(stack, inner)).await.wrapping_neg(),
            Expr::Add(left, right) => {
                let left: u64 = stack.run(|stack| value(stack, left)).await;
                left.wrapping_add(stack.run(|stack| value(stack, right)).await)
            }
            Expr::Multiply(left, right) => {
                let left: u64 = stack.run(|stack| value(stack, left)).await;
                left.wrapping_mul(stack.run(|stack| value(stack, right)).await)
            }
        }
    }
    Stack::new().enter(|stack| value(stack, expr)).finish()
}

/// The limit to aim at: each continuation is a tag and one word.
fn hand_written_value(mut expr: &Expr) -> u64 {
    enum Pending<'a> {
        Negate,
        AddRight(&'a Expr),
        MultiplyRight(&'a Expr),
        AddTo(u64),
        MultiplyBy(u64),
    }
    let mut stack: Vec<Pending<'_>> = Vec::new();
    loop {
        let mut value: u64 = loop {
            let (first, pending): (&Expr, Pending<'_>) = match expr {
                Expr::Number(value) => break *value,
                Expr::Negate(inner) => (inner, Pending::Negate),
                Expr::Add(left, right) => (left, Pending::AddRight(right)),
                Expr::Multiply(left, right) => (left, Pending::MultiplyRight(right)),
            };
            stack.push(pending);
            expr = first;
        };
        let (right, pending): (&Expr, Pending<'_>) = loop {
            value = match stack.pop() {
                None => return value,
                Some(Pending::Negate) => value.wrapping_neg(),
                Some(Pending::AddTo(left)) => left.wrapping_add(value),
                Some(Pending::MultiplyBy(left)) => left.wrapping_mul(value),
                Some(Pending::AddRight(right)) => break (right, Pending::AddTo(value)),
                Some(Pending::MultiplyRight(right)) => break (right, Pending::MultiplyBy(value)),
            };
        };
        stack.push(pending);
        expr = right;
    }
}
