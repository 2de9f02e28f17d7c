//! Small questions about the shape of a piece of syntax.

use proc_macro2::{TokenTree, token_stream};
use quote::ToTokens;
use syn::{Attribute, BinOp, Expr, Ident, Pat, Path, ReturnType, Signature, Type};

use crate::visit_mut::VisitMut;

/// The names of the primitive integers.
pub const INTEGERS: [&str; 12] = [
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

/// The crates of the standard library.
pub const STD_CRATES: [&str; 3] = ["std", "core", "alloc"];

/// `expr` without the parentheses around it, visible or from a macro's fragment.
pub fn bare(mut expr: &Expr) -> &Expr {
    while let Expr::Paren(syn::ExprParen { expr: inner, .. })
    | Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr
    {
        expr = inner;
    }
    expr
}

/// `ty` without the parentheses around it.
pub fn bare_type(mut ty: &Type) -> &Type {
    while let Type::Paren(syn::TypeParen { elem, .. }) | Type::Group(syn::TypeGroup { elem, .. }) =
        ty
    {
        ty = elem;
    }
    ty
}

/// The name that `expr` is, if it is just a name.
pub fn name_of(expr: &Expr) -> Option<&Ident> {
    path_of(expr)?.get_ident()
}

/// The path that `expr` is, unless it starts with `<Type>::`.
pub fn path_of(expr: &Expr) -> Option<&Path> {
    match bare(expr) {
        Expr::Path(path) if path.qself.is_none() => Some(&path.path),
        _ => None,
    }
}

/// The variable that `expr` is, or is a field, element or target of.
pub fn root_of(mut expr: &Expr) -> Option<&Ident> {
    loop {
        expr = match bare(expr) {
            Expr::Field(field) => &field.base,
            Expr::Index(index) => &index.expr,
            Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Deref(_)) => &unary.expr,
            other => return name_of(other),
        };
    }
}

/// Whether `expr` is a field, an element or a target of something.
pub fn is_projection(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
        other => matches!(other, Expr::Field(_) | Expr::Index(_)),
    }
}

/// `inner` in `&inner` or `&mut inner`, or else `expr` itself.
pub fn without_borrow(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Reference(reference) => &reference.expr,
        other => other,
    }
}

/// Whether the last segments of `path` have these names.
pub fn ends_with(path: &Path, names: &[&str]) -> bool {
    let mut segments = path.segments.iter().rev();
    names
        .iter()
        .rev()
        .all(|name| segments.next().is_some_and(|segment| segment.ident == name))
}

/// The argument of `expr`, if that is a call with one argument to a path that ends with `names`.
pub fn argument_of<'a>(expr: &'a Expr, names: &[&str]) -> Option<&'a Expr> {
    match bare(expr) {
        Expr::Call(call) if call.args.len() == 1 && ends_with(path_of(&call.func)?, names) => {
            call.args.first()
        }
        _ => None,
    }
}

/// `inner` in `Ok(inner)` or `Some(inner)`.
pub fn success_of(expr: &Expr) -> Option<&Expr> {
    argument_of(expr, &["Ok"]).or_else(|| argument_of(expr, &["Some"]))
}

/// `inner` in `inner?`.
pub fn tried(expr: &Expr) -> Option<&Expr> {
    match bare(expr) {
        Expr::Try(attempt) => Some(&attempt.expr),
        _ => None,
    }
}

/// Whether `operator` compares, and so borrows its operands.
pub fn is_comparison(operator: BinOp) -> bool {
    use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
    matches!(operator, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

/// Whether `operator` is `&&` or `||`.
pub fn is_lazy(operator: BinOp) -> bool {
    matches!(operator, BinOp::And(_) | BinOp::Or(_))
}

/// Whether `operator` is `+=` or the like.
pub fn is_compound_assignment(operator: BinOp) -> bool {
    !is_comparison(operator) && text(operator).ends_with('=')
}

/// Whether `arguments` use the variable that `place` is or is a field of, and assign nothing.
///
/// In `node.step(node.size)`, `node` is borrowed mutably only once the arguments have read it. Under
/// this condition, generated code can do the same by evaluating `place` last.
pub fn is_read_by(mut place: &Expr, arguments: &[&Expr]) -> bool {
    let root: Option<&Ident> = loop {
        place = match bare(place) {
            Expr::Field(field) => &field.base,
            Expr::Unary(unary) => &unary.expr,
            other => break name_of(other),
        };
    };
    let mut assignments: Assignments = Assignments(false);
    for &argument in arguments {
        assignments.visit_expr_mut(&mut argument.clone());
    }
    let is_used = |root: &Ident| arguments.iter().any(|it| mentions(it, &root.to_string()));
    root.is_some_and(is_used) && !assignments.0
}

struct Assignments(bool);

impl VisitMut for Assignments {
    fn visit_expr_assign_mut(&mut self, _: &mut syn::ExprAssign) {
        self.0 = true;
    }
}

/// Whether `expr` is `()`.
pub fn is_unit(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Tuple(tuple) if tuple.elems.is_empty())
}

/// By Rust's conventions, such a name is a type, a variant or a constant, and no variable.
pub fn is_capitalized(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

/// The variable, if `pattern` only names the whole value. A capital suggests a unit struct instead.
pub fn variable_of(pattern: &Pat) -> Option<&Ident> {
    let (name, _) = super::whole_binding(pattern)?;
    (!is_capitalized(name)).then_some(name)
}

/// Whether the last segment of `path` is capitalized.
pub fn is_constructor(path: &Path) -> bool {
    path.segments
        .last()
        .is_some_and(|segment| is_capitalized(&segment.ident))
}

/// Whether `expr` only puts literals and names together, with constructors and operators.
pub fn is_built_in_place(expr: &Expr) -> bool {
    let mut parts: Vec<&Expr> = vec![expr];
    while let Some(part) = parts.pop() {
        match bare(part) {
            Expr::Lit(_) | Expr::Path(_) => {}
            Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Unary(syn::ExprUnary { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. }) => parts.push(expr),
            Expr::Binary(binary) => parts.extend([&*binary.left, &*binary.right]),
            Expr::Repeat(array) => parts.push(&array.expr),
            Expr::Range(range) => {
                parts.extend(range.start.iter().chain(&range.end).map(|it| &**it))
            }
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => parts.extend(elems),
            Expr::Struct(literal) if literal.rest.is_none() => {
                parts.extend(literal.fields.iter().map(|field| &field.expr))
            }
            Expr::Call(call) if path_of(&call.func).is_some_and(is_constructor) => {
                parts.extend(&call.args)
            }
            _ => return false,
        }
    }
    true
}

/// Whether the signature says that the function returns `()`.
pub fn returns_unit(signature: &Signature) -> bool {
    match &signature.output {
        ReturnType::Default => true,
        ReturnType::Type(_, ty) => {
            matches!(bare_type(ty), Type::Tuple(tuple) if tuple.elems.is_empty())
        }
    }
}

/// The last name in the path of `ty`.
pub fn type_name(ty: &Type) -> Option<&Ident> {
    match bare_type(ty) {
        Type::Path(named) => named.path.segments.last().map(|segment| &segment.ident),
        _ => None,
    }
}

/// The name of the primitive number, `bool` or `char` that `ty` is.
pub fn primitive(ty: &Type) -> Option<&Ident> {
    match bare_type(ty) {
        Type::Path(named) => {
            (named.path.get_ident()).filter(|name| is_primitive_name(&name.to_string()))
        }
        _ => None,
    }
}

/// Whether `ty` names a primitive number, `bool` or `char`.
pub fn is_primitive(ty: &Type) -> bool {
    primitive(ty).is_some()
}

/// Whether `ty` is written as a reference.
pub fn is_reference(ty: &Type) -> bool {
    matches!(bare_type(ty), Type::Reference(_))
}

/// Whether `name` is that of a primitive number, `bool` or `char`.
pub fn is_primitive_name(name: &str) -> bool {
    INTEGERS.contains(&name) || ["bool", "char", "f32", "f64"].contains(&name)
}

/// Whether the function is an `unsafe fn`.
pub fn is_unsafe(signature: &Signature) -> bool {
    matches!(signature.safety, syn::Safety::Unsafe(_))
}

/// Whether one of `attributes` has this name.
pub fn has_attribute(attributes: &[Attribute], name: &str) -> bool {
    attributes
        .iter()
        .any(|attribute| attribute.path().is_ident(name))
}

/// Every token in `tokens` that is no group, at any depth, in order.
pub fn leaves(tokens: impl ToTokens) -> Leaves {
    Leaves(vec![tokens.into_token_stream().into_iter()])
}

/// What [`leaves`] returns. As one type for all callers, it is compiled once.
pub struct Leaves(Vec<token_stream::IntoIter>);

impl Iterator for Leaves {
    type Item = TokenTree;

    fn next(&mut self) -> Option<TokenTree> {
        loop {
            match self.0.last_mut()?.next() {
                Some(TokenTree::Group(group)) => self.0.push(group.stream().into_iter()),
                Some(token) => return Some(token),
                None => drop(self.0.pop()),
            }
        }
    }
}

impl Leaves {
    fn has_any(mut self, words: &[&str]) -> bool {
        self.any(|token| matches!(token, TokenTree::Ident(ident) if words.contains(&&*ident.to_string())))
    }
}

/// Whether `word` is an identifier or keyword anywhere in `tokens`.
pub fn mentions(tokens: impl ToTokens, word: &str) -> bool {
    mentions_any(tokens, &[word])
}

/// As [`mentions`], for several words in one pass.
pub fn mentions_any(tokens: impl ToTokens, words: &[&str]) -> bool {
    leaves(tokens).has_any(words)
}

/// The `cfg` attributes among `attributes`.
pub fn cfgs(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
}

/// `tokens` as a person would write them, near enough for a message.
pub fn text(tokens: impl ToTokens) -> String {
    tightened(&tokens.into_token_stream().to_string())
}

fn tightened(printed: &str) -> String {
    let mut text: String = printed.replace('\n', " ");
    for (spaced, tight) in [
        (" :: ", "::"),
        (" . ", "."),
        (" (", "("),
        (" ,", ","),
        ("& ", "&"),
        (" ?", "?"),
    ] {
        text = text.replace(spaced, tight);
    }
    text
}
