//! A choice by type, made by method resolution.
//!
//! `Tier<0, Q>` dereferences to `Tier<1, Q>`, and so on. A method call takes the first tier whose
//! `impl` applies to the question `Q`. So later tiers can say "otherwise", which a trait cannot.

use core::marker::PhantomData;
use core::ops::Deref;

/// The question `Q`, as put to the candidates of rank `RANK`.
pub struct Tier<const RANK: u8, Q: ?Sized>(PhantomData<Q>);

/// The question `Q`, as put to every tier in turn.
pub type Ask<Q> = Tier<0, Q>;

pub const fn ask<Q: ?Sized>() -> Ask<Q> {
    Tier(PhantomData)
}

macro_rules! falls_through {
    ($($rank:literal)*) => {$(
        impl<Q: ?Sized> Deref for Tier<$rank, Q> {
            type Target = Tier<{ $rank + 1 }, Q>;

            fn deref(&self) -> &Self::Target {
                &Tier(PhantomData)
            }
        }
    )*};
}

falls_through!(0 1 2 3 4 5);

/// Declares the answer that one tier gives: `[generics] rank, question => method -> next question`.
macro_rules! answers {
    ($([$($generics:tt)*] $rank:literal, $question:ty => $method:ident -> $next:ty;)*) => {$(
        impl<$($generics)*> $crate::__checks::autoref::Tier<$rank, $question> {
            pub fn $method(&self) -> $crate::__checks::autoref::Ask<$next> {
                $crate::__checks::autoref::ask()
            }
        }
    )*};
}

pub(crate) use answers;
