//! The calls among functions that stand in several blocks.
//!
//! [`Analysis`] takes one block at a time. So each function is shown to it in a `mod` with the
//! signatures of the free functions that it names, and in an `impl` with those of the others.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proc_macro2::TokenTree;
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Ident, Item, ItemFn, ItemMod, Signature, Stmt, parse_quote};

use super::{Analysis, Call, CallForm, Graph, Member, Position, shapes};
use crate::Target;

/// A function, and where it stands.
pub struct Placed {
    /// The function as it was written.
    pub function: ItemFn,
    /// Any number that just the functions of its block have.
    pub block: usize,
    /// The function in whose body it stands.
    pub outer: Option<usize>,
    /// The name of its trait, or of the type of its `impl`.
    pub owner: Option<String>,
    /// The name of the trait that its `impl` is of.
    pub implemented: Option<String>,
}

/// A call, or another use, of a name that some of the functions have.
#[derive(Clone)]
pub struct Site {
    /// Its indices are those of an analysis of the caller alone.
    pub call: Call,
    /// The functions that it may reach.
    pub callees: Vec<usize>,
    /// Whether it is known to reach one of them.
    pub is_certain: bool,
}

impl Site {
    /// Whether the caller returns its result.
    pub fn is_tail(&self) -> bool {
        self.call.position == Position::Tail
    }
}

/// The sites of each function.
pub fn sites(functions: &[Placed]) -> Vec<Vec<Site>> {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, placed) in functions.iter().enumerate() {
        by_name.entry(placed.name()).or_default().push(index);
    }
    let namesakes = |token: TokenTree| match token {
        TokenTree::Ident(word) => by_name.get(&word.unraw().to_string()),
        _ => None,
    };
    let sites_of = |(caller, placed): (usize, &Placed)| -> Vec<Site> {
        let named = shapes::leaves(&placed.function.block).filter_map(namesakes);
        analyse(functions, caller, &named.flatten().copied().collect()).1
    };
    functions.iter().enumerate().map(sites_of).collect()
}

/// The analysis of `caller`, unless there are no `callees`, and its uses of them.
pub fn analyse(
    functions: &[Placed],
    caller: usize,
    callees: &BTreeSet<usize>,
) -> (Option<Member>, Vec<Site>) {
    let mut function: ItemFn = functions[caller].function.clone();
    function.sig.ident = parse_quote!(__caller);
    // The analysis takes a nested function for something that hides a member. Here it is one.
    let is_nested = |callee: &usize| functions[*callee].outer == Some(caller);
    if callees.iter().any(is_nested) {
        (function.block.stmts).retain(|statement| !matches!(statement, Stmt::Item(Item::Fn(_))));
    }
    // A block has one function of a name, so namesakes that are called differently take turns.
    let mut turns: BTreeMap<(bool, Option<usize>), BTreeMap<String, Vec<usize>>> = BTreeMap::new();
    for &callee in callees {
        let placed: &Placed = &functions[callee];
        let signature: &Signature = &placed.function.sig;
        let arity: Option<usize> = signature.receiver().map(|_| signature.inputs.len());
        let turn = turns.entry((placed.owner.is_none(), arity)).or_default();
        turn.entry(placed.name()).or_default().push(callee);
    }
    let (mut first, mut sites): (Option<Member>, Vec<Site>) = (None, Vec::new());
    for ((is_free, _), turn) in turns {
        let namesakes: Vec<Vec<usize>> = turn.into_values().collect();
        let others = namesakes.iter().map(|all| &functions[all[0]].function.sig);
        let target: Target = match is_free {
            true => parse_quote!(mod file { #(#others {})* #function }),
            false => parse_quote!(impl __Owner { #(#others {})* #function }),
        };
        let member: Member = Analysis::of(&target).members.swap_remove(namesakes.len());
        let site = |call: &Call| resolve(functions, caller, call, namesakes.get(call.callee)?);
        sites.extend(member.calls.iter().filter_map(site));
        first.get_or_insert(member);
    }
    (first, sites)
}

fn resolve(functions: &[Placed], caller: usize, call: &Call, namesakes: &[usize]) -> Option<Site> {
    let own: &Placed = &functions[caller];
    let select = |is_certain: bool, is_meant: &dyn Fn(&Placed) -> bool| -> Option<Site> {
        let mut callees: Vec<usize> = namesakes.to_vec();
        callees.retain(|&callee| is_meant(&functions[callee]));
        (!callees.is_empty()).then(|| Site {
            call: call.clone(),
            callees,
            is_certain,
        })
    };
    let of_type = |name: &Option<String>| -> Option<Site> {
        select(true, &|it| it.owner == *name && it.implemented.is_none())
            .or_else(|| select(true, &|it| it.owner == *name))
    };
    if functions[namesakes[0]].owner.is_none() {
        // The analysis is certain only of the caller's own block.
        return select(call.certain, &|it| call.certain && it.outer == Some(caller))
            .or_else(|| select(true, &|it| call.certain && it.block == own.block))
            .or_else(|| select(false, &|_| true));
    }
    match (call.form, qualifier(call)) {
        (CallForm::SelfPath, _) => of_type(&own.owner),
        (CallForm::SelfMethod, _) => of_type(&own.owner).or_else(|| select(false, &|_| true)),
        (_, None) => select(false, &|_| true),
        (_, name) => of_type(&name).or_else(|| select(false, &|it| it.implemented == name)),
    }
}

/// The name before the callee's in its path.
fn qualifier(call: &Call) -> Option<String> {
    let path: &Expr = match &call.expr {
        Expr::Call(call) => shapes::bare(&call.func),
        other => other,
    };
    let Expr::Path(path) = path else { return None };
    match path.path.segments.iter().rev().nth(1) {
        Some(segment) => Some(segment.ident.to_string()),
        None => Some(shapes::type_name(&path.qself.as_ref()?.ty)?.to_string()),
    }
}

impl Placed {
    fn name(&self) -> String {
        self.function.sig.ident.unraw().to_string()
    }
}

/// A call on a cycle that leads from one block of `module` to another, such as from a function to a
/// method: the caller and the callee. Only the items whose attributes pass `is_member` count.
///
/// It goes by names alone. A method that the caller's own `impl` has is taken to be that one.
pub fn crossing(
    module: &ItemMod,
    is_member: &dyn Fn(&[Attribute]) -> bool,
) -> Option<(Ident, Ident)> {
    let items: &[Item] = &module.content.as_ref()?.1;
    items.iter().find(|item| matches!(item, Item::Impl(_)))?;
    let mut functions: Vec<Placed> = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let (members, block): (Vec<ItemFn>, Option<&syn::ItemImpl>) = match item {
            Item::Fn(function) => (vec![function.clone()], None),
            Item::Impl(it) if is_member(&it.attrs) => {
                (Target::Impl(it.clone()).functions(), Some(it))
            }
            _ => continue,
        };
        let owner = |it: &syn::ItemImpl| {
            shapes::type_name(&it.self_ty)
                .map_or_else(|| shapes::text(&it.self_ty), Ident::to_string)
        };
        let implemented = || Some(block?.trait_.as_ref()?.0.segments.last()?.ident.to_string());
        let members = members.into_iter().filter(|it| is_member(&it.attrs));
        functions.extend(members.map(|function| Placed {
            function,
            block: block.map_or(0, |_| index + 1),
            outer: None,
            owner: block.map(owner),
            implemented: implemented(),
        }));
    }
    let likely = |caller: usize, site: Site| -> Vec<usize> {
        let is_beside = |&callee: &usize| functions[callee].block == functions[caller].block;
        let is_elsewhere: bool = site.call.form == CallForm::Qualified && !site.call.certain;
        match site.callees.iter().any(is_beside) {
            _ if is_elsewhere && !site.is_certain => Vec::new(),
            true => site.callees.into_iter().filter(is_beside).collect(),
            false => site.callees,
        }
    };
    let callees: Vec<Vec<usize>> = (sites(&functions).into_iter().enumerate())
        .map(|(caller, all)| all.into_iter().flat_map(|it| likely(caller, it)).collect())
        .collect();
    let graph: Graph = Graph::of(callees.clone());
    let name = |index: usize| functions[index].function.sig.ident.clone();
    callees.iter().enumerate().find_map(|(caller, all)| {
        let crosses = |&&callee: &&usize| {
            functions[callee].block != functions[caller].block && graph.together(caller, callee)
        };
        Some((name(caller), name(*all.iter().find(crosses)?)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crossing_in(items: &str) -> Option<String> {
        let module = syn::parse_str(&format!("mod m {{ {items} }}")).unwrap();
        crossing(&module, &<[Attribute]>::is_empty).map(|(from, to)| format!("{from} {to}"))
    }

    #[test]
    fn finds_a_cycle_between_blocks() {
        for items in [
            "fn f(t: T) { t.g() } impl T { fn g(self) { f(self) } }",
            "fn f(t: T) { T::g(t) } impl T { fn g(self) { self.0.map(f); } }",
            "impl T { fn f(self) { self.g() } } impl T { fn g(self) { Self::f(self) } }",
        ] {
            assert_eq!(crossing_in(items).as_deref(), Some("f g"), "{items}");
        }
    }

    #[test]
    fn leaves_namesakes_alone() {
        for items in [
            "impl T { fn f(self) { self.0.f() } } impl U { fn f(self) { self.0.f() } }",
            "fn f(t: T) { U::g(t) } impl T { fn g(self) { f(self) } }",
            "fn f(t: T) { t.g() } impl T { fn g(self) { other::f(self) } }",
            "fn f(t: T) { t.g() } impl T { fn g(self, f: F) { f(self) } }",
            "#[deep] fn f(t: T) { t.g() } impl T { fn g(self) { f(self) } }",
        ] {
            assert_eq!(crossing_in(items), None, "{items}");
        }
    }
}
