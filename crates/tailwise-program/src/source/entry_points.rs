//! Makes room in a crate's root for another `main`.

use proc_macro2::TokenTree;

use crate::edits::Edits;

/// What the user's `main` is then called. It is as long, so that no column moves.
pub const USER_MAIN: &str = "__mn";

/// A crate's root without what a scratch program brings itself: a `main` and an allocator.
pub fn without_entry_points(root: &str) -> String {
    let tokens: Vec<TokenTree> = super::file::tokens_of(root).into_iter().collect();
    let mut edits: Edits<'_> = Edits::of(root);
    for pair in tokens.windows(2) {
        match pair {
            [TokenTree::Ident(keyword), TokenTree::Ident(name)]
                if keyword == "fn" && name == "main" =>
            {
                edits.replace(name.span().byte_range(), USER_MAIN);
            }
            [TokenTree::Punct(_), TokenTree::Group(attribute)]
                if ["global_allocator", "no_main"]
                    .contains(&attribute.stream().to_string().as_str()) =>
            {
                edits.replace(attribute.span().byte_range(), "[allow(unused)]");
            }
            _ => {}
        }
    }
    edits.apply()
}
