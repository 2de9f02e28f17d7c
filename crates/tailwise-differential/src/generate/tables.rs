//! An array of a group's functions, and calls through it.

use fastrand::Rng;

use super::Draw;
use super::body::Body;
use super::items::{declarations, simplest_value};
use super::plan::{Host, Member, Plan, Receiver};
use crate::template::SLOT;

/// The item, if the plan has one. After the members, it lists a closure that returns at once.
pub(super) fn item(rng: &mut Rng, plan: &Plan) -> String {
    if !plan.has_table {
        return String::new();
    }
    let first: &Member = &plan.members[0];
    let receiver: Option<&str> = match plan.receiver {
        Receiver::None => None,
        Receiver::Shared => Some("&Self"),
        Receiver::Unique => Some("&mut Self"),
        Receiver::Owned => Some("Self"),
        Receiver::Boxed => Some("Box<Self>"),
    };
    let others = declarations(plan, first).into_iter().map(|it| it.ty);
    let types: Vec<&str> = receiver.into_iter().chain(["u32"]).chain(others).collect();
    let ty: String = format!(
        "for<'a> fn({}) -> {}",
        types.join(", "),
        plan.type_of(first.returns)
    );
    let prefixes: &[&str] = if plan.host == Host::Mod {
        &["", "", "self::"]
    } else {
        &["Self::"]
    };
    let mut entries: Vec<String> = (plan.members.iter().enumerate())
        .map(|(index, member)| {
            if plan.dispatcher == Some(index) {
                first
            } else {
                member
            }
        })
        .map(|member| format!("{}{}", rng.one_of(prefixes), member.name))
        .collect();
    let ignored: String = vec!["_"; types.len()].join(", ");
    entries.push(format!(
        "|{ignored}| {{ let n = tick(83, 0); {} }}",
        simplest_value(first.returns)
    ));
    let keyword: &str = if plan.host == Host::Mod && rng.bool() {
        "static"
    } else {
        "const"
    };
    let (count, entries): (usize, String) = (entries.len(), entries.join(", "));
    match plan.host == Host::Mod && rng.percent(30) {
        true => format!("{keyword} OPS{SLOT}: &[{ty}] = &[{entries}];\n"),
        false => format!("{keyword} OPS{SLOT}: [{ty}; {count}] = [{entries}];\n"),
    }
}

impl Body<'_> {
    /// An element of the table that may be `callee`, for most calls of a plan that has one.
    pub fn table_entry(&mut self, callee: usize) -> Option<String> {
        if !self.plan.has_table || self.plan.dispatcher == Some(callee) || self.rng.percent(30) {
            return None;
        }
        let (id, count): (u32, usize) = (self.id(), self.plan.members.len() + 1);
        let index: String = match self.rng.u32(..6) {
            0 => callee.to_string(),
            1 => format!("{callee} + 9 * usize::from(rare({id}))"),
            2 => format!(
                "{} as usize % {count}",
                self.within(|allowed| allowed.jumps = false, Self::operand)
            ),
            _ => format!("pick({id}, {count}) as usize"),
        };
        let owner: &str = if self.plan.host == Host::Mod {
            ""
        } else {
            "Self::"
        };
        Some(format!("{owner}OPS{SLOT}[{index}]"))
    }
}
