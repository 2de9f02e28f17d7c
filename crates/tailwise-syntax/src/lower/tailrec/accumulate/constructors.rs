//! A call under constructors: the cell is built first, and the call's result goes into it later.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprCall, ExprStruct, Ident, Path, parse_quote};

use super::late_fields::{is_settled, late_bases, refuse_own_deref};
use super::placeholder::placeholder;
use super::take_apart::Dismantling;
use super::{Unfit, accumulator, is_call, operand};
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Call, Member};
use crate::emit::hygienic;
use crate::lower::tailrec::hole::has_hole;

const POINTERS: [&str; 3] = ["Box", "Rc", "Arc"];

pub fn is_constructor(path: &Path) -> bool {
    shapes::is_constructor(path) || is_pointer(path)
}

pub fn is_pointer(path: &Path) -> bool {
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
    /// The expression, with a hole for the call.
    written: Box<Expr>,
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
            written: Box::new(expr.clone()),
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

    /// An expression from `cell`, which has this shape, to the place of the call's result.
    fn slot(&self, support: &TokenStream) -> TokenStream {
        let cell: Ident = cell();
        let steps = self.steps.iter().map(|step| match step {
            Step::Pointer => quote!(let #cell = #support::Unique::target(#cell);),
            Step::Field(constructor, field) => quote! {
                let #cell = match *#cell {
                    #constructor { #field: ref mut #cell, .. } => #cell,
                    #[allow(unreachable_patterns)]
                    _ => #support::misshapen(),
                };
            },
        });
        quote!({ #(#steps)* #cell })
    }
}

/// A call under constructors.
struct Site {
    call: usize,
    cell: Cell,
    dismantling: Dismantling,
}

/// The cells that one function builds.
pub struct Cells {
    /// A value of the result's type that owns nothing.
    placeholder: Path,
    sites: Vec<Site>,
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
            sites: Vec::new(),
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
        self.sites.push(Site {
            call: call.index,
            dismantling: Dismantling::of(member, call, &cell.written),
            cell,
        });
        Ok(())
    }

    /// Each shape's slot and the code that takes it apart, and then each site's shape. Sites that agree
    /// share one, since the runtime needs no record of the cells if there is only one.
    fn shapes(&self, support: &TokenStream) -> (Vec<(TokenStream, TokenStream)>, Vec<usize>) {
        let mut shapes: Vec<(TokenStream, TokenStream)> = Vec::new();
        let mut texts: Vec<String> = Vec::new();
        let mut by_site: Vec<usize> = Vec::new();
        for site in &self.sites {
            let (slot, dismantle): (TokenStream, TokenStream) = (
                site.cell.slot(support),
                site.dismantling.emit(support, &cell()),
            );
            let text: String = format!("{slot}{dismantle}");
            let known: Option<usize> = texts.iter().position(|other| *other == text);
            by_site.push(known.unwrap_or(shapes.len()));
            if known.is_none() {
                shapes.push((slot, dismantle));
                texts.push(text);
            }
        }
        (shapes, by_site)
    }

    pub fn start(&self, support: &TokenStream) -> TokenStream {
        let (leaf, root, pending): (Ident, Ident, Ident) = (leaf(), root(), accumulator());
        let (placeholder, shape, cell): (&Path, Ident, Ident) =
            (&self.placeholder, hygienic("shape"), cell());
        let (slots, dismantles): (Vec<TokenStream>, Vec<TokenStream>) =
            self.shapes(support).0.into_iter().unzip();
        let count: usize = slots.len();
        let by_shape = |arms: Vec<TokenStream>| match arms.as_slice() {
            [only] => quote!(|_, #cell| #only),
            _ => {
                let numbers: std::ops::Range<usize> = 0..count;
                quote!(|#shape, #cell| match #shape { #(#numbers => #arms)* _ => #support::misshapen() })
            }
        };
        let (slot, dismantle): (TokenStream, TokenStream) = (by_shape(slots), by_shape(dismantles));
        quote! {
            let #leaf = || #placeholder;
            let mut #root = #support::partial::<_, #count>(#leaf, #slot, #dismantle);
            let mut #pending = #root.cursor();
        }
    }

    /// `cell` is that of `call`, with its operands as they are rewritten.
    pub fn push(&self, support: &TokenStream, call: &Call, cell: &Cell) -> TokenStream {
        let (pending, built): (Ident, &Expr) = (accumulator(), &cell.built);
        let mut sites = self.sites.iter().zip(self.shapes(support).1);
        let Some((site, shape)) = sites.find(|(site, _)| site.call == call.index) else {
            return super::lost_track();
        };
        let derefs = (site.cell.after.iter().flat_map(late_bases))
            .map(|base| refuse_own_deref(support, base));
        let order: TokenStream = site.dismantling.refuse_unknown_order(support, built);
        quote!(#(#derefs)* #order #pending.push(#shape, #built);)
    }

    pub fn finish(&self, value: &Ident) -> TokenStream {
        let (pending, root): (Ident, Ident) = (accumulator(), root());
        quote!(#pending.fill(#value); #root.finish(#value);)
    }
}

fn cell() -> Ident {
    hygienic("cell")
}

/// The closure that makes a placeholder.
fn leaf() -> Ident {
    hygienic("placeholder")
}

fn root() -> Ident {
    hygienic("partial")
}
