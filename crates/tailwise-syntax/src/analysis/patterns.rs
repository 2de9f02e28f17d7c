//! What a pattern binds.

use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, FieldPat, Ident, Pat, Type};

use super::shapes::{cfgs, is_capitalized};

/// The names that a pattern binds.
pub(super) struct Bindings {
    /// Each name, with the `cfg` attributes of the fields around it.
    pub names: Vec<(Ident, Vec<Attribute>)>,
    /// Whether the names take all of the matched value, so that nothing of it is left to drop.
    pub take_all: bool,
    cfgs: Vec<Attribute>,
}

impl Bindings {
    pub fn of(pattern: &mut Pat) -> Self {
        let mut bindings: Self = Self {
            names: Vec::new(),
            take_all: true,
            cfgs: Vec::new(),
        };
        bindings.visit_pat_mut(pattern);
        bindings
    }
}

impl VisitMut for Bindings {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            Pat::Ident(binding) if !is_capitalized(&binding.ident) => {
                self.take_all &= binding.by_ref.is_none();
                // Each side of `A(x) | B(x)` binds the same name.
                if self.names.iter().all(|(name, _)| *name != binding.ident) {
                    self.names.push((binding.ident.clone(), self.cfgs.clone()));
                }
            }
            Pat::Struct(fields) => self.take_all &= fields.rest.is_none(),
            Pat::Wild(_) | Pat::Rest(_) | Pat::Macro(_) | Pat::Verbatim(_) => self.take_all = false,
            _ => {}
        }
        visit_mut::visit_pat_mut(self, pattern);
    }

    fn visit_field_pat_mut(&mut self, field: &mut FieldPat) {
        let outer: usize = self.cfgs.len();
        self.cfgs.extend(cfgs(&field.attrs).cloned());
        self.visit_pat_mut(&mut field.pat);
        self.cfgs.truncate(outer);
    }

    fn visit_expr_mut(&mut self, _: &mut Expr) {}
}

/// The name and the written type, if `pattern` binds the whole value to one name.
pub(crate) fn whole_binding(pattern: &Pat) -> Option<(&Ident, Option<&Type>)> {
    let (inner, ty): (&Pat, Option<&Type>) = match pattern {
        Pat::Type(typed) => (&typed.pat, Some(&typed.ty)),
        other => (other, None),
    };
    match inner {
        Pat::Ident(binding) if binding.by_ref.is_none() && binding.subpat.is_none() => {
            Some((&binding.ident, ty))
        }
        _ => None,
    }
}
