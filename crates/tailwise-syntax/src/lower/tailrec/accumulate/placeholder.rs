//! Chooses the value that stands in a cell until the next one is built.

use syn::{Pat, Path, parse_quote};

use crate::analysis::{Member, shapes};
use crate::visit_mut::{self, VisitMut};

/// A variant without fields of the type that `constructor` builds, from the function's results or patterns.
pub fn placeholder(member: &Member, constructor: &Path) -> Option<Path> {
    if shapes::ends_with(constructor, &["Some"]) {
        return Some(parse_quote!(::core::option::Option::None));
    }
    let results = member
        .outcomes
        .iter()
        .map(|outcome| shapes::success_of(&outcome.expr).unwrap_or(&outcome.expr));
    let mut candidates: UnitPaths =
        UnitPaths(results.filter_map(shapes::path_of).cloned().collect());
    candidates.visit_block_mut(&mut member.function.block.clone());
    let prefix = |path: &Path| {
        path.segments
            .iter()
            .rev()
            .nth(1)
            .map(|segment| segment.ident.to_string())
    };
    candidates
        .0
        .retain(|path| shapes::is_constructor(path) && !shapes::ends_with(path, &["None"]));
    let sibling: Option<&Path> = candidates
        .0
        .iter()
        .find(|path| prefix(path) == prefix(constructor));
    let mut found: Path = sibling.or(candidates.0.first())?.clone();
    // The cell's own path is sure to have the right generic arguments, where `Self` may not.
    if prefix(constructor).is_some() && prefix(&found).is_some_and(|name| name == "Self") {
        let variant: syn::PathSegment = found.segments.last()?.clone();
        found = constructor.clone();
        *found.segments.last_mut()? = variant;
    }
    Some(found)
}

struct UnitPaths(Vec<Path>);

impl VisitMut for UnitPaths {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            Pat::Path(path) => self.0.push(path.path.clone()),
            Pat::Ident(name) => self.0.push(name.ident.clone().into()),
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
