//! The questions that `deep::Drop` puts to rustc about each field.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{GenericParam, Ident, Path};

use crate::analysis::shapes::{self, mentions};
use crate::emit::hygienic;
use crate::lower::derive::shape::{Shape, Variant};

pub(super) struct Fields<'a> {
    shape: &'a Shape<'a>,
    /// The fields of each variant.
    lists: Vec<Vec<Field>>,
}

pub(super) struct Field {
    /// Its type, which does not say `Self`.
    pub kind: TokenStream,
    /// Where that type starts.
    pub span: Span,
    /// The variable that [`Fields::sorts`] declares for it.
    pub sort: Ident,
    question: TokenStream,
}

impl<'a> Fields<'a> {
    pub fn of(shape: &'a Shape<'a>) -> Self {
        let (runtime, owner): (&Path, TokenStream) = (&shape.runtime, shape.own_type());
        let mut count: usize = 0;
        let mut describe = |field: &syn::Field| -> Field {
            let kind: TokenStream = shape.without_self(&field.ty);
            let is_generic: bool = shape.input.generics.params.iter().any(|parameter| {
                let name: &Ident = match parameter {
                    GenericParam::Lifetime(it) => &it.lifetime.ident,
                    GenericParam::Type(it) => &it.ident,
                    GenericParam::Const(it) => &it.ident,
                };
                mentions(&kind, &name.to_string())
            });
            // A const argument cannot depend on generics.
            let may_need_drop: TokenStream = if is_generic {
                quote!(true)
            } else {
                quote!({ ::core::mem::needs_drop::<#kind>() })
            };
            count += 1;
            Field {
                question: quote!(#runtime::__stack::drop::field::<#owner, #kind, #may_need_drop>()),
                sort: hygienic(format!("__sort_{count}")),
                span: shapes::leaves(&field.ty)
                    .next()
                    .map_or_else(Span::call_site, |token| token.span()),
                kind,
            }
        };
        let lists = (shape.variants.iter()).map(|it| it.fields.iter().map(&mut describe).collect());
        Self {
            shape,
            lists: lists.collect(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Field> {
        self.lists.iter().flatten()
    }

    pub fn variants(&self) -> impl Iterator<Item = (&Variant<'a>, &[Field])> {
        (self.shape.variants.iter()).zip(self.lists.iter().map(Vec::as_slice))
    }

    /// Statements that declare each field's [`sort`](Field::sort).
    pub fn sorts(&self) -> TokenStream {
        (self.all())
            .map(|Field { sort, question, .. }| quote!(let #sort = #question.sort();))
            .collect()
    }

    /// The plan of each variant, given whether each field may stay behind.
    pub fn plans(
        &self,
        may_stay: impl Fn(&Field) -> TokenStream,
    ) -> impl Iterator<Item = TokenStream> {
        let (runtime, owner): (&Path, TokenStream) = (&self.shape.runtime, self.shape.own_type());
        let packed: Option<TokenStream> = self.shape.is_packed.then(|| quote!(.packed::<#owner>()));
        self.lists.iter().map(move |fields| {
            let (sorts, verdicts) = (
                fields.iter().map(|it| &it.sort),
                fields.iter().map(&may_stay),
            );
            quote!(#runtime::__stack::drop::PLAN #(.then(#sorts, #verdicts))* #packed)
        })
    }

    /// For each variant that might be a leaf, the verdict on that and its value. A struct whose fields
    /// can be borrowed needs none, since it is emptied in place.
    pub fn leaves(&self) -> impl Iterator<Item = (TokenStream, TokenStream)> {
        let runtime: &Path = &self.shape.runtime;
        let mut variants: Vec<(&Variant<'_>, &[Field])> = (self.variants())
            .filter(|_| self.shape.is_enum() || self.shape.is_packed)
            .collect();
        variants.sort_by_key(|(_, fields)| fields.len());
        variants.into_iter().map(move |(variant, fields)| {
            let fillers = fields
                .iter()
                .map(|Field { question, .. }| quote!(#question.filler()));
            let value: TokenStream = variant.with(fillers.clone().map(|it| quote!(#it.make())));
            (
                quote!(#runtime::__checks::Passes #(.and(#fillers.exists()))*),
                value,
            )
        })
    }

    /// The verdict on whether any variant is a leaf.
    pub fn has_leaf(&self) -> TokenStream {
        let (runtime, leaves) = (&self.shape.runtime, self.leaves().map(|(exists, _)| exists));
        quote!(#runtime::__checks::Refused #(.or(#leaves))*)
    }
}
