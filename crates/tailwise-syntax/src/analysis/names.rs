//! Which member a name can mean.

use std::collections::HashMap;

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{
    AngleBracketedGenericArguments, ExprMethodCall, ExprPath, GenericArgument, Ident, ItemFn, Path,
    PathArguments, PathSegment, Signature, Visibility,
};

use super::CallForm;
use super::shapes::{STD_CRATES, is_capitalized, mentions, name_of, type_name};
use super::signature::{generic_names, is_generic};
use crate::Target;
use crate::visit_mut::VisitMut;

/// What the members of a target belong to.
#[derive(Clone)]
pub enum Owner {
    /// A module.
    Module,
    /// An inherent `impl`.
    Inherent,
    /// An `impl` of this trait.
    TraitImpl(Path),
    /// A trait, whose default methods they are.
    Trait,
    /// One function that uses `self` or `Self`, in an `impl` or a trait that the macro cannot see.
    Associated,
    /// One function that shows no sign of where it stands. It is probably free.
    Unknown,
}

/// A name that can mean a member.
pub(super) struct Resolution {
    pub callee: usize,
    pub form: CallForm,
    pub certain: bool,
    pub other_instance: bool,
}

pub(super) struct Names {
    pub owner: Owner,
    /// The type of the `impl` as text, if writing it out is the same as writing `Self`.
    self_type: Option<String>,
    /// The name of the module, or of the type of the `impl`.
    pub block: Option<Ident>,
    signatures: Vec<Signature>,
    by_name: HashMap<String, Vec<usize>>,
    /// How many members are functions. The others are tables.
    functions: usize,
}

impl Names {
    pub fn new(target: &Target, functions: &[ItemFn]) -> Self {
        let owner: Owner = match target {
            Target::Function(function) => owner_of_lone(function),
            Target::Impl(block) => match &block.trait_ {
                Some((path, _)) => Owner::TraitImpl(path.clone()),
                None => Owner::Inherent,
            },
            Target::Trait(_) => Owner::Trait,
            Target::Mod(_) => Owner::Module,
        };
        let self_type: Option<String> = match target {
            Target::Impl(block) => Some(block.self_ty.to_token_stream().to_string()),
            _ => None,
        };
        let block: Option<Ident> = match target {
            Target::Impl(block) => type_name(&block.self_ty).cloned(),
            Target::Mod(block) => Some(block.ident.clone()),
            _ => None,
        };
        let signatures: Vec<Signature> = functions
            .iter()
            .map(|function| function.sig.clone())
            .collect();
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (member, signature) in signatures.iter().enumerate() {
            by_name
                .entry(signature.ident.unraw().to_string())
                .or_default()
                .push(member);
        }
        Self {
            owner,
            self_type,
            block,
            functions: signatures.len(),
            signatures,
            by_name,
        }
    }

    pub fn count(&self) -> usize {
        self.signatures.len()
    }

    pub fn add_table(&mut self, stand_in: &Signature) {
        let twins: &mut Vec<usize> = self
            .by_name
            .entry(stand_in.ident.unraw().to_string())
            .or_default();
        twins.push(self.signatures.len());
        self.signatures.push(stand_in.clone());
    }

    pub fn is_table(&self, member: usize) -> bool {
        member >= self.functions
    }

    /// The functions whose names stand anywhere in `tokens`.
    pub fn members_in(&self, tokens: impl ToTokens) -> Vec<usize> {
        let named = |token: TokenTree| match token {
            TokenTree::Ident(name) => self.by_name.get(&name.unraw().to_string()),
            _ => None,
        };
        super::shapes::leaves(tokens)
            .filter_map(named)
            .flatten()
            .copied()
            .collect()
    }

    /// The one function that `path` means, outside any body.
    pub fn surely(&self, path: &ExprPath) -> Option<usize> {
        let found: Resolution = self.path(0, path)?;
        let is_plain: bool =
            self.twins(found.callee).len() == 1 && !is_generic(&self.signatures[found.callee]);
        (found.certain && is_plain).then_some(found.callee)
    }

    pub fn signature(&self, member: usize) -> &Signature {
        &self.signatures[member]
    }

    /// Of two members that `cfg` gives one name, each means itself.
    pub fn member(&self, caller: usize, name: &Ident) -> Option<usize> {
        if self.signatures[caller].ident.unraw() == name.unraw() {
            return Some(caller);
        }
        self.by_name.get(&name.unraw().to_string())?.last().copied()
    }

    /// The members that have the name of `member`, as several can under `cfg`.
    pub fn twins(&self, member: usize) -> &[usize] {
        &self.by_name[&self.signatures[member].ident.unraw().to_string()]
    }

    /// The members that a call from `caller`, resolved to `callee`, reaches in one build or another.
    pub fn meanings(&self, caller: usize, callee: usize) -> impl Iterator<Item = usize> {
        self.twins(callee)
            .iter()
            .copied()
            .filter(move |&twin| caller != callee || twin == caller)
    }

    pub fn may_be_free(&self) -> bool {
        matches!(self.owner, Owner::Module | Owner::Unknown)
    }

    /// Resolves a path that no local shadows.
    pub fn path(&self, caller: usize, path: &ExprPath) -> Option<Resolution> {
        let segments: Vec<&PathSegment> = path.path.segments.iter().collect();
        let (last, prefix): (&&PathSegment, &[&PathSegment]) = segments.split_last()?;
        let callee: usize = self.member(caller, &last.ident)?;
        let is_relative: bool = path.qself.is_none() && path.path.leading_colon.is_none();
        let form: CallForm = match prefix {
            [] if is_relative => self.may_be_free().then_some(CallForm::Bare)?,
            [only] if is_relative && self.is_self_type(only) => CallForm::SelfPath,
            _ => self
                .may_qualify(path, prefix)
                .then_some(CallForm::Qualified)?,
        };
        let in_own_module: bool =
            matches!(self.owner, Owner::Module) && matches!(prefix, [only] if only.ident == "self");
        let turbofish: Option<&AngleBracketedGenericArguments> = match &last.arguments {
            PathArguments::AngleBracketed(arguments) => Some(arguments),
            _ => None,
        };
        Some(Resolution {
            callee,
            form,
            certain: form != CallForm::Qualified || in_own_module,
            other_instance: self.is_other_instance(callee, turbofish),
        })
    }

    pub fn method(&self, caller: usize, call: &ExprMethodCall) -> Option<Resolution> {
        let callee: usize = self.member(caller, &call.method)?;
        let signature: &Signature = &self.signatures[callee];
        if signature.receiver().is_none() || signature.inputs.len() != call.args.len() + 1 {
            return None;
        }
        let on_self: bool = name_of(&call.receiver).is_some_and(|name| name == "self");
        Some(Resolution {
            callee,
            form: if on_self {
                CallForm::SelfMethod
            } else {
                CallForm::Method
            },
            certain: on_self,
            other_instance: self.is_other_instance(callee, call.turbofish.as_ref()),
        })
    }

    fn is_self_type(&self, segment: &PathSegment) -> bool {
        let spelled_out: bool = self
            .self_type
            .as_ref()
            .is_some_and(|ty| segment.ident == ty);
        !self.may_be_free()
            && segment.arguments.is_none()
            && (segment.ident == "Self" || spelled_out)
    }

    /// Rules out the prefixes that cannot lead to a member, to spare rustc the question.
    fn may_qualify(&self, path: &ExprPath, prefix: &[&PathSegment]) -> bool {
        let (Some(first), Some(parent)) = (prefix.first(), prefix.last()) else {
            return path.qself.is_none() || !matches!(self.owner, Owner::Module);
        };
        let under_type: bool = path.qself.is_some() || is_capitalized(&parent.ident);
        match under_type {
            true => !matches!(self.owner, Owner::Module),
            false => !STD_CRATES.iter().any(|name| first.ident == name),
        }
    }

    fn is_other_instance(
        &self,
        callee: usize,
        turbofish: Option<&AngleBracketedGenericArguments>,
    ) -> bool {
        let written = turbofish
            .into_iter()
            .flat_map(|turbofish| &turbofish.args)
            .filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
        written
            .zip(generic_names(&self.signatures[callee]))
            .any(|(argument, parameter)| {
                let mut tokens = super::shapes::leaves(argument).map(|token| token.to_string());
                let first: String = tokens.next().unwrap_or_default();
                tokens.next().is_some() || (first != "_" && parameter != &first)
            })
    }
}

fn owner_of_lone(function: &ItemFn) -> Owner {
    let mut finder: SelfFinder = SelfFinder(function.sig.receiver().is_some());
    finder.visit_item_fn_mut(&mut function.clone());
    // The items of a trait and of its impls are never `pub` or `const`.
    let outside_traits: bool =
        !matches!(function.vis, Visibility::Inherited) || function.sig.constness.is_some();
    match (finder.0, outside_traits) {
        (true, true) => Owner::Inherent,
        (true, false) => Owner::Associated,
        (false, _) => Owner::Unknown,
    }
}

/// Looks for `Self`, outside nested items, which have their own.
struct SelfFinder(bool);

impl VisitMut for SelfFinder {
    fn visit_ident_mut(&mut self, ident: &mut Ident) {
        self.0 |= ident == "Self";
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        self.0 |= mentions(&invocation.tokens, "Self") && !mentions(&invocation.tokens, "impl");
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
