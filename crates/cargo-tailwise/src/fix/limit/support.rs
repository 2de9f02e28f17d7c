//! What the edits of one crate share: the constant, and as needed a macro, a struct or a thread-local.

use std::collections::BTreeSet;

use cargo_metadata::semver::Version;
use cargo_metadata::{Edition, Package};
use proc_macro2::TokenStream;
use tailwise_program::edits::Edits;
use tailwise_program::source::{FileId, ItemId, Kind, Sources, identifiers};

use super::edit::{Carried, Change, Counts, Edit, Passed, State};
use super::layout::{Layout, inside};
use super::writing::Writer;
use crate::fix::runtime;

/// The first Rust with `const` in `thread_local!`.
const CONST_THREAD_LOCALS: Version = Version::new(1, 59, 0);

pub struct Support<'a> {
    writer: &'a Writer<'a>,
    users: Vec<&'a Edit>,
    /// The one file of all users, or else the crate's root.
    pub home: FileId,
    is_at_root: bool,
    pub has_macro: bool,
    pub has_scope_macro: bool,
    /// What the macro returns at the limit, if that is the same for each use.
    own_exit: Option<String>,
}

impl<'a> Support<'a> {
    pub fn new(writer: &'a Writer<'a>, edits: &[&'a Edit]) -> Self {
        let (analysis, sources): (_, &Sources) = (writer.analysis, &writer.analysis.sources);
        let is_user = |it: &&Edit| match it.change {
            Change::Split(..)
            | Change::Wrap(..)
            | Change::Step(..)
            | Change::Test
            | Change::Enter => true,
            Change::Parameter { carried, .. } => carried == Carried::Struct,
            Change::Argument { callee, passed, .. } => {
                passed == Passed::First
                    && writer
                        .patch
                        .parameter_of(callee)
                        .is_some_and(|it| it.0 == Carried::Struct)
            }
            _ => false,
        };
        let users: Vec<&Edit> = edits.iter().copied().filter(is_user).collect();
        let file: FileId = sources[edits[0].item].file;
        let home: FileId = users.first().map_or(file, |it| sources[it.item].file);
        let is_at_root: bool = users.iter().any(|it| !is_beside(sources, it.item, home));
        let root: Option<FileId> =
            sources.file_at(&runtime::home(analysis, edits[0].item).0.root_file);
        let has_scope_macro: bool = users
            .iter()
            .filter(|it| matches!(it.change, Change::Split(_, Counts { chain: true, .. })))
            .count()
            > 1;
        let counted = || {
            users.iter().filter_map(|it| match &it.change {
                Change::Wrap(state, _) => Some((it.item, state)),
                Change::Split(state, counts)
                    if counts.depth && (has_scope_macro || !counts.chain) =>
                {
                    Some((it.item, state))
                }
                _ => None,
            })
        };
        let exits: BTreeSet<Option<String>> = counted()
            .map(|(item, state)| in_macro(writer, item, writer.names.state(state)))
            .collect();
        Self {
            writer,
            home: root.filter(|_| is_at_root).unwrap_or(home),
            is_at_root,
            has_macro: counted().count() > 1
                || users.iter().any(|it| matches!(it.change, Change::Wrap(..))),
            has_scope_macro,
            own_exit: exits
                .first()
                .cloned()
                .flatten()
                .filter(|_| exits.len() == 1),
            users,
        }
    }

    /// How code in `user` names one of these items.
    pub fn path(&self, user: ItemId, name: &str) -> String {
        let is_near: bool = is_beside(&self.writer.analysis.sources, user, self.home);
        format!("{}{name}", if is_near { "" } else { "crate::" })
    }

    /// What stands before and after a call that the macro counts.
    pub fn around_call(&self, user: ItemId, state: &str) -> (String, String) {
        let exit: String = if self.own_exit.is_some() {
            String::new()
        } else {
            format!(", {}", self.writer.exit(user))
        };
        (
            format!("{}!({state}, ", self.writer.names.counting_macro),
            format!("{exit})"),
        )
    }

    pub fn write(&self, layout: &mut Layout<'_>) {
        if self.users.is_empty() {
            return;
        }
        let names = &self.writer.names;
        let has =
            |is_wanted: fn(&Change) -> bool| self.users.iter().any(|it| is_wanted(&it.change));
        let allow = |lint: &str| {
            if self.writer.patch.allows_unused {
                format!("#[allow({lint})]\n")
            } else {
                String::new()
            }
        };
        let mut items: Vec<String> = vec![format!(
            "/// How deep the input may nest. Each level takes stack, and an overflow aborts the process.\n{}const {}: usize = {};",
            allow("dead_code"),
            names.limit,
            self.writer.levels
        )];
        if has(|it| matches!(it, Change::Parameter { .. })) {
            let depth: bool = has(|it| {
                matches!(
                    it,
                    Change::Wrap(State::Parameter, _)
                        | Change::Split(State::Parameter, Counts { depth: true, .. })
                )
            });
            let fields = names
                .fields(Counts { depth, chain: true })
                .map(|(name, doc)| format!("\t{doc}\n\t{name}: usize,\n"));
            items.push(format!(
                "#[derive(Default)]\n{}pub(crate) struct {} {{\n{}}}",
                allow("dead_code"),
                names.counts,
                String::from_iter(fields)
            ));
        }
        if has(|it| matches!(it, Change::Enter)) {
            items.extend(self.thread_local(&allow("dead_code")));
        }
        let define = |doc: &str, name: &str, parameter: &str, body: &str| {
            let (allow, body): (String, String) = (allow("unused_macros"), inside(&inside(body)));
            format!(
                "/// {doc}\n{allow}macro_rules! {name} {{\n\t($state:expr, $call:expr{parameter}) => {{{{\n{body}\n\t}}}};\n}}"
            )
        };
        if self.has_macro {
            let limit: String = format!(
                "{}{}",
                if self.is_at_root { "crate::" } else { "" },
                names.limit
            );
            let count: String = format!("$state.{}", names.depth);
            let (parameter, exit): (&str, &str) = self
                .own_exit
                .as_deref()
                .map_or((", $failure:expr", "$failure"), |it| ("", it));
            let body: String = counted_call(
                Some((&format!("{count} >= {limit}"), &count, exit)),
                None,
                "$call",
            );
            items.push(define(
                "Makes a call one level further down, or fails at the limit.",
                &names.counting_macro,
                parameter,
                &body,
            ));
        }
        if self.has_scope_macro {
            let body: String = counted_call(
                None,
                Some((&format!("$state.{}", names.chain), &names.chain)),
                "$call",
            );
            items.push(define(
                "Counts the chain of a subtree apart from those beside it.",
                &names.scope_macro,
                "",
                &body,
            ));
        }
        // A macro must come before the modules that use it.
        let preamble = layout.file.preamble().into_iter().take_while(|it| {
            !(it.1 && (self.has_macro || self.has_scope_macro) && self.is_at_root)
        });
        let code: String = items.join("\n\n");
        match preamble.last() {
            Some((end, _)) => layout.add_after(end, &format!("\n{code}"), 0),
            None => {
                let start: usize = layout.file.first_token();
                let follows_comment: bool = layout.file.text[..start]
                    .lines()
                    .next_back()
                    .is_some_and(|it| it.contains('/'));
                layout.edits.insert(
                    start,
                    layout.lines(
                        &format!("{}{code}\n\n", if follows_comment { "\n" } else { "" }),
                        start,
                    ),
                );
            }
        }
    }

    fn thread_local(&self, allow: &str) -> [String; 4] {
        let (analysis, names) = (self.writer.analysis, &self.writer.names);
        let (unit, package) = runtime::home(analysis, self.users[0].item);
        let package: &Package = &analysis.workspace.packages[package].manifest;
        let std: &str = if package.edition == Edition::E2015 {
            "::std"
        } else {
            "std"
        };
        let is_no_std: bool = analysis
            .sources
            .file_at(&unit.root_file)
            .is_some_and(|it| analysis.sources[it].is_no_std);
        let prefix: String = if is_no_std {
            format!("{std}::")
        } else {
            String::new()
        };
        let zero: String = match &package.rust_version {
            Some(version) if *version < CONST_THREAD_LOCALS => format!("{std}::cell::Cell::new(0)"),
            _ => format!("const {{ {std}::cell::Cell::new(0) }}"),
        };
        let (depth, guard): (&str, &str) = (&names.thread_local, &names.guard);
        let step =
            |sign: &str| format!("\t\t{depth}.with(|depth| depth.set(depth.get() {sign} 1));");
        [
            format!(
                "{prefix}thread_local! {{\n\tstatic {depth}: {std}::cell::Cell<usize> = {zero};\n}}"
            ),
            format!(
                "/// One open level of the input, which is closed when this is dropped.\n{allow}struct {guard};"
            ),
            format!(
                "{allow}impl {guard} {{\n\tfn enter() -> Self {{\n{}\n\t\t{guard}\n\t}}\n}}",
                step("+")
            ),
            format!(
                "impl Drop for {guard} {{\n\tfn drop(&mut self) {{\n{}\n\t}}\n}}",
                step("-")
            ),
        ]
    }
}

/// The statements that make `call` count. `depth` has the condition that fails, the count and the exit, and `chain` the count and a free name.
pub fn counted_call(
    depth: Option<(&str, &str, &str)>,
    chain: Option<(&str, &str)>,
    call: &str,
) -> String {
    let lines: [Option<String>; 6] = [
        depth.map(|(condition, count, exit)| format!("{}\n{count} += 1;", test(condition, exit))),
        chain.map(|(count, outer)| format!("let {outer} = {count};\n{count} = 0;")),
        Some(format!("let result = {call};")),
        chain.map(|(count, outer)| format!("{count} = {count}.max({outer});")),
        depth.map(|(_, count, _)| format!("{count} -= 1;")),
        Some("result".to_owned()),
    ];
    Vec::from_iter(lines.into_iter().flatten()).join("\n")
}

pub fn test(condition: &str, exit: &str) -> String {
    format!("if {condition} {{\n\treturn {exit};\n}}")
}

/// Whether the item is in the module of `file` itself.
pub fn is_beside(sources: &Sources, item: ItemId, file: FileId) -> bool {
    sources[item].file == file
        && sources
            .ancestors(item)
            .all(|it| sources[it].kind != Kind::Module)
}

/// A function's exit as the macro would spell it, which sees none of the function's variables but the state.
fn in_macro(writer: &Writer<'_>, function: ItemId, state: &str) -> Option<String> {
    let exit: &str = writer.exit(function);
    let variables: Vec<String> = writer.analysis.sources[function].signature()?.names?;
    let mut edits: Edits<'_> = Edits::of(exit);
    for word in identifiers(exit.parse::<TokenStream>().ok()?) {
        if word == state {
            edits.replace(word.span().byte_range(), "$state");
        } else if word == "self" || variables.iter().any(|it| word == it) {
            return None;
        }
    }
    Some(edits.apply())
}
