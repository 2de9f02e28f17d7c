//! The edition of a piece of the user's code, which a procedural macro cannot read.

/// `$older`, or `$newer` if the token `gen` has the span of code in edition 2024 or later. There it is
/// a keyword, and no type.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_by_edition {
    ($gen:ty, $older:expr, $newer:expr) => {
        $older
    };
    ($gen:tt, $older:expr, $newer:expr) => {
        $newer
    };
}

pub use __tailwise_by_edition as by_edition;
