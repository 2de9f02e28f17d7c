//! Whether a `deep::` derive fits a type, by the types that the compiler gives its fields.

use tailwise_analysis::Analysis;
use tailwise_program::components::reached;
use tailwise_program::model::layouts::{Field, Layout, LayoutId, PARAMETER, Variant};
use tailwise_program::model::types::Type;
use tailwise_program::source::ItemId;

/// std's pointers and cells.
const WRAPPERS: [&str; 7] = ["Box", "Rc", "Arc", "Weak", "RefCell", "Mutex", "RwLock"];

#[rustfmt::skip]
const COLLECTIONS: [&str; 8] =
    ["String", "Vec", "VecDeque", "LinkedList", "HashMap", "HashSet", "BTreeMap", "BTreeSet"];

/// Whether a field holds a `PhantomPinned` in place, also through other types.
pub(super) fn is_pinned(analysis: &Analysis, item: ItemId) -> bool {
    let in_place = |id: LayoutId| -> Vec<&Type> {
        let fields = analysis.layouts[id].fields().flat_map(|it| &it.types);
        let parts = reached(fields, |part| {
            let is_inline: bool = part.is_aggregate()
                || matches!(part, Type::Path(_)) && !is_one_of(part, &WRAPPERS[..4]);
            part.parts().into_iter().filter(move |_| is_inline)
        });
        parts.into_iter().collect()
    };
    let holders = reached(layouts_of(analysis, item), |id| {
        (in_place(id).into_iter()).flat_map(|it| analysis.layouts.meant(it, ""))
    });
    (holders.into_iter().flat_map(in_place)).any(|it| is_one_of(it, &["PhantomPinned"]))
}

/// Whether `deep::Drop` can leave a node without its children: a variant has an empty value, or
/// nothing with a destructor follows a link. rustc may take other types too.
pub(super) fn takes_drop(analysis: &Analysis, item: ItemId) -> bool {
    let fits = |id: LayoutId| -> bool {
        let layout: &Layout = &analysis.layouts[id];
        let is_own = |named: &Type| analysis.layouts.meant(named, "").contains(&id);
        let is_link =
            |it: &Type| is_own(it) || can_be_empty(it) && it.flatten().into_iter().any(is_own);
        let ends_in_links = |variant: &Variant| {
            let fields = variant.fields.iter();
            let mut rest =
                fields.skip_while(|it| holds(it, |it| is_plain(it) || it.name() == PARAMETER));
            rest.all(|field| holds(field, |it| is_link(it) || is_plain(it)))
        };
        (layout.variants.iter()).any(|it| it.fields.iter().all(|it| holds(it, can_be_empty)))
            || layout.variants.iter().all(ends_in_links)
    };
    let mut layouts = layouts_of(analysis, item).peekable();
    layouts.peek().is_some() && layouts.all(fits)
}

/// Whether a constant of the type could stand in a pattern. None can that holds one of std's
/// pointers or collections directly, since those do not derive `PartialEq`.
pub(super) fn fits_pattern(analysis: &Analysis, item: ItemId) -> bool {
    let owns_memory = |field: &Field| {
        (field.types.iter()).all(|it| is_one_of(it, &WRAPPERS) || is_one_of(it, &COLLECTIONS))
    };
    let fits = |id: LayoutId| {
        (analysis.layouts[id].variants.iter()).any(|it| !it.fields.iter().any(owns_memory))
    };
    let mut layouts = layouts_of(analysis, item).peekable();
    layouts.peek().is_none() || layouts.any(fits)
}

/// With those of its namesakes in the crate.
fn layouts_of(analysis: &Analysis, item: ItemId) -> impl Iterator<Item = LayoutId> {
    let unit: usize = analysis.sources.file_of(item).units[0];
    (analysis.layouts).named(
        &analysis.units[unit].crate_name,
        &analysis.sources[item].name,
    )
}

/// Whether what the field has inside its pointers and cells always `is_wanted`.
fn holds(field: &Field, is_wanted: impl Fn(&Type) -> bool) -> bool {
    field.types.iter().all(|written| {
        let layers = std::iter::successors(Some(written), |it| {
            it.arguments().first().filter(|_| is_one_of(it, &WRAPPERS))
        });
        layers.last().is_some_and(&is_wanted)
    })
}

fn can_be_empty(of_type: &Type) -> bool {
    is_plain(of_type) || is_one_of(of_type, &COLLECTIONS) || is_one_of(of_type, &["Option"])
}

/// Whether it is a primitive or a string. Every other type has a path.
fn is_plain(of_type: &Type) -> bool {
    of_type.as_parameter().is_some_and(|it| it != PARAMETER) || is_one_of(of_type, &["String"])
}

fn is_one_of(of_type: &Type, names: &[&str]) -> bool {
    of_type.is_in_std() && names.contains(&of_type.name())
}
