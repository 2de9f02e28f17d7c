//! Numbers in terms of the counter.
//!
//! With `c` for the counter's value on entry to a function, `depth + 1` is `1·c + [1, 1]`, `len / 2` is
//! `½·c + [-½, 0]`, and a constant has no slope. Floats hold the fractions and the infinities. They are
//! exact up to 2⁵³, far above any depth that counts as a bound.

use tailwise_program::model::types::Type;

use crate::bounds::code::integer_bits;

/// What rounding a fraction such as ⅒ can add.
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub slope: f64,
    pub offset: Interval,
}

/// The way in which a counter moves towards its limit, or the end of an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Up,
    Down,
}

impl Direction {
    pub fn sign(self) -> f64 {
        if self == Self::Up { 1.0 } else { -1.0 }
    }

    pub fn reversed(self) -> Self {
        if self == Self::Up {
            Self::Down
        } else {
            Self::Up
        }
    }
}

impl Interval {
    pub const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    pub fn of_type(of_type: &Type) -> Self {
        integer_bits(of_type).map_or(Self::ALL, |(bits, is_signed)| {
            let size: f64 = f64::from(bits - u32::from(is_signed)).exp2();
            Self::new(if is_signed { -size } else { 0.0 }, size - 1.0)
        })
    }

    pub fn end(self, direction: Direction) -> f64 {
        if direction == Direction::Up {
            self.high
        } else {
            self.low
        }
    }

    pub fn as_point(self) -> Option<f64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The hull, in which an end that has moved goes all the way.
    pub fn widened(self, other: Self) -> Self {
        Self::new(
            if other.low < self.low {
                f64::NEG_INFINITY
            } else {
                self.low
            },
            if other.high > self.high {
                f64::INFINITY
            } else {
                self.high
            },
        )
    }

    /// The integers in both, if there are any.
    pub fn meet(self, other: Self) -> Option<Self> {
        let low: f64 = (self.low.max(other.low) - ROUNDING).ceil();
        let high: f64 = (self.high.min(other.high) + ROUNDING).floor();
        (low <= high).then_some(Self::new(low, high))
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }

    pub fn times(self, factor: f64) -> Self {
        match factor {
            0.0 => Self::point(0.0),
            _ if factor < 0.0 => Self::new(self.high * factor, self.low * factor),
            _ => Self::new(self.low * factor, self.high * factor),
        }
    }
}

impl Number {
    pub const COUNTER: Self = Self {
        slope: 1.0,
        offset: Interval::point(0.0),
    };

    pub const fn within(offset: Interval) -> Self {
        Self { slope: 0.0, offset }
    }

    pub const fn constant(value: f64) -> Self {
        Self::within(Interval::point(value))
    }

    pub fn counts(self) -> bool {
        self.slope != 0.0
    }

    pub fn as_constant(self) -> Option<f64> {
        self.offset.as_point().filter(|_| !self.counts())
    }

    /// Its values, if the counter is in `range`.
    pub fn values(self, range: Interval) -> Interval {
        range.times(self.slope).plus(self.offset)
    }

    /// The counter's values for which it can be in `values`.
    pub fn solved(self, values: Interval) -> Interval {
        values
            .plus(self.offset.times(-1.0))
            .times(self.slope.recip())
    }

    /// The same number for a caller, which has passed `argument` as the counter.
    pub fn given(self, argument: Self) -> Self {
        argument.times(self.slope).plus(Self::within(self.offset))
    }

    /// What it is more than the counter, if that is in `range`.
    pub fn change(self, range: Interval) -> Interval {
        self.minus(Self::COUNTER).values(range)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            slope: self.slope + other.slope,
            offset: self.offset.plus(other.offset),
        }
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.times(-1.0))
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            slope: self.slope * factor,
            offset: self.offset.times(factor),
        }
    }

    /// MIR's operator, without overflow, if the counter is in `range`.
    pub fn apply(self, operator: &str, other: Self, range: Interval) -> Option<Self> {
        let divisor: f64 = match operator {
            "Add" => return Some(self.plus(other)),
            "Sub" => return Some(self.minus(other)),
            "Mul" => return Some(self.times(other.as_constant()?)),
            "Div" => other.as_constant().filter(|&it| it >= 1.0)?,
            "Shr" => other
                .as_constant()
                .filter(|it| (0.0..64.0).contains(it))?
                .exp2(),
            _ => return None,
        };
        // A quotient is rounded towards zero.
        let lost: f64 = 1.0 - divisor.recip();
        let gained: f64 = if self.values(range).low < 0.0 {
            lost
        } else {
            0.0
        };
        let quotient: Self = self
            .times(divisor.recip())
            .plus(Self::within(Interval::new(-lost, gained)));
        Some(match quotient.counts() {
            true => quotient,
            false => Self::within(quotient.offset.meet(Interval::ALL)?),
        })
    }
}

#[test]
fn the_rest_of_a_halved_slice_is_shorter_from_two_items_on() {
    let lengths = |low| Interval::new(low, f64::INFINITY);
    let half = Number::COUNTER
        .apply("Div", Number::constant(2.0), lengths(0.0))
        .unwrap();
    let rest = Number::COUNTER.minus(half);
    let change = |low| rest.change(lengths(low)).meet(Interval::ALL).unwrap().high;
    assert_eq!((change(1.0), change(2.0)), (0.0, -1.0));
}
