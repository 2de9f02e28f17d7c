//! The names of functions outside the workspace, and of those that a macro wrote.

use crate::read::ir::Origin;
use crate::read::types::{Segment, Type};

/// What a symbol calls a function, without generic arguments.
pub(super) struct Names {
    /// As in messages: `parse`, `Hir::new`, `<Hir as Drop>::drop`.
    pub name: String,
    /// From the crate down: `regex_syntax::hir::Hir::drop`.
    pub path: String,
}

impl Names {
    pub fn of_function(origin: &Origin) -> Self {
        let symbol: Type = Type::of_symbol(&origin.symbol);
        let mut rest: Vec<&str> = symbol.segments().iter().map(readable).collect();
        if rest.is_empty() {
            rest.push(&origin.name);
        }
        let Type::Member {
            owner, of_trait, ..
        } = &symbol
        else {
            let last: usize = (rest.iter().rposition(|name| !name.starts_with('{'))).unwrap_or(0);
            return Self {
                name: rest[last..].join("::"),
                path: rest.join("::"),
            };
        };
        let short: String = match &**owner {
            Type::Path(_) => owner.name().to_owned(),
            other => other
                .substitute(&|each| is_named(each).then_some(Type::Unknown))
                .to_string(),
        };
        let name: String = match of_trait {
            Some(of_trait) => format!("<{short} as {}>::{}", of_trait.name(), rest.join("::")),
            None => format!("{short}::{}", rest.join("::")),
        };
        // An impl for another crate's type is found under its trait.
        let is_own = |each: &&Type| {
            each.segments()
                .first()
                .is_some_and(|root| root.name == origin.crate_name)
        };
        let mut path: Vec<&str> = match [&**owner]
            .into_iter()
            .chain(of_trait.as_deref())
            .find(is_own)
        {
            Some(scope) => scope.segments().iter().map(readable).collect(),
            None => vec![&origin.crate_name, &short],
        };
        path.extend(rest);
        Self {
            name,
            path: path.join("::"),
        }
    }

    /// Those of the drop glue of a named type, a closure or a future.
    pub fn of_glue(dropped: &Type) -> Option<Self> {
        let path: Vec<&str> = dropped.segments().iter().map(readable).collect();
        let last: usize = path.iter().rposition(|name| !name.starts_with('{'))?;
        let root: &str = match dropped {
            Type::Member { owner, .. } => &owner.segments().first()?.name,
            _ => path[0],
        };
        let rest: &[&str] = path.strip_prefix(&[root]).unwrap_or(&path);
        Some(Self {
            name: format!("drop_in_place::<{}>", path[last..].join("::")),
            path: format!("{root}::{}::drop", rest.join("::")),
        })
    }

    pub fn crate_name(&self) -> &str {
        self.path.split("::").next().unwrap_or_default()
    }
}

fn is_named(each: &Type) -> bool {
    matches!(each, Type::Path(_))
}

/// A name without the number that tells a function's closures apart.
fn readable(segment: &Segment) -> &str {
    match segment.name.as_str() {
        name if name.starts_with("{closure") => "{closure}",
        name if name.starts_with("{shim") => "{shim}",
        name => name,
    }
}
