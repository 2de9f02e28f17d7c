//! Lists the functions of a file, and the scopes that they stand in.

use std::ops::Range;

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItemFn, ItemFn, ItemImpl, ItemMod, ItemTrait, TraitItemFn, Type};
use tailwise_syntax::analysis::shapes;

use super::{Function, Scope, ScopeKind};
use crate::edits::bytes;

pub(super) fn of(file: &syn::File) -> (Vec<Function>, Vec<Scope>) {
    let mut outline: Outline = Outline::default();
    outline.within(ScopeKind::File, String::new(), 0..0, &[], |outline| {
        outline.visit_file(file)
    });
    (outline.functions, outline.scopes)
}

#[derive(Default)]
struct Outline {
    functions: Vec<Function>,
    scopes: Vec<Scope>,
    open: Vec<usize>,
}

impl Outline {
    fn within(
        &mut self,
        kind: ScopeKind,
        name: String,
        bytes: Range<usize>,
        attributes: &[Attribute],
        visit: impl FnOnce(&mut Self),
    ) {
        if attributes.iter().any(is_for_tests) {
            return;
        }
        let parent: Option<usize> = self.open.last().copied();
        self.open.push(self.scopes.len());
        self.scopes.push(Scope {
            kind,
            name,
            parent,
            bytes,
            attributes: attributes.to_vec(),
            private_at: None,
        });
        visit(self);
        self.open.pop();
    }

    /// A method is a function with other surroundings, so its tokens parse as one.
    fn method(&mut self, method: impl ToTokens) {
        if let Ok(function) = syn::parse2::<ItemFn>(method.into_token_stream()) {
            self.visit_item_fn(&function);
        }
    }
}

impl Visit<'_> for Outline {
    fn visit_item_fn(&mut self, item: &ItemFn) {
        let name: String = item.sig.ident.unraw().to_string();
        let scope: usize = self.open.last().copied().unwrap_or_default();
        self.within(ScopeKind::Body, name, bytes(item), &item.attrs, |outline| {
            let names = outline.open[1..]
                .iter()
                .map(|&scope| outline.scopes[scope].name.as_str());
            let path: String = names.collect::<Vec<&str>>().join("::");
            outline.functions.push(Function {
                item: item.clone(),
                path,
                bytes: bytes(item),
                scope,
            });
            outline.visit_block(&item.block);
        });
    }

    fn visit_impl_item_fn(&mut self, method: &ImplItemFn) {
        self.method(method);
    }

    fn visit_trait_item_fn(&mut self, method: &TraitItemFn) {
        self.method(method);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.within(
            ScopeKind::Module,
            item.ident.to_string(),
            bytes(item),
            &item.attrs,
            |outline| {
                if let (syn::Visibility::Inherited, Some(scope)) =
                    (&item.vis, outline.scopes.last_mut())
                {
                    scope.private_at = Some(bytes(&item.mod_token).start);
                }
                visit::visit_item_mod(outline, item);
            },
        );
    }

    fn visit_item_trait(&mut self, item: &ItemTrait) {
        self.within(
            ScopeKind::Trait,
            item.ident.to_string(),
            bytes(item),
            &item.attrs,
            |outline| {
                visit::visit_item_trait(outline, item);
            },
        );
    }

    fn visit_item_impl(&mut self, item: &ItemImpl) {
        let kind: ScopeKind = match &item.trait_ {
            Some((path, _)) => ScopeKind::TraitImpl(last_name(path)),
            None => ScopeKind::Inherent,
        };
        let name: String = match &*item.self_ty {
            Type::Path(ty) => last_name(&ty.path),
            other => shapes::text(other),
        };
        self.within(kind, name, bytes(item), &item.attrs, |outline| {
            visit::visit_item_impl(outline, item);
        });
    }
}

fn last_name(path: &syn::Path) -> String {
    path.segments
        .last()
        .map(|segment| segment.ident.to_string())
        .unwrap_or_default()
}

/// A scratch copy is not built for tests, so such an item is not in it.
fn is_for_tests(attribute: &Attribute) -> bool {
    matches!(shapes::text(&attribute.meta).as_str(), "test" | "cfg(test)")
}
