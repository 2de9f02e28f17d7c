//! The effects that show in a function's words. The body runs once for each value, so they would happen
//! fewer times.

use proc_macro2::TokenTree;
use syn::{Expr, ItemFn, Macro, Path};

use super::Unproved;
use crate::analysis::macros::{self, Arguments, Kind};
use crate::analysis::shapes;
use crate::visit_mut::{self, VisitMut};

const PRINTING: [&str; 5] = ["dbg", "eprint", "eprintln", "print", "println"];

/// The functions, and the types and modules of functions, by which std reaches the world.
const OUTSIDE: [&str; 11] = [
    "File",
    "OpenOptions",
    "TcpStream",
    "UdpSocket",
    "fs",
    "mpsc",
    "process",
    "set_var",
    "stderr",
    "stdin",
    "stdout",
];

const ONCE: &str = "the body runs only once for each value";

pub fn refuse(function: &ItemFn) -> Result<(), Unproved> {
    let in_signature = shapes::leaves(&function.sig).find(|token| is_cell(token) || is_lock(token));
    if let Some(name) = in_signature.or_else(|| shapes::leaves(&function.block).find(is_lock)) {
        let reason: &str =
            "this can change through a shared reference, so one argument need not have one result";
        return Err(Unproved::at(name, reason));
    }
    let mut tokens = shapes::leaves(&function.sig).chain(shapes::leaves(&function.block));
    if let Some(keyword) =
        tokens.find(|token| matches!(token, TokenTree::Ident(it) if it == "unsafe"))
    {
        return Err(Unproved::at(
            keyword,
            format!("`unsafe` code may have an effect, and {ONCE}"),
        ));
    }
    let mut search: Search = Search(None);
    search.visit_block_mut(&mut function.block.clone());
    search.0.map_or(Ok(()), Err)
}

fn is_cell(token: &TokenTree) -> bool {
    ["Cell", "RefCell", "OnceCell"].contains(&token.to_string().as_str())
}

/// One of these in a struct of the result is out of rustc's sight, so the body may not make any.
fn is_lock(token: &TokenTree) -> bool {
    let name: String = token.to_string();
    match name.strip_prefix("Atomic") {
        Some(value) => value == "Ptr" || shapes::is_primitive_name(&value.to_lowercase()),
        None => ["Mutex", "OnceLock", "RwLock"].contains(&name.as_str()),
    }
}

fn reaches_outside(callee: &Path) -> bool {
    let mut names = callee.segments.iter().map(|segment| &segment.ident);
    let is_module = |name: &str| name == "fs" || name == "process";
    !shapes::is_constructor(callee)
        && !OUTSIDE
            .iter()
            .any(|name| is_module(name) && shapes::ends_with(callee, &[name]))
        && names.any(|name| OUTSIDE.iter().any(|known| name == known))
}

struct Search(Option<Unproved>);

impl VisitMut for Search {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Call(call) = expr {
            if shapes::path_of(&call.func).is_some_and(reaches_outside) {
                let reason: String = format!("this is input or output, and {ONCE}");
                self.0.get_or_insert(Unproved::at(&call.func, reason));
            }
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        let name: String = macros::name(invocation);
        let reason: Option<String> = if PRINTING.contains(&name.as_str()) {
            Some(format!("`{name}!` is output, and {ONCE}"))
        } else {
            (!matches!(macros::kind(invocation), Kind::Vec | Kind::Formatting | Kind::Inert)).then(|| {
                format!("`{name}!` may have an effect, and {ONCE}; if it has none, move it into a function")
            })
        };
        if let Some(reason) = reason {
            self.0.get_or_insert(Unproved::at(&invocation.path, reason));
        }
        for (argument, _) in &mut Arguments::of(invocation).exprs {
            self.visit_expr_mut(argument);
        }
    }
}
