//! The item that an attribute stands on, and one view of the functions in it.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{ImplItem, Item, ItemFn, ItemImpl, ItemMod, ItemTrait, TraitItem, Visibility};

use crate::attributes::is_unclaimed;

/// An item that can carry one of the attributes.
#[derive(Clone)]
pub enum Target {
    /// A free function, a method or a trait's default method: a macro cannot tell these apart.
    Function(ItemFn),
    /// An inherent or trait `impl`.
    Impl(ItemImpl),
    /// A trait, for its default methods.
    Trait(ItemTrait),
    /// A module with its items inline.
    Mod(ItemMod),
}

impl Target {
    /// The functions with a body that stand directly in the target, in source order.
    pub fn functions(&self) -> Vec<ItemFn> {
        let mut functions: Vec<ItemFn> = Vec::new();
        self.clone().map_functions(|function| {
            functions.push(function);
            TokenStream::new()
        });
        functions
    }

    /// The target's tokens, with each of its [`functions`](Self::functions) replaced in turn.
    pub fn map_functions(self, mut replace: impl FnMut(ItemFn) -> TokenStream) -> TokenStream {
        match self {
            Self::Function(function) => replace(function),
            Self::Impl(mut block) => {
                for item in &mut block.items {
                    if let ImplItem::Fn(method) = item {
                        *item = ImplItem::Verbatim(replace(from_method(method.clone())));
                    }
                }
                block.into_token_stream()
            }
            Self::Trait(mut block) => {
                for item in &mut block.items {
                    let TraitItem::Fn(method) = item else {
                        continue;
                    };
                    if let Some(function) = from_default_method(method.clone()) {
                        *item = TraitItem::Verbatim(replace(function));
                    }
                }
                block.into_token_stream()
            }
            Self::Mod(mut block) => {
                for item in block.content.iter_mut().flat_map(|(_, items)| items) {
                    if let Item::Fn(function) = item {
                        *item = Item::Verbatim(replace(function.clone()));
                    }
                }
                block.into_token_stream()
            }
        }
    }

    /// Replaces each block directly in a module for which `lower` gives tokens. One with an attribute
    /// of its own is left to that.
    pub(crate) fn lower_inner_blocks(
        &mut self,
        lower: &mut dyn FnMut(Self) -> Option<TokenStream>,
    ) {
        let Self::Mod(module) = self else { return };
        for item in module.content.iter_mut().flat_map(|(_, items)| items) {
            let is_block: bool = matches!(item,
                Item::Impl(ItemImpl { attrs, .. })
                | Item::Mod(ItemMod { attrs, .. })
                | Item::Trait(ItemTrait { attrs, .. }) if is_unclaimed(attrs));
            let block: Option<Self> = is_block.then(|| item.clone().try_into().ok()).flatten();
            if let Some(tokens) = block.and_then(&mut *lower) {
                *item = Item::Verbatim(tokens);
            }
        }
    }
}

fn from_method(method: syn::ImplItemFn) -> ItemFn {
    ItemFn {
        attrs: method.attrs,
        vis: method.vis,
        modifiers: method.modifiers,
        sig: method.sig,
        block: Box::new(method.block),
    }
}

fn from_default_method(method: syn::TraitItemFn) -> Option<ItemFn> {
    Some(ItemFn {
        attrs: method.attrs,
        vis: Visibility::Inherited,
        modifiers: method.modifiers,
        sig: method.sig,
        block: Box::new(method.default?),
    })
}

impl TryFrom<Item> for Target {
    type Error = syn::Error;

    fn try_from(item: Item) -> syn::Result<Self> {
        match item {
            Item::Fn(function) => Ok(Self::Function(function)),
            Item::Impl(block) => Ok(Self::Impl(block)),
            Item::Trait(block) => Ok(Self::Trait(block)),
            Item::Mod(block) if block.content.is_some() => Ok(Self::Mod(block)),
            _ => Err(syn::Error::new(
                proc_macro2::Span::call_site(),
                "this attribute goes on a function with a body, an `impl`, a `trait` or an inline \
                 `mod`; for a recursive type, use `#[derive(deep::Clone, deep::Drop)]` or `Deep<T>`",
            )),
        }
    }
}

impl Parse for Target {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        input.parse::<Item>()?.try_into()
    }
}

impl ToTokens for Target {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Function(function) => function.to_tokens(tokens),
            Self::Impl(block) => block.to_tokens(tokens),
            Self::Trait(block) => block.to_tokens(tokens),
            Self::Mod(block) => block.to_tokens(tokens),
        }
    }
}
