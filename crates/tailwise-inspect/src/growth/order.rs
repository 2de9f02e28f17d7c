//! Fits measured counts to an order of growth.
//!
//! Each candidate `g` is fitted as `a * g(n) + b` by least squares on the relative errors, so that
//! small sizes count as much as large ones, and is judged by its worst error.

use std::fmt;

/// Two sizes fit anything.
pub const LEAST_SIZES: usize = 3;

/// An error this small leaves no doubt between neighbours such as `n` and `n log n`.
const EXACT: f64 = 0.03;

/// A single step in heap bytes up to this is a one-off, such as the record of a new stack.
const BOOKKEEPING: f64 = 4096.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Constant,
    Logarithmic,
    Linear,
    Linearithmic,
    Quadratic,
    Cubic,
    /// With this base.
    Exponential(f64),
}

/// How far the values may stray from the curve.
#[derive(Clone, Copy)]
pub enum Grain {
    /// Calls, depth and stack bytes.
    Fine,
    /// Heap bytes, which come in chunks that double.
    Coarse,
}

impl Order {
    fn at(self, n: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Logarithmic => n.ln(),
            Self::Linear => n,
            Self::Linearithmic => n * n.ln(),
            Self::Quadratic => n.powi(2),
            Self::Cubic => n.powi(3),
            Self::Exponential(base) => base.powf(n),
        }
    }

    /// The order of `(n, value)` pairs with rising `n`, if one fits.
    pub fn of(points: &[(u64, u64)], grain: Grain) -> Option<Self> {
        let points: Vec<(f64, f64)> = points
            .iter()
            .filter(|(n, _)| *n > 0)
            .map(|&(n, y)| (n as f64, y as f64))
            .collect();
        let [
            ..,
            (n_first, y_first),
            (n_before, y_before),
            (n_last, y_last),
        ] = points[..]
        else {
            return None;
        };
        let upper_half: &[(f64, f64)] =
            &points[(points.len() / 2).min(points.len() - LEAST_SIZES)..];
        let is_one_off: bool = matches!(grain, Grain::Coarse)
            && points
                .iter()
                .all(|&(_, y)| y == 0.0 || (y == y_last && y <= BOOKKEEPING));
        if is_one_off
            || upper_half
                .iter()
                .all(|(_, y)| (y - y_last).abs() <= y_last * 0.01)
        {
            return Some(Self::Constant);
        }
        // One value after nothing but zeros lies on any curve that is steep enough.
        if y_first == 0.0 && y_before == 0.0 {
            return None;
        }
        let mut candidates: Vec<Self> = vec![
            Self::Logarithmic,
            Self::Linear,
            Self::Linearithmic,
            Self::Quadratic,
            Self::Cubic,
        ];
        // A power of `n` slows down from one size to the next, and an exponential does not.
        let rate: f64 = (y_last / y_before).ln() / (n_last - n_before);
        let earlier_rate: f64 = (y_before / y_first).ln() / (n_before - n_first);
        if rate > 0.02 && (rate / earlier_rate - 1.0).abs() < 0.06 {
            candidates.push(Self::Exponential(rate.exp()));
        }
        let errors: Vec<(Self, f64)> = candidates
            .into_iter()
            .filter_map(|it| Some((it, it.error(&points)?)))
            .collect();

        let &(best, least): &(Self, f64) = errors
            .iter()
            .min_by(|one, other| one.1.total_cmp(&other.1))?;
        match grain {
            _ if least <= EXACT => Some(best),
            Grain::Fine => (least <= 0.12).then_some(best),
            // The lowest order that is near enough. A logarithm is near almost any three points.
            Grain::Coarse => (errors.iter())
                .filter(|(order, _)| *order != Self::Logarithmic || *order == best)
                .find(|(order, error)| *error <= 0.4 && order.keeps_up_with(upper_half))
                .map(|&(order, _)| order),
        }
    }

    /// Whether the values rise no faster than this order, but for one chunk that doubles them.
    fn keeps_up_with(self, points: &[(f64, f64)]) -> bool {
        let ((n_first, y_first), (n_last, y_last)) = (points[0], points[points.len() - 1]);
        y_first == 0.0 || y_last / y_first <= 2.5 * self.at(n_last) / self.at(n_first)
    }

    /// The worst error of the best rising curve of this order.
    fn error(self, points: &[(f64, f64)]) -> Option<f64> {
        let values = || points.iter().map(|&(_, y)| y);
        let range: f64 = values().fold(0.0, f64::max) - values().fold(f64::MAX, f64::min);
        // No larger than the range, or a large constant part would hide every error.
        let scale = |y: f64| y.min(range).max(1.0);
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            points
                .iter()
                .map(|&(n, y)| term(self.at(n), y) / scale(y).powi(2))
                .sum()
        };
        let weight: f64 = sum(&|_, _| 1.0);
        let (mean_g, mean_y): (f64, f64) = (sum(&|g, _| g) / weight, sum(&|_, y| y) / weight);
        let slope: f64 =
            sum(&|g, y| (g - mean_g) * (y - mean_y)) / sum(&|g, _| (g - mean_g).powi(2));
        let errors = points
            .iter()
            .map(|&(n, y)| (mean_y + slope * (self.at(n) - mean_g) - y).abs() / scale(y));
        (slope > 0.0 && slope.is_finite()).then(|| errors.fold(0.0, f64::max))
    }
}

impl fmt::Display for Order {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant => out.write_str("O(1)"),
            Self::Logarithmic => out.write_str("O(log n)"),
            Self::Linear => out.write_str("O(n)"),
            Self::Linearithmic => out.write_str("O(n log n)"),
            Self::Quadratic => out.write_str("O(n^2)"),
            Self::Cubic => out.write_str("O(n^3)"),
            Self::Exponential(base) => write!(out, "O({}^n)", (base * 100.0).round() / 100.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMALL: [u64; 6] = [4, 8, 12, 16, 20, 24];
    const WIDE: [u64; 6] = [32, 64, 128, 256, 512, 1024];

    fn order(sizes: &[u64], grain: Grain, count: impl Fn(f64) -> f64) -> String {
        let points: Vec<_> = sizes
            .iter()
            .map(|&n| (n, count(n as f64).round() as u64))
            .collect();
        Order::of(&points, grain).map_or("none".into(), |order| order.to_string())
    }

    #[test]
    fn finds_each_order_under_constants_and_lower_terms() {
        let fine = |count: fn(f64) -> f64| order(&WIDE, Grain::Fine, count);
        assert_eq!(fine(|_| 0.0), "O(1)");
        assert_eq!(fine(|n| n.min(100.0)), "O(1)");
        assert_eq!(fine(|n| n.log2() + 2.0), "O(log n)");
        assert_eq!(fine(|n| 5000.0 + 3.0 * n), "O(n)");
        assert_eq!(fine(|n| n * n.log2() + 2.0 * n), "O(n log n)");
        assert_eq!(fine(|n| n * (n + 1.0) / 2.0), "O(n^2)");
        assert_eq!(fine(|n| n * (n + 1.0) * (n + 2.0) / 6.0), "O(n^3)");
    }

    #[test]
    fn measures_the_base() {
        let fine = |count: fn(f64) -> f64| order(&SMALL, Grain::Fine, count);
        assert_eq!(fine(|n| 2f64.powf(n + 1.0) - 1.0), "O(2^n)");
        assert_eq!(fine(|n| 1.447 * 1.618_034f64.powf(n) - 1.0), "O(1.62^n)");
        assert_eq!(fine(|n| n), "O(n)");
    }

    #[test]
    fn says_when_none_fits() {
        assert_eq!(order(&WIDE, Grain::Fine, |n| n.powf(1.585)), "none");
        assert_eq!(order(&WIDE, Grain::Fine, |n| 100.0 * n.sqrt()), "none");
        assert_eq!(order(&SMALL, Grain::Fine, |n| n.powi(5)), "none");
        assert_eq!(order(&SMALL, Grain::Fine, |n| n * 7.0 % 11.0), "none");
        assert_eq!(order(&SMALL, Grain::Fine, |n| 100.0 - n), "none");
        let factorial = |n: f64| (1..=n as u64).product::<u64>() as f64;
        assert_eq!(order(&[4, 5, 6, 7, 8, 9], Grain::Fine, factorial), "none");
    }

    #[test]
    fn a_heap_that_keeps_pace_with_n_is_not_logarithmic() {
        let dives = [(4096, 545_198), (16_384, 2_139_095), (65_536, 7_381_975)];
        assert_eq!(Order::of(&dives, Grain::Coarse), Some(Order::Linear));
        for start in (1000..4000).step_by(37) {
            for factor in [2, 3, 4, 10] {
                let sizes = [start, start * factor, start * factor * factor];
                let capacity = |n: f64| (n as u64).next_power_of_two() as f64 * 8.0;
                assert_ne!(
                    order(&sizes, Grain::Coarse, capacity),
                    "O(log n)",
                    "{sizes:?}"
                );
            }
        }
        let levels = |n: f64| (n.log2() as u64).next_power_of_two() as f64 * 800.0;
        let sizes = [1 << 3, 1 << 6, 1 << 12, 1 << 24];
        assert_eq!(order(&sizes, Grain::Coarse, levels), "O(log n)");
    }

    #[test]
    fn one_step_is_no_curve() {
        let step = |bytes| Order::of(&[(20, 0), (80, 0), (320, 0), (4000, bytes)], Grain::Coarse);
        assert_eq!((step(636), step(1 << 20)), (Some(Order::Constant), None));
    }

    #[test]
    fn sees_through_the_steps_of_a_heap() {
        assert_eq!(
            order(&WIDE, Grain::Coarse, |n| if n > 1000.0 {
                80.0
            } else {
                0.0
            }),
            "O(1)"
        );
        let capacity = |n: f64| (n as u64).next_power_of_two() as f64 * 8.0;
        assert_eq!(
            order(
                &[100, 300, 1000, 3000, 10_000, 30_000],
                Grain::Coarse,
                capacity
            ),
            "O(n)"
        );
    }
}
