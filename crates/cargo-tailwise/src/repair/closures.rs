//! Finds a closure in a function's text, so that its body can be wrapped in `grow`.

use std::ops::Range;

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure, ReturnType, Token};
use tailwise_program::edits::bytes;
use tailwise_program::source::{ItemId, Sources};

/// A closure that is not itself given to `grow`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Closure {
    /// Its place among the function's closures, from 1, which outlasts edits.
    pub number: usize,
    pub line: u32,
    /// Whether its body is a call of `grow` already.
    pub is_wrapped: bool,
    pub body: Range<usize>,
    /// Its return type with the arrow, if that is written.
    pub result: Option<Range<usize>>,
    /// Whether it runs once and owns what it captures, so that the inner closure can take that over
    /// and drop it on the large stack.
    pub hands_over: bool,
}

/// The closure of `function` that starts on `line`: of several, the innermost around `call`.
pub(super) fn find(
    sources: &Sources,
    function: ItemId,
    line: u32,
    call: Option<usize>,
) -> Option<Closure> {
    let parsed: syn::ImplItemFn = syn::parse_str(sources.text(function)).ok()?;
    let mut finder: Finder<'_> = Finder {
        sources,
        function,
        callee: String::new(),
        count: 0,
        found: Vec::new(),
    };
    finder.visit_block(&parsed.block);
    finder.found.retain(|closure| closure.line == line);
    let is_alone: bool = finder.found.len() == 1;
    (finder.found.into_iter())
        .rfind(|closure| is_alone || call.is_some_and(|at| closure.body.contains(&at)))
}

struct Finder<'a> {
    sources: &'a Sources,
    function: ItemId,
    /// The name of the function that the expression at hand is an argument of.
    callee: String,
    count: usize,
    found: Vec<Closure>,
}

impl Finder<'_> {
    fn add(&mut self, closure: &ExprClosure, callee: &str) {
        let start: usize = self.sources[self.function].bytes.start;
        let in_file = |it: Range<usize>| -> Range<usize> { start + it.start..start + it.end };
        self.count += 1;
        if closure.asyncness.is_none() {
            let file = self.sources.file_of(self.function);
            let is_written: bool = matches!(closure.output, ReturnType::Type(..));
            self.found.push(Closure {
                number: self.count,
                line: file.line_of(in_file(bytes(closure)).start),
                is_wrapped: is_call_of_grow(&closure.body),
                body: in_file(bytes(&closure.body)),
                result: is_written.then(|| in_file(bytes(&closure.output))),
                hands_over: ["spawn", "spawn_blocking", "spawn_scoped"].contains(&callee)
                    && closure.capture.is_some()
                    && closure.inputs.is_empty(),
            });
        }
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let callee: String = std::mem::take(&mut self.callee);
        match expr {
            Expr::Closure(closure) if callee != "grow" => self.add(closure, &callee),
            Expr::Call(call) => self.callee = name(&call.func).unwrap_or_default(),
            Expr::MethodCall(call) => self.callee = call.method.to_string(),
            _ => {}
        }
        visit::visit_expr(self, expr);
        self.callee = callee;
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        for argument in arguments.iter().flatten() {
            self.visit_expr(argument);
        }
    }
}

fn name(function: &Expr) -> Option<String> {
    let Expr::Path(path) = function else {
        return None;
    };
    Some(path.path.segments.last()?.ident.to_string())
}

fn is_call_of_grow(mut body: &Expr) -> bool {
    while let Expr::Block(inner) = body
        && let [syn::Stmt::Expr(only, None)] = &inner.block.stmts[..]
    {
        body = only;
    }
    matches!(body, Expr::Call(call) if name(&call.func).as_deref() == Some("grow"))
}
