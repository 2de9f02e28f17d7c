//! Makes a program that evaluates an expression in the file's scope.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use tailwise_program::source::{USER_MAIN, without_entry_points};

use super::{PROBE, Scratch, compile::Compiled};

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
