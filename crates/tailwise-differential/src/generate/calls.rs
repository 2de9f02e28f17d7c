//! Recursive calls: the path or receiver, and the arguments.

use super::Draw;
use super::body::{Body, Kind};
use super::parameters::Parameter;
use super::plan::{Generics, Host, Member, Receiver, Returns};
use crate::template::SLOT;

impl Body<'_> {
    /// The member to call: most often the next one.
    pub fn callee(&mut self) -> usize {
        let count: usize = self.plan.members.len();
        if self.rng.percent(70) {
            (self.member + 1) % count
        } else {
            self.rng.usize(..count)
        }
    }

    pub fn call_for_integer(&mut self) -> (String, bool) {
        let callee: usize = self.callee();
        let call: String = self.call(callee, false);
        let returns: Returns = self.plan.members[callee].returns;
        let may_try: bool = returns == self.returns() && self.allowed.exits;
        match returns {
            Returns::Bool => (format!("u32::from({call})"), true),
            Returns::Unit => (format!("{{\n{call};\nn\n}}"), false),
            Returns::Option | Returns::Result if may_try => (format!("{call}?"), true),
            Returns::Option | Returns::Result => (format!("{call}.unwrap_or(4)"), true),
            Returns::Held | Returns::Large => (format!("{call}.get()"), true),
            Returns::Borrow => (format!("*{call}"), false),
            _ => (call, true),
        }
    }

    /// A call that is itself a condition, if the member that is drawn returns a `bool`.
    pub fn call_for_condition(&mut self) -> Option<String> {
        let callee: usize = self.callee();
        let fits: bool = self.allowed.calls && self.plan.members[callee].returns == Returns::Bool;
        (fits && self.rng.bool()).then(|| self.call(callee, false))
    }

    pub fn call_statement(&mut self) -> String {
        let callee: usize = self.callee();
        format!(
            "let {} = {};",
            self.rng.one_of(&["_", "_kept"]),
            self.call(callee, false)
        )
    }

    /// A call that can be an operand. If it `is_last`, it takes along what the function carries.
    pub fn call(&mut self, callee: usize, is_last: bool) -> String {
        let (term, is_recursive): (&str, bool) = self.term();
        self.calls_next |= is_recursive && callee == (self.member + 1) % self.plan.members.len();
        self.budget = self.budget.saturating_sub(1);
        let member: &Member = &self.plan.members[callee];
        let entry: Option<String> = self.table_entry(callee);
        let receiver: Option<String> = self.receiver(is_last);
        let lends_self: bool =
            self.plan.receiver == Receiver::Unique && self.set_lent(Kind::Node, true);
        let swaps: bool =
            self.plan.generics == Generics::Two && !self.plan.is_strict && self.rng.bool();
        self.traits.swaps_generics |= swaps;
        let nests: bool = !lends_self && self.budget > 0;
        let mut lends_out: bool = false;
        let arguments: Vec<String> = self.within(
            |allowed| (allowed.calls, allowed.jumps) = (allowed.calls && nests, false),
            |body| {
                let depth: &str = body
                    .rng
                    .one_of(&["n - 1", "n - 1", "n - 1", "n - 1", "n / 2"]);
                let others = member
                    .parameters
                    .iter()
                    .filter_map(|&parameter| match parameter {
                        Parameter::Out => {
                            lends_out = body.set_lent(Kind::Out, true);
                            Some(
                                if lends_out {
                                    body.rng.one_of(&[
                                        "out",
                                        "&mut *out",
                                        "std::convert::identity(&mut *out)",
                                    ])
                                } else {
                                    "&mut 0"
                                }
                                .to_owned(),
                            )
                        }
                        Parameter::Term => Some(term.to_owned()),
                        Parameter::Lent => Some(body.prepared.clone()),
                        Parameter::Generic => body.generic_argument(swaps, is_last),
                        _ => Some(body.argument(parameter, is_last)),
                    });
                [depth.to_owned()].into_iter().chain(others).collect()
            },
        );
        for (kind, is_lent) in [(Kind::Node, lends_self), (Kind::Out, lends_out)] {
            if is_lent {
                self.set_lent(kind, false);
            }
        }
        let generics: &str = match self.plan.generics {
            Generics::Constant => "::<K>",
            Generics::Two if self.rng.bool() => ["::<A, B>", "::<B, A>"][usize::from(swaps)],
            _ => "",
        };
        let arguments: String = arguments.join(", ");
        self.note_nesting(&arguments);
        if !is_recursive {
            self.note_exits(&arguments);
        }
        let call: String = match (entry, receiver) {
            (Some(entry), Some(receiver)) => format!("{entry}({receiver}, {arguments})"),
            (Some(entry), None) => format!("{entry}({arguments})"),
            (None, receiver) => {
                self.spell(&format!("{}{generics}", member.name), receiver, &arguments)
            }
        };
        if self.plan.is_async {
            format!("Box::pin({call}).await")
        } else {
            call
        }
    }

    /// The argument that chooses a generic trait's `impl`, and whether it chooses this one. Only where there
    /// is no other `impl` does a `&Box<Term>` coerce.
    fn term(&mut self) -> (&'static str, bool) {
        match self.plan.other_impls.filter(|_| self.rng.percent(40)) {
            None => ("term", true),
            Some([]) => ("boxed_term()", true),
            Some(others) if self.rng.one_of(others) == "u16" => ("&3u16", false),
            Some(_) => ("boxed_term()", false),
        }
    }

    pub fn note_nesting(&mut self, arguments: &str) {
        let calls = self
            .plan
            .members
            .iter()
            .map(|member| arguments.matches(&member.name).count());
        self.traits.burdens_namesake |= calls.sum::<usize>() >= 3;
    }

    fn spell(&mut self, name: &str, receiver: Option<String>, arguments: &str) -> String {
        // `#[cps]` does not follow the trait's path if both it and the method are generic.
        let is_trait: bool = matches!(self.plan.host, Host::TraitImpl | Host::TraitDefault)
            && (self.plan.other_impls.is_none() || self.plan.generics == Generics::None);
        match (receiver, self.plan.host) {
            (None, Host::Mod) if self.rng.percent(15) => format!("self::{name}({arguments})"),
            (None, Host::Free | Host::Nested | Host::Mod) => format!("{name}({arguments})"),
            (None, _) => format!("Self::{name}({arguments})"),
            (Some(receiver), _) if self.plan.is_shadowed || is_trait && self.rng.percent(15) => {
                format!(
                    "<Self as {}>::{name}({receiver}, {arguments})",
                    self.plan.trait_for("_")
                )
            }
            (Some(receiver), _) if is_trait && self.rng.percent(10) => {
                format!("Walk{SLOT}::{name}({receiver}, {arguments})")
            }
            (Some(receiver), _) if self.rng.percent(15) => {
                format!("Self::{name}({receiver}, {arguments})")
            }
            (Some(receiver), _) => format!("{receiver}.{name}({arguments})"),
        }
    }

    fn receiver(&mut self, is_last: bool) -> Option<String> {
        let changes: bool = self.rng.percent(35);
        let has_fields: bool = self.plan.host != Host::TraitDefault;
        let receiver: &str = match self.plan.receiver {
            Receiver::None => return None,
            Receiver::Shared | Receiver::Unique if !changes => "self",
            Receiver::Shared if has_fields && self.rng.bool() => {
                "self.next.as_deref().unwrap_or(self)"
            }
            Receiver::Shared => "self.after()",
            Receiver::Unique => self
                .rng
                .one_of(&["self.after_mut()", "Linked::after_mut(self)"]),
            Receiver::Owned | Receiver::Boxed => {
                let keeps: bool =
                    !self.plan.keeps_frames_clear() && (changes || !is_last && self.rng.bool());
                let moved: Option<String> = if keeps {
                    None
                } else {
                    self.take(&[Kind::Owner])
                };
                let new: String = format!("Owner(hold({}))", self.id());
                let is_boxed: bool = self.plan.receiver == Receiver::Boxed;
                return Some(moved.unwrap_or(if is_boxed {
                    format!("Box::new({new})")
                } else {
                    new
                }));
            }
        };
        Some(receiver.to_owned())
    }

    fn generic_argument(&mut self, swaps: bool, is_last: bool) -> Option<String> {
        let generics: Generics = self.plan.generics;
        let argument: &str = match generics {
            Generics::None | Generics::Constant => return None,
            Generics::Borrowed | Generics::ImplTrait => "t",
            Generics::Two => ["t, u", "u, t"][usize::from(swaps)],
            Generics::Owned if is_last && self.take(&[Kind::GenericOwner]).is_some() => "t",
            Generics::Owned => "None::<T>",
        };
        Some(argument.to_owned())
    }

    fn argument(&mut self, parameter: Parameter, is_last: bool) -> String {
        let may_borrow: bool =
            !self.plan.keeps_frames_clear() && self.rng.percent(if is_last { 25 } else { 60 });
        match parameter {
            Parameter::Integer | Parameter::MutableInteger if self.rng.percent(10) => {
                "3".to_owned()
            }
            // Beside a held value that is passed by value, this shows which of the two drops first.
            Parameter::Integer if self.rng.percent(30) => self
                .temporary()
                .map_or_else(|| self.integer(), |(text, _)| text),
            Parameter::Integers => format!("(1, {})", self.integer()),
            Parameter::Dereferenced if may_borrow => format!(
                "&{}",
                self.name(&[Kind::Integer]).unwrap_or_else(|| self.ticked())
            ),
            Parameter::Dereferenced => "&2".to_owned(),
            Parameter::Text => self
                .take(&[Kind::Text])
                .unwrap_or_else(|| "n.to_string()".to_owned()),
            Parameter::Borrowed => match self.name(&[if may_borrow {
                Kind::Pinned
            } else {
                Kind::Reference
            }]) {
                Some(name) if may_borrow => format!("&{name}"),
                Some(name) => name,
                None => format!("&hold({})", self.id()),
            },
            Parameter::Held | Parameter::Unread | Parameter::Ignored | Parameter::ByReference => {
                self.held()
            }
            Parameter::HalfBound => format!("({}, {})", self.held(), self.held()),
            Parameter::Struct => {
                format!("Pair {{ right: {}, left: {} }}", self.held(), self.held())
            }
            Parameter::Optional => self
                .take(&[Kind::Optional])
                .unwrap_or_else(|| format!("Some({})", self.held())),
            Parameter::Slice => self
                .rng
                .one_of(&["items", "rest(items)", "rest(items)", "&[2, 7]"])
                .to_owned(),
            Parameter::Carried => match is_last.then(|| self.take(&[Kind::Carried])).flatten() {
                Some(name) if self.plan.is_strict || self.rng.bool() => name,
                Some(name) => format!("{name}.renew()"),
                None => format!("hold({})", self.id()),
            },
            _ => self.integer(),
        }
    }
}
