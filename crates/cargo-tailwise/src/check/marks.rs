//! The places in the source that a report points at, each with what happens there.

use tailwise_analysis::bounds::Line;
use tailwise_analysis::cycles::{Link, Member};
use tailwise_analysis::graph::{Definition, Means, Role};
use tailwise_program::source::{FileId, Site, SourceFile};
use tailwise_program::units::{counted, grouped};

use super::Report;
use super::wording::{MAX_NEW_CALLS, names};
use crate::checked::Checked;

/// A chain with no more functions than this is shown whole.
const MAX_STEPS: usize = 4;

pub(super) struct Mark {
    /// A dependency's source is not shown.
    pub site: Option<Site>,
    /// The function that it is in.
    pub function: String,
    /// That of a function's name is empty.
    pub label: String,
}

/// A place as people count: the file from the workspace's root, and lines and characters from 1.
pub(super) struct Place {
    pub file: String,
    pub line: u32,
    pub column: usize,
    pub end_column: usize,
}

impl Report<'_> {
    /// The way from the user's code to a dependency's cycle, and then the way round.
    pub(super) fn flow(&self) -> Vec<Mark> {
        let mut marks: Vec<Mark> = Vec::new();
        let approach: &[(Member, Link)] = &self.finding.approach;
        for (index, step) in approach.iter().enumerate() {
            let label: String = match approach.get(index + 1) {
                Some((callee, _)) => label(self.analysis, callee, &step.1),
                None => format!("leads to {}", names(self.analysis, &self.subjects()[..1])),
            };
            self.add_step(&mut marks, step, label);
        }
        let steps: &[(Member, Link)] = &self.route().steps;
        for (index, step @ (member, link)) in steps.iter().enumerate() {
            let callee: &Member = &steps[(index + 1) % steps.len()].0;
            let is_async: bool = self.analysis.definitions[member.definition].is_async;
            if !self.finding.is_cycle() {
                // Of a long chain, the frames that take next to nothing would hide the others.
                if steps.len() > MAX_STEPS && link.bytes < self.route().bytes.map(|it| it / 100) {
                    continue;
                }
                let bytes: String = grouped(link.bytes.unwrap_or(0));
                self.add_step(
                    &mut marks,
                    step,
                    format!("takes {bytes} bytes{}", through(link, "with")),
                );
            // An `async fn` leads to its own coroutine, which is no call.
            } else if !is_async
                || link.site.is_some()
                || callee.definition != member.definition
                || member.is_drop
            {
                self.add_step(&mut marks, step, label(self.analysis, callee, link));
            }
        }
        marks
    }

    /// What a snippet shows: the new calls first, then the evidence, and each place once.
    pub(super) fn marks(&self) -> Vec<Mark> {
        let definitions = &self.analysis.definitions;
        let mut marks: Vec<Mark> = Vec::new();
        for call in self.new_calls.iter().take(MAX_NEW_CALLS) {
            let (caller, callee) = (&definitions[call.caller], &definitions[call.callee].name);
            marks.push(Mark {
                site: call
                    .site
                    .clone()
                    .or_else(|| caller.site(&self.analysis.sources)),
                function: caller.name.clone(),
                label: match call.allowed {
                    0 => format!("this call to `{callee}` is new"),
                    count => {
                        format!("one call to `{callee}` is new: the baseline has only {count} here")
                    }
                },
            });
        }
        marks.extend(self.evidence().into_iter().map(|it| Mark {
            site: self.site_of(it.line),
            function: it.line.function.clone(),
            label: it.label,
        }));
        marks.extend(self.thing_marks());
        let mut flow: Vec<Mark> = self.flow();
        // The functions that one derive writes share a place.
        flow.sort_by_key(|it| Some(&*it.function) != self.blamed());
        marks.extend(flow);
        let mut seen: rustc_hash::FxHashSet<Site> = Default::default();
        marks.retain(|mark| mark.site.clone().is_some_and(|site| seen.insert(site)));
        marks
    }

    /// For a chain, the function that takes most of it.
    fn blamed(&self) -> Option<&str> {
        let first = self
            .finding
            .members
            .first()
            .filter(|_| !self.finding.is_cycle());
        first.map(|&id| &*self.analysis.definitions[id].name)
    }

    /// That of a line in the workspace.
    pub(super) fn site_of(&self, line: &Line) -> Option<Site> {
        let file: FileId = self.analysis.sources.file_at(&line.file)?;
        Some(Site {
            file,
            bytes: self.analysis.sources[file].word_at(line.line, line.column)?,
        })
    }

    /// The one place that stands for it. Without one in the source, that is the manifest.
    pub(super) fn place(&self) -> Place {
        let marks: Vec<Mark> = self.marks();
        let mark: Option<&Mark> = marks
            .iter()
            .find(|it| Some(&*it.function) == self.blamed())
            .or(marks.first());
        match mark.and_then(|mark| mark.site.as_ref()) {
            Some(site) => Place::of(self.analysis, site),
            None => Place {
                file: "Cargo.toml".to_owned(),
                line: 1,
                column: 1,
                end_column: 1,
            },
        }
    }

    fn add_step(&self, marks: &mut Vec<Mark>, (member, link): &(Member, Link), label: String) {
        let sources = &self.analysis.sources;
        let caller: &Definition = &self.analysis.definitions[member.definition];
        let own_site: Option<Site> = caller.site(sources);
        let site: Option<Site> = match &caller.role {
            _ if !self.finding.is_cycle() => None,
            Role::Derived(item, of_trait) => {
                let standard = self.analysis.derives.get(*item, of_trait);
                (standard.map(|it| it.written.clone()))
                    .or_else(|| sources[*item].derive_of(of_trait))
                    .map(|(_, bytes)| Site {
                        file: sources[*item].file,
                        bytes,
                    })
            }
            _ => link.site.clone(),
        };
        let mut add = |site: Option<Site>, label: String| {
            let function: String = caller.name.clone();
            marks.push(Mark {
                site,
                function,
                label,
            });
        };
        add(site.or(own_site.clone()), label);
        if !caller.is_closure() {
            add(own_site, String::new());
        }
    }
}

impl Place {
    pub fn of(analysis: &Checked, site: &Site) -> Self {
        let file: &SourceFile = &analysis.sources[site.file];
        let line: u32 = file.line_of(site.bytes.start);
        let bytes: std::ops::Range<usize> = file.line_bytes(line).unwrap_or_default();
        let column = |byte: usize| {
            file.text[bytes.start..byte.clamp(bytes.start, bytes.end)]
                .chars()
                .count()
                + 1
        };
        Self {
            file: analysis.workspace.relative(&file.path),
            line,
            column: column(site.bytes.start),
            end_column: column(site.bytes.end),
        }
    }

    /// GitHub counts paths from the repository's root, which need not be the workspace's.
    pub fn in_repository(&self, analysis: &Checked) -> String {
        let repository: Option<std::ffi::OsString> = std::env::var_os("GITHUB_WORKSPACE");
        let path: std::path::PathBuf = analysis.workspace.root.join(&self.file);
        match repository.and_then(|root| path.strip_prefix(root).ok()) {
            Some(inside) => analysis.workspace.relative(inside),
            None => self.file.clone(),
        }
    }
}

fn label(analysis: &Checked, callee: &Member, link: &Link) -> String {
    let definition: &Definition = &analysis.definitions[callee.definition];
    let action: String = match definition.role {
        Role::DropGlue(_) => format!("drops {}", names(analysis, &[callee.definition])),
        Role::Closure(_) if definition.is_async => "polls the block".to_owned(),
        Role::Closure(_) if callee.is_drop => "drops the closure".to_owned(),
        Role::Closure(_) => "runs the closure".to_owned(),
        _ => format!("calls `{}`", definition.name),
    };
    let means: &str = match link.means {
        Means::Pointer => " by a function pointer",
        Means::Object => " on a trait object",
        Means::Name | Means::Format => "",
    };
    format!("{action}{means}{}", through(link, "through"))
}

fn through(link: &Link, word: &str) -> String {
    match link.folded.len() {
        0 => String::new(),
        count => format!(", {word} {}", counted(count, "library frame")),
    }
}
