//! Expressions of type `u32`, `bool` and `Held`.

use super::Draw;
use super::body::{Body, Kind};
use super::plan::{Generics, Host, Returns};
use crate::template::{FRAGMENT, Sort};

/// An expression, and whether it can be an operand without parentheses.
type Form = (String, bool);

/// Held values that no plain call makes. `#` stands for an id.
const TEMPORARIES: [&str; 12] = [
    "(Maker + #)",
    "(-Maker)",
    "made!(#)",
    "CONSTANT",
    "({ hold(#) })",
    "(if flip(#) { hold(#) } else { hold(0) })",
    "[hold(#)][0]",
    "(hold(#), 1).0",
    "vec![hold(#)][0]",
    "(&hold(#))",
    "(Box::new(hold(#)) as Box<Held>)",
    "Shelf(hold(#)).into_held()",
];

impl Body<'_> {
    pub fn integer(&mut self) -> String {
        Sort::Integer.mark(self.form().0)
    }

    pub fn operand(&mut self) -> String {
        Sort::Integer.mark(match self.form() {
            (text, true) => text,
            (text, false) => format!("({text})"),
        })
    }

    /// An integer that is no place, for a macro to borrow.
    pub fn ticked(&mut self) -> String {
        format!("tick({}, {})", self.id(), self.integer())
    }

    fn form(&mut self) -> Form {
        if self.allowed.calls && self.rng.percent(if self.calls_next { 12 } else { 35 }) {
            return self.call_for_integer();
        }
        if self.plan.is_in_macro && self.rng.percent(30) {
            return (format!("{} * 5", FRAGMENT[0]), false);
        }
        if !self.spend(50) {
            return (self.leaf(), true);
        }
        loop {
            let form: Option<Form> = match self.rng.u32(..10) {
                0..3 => self.operation(),
                3..6 => self.control(),
                6..8 => self.temporary(),
                _ => self.indirection(),
            };
            if let Some(form) = form {
                return form;
            }
        }
    }

    fn leaf(&mut self) -> String {
        use Kind::*;
        let readable: [Kind; 14] = [
            Integer,
            MutableInteger,
            Text,
            Movable,
            Pinned,
            Reference,
            Optional,
            Carried,
            Slice,
            Out,
            Generic,
            GenericOwner,
            Node,
            Owner,
        ];
        let variable = self.variable(&readable).filter(|_| self.rng.percent(75));
        let Some(variable) = variable else {
            return match self.rng.u32(..4) {
                0 if self.plan.generics == Generics::Constant => "K".to_owned(),
                0 | 1 => format!("{}u32", self.rng.u32(..20)),
                _ => format!("tick({}, n)", self.id()),
            };
        };
        let name: String = variable.name;
        match variable.kind {
            Integer | MutableInteger => name,
            Text => format!("weigh(&{name})"),
            Optional => format!("u32::from({name}.is_some())"),
            GenericOwner => format!("u32::from({name}.is_some())"),
            Slice => format!("{name}[0]"),
            Out => format!("mix(*{name}, 1)"),
            Node if self.plan.host != Host::TraitDefault && self.rng.bool() => "self.v".to_owned(),
            Node | Owner if self.rng.percent(20) => "weigh(&format!(\"{self:?}\"))".to_owned(),
            _ => format!("{name}.get()"),
        }
    }

    fn operation(&mut self) -> Option<Form> {
        Some(match self.rng.u32(..12) {
            0..3 => (self.ticked(), true),
            3..5 => (format!("mix({}, {})", self.integer(), self.integer()), true),
            5..8 => (
                format!(
                    "{} {} {}",
                    self.operand(),
                    self.rng.one_of(&["^", "+", "|"]),
                    self.operand()
                ),
                false,
            ),
            8 => (
                format!("{}.wrapping_sub({}) % 1000", self.operand(), self.integer()),
                false,
            ),
            9 => (
                format!("{} / ({} % 64)", self.operand(), self.ticked()),
                false,
            ),
            10 => (
                format!(
                    "[{}, {}][{} as usize % 2]",
                    self.integer(),
                    self.integer(),
                    self.operand()
                ),
                true,
            ),
            _ => match self.returns() {
                _ if !self.allowed.exits => return None,
                Returns::Option | Returns::OptionalNumber => {
                    (format!("maybe({})?", self.id()), true)
                }
                Returns::Result | Returns::FallibleNumber | Returns::LoudList
                    if self.allowed.holding =>
                {
                    (format!("attempt({})?", self.id()), true)
                }
                _ => return None,
            },
        })
    }

    fn control(&mut self) -> Option<Form> {
        let text: String = match self.rng.u32(..8) {
            0..5 => self.choice(&mut |body| body.integer()),
            5 => {
                self.scoped(|body| format!("{{\n{}{}\n}}", body.statements(1..=2), body.integer()))
            }
            6 => {
                let (label, inside): (String, String) = self.labelled(false, true, |body| {
                    format!(
                        "{}{}{}",
                        body.statements(0..=1),
                        body.conditional_break().unwrap_or_default(),
                        body.integer()
                    )
                });
                format!("{label}{{\n{inside}\n}}")
            }
            _ => {
                let (label, inside): (String, String) = self.labelled(true, true, |body| {
                    // A `continue` in the value could keep the loop from ever ending.
                    let reach: usize = body.labels.len();
                    let value: String =
                        body.within(|allowed| allowed.first_label = reach, Self::operand);
                    format!(
                        "if !again({}) {{\nbreak {value};\n}}\n{}",
                        body.id(),
                        body.statements(1..=2)
                    )
                });
                format!("{label}loop {{\n{inside}}}")
            }
        };
        Some((text, false))
    }

    /// An `if`, `if let` or `match` whose branches end in what `end` generates.
    pub fn choice(&mut self, end: &mut dyn FnMut(&mut Self) -> String) -> String {
        let mut block =
            |body: &mut Self| format!("{{\n{}{}\n}}", body.statements(0..=1), end(body));
        match self.rng.u32(..10) {
            0..4 => {
                let condition: String = self.contained(Self::condition);
                let [yes, no] = self.branches(|body, _| block(body));
                format!("if {condition} {yes} else {no}")
            }
            4..7 => {
                if self.allowed.holding && self.rng.percent(15) {
                    let id: u32 = self.id();
                    let [yes, no] = self.branches(|body, index| match index {
                        0 => format!(
                            "Ok({}) = attempt({id}) {}",
                            body.bind(Kind::Integer),
                            block(body)
                        ),
                        _ => block(body),
                    });
                    return format!("if let {yes} else {no}");
                }
                let (scrutinee, kind): (String, Kind) = self.optional();
                let is_match: bool = self.rng.bool();
                let [yes, no] = self.branches(|body, index| match (index, is_match) {
                    (0, true) => format!("Some({}) => {}", body.bind(kind), block(body)),
                    (0, false) => {
                        format!("Some({}) = {scrutinee} {}", body.bind(kind), block(body))
                    }
                    _ => block(body),
                });
                if is_match {
                    format!("match {scrutinee} {{\n{yes}\nNone => {no}\n}}")
                } else {
                    format!("if let {yes} else {no}")
                }
            }
            _ => {
                let scrutinee: String = if self.rng.bool() {
                    format!("pick({}, 3)", self.id())
                } else {
                    format!("{} % 3", self.operand())
                };
                let [first, second, last] = self.branches(|body, index| match index {
                    0 => format!("0 => {},", end(body)),
                    1 if body.rng.bool() => {
                        format!(
                            "{} if {} => {},",
                            body.bind(Kind::Integer),
                            body.repeated(Self::condition),
                            end(body)
                        )
                    }
                    1 => String::new(),
                    _ => format!("_ => {},", end(body)),
                });
                format!("match {scrutinee} {{\n{first}\n{second}\n{last}\n}}")
            }
        }
    }

    /// An `Option`, and what it holds.
    pub fn optional(&mut self) -> (String, Kind) {
        if self.allowed.holding {
            if let Some(name) = self.take(&[Kind::Optional]) {
                return (name, Kind::Movable);
            }
            match self.rng.u32(..4) {
                0 => return (format!("hold({}).maybe()", self.id()), Kind::Integer),
                1 => return (format!("attempt({}).err()", self.id()), Kind::Movable),
                _ => {}
            }
        }
        match self.rng.bool() {
            true => (format!("maybe({})", self.id()), Kind::Integer),
            false => (format!("{}.checked_sub(9)", self.operand()), Kind::Integer),
        }
    }

    pub fn temporary(&mut self) -> Option<Form> {
        let text: String = match self.rng.u32(..6) {
            0 => format!(
                "{}.with({})",
                self.name(&[Kind::Pinned, Kind::Reference])?,
                self.integer()
            ),
            _ if !self.allowed.holding => return None,
            1 if self.rng.percent(25) => format!(
                "u32::from(write!(String::new(), \"{{:?}}\", hold({})).is_ok())",
                self.id()
            ),
            1 => format!("hold({}).get()", self.id()),
            2 => {
                let id: String = self.id().to_string();
                let temporary: &str = self.rng.one_of(&TEMPORARIES);
                format!("{}.get()", temporary.replace('#', &id))
            }
            3 | 4 => format!("{}.with({})", self.held(), self.integer()),
            _ => format!("{}.into_value()", self.held()),
        };
        Some((text, true))
    }

    /// Macros, closures and namesakes.
    fn indirection(&mut self) -> Option<Form> {
        let name: &str = &self.plan.members[self.rng.usize(..self.plan.members.len())].name;
        let text: String = match self.rng.u32(..9) {
            0 => format!("sum(&vec![{}, {}])", self.integer(), self.integer()),
            1 => format!("weigh(&format!(\"{{n}}{{}}\", {}))", self.ticked()),
            2 => format!("apply(&mut || {})", self.out_of_sight(true)),
            3 => format!("after!({})", self.out_of_sight(false)),
            4 => {
                let argument: String = self.within(
                    |allowed| (allowed.calls, allowed.jumps) = (false, false),
                    Self::integer,
                );
                return Some((
                    format!("{{\nlet {name} = |v: u32| mix(v, 3);\n{name}({argument})\n}}"),
                    false,
                ));
            }
            _ if !self.plan.has_namesakes => return None,
            5 => format!("Other::{name}(&Other, {})", self.namesakes_argument()),
            _ => format!("Other.{name}({})", self.namesakes_argument()),
        };
        Some((text, true))
    }

    pub fn namesakes_argument(&mut self) -> String {
        let argument: String = self.integer();
        self.note_nesting(&argument);
        self.note_exits(&argument);
        argument
    }

    pub fn note_exits(&mut self, namesakes_arguments: &str) {
        self.traits.burdens_namesake |= ["break", "continue", "after!", "made!", "keep!"]
            .iter()
            .any(|word| namesakes_arguments.contains(word));
    }

    /// An integer in a closure or in an unknown macro.
    fn out_of_sight(&mut self, is_closure: bool) -> String {
        let (is_strict, is_async): (bool, bool) = (self.plan.is_strict, self.plan.is_async);
        let (variables, labels): (usize, usize) = (self.variables.len(), self.labels.len());
        self.traits.hides_call |= !is_strict;
        self.within(
            |allowed| {
                allowed.calls &= !(is_strict || is_async);
                allowed.jumps &= !(is_strict || is_closure);
                if is_closure {
                    (allowed.exits, allowed.first_movable, allowed.first_label) =
                        (false, variables, labels);
                }
            },
            Self::integer,
        )
    }

    pub fn condition(&mut self) -> String {
        let text: String = if let Some(call) = self.call_for_condition() {
            call
        } else if self.spend(35) {
            match self.rng.u32(..6) {
                0 => format!("matches!({} % 4, 1 | 2)", self.operand()),
                1 | 2 => format!(
                    "{} {} flip({})",
                    self.condition(),
                    self.rng.one_of(&["&&", "||"]),
                    self.id()
                ),
                3 => format!(
                    "flip({}) {} {}",
                    self.id(),
                    self.rng.one_of(&["&&", "||"]),
                    self.condition()
                ),
                _ => format!("{} % 4 != 0", self.operand()),
            }
        } else {
            format!("flip({})", self.id())
        };
        Sort::Condition.mark(text)
    }

    /// an owned held value, which can be an operand.
    pub fn held(&mut self) -> String {
        let moved: Option<String> = if self.rng.percent(60) {
            self.take(&[Kind::Movable])
        } else {
            None
        };
        match moved {
            Some(name) if self.rng.percent(30) => format!("{name}.renew()"),
            Some(name) => name,
            None => format!("hold({})", self.id()),
        }
    }
}
