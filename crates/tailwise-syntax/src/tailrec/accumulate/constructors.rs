//! A call under constructors: the cell is built first, and the call's result goes into it later.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprCall, ExprStruct, Ident, Pat, Path, UnOp, parse_quote};

use super::{Unfit, accumulator, is_call, operand};
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Call, Member};
use crate::emit::{hygienic, never_run, parameters};
use crate::tailrec::hole::has_hole;
use crate::tailrec::refusal::type_error;
use syn::spanned::Spanned;

use crate::visit_mut::{self, VisitMut};

const POINTERS: [&str; 3] = ["Box", "Rc", "Arc"];

pub fn is_constructor(path: &Path) -> bool {
    shapes::is_constructor(path) || is_pointer(path)
}

fn is_pointer(path: &Path) -> bool {
    POINTERS
        .iter()
        .any(|pointer| shapes::ends_with(path, &[pointer, "new"]))
}

/// One step from a cell towards the place of the call's result.
enum Step {
    Pointer,
    /// The field of this name or index, under this constructor.
    Field(Path, syn::Member),
}

/// The constructors around one call.
pub struct Cell {
    /// The expression, with variables for the operands before the call and the placeholder for it.
    built: Expr,
    /// The operands that are evaluated before the call, in order.
    pub before: Vec<Expr>,
    after: Vec<Expr>,
    steps: Vec<Step>,
}

impl Cell {
    pub fn of(expr: &Expr, is_wrapped: bool) -> Result<Self, Unfit> {
        let mut cell: Self = Self {
            built: parse_quote!(()),
            before: Vec::new(),
            after: Vec::new(),
            steps: Vec::new(),
        };
        let mut built: Expr = expr.clone();
        let mut place: &mut Expr = &mut built;
        while !is_call(place, is_wrapped) {
            *place = bare(place).clone();
            place = match place {
                Expr::Call(call) => cell.enter_call(call)?,
                Expr::Struct(literal) => cell.enter_struct(literal)?,
                _ => {
                    return Err(
                        "something other than constructors stands between it and the result"
                            .to_owned(),
                    );
                }
            };
        }
        let leaf: Ident = leaf();
        *place = parse_quote!(#leaf());
        Ok(Self { built, ..cell })
    }

    fn enter_call<'a>(&mut self, call: &'a mut ExprCall) -> Result<&'a mut Expr, Unfit> {
        let path: Path = shapes::path_of(&call.func)
            .filter(|path| is_constructor(path))
            .ok_or_else(|| {
                format!(
                    "`{}` is no constructor, and has to run on its result",
                    shapes::text(&call.func)
                )
            })?
            .clone();
        let (index, inner): (usize, &mut Expr) = self.enter(call.args.iter_mut())?;
        self.steps.push(if is_pointer(&path) {
            Step::Pointer
        } else {
            Step::Field(path, index.into())
        });
        Ok(inner)
    }

    fn enter_struct<'a>(&mut self, literal: &'a mut ExprStruct) -> Result<&'a mut Expr, Unfit> {
        let names: Vec<syn::Member> = literal
            .fields
            .iter()
            .map(|field| field.member.clone())
            .collect();
        if literal.fields.iter().any(|field| !field.attrs.is_empty()) {
            return Err("a field of the constructor has an attribute".to_owned());
        }
        self.after.extend(literal.rest.as_deref().cloned());
        let before_call: usize = literal
            .fields
            .iter()
            .take_while(|field| !has_hole(&field.expr))
            .count();
        for field in literal.fields.iter_mut().take(before_call) {
            field.colon_token.get_or_insert_default();
        }
        let fields = literal.fields.iter_mut().map(|field| &mut field.expr);
        let (index, inner): (usize, &mut Expr) = self.enter(fields)?;
        self.steps
            .push(Step::Field(literal.path.clone(), names[index].clone()));
        Ok(inner)
    }

    /// Finds the field with the call, and sorts the others by when they are evaluated.
    fn enter<'a>(
        &mut self,
        fields: impl Iterator<Item = &'a mut Expr>,
    ) -> Result<(usize, &'a mut Expr), Unfit> {
        let mut found: Option<(usize, &mut Expr)> = None;
        for (index, field) in fields.enumerate() {
            if found.is_some() {
                self.after.push(field.clone());
            } else if has_hole(&*field) {
                found = Some((index, field));
            } else {
                let name: Ident = operand(self.before.len());
                self.before
                    .push(std::mem::replace(field, parse_quote!(#name)));
            }
        }
        found.ok_or_else(|| {
            "its result supplies the remaining fields, and is no field itself".to_owned()
        })
    }

    /// The body of a function from `cell` to the place of the call's result, if `cell` has this shape.
    fn slot(&self, support: &TokenStream, cell: &Ident) -> TokenStream {
        let steps = self.steps.iter().map(|step| match step {
            Step::Pointer => quote!(let #cell = #support::Unique::target(#cell)?;),
            Step::Field(constructor, field) => quote! {
                let #cell = match #cell {
                    #constructor { #field: #cell, .. } => #cell,
                    #[allow(unreachable_patterns)]
                    _ => return ::core::option::Option::None,
                };
            },
        });
        quote!(#(#steps)* ::core::option::Option::Some(#cell))
    }
}

/// The cells that one function builds.
pub struct Cells {
    /// A value of the result's type that owns nothing.
    placeholder: Path,
    cells: Vec<Cell>,
}

impl Cells {
    pub fn new(member: &Member, call: &Call, cell: Cell) -> Result<Self, Unfit> {
        if member.function.sig.constness.is_some() {
            return Err("a `const fn` cannot fill in a value that it has built".to_owned());
        }
        if matches!(cell.steps.first(), Some(Step::Pointer)) {
            return Err(
                "its result is a pointer, and a placeholder for one would need an allocation"
                    .to_owned(),
            );
        }
        let placeholder: Path = placeholder(member, &cell).ok_or(
            "a cell needs a placeholder until the call returns, and the function neither returns nor \
             matches a variant without fields, such as `Nil` or `None`",
        )?;
        let mut cells: Self = Self {
            placeholder,
            cells: Vec::new(),
        };
        cells.add(member, call, cell)?;
        Ok(cells)
    }

    pub fn add(&mut self, member: &Member, call: &Call, cell: Cell) -> Result<(), Unfit> {
        if let Some(late) = cell
            .after
            .iter()
            .find(|field| !is_settled(member, call, field))
        {
            let late: String = shapes::text(late);
            return Err(format!(
                "`{late}` is evaluated after the call; if it can be before, bind it with `let` first"
            ));
        }

        // The runtime relies on this: a short way is never part of an earlier, longer one.
        let position: usize = self
            .cells
            .partition_point(|other| other.steps.len() <= cell.steps.len());
        self.cells.insert(position, cell);
        Ok(())
    }

    pub fn start(&self, support: &TokenStream) -> TokenStream {
        let (leaf, root, pending, cell): (Ident, Ident, Ident, Ident) =
            (leaf(), root(), accumulator(), hygienic("cell"));
        let (placeholder, slot_list): (&Path, Ident) = (&self.placeholder, hygienic("slots"));
        let slots = self.cells.iter().map(|built| built.slot(support, &cell));
        quote! {
            let #leaf = || #placeholder;
            let #slot_list = [#(#support::slot(#leaf, |#cell| { #slots })),*];
            let mut #root = #support::Partial::new(#leaf, &#slot_list);
            let mut #pending = #root.cursor();
        }
    }

    pub fn push(&self, support: &TokenStream, cell: &Cell) -> TokenStream {
        let (pending, name, built): (Ident, Ident, &Expr) =
            (accumulator(), hygienic("cell"), &cell.built);
        let slot: TokenStream = cell.slot(support, &name);
        let checks = cell
            .after
            .iter()
            .flat_map(late_bases)
            .map(|base| refuse_own_deref(support, base));
        quote!(#(#checks)* #pending.push(#built, |#name| { #slot });)
    }

    pub fn finish(&self, value: &Ident) -> TokenStream {
        let (pending, root): (Ident, Ident) = (accumulator(), root());
        quote!(#pending.fill(#value); #root.into_root())
    }
}

/// The closure that makes a placeholder.
fn leaf() -> Ident {
    hygienic("placeholder")
}

fn root() -> Ident {
    hygienic("partial")
}

/// A variant without fields of the type that `cell` builds, from the function's results or patterns.
fn placeholder(member: &Member, cell: &Cell) -> Option<Path> {
    let Some(Step::Field(constructor, _)) = cell.steps.first() else {
        return None;
    };
    if shapes::ends_with(constructor, &["Some"]) {
        return Some(parse_quote!(::core::option::Option::None));
    }
    let results = member
        .outcomes
        .iter()
        .map(|outcome| shapes::success_of(&outcome.expr).unwrap_or(&outcome.expr));
    let mut candidates: UnitPaths =
        UnitPaths(results.filter_map(shapes::path_of).cloned().collect());
    candidates.visit_block_mut(&mut member.function.block.clone());
    let prefix = |path: &Path| {
        path.segments
            .iter()
            .rev()
            .nth(1)
            .map(|segment| segment.ident.to_string())
    };
    candidates
        .0
        .retain(|path| shapes::is_constructor(path) && !shapes::ends_with(path, &["None"]));
    let sibling: Option<&Path> = candidates
        .0
        .iter()
        .find(|path| prefix(path) == prefix(constructor));
    let mut found: Path = sibling.or(candidates.0.first())?.clone();
    // The cell's own path is sure to have the right generic arguments, where `Self` may not.
    if prefix(constructor).is_some() && prefix(&found).is_some_and(|name| name == "Self") {
        let variant: syn::PathSegment = found.segments.last()?.clone();
        found = constructor.clone();
        *found.segments.last_mut()? = variant;
    }
    Some(found)
}

struct UnitPaths(Vec<Path>);

impl VisitMut for UnitPaths {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            Pat::Path(path) => self.0.push(path.path.clone()),
            Pat::Ident(name) => self.0.push(name.ident.clone().into()),
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// The values that `field` reads through, as `node` and `node.data` in `node.data.key`.
fn late_bases(field: &Expr) -> Vec<&Expr> {
    let (mut parts, mut bases): (Vec<&Expr>, Vec<&Expr>) = (vec![field], Vec::new());
    while let Some(part) = parts.pop() {
        match bare(part) {
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Unary(syn::ExprUnary { expr: base, .. }) => {
                bases.push(base);
                parts.push(base);
            }
            Expr::Call(syn::ExprCall { args: inner, .. })
            | Expr::Tuple(syn::ExprTuple { elems: inner, .. }) => parts.extend(inner),
            _ => {}
        }
    }
    bases
}

fn refuse_own_deref(support: &TokenStream, base: &Expr) -> TokenStream {
    let message: String = format!(
        "`accumulate` cannot take this recursive call: the `Deref` of `{}` runs after it\n\
         help: if it can run before, bind the field with `let` first",
        shapes::text(base),
    );
    let verdict: TokenStream = quote!(#support::Witness::of(&#base).look().past_pointer().past_pointer().past_pointer().verdict());
    never_run(type_error(
        quote!(#support::Passes),
        &message,
        base.span(),
        verdict,
    ))
}

/// Whether `field` has the same value before the call as after it, and has no effect.
fn is_settled(member: &Member, call: &Call, field: &Expr) -> bool {
    let is_unsafe: bool = shapes::mentions(&member.function, "unsafe");
    let may_mutate: bool = is_unsafe
        || parameters::types(&member.function.sig)
            .iter()
            .any(|ty| shapes::mentions(ty, "mut"));
    let mut parts: Vec<&Expr> = vec![field];
    while let Some(part) = parts.pop() {
        match bare(part) {
            Expr::Lit(_) => {}
            Expr::Path(path)
                if !is_unsafe
                    || path
                        .path
                        .get_ident()
                        .is_some_and(|name| member.local_at(call, name).is_some()) => {}
            Expr::Field(access) if !may_mutate => parts.push(&access.base),
            Expr::Unary(target) if !may_mutate && matches!(target.op, UnOp::Deref(_)) => {
                parts.push(&target.expr)
            }
            Expr::Call(built) if shapes::path_of(&built.func).is_some_and(is_constructor) => {
                parts.extend(&built.args)
            }
            Expr::Tuple(tuple) => parts.extend(&tuple.elems),
            _ => return false,
        }
    }
    true
}
