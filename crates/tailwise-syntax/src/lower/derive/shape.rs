//! One view of structs and enums: a struct is an enum with one variant.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Data, DeriveInput, Expr, Field, Fields, Ident, Member, Path, parse_quote};

use crate::analysis::shapes::mentions;
use crate::emit::hygienic;

pub(super) struct Shape<'a> {
    pub input: &'a DeriveInput,
    pub variants: Vec<Variant<'a>>,
    pub runtime: Path,
    /// What `#[deep(leaf = …)]` supplies.
    pub leaf: Option<Expr>,
    /// Whether `#[deep(may_move)]` says that no pointer leads into a node.
    pub may_move: bool,
    /// The integer type of the discriminants.
    pub discriminant_type: Ident,
    /// Whether the fields may be unaligned, so that they must be copied, not borrowed.
    pub is_packed: bool,
}

pub(super) struct Variant<'a> {
    pub name: &'a Ident,
    /// `Self` or `Self::Name`.
    pub path: TokenStream,
    pub fields: &'a Fields,
    /// Those of an enum's variant.
    pub attributes: &'a [Attribute],
    pub discriminant: Option<&'a Expr>,
}

impl<'a> Shape<'a> {
    pub fn of(input: &'a DeriveInput) -> syn::Result<Self> {
        let mut shape: Self = Self {
            input,
            variants: variants(input)?,
            runtime: parse_quote!(::tailwise),
            leaf: None,
            may_move: false,
            discriminant_type: format_ident!("isize"),
            is_packed: false,
        };
        for attribute in &input.attrs {
            if attribute.path().is_ident("deep") {
                attribute.parse_nested_meta(|option| shape.read_option(&option))?;
            } else if attribute.path().is_ident("repr") {
                (attribute.meta.require_list()?.tokens.clone().into_iter())
                    .for_each(|token| shape.read_representation(&token.to_string()));
            }
        }
        refuse_inner_options(&shape)?;
        Ok(shape)
    }

    fn read_option(&mut self, option: &syn::meta::ParseNestedMeta<'_>) -> syn::Result<()> {
        if option.path.is_ident("crate") {
            self.runtime = option.value()?.call(Path::parse_mod_style)?;
        } else if option.path.is_ident("may_move") {
            self.may_move = true;
        } else if !option.path.is_ident("leaf") {
            return Err(option.error(
                "unknown option: on a type, `#[deep]` takes `leaf = EXPR`, `may_move` and `crate = path`",
            ));
        } else if self.leaf.replace(option.value()?.parse()?).is_some() {
            return Err(option.error("`leaf` is given twice"));
        }
        Ok(())
    }

    fn read_representation(&mut self, word: &str) {
        if word == "packed" {
            self.is_packed = true;
        } else if word.starts_with(['i', 'u']) {
            self.discriminant_type = format_ident!("{word}");
        }
    }

    /// The type with its generics, in a form that an expression can use too.
    pub fn own_type(&self) -> TokenStream {
        let (name, (_, arguments, _)) = (&self.input.ident, self.input.generics.split_for_impl());
        let arguments: syn::Turbofish<'_> = arguments.as_turbofish();
        quote!(#name #arguments)
    }

    /// `tokens`, with [`own_type`](Self::own_type) for `Self`, so that they can stand outside an impl.
    pub fn without_self(&self, tokens: impl ToTokens) -> TokenStream {
        let replace = |token: TokenTree| -> TokenStream {
            match token {
                TokenTree::Ident(name) if name == "Self" => self.own_type(),
                TokenTree::Group(group) if mentions(&group, "Self") => {
                    let mut inner: Group =
                        Group::new(group.delimiter(), self.without_self(group.stream()));
                    inner.set_span(group.span());
                    inner.into_token_stream()
                }
                other => other.into(),
            }
        };
        tokens
            .into_token_stream()
            .into_iter()
            .map(replace)
            .collect()
    }

    pub fn is_enum(&self) -> bool {
        matches!(self.input.data, Data::Enum(_))
    }

    pub fn fields(&self) -> impl Iterator<Item = &'a Field> {
        self.variants.iter().flat_map(|variant| variant.fields)
    }
}

impl Variant<'_> {
    /// A variable for each field.
    pub fn bindings(&self, prefix: &str) -> Vec<Ident> {
        let indexes = 0..self.fields.len();
        indexes
            .map(|index| hygienic(format!("__{prefix}_{index}")))
            .collect()
    }

    /// The variant with `values` for its fields, as a pattern or an expression.
    pub fn with<T: ToTokens>(&self, values: impl IntoIterator<Item = T>) -> TokenStream {
        let path: &TokenStream = &self.path;
        let members: Vec<Member> = self.fields.members().collect();
        let values = values.into_iter();
        quote!(#path { #(#members: #values),* })
    }
}

fn variants(input: &DeriveInput) -> syn::Result<Vec<Variant<'_>>> {
    match &input.data {
        Data::Struct(data) => Ok(vec![Variant {
            name: &input.ident,
            path: quote!(Self),
            fields: &data.fields,
            attributes: &[],
            discriminant: None,
        }]),
        Data::Enum(data) => Ok((data.variants.iter())
            .map(|variant| {
                let name: &Ident = &variant.ident;
                Variant {
                    name,
                    path: quote!(Self::#name),
                    fields: &variant.fields,
                    attributes: &variant.attrs,
                    discriminant: variant.discriminant.as_ref().map(|(_, value)| value),
                }
            })
            .collect()),
        Data::Union(data) => Err(syn::Error::new_spanned(
            data.union_token,
            "the `deep::` derives take a struct or an enum; for a union, write the impl by hand and put `#[deep]` on it",
        )),
    }
}

fn refuse_inner_options(shape: &Shape<'_>) -> syn::Result<()> {
    let on_variants = shape.variants.iter().flat_map(|variant| variant.attributes);
    let on_fields = shape.fields().flat_map(|field| &field.attrs);
    match on_variants
        .chain(on_fields)
        .find(|attribute| attribute.path().is_ident("deep"))
    {
        Some(attribute) => Err(syn::Error::new_spanned(
            attribute,
            "`#[deep(…)]` goes on the type, below the derive",
        )),
        None => Ok(()),
    }
}
