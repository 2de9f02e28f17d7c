//! The names of functions outside the workspace, and of those that a macro wrote.

use tailwise_program::model::ir::Origin;
use tailwise_program::model::types::{self, Segment, Shape, Type};

/// What a symbol calls a function, without generic arguments.
pub(crate) struct Names {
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
        let mut owner: &Type = owner;
        while let Type::Built(Shape::Reference | Shape::MutReference, parts) = owner
            && let [inner @ (Type::Path(_) | Type::Member { .. })] = &parts[..]
            && root_of(inner) == origin.crate_name
        {
            owner = inner;
        }
        let is_call: bool = of_trait
            .as_ref()
            .is_some_and(|it| matches!(it.name(), "Fn" | "FnMut" | "FnOnce"));
        let short: String = match owner {
            _ if is_call && owner.name() != "Box" => "_".to_owned(),
            Type::Path(_) | Type::Member { .. } => owner.name().to_owned(),
            other => {
                let bare =
                    |each: &Type| (!each.segments().is_empty()).then(|| Type::named(each.name()));
                other.substitute(&bare).to_string()
            }
        };
        let name: String = match of_trait {
            Some(of_trait) => format!("<{short} as {}>::{}", of_trait.name(), rest.join("::")),
            None => format!("{short}::{}", rest.join("::")),
        };
        // An impl for another crate's type is found under its trait.
        let is_own = |each: &&Type| root_of(each) == origin.crate_name;
        let mut path: Vec<&str> = match [owner].into_iter().chain(of_trait.as_deref()).find(is_own)
        {
            Some(scope) => path_of(scope),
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
        let path: Vec<&str> = path_of(dropped);
        let last: usize = path.iter().rposition(|name| !name.starts_with('{'))?;
        (!root_of(dropped).is_empty()).then(|| Self {
            name: format!("drop_in_place::<{}>", path[last..].join("::")),
            path: format!("{}::drop", path.join("::")),
        })
    }

    pub fn crate_name(&self) -> &str {
        self.path.split("::").next().unwrap_or_default()
    }
}

/// The names of a type, which may be declared inside a method of another.
pub(super) fn path_of(mut named: &Type) -> Vec<&str> {
    let mut path: Vec<&str> = Vec::new();
    loop {
        path.extend(named.segments().iter().rev().map(readable));
        named = match named {
            Type::Member {
                owner, of_trait, ..
            } if owner.segments().is_empty() => of_trait.as_ref().unwrap_or(owner),
            Type::Member { owner, .. } => owner,
            _ => break,
        };
    }
    path.reverse();
    path
}

fn root_of(named: &Type) -> &str {
    path_of(named).first().copied().unwrap_or_default()
}

/// A name without the number that tells a function's closures apart.
fn readable(segment: &Segment) -> &str {
    match segment.name.as_str() {
        name if name.starts_with("{closure") => "{closure}",
        name if name.starts_with("{shim") => "{shim}",
        name => name,
    }
}

/// Whether the function is std's, or that of a crate which is built into std.
pub(super) fn is_std(origin: &Origin) -> bool {
    types::is_std(&origin.crate_name) || origin.file.starts_with("/rust/deps")
}

/// The names that drop glue has in some compiler.
pub(super) const GLUE: [&str; 2] = ["drop_in_place", "drop_glue"];

/// The type that `origin` drops, if it is drop glue.
pub fn dropped_type(origin: &Origin) -> Option<Type> {
    let is_glue: bool = origin.crate_name == "core" && GLUE.contains(&&*origin.name);
    dropped_by(&is_glue.then(|| Type::of_symbol(&origin.symbol))?).cloned()
}

/// The same by the function's path.
pub(super) fn dropped_by(function: &Type) -> Option<&Type> {
    let is_glue: bool = matches!(function.segments(), [root, _, name] if root.name == "core" && GLUE.contains(&&*name.name));
    function.arguments().first().filter(|_| is_glue)
}
