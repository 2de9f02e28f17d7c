//! Makes a program that evaluates an expression in the file's scope.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use proc_macro2::{TokenStream, TokenTree};
use tailwise_program::edits::Edits;

use super::{PROBE, Scratch, compile::Compiled};

/// As long as `main`, so that no column moves.
const USER_MAIN: &str = "__mn";

pub struct Expression {
    pub text: String,
    /// Whether `n` is in scope.
    pub has_size: bool,
}

impl Scratch {
    /// Compiles the crate as a program that evaluates `expression`, with `text` as the file.
    pub fn program(&self, text: &str, expression: &Expression) -> Result<Compiled> {
        let folder: PathBuf = self.new_folder()?;
        // A file of its own, so that errors quote just the expression.
        let included: PathBuf = folder.join("EXPR");
        fs::write(&included, &expression.text)?;
        let size: String = match expression.has_size {
            true => format!("let n = ::{PROBE}::size(0);"),
            false => String::new(),
        };
        let main: String =
            match self.root == self.file && without_entry_points(text).contains(USER_MAIN) {
                true => format!("use crate::{USER_MAIN} as main;"),
                false => String::new(),
            };
        let shown: String = shown("__value");
        let text: String = format!(
            "{text}
            impl ::{PROBE}::Program for crate::__Program {{
                fn run() {{
                    {main} {size}
                    ::{PROBE}::start(());
                    match include!({included:?}) {{
                        ref __value => {{
                            ::{PROBE}::finish(__value);
                            ::{PROBE}::result({shown});
                        }}
                    }};
                }}
            }}"
        );
        let edit_root = |root: &str| {
            let root: String = without_entry_points(root);
            format!("{root}\nstruct __Program; fn main() {{ ::{PROBE}::main::<__Program>() }}")
        };
        // Debug information changes the size of a frame, so it is on where cargo has it on.
        let profile: &str = if self.is_release {
            "-Copt-level=3"
        } else {
            "-Cdebuginfo=2"
        };
        self.compile(
            &folder,
            &text,
            &edit_root,
            self.is_release,
            &["--crate-type=bin", "-Cstrip=debuginfo", profile],
        )
    }
}

/// The target of `reference` as the probe takes it, with or without `Debug`. This is no macro,
/// since the attributes cannot see that one does not return.
pub fn shown(reference: &str) -> String {
    format!(
        "({{ use ::{PROBE}::{{WithDebug as _, WithoutDebug as _}}; (&::{PROBE}::Show({reference})).tailwise_shown() }})"
    )
}

/// A crate's root without what the scratch program brings itself: a `main` and an allocator.
fn without_entry_points(root: &str) -> String {
    let tokens: Vec<TokenTree> = root
        .parse::<TokenStream>()
        .unwrap_or_default()
        .into_iter()
        .collect();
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
