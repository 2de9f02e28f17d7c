//! Recursive calls under an operator or in a constructor, as `accumulate` takes them, and near misses.

use super::Draw;
use super::body::{Body, Kind};
use super::plan::{Family, OPERATORS, Returns};
use crate::template::SLOT;

impl Body<'_> {
    /// The local that can stand to the right of a call.
    pub fn numbers(&mut self) -> String {
        if self.plan.family != Family::Operator {
            return String::new();
        }
        self.declare("k", Kind::Number);
        format!("let k = number{SLOT}({});\n", self.id())
    }

    pub fn pending(&mut self) -> Option<String> {
        match self.plan.family {
            _ if self.calls_next && self.rng.percent(25) => None,
            Family::Operator => Some(self.operator()),
            Family::Constructor if self.returns() == Returns::LoudList => Some(self.loud_cell()),
            Family::Constructor => Some(self.constructor()),
            Family::Anywhere | Family::Tail => None,
        }
    }

    fn misses(&mut self) -> bool {
        !self.plan.is_strict && self.rng.percent(20)
    }

    fn operator(&mut self) -> String {
        let operator: &str = match self.misses() {
            true if self.rng.bool() => "-",
            true => self.rng.one_of(&OPERATORS),
            false => self.plan.operator,
        };
        let apply = |left: &str, right: &str| match operator.len() {
            1 => format!("{left} {operator} {right}"),
            _ => format!("{left}.{operator}({right})"),
        };
        let (open, close): (&str, &str) = match self.returns() {
            Returns::OptionalNumber => ("Some(", ")"),
            Returns::FallibleNumber => ("Ok(", ")"),
            _ => ("", ""),
        };
        let effect: String = format!("number{SLOT}({})", self.id());
        let call: String = self.call(0, true) + if open.is_empty() { "" } else { "?" };
        let left: &str = self.rng.one_of(&["k", &effect]);
        let right: &str = if self.misses() {
            &effect
        } else {
            self.rng.one_of(&["k", "k", "1", "2"])
        };
        let text: String = match self.rng.u32(..7) {
            0..3 => apply(left, &call),
            3..6 => apply(&call, right),
            _ => apply(&apply(left, &call), right),
        };
        format!("{open}{text}{close}")
    }

    /// A cell with a destructor, whose fields show the order of their drops after a failure.
    fn loud_cell(&mut self) -> String {
        let id: u32 = self.id();
        let form: u32 = self.rng.u32(..6);
        let early: String = if form < 4 { self.held() } else { String::new() };
        let call: String = format!("Box::new({}?)", self.call(0, true));
        let cell: String = match form {
            0 => format!("Loud::Cons({early}, {call})"),
            1 => format!("Loud::Cons({early}, Box::new(Loud::Cons(hold({id}), {call})))"),
            2 => format!("Loud::Named {{ b: {early}, a: hold({id}), next: {call} }}"),
            3 => format!("Loud::Named {{ a: {early}, next: {call}, b: CONSTANT }}"),
            4 => format!("Loud::Fork({call}, one, two, Box::new(Loud::End))"),
            _ => format!("Loud::Fork({call}, two, one, Box::new(Loud::End))"),
        };
        match form {
            0..4 => format!("Ok({cell})"),
            _ => format!("{{\nlet (one, two) = (hold({id}), hold({id}));\nOk({cell})\n}}"),
        }
    }

    fn constructor(&mut self) -> String {
        let returns: Returns = self.returns();
        let is_late: bool =
            matches!(returns, Returns::Links | Returns::Tree) && self.rng.percent(35);
        let early: String = match returns {
            _ if is_late => String::new(),
            Returns::HeldList => self.held(),
            _ => self.within(|allowed| allowed.jumps = false, Self::integer),
        };
        let call: String = self.call(0, true);
        let late: String = if self.misses() {
            format!("tick({}, n)", self.id())
        } else {
            self.rng.one_of(&["n", "4"]).to_owned()
        };
        match (returns, is_late) {
            (Returns::Links, false) => {
                format!("Some(Box::new(Link {{ value: {early}, next: {call} }}))")
            }
            (Returns::Links, true) => {
                format!("Some(Box::new(Link {{ next: {call}, value: {late} }}))")
            }
            (Returns::Tree, true) => {
                format!("Tree::Fork(Box::new({call}), {late}, Box::new(Tree::Leaf))")
            }
            (Returns::Tree, _) if self.rng.bool() => {
                format!("Tree::Fork(Box::new(Tree::Leaf), {early}, Box::new({call}))")
            }
            (Returns::Tree, _) => {
                format!("Tree::Named {{ value: {early}, child: Box::new({call}) }}")
            }
            _ => format!("List::Cons({early}, Box::new({call}))"),
        }
    }
}
