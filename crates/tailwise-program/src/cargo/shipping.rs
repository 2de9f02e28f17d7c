//! The flags that make a `cargo check` optimise a crate as its build would, at link time too.
//!
//! Link-time optimisation reads the bitcode in each dependency's rlib, which a check does not make. rustc
//! only takes those in for an output that is to be linked, but can then stop before the linker.

use std::path::Path;

use super::record;

/// What rustc takes where the profile has no `codegen-units`.
const DEFAULT_UNITS: &str = "16";

/// For a crate that [`Shipping::is_linked`].
pub(super) const LINKING: [&str; 2] = ["--emit=link", "-Zno-link"];

#[derive(Debug, Default)]
pub(super) struct Shipping {
    flags: Vec<String>,
    is_library: bool,
    /// Whether the code of its dependencies ends up in its own modules.
    pub is_linked: bool,
}

impl Shipping {
    /// `arguments` are those that cargo gives.
    pub fn of(arguments: &[String]) -> Self {
        let options: Vec<(&str, &str)> = record::flags(arguments, "-C");
        let option = |name: &str| -> Option<&str> {
            let mut all = options
                .iter()
                .map(|it| it.1.split_once('=').unwrap_or((it.1, "yes")));
            Some(all.rfind(|it| it.0 == name)?.1)
        };
        let is_off = |value: &str| matches!(value, "off" | "no" | "n" | "false");
        let kinds: Vec<(&str, &str)> = record::flags(arguments, "--crate-type");
        let mut shipping: Self = Self {
            flags: vec![format!(
                "-Ccodegen-units={}",
                option("codegen-units").unwrap_or(DEFAULT_UNITS)
            )],
            is_library: kinds.iter().any(|it| matches!(it.1, "lib" | "rlib")),
            is_linked: option("lto").is_some_and(|it| !is_off(it)),
        };
        shipping
            .flags
            .extend(option("lto").map(|it| format!("-Clto={it}")));
        shipping.is_library &= !shipping.is_linked && !option("embed-bitcode").is_some_and(is_off);
        if shipping.is_library {
            shipping
                .flags
                .extend(["--emit=link", "--crate-type=rlib"].map(String::from));
        }
        for (_, library) in record::flags(arguments, "--extern")
            .into_iter()
            .filter(|_| shipping.is_linked)
        {
            let rlib: Option<String> = library
                .strip_suffix(".rmeta")
                .map(|it| format!("{it}.rlib"));
            let exists = |it: &String| {
                it.split_once('=')
                    .is_some_and(|it| Path::new(it.1).exists())
            };
            shipping
                .flags
                .extend(rlib.filter(exists).map(|it| format!("--extern={it}")));
        }
        shipping
    }

    /// `arguments` with the flags. A library that is a `cdylib` too would need the linker for that.
    pub fn added_to(self, arguments: &[String]) -> Vec<String> {
        let mut kept: Vec<String> = Vec::new();
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            match self.is_library && word == "--crate-type" {
                true => _ = words.next(),
                false => kept.push(word.clone()),
            }
        }
        kept.extend(self.flags);
        kept
    }
}
