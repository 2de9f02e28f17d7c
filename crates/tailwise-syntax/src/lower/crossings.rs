//! Recursion that passes from one block of a module to another, such as from a function to a method
//! and back. Each block is lowered on its own, so such a cycle would stay on the stack.

use crate::analysis::across::crossing;
use crate::attributes::is_unclaimed;
use crate::{Lowering, Target};

pub(super) fn refuse(lowering: Lowering, target: &Target) -> syn::Result<()> {
    let Target::Mod(module) = target else {
        return Ok(());
    };
    let Some((from, to)) = crossing(module, &is_unclaimed) else {
        return Ok(());
    };
    let message: String = format!(
        "`{from}` and `{to}` seem to call each other, and `#[{}]` cannot follow a cycle out of an \
         `impl`; make them all free functions or all methods of one `impl`, or use `#[deep]`",
        lowering.name()
    );
    Err(syn::Error::new(from.span(), message))
}
