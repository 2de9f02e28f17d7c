//! What a library's users can run, but its own build has no code for.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use rustdoc_types::{
    Enum, Function, GenericArg, GenericArgs, GenericBound, GenericParamDef, GenericParamDefKind,
    Generics, Id, Impl, ItemEnum, Path, Struct, Trait, TraitBoundModifier, Type, Union,
};

use super::api::Api;
use super::bounds::{has_opaque, type_parameters};

/// The traits whose methods no program may call.
const CALLED_BY_COMPILER: [&str; 2] = ["core::ops::drop::Drop", "core::cmp::Eq"];

pub(super) struct Root<'a> {
    /// For messages.
    pub name: String,
    pub api: &'a Rc<Api>,
    /// Those of the type, or of the impl or trait around the function.
    pub generics: Option<Generics>,
    /// The `Self` of that impl.
    pub owner: Option<&'a Type>,
    /// The associated types of all impls for that type.
    pub associated: Vec<(&'a str, &'a Type)>,
    pub target: Target<'a>,
}

pub(super) enum Target<'a> {
    Drop(Id),
    Function(Id, &'a Function),
    /// With its trait and its name.
    Method(Option<Path>, &'a str, &'a Function),
}

pub(super) fn of(api: &Rc<Api>) -> Vec<Root<'_>> {
    let mut by_owner: FxHashMap<&Type, Vec<&Impl>> = FxHashMap::default();
    for item in api.index.values() {
        if let ItemEnum::Impl(
            block @ Impl {
                blanket_impl: None, ..
            },
        ) = &item.inner
        {
            by_owner.entry(&block.for_).or_default().push(block);
        }
    }
    let mut roots: Vec<Root<'_>> = Vec::new();
    for (&id, item) in &api.index {
        let own_name: &str = item.name.as_deref().unwrap_or_default();
        let root = |name: String, generics: Option<&Generics>, target| Root {
            name,
            api,
            generics: generics.cloned(),
            owner: None,
            associated: Vec::new(),
            target,
        };
        match &item.inner {
            ItemEnum::Function(function)
                if api.public_paths.contains_key(&id) && lacks_code(function) =>
            {
                roots.push(root(
                    own_name.to_owned(),
                    None,
                    Target::Function(id, function),
                ));
            }
            ItemEnum::Struct(Struct { generics, .. })
            | ItemEnum::Enum(Enum { generics, .. })
            | ItemEnum::Union(Union { generics, .. })
                if !type_parameters(generics).is_empty() =>
            {
                // rustdoc has no impls for a type that users get hold of, but cannot name.
                let part: &str = if api.public_paths.contains_key(&id) {
                    "drop"
                } else {
                    "*"
                };
                roots.push(root(
                    format!("{own_name}::{part}"),
                    Some(generics),
                    Target::Drop(id),
                ));
            }
            ItemEnum::Impl(block) if block.blanket_impl.is_none() => {
                let is_generic: bool = !type_parameters(&block.generics).is_empty();
                let is_internal = |it: &Path| {
                    api.paths
                        .get(&it.id)
                        .is_some_and(|it| CALLED_BY_COMPILER.contains(&&*it.path.join("::")))
                };
                for (name, function) in methods(api, &block.items) {
                    if (is_generic || lacks_code(function))
                        && !block.trait_.as_ref().is_some_and(is_internal)
                    {
                        let owner: &str = name_of(&block.for_)
                            .or(block.trait_.as_ref().map(last_name))
                            .unwrap_or("_");
                        let target: Target<'_> =
                            Target::Method(block.trait_.clone(), name, function);
                        roots.push(Root {
                            owner: Some(&block.for_),
                            associated: associated_types(api, &by_owner[&block.for_], block),
                            ..root(format!("{owner}::{name}"), Some(&block.generics), target)
                        });
                    }
                }
            }
            ItemEnum::Trait(declared) if api.paths.get(&id).is_some_and(|it| it.crate_id == 0) => {
                let (of_trait, generics): (Path, Generics) = with_self_as_parameter(id, declared);
                for (name, function) in methods(api, &declared.items) {
                    let target: Target<'_> = Target::Method(Some(of_trait.clone()), name, function);
                    roots.push(root(format!("{own_name}::{name}"), Some(&generics), target));
                }
            }
            _ => {}
        }
    }
    roots
}

/// Those of `own` come last, and so count where two impls have one name.
fn associated_types<'a>(api: &'a Api, all: &[&'a Impl], own: &'a Impl) -> Vec<(&'a str, &'a Type)> {
    let alike = all
        .iter()
        .copied()
        .filter(|it| type_parameters(&it.generics) == type_parameters(&own.generics));
    let members = alike
        .chain([own])
        .flat_map(|block| api.members(&block.items));
    let values = members.filter_map(|(name, member)| match member {
        ItemEnum::AssocType {
            generics, type_, ..
        } if generics.params.is_empty() => Some((name, type_.as_ref()?)),
        _ => None,
    });
    values.collect()
}

/// A future or an iterator that is only returned is not compiled either.
fn lacks_code(function: &Function) -> bool {
    let is_lifetime =
        |it: &GenericParamDef| matches!(it.kind, GenericParamDefKind::Lifetime { .. });
    !function.generics.params.iter().all(is_lifetime)
        || function.header.is_async
        || function.sig.output.as_ref().is_some_and(has_opaque)
}

fn methods<'a>(api: &'a Api, items: &'a [Id]) -> impl Iterator<Item = (&'a str, &'a Function)> {
    api.members(items).filter_map(|(name, item)| match item {
        ItemEnum::Function(function) if function.has_body => Some((name, function)),
        _ => None,
    })
}

/// `Trait<T>` and `<T, Self: Trait<T>>`, for `trait Trait<T>`.
fn with_self_as_parameter(id: Id, declared: &Trait) -> (Path, Generics) {
    let argument = |it: &GenericParamDef| match it.kind {
        GenericParamDefKind::Lifetime { .. } => GenericArg::Lifetime(it.name.clone()),
        _ => GenericArg::Type(Type::Generic(it.name.clone())),
    };
    let args: Vec<GenericArg> = declared.generics.params.iter().map(argument).collect();
    let of_trait: Path = Path {
        path: String::new(),
        id,
        args: Some(Box::new(GenericArgs::AngleBracketed {
            args,
            constraints: Vec::new(),
        })),
    };
    let bound: GenericBound = GenericBound::TraitBound {
        trait_: of_trait.clone(),
        generic_params: Vec::new(),
        modifier: TraitBoundModifier::None,
    };
    let mut generics: Generics = declared.generics.clone();
    generics.params.push(GenericParamDef {
        name: "Self".to_owned(),
        kind: GenericParamDefKind::Type {
            bounds: vec![bound],
            default: None,
            is_synthetic: false,
        },
    });
    (of_trait, generics)
}

fn name_of(mut owner: &Type) -> Option<&str> {
    while let Type::BorrowedRef { type_, .. } = owner {
        owner = type_;
    }
    match owner {
        Type::ResolvedPath(path) => Some(last_name(path)),
        _ => None,
    }
}

fn last_name(path: &Path) -> &str {
    path.path.rsplit("::").next().unwrap_or_default()
}
