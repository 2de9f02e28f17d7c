//! `cargo tailwise explain`: what each recursive call leaves pending, and which attribute fits.

mod asm_outcome;
mod calls;
mod expansion;
mod machine_code;
mod readable;

use std::path::PathBuf;
use std::process::ExitCode;

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use anyhow::Result;
use tailwise_syntax::analysis::{Pending, Position};

use crate::edits::bytes;
use crate::inspect::attribute::{self, Attribute, Placement, Written};
use crate::inspect::fitting::{Fitting, Refusal};
use crate::inspect::recursion::{Group, Recursion};
use crate::scratch::{self, Scratch};
use crate::source::{Item, Kind, Source};
use crate::terminal;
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
        let chosen: Vec<usize> = match &self.function {
            Some(name) => source.named(name)?,
            None => (0..source.functions.len()).collect(),
        };
        let scratch: Scratch = Scratch::new(&source, &self.build)?;
        let recursion: Recursion = Recursion::of(&source, &scratch)?;
        let groups: Vec<&Group> = match recursion.containing(&chosen) {
            own if own.is_empty() => {
                let inner: Vec<&Group> = recursion.reached_from(&chosen);
                terminal::print(self.nothing_found(&source, &chosen, &inner))?;
                inner
            }
            own => own,
        };
        let mut fitting: Fitting<'_> = Fitting::new(&source, &scratch);
        fitting.find_cheapest(&groups)?;
        let tabulated = groups
            .iter()
            .copied()
            .filter(|group| matches!(fitting.cheapest(group), Some((Attribute::Tabulate, _))));
        fitting.attempt(&[Attribute::Deep], &tabulated.collect::<Vec<&Group>>())?;
        for group in &groups {
            let untried: Option<Written> = written_on(&source, group)
                .filter(|it| fitting.verdict(group, it.attribute).is_none());
            fitting.attempt(untried.map(|it| it.attribute).as_slice(), &[group])?;
        }
        let builds: Option<Result<Builds>> =
            (self.asm && !groups.is_empty()).then(|| Builds::of(&source, &scratch));
        for (index, group) in groups.iter().enumerate() {
            let mut parts: Vec<String> = vec![describe(&source, group, &fitting) + "\n"];
            parts.extend(self.expand.then(|| expansion::of(&source, group, &fitting)));
            if let Some(Ok(builds)) = &builds {
                parts.push(builds.describe(&source, group));
            }
            let gap: &str = if index == 0 { "" } else { "\n" };
            terminal::print(format_args!("{gap}{}", parts.join("\n")))?;
        }
        builds.transpose()?;
        if let Some(reason) = &fitting.unchecked {
            terminal::warning(format_args!("this goes by syntax alone, since {reason}"));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn nothing_found(&self, source: &Source, chosen: &[usize], inner: &[&Group]) -> String {
        let subject: String = match self.function {
            Some(_) => source.names(chosen.iter().copied()),
            None => source.path.display().to_string(),
        };
        match inner {
            [] => format!(
                "{subject} has no recursive call. `cargo tailwise check` also finds the recursion that\n\
                 runs through other files, operators, formatting, derives and drops.\n"
            ),
            _ => format!("{subject} is not recursive itself, but leads to this:\n\n"),
        }
    }
}

fn written_on(source: &Source, group: &Group) -> Option<Written> {
    group
        .functions()
        .find_map(|function| attribute::written(source, function).next())
}

fn describe(source: &Source, group: &Group, fitting: &Fitting<'_>) -> String {
    let marks: Vec<calls::Mark> = calls::marks(group, fitting);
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
    let advice: Vec<(&str, String)> = advice(source, group, fitting, is_tail);
    let report: annotate_snippets::Group<'_> = (Level::NOTE
        .with_name(kind)
        .primary_title(source.names(group.functions())))
    .element(snippet.annotations(labels.chain(signatures)))
    .elements(
        advice
            .iter()
            .map(|(name, text)| Level::NOTE.with_name(*name).message(text)),
    );
    Renderer::styled().render(&[report])
}

/// The lines under the source, each with its heading.
fn advice(
    source: &Source,
    group: &Group,
    fitting: &Fitting<'_>,
    is_tail: bool,
) -> Vec<(&'static str, String)> {
    let refusal = |attribute: Attribute| -> Option<&Refusal> {
        fitting.verdict(group, attribute)?.as_ref().err()?.first()
    };
    let written: Option<Written> = written_on(source, group);
    let as_written: String = match &written {
        Some(written) => {
            let text: &str = &source.text[written.bytes.clone()];
            let has_no_options: bool =
                written.options.to_string() == written.attribute.options().to_string();
            match refusal(written.attribute).filter(|_| has_no_options) {
                Some(refusal) => format!("{text} does not compile: {}", refusal.cause()),
                None => format!("{text} leaves {}", cost(written.attribute)),
            }
        }
        None if is_tail => "O(depth) stack, as Rust does not promise to reuse the frame".to_owned(),
        None => "O(depth) stack".to_owned(),
    };
    let mut lines: Vec<(&str, String)> = vec![("as written", as_written)];
    let fit = |attribute: Attribute, placement: Placement| {
        format!(
            "{}{} leaves {}",
            attribute.in_full(),
            place(source, group, placement),
            cost(attribute)
        )
    };
    let cheapest: Option<(Attribute, Placement)> = fitting.cheapest(group);
    if let Some((attribute, placement)) = cheapest {
        lines.push(("cheapest fit", fit(attribute, placement)));
    }
    let cheapest: Option<Attribute> = cheapest.map(|(attribute, _)| attribute);
    let alternative: Option<(&str, Attribute)> = match cheapest {
        Some(Attribute::Tabulate) => Some(("if it has side effects", Attribute::Deep)),
        Some(Attribute::Deep) => Some(("for wasm and no_std", Attribute::Cps)),
        _ => None,
    };
    if let Some((heading, attribute)) = alternative
        && let Some(placement) = fitting.placement(group, attribute)
    {
        lines.push((heading, fit(attribute, placement)));
    }
    let near_miss: Option<Attribute> = match cheapest {
        None => Some(Attribute::Deep),
        Some(Attribute::Deep | Attribute::Cps) => tempting(group),
        Some(_) => None,
    };
    if let Some(attribute) =
        near_miss.filter(|&it| written.is_none_or(|written| written.attribute != it))
        && let Some(refusal) = refusal(attribute)
    {
        let heading: &str = if cheapest.is_some() {
            "does not fit"
        } else {
            "nothing fits"
        };
        lines.push((heading, format!("{attribute}: {}", refusal.cause())));
    }
    if fitting.unchecked.is_some() {
        lines.push((
            "unchecked",
            "types may yet show a pending destructor, or refuse the attribute".to_owned(),
        ));
    }
    lines
}

/// The loop that a reader might expect to fit.
fn tempting(group: &Group) -> Option<Attribute> {
    let folds = |position: &Position| {
        matches!(
            position,
            Position::Tail | Position::Pending(Pending::Operator(_) | Pending::Constructor(_))
        )
    };
    if group.sites().all(|site| site.is_tail()) {
        return Some(Attribute::Tailrec);
    }
    let is_fold: bool = group.members.len() == 1
        && !group.forks()
        && group.sites().all(|it| folds(&it.call.position));
    is_fold.then_some(Attribute::Accumulate)
}

fn cost(attribute: Attribute) -> &'static str {
    match attribute {
        Attribute::Tailrec | Attribute::Accumulate => "O(1) stack and no heap",
        Attribute::Tabulate => "O(1) stack and no heap, and runs once for each value",
        Attribute::Deep => "O(depth) stack, grown on demand, and no heap",
        Attribute::Cps => "O(1) stack and O(depth) heap",
    }
}

fn place(source: &Source, group: &Group, placement: Placement) -> String {
    match placement {
        Placement::EachFunction if group.members.len() == 1 => String::new(),
        Placement::EachFunction => " on each of them".to_owned(),
        Placement::NewModule => " on a `mod` around them".to_owned(),
        Placement::Around(scope) => {
            let block: &Item = &source.items[scope];
            match &block.header {
                Some((Some(of_trait), owner)) => format!(" on `impl {of_trait} for {owner}`"),
                Some((None, owner)) => format!(" on `impl {owner}`"),
                None if block.kind == Kind::Trait => format!(" on `trait {}`", block.name),
                None => format!(" on `mod {}`", block.name),
            }
        }
    }
}
