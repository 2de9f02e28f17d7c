//! A mark for the place of a recursive call, in the expression around it.

use quote::ToTokens;
use syn::{Expr, Ident, parse_quote};

use crate::analysis::shapes;
use crate::emit::hygienic;

pub const HOLE: &str = "__tailwise_hole";

pub fn hole() -> Expr {
    let name: Ident = hygienic(HOLE);
    parse_quote!(#name)
}

pub fn is_hole(expr: &Expr) -> bool {
    shapes::name_of(expr).is_some_and(|name| name == HOLE)
}

pub fn has_hole(tokens: impl ToTokens) -> bool {
    shapes::mentions(tokens, HOLE)
}
