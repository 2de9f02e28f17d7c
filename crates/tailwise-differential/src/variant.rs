//! The ways in which one case is compiled.

use tailwise_syntax::Lowering;

use crate::template::{CPS_SITE, DEEP_SITE, LOOP_SITE};

/// A case as it was generated, or under one attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Variant {
    Plain,
    /// Plain, but in `i128`: the true result of a sum or product that overflows on the way.
    Wide,
    Tailrec,
    Accumulate,
    Tabulate,
    Cps,
    Deep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Profile {
    Debug,
    Release,
}

impl Variant {
    pub const ATTRIBUTES: [Self; 5] = [
        Self::Tailrec,
        Self::Accumulate,
        Self::Tabulate,
        Self::Cps,
        Self::Deep,
    ];

    /// The attribute, and its options.
    pub fn lowering(self) -> Option<(Lowering, &'static str)> {
        match self {
            Self::Plain | Self::Wide => None,
            Self::Tailrec => Some((Lowering::Tailrec, "")),
            Self::Accumulate => Some((Lowering::Tailrec, "accumulate")),
            Self::Tabulate => Some((Lowering::Tailrec, "tabulate")),
            Self::Cps => Some((Lowering::Cps, "")),
            Self::Deep => Some((Lowering::Deep, "")),
        }
    }

    pub fn site(self) -> Option<&'static str> {
        self.lowering().map(|(lowering, _)| match lowering {
            Lowering::Tailrec => LOOP_SITE,
            Lowering::Cps => CPS_SITE,
            Lowering::Deep => DEEP_SITE,
        })
    }

    pub fn is_loop(self) -> bool {
        self.site() == Some(LOOP_SITE)
    }

    pub fn attribute(self) -> String {
        match self.lowering() {
            None => String::new(),
            Some((lowering, "")) => format!("#[tailwise::{}]", lowering.name()),
            Some((lowering, options)) => format!("#[tailwise::{}({options})]", lowering.name()),
        }
    }
}
