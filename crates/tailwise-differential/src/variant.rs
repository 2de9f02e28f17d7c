//! The ways in which one case is compiled.

use tailwise_syntax::Lowering;

use crate::template::{CPS_SITE, DEEP_SITE, GROW_SITE, LOOP_SITE};

/// A case as it was generated, or under one attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Variant {
    /// No attribute.
    #[value(skip)]
    Plain,
    /// `#[tailrec]`.
    Tailrec,
    /// `#[tailrec(drop_early)]`.
    DropEarly,
    /// `#[tailrec(accumulate)]`.
    Accumulate,
    /// `#[tailrec(tabulate)]`.
    Tabulate,
    /// `#[cps]`.
    Cps,
    /// `#[deep]`.
    Deep,
    /// `#[grow]`.
    Grow,
    /// `#[handler]`, which only functions that are written for it take.
    Handler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Profile {
    Debug,
    Release,
    /// A debug build under AddressSanitizer.
    Sanitized,
}

impl Profile {
    pub const ALL: [Self; 3] = [Self::Debug, Self::Release, Self::Sanitized];
}

impl Variant {
    /// The place of the attribute, and its name and options.
    fn parts(self) -> Option<(&'static str, &'static str, &'static str)> {
        Some(match self {
            Self::Plain | Self::Handler => return None,
            Self::Tailrec => (LOOP_SITE, "tailrec", ""),
            Self::DropEarly => (LOOP_SITE, "tailrec", "drop_early"),
            Self::Accumulate => (LOOP_SITE, "tailrec", "accumulate"),
            Self::Tabulate => (LOOP_SITE, "tailrec", "tabulate"),
            Self::Cps => (CPS_SITE, "cps", ""),
            Self::Deep => (DEEP_SITE, "deep", ""),
            Self::Grow => (GROW_SITE, "grow", ""),
        })
    }

    /// The lowering and its options, if it may refuse a function.
    pub(crate) fn lowering(self) -> Option<(Lowering, &'static str)> {
        match self.parts()? {
            (LOOP_SITE, _, options) => Some((Lowering::Tailrec, options)),
            (CPS_SITE, _, options) => Some((Lowering::Cps, options)),
            _ => None,
        }
    }

    pub(crate) fn site(self) -> Option<&'static str> {
        self.parts().map(|(site, _, _)| site)
    }

    pub(crate) fn is_loop(self) -> bool {
        self.site() == Some(LOOP_SITE)
    }

    pub(crate) fn attribute(self) -> String {
        match self.parts() {
            None if self == Self::Handler => "#[tailwise::handler]".to_owned(),
            None => String::new(),
            Some((_, name, "")) => format!("#[tailwise::{name}]"),
            Some((_, name, options)) => format!("#[tailwise::{name}({options})]"),
        }
    }
}
