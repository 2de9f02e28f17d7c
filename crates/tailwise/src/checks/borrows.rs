//! Whether a borrow that starts at a variable is sure to end up outside that variable.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;

use super::autoref::{Ask, Tier, answers, ask};
use super::verdict::{Look, Passes, Refused};

answers! {
    [T: ?Sized] 0, Look<&T> => is_reference -> Passes;
    [T: ?Sized] 0, Look<&mut T> => is_reference -> Passes;
    [T: ?Sized] 1, Look<T> => is_reference -> Refused;
}

/// std has a method `Name` whose `self` is of exactly this type. A call finds that before any other,
/// and so does not borrow the variable that it is made on.
pub trait TakenAsItIs<Name> {}

/// A value of this type, and the name of a method.
pub struct Calling<T: ?Sized, Name>(Look<T, Name>);

impl<T: ?Sized> Tier<0, Look<T>> {
    pub fn calling<Name>(&self, _: Name) -> Ask<Calling<T, Name>> {
        ask()
    }
}

answers! {
    [T: TakenAsItIs<Name>, Name] 0, Calling<T, Name> => is_taken_as_it_is -> Passes;
    [T: ?Sized, Name] 1, Calling<T, Name> => is_taken_as_it_is -> Refused;
}

macro_rules! methods {
    ($($name:ident: $([$($generics:tt)*] $receiver:ty),*;)*) => {
        /// A unit struct for each method that this module knows.
        #[allow(non_camel_case_types)]
        pub mod methods {
            $(pub struct $name;)*
        }

        $($(impl<$($generics)*> TakenAsItIs<methods::$name> for $receiver {})*)*
    };
}

methods! {
    as_bytes: [] &str, [] &String;
    as_deref: [T] &Option<T>;
    as_deref_mut: [T] &mut Option<T>;
    as_mut: [T] &mut Option<T>, [T: ?Sized] &mut Box<T>;
    as_mut_slice: [T] &mut Vec<T>;
    as_ref: [T] &Option<T>, [T: ?Sized] &Box<T>, [T: ?Sized] &Rc<T>;
    as_slice: [T] &Vec<T>, [T] &Option<T>;
    as_str: [] &String;
    expect: [T] Option<T>;
    first: [T] &[T];
    last: [T] &[T];
    split_at: [T] &[T], [] &str;
    split_first: [T] &[T];
    split_first_mut: [T] &mut [T];
    split_last: [T] &[T];
    split_last_mut: [T] &mut [T];
    split_once: [] &str;
    strip_prefix: [T] &[T], [] &str;
    strip_suffix: [T] &[T], [] &str;
    trim: [] &str;
    trim_end: [] &str;
    trim_start: [] &str;
    unwrap: [T] Option<T>;
}
