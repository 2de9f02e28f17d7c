//! Puts a run's values into the templates, which gives the whole expression at any step.

use super::instrument::Templates;
use super::template::{Argument, Piece, Template};
use crate::parsed::{Function, Source};
use crate::scratch::recording::{Child, Node, Recording, Step};

/// These stand for the active call while an expression is written. No value has a control character.
const HOLE: char = '\u{1}';
const OPERAND_HOLE: char = '\u{2}';

/// How many waiting callers a line shows. The probe reports no more.
const MOST_WAITING: usize = 32;

pub struct Evaluation<'a> {
    pub source: &'a Source,
    pub recording: &'a Recording,
    pub templates: &'a Templates,
}

/// The whole expression, around the part that has just changed.
#[derive(serde::Serialize)]
pub struct Line {
    pub before: String,
    pub focus: String,
    pub after: String,
}

impl Evaluation<'_> {
    /// Whether every call was made from a template.
    pub fn has_expressions(&self) -> bool {
        !self.recording.is_irregular
            && self
                .calls()
                .all(|node| self.templates.contains_key(&node.function))
    }

    /// The first calls of the run.
    pub fn calls(&self) -> impl Iterator<Item = &Node> {
        self.recording
            .calls
            .first
            .iter()
            .filter_map(|&(_, id)| self.recording.node(id))
    }

    /// A call with its arguments.
    pub fn label(&self, function: usize, arguments: &[String]) -> String {
        let function: &Function = &self.source.functions[function];
        match arguments
            .split_first()
            .filter(|_| function.item.sig.receiver().is_some())
        {
            Some((receiver, others)) => {
                format!("{receiver}.{}({})", function.name(), others.join(", "))
            }
            None => format!("{}({})", function.name(), arguments.join(", ")),
        }
    }

    /// There is no line for the value of a call that did not return.
    pub fn line(&self, step: Step, node: &Node) -> Option<Line> {
        let (focus, mut is_compound): (String, bool) = match (step, self.template(node)) {
            (Step::Call, _) => (self.label(node.function, &node.arguments), false),
            (Step::Expand, Some(template)) => (
                self.fill(&template.pieces, node, None),
                template.is_compound,
            ),
            _ => (node.result.clone()?, false),
        };
        let mut line: Line = Line {
            before: String::new(),
            focus,
            after: String::new(),
        };
        let mut waiting: Option<(usize, usize)> = node.waiting;
        for _ in 0..MOST_WAITING {
            let Some((id, site)) = waiting else { break };
            let caller: &Node = self.recording.node(id)?;
            let template: &Template = self.template(caller)?;
            let text: String = self.fill(&template.pieces, caller, caller.child_at(site));
            let (before, after): (&str, &str) = text.split_once([HOLE, OPERAND_HOLE])?;
            let [open, close]: [&str; 2] = if is_compound && text.contains(OPERAND_HOLE) {
                ["(", ")"]
            } else {
                ["", ""]
            };
            line.before = format!("{before}{open}{}", line.before);
            line.after = format!("{}{close}{after}", line.after);
            (waiting, is_compound) = (caller.waiting, template.is_compound);
        }
        if waiting.is_some() {
            line.before.insert_str(0, "… ");
            line.after.push_str(" …");
        }
        Some(line)
    }

    fn template(&self, node: &Node) -> Option<&Template> {
        let site: usize = node.children.first()?.site;
        self.templates
            .get(&node.function)?
            .iter()
            .find(|template| template.sites.contains(&site))
    }

    /// The pieces as they stand while `active` runs, or before any of the node's calls has started.
    /// What the run never evaluated stays as it was written.
    fn fill(&self, pieces: &[Piece], node: &Node, active: Option<&Child>) -> String {
        let piece = |piece: &Piece| -> String {
            match piece {
                Piece::Text(text) => text.clone(),
                Piece::Leaf { index, written } => node
                    .leaves
                    .iter()
                    .find(|(leaf, _)| leaf == index)
                    .map_or(written, |(_, value)| value)
                    .clone(),
                Piece::Call {
                    site,
                    callee,
                    is_operand,
                    arguments,
                } => match (node.child_at(*site), active) {
                    (Some(child), Some(active)) if child.id == active.id => {
                        String::from(if *is_operand { OPERAND_HOLE } else { HOLE })
                    }
                    (Some(child), Some(active)) if child.id < active.id => {
                        child.result.clone().unwrap_or_else(|| "_".to_owned())
                    }
                    (child, _) => {
                        let value = |(index, argument): (usize, &Argument)| match argument {
                            Argument::Nested(pieces) => self.fill(pieces, node, active),
                            Argument::Plain(written) => child
                                .and_then(|it| it.arguments.get(index))
                                .unwrap_or(written)
                                .clone(),
                        };
                        let values: Vec<String> = arguments.iter().enumerate().map(value).collect();
                        self.label(child.map_or(*callee, |child| child.function), &values)
                    }
                },
            }
        };
        pieces.iter().map(piece).collect()
    }
}
