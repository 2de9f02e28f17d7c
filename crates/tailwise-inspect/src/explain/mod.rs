//! `cargo tailwise explain`: what each recursive call leaves pending, and which attribute fits.

mod advice;
mod asm_outcome;
mod calls;
mod expansion;
mod handlers;
mod machine_code;
mod readable;

use std::path::PathBuf;
use std::process::ExitCode;

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use anyhow::Result;
use tailwise_program::edits::bytes;
use tailwise_program::terminal;

use crate::inspect::fitting::Fitting;
use crate::inspect::recursion::{Group, Recursion};
use crate::parsed::Source;
use crate::scratch::{self, Scratch};
use advice::Advisor;
use machine_code::Builds;

/// The arguments of `explain`.
#[derive(Debug, clap::Args)]
pub struct Explain {
    /// A Rust file, alone or inside a package
    file: PathBuf,
    /// Explain only this function and its cycle, such as `walk` or `Tree::walk`
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Print the lowered function, for the attribute that it has or the one suggested
    #[arg(long)]
    expand: bool,
    /// Say what each call compiles to, in debug and in release
    #[arg(long)]
    asm: bool,
    #[command(flatten)]
    build: scratch::Options,
}

impl Explain {
    /// Runs the command. An `Err` is a failure to show, with exit code 2.
    pub fn run(self) -> Result<ExitCode> {
        let source: Source = Source::read(&self.file)?;
        let chosen: Result<Vec<usize>> = match &self.function {
            Some(name) => source.named(name),
            None => Ok((0..source.functions.len()).collect()),
        };
        // A handler that a macro writes has its name only in the assembly.
        let chosen: Result<Vec<usize>> = if self.asm { chosen } else { Ok(chosen?) };
        let scratch: Scratch = Scratch::new(&source, &self.build)?;
        let recursion: Recursion = Recursion::of(&source, &scratch)?;
        let builds: Option<Result<Builds>> = self.asm.then(|| Builds::of(&source, &scratch));
        let last: Option<&str> = self
            .function
            .as_deref()
            .and_then(|it| it.rsplit("::").next());
        let is_chosen = |name: &str| last.is_none_or(|last| last == name);
        let jumps: String = builds
            .iter()
            .flatten()
            .map(|it| it.describe_handlers(is_chosen))
            .collect();
        let chosen: Vec<usize> = if jumps.is_empty() {
            chosen?
        } else {
            chosen.unwrap_or_default()
        };
        let groups: Vec<&Group> = match recursion.containing(&chosen) {
            own if !jumps.is_empty() => own,
            own if own.is_empty() => {
                let inner: Vec<&Group> = recursion.reached_from(&chosen);
                terminal::print(self.nothing_written(&source, &scratch, &chosen))?;
                terminal::print(if inner.is_empty() {
                    ""
                } else {
                    "\nIt leads to this:\n\n"
                })?;
                inner
            }
            own => own,
        };
        let advisor: Advisor<'_> = Advisor::new(&source, &scratch, &groups)?;
        let fitting: &Fitting<'_> = &advisor.fitting;
        for (index, group) in groups.iter().enumerate() {
            let mut parts: Vec<String> = vec![describe(&source, group, &advisor) + "\n"];
            parts.extend(self.expand.then(|| expansion::of(&source, group, fitting)));
            if let Some(Ok(builds)) = &builds {
                parts.push(builds.describe(&source, group));
            }
            let gap: &str = if index == 0 { "" } else { "\n" };
            terminal::print(format_args!("{gap}{}", parts.join("\n")))?;
        }
        terminal::print(jumps)?;
        builds.transpose()?;
        if let Some(reason) = &fitting.unchecked {
            terminal::warning(format_args!("this goes by syntax alone, since {reason}"));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// For functions that are on no cycle of the calls in the file's text.
    fn nothing_written(&self, source: &Source, scratch: &Scratch, chosen: &[usize]) -> String {
        let hidden: Vec<usize> =
            machine_code::on_cycles(source, scratch, chosen).unwrap_or_default();
        if !hidden.is_empty() {
            return format!(
                "There is recursion in {}, through code that a macro writes or that stands elsewhere.\n\
                 `cargo tailwise check` shows the cycle and its remedy.\n",
                source.names(hidden)
            );
        }
        let subject: String = match self.function {
            Some(_) => source.names(chosen.iter().copied()),
            None => source.path.display().to_string(),
        };
        format!(
            "No recursive call was found in {subject}. `cargo tailwise check` also follows generics,\n\
             trait objects, function pointers and other crates.\n"
        )
    }
}

fn describe(source: &Source, group: &Group, advisor: &Advisor<'_>) -> String {
    let marks: Vec<calls::Mark> = calls::marks(group, &advisor.fitting);
    let signatures = group
        .functions()
        .map(|it| AnnotationKind::Visible.span(bytes(&source.functions[it].item.sig.ident)));
    let labels = marks.iter().map(|mark| {
        AnnotationKind::Primary
            .span(mark.bytes.clone())
            .label(&mark.label)
    });
    let snippet: Snippet<'_, Annotation<'_>> =
        Snippet::source(&source.text).path(source.path.display().to_string());
    let is_tail: bool = marks.iter().all(|mark| mark.is_tail);
    let shape: &str = match (is_tail, group.forks()) {
        (true, _) => "tail",
        (false, true) => "tree",
        (false, false) => "linear",
    };
    let doubt: &str = if group.sites().any(|site| site.is_certain) {
        ""
    } else {
        "possible "
    };
    let kind: String = match group.members.len() {
        1 => format!("{doubt}{shape} recursion"),
        _ if is_tail => format!("{doubt}mutual recursion, by tail calls"),
        _ => format!("{doubt}mutual recursion"),
    };
    let advice: Vec<(String, String)> = advisor.lines(group, is_tail);
    let report: annotate_snippets::Group<'_> = (Level::NOTE
        .with_name(kind)
        .primary_title(source.names(group.functions())))
    .element(snippet.annotations(labels.chain(signatures)))
    .elements(
        advice
            .iter()
            .map(|(name, text)| Level::NOTE.with_name(name.as_str()).message(text)),
    );
    Renderer::styled().render(&[report])
}
