//! A call under constructors: the cell is built first, and the call's result goes into it later.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprCall, ExprStruct, Ident, Path, parse_quote};

use super::late_fields::{is_settled, late_bases, refuse_own_deref};
use super::placeholder::placeholder;
use super::{Unfit, accumulator, is_call, operand};
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Call, Member};
use crate::emit::hygienic;
use crate::lower::tailrec::hole::has_hole;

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
        let Some(Step::Field(constructor, _)) = cell.steps.first() else {
            return Err(
                "its result is a pointer, and a placeholder for one would need an allocation"
                    .to_owned(),
            );
        };
        let placeholder: Path = placeholder(member, constructor).ok_or(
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
