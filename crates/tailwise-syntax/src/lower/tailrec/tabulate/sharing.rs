//! Asks rustc whether the result, or a `static` or parameter that the body uses, can change.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{
    Arm, Attribute, Block, Expr, FnArg, Ident, ItemFn, Macro, PatIdent, Path, ReturnType,
    Signature, Stmt,
};

use crate::analysis::macros::{self, Arguments, Kind};
use crate::analysis::shapes::{self, bare};
use crate::checks::expect_type;
use crate::checks::never_run;
use crate::emit::hygienic;
use crate::visit_mut::{self, VisitMut};

/// How many types the runtime looks at, in a type such as `Vec<Arc<(A, B)>>`.
const TYPES_LOOKED_AT: usize = 16;

const WAY_OUT: &str =
    "help: use `#[deep]`, which grows the stack, or `#[cps]`, which continues on the heap";

/// How far into a type to look.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    /// Through containers and pointers. A parameter's other fields, and its generics, are its own affair.
    Containers,
    /// Into the fields of structs too.
    Fields,
    /// And through the pointers in those, as far as an auto trait sees.
    Everything,
}

fn check(
    support: &TokenStream,
    value: &dyn ToTokens,
    depth: Depth,
    span: Span,
    problem: &str,
) -> TokenStream {
    let search: Ident = hygienic("search");
    let cells: Option<TokenStream> = (depth == Depth::Everything).then(|| quote!(.hides_no_cell()));
    let steps = std::iter::repeat_n(quote!(.further()), TYPES_LOOKED_AT);
    let message: String = format!("`tabulate` cannot take this function: {problem}\n{WAY_OUT}");
    let named: TokenStream = expect_type(
        quote!(#support::Passes),
        quote!(#search.found().verdict()),
        span,
        &message,
    );
    let in_fields: Option<TokenStream> = (depth != Depth::Containers).then(|| {
        let mut runtime = support.clone().into_iter().collect::<Vec<proc_macro2::TokenTree>>();
        runtime.iter_mut().for_each(|token| token.set_span(token.span().located_at(span)));
        quote_spanned!(span=> #(#runtime)*::__tabulate_cannot_share_a_lock_or_an_atomic_so_use_deep!(#search);)
    });
    never_run(quote! {
        let #search = #support::Witness::of(&#value).look() #cells .search() #(#steps)*;
        #named
        #in_fields
    })
}

/// The plain function would make two values where `tabulate` clones one.
pub fn check_result(support: &TokenStream, signature: &Signature, result: &Ident) -> TokenStream {
    match &signature.output {
        ReturnType::Type(_, ty) if !shapes::is_primitive(ty) => {
            let problem: &str = "it clones results, and clones of this type may share something that can change\n\
                 note: a type parameter or a `dyn` that has no cell in it says so by the bound `std::panic::RefUnwindSafe`";
            check(support, result, Depth::Everything, ty.span(), problem)
        }
        _ => TokenStream::new(),
    }
}

/// Puts each check before its statement, where the same items are in scope.
pub fn insert_checks(support: &TokenStream, function: &ItemFn, body: &mut Block) {
    let mut locals: Bindings = Bindings(Vec::new());
    locals.visit_block_mut(&mut function.block.clone());
    let mut parameters: Bindings = Bindings(Vec::new());
    let mut scalars: Bindings = Bindings(Vec::new());
    for input in &mut function.sig.inputs.clone() {
        match input {
            FnArg::Receiver(receiver) => parameters.0.push(receiver.self_token.into()),
            FnArg::Typed(typed) if shapes::is_primitive(&typed.ty) => {
                scalars.visit_pat_mut(&mut typed.pat)
            }
            FnArg::Typed(typed) => parameters.visit_pat_mut(&mut typed.pat),
        }
    }
    let shadowed = |name: &Ident| locals.0.contains(name);
    let mut checks: Checks<'_> = Checks {
        support,
        parameters: parameters
            .0
            .iter()
            .filter(|name| !shadowed(name))
            .cloned()
            .collect(),
        variables: [locals.0, scalars.0, parameters.0].concat(),
        cfgs: Vec::new(),
        pending: TokenStream::new(),
        checked: Vec::new(),
        is_in_macro: false,
    };
    checks.visit_block_mut(body);
}

struct Bindings(Vec<Ident>);

impl VisitMut for Bindings {
    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        self.0.push(binding.ident.clone());
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        for (argument, _) in &mut Arguments::of(invocation).exprs {
            self.visit_expr_mut(argument);
        }
    }
}

struct Checks<'a> {
    support: &'a TokenStream,
    /// Those that nothing shadows.
    parameters: Vec<Ident>,
    variables: Vec<Ident>,
    /// Those between the current expression and the place of its check.
    cfgs: Vec<Attribute>,
    /// The checks for the current statement.
    pending: TokenStream,
    /// The places in parameters that have a check, so that each has one error.
    checked: Vec<String>,
    /// Whether this is a copy of a macro's arguments, into which nothing can be put.
    is_in_macro: bool,
}

impl Checks<'_> {
    fn add(&mut self, check: TokenStream) {
        let cfgs: &[Attribute] = &self.cfgs;
        self.pending.extend(quote!(#(#cfgs)* { #check }));
    }

    fn under_cfgs_of(&mut self, node: TokenStream, visit: impl FnOnce(&mut Self)) {
        let leading = |input: ParseStream<'_>| {
            let attributes: Vec<Attribute> = Attribute::parse_outer(input)?;
            input.parse::<TokenStream>().map(|_| attributes)
        };
        let count: usize = self.cfgs.len();
        (self.cfgs).extend(shapes::cfgs(&leading.parse2(node).unwrap_or_default()).cloned());
        visit(self);
        self.cfgs.truncate(count);
    }

    /// The checks that `visit` finds.
    fn collect(&mut self, visit: impl FnOnce(&mut Self)) -> TokenStream {
        let outer: (TokenStream, Vec<Attribute>) = (
            std::mem::take(&mut self.pending),
            std::mem::take(&mut self.cfgs),
        );
        visit(self);
        self.cfgs = outer.1;
        std::mem::replace(&mut self.pending, outer.0)
    }

    fn check_place(&mut self, place: &Expr, depth: Depth) {
        let name: String = shapes::text(place);
        let problem: String =
            format!("`{name}` can change, and the body runs only once for each value");
        self.add(check(self.support, place, depth, place.span(), &problem));
    }

    fn check_parameter(&mut self, place: &Expr) {
        let text: String = shapes::text(place);
        if !self.checked.contains(&text) {
            self.check_place(place, Depth::Containers);
            self.checked.extend(self.cfgs.is_empty().then_some(text));
        }
    }

    /// Checks `place` if it is a path, or fields of one. A name that is no variable is a `static` or a
    /// constant if it is in capitals, or if it `has_method_call`.
    fn place(&mut self, place: &Expr, has_method_call: bool) -> bool {
        let mut root: &Expr = bare(place);
        while let Expr::Field(access) = root {
            root = bare(&access.base);
        }
        let Some(path) = shapes::path_of(root) else {
            return false;
        };
        match path.get_ident() {
            Some(name) if self.parameters.contains(name) => self.check_parameter(place),
            Some(name) if self.variables.contains(name) => {}
            _ if may_be_static(path, has_method_call) => {
                // The field may have an error in our own words, where the whole only has rustc's.
                if matches!(bare(place), Expr::Field(_)) {
                    self.check_place(place, Depth::Containers);
                }
                self.check_place(root, Depth::Fields);
            }
            _ => {}
        }
        true
    }
}

/// An associated constant is none, and its type may depend on what stands around it.
fn may_be_static(path: &Path, has_method_call: bool) -> bool {
    let mut names = path
        .segments
        .iter()
        .rev()
        .map(|segment| segment.ident.to_string());
    let name: String = names.next().unwrap_or_default();
    let is_type =
        |name: &str| name.starts_with(char::is_uppercase) || shapes::is_primitive_name(name);
    let is_in_capitals: bool = !name.contains(char::is_lowercase);
    (is_in_capitals || (has_method_call && !is_type(&name)))
        && !names.any(|name| name != "Self" && is_type(&name))
}

impl VisitMut for Checks<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        for mut statement in std::mem::take(&mut block.stmts) {
            let tokens: TokenStream = statement.to_token_stream();
            let mut visit = |checks: &mut Self| {
                checks.under_cfgs_of(tokens.clone(), |checks| {
                    checks.visit_stmt_mut(&mut statement)
                })
            };
            if self.is_in_macro {
                visit(self);
            } else {
                let found: TokenStream = self.collect(visit);
                (block.stmts)
                    .extend((!found.is_empty()).then(|| Stmt::Expr(Expr::Verbatim(found), None)));
            }
            block.stmts.push(statement);
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut Arm) {
        self.under_cfgs_of(arm.to_token_stream(), |checks| {
            visit_mut::visit_arm_mut(checks, arm)
        });
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::MethodCall(call) if self.place(&call.receiver, true) => {
                call.args
                    .iter_mut()
                    .for_each(|argument| self.visit_expr_mut(argument));
            }
            Expr::Call(call) if shapes::path_of(&call.func).is_some_and(shapes::is_constructor) => {
                call.args
                    .iter_mut()
                    .for_each(|argument| self.visit_expr_mut(argument));
            }
            // What it writes to may be bound by a closure or an arm, inside the statement.
            Expr::Macro(invocation) if is_write(&invocation.mac) && !self.is_in_macro => {
                let found: TokenStream =
                    self.collect(|checks| checks.visit_macro_mut(&mut invocation.mac));
                *expr = Expr::Verbatim(quote!(({ #found #expr })));
            }
            _ if self.place(expr, false) => {}
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        if macros::kind(invocation) == Kind::Inert {
            return;
        }
        let was_in_macro: bool = std::mem::replace(&mut self.is_in_macro, true);
        for (index, (argument, _)) in Arguments::of(invocation).exprs.iter_mut().enumerate() {
            match argument {
                _ if index == 0 && is_write(invocation) => {
                    let support: &TokenStream = self.support;
                    let span: Span = argument.span();
                    self.add(never_run(
                        quote_spanned!(span=> #support::in_memory(&#argument);),
                    ));
                }
                // The left side names an argument of a format string.
                Expr::Assign(named) => self.visit_expr_mut(&mut named.right),
                _ => self.visit_expr_mut(argument),
            }
        }
        self.is_in_macro = was_in_macro;
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    // A constant or a length in one of these is no use of a value.
    fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
        if let syn::Pat::Guard(guarded) = pattern {
            self.visit_expr_mut(&mut guarded.guard);
        }
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}

fn is_write(invocation: &Macro) -> bool {
    matches!(macros::name(invocation).as_str(), "write" | "writeln")
}
