//! The accumulator for one operator on integers.
//!
//! The operands come from the outside in, and the plain function applies them from the inside out. The value
//! wraps, which is exact in any order. Beside it stands the range in which the rest of the result must lie for
//! none of the plain function's operations to overflow. Without overflow checks nothing reads that range, and
//! the optimiser removes it.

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

pub struct Fold<T> {
    operator: Operator,
    value: T,
    /// The least and the greatest value that the operands so far can be applied to, if there is any.
    room: Option<(T, T)>,
}

macro_rules! folds {
    ($($integer:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Folded for $integer {
            type Fold = Fold<$integer>;

            const EMPTY: Self::Fold =
                Fold { operator: Operator::Add, value: 0, room: Some(($integer::MIN, $integer::MAX)) };
        }

        // Inherent, so that a `const fn` can call them.
        impl Fold<$integer> {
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
                self.value = self.applied_to(operand);
                let Some((least, greatest)) = self.room else { return };
                match self.operator {
                    Operator::Add => {
                        // One end may leave the type and be cut off. If the other does, no value is left.
                        let other_end: $integer = if operand > 0 { greatest } else { least };
                        self.room = match other_end.checked_sub(operand) {
                            Some(_) => Some((least.saturating_sub(operand), greatest.saturating_sub(operand))),
                            None => None,
                        };
                    }
                    // The range of a product has zero in it, so division rounds its ends inwards.
                    Operator::Mul => {
                        self.room = Some(match operand {
                            0 => ($integer::MIN, $integer::MAX),
                            _ if operand > 0 => (least / operand, greatest / operand),
                            _ => (greatest.saturating_div(operand), least.saturating_div(operand)),
                        });
                    }
                    _ => {}
                }
            }

            /// Zero if the plain function would not overflow on `last`, else a number that overflows when added
            /// to or multiplied by itself.
            #[inline(always)]
            pub const fn excess(&self, last: $integer) -> $integer {
                match self.room {
                    Some((least, greatest)) if least <= last && last <= greatest => 0,
                    _ => $integer::MAX,
                }
            }

            #[inline(always)]
            pub const fn applied_to(&self, operand: $integer) -> $integer {
                match self.operator {
                    Operator::Add | Operator::WrappingAdd => self.value.wrapping_add(operand),
                    Operator::Mul | Operator::WrappingMul => self.value.wrapping_mul(operand),
                    Operator::And => self.value & operand,
                    Operator::Or => self.value | operand,
                    Operator::Xor => self.value ^ operand,
                    Operator::Min if operand < self.value => operand,
                    Operator::Max if operand > self.value => operand,
                    Operator::Min | Operator::Max => self.value,
                }
            }
        }
    )*};
}

folds!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
