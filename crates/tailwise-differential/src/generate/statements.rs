//! Statements, each ending in a line break.

use std::ops::RangeInclusive;

use super::Draw;
use super::body::{Body, Kind, Label};
use super::hazards::WRAPPED;
use super::plan::Receiver;
use crate::template::Sort;

impl Body<'_> {
    pub fn statements(&mut self, count: RangeInclusive<usize>) -> String {
        let least: usize = *count.start();
        let count: usize = self.rng.usize(count);
        let mut text: String = String::new();
        for index in 0..count {
            if self.spend(100) || index < least {
                text += &self.statement();
            }
        }
        text
    }

    fn statement(&mut self) -> String {
        loop {
            let statement: Option<String> = match self.rng.u32(..20) {
                0..4 => Some(self.binding()),
                4..9 => self.holder(),
                9..13 => self.effect(),
                13..16 if self.budget > 0 => Some(self.compound()),
                16..18 => self.conditional_break(),
                _ => self.exit(),
            };
            if let Some(statement) = statement {
                return Sort::Statement.mark(statement + "\n");
            }
        }
    }

    fn binding(&mut self) -> String {
        if self.allowed.exits && self.rng.percent(20) {
            let (scrutinee, kind): (String, Kind) = self.optional();
            let outcome: String = self.leaving(Self::outcome);
            return format!(
                "let Some({}) = {scrutinee} else {{\nreturn {outcome};\n}};",
                self.bind(kind)
            );
        }
        let value: String = self.contained(Self::integer);
        match self.rng.u32(..8) {
            0..4 => format!("let {} = {value};", self.bind(Kind::Integer)),
            4..7 => format!(
                "let mut {}: u32 = {value};",
                self.bind(Kind::MutableInteger)
            ),
            _ => format!(
                "let mut {0} = mix({value}, 1).to_string();\n{0}.push('.');",
                self.bind(Kind::Text)
            ),
        }
    }

    /// A statement that leaves a held value in scope, or takes one out of it.
    fn holder(&mut self) -> Option<String> {
        let id: u32 = self.id();
        if !self.allowed.holding {
            let inside: String = self.within(
                |allowed| (allowed.holding, allowed.jumps) = (true, false),
                Self::integer,
            );
            return Some(format!(
                "let held = hold({id});\nheld.with({inside});\ndrop(held);"
            ));
        }
        Some(match self.rng.u32(..20) {
            0..4 => {
                let value: String = self.held();
                format!("let {} = {value};", self.bind(Kind::Movable))
            }
            4..6 => format!("let {} = hold({id});", self.bind(Kind::Pinned)),
            6 => format!("let _held = {};", self.held()),
            7 => format!("let _ = {};", self.held()),
            8 if self.rng.bool() => format!(
                "let {} = if flip({id}) {{ &hold({id}) }} else {{ &(hold({id}), 1).0 }};",
                self.bind(Kind::Reference)
            ),
            8 => format!("let {} = &hold({id});", self.bind(Kind::Reference)),
            9 => {
                let target: String = self.name(&[Kind::Pinned])?;
                format!("let {} = &{target};", self.bind(Kind::Reference))
            }
            10 => format!("let {} = Some(hold({id}));", self.bind(Kind::Optional)),
            11 => format!("let {} = Box::new(hold({id}));", self.bind(Kind::Pinned)),
            18 => format!(
                "let {} = std::pin::pin!(hold({id}));",
                self.bind(Kind::Pinned)
            ),
            12 => format!(
                "let (_, {}) = (hold({id}), hold({id}));",
                self.bind(Kind::Movable)
            ),
            13 => format!("let _late;\nif flip({id}) {{\n_late = hold({id});\n}}"),
            14 => format!(
                "let both = (hold({id}), hold({id}));\ndrop(both.{});",
                self.rng.u32(..2)
            ),
            15 => format!(
                "let mut slot = hold({id});\nslot.get();\nslot = {};\nslot.get();",
                self.held()
            ),
            16 => {
                let (statements, _): (&str, &str) = self.rng.one_of(WRAPPED);
                self.filled(statements).replace("source", "wrapped")
            }
            17 => format!(
                "if flip({id}) {{\ndrop({});\n}}",
                self.take(&[Kind::Movable, Kind::Optional])?
            ),
            _ => format!("drop({});", self.take(&[Kind::Movable, Kind::Optional])?),
        })
    }

    fn effect(&mut self) -> Option<String> {
        self.contained(|body| {
            Some(match body.rng.u32(..14) {
                0 | 1 => format!("{};", body.ticked()),
                2..5 => format!("{} {} {};", body.name(&[Kind::MutableInteger])?, body.rng.one_of(&["=", "^=", "+="]), body.integer()),
                5 | 6 => format!("*{} ^= {};", body.name(&[Kind::Out])?, body.integer()),
                7 | 8 if body.plan.receiver == Receiver::Unique => {
                    body.name(&[Kind::Node])?;
                    format!("let v = {};\nself.set(v);", body.integer())
                }
                9 => format!("assert!({} % 128 != 5, \"at {{}}\", {});", body.operand(), body.ticked()),
                10 => format!("assert_ne!({} % 128, 7);", body.operand()),
                11 => format!("let mut text = String::new();\nwrite!(text, \"{{}}\", {}).unwrap();\ntick(0, weigh(&text));", body.ticked()),
                12 if body.plan.is_async && body.allowed.exits => format!("pause(rare({})).await;", body.id()),
                13 if body.allowed.calls => body.call_statement(),
                _ => return None,
            })
        })
    }

    fn compound(&mut self) -> String {
        self.contained(|body| match body.rng.u32(..8) {
            0 => body.scoped(|body| format!("{{\n{}}}", body.statements(1..=2))),
            1 | 2 => format!(
                "if {} {{\n{}}}",
                body.condition(),
                body.scoped(|body| body.statements(1..=2))
            ),
            _ => {
                let (label, text): (String, String) = body.labelled(true, false, |body| {
                    let id: u32 = body.id();
                    let head: String = match body.rng.u32(..6) {
                        0 | 1 => format!("while again({id})"),
                        2 if body.allowed.holding => format!(
                            "for {} in [hold({id}), hold({id})]",
                            body.bind(Kind::Movable)
                        ),
                        3 if body.allowed.holding => {
                            format!("while let (true, _) = (again({id}), hold({id}).get())")
                        }
                        _ => format!("for {} in 0..pick({id}, 3)", body.bind(Kind::Integer)),
                    };
                    format!("{head} {{\n{}}}", body.statements(1..=2))
                });
                label + &text
            }
        })
    }

    /// A `break` or `continue`, to any label within reach.
    pub fn conditional_break(&mut self) -> Option<String> {
        // Labels repeat, and a nearer one hides a farther one.
        let first: usize = self
            .allowed
            .first_label
            .max(self.labels.len().saturating_sub(4));
        let index: usize = self.rng.choice(first..self.labels.len())?;
        let Label {
            name,
            is_loop,
            takes_value,
            ..
        } = self.labels[index];
        let is_bare: bool = is_loop && index + 1 == self.labels.len() && self.rng.bool();
        self.labels[index].is_used |= !is_bare;
        let label: String = if is_bare {
            String::new()
        } else {
            format!(" {name}")
        };
        let id: u32 = self.id();
        let jump: String = match (is_loop && self.rng.percent(40), takes_value) {
            (true, _) => format!("continue{label}"),
            (false, true) => format!("break{label} {}", self.operand()),
            (false, false) => format!("break{label}"),
        };
        Some(format!("if flip({id}) {{\n{jump};\n}}\n"))
    }

    fn exit(&mut self) -> Option<String> {
        let id: u32 = self.id();
        if self.rng.percent(10) {
            return Some(format!("if rare({id}) {{\npanic!(\"at {{n}}\");\n}}"));
        }
        let question: &str = if self.allowed.jumps && self.rng.bool() {
            "flip"
        } else {
            "rare"
        };
        (self.allowed.exits).then(|| {
            format!(
                "if {question}({id}) {{\nreturn {};\n}}",
                self.leaving(Self::outcome)
            )
        })
    }
}
