//! All that is decided about a case before its bodies are written.

use fastrand::Rng;

use super::Draw;
use super::hazards::{Danger, Hazard};
use super::parameters::Parameter;
use crate::template::SLOT;

/// Where the recursive calls stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Anywhere,
    Tail,
    Operator,
    Constructor,
}

/// What the functions stand in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Host {
    Free,
    Nested,
    Mod,
    Impl,
    TraitImpl,
    TraitDefault,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Receiver {
    None,
    Shared,
    Unique,
    Owned,
    Boxed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Generics {
    None,
    Borrowed,
    Owned,
    ImplTrait,
    Constant,
    Two,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Returns {
    Integer,
    Bool,
    Unit,
    Option,
    Result,
    Held,
    Borrow,
    Number,
    OptionalNumber,
    FallibleNumber,
    List,
    HeldList,
    Links,
    Tree,
    LoudList,
    Large,
}

pub(super) struct Member {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub returns: Returns,
}

pub(super) struct Plan {
    pub family: Family,
    /// Whether to keep to what the family's attribute promises to take. If not, near misses appear.
    pub is_strict: bool,
    pub host: Host,
    pub receiver: Receiver,
    pub generics: Generics,
    pub is_async: bool,
    /// Whether `macro_rules!` makes the functions.
    pub is_in_macro: bool,
    /// Whether `Other` has methods of the same names.
    pub has_namesakes: bool,
    /// Whether the trait's methods have inherent namesakes, which `self.name()` goes to.
    pub is_shadowed: bool,
    /// If the trait is generic: the arguments for which it has an `impl`, besides `Term`.
    pub other_impls: Option<&'static [&'static str]>,
    pub hazard: Option<Hazard>,
    /// Whether the members stand in an array, and call one another through it.
    pub has_table: bool,
    /// The member that the array leaves out, which `#[tailrec]` may copy into its callers.
    pub dispatcher: Option<usize>,
    pub members: Vec<Member>,
    /// The type and the operator that `accumulate` is to fold.
    pub number: &'static str,
    pub operator: &'static str,
}

pub(super) const OPERATORS: [&str; 13] = [
    "+",
    "+",
    "+",
    "*",
    "*",
    "*",
    "&",
    "|",
    "^",
    "min",
    "max",
    "wrapping_add",
    "wrapping_mul",
];

impl Plan {
    pub fn draw(rng: &mut Rng) -> Self {
        let family: Family = match rng.u32(..100) {
            0..42 => Family::Anywhere,
            42..80 => Family::Tail,
            80..91 => Family::Operator,
            _ => Family::Constructor,
        };
        let may_group: bool = matches!(family, Family::Anywhere | Family::Tail);
        let hosts: [Host; 12] = {
            use Host::{Free, Impl, Mod, Nested, TraitDefault, TraitImpl};
            [
                Free,
                Free,
                Nested,
                Mod,
                Mod,
                Mod,
                Impl,
                Impl,
                Impl,
                TraitImpl,
                TraitImpl,
                TraitDefault,
            ]
        };
        let host: Host = rng.one_of(&hosts);
        let receiver: Receiver = {
            use Receiver::{Boxed, None, Owned, Shared, Unique};
            match host {
                Host::Free | Host::Nested | Host::Mod => None,
                Host::TraitDefault => rng.one_of(&[Shared, Unique]),
                _ => rng.one_of(&[
                    None, Shared, Shared, Shared, Unique, Unique, Owned, Owned, Boxed,
                ]),
            }
        };
        let generics: Generics = {
            use Generics::{Borrowed, Constant, ImplTrait, Owned, Two};
            if rng.percent(22) {
                rng.one_of(&[Borrowed, Owned, ImplTrait, Constant, Two])
            } else {
                Generics::None
            }
        };
        let size: usize = match host {
            Host::Mod | Host::Impl | Host::TraitImpl if may_group => rng.one_of(&[1, 2, 2, 3, 4]),
            _ => 1,
        };
        let is_shadowed: bool =
            host == Host::TraitImpl && receiver == Receiver::Shared && rng.percent(40);
        let other_impls: &[&str] =
            rng.one_of(&[&[][..], &["Box<Term>"], &["u16"], &["u16", "Box<Term>"]]);
        let hazard: Option<Hazard> = Hazard::draw(rng);
        let mut plan: Self = Self {
            family,
            is_strict: rng.percent(if family == Family::Anywhere || hazard.is_some() {
                80
            } else {
                55
            }),
            host,
            receiver,
            generics,
            is_async: may_group
                && size == 1
                && !matches!(host, Host::TraitImpl | Host::TraitDefault)
                && rng.percent(8),
            is_in_macro: rng.percent(6),
            has_namesakes: rng.percent(12),
            is_shadowed,
            other_impls: (host == Host::TraitImpl && !is_shadowed && rng.percent(55))
                .then_some(other_impls),
            hazard,
            has_table: false,
            dispatcher: None,
            members: Vec::new(),
            number: rng.one_of(&["u8", "i8", "i8", "i16", "u32", "i32", "u64", "i64"]),
            operator: rng.one_of(&OPERATORS),
        };
        plan.members = plan.draw_members(rng, size);
        // Members of one signature have a simpler loop, and can stand in a table.
        if family == Family::Tail && rng.percent(45) {
            let parameters: Vec<Parameter> = plan.members[0].parameters.clone();
            plan.members
                .iter_mut()
                .for_each(|member| member.parameters.clone_from(&parameters));
            plan.has_table = matches!(host, Host::Mod | Host::Impl)
                && generics == Generics::None
                && !plan.is_async
                && rng.percent(60);
            plan.dispatcher =
                Some(plan.members.len() - 1).filter(|&it| plan.has_table && it > 0 && rng.bool());
        }
        plan
    }

    fn draw_members(&self, rng: &mut Rng, size: usize) -> Vec<Member> {
        use Returns::*;
        let choices: &[Returns] = match self.family {
            Family::Operator => &[Number, Number, Number, OptionalNumber, FallibleNumber],
            Family::Constructor => &[List, HeldList, Links, Tree, LoudList, LoudList],
            _ if self.danger() == Danger::Large => &[Integer, Large],
            _ => &[
                Integer, Integer, Integer, Bool, Unit, Unit, Option, Result, Held, Borrow,
            ],
        };
        let shared: Returns = rng.one_of(choices);
        let carries_held: bool = rng.percent(15);
        let has_out: bool = rng.percent(20);
        let member = |letter: char| -> Member {
            let differs: bool = self.family == Family::Anywhere && rng.percent(40);
            let count: usize = rng.one_of(&[0, 1, 1, 1, 2, 2, 3]);
            let mut parameters: Vec<Parameter> = (0..count)
                .map(|_| Parameter::draw(rng, self.keeps_frames_clear()))
                .collect();
            let carried: [(bool, Parameter); 6] = [
                (shared == Borrow, Parameter::Slice),
                (has_out, Parameter::Out),
                (self.generics != Generics::None, Parameter::Generic),
                (carries_held, Parameter::Carried),
                (self.other_impls.is_some(), Parameter::Term),
                (
                    self.hazard.is_some_and(|it| it.lent.is_some()),
                    Parameter::Lent,
                ),
            ];
            parameters.extend(
                carried
                    .into_iter()
                    .filter(|(wanted, _)| *wanted)
                    .map(|(_, it)| it),
            );
            Member {
                name: format!("{letter}{SLOT}"),
                parameters,
                returns: if differs {
                    rng.one_of(&[Integer, Bool, Unit, Option, Result, Held])
                } else {
                    shared
                },
            }
        };
        ('f'..).take(size).map(member).collect()
    }

    /// Whether no held value may be pending at a recursive call.
    pub fn keeps_frames_clear(&self) -> bool {
        self.is_strict && self.family != Family::Anywhere
    }

    pub fn danger(&self) -> Danger {
        self.hazard.map_or(Danger::None, |hazard| hazard.danger)
    }

    /// The trait's name, with `argument` if it is generic.
    pub fn trait_for(&self, argument: &str) -> String {
        match self.other_impls {
            Some(_) => format!("Walk{SLOT}<{argument}>"),
            None => format!("Walk{SLOT}"),
        }
    }

    pub fn type_of(&self, returns: Returns) -> String {
        let number: &str = self.number;
        match returns {
            Returns::Integer => "u32",
            Returns::Bool => "bool",
            Returns::Unit => "()",
            Returns::Option => "Option<u32>",
            Returns::Result => "Result<u32, Held>",
            Returns::Held => "Held",
            Returns::Borrow => "&'a u32",
            Returns::Number => number,
            Returns::OptionalNumber => return format!("Option<{number}>"),
            Returns::FallibleNumber => return format!("Result<{number}, Held>"),
            Returns::List => "List<u32>",
            Returns::HeldList => "List<Held>",
            Returns::Links => "Option<Box<Link>>",
            Returns::Tree => "Tree",
            Returns::LoudList => "Result<Loud, Held>",
            Returns::Large => "Large",
        }
        .to_owned()
    }
}
