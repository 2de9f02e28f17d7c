//! The lines under the source: the remedy that `check` names too, and what else fits.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use quote::ToTokens;
use tailwise_analysis::choice;
use tailwise_analysis::graph::calls_of;
use tailwise_program::model::mir::Body;
use tailwise_program::read::mir;
use tailwise_program::source::{Item, Kind, Sources, Std};
use tailwise_syntax::Lowering;
use tailwise_syntax::analysis::{Pending, Position, shapes};

use crate::inspect::attribute::{self, Attribute, Placement, Written};
use crate::inspect::fitting::{Fitting, Refusal};
use crate::inspect::recursion::{Group, Recursive};
use crate::parsed::{Function, Source};
use crate::scratch::Scratch;

pub(super) struct Advisor<'a> {
    source: &'a Source,
    pub fitting: Fitting<'a>,
    /// The plain crate's MIR, if a loop fits somewhere and the crate compiles.
    bodies: Option<Vec<Body>>,
    can_grow: bool,
}

impl<'a> Advisor<'a> {
    /// Tries each attribute that the advice on `groups` can mention.
    pub fn new(source: &'a Source, scratch: &'a Scratch, groups: &[&'a Group]) -> Result<Self> {
        let root: Sources = Sources::of_texts([scratch.root_text()?]);
        let mut advisor: Self = Self {
            source,
            fitting: Fitting::new(source, scratch),
            bodies: None,
            can_grow: Std::of_root(root.first_file(), |it| scratch.has_feature(it)) != Std::Never,
        };
        advisor.fitting.attempt(&Attribute::LOOPS, groups)?;
        let has_loop: bool = !(advisor.fitting.placements(Attribute::Tailrec, groups)).is_empty();
        if has_loop && advisor.fitting.unchecked.is_none() {
            let plain: String = attribute::plain(source).apply();
            let path: PathBuf = scratch.mir(&plain)?.or_fail(&scratch.does_not_compile())?;
            advisor.bodies = Some(mir::read(fs::read(path)?.as_slice())?);
        }
        for attribute in [Attribute::DropEarly, Attribute::Deep, Attribute::Cps] {
            let mut wanted: Vec<&Group> = groups.to_vec();
            wanted.retain(|group| advisor.needs(group, attribute));
            advisor.fitting.attempt(&[attribute], &wanted)?;
        }
        Ok(advisor)
    }

    fn needs(&self, group: &Group, attribute: Attribute) -> bool {
        let has_loop: bool = self
            .fitting
            .cheapest(group)
            .is_some_and(|(it, _)| it.is_loop());
        match attribute {
            _ if group
                .written(self.source)
                .is_some_and(|it| it.attribute == attribute) =>
            {
                true
            }
            Attribute::DropEarly => !has_loop && group.sites().all(|site| site.is_tail()),
            Attribute::Cps => !has_loop || self.remedy(group).is_none(),
            _ => self.remedy(group).is_none(),
        }
    }

    /// The attribute that `check` names, and `fix` puts.
    fn remedy(&self, group: &Group) -> Option<Attribute> {
        let attribute = |lowering: Lowering| match lowering {
            Lowering::Tailrec => Attribute::Tailrec,
            Lowering::Deep => Attribute::Deep,
            _ => Attribute::Cps,
        };
        let fits = |lowering: Lowering| -> bool {
            match (lowering, self.fitting.placement(group, attribute(lowering))) {
                (_, None | Some(Placement::NewModule)) => false,
                (Lowering::Tailrec, _) => group.members.iter().all(|it| self.only_jumps(group, it)),
                (Lowering::Deep, _) => self.can_grow,
                _ => true,
            }
        };
        choice::first_fit(fits).map(attribute)
    }

    /// Whether nothing at all, not even freeing a `String`, follows a member's calls in any build.
    fn only_jumps(&self, group: &Group, member: &Recursive) -> bool {
        let function: &Function = &self.source.functions[member.function];
        let is_own = |body: &&Body| -> bool {
            let path: String = body.names.join("::");
            let is_named = |long: &str, short| format!("::{long}").ends_with(&format!("::{short}"));
            let line = |block: &Item| self.source.items.first_file().line_of(block.head);
            (is_named(&path, &function.path) || is_named(&function.path, &path))
                && (self
                    .source
                    .block_of(member.function)
                    .zip(body.in_impl.as_ref()))
                .is_none_or(|(block, place)| line(block) == place.line)
        };
        let is_member = |name: &str| {
            group
                .functions()
                .any(|it| self.source.functions[it].name() == name)
        };
        let jumps = |bodies: &Vec<Body>| -> usize {
            let calls = bodies
                .iter()
                .filter(is_own)
                .flat_map(|body| calls_of(body.code()));
            calls
                .filter(|it| {
                    it.is_tail
                        && (is_member(it.callee.name())
                            || group.has_table() && it.callee.name().is_empty())
                })
                .count()
        };
        !choice::varies_with_cfg(&function.item.block.to_token_stream())
            && (self.bodies.as_ref()).is_none_or(|bodies| jumps(bodies) >= member.sites.len())
    }

    /// Each line with its heading.
    pub fn lines(&self, group: &Group, is_tail: bool) -> Vec<(String, String)> {
        let refusal = |attribute: Attribute| -> Option<&Refusal> {
            self.fitting
                .verdict(group, attribute)?
                .as_ref()
                .err()?
                .first()
        };
        let written: Option<Written> = group.written(self.source);
        // The verdicts are those of the attributes without further options.
        let fault: Option<&Refusal> = (written.as_ref())
            .filter(|it| it.options.to_string() == it.attribute.options().to_string())
            .and_then(|it| refusal(it.attribute));
        let items: &Sources = &self.source.items;
        let has_grow: bool = (group.functions().map(|it| self.source.functions[it].id))
            .flat_map(|id| items.ancestors(id).flat_map(|it| items[it].attributes()))
            .any(|it| shapes::ends_with(it.path(), &["grow"]));
        let as_written: String = match &written {
            Some(written) => {
                let text: &str = &self.source.text[written.bytes.clone()];
                match fault {
                    Some(refusal) => format!("{text} does not compile: {}", refusal.cause),
                    None => format!("{text} leaves {}", cost(written.attribute)),
                }
            }
            None if has_grow => "#[grow] leaves O(depth) stack, on the large one".to_owned(),
            None if is_tail => "O(depth) stack, as Rust does not promise to reuse the frame".into(),
            None => "O(depth) stack".to_owned(),
        };
        let working: Option<Attribute> = (written.as_ref().map(|it| it.attribute))
            .filter(|_| fault.is_none())
            .or(has_grow.then_some(Attribute::Deep));
        let mut lines: Vec<(String, String)> = vec![("as written".to_owned(), as_written)];
        let mut offer = |heading: &str, attribute: Attribute| -> Option<Attribute> {
            let place: String = self.place(group, attribute)?;
            let condition: String = attribute
                .condition()
                .map_or(String::new(), |it| format!(", {it}"));
            let text: String = format!("{}{place} leaves {}", attribute.in_full(), cost(attribute));
            match working {
                None => lines.push((format!("{heading}{condition}"), text)),
                // It needs no remedy.
                Some(own) if attribute < own => lines.push((format!("cheaper{condition}"), text)),
                Some(_) => {}
            }
            Some(attribute)
        };
        let remedy: Option<Attribute> = self.remedy(group).and_then(|it| offer("remedy", it));
        let heading: &str = if remedy.is_some() {
            "cheaper"
        } else {
            "by hand"
        };
        let as_loop: Option<Attribute> =
            (Attribute::LOOPS.into_iter().chain([Attribute::DropEarly])).find_map(|it| {
                remedy
                    .filter(|&remedy| remedy == it)
                    .or_else(|| offer(heading, it))
            });
        let needs_heap: bool = as_loop.is_none_or(|it| it == Attribute::DropEarly);
        let on_heap: Option<Attribute> = match remedy {
            Some(Attribute::Deep) if needs_heap => offer("for wasm and no_std", Attribute::Cps),
            None if needs_heap => offer(heading, Attribute::Cps),
            _ => None,
        };
        let (heading, near_miss): (&str, Option<Attribute>) = match remedy.or(on_heap) {
            _ if as_loop.or(working).is_some() => ("", None),
            Some(_) => ("does not fit", tempting(group)),
            None if self.can_grow => ("nothing fits", Some(Attribute::Deep)),
            None => ("nothing fits without std", Some(Attribute::Cps)),
        };
        if let Some(attribute) =
            near_miss.filter(|&it| written.is_none_or(|own| own.attribute != it))
            && let Some(refusal) = refusal(attribute)
        {
            lines.push((
                heading.to_owned(),
                format!("{attribute}: {}", refusal.cause),
            ));
        }
        if self.fitting.unchecked.is_some() {
            let doubt: &str = "types may yet show a pending destructor, or refuse the attribute";
            lines.push(("unchecked".to_owned(), doubt.to_owned()));
        }
        lines
    }

    /// Where the attribute goes, if it fits.
    fn place(&self, group: &Group, attribute: Attribute) -> Option<String> {
        Some(match self.fitting.placement(group, attribute)? {
            Placement::EachFunction if group.members.len() == 1 => String::new(),
            Placement::EachFunction => " on one function of each cycle".to_owned(),
            Placement::NewModule => " on a `mod` around them".to_owned(),
            Placement::Around(scope) => {
                let block: &Item = &self.source.items[scope];
                match &block.header {
                    Some((Some(of_trait), owner)) => format!(" on `impl {of_trait} for {owner}`"),
                    Some((None, owner)) => format!(" on `impl {owner}`"),
                    None if block.kind == Kind::Trait => format!(" on `trait {}`", block.name),
                    None => format!(" on `mod {}`", block.name),
                }
            }
        })
    }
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
        Attribute::Tailrec | Attribute::Accumulate | Attribute::DropEarly => {
            "O(1) stack and no heap"
        }
        Attribute::Tabulate => "O(1) stack and no heap, and runs once for each value",
        Attribute::Deep => "O(depth) stack, grown on demand, and no heap",
        Attribute::Cps => "O(1) stack and O(depth) heap",
    }
}
