//! Writes rustdoc's types and bounds as Rust, with values in place of the generic parameters.
//!
//! A lifetime `'a` that has no value is written `'__a`, so that [`lifetimes`] can find it again.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use rustdoc_types::{
    Abi, AssocItemConstraint, AssocItemConstraintKind, FunctionHeader, GenericArg, GenericArgs,
    GenericBound, GenericParamDef, GenericParamDefKind, Generics, Path, Term, TraitBoundModifier,
    Type, WherePredicate,
};

use super::api::Api;
use super::crates::Crates;

/// The crate that some types are written in, and what their generic parameters stand for.
#[derive(Clone)]
pub(super) struct Scope {
    pub api: Rc<Api>,
    pub values: FxHashMap<String, String>,
}

impl Scope {
    pub fn new(api: &Rc<Api>) -> Self {
        Self {
            api: Rc::clone(api),
            values: FxHashMap::default(),
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.values.insert(name.to_owned(), value.into());
    }

    /// With a new name for each of `parameters`, which starts with `prefix`.
    pub fn binding(&self, parameters: &[GenericParamDef], prefix: &str) -> Self {
        let mut inner: Self = self.clone();
        for GenericParamDef { name, .. } in parameters {
            match name.strip_prefix('\'') {
                Some(rest) => inner.set(name, format!("'{prefix}{rest}")),
                None => inner.set(name, format!("{prefix}{name}")),
            }
        }
        inner
    }
}

/// Fills in the types that have no name of their own. `None` leaves one as it is written.
pub(super) trait Unnamed {
    /// `<owner as of_trait>::name`.
    fn projection(&mut self, _owner: &str, _of_trait: &str, _name: &str) -> Option<String> {
        None
    }

    /// `impl Trait`.
    fn opaque(&mut self, _scope: &Scope, _bounds: &[GenericBound]) -> Option<String> {
        None
    }
}

impl Unnamed for () {}

/// What becomes of an elided lifetime.
#[derive(Clone, Copy)]
pub(super) enum Elided {
    Kept,
    /// Each gets a name of its own, from this number on, as in a function's parameters.
    Numbered(usize),
    /// Each is the first of those, as in its result.
    First,
}

/// Each method returns `None` for what another crate cannot name.
pub(super) struct Speller<'a> {
    pub crates: &'a Crates<'a>,
    pub unnamed: &'a mut dyn Unnamed,
    pub elided: Elided,
}

impl<'a> Speller<'a> {
    pub fn new(crates: &'a Crates<'a>, unnamed: &'a mut dyn Unnamed, elided: Elided) -> Self {
        Self {
            crates,
            unnamed,
            elided,
        }
    }

    pub fn of_type(&mut self, scope: &Scope, written: &Type) -> Option<String> {
        Some(match written {
            Type::ResolvedPath(path) => self.path(scope, path)?,
            Type::Generic(name) => value_of(scope, name),
            Type::Primitive(name) if name == "never" => "!".to_owned(),
            Type::Primitive(name) => name.clone(),
            Type::Tuple(parts) => format!("({})", self.list(scope, parts)?),
            Type::Slice(element) => format!("[{}]", self.of_type(scope, element)?),
            Type::Array { type_, len } => {
                format!(
                    "[{}; {}]",
                    self.of_type(scope, type_)?,
                    value_of(scope, len)
                )
            }
            Type::RawPointer { is_mutable, type_ } => {
                let access: &str = if *is_mutable { "mut" } else { "const" };
                format!("*{access} {}", self.of_type(scope, type_)?)
            }
            Type::BorrowedRef {
                lifetime,
                is_mutable,
                type_,
            } => {
                let lifetime: String = self.lifetime(scope, lifetime.as_deref().unwrap_or("'_"));
                let access: &str = if *is_mutable { "mut " } else { "" };
                format!("&{lifetime} {access}{}", self.of_type(scope, type_)?)
            }
            Type::DynTrait(object) => {
                let mut bounds: Vec<String> = (object.traits.iter())
                    .map(|it| self.for_all(scope, &it.generic_params, &it.trait_))
                    .collect::<Option<_>>()?;
                bounds.extend(object.lifetime.as_ref().map(|it| self.lifetime(scope, it)));
                format!("(dyn {})", bounds.join(" + "))
            }
            Type::FunctionPointer(pointer) => {
                let (scope, binder) = binder(scope, &pointer.generic_params);
                let inputs = pointer.sig.inputs.iter().map(|it| &it.1);
                let signature: String = self.signature(&scope, inputs, &pointer.sig.output)?;
                format!("{binder}{}fn{signature}", qualifiers(&pointer.header))
            }
            Type::ImplTrait(bounds) => match self.unnamed.opaque(scope, bounds) {
                Some(name) => name,
                None => format!("(impl {})", self.bounds(scope, bounds)?),
            },
            Type::QualifiedPath {
                name,
                args,
                self_type,
                trait_,
            } => {
                if let Type::Generic(owner) = &**self_type
                    && let Some(known) = scope.values.get(&format!("{owner}::{name}"))
                {
                    return Some(known.clone());
                }
                let (owner, of_trait) = (self.of_type(scope, self_type)?, trait_.as_ref()?);
                let trait_name: &str = scope.api.paths.get(&of_trait.id)?.path.last()?;
                if let Some(known) = self.unnamed.projection(&owner, trait_name, name) {
                    return Some(known);
                }
                let arguments: String = self.arguments(scope, args.as_deref())?;
                // For `T::Item`, rustdoc leaves out the trait's arguments.
                match of_trait.path.is_empty() && owner.chars().all(is_in_name) {
                    true => format!("{owner}::r#{name}{arguments}"),
                    false => format!(
                        "<{owner} as {}>::r#{name}{arguments}",
                        self.path(scope, of_trait)?
                    ),
                }
            }
            Type::Infer | Type::Pat { .. } => return None,
        })
    }

    pub fn path(&mut self, scope: &Scope, path: &Path) -> Option<String> {
        let name: String = self.crates.path(&scope.api, path.id)?;
        Some(name + &self.arguments(scope, path.args.as_deref())?)
    }

    /// With a comma after each.
    pub fn list<'t>(
        &mut self,
        scope: &Scope,
        types: impl IntoIterator<Item = &'t Type>,
    ) -> Option<String> {
        (types.into_iter())
            .map(|it| Some(self.of_type(scope, it)? + ", "))
            .collect()
    }

    pub fn argument(&mut self, scope: &Scope, argument: &GenericArg) -> Option<String> {
        match argument {
            GenericArg::Lifetime(name) => Some(self.lifetime(scope, name)),
            GenericArg::Type(written) => self.of_type(scope, written),
            GenericArg::Const(constant) => Some(value_of(scope, &constant.expr)),
            GenericArg::Infer => None,
        }
    }

    pub fn bounds(&mut self, scope: &Scope, bounds: &[GenericBound]) -> Option<String> {
        let mut spelled: Vec<String> = Vec::new();
        for bound in bounds {
            match bound {
                GenericBound::TraitBound {
                    modifier: TraitBoundModifier::Maybe,
                    ..
                } => {
                    spelled.push("?Sized".to_owned());
                }
                GenericBound::TraitBound {
                    trait_,
                    generic_params,
                    ..
                } => {
                    spelled.push(self.for_all(scope, generic_params, trait_)?);
                }
                GenericBound::Outlives(name) => spelled.push(self.lifetime(scope, name)),
                GenericBound::Use(_) => {}
            }
        }
        Some(spelled.join(" + "))
    }

    /// The list of parameters, and the `where` clause.
    pub fn generics(&mut self, scope: &Scope, generics: &Generics) -> Option<(String, String)> {
        let outlived = |names: &[String]| -> String {
            names.iter().map(|it| value_of(scope, it) + " + ").collect()
        };
        let mut parameters: Vec<String> = Vec::new();
        for GenericParamDef { name, kind } in &generics.params {
            let name: String = value_of(scope, name);
            parameters.push(match kind {
                GenericParamDefKind::Lifetime { outlives } => {
                    format!("{name}: {}", outlived(outlives))
                }
                GenericParamDefKind::Type {
                    is_synthetic: true, ..
                } => continue,
                GenericParamDefKind::Type { bounds, .. } => {
                    format!("{name}: {}", self.bounds(scope, bounds)?)
                }
                GenericParamDefKind::Const { type_, .. } => {
                    format!("const {name}: {}", self.of_type(scope, type_)?)
                }
            });
        }
        let mut predicates: Vec<String> = Vec::new();
        for predicate in &generics.where_predicates {
            predicates.push(match predicate {
                WherePredicate::BoundPredicate {
                    type_,
                    bounds,
                    generic_params,
                } => {
                    let (scope, binder) = binder(scope, generic_params);
                    let subject: String = self.of_type(&scope, type_)?;
                    format!("{binder}{subject}: {}", self.bounds(&scope, bounds)?)
                }
                WherePredicate::LifetimePredicate { lifetime, outlives } => {
                    format!("{}: {}", value_of(scope, lifetime), outlived(outlives))
                }
                WherePredicate::EqPredicate { .. } => return None,
            });
        }
        Some((
            format!("<{}>", parameters.join(", ")),
            format!("where {}", predicates.join(", ")),
        ))
    }

    fn arguments(&mut self, scope: &Scope, arguments: Option<&GenericArgs>) -> Option<String> {
        match arguments {
            None => Some(String::new()),
            Some(GenericArgs::AngleBracketed { args, constraints }) => {
                let mut spelled: Vec<String> =
                    (args.iter().map(|it| self.argument(scope, it))).collect::<Option<_>>()?;
                for constraint in constraints {
                    spelled.push(self.constraint(scope, constraint)?);
                }
                Some(format!("<{}>", spelled.join(", ")))
            }
            Some(GenericArgs::Parenthesized { inputs, output }) => {
                self.signature(scope, inputs, output)
            }
            Some(GenericArgs::ReturnTypeNotation) => None,
        }
    }

    fn constraint(&mut self, scope: &Scope, constraint: &AssocItemConstraint) -> Option<String> {
        let name: String =
            constraint.name.clone() + &self.arguments(scope, constraint.args.as_deref())?;
        Some(match &constraint.binding {
            AssocItemConstraintKind::Equality(Term::Type(value)) => {
                format!("{name} = {}", self.of_type(scope, value)?)
            }
            AssocItemConstraintKind::Equality(Term::Constant(_)) => return None,
            AssocItemConstraintKind::Constraint(bounds) => {
                format!("{name}: {}", self.bounds(scope, bounds)?)
            }
        })
    }

    /// `(A, B) -> C`, whose elided lifetimes are its own.
    fn signature<'t>(
        &mut self,
        scope: &Scope,
        inputs: impl IntoIterator<Item = &'t Type>,
        output: &Option<Type>,
    ) -> Option<String> {
        let outer: Elided = std::mem::replace(&mut self.elided, Elided::Kept);
        let (inputs, output) = (self.list(scope, inputs)?, self.output(scope, output)?);
        self.elided = outer;
        Some(format!("({inputs}) -> {output}"))
    }

    pub fn output(&mut self, scope: &Scope, output: &Option<Type>) -> Option<String> {
        (output.as_ref()).map_or(Some("()".to_owned()), |it| self.of_type(scope, it))
    }

    fn for_all(
        &mut self,
        scope: &Scope,
        lifetimes: &[GenericParamDef],
        of_trait: &Path,
    ) -> Option<String> {
        let (scope, binder) = binder(scope, lifetimes);
        Some(binder + &self.path(&scope, of_trait)?)
    }

    fn lifetime(&mut self, scope: &Scope, name: &str) -> String {
        match (name, self.elided) {
            ("'_", Elided::Numbered(number)) => {
                self.elided = Elided::Numbered(number + 1);
                format!("'__{number}")
            }
            ("'_", Elided::First) => "'__0".to_owned(),
            _ => value_of(scope, name),
        }
    }
}

fn value_of(scope: &Scope, name: &str) -> String {
    match (scope.values.get(name), name.strip_prefix('\'')) {
        (Some(value), _) => value.clone(),
        (None, None | Some("static" | "_")) => name.to_owned(),
        (None, Some(lifetime)) => format!("'__{lifetime}"),
    }
}

/// `for<'a>`, and the scope inside it.
fn binder(scope: &Scope, lifetimes: &[GenericParamDef]) -> (Scope, String) {
    let inner: Scope = scope.binding(lifetimes, "any_");
    let names: String = lifetimes
        .iter()
        .map(|it| value_of(&inner, &it.name) + ", ")
        .collect();
    (
        inner,
        if names.is_empty() {
            names
        } else {
            format!("for<{names}> ")
        },
    )
}

pub(super) fn qualifiers(header: &FunctionHeader) -> String {
    let abi: String = match &header.abi {
        Abi::Rust => String::new(),
        Abi::Other(name) => format!("extern \"{}\" ", name.trim_matches('"')),
        Abi::System { .. } => "extern \"system\" ".to_owned(),
        Abi::C { unwind: true } => "extern \"C-unwind\" ".to_owned(),
        _ => "extern \"C\" ".to_owned(),
    };
    let word = |is_there: bool, word: &'static str| if is_there { word } else { "" };
    format!(
        "{}{}{abi}",
        word(header.is_async, "async "),
        word(header.is_unsafe, "unsafe ")
    )
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The free lifetimes in spelled text.
pub(super) fn lifetimes(text: &str) -> BTreeSet<&str> {
    let end = |start: usize| {
        text[start + 1..]
            .find(|it| !is_in_name(it))
            .map_or(text.len(), |it| start + 1 + it)
    };
    text.match_indices("'__")
        .map(|(start, _)| &text[start..end(start)])
        .collect()
}

/// `text` with `other` for each free lifetime that is not among those `kept`.
pub(super) fn with_lifetime(text: &str, other: &str, kept: &BTreeSet<&str>) -> String {
    // A name comes after those that it starts with.
    let names = lifetimes(text).into_iter().rev();
    let hidden: String = names.fold(text.to_owned(), |text, name| match kept.contains(name) {
        true => text.replace(name, &name.replace("'__", "'#")),
        false => text.replace(name, other),
    });
    hidden.replace("'#", "'__")
}

#[test]
fn only_the_free_lifetimes_that_are_not_kept_are_replaced() {
    let text = "for<'any_a> fn(&'any_a &'__a &'__ab &'__abc &'static u8)";
    let replaced = with_lifetime(text, "'_", &["'__ab"].into());
    assert_eq!(
        replaced,
        "for<'any_a> fn(&'any_a &'_ &'__ab &'_ &'static u8)"
    );
}
