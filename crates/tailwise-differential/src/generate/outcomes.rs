//! Whole bodies, and the expressions whose value a function returns.

use super::Draw;
use super::body::{Body, Kind};
use super::plan::{Family, Host, Receiver, Returns};
use crate::template::{SLOT, Sort};

impl Body<'_> {
    /// What stands between a function's braces.
    pub fn whole(&mut self) -> String {
        // A value that is never read counts as a held value.
        let texts = self
            .variables
            .iter()
            .filter(|it| it.kind == Kind::Text && self.plan.is_strict);
        let reads: String = texts
            .map(|it| format!("{}.truncate(3);\n", it.name))
            .collect();
        let numbers: String = self.numbers();
        let budget: u32 = std::mem::replace(&mut self.budget, 1);
        let base: String = self.leaving(|body| {
            body.within(
                |allowed| (allowed.calls, allowed.jumps) = (false, false),
                |body| body.value(true),
            )
        });
        self.budget = budget;
        let rest: String = format!(
            "{}{}{}",
            self.prepare_hazard(),
            self.statements(0..=2),
            self.outcome()
        );
        let text: String = match self.rng.u32(..5) {
            0 | 1 => format!("if done(n) {{\nreturn {base};\n}}\n{rest}"),
            2 => format!("let Some(n) = lower(n) else {{\nreturn {base};\n}};\n{rest}"),
            3 => format!("if done(n) {{\n{base}\n}} else {{\n{rest}\n}}"),
            _ => format!("match lower(n) {{\nNone => {base},\nSome(n) => {{\n{rest}\n}}\n}}"),
        };
        self.log_lent() + &reads + &numbers + &text
    }

    pub fn outcome(&mut self) -> String {
        let text: String = if self.spend(40) {
            self.compound_outcome()
        } else if self.allowed.jumps
            && self.rng.percent(if self.plan.family == Family::Anywhere {
                25
            } else {
                80
            })
        {
            self.pending().unwrap_or_else(|| self.jump())
        } else {
            self.value(false)
        };
        Sort::Outcome.mark(text)
    }

    fn compound_outcome(&mut self) -> String {
        match self.rng.u32(..12) {
            0 => {
                self.scoped(|body| format!("{{\n{}{}\n}}", body.statements(1..=2), body.outcome()))
            }
            1 => {
                let (label, inside): (String, String) = self.labelled(true, false, |body| {
                    let id: u32 = body.id();
                    // Another `break` would have to give the function's type.
                    let reach: usize = body.labels.len();
                    let outcome: String = body.leaving(Self::outcome);
                    let exit: String = match body.plan.is_strict || body.rng.bool() {
                        true => format!("return {outcome}"),
                        // A label that starts the value would be taken for the target.
                        false => format!("break ({outcome})"),
                    };
                    let rest: String = body.within(
                        |allowed| allowed.first_label = reach,
                        |body| body.statements(0..=1),
                    );
                    format!("if !again({id}) {{\n{exit};\n}}\n{rest}")
                });
                format!("{label}loop {{\n{inside}}}")
            }
            2 if self.allowed.jumps && self.plan.family == Family::Tail => self.through_box(),
            _ => self.choice(&mut Self::outcome),
        }
    }

    /// A call on a `&Box<Self>`, which reaches the method through `Deref`.
    fn through_box(&mut self) -> String {
        let plan = self.plan;
        if plan.receiver != Receiver::Shared || plan.host == Host::TraitDefault || plan.is_shadowed
        {
            return self.jump();
        }
        let [some, none] = self.branches(|body, _| body.jump());
        let some: String = some.replace("self.f", "next.f").replace("self.g", "next.g");
        format!("match &self.next {{\nSome(next) => {some},\nNone => {none},\n}}")
    }

    /// A tail call, in one of the forms that count as one.
    fn jump(&mut self) -> String {
        let callee: usize = self.callee();
        let returns: Returns = self.returns();
        if self.plan.members[callee].returns != returns {
            return self.value(false);
        }
        let id: u32 = self.id();
        let call: String = self.call(callee, true);
        match (self.rng.u32(..8), returns) {
            (0, _) => format!("{{\nlet result = {call};\nresult\n}}"),
            (1..4, Returns::Bool) => format!("rare({id}) || {call}"),
            (4..6, Returns::Bool) => format!("!rare({id}) && {call}"),
            (1..4, Returns::Option | Returns::OptionalNumber) => format!("Some({call}?)"),
            (1..4, Returns::Result | Returns::FallibleNumber | Returns::LoudList) => {
                format!("Ok({call}?)")
            }
            (1 | 2, Returns::Unit) => format!("{{\n{call};\n}}"),
            (3 | 4, Returns::Unit) => format!(
                "if !rare({id}) {{\n{call}{}\n}}",
                self.rng.one_of(&["", ";"])
            ),
            _ => call,
        }
    }

    /// A result that is no tail call. That of the `first` base case has no fields.
    pub fn value(&mut self, first: bool) -> String {
        let fails: bool = self.rng.percent(15);
        let name: &str = &self.plan.members[self.member].name;
        match self.returns() {
            Returns::Integer if self.plan.is_shadowed && self.rng.bool() => {
                format!("self.{name}({})", self.namesakes_argument())
            }
            Returns::Integer if self.plan.has_namesakes && self.rng.bool() => {
                format!("Other.{name}({})", self.namesakes_argument())
            }
            Returns::Integer => self.integer(),
            Returns::Bool => format!("{} % 2 == 0", self.operand()),
            Returns::Unit => format!("{{\n{};\n}}", self.ticked()),
            Returns::Option | Returns::OptionalNumber if fails => "None".to_owned(),
            Returns::Result | Returns::FallibleNumber if fails => format!("Err({})", self.held()),
            Returns::LoudList if !first && self.rng.bool() => format!("Err({})", self.held()),
            Returns::LoudList => "Ok(Loud::End)".to_owned(),
            Returns::Large => format!("Large::new({})", self.integer()),
            Returns::Option => format!("Some({})", self.integer()),
            Returns::Result => format!("Ok({})", self.integer()),
            Returns::Held => self.take(&[Kind::Carried]).unwrap_or_else(|| self.held()),
            Returns::Borrow => format!("&items[{} as usize % items.len()]", self.operand()),
            Returns::Number => format!("number{SLOT}({})", self.id()),
            Returns::OptionalNumber => format!("Some(number{SLOT}({}))", self.id()),
            Returns::FallibleNumber => format!("Ok(number{SLOT}({}))", self.id()),
            Returns::List if !first => {
                format!("List::Cons({}, Box::new(List::Nil))", self.integer())
            }
            Returns::Links if !first => format!(
                "Some(Box::new(Link {{ value: {}, next: None }}))",
                self.integer()
            ),
            Returns::List | Returns::HeldList => "List::Nil".to_owned(),
            Returns::Links => "None".to_owned(),
            Returns::Tree => "Tree::Leaf".to_owned(),
        }
    }
}
