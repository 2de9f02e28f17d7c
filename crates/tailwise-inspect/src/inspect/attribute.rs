//! tailwise's attributes: their forms, and those that a file has.

use std::fmt;
use std::ops::Range;

use proc_macro2::TokenStream;
use syn::punctuated::Punctuated;
use syn::{Meta, Token, parse_quote};
use tailwise_program::edits::{Edits, bytes};
use tailwise_program::source::{ItemId, Kind};
use tailwise_syntax::Lowering;
use tailwise_syntax::analysis::shapes;

use crate::parsed::Source;

/// An attribute with its form, from the cheapest to the dearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Attribute {
    Tailrec,
    Accumulate,
    Tabulate,
    DropEarly,
    Deep,
    Cps,
}

/// Where an attribute goes, to cover a group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    EachFunction,
    /// On this scope.
    Around(ItemId),
    /// On a `mod` that the functions have to move into.
    NewModule,
}

impl Attribute {
    pub const LOOPS: [Self; 3] = [Self::Tailrec, Self::Accumulate, Self::Tabulate];
    pub const GENERAL: [Self; 2] = [Self::Deep, Self::Cps];

    pub fn lowering(self) -> Lowering {
        match self {
            Self::Tailrec | Self::Accumulate | Self::Tabulate | Self::DropEarly => {
                Lowering::Tailrec
            }
            Self::Deep => Lowering::Deep,
            Self::Cps => Lowering::Cps,
        }
    }

    pub fn is_loop(self) -> bool {
        self.lowering() == Lowering::Tailrec
    }

    pub fn form(self) -> Option<&'static str> {
        match self {
            Self::Accumulate => Some("accumulate"),
            Self::Tabulate => Some("tabulate"),
            Self::DropEarly => Some("drop_early"),
            _ => None,
        }
    }

    /// What has to hold for it to keep the plain function's behaviour, where no compiler can tell.
    pub fn condition(self) -> Option<&'static str> {
        match self {
            Self::Tabulate => Some("if it has no side effects"),
            Self::DropEarly => Some("if its held values may drop before the call"),
            _ => None,
        }
    }

    /// What stands between its parentheses.
    pub fn options(self) -> TokenStream {
        self.form().unwrap_or_default().parse().unwrap_or_default()
    }

    /// As one types it without a `use`.
    pub fn in_full(self) -> String {
        self.to_string().replace("#[", "#[tailwise::")
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form() {
            Some(form) => write!(out, "#[{}({form})]", self.lowering().name()),
            None => write!(out, "#[{}]", self.lowering().name()),
        }
    }
}

/// An attribute in the user's file.
pub struct Written {
    pub attribute: Attribute,
    pub options: TokenStream,
    pub placement: Placement,
    pub bytes: Range<usize>,
    pub path_bytes: Range<usize>,
}

impl Written {
    fn of(outer: &syn::Attribute, placement: Placement) -> Option<Self> {
        let mut meta: Meta = outer.meta.clone();
        if outer.path().is_ident("cfg_attr") {
            let parts: Punctuated<Meta, Token![,]> =
                outer.parse_args_with(Punctuated::parse_terminated).ok()?;
            meta = parts.get(1).filter(|_| parts.len() == 2)?.clone();
        }
        let options: TokenStream = meta
            .require_list()
            .map(|list| list.tokens.clone())
            .unwrap_or_default();
        let attribute: Attribute = match Lowering::of(&parse_quote!(#[#meta]))? {
            Lowering::Tailrec if shapes::mentions(&options, "accumulate") => Attribute::Accumulate,
            Lowering::Tailrec if shapes::mentions(&options, "tabulate") => Attribute::Tabulate,
            Lowering::Tailrec => Attribute::Tailrec,
            Lowering::Deep => Attribute::Deep,
            Lowering::Cps => Attribute::Cps,
        };
        Some(Self {
            attribute,
            options,
            placement,
            bytes: bytes(outer),
            path_bytes: bytes(meta.path()),
        })
    }

    /// Whether it has an effect on the function that it was found for.
    fn reaches(&self, source: &Source, function: usize) -> bool {
        match self.placement {
            Placement::Around(scope) if self.attribute != Attribute::Deep => {
                Some(scope) == source.functions[function].scope
                    && source.items[scope].kind != Kind::Function
            }
            _ => true,
        }
    }
}

/// The attributes that apply to `function`, the nearest first.
pub fn written(source: &Source, function: usize) -> impl Iterator<Item = Written> {
    let own: ItemId = source.functions[function].id;
    let written_on = move |id: ItemId| {
        let placement: Placement = match id == own {
            true => Placement::EachFunction,
            false => Placement::Around(id),
        };
        (source.items[id].attributes().into_iter())
            .filter_map(move |it| Written::of(&it, placement))
    };
    (source.items.ancestors(own).flat_map(written_on))
        .filter(move |written| written.reaches(source, function))
}

/// The file without any of the attributes.
pub fn plain(source: &Source) -> Edits<'_> {
    let mut edits: Edits<'_> = source.edits();
    remove(source, 0..source.functions.len(), &mut edits);
    edits
}

/// Makes `functions` plain.
pub fn remove(source: &Source, functions: impl IntoIterator<Item = usize>, edits: &mut Edits<'_>) {
    for written in functions
        .into_iter()
        .flat_map(|function| written(source, function))
    {
        edits.replace(written.bytes, "");
    }
}
