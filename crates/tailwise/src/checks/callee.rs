//! Whether the function that a path names is the one that the call stands in.

use core::any::type_name;
use core::marker::PhantomData;

use super::autoref::{Ask, answers, ask};
use super::receiver::Ended;
use super::route::{Other, Recursive};
use super::witness::Witness;

/// Nothing implements this. A function that needs it takes a member's name inside the bodies.
#[diagnostic::on_unimplemented(
    message = "the attribute cannot see this recursive call, so it would stay on the stack",
    label = "the call comes from a macro, or from an item nested in the function",
    note = "write the call in the function's own body, or use `#[deep]`"
)]
pub trait HiddenCall {}

/// One such function for each number of parameters, up to twelve.
#[allow(
    clippy::too_many_arguments,
    reason = "as many as the user's function has"
)]
pub mod hidden {
    macro_rules! hidden {
        ($($name:ident($($parameter:tt)*))*) => {$(
            // With no type of the call in the bound, rustc reports it at the whole call.
            pub fn $name<Output>($($parameter: impl Sized),*) -> Output
            where
                for<'a> &'a (): super::HiddenCall,
            {
                crate::__checks::unreachable_value()
            }
        )*};
    }

    hidden! {
        call0()
        call1(_)
        call2(_ _)
        call3(_ _ _)
        call4(_ _ _ _)
        call5(_ _ _ _ _)
        call6(_ _ _ _ _ _)
        call7(_ _ _ _ _ _ _)
        call8(_ _ _ _ _ _ _ _)
        call9(_ _ _ _ _ _ _ _ _)
        call10(_ _ _ _ _ _ _ _ _ _)
        call11(_ _ _ _ _ _ _ _ _ _ _)
        call12(_ _ _ _ _ _ _ _ _ _ _ _)
    }
}

/// Are these the same type? Each function has a type of its own, for each of its instances.
pub struct Same<A, B>(PhantomData<(A, B)>);

/// Can `F` be called with these parameters?
pub struct Accepts<F, Parameters>(PhantomData<(F, Parameters)>);

pub fn same<A, B>(_: Witness<A>, _: Witness<B>) -> Ask<Same<A, B>> {
    ask()
}

pub fn accepts<F, Parameters>(
    _: Witness<F>,
    _: Witness<Parameters>,
) -> Ask<Accepts<F, Parameters>> {
    ask()
}

answers! {
    [F] 0, Same<F, F> => look -> Ended<Recursive>;
    [A, B] 1, Same<A, B> => look -> Ended<Other>;
    [F: Callable<P>, P] 0, Accepts<F, P> => look -> Ended<Recursive>;
    [F, P] 1, Accepts<F, P> => look -> Ended<Other>;
}

/// `FnOnce`, with its parameters as a tuple of up to twelve.
pub trait Callable<Parameters> {}

macro_rules! callable {
    ($($first:ident $($rest:ident)*)?) => {
        impl<F: FnOnce($($first, $($rest),*)?) -> R, R, $($first, $($rest),*)?> Callable<($($first, $($rest),*)?)> for F {}
        $(callable!($($rest)*);)?
    };
}

callable!(P1 P2 P3 P4 P5 P6 P7 P8 P9 P10 P11 P12);

/// Whether the function `F` is the one that the closure `here` is written in.
///
/// An attribute on one method cannot see whether it is in a trait's `impl`, so no path is sure to
/// mean that method. But a closure's type is named after the function around it. A "no" is always
/// safe, since the call is then made as it was written. With optimisation, the first test is a constant.
#[inline(always)]
pub fn is_caller<F, Here: FnOnce()>(_: Witness<F>, _here: Here) -> bool {
    let (callee, here): (&str, &str) = (type_name::<F>(), type_name::<Here>());
    is_inside(here, callee) || is_inside_remote_impl(here, callee)
}

#[inline(always)]
fn is_inside(here: &str, function: &str) -> bool {
    here.strip_prefix(function)
        .is_some_and(|rest| rest.starts_with("::"))
}

/// Away from its type and its trait, `<X as T>::f` holds closures named `module::<impl T for X>::f::…`.
fn is_inside_remote_impl(here: &str, callee: &str) -> bool {
    let Some(callee) = callee.strip_prefix('<') else {
        return false;
    };
    let mut readings = callee.match_indices(" as ").flat_map(|(at, _)| {
        let (self_type, rest): (&str, &str) = (&callee[..at], &callee[at + " as ".len()..]);
        rest.match_indices(">::")
            .map(move |(end, _)| (self_type, &rest[..end], &rest[end..]))
    });
    readings.any(|(self_type, implemented, method)| {
        let after_header = |header: &'_ str| -> bool {
            let parts: [&str; 3] = [implemented, " for ", self_type];
            let rest: Option<&str> = parts
                .iter()
                .try_fold(header, |rest, part| rest.strip_prefix(part));
            rest.is_some_and(|rest| is_inside(rest, method))
        };
        here.match_indices("<impl ")
            .any(|(at, opening)| after_header(&here[at + opening.len()..]))
    })
}
