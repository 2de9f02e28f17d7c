//! Compiles the scratch crate, without the parts of it that rustc refuses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use cargo_metadata::diagnostic::Diagnostic;

use super::callbacks::callback_name;
use super::source::{Item, PRELUDE};
use crate::cargo::outputs::{FRAME_FLAGS, IR_FLAGS, Outputs};
use crate::cargo::process::{self, Finished};
use crate::cargo::reports::{is_error, with_call_sites};
use crate::cargo::{Mode, write};
use crate::model::{STAND_INS, Unit};

/// After so many runs of rustc, the roots that are left count as not followed.
const MAX_RUNS: usize = 32;

/// rustc has no bound of its own for a library whose types grow in many ways at once.
const MAX_TIME: Duration = Duration::from_secs(300);

/// The flags that say what code is made, and where the dependencies are.
const FLAGS: &str = "--target --sysroot -L -C -Z";

#[derive(Default)]
pub(super) struct Built {
    /// The paths of each crate's outputs, without an extension.
    pub stems: Vec<PathBuf>,
    /// The roots that have an item in none of them.
    pub refused: BTreeSet<usize>,
    /// The methods whose call from a stand-in, or whose parameter's use there, was left out.
    pub uncalled: BTreeSet<String>,
}

pub(super) fn build(
    library: &Unit,
    mode: Mode,
    items: Vec<Item>,
    externs: &BTreeSet<String>,
) -> Result<Built> {
    let folder: PathBuf = library.output("generics");
    let mut built: Built = Built::default();
    let mut pending: Vec<Vec<Item>> = vec![items];
    for _ in 0..MAX_RUNS {
        let Some(mut items) = pending.pop() else {
            break;
        };
        let stem: PathBuf = folder.join(format!("{STAND_INS}-{}", built.stems.len()));
        let lines: BTreeSet<usize> = match compile(library, mode, &items, externs, &stem)? {
            Outcome::Compiled => {
                built.stems.push(stem);
                continue;
            }
            Outcome::Refused(lines) => lines,
            Outcome::TimedOut => {
                pending.push(items);
                break;
            }
        };
        if remove_lines(&mut items, &lines, &mut built) {
            pending.push(items);
            continue;
        }
        // An error inside the library, such as a failed assertion about a type, names no root.
        let (roots, shared): (Vec<Item>, Vec<Item>) =
            items.into_iter().partition(|it| it.root.is_some());
        match roots.len() {
            0 | 1 => built.refused.extend(roots.iter().filter_map(|it| it.root)),
            count => pending.extend(
                roots
                    .chunks(count.div_ceil(2))
                    .map(|half| [half, &shared].concat()),
            ),
        }
    }
    built
        .refused
        .extend(pending.iter().flatten().filter_map(|it| it.root));
    Ok(built)
}

enum Outcome {
    Compiled,
    /// With the numbers of the lines that errors point at.
    Refused(BTreeSet<usize>),
    TimedOut,
}

fn compile(
    library: &Unit,
    mode: Mode,
    items: &[Item],
    externs: &BTreeSet<String>,
    stem: &Path,
) -> Result<Outcome> {
    let file: PathBuf = stem.with_added_extension("rs");
    let lines = items.iter().flat_map(|it| &it.lines);
    write(
        &file,
        lines
            .fold(PRELUDE.to_owned(), |text, line| text + line + "\n")
            .as_bytes(),
    )?;
    let suffix: &str = &stem.file_name().unwrap_or_default().to_string_lossy()[STAND_INS.len()..];
    let outputs: Outputs = Outputs::start(stem, library.is_incremental);
    let mut rustc: Command = library.rustc(FLAGS)?;
    rustc
        .args([
            "--crate-name",
            STAND_INS,
            "--crate-type=lib",
            "--edition=2021",
        ])
        .args([
            "--error-format=json",
            "--cap-lints=allow",
            "-Zcross-crate-inline-threshold=never",
        ])
        .args([
            format!("-Cmetadata={suffix}"),
            format!("-Cextra-filename={suffix}"),
        ])
        .args(IR_FLAGS.iter().chain(&FRAME_FLAGS))
        .args(outputs.flags(false))
        .args((mode == Mode::Calls).then_some("-Copt-level=0"))
        .args(externs.iter().map(|it| format!("--extern={it}")))
        .arg("--out-dir")
        .args([stem.parent().unwrap_or(stem), &file])
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTC_ICE", "0");
    let finished: Finished =
        process::output_within(rustc.stdin(Stdio::null()), Some(MAX_TIME), u64::MAX)?;
    if finished.status.is_none() {
        return Ok(Outcome::TimedOut);
    }
    outputs.finish_with(&finished)?;
    if finished.succeeded() {
        return Ok(Outcome::Compiled);
    }
    let errors = (finished.stderr.lines())
        .filter_map(|line| serde_json::from_str(line).ok())
        .filter(is_error);
    Ok(Outcome::Refused(
        errors
            .filter_map(|error| blamed_line(&error, &file))
            .collect(),
    ))
}

fn blamed_line(error: &Diagnostic, file: &Path) -> Option<usize> {
    let primary = error.spans.iter().filter(|span| span.is_primary);
    let others = error
        .spans
        .iter()
        .chain(error.children.iter().flat_map(|it| &it.spans));
    let mut spans = primary.chain(others).flat_map(with_call_sites);
    Some(
        spans
            .find(|span| Path::new(&span.file_name) == file)?
            .line_start,
    )
}

/// Returns whether anything went.
fn remove_lines(items: &mut Vec<Item>, numbers: &BTreeSet<usize>, built: &mut Built) -> bool {
    let first: usize = PRELUDE.lines().count() + 1;
    let mut lines = (first..).map(|number| numbers.contains(&number));
    items.retain_mut(|item| {
        let mut is_whole: bool = true;
        item.lines.retain(|line| {
            let is_blamed: bool = lines.next() == Some(true);
            match callback_name(line) {
                Some(name) => built.uncalled.extend(is_blamed.then(|| name.to_owned())),
                None => is_whole &= !is_blamed,
            }
            !is_blamed
        });
        built.refused.extend(item.root.filter(|_| !is_whole));
        is_whole
    });
    numbers.last().is_some_and(|&last| last >= first)
}
