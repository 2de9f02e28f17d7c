//! Makes an expansion fit to read.
//!
//! An attribute emits code that rustc only checks, names that cannot clash, and names
//! that only hygiene keeps apart from the user's. On paper, none of that helps.

use std::collections::{BTreeSet, HashSet};

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, Item, Pat, Stmt};
use tailwise_syntax::analysis::shapes;

/// How the name of a module starts that catches a group's hidden calls.
const SHADOWS: &str = "__shadows_of_";

/// `written` is the code that `expansion` was made from.
pub(super) fn print(expansion: TokenStream, written: &str) -> syn::Result<String> {
    let words = shapes::leaves(written.parse::<TokenStream>()?).map(|token| token.to_string());
    let mut names: Names = Names {
        taken: words.collect(),
        variables: HashSet::new(),
        modules: BTreeSet::new(),
    };
    let mut file: syn::File = syn::parse2(expansion)?;
    let mut bindings: Bindings = Bindings::default();
    bindings.visit_file(&file);
    let clashes: HashSet<String> = &bindings.generated & &bindings.written;
    names.variables = bindings.generated;
    Tidy { clashes }.visit_file_mut(&mut file);

    let mut file: syn::File = syn::parse2(names.shorten(file.into_token_stream()))?;
    let items: &mut Vec<Item> = match &mut file.items[..] {
        [
            Item::Mod(syn::ItemMod {
                content: Some((_, items)),
                ..
            }),
        ] => items,
        _ => &mut file.items,
    };
    let import = |module: &Ident| -> Item {
        let alias: Ident = without_underscores(module);
        syn::parse_quote!(use tailwise::#module as #alias;)
    };
    items.splice(0..0, names.modules.iter().map(import));
    Ok(prettyplease::unparse(&file))
}

/// The user's tokens were parsed from text, and so have a length.
fn is_generated(span: Span) -> bool {
    span.byte_range().is_empty()
}

fn is_one_of(name: &Ident, generated: &[&str]) -> bool {
    is_generated(name.span()) && generated.iter().any(|it| name == it)
}

fn without_underscores(name: &Ident) -> Ident {
    let short: String = name.to_string().replace("__self", "this");
    syn::parse_str(short.trim_start_matches('_')).unwrap_or_else(|_| name.clone())
}

#[derive(Default)]
struct Bindings {
    generated: HashSet<String>,
    written: HashSet<String>,
}

impl Visit<'_> for Bindings {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        let names: &mut HashSet<String> = if is_generated(binding.ident.span()) {
            &mut self.generated
        } else {
            &mut self.written
        };
        names.insert(binding.ident.to_string());
    }
}

struct Tidy {
    /// The names of generated variables that the user has too.
    clashes: HashSet<String>,
}

impl Tidy {
    fn keep_apart(&self, name: &mut Ident) {
        if is_generated(name.span()) && self.clashes.contains(&name.to_string()) {
            *name = format_ident!("{name}_");
        }
    }
}

impl VisitMut for Tidy {
    fn visit_file_mut(&mut self, file: &mut syn::File) {
        file.items.retain(|item| !is_check_item(item));
        visit_mut::visit_file_mut(self, file);
    }

    fn visit_item_mod_mut(&mut self, module: &mut syn::ItemMod) {
        if let Some((_, items)) = &mut module.content {
            items.retain(|item| !is_check_item(item));
        }
        visit_mut::visit_item_mod_mut(self, module);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        // What follows a generated `return` is only there to be checked.
        let is_return = |it: &Stmt| matches!(it, Stmt::Expr(Expr::Return(exit), _) if is_generated(exit.return_token.span));
        let end: Option<usize> = block.stmts.iter().position(is_return);
        block
            .stmts
            .truncate(end.map_or(usize::MAX, |index| index + 1));
        block.stmts.retain(|statement| !is_check(statement));
        visit_mut::visit_block_mut(self, block);
        // Without the checks, most witnesses have no use.
        for index in (0..block.stmts.len()).rev() {
            if let Stmt::Local(local) = &block.stmts[index]
                && is_generated(local.let_token.span)
                && shapes::mentions(local, "Witness")
                && let Some(name) = shapes::variable_of(&local.pat).map(Ident::to_string)
                && !(block.stmts[index + 1..].iter()).any(|later| shapes::mentions(later, &name))
            {
                block.stmts.remove(index);
            }
        }
        if let Some(Stmt::Expr(last, None)) = block.stmts.last_mut()
            && let Expr::Block(inner) = shapes::bare(last)
            && inner.label.is_none()
            && inner.attrs.is_empty()
        {
            let statements: Vec<Stmt> = inner.block.stmts.clone();
            block.stmts.splice(block.stmts.len() - 1.., statements);
        }
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        let is_noise = |name: &Ident| is_one_of(name, &["allow", "cfg_attr", "inline", "doc"]);
        attributes.retain(|attribute| !attribute.path().get_ident().is_some_and(is_noise));
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        // With one argument, it only lends its span.
        if let Expr::Macro(call) = expr
            && call.mac.path.is_ident("__cps_finish")
            && let Ok(value) = call.mac.parse_body()
        {
            *expr = value;
        }
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            // The printer puts back those that are needed.
            Expr::Paren(inner) => *expr = (*inner.expr).clone(),
            Expr::Block(inner) if inner.label.is_none() && inner.attrs.is_empty() => {
                if let [Stmt::Expr(only, None)] = &inner.block.stmts[..]
                    && matches!(only, Expr::If(_) | Expr::Match(_) | Expr::Lit(_))
                {
                    *expr = only.clone();
                }
            }
            Expr::Return(syn::ExprReturn {
                expr: Some(value), ..
            }) => {
                if let Expr::Block(inner) = &**value
                    && inner.label.is_none()
                    && let [Stmt::Expr(only, None)] = &inner.block.stmts[..]
                {
                    **value = only.clone();
                }
            }
            // `(value,).0` only lends its span.
            Expr::Field(field) => {
                if let Expr::Tuple(tuple) = &*field.base
                    && tuple.elems.len() == 1
                {
                    *expr = tuple.elems[0].clone();
                }
            }
            // It only ends the temporaries of a body.
            Expr::Match(choice) if shapes::is_unit(&choice.expr) && choice.arms.len() == 1 => {
                *expr = (*choice.arms[0].body).clone()
            }
            // These hand their last argument back, once rustc has checked it.
            Expr::MethodCall(call) if is_one_of(&call.method, &["pass", "next_call"]) => {
                *expr = call.args[0].clone()
            }
            Expr::Call(call)
                if shapes::text(&call.func).ends_with("__checks::after")
                    && shapes::is_unit(&call.args[0]) =>
            {
                *expr = call.args[1].clone()
            }
            Expr::Path(path) if path.path.segments.len() == 1 => {
                self.keep_apart(&mut path.path.segments[0].ident)
            }
            _ => {}
        }
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        visit_mut::visit_pat_mut(self, pattern);
        if let Pat::Ident(binding) = pattern {
            self.keep_apart(&mut binding.ident);
        }
    }
}

/// Whether the statement does nothing at run time, and is there only for rustc to check.
fn is_check(statement: &Stmt) -> bool {
    match statement {
        Stmt::Item(item) => is_check_item(item),
        Stmt::Local(local) if is_generated(local.let_token.span) => {
            let text: String = shapes::text(local);
            text.starts_with("let _ = &") || text.contains("= __IN_AN_IMPL")
        }
        Stmt::Expr(Expr::MethodCall(call), _) => is_one_of(&call.method, &["stay", "enter"]),
        // These only guide the optimiser.
        Stmt::Expr(Expr::Call(call), _) => shapes::text(&call.func).contains("__tailrec::keep_"),
        Stmt::Expr(Expr::If(choice), _) if choice.else_branch.is_none() => {
            shapes::text(&choice.then_branch).ends_with("no_such_call() }")
                || is_generated(choice.if_token.span) && shapes::text(&choice.cond) == "false"
        }
        Stmt::Expr(Expr::Block(inner), _) => matches!(inner.block.stmts.first(),
            Some(Stmt::Local(local)) if shapes::variable_of(&local.pat).is_some_and(|it| it == "__checked")),
        _ => false,
    }
}

fn is_check_item(item: &Item) -> bool {
    match item {
        // The stand-in for a namesake's step.
        Item::Struct(syn::ItemStruct { ident, .. }) | Item::Trait(syn::ItemTrait { ident, .. }) => {
            ident.to_string().starts_with("__Cps")
        }
        Item::Impl(block) => shapes::mentions(&block.self_ty, "__CpsSite"),
        Item::Use(import) => {
            shapes::mentions(import, "__checks") || shapes::text(import).contains(SHADOWS)
        }
        Item::Mod(module) => module.ident.to_string().starts_with(SHADOWS),
        Item::Const(constant) => {
            constant.ident.to_string().starts_with("__IN_AN_IMPL")
                || (constant.ident == "_" && shapes::is_unit(&constant.expr))
        }
        _ => false,
    }
}

struct Names {
    /// The words of the user's code.
    taken: HashSet<String>,
    /// The names of the generated variables.
    variables: HashSet<String>,
    /// The hidden modules of `tailwise` that now go by short names.
    modules: BTreeSet<Ident>,
}

impl Names {
    fn short(&self, name: &Ident) -> Ident {
        let short: Ident = without_underscores(name);
        let is_taken = |name: &Ident| self.taken.contains(&name.to_string());
        let apart: Option<Ident> =
            (self.variables.contains(&name.to_string())).then(|| format_ident!("{short}_"));
        let is_generated: bool = name.to_string().starts_with("__") && !is_taken(name);
        let mut choices = [short].into_iter().chain(apart).filter(|_| is_generated);
        choices
            .find(|it| !is_taken(it))
            .unwrap_or_else(|| name.clone())
    }

    /// It works on tokens, to reach into macros too.
    fn shorten(&mut self, tokens: TokenStream) -> TokenStream {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut shortened: TokenStream = TokenStream::new();
        let mut index: usize = 0;
        while let Some(token) = tokens.get(index) {
            let spells = |words: &[&str]| {
                let ahead = tokens[index..].iter().take(words.len());
                ahead
                    .map(|it| {
                        if let TokenTree::Group(_) = it {
                            String::new()
                        } else {
                            it.to_string()
                        }
                    })
                    .eq(words.iter().copied())
            };
            if spells(&[":", ":", "core", ":", ":", "primitive", ":", ":"]) {
                index += 8;
            } else if spells(&[
                ":", ":", "core", ":", ":", "option", ":", ":", "Option", ":", ":",
            ]) {
                index += 11;
            } else if spells(&[":", ":", "tailwise", ":", ":"]) {
                shortened.extend(
                    tokens
                        .get(index + 5)
                        .map(|item| self.of_tailwise(item, tokens.get(index + 6))),
                );
                index += 6;
            } else {
                let token: TokenTree = match token {
                    TokenTree::Ident(name) => self.short(name).into(),
                    TokenTree::Group(group) => {
                        Group::new(group.delimiter(), self.shorten(group.stream())).into()
                    }
                    other => other.clone(),
                };
                shortened.extend([token]);
                index += 1;
            }
        }
        shortened
    }

    /// `::tailwise::ITEM`, where `next` follows.
    fn of_tailwise(&mut self, item: &TokenTree, next: Option<&TokenTree>) -> TokenStream {
        let is_module: bool =
            matches!(next, Some(TokenTree::Punct(colon)) if colon.as_char() == ':');
        match item {
            TokenTree::Ident(module) if is_module && self.short(module) != *module => {
                self.modules.insert(module.clone());
                self.short(module).into_token_stream()
            }
            TokenTree::Group(imports) if imports.delimiter() == Delimiter::Brace => {
                let renamed = imports.stream().into_iter().map(|token| match &token {
                    TokenTree::Ident(name) => {
                        let short: Ident = self.short(name);
                        quote!(#name as #short)
                    }
                    other => other.to_token_stream(),
                });
                quote!(tailwise::{ #(#renamed)* })
            }
            other => quote!(tailwise::#other),
        }
    }
}
