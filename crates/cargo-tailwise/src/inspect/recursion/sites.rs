//! The calls of each function, and the functions that their names can mean.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item, ItemFn, Signature, Stmt, parse_quote};
use tailwise_syntax::Target;
use tailwise_syntax::analysis::{Analysis, Call, CallForm, Member, shapes};

use super::Site;
use crate::edits::encloses;
use crate::inspect::source::{Function, Scope, ScopeKind, Source};
use crate::source::identifiers;

/// The sites of each function of the file.
pub(super) fn of_all(source: &Source) -> Vec<Vec<Site>> {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, function) in source.functions.iter().enumerate() {
        by_name.entry(function.name()).or_default().push(index);
    }
    let sites_of = |(caller, function): (usize, &Function)| -> Vec<Site> {
        let words: BTreeSet<String> = identifiers(&function.item.block)
            .map(|word| word.unraw().to_string())
            .collect();
        let named: Vec<usize> = words
            .iter()
            .filter_map(|word| by_name.get(word))
            .flatten()
            .copied()
            .collect();
        let site = |call: Call| -> Option<Site> {
            let name: &str = source.text.get(call.span.byte_range())?;
            Some(resolve(
                source,
                caller,
                call,
                by_name.get(name.trim_start_matches("r#"))?,
            ))
        };
        match named.is_empty() {
            true => Vec::new(),
            false => calls(source, caller, &named)
                .1
                .into_iter()
                .filter_map(site)
                .collect(),
        }
    };
    source.functions.iter().enumerate().map(sites_of).collect()
}

/// The analysis of `caller`, and its uses of the names of `callees`.
pub(super) fn calls(source: &Source, caller: usize, callees: &[usize]) -> (Member, Vec<Call>) {
    let mut function: ItemFn = source.functions[caller].item.clone();
    function.sig.ident = parse_quote!(__caller);
    WithoutNestedFunctions.visit_block_mut(&mut function.block);

    // A target has one function of a name, so namesakes that are called differently take turns.
    let mut signatures: BTreeMap<String, Vec<&Signature>> = BTreeMap::new();
    for callee in callees.iter().map(|&callee| &source.functions[callee]) {
        let shape =
            |signature: &Signature| (signature.receiver().is_some(), signature.inputs.len());
        let known: &mut Vec<&Signature> = signatures.entry(callee.name()).or_default();
        if known
            .iter()
            .all(|other| shape(other) != shape(&callee.item.sig))
        {
            known.push(&callee.item.sig);
        }
    }
    let mut members: Vec<Member> = Vec::new();
    for turn in 0..signatures.values().map(Vec::len).max().unwrap_or(1) {
        let others: Vec<&&Signature> = signatures
            .values()
            .filter_map(|all| all.get(turn))
            .collect();
        // Bare names resolve only in a module, and `Type::name` only in an `impl`.
        let targets: [Target; 2] = [
            parse_quote!(mod file { #function #(#others {})* }),
            parse_quote!(impl File { #function #(#others {})* }),
        ];
        members.extend(targets.map(|target| Analysis::of(&target).members.swap_remove(0)));
    }
    let mut calls: BTreeMap<usize, Call> = BTreeMap::new();
    for call in members.iter().flat_map(|member| &member.calls) {
        calls
            .entry(call.span.byte_range().start)
            .or_insert_with(|| call.clone());
    }
    (members.swap_remove(0), calls.into_values().collect())
}

/// The analysis takes a nested function for something that hides a member. Here it is one.
struct WithoutNestedFunctions;

impl VisitMut for WithoutNestedFunctions {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block
            .stmts
            .retain(|statement| !matches!(statement, Stmt::Item(Item::Fn(_))));
        visit_mut::visit_block_mut(self, block);
    }
}

fn resolve(source: &Source, caller: usize, call: Call, namesakes: &[usize]) -> Site {
    let own: &Scope = source.scope_of(caller);
    let select = |is_meant: &dyn Fn(usize, &Scope) -> bool| -> Vec<usize> {
        let callees = namesakes.iter().copied();
        callees
            .filter(|&callee| is_meant(callee, source.scope_of(callee)))
            .collect()
    };
    let of_type = |name: &str| -> Vec<usize> {
        let inherent: Vec<usize> =
            select(&|_, scope| scope.kind == ScopeKind::Inherent && scope.name == name);
        match inherent.is_empty() {
            true => select(&|_, scope| !scope.kind.is_free() && scope.name == name),
            false => inherent,
        }
    };
    let methods = || select(&|callee, _| source.functions[callee].item.sig.receiver().is_some());
    let free = || select(&|_, scope| scope.kind.is_free());
    let sure_or = |sure: Vec<usize>, others: &dyn Fn() -> Vec<usize>| match sure.is_empty() {
        true => (others(), false),
        false => (sure, true),
    };
    let (callees, is_certain): (Vec<usize>, bool) = match (call.form, qualifier(&call).as_deref()) {
        (CallForm::SelfMethod, _) => sure_or(of_type(&own.name), &methods),
        (CallForm::Method, _) => (methods(), false),
        (CallForm::Tokens, _)
            if source.text[..call.span.byte_range().start].ends_with(['.', ':']) =>
        {
            (select(&|_, scope| !scope.kind.is_free()), false)
        }
        (_, None | Some("self")) => sure_or(in_scope(source, caller, &free()), &free),
        (_, Some("Self")) => sure_or(of_type(&own.name), &Vec::new),
        (_, Some("super" | "crate")) => (free(), false),
        (_, Some(name)) => {
            match select(&|_, scope| scope.kind == ScopeKind::Module && scope.name == name) {
                in_module if !in_module.is_empty() => (in_module, true),
                _ if name.starts_with(char::is_lowercase) => (free(), false),
                _ => sure_or(of_type(name), &|| {
                    select(
                        &|_, scope| matches!(&scope.kind, ScopeKind::TraitImpl(it) if it == name),
                    )
                }),
            }
        }
    };
    Site {
        call,
        callees,
        is_certain,
    }
}

/// Those of `callees` that a bare name means in the body of `caller`.
fn in_scope(source: &Source, caller: usize, callees: &[usize]) -> Vec<usize> {
    let own: &Function = &source.functions[caller];
    let standing = |is_there: &dyn Fn(usize) -> bool| -> Vec<usize> {
        callees
            .iter()
            .copied()
            .filter(|&callee| is_there(callee))
            .collect()
    };
    let mut found: Vec<usize> = standing(&|callee| {
        let scope: &Scope = source.scope_of(callee);
        scope.bytes == own.bytes && encloses(&own.bytes, &source.functions[callee].bytes)
    });
    for scope in source.scopes_around(caller) {
        if found.is_empty() {
            found = standing(&|callee| source.functions[callee].scope == scope);
        }
        if source.scopes[scope].kind == ScopeKind::Module {
            break;
        }
    }
    found
}

/// The segment before the callee's name in its path.
fn qualifier(call: &Call) -> Option<String> {
    let path: &Expr = match &call.expr {
        Expr::Call(call) => shapes::bare(&call.func),
        other => other,
    };
    let Expr::Path(path) = path else { return None };
    match path.path.segments.iter().rev().nth(1) {
        Some(segment) => Some(segment.ident.to_string()),
        None => path.qself.as_ref().map(|it| shapes::text(&it.ty)),
    }
}
