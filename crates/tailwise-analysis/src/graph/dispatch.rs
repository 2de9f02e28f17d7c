//! From a call in generic MIR to the body that it runs: a small stand-in for trait selection.

use std::collections::{HashMap, HashSet};

use tailwise_program::model::types::{Segment, Shape, Type};
use tailwise_program::source::{Item, ItemId, Kind, Sources};

use super::impls::{Bindings, Method, any_type, bind};
use super::libraries::{STRUCTURAL, call_back, passes_on};
use super::{Bodies, Definition, Means, Resolver, Role};
use crate::graph::Body;

/// A body that a call runs.
pub(super) struct Callee {
    pub body: usize,
    pub bindings: Bindings,
    pub means: Means,
    pub is_certain: bool,
}

pub(super) struct Dispatch<'a> {
    sources: &'a Sources,
    unit: usize,
    /// The names that a path into another crate starts with.
    crates: HashSet<&'a str>,
    methods: HashMap<&'a str, Vec<Method>>,
    /// The positions among the methods of a name, by the item of their owner.
    by_owner: HashMap<(&'a str, Option<ItemId>), Vec<usize>>,
    /// The functions that a macro named.
    unwritten: HashMap<&'a str, usize>,
    /// The free and nested functions, and the default methods.
    functions: HashMap<ItemId, usize>,
    /// The function item of each body.
    items: HashMap<usize, ItemId>,
}

impl<'a> Dispatch<'a> {
    pub fn new(bodies: &'a Bodies, resolver: &Resolver<'a>) -> Self {
        let sources: &Sources = resolver.sources;
        let mut dispatch: Self = Self {
            sources,
            unit: bodies.unit,
            crates: resolver
                .units
                .iter()
                .map(|unit| &*unit.crate_name)
                .chain(["core", "alloc", "std"])
                .collect(),
            methods: HashMap::new(),
            by_owner: HashMap::new(),
            unwritten: HashMap::new(),
            functions: HashMap::new(),
            items: HashMap::new(),
        };
        for (index, (body, definition)) in bodies.list.iter().enumerate() {
            if let Some(id) = definition.filter(|_| body.own_type().is_none()) {
                dispatch.add(index, body, &resolver.definitions[id]);
            }
        }
        dispatch
    }

    fn add(&mut self, index: usize, body: &'a Body, definition: &Definition) {
        let (block, of_trait, owner): (ItemId, Option<Type>, Type) = match &definition.role {
            Role::Derived(id, of_trait) => {
                let item: &Item = &self.sources[*id];
                let arguments = item.parameters.iter().map(|name| Type::named(name));
                let owner: Type = Type::generic(&item.name, arguments.collect());
                (*id, Some(Type::named(of_trait)), owner)
            }
            Role::Function(id) => {
                self.items.insert(index, *id);
                let parent: Option<ItemId> = self.sources[*id].parent;
                match parent.and_then(|block| Some((block, self.sources[block].header.clone()?))) {
                    Some((block, (of_trait, owner))) => (block, of_trait, owner),
                    None => {
                        // An attribute nests a decoy of the same name, which MIR lists later.
                        self.functions.entry(*id).or_insert(index);
                        return;
                    }
                }
            }
            Role::Generated if body.in_impl.is_some() => {
                return self.add_method(body, self.hidden(index, body, Some(Type::Unknown)));
            }
            Role::Generated => return self.unwritten.extend([(body.function_name(), index)]),
            Role::Closure(_) | Role::DropGlue(_) => return,
        };
        let is_hidden = |written: &Type| {
            written
                .flatten()
                .iter()
                .any(|each| each.name().starts_with('$'))
        };
        let argument: Option<&Type> = of_trait.as_ref().and_then(|each| each.arguments().first());
        let argument_item: Option<ItemId> =
            argument.and_then(|each| self.sources.resolve(each, block));
        if is_hidden(&owner) {
            let mut method: Method = self.hidden(index, body, of_trait);
            if body.receiver().is_none() && !owner.name().starts_with('$') {
                (method.owner_item, method.owner) = (
                    self.sources.resolve(&owner, block),
                    Type::named(owner.name()),
                );
            }
            return self.add_method(body, method);
        }
        let owner_item: Option<ItemId> = self.sources.resolve(&owner, block);
        let owner: Type = match owner_item.map(|id| &self.sources[id]) {
            Some(alias) if alias.kind == Kind::Alias => {
                alias.field_types().pop().map_or(owner, |(meant, _)| meant)
            }
            _ => owner,
        };
        let method: Method = Method {
            body: index,
            of_trait,
            owner_item: self.sources.resolve(&owner, block),
            owner,
            argument_item,
            parameters: self.sources[block].parameters.clone(),
            is_derived: matches!(definition.role, Role::Derived(..)),
        };
        self.add_method(body, method);
    }

    /// A method whose `impl` a macro hides. MIR has the type of `self`, but not which names in it
    /// are parameters: those are taken to be the bare ones that name no type of the workspace.
    fn hidden(&self, index: usize, body: &Body, of_trait: Option<Type>) -> Method {
        let owner: Type = body.receiver().cloned().unwrap_or(Type::Unknown);
        let is_parameter = |each: &&Type| -> bool {
            let is_inside: bool = **each != owner || each.name().len() <= 2;
            is_inside && each.name().starts_with(char::is_uppercase) && self.item_of(each).is_none()
        };
        let parameters = owner
            .flatten()
            .into_iter()
            .filter(is_parameter)
            .filter_map(Type::as_parameter);
        Method {
            body: index,
            of_trait,
            owner_item: self.item_of(&owner),
            parameters: parameters.map(str::to_owned).collect(),
            owner,
            argument_item: None,
            is_derived: false,
        }
    }

    fn add_method(&mut self, body: &'a Body, method: Method) {
        let name: &str = body.names.last().map_or("", String::as_str);
        let named: &mut Vec<Method> = self.methods.entry(name).or_default();
        self.by_owner
            .entry((name, method.owner_item))
            .or_default()
            .push(named.len());
        named.push(method);
    }

    /// The type item that a type from MIR names.
    pub fn item_of(&self, named: &Type) -> Option<ItemId> {
        match named {
            Type::Path(path) => self.sources.find(Kind::Type, path, self.unit),
            _ => None,
        }
    }

    /// The workspace's bodies that `callee` runs, directly or through a container of std.
    ///
    /// With `grows`, the way through `Deep<T>` is left out.
    pub fn callees(&self, callee: &Type, grows: bool) -> Vec<Callee> {
        if let Some((value, of_trait, method)) = call_back(callee) {
            return self.of_trait_method(value, &Type::named(of_trait), method, grows);
        }
        let mut found: Vec<Callee> = match callee {
            Type::Path(path) => self.of_path(path),
            Type::Member { rest, .. } if rest.len() > 1 => {
                self.function(rest).into_iter().collect()
            }
            Type::Member {
                owner, of_trait, ..
            } => match of_trait {
                Some(of_trait) => self.of_trait_method(owner, of_trait, callee.name(), grows),
                None => self
                    .method(owner, None, callee.name())
                    .into_iter()
                    .collect(),
            },
            _ => Vec::new(),
        };
        for each in &mut found {
            let Some(&item) = self.items.get(&each.body) else {
                continue;
            };
            let names: &[String] = &self.sources[item].parameters;
            let (named, rest): (&[Type], &[Type]) =
                (callee.arguments().split_at_checked(names.len())).unwrap_or_default();
            each.bindings
                .extend(names.iter().cloned().zip(named.iter().cloned()));
            each.bindings
                .push(("impl".to_owned(), Type::Built(Shape::Tuple, rest.to_vec())));
        }
        found
    }

    fn of_path(&self, path: &[Segment]) -> Vec<Callee> {
        let Some((last, scope)) = path.split_last() else {
            return Vec::new();
        };
        let owner: Type = Type::Path(scope.to_vec());
        let callee: Option<Callee> =
            match owner.name().starts_with(char::is_uppercase) || self.item_of(&owner).is_some() {
                true => self.method(&owner, None, &last.name),
                false => self.function(path),
            };
        callee.into_iter().collect()
    }

    fn function(&self, path: &[Segment]) -> Option<Callee> {
        let body: &usize = match self.sources.find(Kind::Function, path, self.unit) {
            Some(item) => self.functions.get(&item)?,
            None if matches!(path, [root, _, ..] if self.crates.contains(&*root.name)) => {
                return None;
            }
            None => self.unwritten.get(&*path.last()?.name)?,
        };
        Some(Callee::new(*body, Vec::new()))
    }

    fn of_trait_method(
        &self,
        owner: &Type,
        of_trait: &Type,
        name: &str,
        grows: bool,
    ) -> Vec<Callee> {
        if let ("Into", [target]) = (of_trait.name(), of_trait.arguments()) {
            let from: Type = Type::generic("From", vec![owner.clone()]);
            return self
                .method(target, Some(&from), "from")
                .into_iter()
                .collect();
        }
        let display: Type = Type::named("Display");
        let (of_trait, name): (&Type, &str) = match (of_trait.name(), name) {
            ("ToString", _) => (&display, "fmt"),
            ("PartialEq", "ne") => (of_trait, "eq"),
            _ => (of_trait, name),
        };
        if *owner == any_type() {
            return self.of_any_type(of_trait, name);
        }
        if owner.as_object().is_some() {
            return self.of_object(of_trait, name);
        }
        let exact: Option<Callee> = (self.method(owner, Some(of_trait), name))
            .or_else(|| self.default_method(owner, of_trait, name));
        if exact.is_some() || !STRUCTURAL.contains(&of_trait.name()) {
            return exact
                .into_iter()
                .map(|each| each.formatting(name))
                .collect();
        }
        let mut found: Vec<Callee> = Vec::new();
        let mut containers: Vec<&Type> = vec![owner];
        while let Some(container) = containers.pop() {
            if !passes_on(container, of_trait.name(), grows) {
                continue;
            }
            for content in container.parts() {
                if *content == any_type() {
                    found.extend(self.of_any_type(of_trait, name));
                }
                match self.method(content, Some(&Type::named(of_trait.name())), name) {
                    Some(callee) => found.push(callee.formatting(name)),
                    None => containers.push(content),
                }
            }
        }
        found
    }

    fn of_any_type(&self, of_trait: &Type, name: &str) -> Vec<Callee> {
        let methods = self.methods.get(name).into_iter().flatten();
        let callee = |method: &Method| Callee {
            is_certain: false,
            ..Callee::new(
                method.body,
                method
                    .parameters
                    .iter()
                    .map(|name| (name.clone(), any_type()))
                    .collect(),
            )
        };
        (methods
            .filter(|method| method.is_of(Some(of_trait)))
            .map(callee))
        .chain(self.default_method(&any_type(), of_trait, name))
        .collect()
    }

    /// Every impl of one of the workspace's traits, but those that only forward to an object.
    fn of_object(&self, of_trait: &Type, name: &str) -> Vec<Callee> {
        if (self
            .sources
            .find(Kind::Trait, of_trait.segments(), self.unit))
        .is_none()
        {
            return Vec::new();
        }
        (self.methods.get(name).into_iter().flatten())
            .filter(|method| method.is_of(Some(of_trait)))
            .filter(|method| method.owner_item.is_some())
            .map(|method| Callee {
                means: Means::Object,
                ..Callee::new(method.body, Vec::new())
            })
            .collect()
    }

    fn default_method(&self, owner: &Type, of_trait: &Type, name: &str) -> Option<Callee> {
        let block: ItemId = self
            .sources
            .find(Kind::Trait, of_trait.segments(), self.unit)?;
        let (item, _): (ItemId, &Item) = self
            .sources
            .named(name)
            .find(|(_, item)| item.parent == Some(block))?;
        let bindings: Bindings = vec![("Self".to_owned(), owner.clone())];
        let is_known: bool = self.item_of(owner).is_some();
        // Any other type has an impl elsewhere, and a parameter may well override the method.
        (is_known || *owner == Type::Unknown || *owner == any_type()).then_some(Callee {
            is_certain: is_known,
            ..Callee::new(*self.functions.get(&item)?, bindings)
        })
    }

    /// The method of the `impl` that fits.
    fn method(&self, owner: &Type, of_trait: Option<&Type>, name: &str) -> Option<Callee> {
        let methods: &[Method] = self.methods.get(name)?;
        let item: Option<ItemId> = self.item_of(owner);
        let argument_item: Option<ItemId> =
            of_trait.and_then(|each| self.item_of(each.arguments().first().unwrap_or(owner)));
        let owners = [Some(item), item.map(|_| None)].into_iter().flatten();
        let positions = owners
            .filter_map(|owner| self.by_owner.get(&(name, owner)))
            .flatten();
        let fitting = positions
            .map(|&position| &methods[position])
            .filter_map(|method| {
                let is_blanket: bool = method.owner == Type::Unknown
                    || (method.owner.as_parameter())
                        .is_some_and(|name| method.parameters.iter().any(|each| each == name));
                // A blanket impl is chosen by its bounds, which are not followed here.
                let can_be: bool = match is_blanket {
                    true => {
                        item.is_some() || *owner == Type::Unknown && method.owner != Type::Unknown
                    }
                    false => method.owner_item == item,
                };
                let is_other = |own: ItemId| {
                    self.sources[own].kind == Kind::Type
                        && argument_item.is_some_and(|given| given != own)
                };
                if !can_be || !method.is_of(of_trait) || method.argument_item.is_some_and(is_other)
                {
                    return None;
                }
                let mut pairs: Vec<(&Type, &Type)> = vec![(&method.owner, owner)];
                if let (Some(own @ Type::Path(_)), Some(given)) = (&method.of_trait, of_trait) {
                    // Both can leave out an argument whose default is `Self`.
                    let own: &Type = (own.arguments().first())
                        .filter(|argument| argument.as_parameter() != Some("Self"))
                        .unwrap_or(&method.owner);
                    pairs.push((own, given.arguments().first().unwrap_or(owner)));
                }
                let callee: Callee = Callee {
                    is_certain: *owner != Type::Unknown && method.owner != Type::Unknown,
                    ..Callee::new(method.body, bind(pairs, &method.parameters)?)
                };
                Some((callee, method.is_derived))
            });
        // Where only bounds keep two impls apart, the more specific one is meant.
        let rank = |(callee, is_derived): &(Callee, bool)| -> (bool, usize, bool) {
            let sizes = callee
                .bindings
                .iter()
                .map(|(_, bound)| bound.flatten().len());
            (!callee.is_certain, sizes.sum(), *is_derived)
        };
        fitting.min_by_key(rank).map(|(callee, _)| callee)
    }
}

impl Callee {
    pub fn new(body: usize, bindings: Bindings) -> Self {
        Self {
            body,
            bindings,
            means: Means::Name,
            is_certain: true,
        }
    }

    fn formatting(mut self, method: &str) -> Self {
        if method == "fmt" {
            self.means = Means::Format;
        }
        self
    }
}
