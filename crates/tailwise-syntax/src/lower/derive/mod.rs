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
mod holding;
mod leaf;
mod methods;
mod shape;

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::{errors, fragments};

use leaf::Leaf;
use shape::Shape;

/// One of the derives in `tailwise::deep`, named after its trait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are std's")]
pub enum Derive {
    Clone,
    Debug,
    Drop,
    Hash,
    Ord,
    PartialEq,
    PartialOrd,
}

impl Derive {
    /// The impl for the type that `item` defines, or the compile error.
    pub fn expand(self, item: TokenStream) -> TokenStream {
        (syn::parse2(fragments::parenthesize(item)).and_then(|input| self.implement(&input)))
            .unwrap_or_else(errors::compile_error)
    }

    fn implement(self, input: &DeriveInput) -> syn::Result<TokenStream> {
        let shape: Shape<'_> = Shape::of(input)?;
        Ok(match self {
            Self::Clone => methods::clone(&shape),
            Self::Debug => methods::debug(&shape),
            Self::Drop => drop::implement(&shape, Leaf::find(&shape)?),
            Self::Hash => methods::hash(&shape),
            Self::Ord => methods::ord(&shape),
            Self::PartialEq => methods::partial_eq(&shape),
            Self::PartialOrd => methods::partial_ord(&shape),
        })
    }
}

/// Whether `deep::Drop` is sure to find a leaf for the type, judging by its definition alone.
pub fn finds_leaf(input: &DeriveInput) -> bool {
    (Shape::of(input).ok())
        .is_some_and(|shape| Leaf::find(&shape).is_ok_and(|leaf| leaf.is_certain()))
}
