//! Where an attribute goes to cover a group, and putting it there on a copy.

use std::cmp::Reverse;

use tailwise_program::edits::{Edits, Piece, bytes};
use tailwise_program::source::{ItemId, Kind};
use tailwise_syntax::analysis::shapes;

use super::attribute::{Attribute, Placement, Written, remove, written};
use super::recursion::Group;
use crate::parsed::{Function, Source};
use crate::scratch::RUNTIME;

impl Group {
    /// The attribute that it has already.
    pub fn written(&self, source: &Source) -> Option<Written> {
        self.functions().find_map(|it| written(source, it).next())
    }
}

impl Attribute {
    /// Where it could go, the simplest place first.
    pub fn placements(self, source: &Source, group: &Group) -> Vec<Placement> {
        let first: usize = group.members[0].function;
        let scope: Option<ItemId> = source.functions[first].scope;
        let is_in_trait: bool = source.implemented_by(first).is_some()
            || source
                .block_of(first)
                .is_some_and(|it| it.kind == Kind::Trait);
        let is_alone: bool = group.members.len() == 1 && !(self == Self::Cps && is_in_trait);
        match scope.map(|id| (id, source.items[id].kind)) {
            // Only a loop around the table too can follow it.
            block if group.has_table() && self != Self::Deep => Vec::from_iter(
                block
                    .filter(|_| self.is_loop())
                    .map(|(id, _)| Placement::Around(id)),
            ),
            _ if self == Self::Deep || is_alone => vec![Placement::EachFunction],
            _ if group
                .functions()
                .any(|it| source.functions[it].scope != scope) =>
            {
                Vec::new()
            }
            None | Some((_, Kind::Function)) => vec![Placement::NewModule],
            Some((id, Kind::Module)) => vec![Placement::Around(id), Placement::NewModule],
            Some((id, _)) => vec![Placement::Around(id)],
        }
    }

    /// Puts it on a scratch copy. This moves text, so it comes after the edits within the functions.
    pub fn put(
        self,
        source: &Source,
        groups: &[(&Group, Placement)],
        further_option: Option<&str>,
        edits: &mut Edits<'_>,
    ) {
        let options: String = (self.form().into_iter().chain(further_option))
            .map(|option| format!("{option}, "))
            .collect();
        let text: String = format!(
            "#[::{RUNTIME}::{}({options}crate = ::{RUNTIME})] ",
            self.lowering().name()
        );
        let mut starts: Vec<usize> = Vec::new();
        let mut moved: Vec<&Group> = Vec::new();
        for &(group, placement) in groups {
            match placement {
                Placement::EachFunction => {
                    starts.extend(group.functions().map(|it| source.functions[it].bytes.start))
                }
                Placement::Around(scope) => starts.push(source.items[scope].bytes.start),
                Placement::NewModule => moved.push(group),
            }
        }
        starts.sort_unstable();
        starts.dedup();
        starts
            .into_iter()
            .for_each(|start| edits.insert(start, &text));
        // A function takes along the groups that are nested in it, so those come first.
        moved.sort_by_key(|group| Reverse(group.members[0].function));
        for group in moved {
            move_into_module(source, group, &text, edits);
        }
    }
}

impl Placement {
    /// The items that get the attribute, without the attributes of tailwise that they have.
    pub fn items(self, source: &Source, group: &Group) -> Vec<String> {
        let mut edits: Edits<'_> = source.edits();
        remove(source, group.functions(), &mut edits);
        let functions = group
            .functions()
            .map(|it| edits.apply_within(source.functions[it].bytes.clone()));
        match self {
            Self::EachFunction => functions.collect(),
            Self::Around(scope) => vec![edits.apply_within(source.items[scope].bytes.clone())],
            Self::NewModule => vec![format!(
                "mod group {{ use super::*; {} }}",
                functions.collect::<String>()
            )],
        }
    }
}

fn move_into_module(source: &Source, group: &Group, attribute: &str, edits: &mut Edits<'_>) {
    let first: usize = group.members[0].function;
    let scope: Option<ItemId> = source.functions[first].scope;
    let prefix: &str = if scope.is_some_and(|it| source.items[it].kind == Kind::Function) {
        ""
    } else {
        "self::"
    };
    let (mut items, mut imports): (Vec<Piece>, String) = Default::default();
    for Function {
        item, bytes: whole, ..
    } in group.functions().map(|it| &source.functions[it])
    {
        let visibility: String = shapes::text(&item.vis);
        let signature: usize = bytes(&item.sig).start;
        edits.replace(
            if visibility.is_empty() {
                signature..signature
            } else {
                bytes(&item.vis)
            },
            "pub ",
        );
        items.extend(edits.cut(whole.clone()));
        imports += &format!(
            " {visibility} use {prefix}__group_{first}::{};",
            item.sig.ident
        );
    }
    let at: usize = source.functions[first].bytes.start;
    edits.insert(
        at,
        format!("{attribute} mod __group_{first} {{ use super::*; "),
    );
    edits.paste(at, items);
    edits.insert(at, format!(" }} {imports}"));
}
