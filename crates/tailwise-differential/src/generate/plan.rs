//! All that is decided about a case before its bodies are written.

use fastrand::Rng;

use super::Draw;
use super::parameters::Parameter;
use crate::template::{SLOT, WIDENED};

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
    Guard,
    Borrow,
    Number,
    OptionalNumber,
    FallibleNumber,
    List,
    GuardList,
    Links,
    Tree,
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
        let hosts: [Host; 11] = {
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
        let mut plan: Self = Self {
            family,
            is_strict: rng.percent(if family == Family::Anywhere { 80 } else { 55 }),
            host,
            receiver,
            generics,
            is_async: may_group
                && size == 1
                && !matches!(host, Host::TraitImpl | Host::TraitDefault)
                && rng.percent(8),
            is_in_macro: rng.percent(6),
            has_namesakes: rng.percent(12),
            is_shadowed: host == Host::TraitImpl && receiver == Receiver::Shared && rng.percent(40),
            members: Vec::new(),
            number: rng.one_of(&["u8", "i8", "i8", "i16", "u32", "i32", "u64", "i64"]),
            operator: rng.one_of(&OPERATORS),
        };
        plan.members = plan.draw_members(rng, size);
        plan
    }

    fn draw_members(&self, rng: &mut Rng, size: usize) -> Vec<Member> {
        use Returns::*;
        let choices: &[Returns] = match self.family {
            Family::Operator => &[Number, Number, Number, OptionalNumber, FallibleNumber],
            Family::Constructor => &[List, GuardList, Links, Tree],
            _ => &[
                Integer, Integer, Integer, Bool, Unit, Unit, Option, Result, Guard, Borrow,
            ],
        };
        let shared: Returns = rng.one_of(choices);
        let carries_guard: bool = rng.percent(15);
        let has_out: bool = rng.percent(20);
        let member = |letter: char| -> Member {
            let differs: bool = self.family == Family::Anywhere && rng.percent(40);
            let count: usize = rng.one_of(&[0, 1, 1, 1, 2, 2, 3]);
            let mut parameters: Vec<Parameter> = (0..count)
                .map(|_| Parameter::draw(rng, self.keeps_frames_clear()))
                .collect();
            let carried: [(bool, Parameter); 4] = [
                (shared == Borrow, Parameter::Slice),
                (has_out, Parameter::Out),
                (self.generics != Generics::None, Parameter::Generic),
                (carries_guard, Parameter::Carried),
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
                    rng.one_of(&[Integer, Bool, Unit, Option, Result, Guard])
                } else {
                    shared
                },
            }
        };
        ('f'..).take(size).map(member).collect()
    }

    /// Whether no guard may be pending at a recursive call.
    pub fn keeps_frames_clear(&self) -> bool {
        self.is_strict && self.family != Family::Anywhere
    }

    pub fn type_of(&self, returns: Returns) -> String {
        let number: String = format!("{WIDENED}{}", self.number);
        match returns {
            Returns::Integer => "u32",
            Returns::Bool => "bool",
            Returns::Unit => "()",
            Returns::Option => "Option<u32>",
            Returns::Result => "Result<u32, Guard>",
            Returns::Guard => "Guard",
            Returns::Borrow => "&'a u32",
            Returns::Number => return number,
            Returns::OptionalNumber => return format!("Option<{number}>"),
            Returns::FallibleNumber => return format!("Result<{number}, Guard>"),
            Returns::List => "List<u32>",
            Returns::GuardList => "List<Guard>",
            Returns::Links => "Option<Box<Link>>",
            Returns::Tree => "Tree",
        }
        .to_owned()
    }
}
