//! What a report says of a chain that does not fit: what is large in it, and what else is on its stack.

use tailwise_analysis::stacks::{Chain, Role, SizedBy, Start, Taker};
use tailwise_program::model::memory::Place;
use tailwise_program::source::Site;
use tailwise_program::units::grouped;

use super::Report;
use super::marks::Mark;
use crate::large::{self, Thing, ThingKind};

impl Report<'_> {
    pub(super) fn things(&self) -> Vec<Thing> {
        self.finding
            .chain
            .iter()
            .flat_map(|it| large::in_chain(self.analysis, it))
            .collect()
    }

    /// Those of the things in the workspace.
    pub(super) fn thing_marks(&self) -> Vec<Mark> {
        let mut marks: Vec<Mark> = Vec::new();
        for thing in self.things() {
            let mark = |site: Option<Site>, label: String| Mark {
                site,
                function: thing.within.clone(),
                label,
            };
            marks.push(mark(
                self.site_at(thing.place.as_ref(), thing.name.as_deref()),
                thing.text(),
            ));
            if let (Some(name), Some(_)) = (&thing.name, &thing.awaited) {
                marks.push(mark(
                    self.site_at(thing.awaited.as_ref(), Some("await")),
                    format!("`{name}` is held across this `.await`"),
                ));
            }
        }
        marks
    }

    pub(super) fn chain_notes(&self, chain: &Chain) -> Vec<String> {
        let mut notes: Vec<String> = Vec::new();
        for thing in self
            .things()
            .iter()
            .filter(|it| self.site_at(it.place.as_ref(), None).is_none())
        {
            let place: String = (thing.file.as_ref().zip(thing.line))
                .map_or(String::new(), |(file, line)| format!(" at {file}:{line}"));
            notes.push(format!("in {}{place}, {}", thing.package, thing.text()));
        }
        for frame in chain.frames.iter().filter(|it| {
            self.analysis.sized()[it.node].definition.is_none() && chain.levels.is_none()
        }) {
            let package: String = large::package_of(
                self.analysis,
                large::crate_of(&self.analysis.sized()[frame.node]),
            );
            let name: String = large::function_name(self.analysis, frame.node);
            notes.extend((!package.is_empty()).then(|| {
                format!(
                    "the frame of `{name}`, in {package}, takes {} bytes",
                    grouped(frame.frame)
                )
            }));
        }
        notes.extend(chain.levels.iter().map(|it| {
            format!(
                "`{}` can go {} levels deep, of {} bytes each",
                large::function_name(self.analysis, it.largest),
                it.depth,
                grouped(it.level)
            )
        }));
        notes.extend(chain.in_cps.map(|it| {
            format!(
                "{} of those bytes are for the levels that `#[cps]` runs on the stack",
                grouped(it)
            )
        }));
        notes.extend(chain.start.iter().flat_map(|it| self.stack_notes(it)));
        notes
    }

    fn stack_notes(&self, start: &Start) -> Vec<String> {
        let mut notes: Vec<String> = Vec::from_iter(match (start.sized_by, start.role) {
            (SizedBy::Builder, Role::Task) => {
                Some("that is the size which the executor's builder gives its threads".to_owned())
            }
            (SizedBy::Builder, _) => {
                Some("that is the size which the thread's builder gives it".to_owned())
            }
            (SizedBy::Target, _) => {
                Some("that is the size of the main thread's stack on this target".to_owned())
            }
            (SizedBy::Linker, _) => Some("that is the size which the linker is given".to_owned()),
            (SizedBy::Default | SizedBy::Setting, _) => None,
        });
        for share in start
            .shares
            .iter()
            .filter(|it| Some(100 * it.bytes) > start.size)
        {
            let (bytes, taker): (String, String) = (
                grouped(share.bytes),
                crate::stack::taker_name(self.analysis, &share.taker),
            );
            if !matches!(share.taker, Taker::ThreadLocals(_))
                || self
                    .things()
                    .iter()
                    .all(|it| it.kind != ThingKind::ThreadLocal)
            {
                notes.push(format!("{bytes} of those bytes are for {taker}"));
            }
        }
        notes
    }

    /// `word` on the line of a place in the workspace, or else what is at its column.
    fn site_at(&self, place: Option<&Place>, word: Option<&str>) -> Option<Site> {
        let (place, sources) = (place?, &self.analysis.sources);
        let file = sources.file_at(&place.file)?;
        let line: std::ops::Range<usize> = sources[file].line_bytes(place.line)?;
        let text: &str = &sources[file].text[line.clone()];
        let column = |byte: usize| text.char_indices().take_while(|it| it.0 <= byte).count() as u32;
        let words = word.into_iter().flat_map(|it| text.match_indices(it));
        let mut found = words.filter_map(|(at, word)| {
            sources[file]
                .word_at(place.line, column(at))
                .filter(|it| sources[file].text[it.clone()] == *word)
        });
        let at_column = || {
            sources[file].word_at(
                place.line,
                place
                    .column
                    .checked_sub(1)
                    .map_or(0, |it| column(it as usize)),
            )
        };
        Some(Site {
            file,
            bytes: found.next().or_else(at_column)?,
        })
    }
}
