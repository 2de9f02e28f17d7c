//! The accumulator for one operator on integers.
//!
//! The operands come in the opposite order from the plain function's, so an overflow on the way means
//! nothing: the product of 2⁴⁰, 2⁴⁰ and 0 fits. The value wraps, which is exact in any order, and a
//! tally beside it tells at the end whether the true result fits. Without overflow checks nothing reads
//! the tally, and the optimiser removes it.

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Mul,
    And,
    Or,
    Xor,
    Min,
    Max,
    WrappingAdd,
    WrappingMul,
}

/// A function's result that an accumulator can produce.
#[diagnostic::on_unimplemented(
    message = "`accumulate` reorders an operator only on primitive integers, and the result is `{Self}`",
    label = "another order could give this type another value",
    note = "use `#[deep]`, which grows the stack, or `#[cps]`, which continues on the heap"
)]
pub trait Folded {
    type Fold;

    const EMPTY: Self::Fold;
}

#[diagnostic::do_not_recommend]
impl<T: Folded> Folded for Option<T> {
    type Fold = T::Fold;

    const EMPTY: T::Fold = T::EMPTY;
}

#[diagnostic::do_not_recommend]
impl<T: Folded, E> Folded for Result<T, E> {
    type Fold = T::Fold;

    const EMPTY: T::Fold = T::EMPTY;
}

/// A `T`, or a reference through which a `T` cannot change.
#[diagnostic::on_unimplemented(
    message = "`accumulate` takes an operand of type `{T}` or `&{T}`, and this one is `{Self}`",
    label = "its value or its operator could depend on when it is applied",
    note = "bind the integer with `let` before the call, or use `#[deep]`"
)]
pub trait Operand<T> {
    fn value(self) -> T;
}

impl<T> Operand<T> for T {
    #[inline(always)]
    fn value(self) -> T {
        self
    }
}

impl<T: Copy> Operand<T> for &T {
    #[inline(always)]
    fn value(self) -> T {
        *self
    }
}

#[inline(always)]
pub fn operand<T>(operand: impl Operand<T>) -> T {
    operand.value()
}

pub struct Fold<T, Unsigned> {
    operator: Operator,
    value: T,
    /// For a sum: how often it wrapped upwards, less how often downwards.
    wraps: i64,
    /// For a product: its size without its sign, or `None` while that does not fit.
    magnitude: Option<Unsigned>,
    is_negative: bool,
}

macro_rules! folds {
    ($($integer:ident $unsigned:ident,)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Folded for $integer {
            type Fold = Fold<$integer, $unsigned>;

            const EMPTY: Self::Fold =
                Fold { operator: Operator::Add, value: 0, wraps: 0, magnitude: Some(1), is_negative: false };
        }

        // Inherent, so that a `const fn` can call them.
        impl Fold<$integer, $unsigned> {
            #[inline(always)]
            pub const fn under(self, operator: Operator) -> Self {
                let value: $integer = match operator {
                    Operator::Add | Operator::WrappingAdd | Operator::Or | Operator::Xor => 0,
                    Operator::Mul | Operator::WrappingMul => 1,
                    Operator::And => !0,
                    Operator::Min => $integer::MAX,
                    Operator::Max => $integer::MIN,
                };
                Self { operator, value, ..self }
            }

            #[inline(always)]
            pub const fn push(&mut self, operand: $integer) {
                let is_negative: bool = operand < 1 && operand != 0;
                self.value = match self.operator {
                    Operator::Add => {
                        let (sum, wrapped): ($integer, bool) = self.value.overflowing_add(operand);
                        self.wraps = self.wraps.wrapping_add(if is_negative { -(wrapped as i64) } else { wrapped as i64 });
                        sum
                    }
                    Operator::Mul => {
                        self.is_negative ^= is_negative;
                        self.magnitude = match self.magnitude {
                            _ if operand == 0 => Some(0),
                            Some(magnitude) => magnitude.checked_mul(operand.abs_diff(0)),
                            None => None,
                        };
                        self.value.wrapping_mul(operand)
                    }
                    Operator::WrappingAdd => self.value.wrapping_add(operand),
                    Operator::WrappingMul => self.value.wrapping_mul(operand),
                    Operator::And => self.value & operand,
                    Operator::Or => self.value | operand,
                    Operator::Xor => self.value ^ operand,
                    Operator::Min if operand < self.value => operand,
                    Operator::Max if operand > self.value => operand,
                    Operator::Min | Operator::Max => self.value,
                };
            }

            /// Zero if the true result fits, else a number that overflows when added to or multiplied by itself.
            #[inline(always)]
            pub const fn excess(&self) -> $integer {
                let bound: $integer = if self.is_negative { $integer::MIN } else { $integer::MAX };
                match self.magnitude {
                    Some(magnitude) if magnitude <= bound.abs_diff(0) && self.wraps == 0 => 0,
                    _ => $integer::MAX,
                }
            }

            #[inline(always)]
            pub const fn value(&self) -> $integer {
                self.value
            }
        }
    )*};
}

folds! {
    u8 u8, u16 u16, u32 u32, u64 u64, u128 u128, usize usize,
    i8 u8, i16 u16, i32 u32, i64 u64, i128 u128, isize usize,
}
