//! Which attribute is the remedy for a group of functions. `check`, `fix` and `explain` all ask here.

use proc_macro2::TokenStream;
use tailwise_program::source::identifiers;
use tailwise_syntax::Lowering;

/// The first attribute that `fits`, from the cheapest at run time to the dearest.
///
/// A loop counts as fitting only where the functions stand, with nothing to drop after a call, and
/// unless the item [`varies_with_cfg`].
pub fn first_fit(mut fits: impl FnMut(Lowering) -> bool) -> Option<Lowering> {
    [Lowering::Tailrec, Lowering::Deep, Lowering::Cps]
        .into_iter()
        .find(|&lowering| fits(lowering))
}

/// Whether another build can see other code in `item`, so that one build cannot show a loop to be
/// right. Give it the item without its own attributes, whose `cfg` takes all of it or nothing.
pub fn varies_with_cfg(item: &TokenStream) -> bool {
    let names: [&str; 4] = ["cfg", "cfg_attr", "cfg_if", "cfg_select"];
    identifiers(item).any(|word| names.iter().any(|name| word == name))
}
