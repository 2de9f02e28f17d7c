//! Chooses a type for each generic parameter, and the impls that its bounds ask for.
//!
//! ```text
//! fn sum<I: IntoIterator<Item = u8>>     struct @0@;  impl IntoIterator for @0@ { Item = u8, IntoIter = @2@ }
//!                                        struct @2@;  impl Iterator for @2@ { Item = u8 }
//! ```
//!
//! Each parameter and associated type starts as a stand-in of its own, written `@number@`. A pass
//! that finds one to be equal to another type replaces it, and the next pass starts afresh. This is
//! only a proposal: rustc decides whether the bounds are met.

use std::collections::BTreeMap;

use rustdoc_types::{
    GenericArgs, GenericParamDef, GenericParamDefKind, Generics, Impl, ItemEnum, Path, Type,
};

use super::bounds::{
    Constraint, TraitReference, has_opaque, is_visitor, is_written, predicates, type_parameters,
};
use super::crates::{Crates, Declaration};
use super::spelling::{Elided, Scope, Speller};
use super::stand_ins::{Obligation, StandIns, is_local, is_stand_in, stand_ins_in};

/// Bounds can ask for impls without end, as in `trait A<T>: A<Vec<T>>`.
const MAX_OBLIGATIONS: usize = 4096;
const MAX_PASSES: usize = 16;

/// The generics of one function or type.
pub(super) struct Problem<'a> {
    pub scope: Scope,
    /// Outermost first.
    pub generics: Vec<&'a Generics>,
    /// The `Self` of an impl.
    pub owner: Option<&'a Type>,
    /// The associated types of that type's impls.
    pub associated: &'a [(&'a str, &'a Type)],
    /// The types of the parameters that have an `impl Trait` in them.
    pub opaque_inputs: Vec<&'a Type>,
    /// Otherwise a stand-in makes the call.
    pub is_root: bool,
}

impl Problem<'_> {
    pub fn within(scope: Scope) -> Self {
        Self {
            scope,
            generics: Vec::new(),
            owner: None,
            associated: &[],
            opaque_inputs: Vec::new(),
            is_root: false,
        }
    }
}

pub(super) struct Solution {
    /// With a value for each parameter.
    pub scope: Scope,
    pub opaque_inputs: Vec<String>,
    pub impls: Vec<StandInImpl>,
    /// Whether the flag has decided anything, so that its other value may run other code.
    pub has_flag: bool,
}

pub(super) struct StandInImpl {
    pub subject: String,
    /// With its arguments.
    pub of_trait: String,
    pub declaration: Declaration,
    /// That of the trait's items.
    pub scope: Scope,
    /// The associated types and constants by name, and the results that are an `impl Trait`.
    pub values: BTreeMap<String, String>,
    /// Whether it replaces the provided methods that can call back.
    pub overrides: bool,
}

struct Solver<'a> {
    crates: &'a Crates<'a>,
    stand_ins: StandIns,
    impls: Vec<StandInImpl>,
    flag: bool,
    has_flag: bool,
}

/// `flag` is the value of each constant that is a `bool`, and whether a visitor keeps its defaults.
pub(super) fn solve(crates: &Crates<'_>, problem: &Problem<'_>, flag: bool) -> Option<Solution> {
    let mut solver: Solver<'_> = Solver {
        crates,
        stand_ins: StandIns::default(),
        impls: Vec::new(),
        flag,
        has_flag: false,
    };
    for _ in 0..MAX_PASSES {
        let before: usize = solver.stand_ins.replaced.len();
        let solution: Solution = solver.pass(problem)?;
        if solver.stand_ins.replaced.len() == before {
            return Some(solution);
        }
    }
    None
}

impl Solver<'_> {
    fn pass(&mut self, problem: &Problem<'_>) -> Option<Solution> {
        let mut scope: Scope = problem.scope.clone();
        for generics in &problem.generics {
            self.choose(&mut scope, generics, |all, name| all.named(name.to_owned()));
        }
        if let Some(owner) = problem.owner {
            // Apart from the numbers that the parameters of an `Fn` get.
            let owner: String = self.speller(Elided::Numbered(100)).of_type(&scope, owner)?;
            scope.set("Self", owner);
        }
        // In an impl's header, rustc would have to resolve these while it is still resolving the impl.
        for (name, value) in problem.associated {
            let value: Option<String> = self.speller(Elided::Kept).of_type(&scope, value);
            scope
                .values
                .extend(value.map(|it| (format!("Self::{name}"), it)));
        }
        for generics in &problem.generics {
            self.require_all(&scope, generics)?;
        }
        let opaque_inputs: Vec<String> = (problem.opaque_inputs.iter())
            .map(|it| self.speller(Elided::Kept).of_type(&scope, it))
            .collect::<Option<_>>()?;
        for _ in 0..MAX_OBLIGATIONS {
            let Some(obligation) = self.stand_ins.pending.pop_front() else {
                let impls: Vec<StandInImpl> = std::mem::take(&mut self.impls);
                return Some(Solution {
                    scope,
                    opaque_inputs,
                    impls,
                    has_flag: self.has_flag,
                });
            };
            self.meet(obligation)?;
        }
        None
    }

    /// Gives each parameter a value.
    fn choose(
        &mut self,
        scope: &mut Scope,
        generics: &Generics,
        stand_in: impl Fn(&mut StandIns, &str) -> String,
    ) {
        for GenericParamDef { name, kind } in &generics.params {
            match kind {
                GenericParamDefKind::Type {
                    is_synthetic: false,
                    ..
                } => scope.set(name, stand_in(&mut self.stand_ins, name)),
                GenericParamDefKind::Const { type_, default } => {
                    let literal = default.clone().filter(|it| it.parse::<i128>().is_ok());
                    scope.set(name, literal.unwrap_or_else(|| self.constant(type_)));
                }
                _ => {}
            }
        }
    }

    fn require_all(&mut self, scope: &Scope, generics: &Generics) -> Option<()> {
        for (subject, bounds) in predicates(generics) {
            let subject: String = self.speller(Elided::Kept).of_type(scope, &subject)?;
            self.stand_ins.require(&subject, scope, bounds, &[]);
        }
        Some(())
    }

    fn meet(&mut self, obligation: Obligation) -> Option<()> {
        let Obligation {
            subject,
            scope,
            bound,
            inherited,
        } = obligation;
        let Some(declaration) = self.crates.declaration(&scope.api, bound.id) else {
            return Some(());
        };
        let mut speller: Speller<'_> = self.speller(Elided::Kept);
        let TraitReference {
            spelled,
            scope: inner,
            arguments,
            mut constraints,
        } = TraitReference::of(&mut speller, &subject, &scope, &bound, &declaration)?;
        constraints.extend(inherited);
        if self.crates.is_sealed(&scope.api, bound.id) {
            return self.use_existing_impl(&subject, &declaration, constraints);
        }
        if !arguments.iter().chain([&subject]).any(|it| is_local(it)) {
            // No impl could be written. Most of those that exist ask the same of their contents.
            for content in stand_ins_in(&subject) {
                self.stand_ins.pending.push_back(Obligation {
                    subject: content,
                    scope: scope.clone(),
                    bound: without_constraints(&bound),
                    inherited: Vec::new(),
                });
            }
            return Some(());
        }
        let is_own = |it: &Constraint| {
            (declaration.api.members(&declaration.item.items)).any(|(name, _)| name == it.name)
        };
        let (own, for_supertraits): (Vec<Constraint>, Vec<Constraint>) =
            constraints.into_iter().partition(is_own);
        let known =
            (self.impls.iter()).position(|it| it.subject == subject && it.of_trait == spelled);
        if known.is_none() || !for_supertraits.is_empty() {
            (self.stand_ins).require(&subject, &inner, &declaration.item.bounds, &for_supertraits);
        }
        let mut block: StandInImpl = match known {
            Some(index) => self.impls.remove(index),
            None => StandInImpl {
                subject,
                of_trait: spelled,
                declaration,
                scope: inner,
                values: BTreeMap::new(),
                overrides: false,
            },
        };
        for constraint in own {
            let projection: String = self.stand_ins.associated(
                &block.subject,
                &block.declaration.name,
                &constraint.name,
            );
            self.stand_ins.constrain(&projection, &constraint);
            block
                .values
                .extend(constraint.value.map(|it| (constraint.name, it)));
        }
        if known.is_none() {
            self.fill(&mut block)?;
        }
        self.impls.insert(known.unwrap_or(self.impls.len()), block);
        Some(())
    }

    /// Gives a new impl its associated types and constants.
    fn fill(&mut self, block: &mut StandInImpl) -> Option<()> {
        let StandInImpl {
            subject,
            declaration,
            scope,
            values,
            overrides,
            ..
        } = block;
        if is_visitor(declaration) {
            (self.has_flag, *overrides) = (true, !self.flag);
        }
        self.require_all(scope, &declaration.item.generics)?;
        for (name, member) in declaration.api.members(&declaration.item.items) {
            match member {
                ItemEnum::AssocType { bounds, .. } => {
                    let projection: String =
                        self.stand_ins.associated(subject, &declaration.name, name);
                    let value: &String = values.entry(name.to_owned()).or_insert(projection);
                    self.stand_ins.require(value, scope, bounds, &[]);
                }
                ItemEnum::AssocConst { type_, value } if value.is_none() || is_bool(type_) => {
                    values.insert(name.to_owned(), self.constant(type_));
                }
                ItemEnum::Function(function)
                    if is_written(function, *overrides)
                        && function.sig.output.as_ref().is_some_and(has_opaque) =>
                {
                    let output = self
                        .speller(Elided::Kept)
                        .output(scope, &function.sig.output);
                    values.insert(name.to_owned(), output?);
                }
                _ => {}
            }
        }
        Some(())
    }

    /// For a sealed trait. Any impl will do, since the methods of each are instantiated for their own sake.
    fn use_existing_impl(
        &mut self,
        subject: &str,
        declaration: &Declaration,
        mut constraints: Vec<Constraint>,
    ) -> Option<()> {
        let Some((api, mut impls)) = self.crates.impls(declaration) else {
            return Some(());
        };
        impls.sort_by_key(|it| type_parameters(&it.generics).len());
        for Impl {
            for_,
            generics,
            items,
            ..
        } in &impls
        {
            let mut scope: Scope = Scope::new(&api);
            let is_blanket: bool = matches!(for_, Type::Generic(_));
            // Any other subject is replaced, and the next pass must find the same stand-ins.
            let owner: &str = if is_blanket { subject } else { "" };
            self.choose(&mut scope, generics, |all, name| match for_ {
                Type::Generic(own) if own == name => subject.to_owned(),
                _ => all.associated(owner, &declaration.name, name),
            });
            let Some(existing) = self.speller(Elided::Numbered(200)).of_type(&scope, for_) else {
                continue;
            };
            if is_stand_in(subject) {
                self.stand_ins.replace(subject, &existing);
            }
            for (name, member) in api.members(items) {
                if let ItemEnum::AssocType {
                    type_: Some(value), ..
                } = member
                {
                    let value: String = self.speller(Elided::Kept).of_type(&scope, value)?;
                    let projection: String =
                        self.stand_ins.associated(subject, &declaration.name, name);
                    self.stand_ins.unify(&projection, &value);
                    (constraints.extract_if(.., |it| it.name == name))
                        .for_each(|it| self.stand_ins.constrain(&value, &it));
                }
            }
            scope.set("Self", &existing);
            // What is left is about a supertrait.
            for (_, bounds) in predicates(generics).filter(|it| it.0 == *for_) {
                self.stand_ins
                    .require(&existing, &scope, bounds, &constraints);
            }
            return self.require_all(&scope, generics);
        }
        Some(())
    }

    /// Not 0 or 1, for which code often takes a short cut.
    fn constant(&mut self, of_type: &Type) -> String {
        self.has_flag |= is_bool(of_type);
        match of_type {
            _ if is_bool(of_type) => return self.flag.to_string(),
            Type::Primitive(name) if name == "char" => "'a'",
            Type::Primitive(name) if name.starts_with(['i', 'u']) => "2",
            Type::BorrowedRef { type_, .. } if matches!(**type_, Type::Slice(_)) => "&[]",
            Type::BorrowedRef { .. } => "\"\"",
            _ => "unsafe { ::core::mem::zeroed() }",
        }
        .to_owned()
    }

    fn speller(&mut self, elided: Elided) -> Speller<'_> {
        Speller::new(self.crates, &mut self.stand_ins, elided)
    }
}

fn without_constraints(bound: &Path) -> Path {
    let mut bare: Path = bound.clone();
    if let Some(GenericArgs::AngleBracketed { constraints, .. }) = bare.args.as_deref_mut() {
        constraints.clear();
    }
    bare
}

fn is_bool(written: &Type) -> bool {
    matches!(written, Type::Primitive(name) if name == "bool")
}
