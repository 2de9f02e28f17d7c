//! The `deep::` derives: std's impls, each behind a check of the stack.
//!
//! ```text
//! fn clone(&self) -> Self {
//!     if !has_room() {
//!         return switch(move || <Self as Clone>::clone(self));
//!     }
//!     match self { … }
//! }
//! ```

mod bounds;
mod drop;
mod methods;
mod serde;
mod shape;

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::{errors, fragments};

use serde::Direction;
use shape::Shape;

/// One of the derives in `tailwise::deep`, named after its trait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are std's and serde's")]
pub enum Derive {
    Clone,
    Debug,
    Deserialize,
    Drop,
    Hash,
    Ord,
    PartialEq,
    PartialOrd,
    Serialize,
}

impl Derive {
    /// The derive for the trait of this name.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Clone" => Self::Clone,
            "Debug" => Self::Debug,
            "Deserialize" => Self::Deserialize,
            "Drop" => Self::Drop,
            "Hash" => Self::Hash,
            "Ord" => Self::Ord,
            "PartialEq" => Self::PartialEq,
            "PartialOrd" => Self::PartialOrd,
            "Serialize" => Self::Serialize,
            _ => return None,
        })
    }

    /// The impl for the type that `item` defines, or the compile error.
    pub fn expand(self, item: TokenStream) -> TokenStream {
        (syn::parse2(fragments::parenthesize(item)).and_then(|input| self.lower(&input)))
            .unwrap_or_else(errors::compile_error)
    }

    /// The impl. An `Ok` means that the syntax fits: rustc may still refuse it for the fields' types.
    pub fn lower(self, input: &DeriveInput) -> syn::Result<TokenStream> {
        let shape: Shape<'_> = Shape::of(input)?;
        Ok(match self {
            Self::Clone => methods::clone(&shape),
            Self::Debug => methods::debug(&shape),
            Self::Deserialize => serde::implement(&shape, Direction::Deserialize)?,
            Self::Drop => drop::implement(&shape)?,
            Self::Hash => methods::hash(&shape),
            Self::Ord => methods::ord(&shape),
            Self::PartialEq => methods::partial_eq(&shape),
            Self::PartialOrd => methods::partial_ord(&shape),
            Self::Serialize => serde::implement(&shape, Direction::Serialize)?,
        })
    }
}
