//! What `trace` and `growth` run: an expression, and the functions to watch while it does.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use syn::ext::IdentExt;
use syn::{Expr, Ident};
use tailwise_program::cargo::process::in_parallel;
use tailwise_program::edits::{Edited, Edits, bytes};
use tailwise_program::source::identifiers;
use tailwise_program::source::{Item, Kind};
use tailwise_syntax::analysis::shapes;

use super::attribute::{self, Attribute, Placement};
use super::probes::{self, Probe};
use super::recursion::{Group, Recursion};
use crate::parsed::Source;
use crate::scratch::program::Expression;
use crate::scratch::run::{Limits, Program};
use crate::scratch::{self, PROBE, Scratch, compile::Compiled};

/// The arguments that `trace` and `growth` share.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A Rust file, alone or inside a package
    pub file: PathBuf,
    /// A Rust expression, in the scope of the file's own items
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    pub expression: String,
    /// Watch this function and its cycle [default: the recursion that EXPR's outermost call leads to]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Build with optimisation
    #[arg(short, long)]
    release: bool,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    build: scratch::Options,
}

impl Arguments {
    pub fn scratch(&self, source: &Source) -> Result<Scratch> {
        let mut options: scratch::Options = self.build.clone();
        options.is_release = self.release;
        Scratch::new(source, &options)
    }

    pub fn profile(&self) -> &'static str {
        if self.release { "release" } else { "debug" }
    }

    /// The file, in which what the expression names is no longer private to an inline module.
    pub fn source(&self) -> Result<Source> {
        let source: Source = Source::read(&self.file)?;
        let (_, expr): (String, Expr) = self.parse()?;
        let mut edits: Edits<'_> = source.edits();
        let mut starts: BTreeSet<usize> = BTreeSet::new();
        for (index, function) in source.functions.iter().enumerate() {
            let around = source.items.ancestors(function.id);
            let around: Vec<&Item> = around.map(|id| &source.items[id]).collect();
            if around.iter().any(|item| item.kind == Kind::Module)
                && matches!(around[1].kind, Kind::Module | Kind::Impl)
                && source.implemented_by(index).is_none()
                && shapes::mentions(&expr, &function.name())
            {
                let modules = around.iter().filter(|item| item.kind == Kind::Module);
                let heads = modules.chain(&around[..1]).map(|item| item.head);
                starts.extend(heads.filter(|&head| !source.text[head..].starts_with("pub")));
            }
        }
        starts
            .into_iter()
            .for_each(|start| edits.insert(start, "pub(crate) "));
        Ok(Source {
            edited: Some(edits.finish()),
            ..Source::parse(&self.file, edits.apply())?
        })
    }

    /// Statements, as in `let list = build(3); len(&list)`, are taken as a block.
    pub fn parse(&self) -> Result<(String, Expr)> {
        let typed: &str = self.expression.trim();
        ensure!(!typed.is_empty(), "the expression is empty");
        let error: syn::Error = match syn::parse_str(typed) {
            Ok(expr) => return Ok((typed.to_owned(), expr)),
            Err(error) => error,
        };
        let block: String = format!("{{ {typed} }}");
        match syn::parse_str(&block) {
            Ok(expr) => Ok((block, expr)),
            Err(_) => Err(anyhow!("`{typed}` is not a Rust expression: {error}")),
        }
    }
}

pub struct Subject<'a> {
    pub source: &'a Source,
    pub scratch: &'a Scratch,
    pub groups: Vec<&'a Group>,
    /// The functions that get probes.
    pub functions: Vec<usize>,
    /// Those, and the functions that lead to them.
    pub leading: BTreeSet<usize>,
    /// Whether the expression is itself a call of one of them.
    pub is_direct: bool,
    typed: Expression,
    expression: Expression,
}

/// A copy, and what rustc has made of it.
pub type Attempt = (Compiled, Edited);

/// The attributes that a copy has on the watched functions.
#[derive(Clone, Copy)]
pub enum Version<'a> {
    AsWritten,
    Plain,
    With(Attribute, &'a [(&'a Group, Placement)]),
}

impl<'a> Subject<'a> {
    /// With `has_size`, the expression may use `n`, and making its arguments is not measured.
    pub fn new(
        arguments: &Arguments,
        (source, scratch, recursion): (&'a Source, &'a Scratch, &'a Recursion),
        has_size: bool,
    ) -> Result<Self> {
        let (text, expr): (String, Expr) = arguments.parse()?;
        let by_name = |name: &Ident| source.named(&name.unraw().to_string()).unwrap_or_default();
        let call: Option<(&Ident, Option<&Expr>)> = outermost_call(&expr);
        let outermost: Vec<usize> = call.map(|(name, _)| by_name(name)).unwrap_or_default();

        let (mut functions, groups): (Vec<usize>, Vec<&Group>) = match &arguments.function {
            Some(name) => (
                source.named(name)?,
                recursion.containing(&source.named(name)?),
            ),
            None => {
                let mentioned: Vec<usize> =
                    identifiers(&expr).flat_map(|name| by_name(&name)).collect();
                let choices: [Vec<&Group>; 2] =
                    [&outermost, &mentioned].map(|it| recursion.reached_from(it));
                match choices.into_iter().find(|groups| !groups.is_empty()) {
                    Some(groups) => (Vec::new(), groups),
                    None if outermost.is_empty() && !recursion.groups.is_empty() => {
                        (Vec::new(), recursion.groups.iter().collect())
                    }
                    // They may still recurse, through an operator or another file.
                    None => (mentioned, Vec::new()),
                }
            }
        };
        functions.extend(groups.iter().flat_map(|group| group.functions()));
        functions.sort_unstable();
        functions.dedup();
        ensure!(
            !functions.is_empty(),
            "`{text}` calls no function of {}; {}",
            source.path.display(),
            source.inventory()
        );

        let leading: Vec<usize> = recursion.leading_to(&groups);
        let mut measured: Edits<'_> = Edits::of(&text);
        if let Some((_, Some(last_argument))) = call
            && has_size
            && outermost.iter().any(|it| leading.contains(it))
        {
            measured.insert(bytes(last_argument).start, format!("::{PROBE}::start("));
            measured.insert(bytes(last_argument).end, ")");
        }
        Ok(Self {
            source,
            scratch,
            leading: leading.iter().chain(&functions).copied().collect(),
            is_direct: outermost.iter().any(|it| functions.contains(it)),
            groups,
            functions,
            expression: Expression {
                text: measured.apply(),
                has_size,
            },
            typed: Expression { text, has_size },
        })
    }

    /// The text of a copy with a probe in each watched function.
    pub fn copy(&self, version: Version<'_>, probe: Probe) -> Edited {
        let mut edits: Edits<'_> = self.source.edits();
        if !matches!(version, Version::AsWritten) {
            attribute::remove(self.source, self.functions.iter().copied(), &mut edits);
        }
        if probe != Probe::None {
            for &function in &self.functions {
                probe.insert(self.source, function, &mut edits);
            }
            probes::allow_in_const_functions(self.source, &self.leading, &mut edits);
        }
        if let Version::With(attribute, groups) = version {
            attribute.put(self.source, groups, None, &mut edits);
        }
        edits.finish()
    }

    pub fn compile(&self, copies: &[Edited]) -> Result<Vec<Attempt>> {
        let (scratch, expression): (&Scratch, &Expression) = (self.scratch, &self.expression);
        in_parallel(copies, |copy| {
            Ok((scratch.program(&copy.text, expression)?, copy.clone()))
        })
    }

    /// The program, or an error that says whether the file, the expression or a probe is at fault.
    pub fn program(&self, (compiled, copy): Attempt) -> Result<Program> {
        let Self {
            source,
            scratch,
            typed,
            ..
        } = self;
        if !compiled.errors.is_empty() {
            scratch
                .check(&source.text)?
                .or_fail(&scratch.does_not_compile())?;
            let headline: String = format!(
                "the expression `{}` does not compile in {}; {}",
                typed.text,
                source.path.display(),
                source.inventory()
            );
            scratch.program(&source.text, typed)?.or_fail(&headline)?;
        }
        Ok(Program {
            path: compiled.or_fail("the file compiles, but not with the probes that measure it")?,
            file: source.path.display().to_string(),
            edits: [copy].into_iter().chain(source.edited.clone()).collect(),
        })
    }
}

/// The name that the expression calls last, and the argument of that call that is evaluated last.
fn outermost_call(mut expr: &Expr) -> Option<(&Ident, Option<&Expr>)> {
    while let Expr::Block(block) = shapes::bare(expr)
        && let Some(syn::Stmt::Expr(last, _)) = block.block.stmts.last()
    {
        expr = last;
    }
    match shapes::bare(expr) {
        Expr::Call(call) => Some((
            &shapes::path_of(&call.func)?.segments.last()?.ident,
            call.args.last(),
        )),
        Expr::MethodCall(call) => {
            // A variable would be moved.
            let receiver: Option<&Expr> =
                Some(&*call.receiver).filter(|it| shapes::root_of(it).is_none());
            Some((&call.method, call.args.last().or(receiver)))
        }
        _ => None,
    }
}
