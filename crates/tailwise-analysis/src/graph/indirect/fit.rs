//! Whether an address fits a call, by the types in symbols and in MIR. What is unknown fits.

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_program::model::ir::Origin;
use tailwise_program::model::mir::{Code, Value};
use tailwise_program::model::types::{Shape, Type, WITH_OUTPUT};

use crate::graph::addresses::{IndirectCall, Table};
use crate::graph::foreign::is_std;
use crate::graph::instances::Instances;
use crate::graph::{Effect, Facts, Means, Mir};

/// What a call needs of its target. Calls that need the same share one node.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Need {
    pub slot: Option<u32>,
    pub signature: String,
    /// The traits that the object can have, or the types that the pointer can. Empty if unknown.
    pub types: Vec<Type>,
    /// The `(trait, method)`s that MIR shows for the call.
    pub methods: Vec<(Type, String)>,
    /// The offset of the pointer in a hand-made vtable.
    field: Option<u32>,
    /// In an optimised build, the function that the call is written in.
    pub caller: Option<String>,
}

/// What is known of a function that is in the pool.
pub(super) struct Candidate {
    pub function: NodeIndex,
    /// The traits of its vtable, or the types that a pointer to it can have. Empty if unknown.
    pub types: Vec<Type>,
    /// Its offset in the constant that holds it.
    pub field: Option<u32>,
}

impl Need {
    /// None for a call whose targets are linked, or handed over, where their address is taken.
    pub fn of(call: &IndirectCall, instances: &Instances, mir: &Mir) -> Option<Self> {
        let mut need: Self = Self {
            slot: call.slot,
            signature: call.signature.clone(),
            types: Vec::new(),
            methods: Vec::new(),
            field: None,
            caller: None,
        };
        let symbol: Type = Type::of_symbol(&call.origin.symbol);
        match call.slot {
            // A builder of `core::fmt` makes the call.
            Some(_) if call.edge.means == Means::Format => need.types.push(Type::named("Debug")),
            Some(_) => need.of_object(call, &symbol, &instances.parameters, mir)?,
            None => need.of_pointer(call, &symbol, &instances.facts, mir)?,
        }
        let mut seen: FxHashSet<Type> = FxHashSet::default();
        need.types.retain(|each| seen.insert(each.clone()));
        Some(need)
    }

    fn of_object(
        &mut self,
        call: &IndirectCall,
        symbol: &Type,
        parameters: &FxHashSet<String>,
        mir: &Mir,
    ) -> Option<()> {
        let origin: &Origin = &call.origin;
        self.types = objects(symbol);
        if is_std(origin) {
            // A `Formatter` writes to what was given to `fmt::write`.
            return (!self.types.is_empty()
                || !origin.file.components().any(|it| it.as_os_str() == "fmt"))
            .then_some(());
        }
        if self.slot == Some(0) {
            return Some(());
        }
        let is_generic: bool = !self.types.is_empty();
        let in_symbol: Vec<Type> = std::mem::take(&mut self.types);
        for callee in mir.code_of(origin).flat_map(Code::callees) {
            let Some((owner, of_trait)) = callee.as_trait_item() else {
                continue;
            };
            let is_parameter: bool = matches!(owner, Type::Built(Shape::Impl, _))
                || owner
                    .as_parameter()
                    .is_some_and(|name| name == "Self" || parameters.contains(name));
            match owner {
                Type::Built(Shape::Dyn, bounds) => self.types.extend_from_slice(bounds),
                Type::Member { .. } => self.types.push(of_trait.clone()),
                _ if is_parameter && is_generic => self.types.extend_from_slice(&in_symbol),
                _ => continue,
            }
            let method: (Type, String) = (of_trait.clone(), callee.name().to_owned());
            self.methods
                .extend((!self.methods.contains(&method)).then_some(method));
        }
        Some(())
    }

    fn of_pointer(
        &mut self,
        call: &IndirectCall,
        symbol: &Type,
        facts: &Facts,
        mir: &Mir,
    ) -> Option<()> {
        let effect: Option<Effect> = facts.of_crate(&call.origin.crate_name);
        if effect == Some(Effect::CallsOwnPointers) {
            return None;
        } else if !is_std(&call.origin) {
            let callees = mir.code_of(&call.origin).flat_map(Code::callees);
            self.types = callees.filter(|it| is_pointer(it)).cloned().collect();
            self.field = (call.field).filter(|_| mir.code_of(&call.origin).any(reads_vtable));
            if self.field.is_some() && effect == Some(Effect::RunsTasks) {
                return None;
            }
        } else if facts.of_symbol(&call.origin.symbol) == Some(Effect::CallsWaker) {
            self.types = vec![Type::Built(
                Shape::FunctionPointer,
                vec![Type::parse("*const ()"), Type::Unknown],
            )];
            self.field = call.field;
        } else {
            // Otherwise std calls a pointer for its user only as the `Fn` that the pointer is.
            self.types = symbol
                .flatten()
                .into_iter()
                .filter(|each| is_pointer(each))
                .take(1)
                .cloned()
                .collect();
            self.types.first()?;
        }
        Some(())
    }

    /// `has_methods` tells whether any vtable shows the trait of that name by a method.
    pub fn is_met_by(
        &self,
        candidate: &Candidate,
        instances: &Instances,
        has_methods: impl Fn(&str) -> bool,
    ) -> bool {
        let is_parameter = |name: &str| name == "Self" || instances.parameters.contains(name);
        let fits = |needed: &Type| -> bool {
            let is_open = |own: &Type| *own == Type::Unknown;
            candidate.types.iter().any(|own| match is_open(own) {
                true => !has_methods(needed.name()),
                false => needed.resembles(own, is_parameter),
            })
        };
        self.field
            .zip(candidate.field)
            .is_none_or(|(needed, own)| needed == own)
            && (self.types.is_empty() || candidate.types.is_empty() || self.types.iter().any(fits))
    }
}

/// The traits of the objects in a type that it can call or drop: not those in another's arguments.
fn objects(symbol: &Type) -> Vec<Type> {
    let mut found: Vec<Type> = Vec::new();
    let mut pending: Vec<&Type> = vec![symbol];
    while let Some(each) = pending.pop() {
        match each.as_object() {
            Some(of_trait) => found.push(of_trait.clone()),
            None => pending.extend(each.parts()),
        }
    }
    found
}

/// The traits that a vtable serves. [`Type::Unknown`] stands for one with neither methods nor a name.
pub(super) fn traits_of(vtable: &Table, instances: &Instances) -> Vec<Type> {
    let mut traits: Vec<Type> = Vec::new();
    for (_, method) in vtable.functions().filter(|(slot, _)| *slot > 0) {
        let of_trait: Type = match Type::of_symbol(&instances.graph[method].symbol) {
            Type::Member {
                of_trait: Some(of_trait),
                rest,
                ..
            } if !rest.iter().any(|it| it.name.starts_with("{closure")) => *of_trait,
            // The body of a closure or of a coroutine stands in the vtable as it is.
            _ => match traits.last() {
                Some(last) if last.name() == "FnOnce" => {
                    Type::generic("FnMut", last.arguments().to_vec())
                }
                Some(last) if last.name() == "FnMut" => {
                    Type::generic("Fn", last.arguments().to_vec())
                }
                _ => Type::named("Future"),
            },
        };
        let output: Option<&Type> = instances
            .origin(method)
            .and_then(|origin| origin.output.as_ref());
        let is_known = |known: &Type| known.name() == of_trait.name();
        match output {
            _ if !WITH_OUTPUT.contains(&of_trait.name()) => {
                traits.extend((!traits.contains(&of_trait)).then_some(of_trait))
            }
            _ if traits.iter().any(is_known) => {}
            output => traits.push(Type::generic(
                of_trait.name(),
                output.into_iter().cloned().collect(),
            )),
        }
    }
    match &vtable.of_trait {
        Some(name) if traits.iter().any(|each| each.name() == name) => {}
        Some(name) => traits.push(Type::named(name)),
        None => traits.push(Type::Unknown),
    }
    traits
}

/// The types that a pointer to `function` can have, where `maker` takes its address.
pub(super) fn pointer_types(
    function: NodeIndex,
    maker: Option<NodeIndex>,
    instances: &Instances,
    mir: &Mir,
) -> Vec<Type> {
    let casts = |maker: &Origin| -> bool { mir.code_of(maker).any(casts_pointer) };
    let Some(origin) = instances.origin(function) else {
        return Vec::new();
    };
    if maker
        .and_then(|maker| instances.origin(maker))
        .is_some_and(casts)
    {
        return Vec::new();
    }
    let symbol: Type = Type::of_symbol(&origin.symbol);
    // A closure becomes a pointer through the shim of its `FnOnce`.
    if let Some((_, of_trait)) = symbol.as_trait_item()
        && let ("FnOnce", [Type::Built(Shape::Tuple, parameters)]) =
            (of_trait.name(), of_trait.arguments())
    {
        let parts = parameters.iter().cloned().chain([Type::Unknown]);
        return vec![Type::Built(Shape::FunctionPointer, parts.collect())];
    }
    mir.all
        .of(origin)
        .into_iter()
        .map(|it| it.pointer_type())
        .collect()
}

/// Whether it calls a pointer, and reads a struct that is named as a hand-made vtable.
fn reads_vtable(code: &Code) -> bool {
    let is_vtable = |it: &Type| it.name().ends_with("Vtable") || it.name().ends_with("VTable");
    code.callees().any(is_pointer)
        && (code.locals.iter()).any(|local| match &local.of_type {
            Type::Built(Shape::Reference | Shape::MutReference, target) => {
                target.iter().any(is_vtable)
            }
            _ => false,
        })
}

/// Whether it turns a function pointer into another type.
fn casts_pointer(code: &Code) -> bool {
    code.statements().any(|statement| {
        matches!(&statement.value, Value::Cast { operand, kind, .. }
            if matches!(&**kind, "Transmute" | "FnPtrToPtr") && is_pointer(code.type_of(operand)))
    })
}

fn is_pointer(of_type: &Type) -> bool {
    matches!(of_type, Type::Built(Shape::FunctionPointer, _))
}
