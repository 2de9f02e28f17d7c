//! How code uses the workspace's types: which it moves a field out of, which a `Drop` would forbid
//! (E0509), and which it takes raw or weak pointers to.

use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::model::mir::{Code, Operand, Place, Projection, Value};
use tailwise_program::model::types::{Shape, Type};
use tailwise_program::source::{ItemId, Kind};

use crate::checked::Checked;

/// rustc spells some moves `copy`. For a field of these types that can only be a move.
const NEVER_COPY: [&str; 5] = ["Box", "Vec", "String", "Rc", "Arc"];

#[derive(Default)]
pub(super) struct Uses {
    pub moved_out_of: FxHashSet<ItemId>,
    pub pointed_at: FxHashSet<ItemId>,
}

pub(super) fn of_workspace(analysis: &Checked) -> Uses {
    let mut found: Uses = Uses::default();
    let members = (analysis.units.iter().enumerate()).filter(|(_, unit)| unit.package.is_some());
    for (index, _) in members {
        let item = |used: &Type| -> Option<ItemId> {
            let path = used.segments();
            // The type may be that of another member, whose path then starts with that crate.
            let elsewhere = (analysis.units.iter().enumerate())
                .filter(|(_, it)| path.len() > 1 && it.crate_name == path[0].name)
                .map(|(other, _)| (&path[1..], other));
            let mut homes = elsewhere.chain([(path, index)]);
            homes.find_map(|(path, it)| analysis.sources.find(Kind::Type, path, it))
        };
        let codes = || {
            analysis
                .mir
                .all
                .of_unit(index)
                .iter()
                .map(|body| body.code())
        };
        let moved: FxHashSet<&Type> = codes().flat_map(moved_out_of).collect();
        let pointed: FxHashSet<&Type> = codes().flat_map(pointed_at).collect();
        found
            .moved_out_of
            .extend(moved.into_iter().filter_map(item));
        found
            .pointed_at
            .extend(pointed.into_iter().filter_map(item));
    }
    found
}

fn moved_out_of(code: &Code) -> Vec<&Type> {
    let mut moved: Vec<&Place> = Vec::new();
    for statement in code.statements() {
        let is_capture: bool = matches!(statement.value, Value::Closure(_));
        // To look into a `Box`, the compiler copies it to a local without a name.
        let is_look = |copied: &Type| {
            copied.name() == "Box"
                && matches!(statement.value, Value::Use(_))
                && !code.variables.iter().any(|it| it.place == statement.target)
        };
        let is_move = |operand: &&Operand| match (operand, code.type_of(operand)) {
            (Operand::Copy(_), copied) if is_capture => {
                copied.segments().len() > 1 || owns_memory(copied)
            }
            (Operand::Copy(_), copied) => owns_memory(copied) && !is_look(copied),
            _ => true,
        };
        moved.extend(
            statement
                .value
                .operands()
                .iter()
                .filter(is_move)
                .filter_map(Operand::place),
        );
    }
    let arguments = code.calls().flat_map(|call| &call.arguments);
    let is_move = |it: &&Operand| matches!(it, Operand::Move(_)) || owns_memory(code.type_of(it));
    moved.extend(arguments.filter(is_move).filter_map(Operand::place));
    (moved
        .into_iter()
        .filter(|place| !is_behind_reference(code, place)))
    .flat_map(|place| owners(code, place))
    .collect()
}

fn owns_memory(mut field: &Type) -> bool {
    while let ("Option", [inner]) = (field.name(), field.arguments()) {
        field = inner;
    }
    NEVER_COPY.contains(&field.name())
}

/// There only code that the compiler wrote can move. But a future owns the fields of its state.
fn is_behind_reference(code: &Code, place: &Place) -> bool {
    let steps = code.types_along(place).zip(&place.projections);
    let pointer: Option<&Type> =
        (steps.filter(|(_, step)| **step == Projection::Deref).last()).map(|it| it.0);
    matches!(pointer, Some(Type::Built(Shape::Reference | Shape::MutReference, target))
        if !matches!(target[..], [Type::Anonymous(_)]))
}

/// The types whose fields the place goes through.
fn owners<'a>(code: &'a Code, place: &'a Place) -> impl Iterator<Item = &'a Type> {
    (code.types_along(place).zip(&place.projections))
        .filter_map(|(owner, step)| matches!(step, Projection::Field(..)).then_some(owner))
}

/// The types that a raw or weak pointer which `code` makes leads to, or into.
fn pointed_at(code: &Code) -> Vec<&Type> {
    let mut targets: Vec<&Type> = Vec::new();
    // `&node.id as *const u64` takes a reference first.
    let mut borrows: FxHashMap<usize, &Place> = FxHashMap::default();
    for statement in code.statements() {
        match &statement.value {
            Value::Reference { place, .. } => _ = borrows.insert(statement.target.local, place),
            Value::RawPointer(place) => {
                for place in [place]
                    .into_iter()
                    .chain(borrows.get(&place.local).copied())
                {
                    targets.extend(owners(code, place).chain([code.type_at(place)]));
                }
            }
            _ => {}
        }
    }
    let is_pointer = |it: &&Type| {
        matches!(it, Type::Built(Shape::Pointer | Shape::MutPointer, _))
            || matches!(it.name(), "NonNull" | "Weak")
    };
    let results = code.calls().filter_map(|call| call.target.as_ref());
    let pointers = results
        .flat_map(|it| code.type_at(it).flatten())
        .filter(is_pointer);
    targets.extend(pointers.flat_map(Type::flatten));
    targets
}
