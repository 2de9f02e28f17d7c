//! The structs of the workspace that functions share by `&mut`, and that can take a field unnoticed.

use std::collections::BTreeMap;

use tailwise_program::model::layouts::Layout;
use tailwise_program::model::types::{Shape, Type};
use tailwise_program::source::{Item, ItemId, Kind};

use super::edit::State;
use super::functions::Functions;

/// Any other derive could compare the count, or write it out.
const HARMLESS_DERIVES: [&str; 4] = ["Clone", "Copy", "Debug", "Default"];

/// How one function gets at a struct.
#[derive(Clone)]
pub struct Access {
    pub state: State,
    /// Whether the parameter is a `&mut` to the struct itself.
    pub is_direct: bool,
    /// Whether it still has the struct after it has passed its parameters on.
    pub is_kept: bool,
}

/// By the struct.
pub fn of(functions: &Functions<'_>, function: ItemId) -> BTreeMap<ItemId, Access> {
    let mut found: BTreeMap<ItemId, Access> = BTreeMap::new();
    let (Some(code), Some(id)) = (functions.code(function), functions.definition(function)) else {
        return found;
    };
    let (layouts, unit) = (
        &functions.analysis.layouts,
        functions.analysis.definitions[id].unit,
    );
    let layout = |of_type: &Type, within: &str| match layouts.meant(of_type, within)[..] {
        [only] if !layouts[only].is_enum => Some(&layouts[only]),
        _ => None,
    };
    for variable in &code.variables {
        let Some(local) = variable
            .place
            .as_local()
            .filter(|it| (1..=code.parameters).contains(it))
        else {
            continue;
        };
        let (inner, is_kept): (&Type, bool) = behind_mut(&code.locals[local].of_type);
        let Some(outer) = layout(inner, &functions.analysis.units[unit].crate_name) else {
            continue;
        };
        let mut add = |layout: &Layout, place: String, is_direct: bool| {
            if let Some(state) = open_struct(functions, layout, unit)
                .filter(|it| !found.get(it).is_some_and(|it| it.is_direct))
            {
                found.insert(
                    state,
                    Access {
                        state: State::Place(place),
                        is_direct,
                        is_kept,
                    },
                );
            }
        };
        if is_kept {
            add(outer, variable.name.clone(), true);
        }
        for field in outer.fields() {
            let (held, is_lent): (&Type, bool) = field
                .types
                .first()
                .map_or((&Type::Unknown, false), behind_mut);
            if let Some(held) = layout(held, "").filter(|_| is_lent || is_kept) {
                add(
                    held,
                    format!("{}.{}", variable.name, field.name.trim_start_matches("__")),
                    false,
                );
            }
        }
    }
    found
}

fn behind_mut(of_type: &Type) -> (&Type, bool) {
    match of_type {
        Type::Built(Shape::MutReference, parts) => (&parts[0], true),
        _ => (of_type, false),
    }
}

/// The struct in the source, if no other crate can make or match one whole.
fn open_struct(functions: &Functions<'_>, layout: &Layout, unit: usize) -> Option<ItemId> {
    let analysis = functions.analysis;
    (layout.crate_name() == analysis.units[unit].crate_name).then_some(())?;
    let id: ItemId =
        analysis
            .sources
            .find(Kind::Type, &Type::parse(&layout.path).segments()[1..], unit)?;
    let item: &Item = &analysis.sources[id];
    let is_open: bool = (!item.is_public || layout.fields().any(|it| !it.is_public))
        && item.named_fields().is_some()
        && !item.is_in_macro
        && !item.has_attribute("repr")
        && !analysis
            .workspace
            .is_build_output(&analysis.sources.file_of(id).path)
        && item
            .derives()
            .iter()
            .all(|it| HARMLESS_DERIVES.contains(&it.0.name()));
    (is_open && functions.is_writable(id)).then_some(id)
}
