//! Questions about rustdoc's generics and bounds.

use rustdoc_types::{
    AssocItemConstraintKind, Function, GenericArg, GenericArgs, GenericBound, GenericParamDef,
    GenericParamDefKind, Generics, ItemEnum, Path, Term, TraitBoundModifier, Type, WherePredicate,
};

use super::crates::Declaration;
use super::spelling::{Elided, Scope, Speller};

/// What a bound says about an associated type: `Item = u8` or `Item: Clone`.
#[derive(Clone)]
pub(super) struct Constraint {
    pub name: String,
    pub value: Option<String>,
    pub bounds: Option<(Scope, Vec<GenericBound>)>,
}

/// A trait with its arguments, as `Fn(A) -> R` is `Fn<(A,)>` with `Output = R`.
pub(super) struct TraitReference {
    pub spelled: String,
    /// That of the trait's items.
    pub scope: Scope,
    pub arguments: Vec<String>,
    pub constraints: Vec<Constraint>,
}

impl TraitReference {
    pub fn of(
        speller: &mut Speller<'_>,
        subject: &str,
        scope: &Scope,
        bound: &Path,
        declaration: &Declaration,
    ) -> Option<Self> {
        let mut arguments: Vec<String> = Vec::new();
        let mut constraints: Vec<Constraint> = Vec::new();
        match bound.args.as_deref() {
            Some(GenericArgs::AngleBracketed {
                args,
                constraints: written,
            }) => {
                arguments =
                    (args.iter().map(|it| speller.argument(scope, it))).collect::<Option<_>>()?;
                for constraint in written {
                    let (value, bounds) = match &constraint.binding {
                        AssocItemConstraintKind::Equality(Term::Type(it)) => {
                            (Some(speller.of_type(scope, it)?), None)
                        }
                        AssocItemConstraintKind::Equality(Term::Constant(_)) => return None,
                        AssocItemConstraintKind::Constraint(it) => {
                            (None, Some((scope.clone(), it.clone())))
                        }
                    };
                    constraints.push(Constraint {
                        name: constraint.name.clone(),
                        value,
                        bounds,
                    });
                }
            }
            Some(GenericArgs::Parenthesized { inputs, output }) => {
                speller.elided = Elided::Numbered(0);
                arguments.push(format!("({})", speller.list(scope, inputs)?));
                speller.elided = Elided::First;
                let value: Option<String> = Some(speller.output(scope, output)?);
                constraints.push(Constraint {
                    name: "Output".to_owned(),
                    value,
                    bounds: None,
                });
            }
            Some(GenericArgs::ReturnTypeNotation) | None => {}
        }
        let mut inner: Scope = Scope::new(&declaration.api);
        inner.set("Self", subject);
        for (index, GenericParamDef { name, kind }) in
            declaration.item.generics.params.iter().enumerate()
        {
            match kind {
                _ if index < arguments.len() => {}
                GenericParamDefKind::Type { default, .. } => {
                    arguments.push(speller.of_type(&inner, default.as_ref()?)?)
                }
                GenericParamDefKind::Const { default, .. } => arguments.push(default.clone()?),
                GenericParamDefKind::Lifetime { .. } => return None,
            }
            inner.set(name, &arguments[index]);
        }
        // A sealed trait has none, and gets no impl.
        let name: String = speller
            .crates
            .path(&scope.api, bound.id)
            .unwrap_or_default();
        Some(Self {
            spelled: format!("{name}<{}>", arguments.join(", ")),
            scope: inner,
            arguments,
            constraints,
        })
    }
}

/// Each bounded type with its bounds, in the list of parameters or in the `where` clause.
pub(super) fn predicates(generics: &Generics) -> impl Iterator<Item = (Type, &[GenericBound])> {
    let inline = generics.params.iter().filter_map(|it| match &it.kind {
        GenericParamDefKind::Type {
            bounds,
            is_synthetic: false,
            ..
        } => Some((Type::Generic(it.name.clone()), &bounds[..])),
        _ => None,
    });
    inline.chain(generics.where_predicates.iter().filter_map(|it| match it {
        WherePredicate::BoundPredicate { type_, bounds, .. } => Some((type_.clone(), &bounds[..])),
        _ => None,
    }))
}

/// The names of the parameters that a turbofish has a place for: types and constants.
pub(super) fn type_parameters(generics: &Generics) -> Vec<&str> {
    use GenericParamDefKind::{Const, Type};
    (generics.params.iter())
        .filter(|it| {
            matches!(
                it.kind,
                Type {
                    is_synthetic: false,
                    ..
                } | Const { .. }
            )
        })
        .map(|it| it.name.as_str())
        .collect()
}

pub(super) fn traits_in(bounds: &[GenericBound]) -> impl Iterator<Item = &Path> {
    bounds.iter().filter_map(|bound| match bound {
        GenericBound::TraitBound {
            trait_, modifier, ..
        } if *modifier != TraitBoundModifier::Maybe => Some(trait_),
        _ => None,
    })
}

/// Whether an `impl Trait` stands anywhere in it.
pub(super) fn has_opaque(written: &Type) -> bool {
    serde_json::to_string(written).is_ok_and(|json| json.contains("\"impl_trait\":"))
}

/// Whether it returns a type such as `Map<Self, F>`, which only stores what it is given.
pub(super) fn is_adapter(method: &Function) -> bool {
    let own_type: GenericArg = GenericArg::Type(Type::Generic("Self".to_owned()));
    matches!(&method.sig.output, Some(Type::ResolvedPath(Path { args: Some(arguments), .. }))
        if matches!(&**arguments, GenericArgs::AngleBracketed { args, .. } if args.contains(&own_type)))
}

/// Whether an impl of the method can call code of its caller's choice.
fn calls_back(method: &Function) -> bool {
    if is_adapter(method) {
        return false;
    }
    let own: Vec<&str> = type_parameters(&method.generics);
    let is_own =
        |subject: &Type| matches!(subject, Type::Generic(name) if own.contains(&name.as_str()));
    predicates(&method.generics)
        .any(|(subject, bounds)| is_own(&subject) && traits_in(bounds).next().is_some())
        || method.sig.inputs.iter().any(|it| has_opaque(&it.1))
}

/// Whether a stand-in's impl has the method, given whether it `overrides` provided ones.
pub(super) fn is_written(method: &Function, overrides: bool) -> bool {
    !method.has_body || overrides && calls_back(method)
}

/// Whether only provided methods call back, as in serde's `Visitor`. Their defaults may ignore what they get.
pub(super) fn is_visitor(declaration: &Declaration) -> bool {
    let methods = || {
        (declaration.api.members(&declaration.item.items)).filter_map(|(_, member)| match member {
            ItemEnum::Function(method) if calls_back(method) => Some(method),
            _ => None,
        })
    };
    methods().next().is_some() && methods().all(|it| it.has_body)
}
