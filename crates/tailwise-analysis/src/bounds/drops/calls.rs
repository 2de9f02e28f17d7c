//! What a call does to the values on a path.

use tailwise_program::model::mir::Call;
use tailwise_program::model::types::{Shape, Type};

use super::glue::part;
use super::memory::{Fact, Location, Memory, Step, Value, around, single, variant, with_number};
use super::paths::{Endings, Frame, Paths};
use crate::bounds::code::{
    Arm, Function, Input, Key, Outcomes, Primitive, Site, Target, Wrap, pointee,
};
use crate::bounds::data::Hold;

/// A helper with more blocks than this is not entered unless it must be.
const MAX_HELPER_BLOCKS: usize = 40;

/// std's collections and iterators that hand on each of their items, and drop none.
const KEEPING: [&str; 11] = [
    "Vec",
    "VecDeque",
    "Option",
    "Box",
    "Drain",
    "IntoIter",
    "IntoValues",
    "Map",
    "Rev",
    "Flatten",
    "Once",
];

/// A call that is being run.
struct Use<'a> {
    frame: Frame<'a>,
    block: usize,
    site: &'a Site,
    types: Vec<&'a Type>,
    values: Vec<Value>,
    result: Type,
}

impl Use<'_> {
    /// Where an argument points.
    fn target(&self, index: usize) -> Option<Location> {
        match &self.values.get(index)?[..] {
            [(steps, Fact::Pointer { to, .. })] if steps.is_empty() => Some(to.clone()),
            _ => None,
        }
    }
}

impl<'a> Paths<'_, 'a> {
    pub fn call(
        &mut self,
        frame: Frame<'a>,
        block: usize,
        mut memory: Memory,
        call: &'a Call,
    ) -> Option<Endings> {
        let (function, code) = (frame.function, frame.function.code());
        let used: Use<'a> = Use {
            frame,
            block,
            site: self.functions.site(function, block),
            types: call.arguments.iter().map(|it| code.type_of(it)).collect(),
            values: call
                .arguments
                .iter()
                .map(|it| frame.operand(&mut memory, it))
                .collect(),
            result: function
                .concrete(
                    call.target
                        .as_ref()
                        .map_or(function.local_type(0), |it| code.type_at(it)),
                )
                .into_owned(),
        };
        let site: &Site = used.site;
        let callee: Option<&'a Function> = self.only_callee(site);
        if let Some(results) = site
            .primitive
            .and_then(|it| primitive_results(&used, it, memory.clone()))
        {
            // It drops a node only if it runs out of memory, but it may call a closure.
            let called = site
                .targets
                .iter()
                .filter(|it| self.functions.has_source(it.to) && self.is_followed(it.to));
            Vec::from_iter(called)
                .into_iter()
                .try_for_each(|it| self.enter_blindly(it.to, frame.context))?;
            return Some(results.into_iter().map(|it| (it.0, Some(it.1))).collect());
        }
        match (site.primitive, callee) {
            (Some(Primitive::Drop), _) => {
                self.drop_at_site(frame, block, memory, used.values[0].clone(), used.types[0])
            }
            (Some(Primitive::Choice(success, failure)), _)
                if Outcomes::of(pointee(used.types[0])).is_some() =>
            {
                self.choice(&used, memory, [success, failure])
            }
            (Some(Primitive::Call), Some(callee)) => {
                let spread = (0..used.types[1].parts().len() as u32)
                    .map(|it| part(&used.values[1], Step::Part(Key::Field(it))));
                self.others(&used, Some(callee))?;
                self.call_closure(&used, memory, 0, callee, spread.collect())
            }
            (_, Some(callee)) if site.only_target().is_some() && !site.is_library => {
                self.run(callee, frame.context, memory, used.values)
            }
            _ => {
                self.others(&used, None)?;
                Some(opaque(memory, &used.values))
            }
        }
    }

    /// The one function with source that a site calls, if that must be entered or may tell something.
    fn only_callee(&self, site: &Site) -> Option<&'a Function> {
        let mut called: Vec<&Target> = site
            .targets
            .iter()
            .filter(|it| self.functions.has_source(it.to))
            .collect();
        called.dedup_by_key(|it| (it.to, it.is_callee));
        let ([target], false) = (&called[..], site.is_unknown || site.has_stand_in) else {
            return None;
        };
        let [callee] = self.functions.of(target.to) else {
            return None;
        };
        let code = callee.code();
        let is_helper: bool = code.blocks.len() <= MAX_HELPER_BLOCKS
            && (0..=code.parameters)
                .any(|it| self.holding.hold(callee, callee.local_type(it)) != Hold::No)
            && self.functions.component(target.to).is_empty();
        (is_helper || self.is_followed(target.to))
            .then_some(callee)
            .filter(|it| target.is_callee || it.body.is_anonymous())
    }

    /// Runs what a site leads to, but for `except`, on values of which nothing is known.
    fn others(&mut self, used: &Use<'a>, except: Option<&Function>) -> Option<()> {
        let is_wanted = |it: &&Target| {
            self.is_followed(it.to)
                && except.is_none_or(|callee| callee.node != Some(self.functions.original(it.to)))
        };
        let wanted: Vec<&Target> = used.site.targets.iter().filter(is_wanted).collect();
        wanted
            .into_iter()
            .try_for_each(|it| self.enter_blindly(it.to, used.frame.context))
    }

    /// Calls the argument at `index`.
    fn call_closure(
        &mut self,
        used: &Use<'a>,
        mut memory: Memory,
        index: usize,
        callee: &'a Function,
        mut arguments: Vec<Value>,
    ) -> Option<Endings> {
        if callee.body.is_anonymous() {
            let is_reference =
                |it: &Type| matches!(it, Type::Built(Shape::Reference | Shape::MutReference, _));
            let own: Value = used.values[index].clone();
            let is_own: bool = pointee(used.types[index]) == pointee(callee.local_type(1))
                && used.types[index].flatten().len() <= 2;
            arguments.insert(
                0,
                match (
                    is_reference(used.types[index]),
                    is_reference(callee.local_type(1)),
                ) {
                    (false, true) if is_own => around(Step::Inside, own),
                    (given, wanted) if is_own && given == wanted => own,
                    _ => {
                        memory.lend(&own);
                        Vec::new()
                    }
                },
            );
        }
        self.run(callee, used.frame.context, memory, arguments)
    }

    fn choice(&mut self, used: &Use<'a>, memory: Memory, arms: [Arm; 2]) -> Option<Endings> {
        let outcomes: Outcomes = Outcomes::of(pointee(used.types[0]))?;
        let callee: Option<&'a Function> = self
            .only_callee(used.site)
            .filter(|_| arms.iter().any(|it| matches!(it.0, Input::Called(_))));
        self.others(used, callee)?;
        let mut endings: Endings = Vec::new();
        for (is_success, Arm(input, wrap)) in [true, false].into_iter().zip(arms) {
            let (key, discriminant): (Key, u128) = outcomes.variant(is_success);
            let mut memory: Memory = match used.target(0) {
                Some(at) => match memory
                    .cases(&at.part(Key::Discriminant), [discriminant])
                    .pop()
                {
                    Some((memory, _)) => memory,
                    None => continue,
                },
                None if part(&used.values[0], Step::Part(Key::Discriminant))
                    .iter()
                    .any(|it| it.1 != Fact::Number(discriminant)) =>
                {
                    continue;
                }
                None => memory.clone(),
            };
            let payload: Value = part(&used.values[0], Step::Part(key));
            let results: Endings = match (input, callee) {
                (Input::Panic, _) => vec![(memory, None)],
                (Input::Payload, _) => vec![(memory, Some(payload))],
                (Input::Argument(index), _) => vec![(memory, Some(used.values[index].clone()))],
                (Input::Bool(flag), _) => vec![(memory, Some(single(Fact::Number(flag.into()))))],
                (Input::Called(index), Some(callee)) => {
                    let has_payload: bool = is_success || outcomes.failure.0 != "None";
                    self.call_closure(
                        used,
                        memory,
                        index,
                        callee,
                        Vec::from_iter(has_payload.then_some(payload)),
                    )?
                }
                (Input::Called(_), None) => opaque(memory, &used.values),
                (Input::Other, _) => {
                    memory.lend(&payload);
                    vec![(memory, Some(Vec::new()))]
                }
            };
            let made = Outcomes::of(&used.result)
                .filter(|_| wrap != Wrap::Bare)
                .map(|it| it.variant(wrap == Wrap::Success));
            endings.extend(results.into_iter().map(|(memory, value)| {
                (
                    memory,
                    value.map(|it| made.map_or(it.clone(), |made| variant(made, it))),
                )
            }));
        }
        Some(endings)
    }
}

/// The endings of a call that is not entered.
fn opaque(mut memory: Memory, arguments: &[Value]) -> Endings {
    arguments.iter().for_each(|it| memory.lend(it));
    memory.forget_owners();
    vec![(memory.clone(), None), (memory, Some(Vec::new()))]
}

/// Each path with its result, or `None` if this use of it needs what holds for any function.
fn primitive_results(
    used: &Use<'_>,
    primitive: Primitive,
    mut memory: Memory,
) -> Option<Vec<(Memory, Value)>> {
    let Use {
        values,
        types,
        result,
        ..
    } = used;
    let length = |count: u128| with_number(Key::Length, count);
    let empty = |of_type: &Type| match of_type.name() {
        "Option" if of_type.is_in_std() => Some(with_number(Key::Discriminant, 0)),
        "Vec" | "VecDeque" | "HashMap" | "BTreeMap" if of_type.is_in_std() => Some(length(0)),
        _ => None,
    };
    let is_pointer = |of_type: &Type| matches!(of_type.name(), "Box" | "Rc" | "Arc");
    let keeps_all = |of_type: &Type| {
        let mut inner: &Type = of_type;
        while inner.is_in_std() && KEEPING.contains(&inner.name()) {
            inner = inner.arguments().first().unwrap_or(&Type::Unknown);
        }
        !inner.is_in_std() && inner != of_type || inner.name() == "Rc" || inner.name() == "Arc"
    };
    let value: Value = match primitive {
        Primitive::Empty => empty(result)?,
        Primitive::Same
            if is_pointer(result) && !matches!(types[0], Type::Built(Shape::Reference, _)) =>
        {
            around(Step::Inside, values[0].clone())
        }
        Primitive::Single => around(Step::Inside, length(1)),
        Primitive::Deref => {
            let (at, owner): (Location, &Type) = (used.target(0)?, types[0].parts().first()?);
            let to: Location = if is_pointer(owner) {
                memory.behind(&at)
            } else {
                Some(at).filter(|_| owner.name() == "Vec")?
            };
            single(Fact::Pointer {
                to,
                is_mutable: matches!(result, Type::Built(Shape::MutReference, _)),
            })
        }
        Primitive::Take | Primitive::Replace => {
            let at: Location = used.target(0)?;
            let (old, new): (Value, Value) = (
                memory.read(&at),
                values.get(1).cloned().or_else(|| empty(result))?,
            );
            memory.write(&at, new);
            old
        }
        Primitive::Swap => {
            let (left, right): (Location, Location) = (used.target(0)?, used.target(1)?);
            let (first, second): (Value, Value) = (memory.read(&left), memory.read(&right));
            memory.write(&left, second);
            memory.write(&right, first);
            Vec::new()
        }
        Primitive::Push | Primitive::Append | Primitive::Extend => {
            (primitive != Primitive::Extend || keeps_all(&used.frame.function.concrete(types[1])))
                .then_some(())?;
            values.iter().for_each(|it| memory.lend(it));
            used.target(1)
                .filter(|_| primitive == Primitive::Append)
                .into_iter()
                .for_each(|it| memory.write(&it, length(0)));
            Vec::new()
        }
        Primitive::Drain => {
            let is_whole: bool = used.frame.function.code().blocks[used.block]
                .terminator
                .call()
                .is_some_and(|call| {
                    let callee: &Type = used.frame.function.code().type_of(&call.callee);
                    call.arguments.len() == 1
                        || callee.arguments().iter().any(|it| it.name() == "RangeFull")
                });
            memory.write(&used.target(0).filter(|_| is_whole)?, length(0));
            Vec::new()
        }
        Primitive::IsEmpty | Primitive::Pop => {
            let at: Location = used.target(0)?;
            let case = |(mut memory, count): (Memory, u128)| match (primitive, count) {
                (Primitive::IsEmpty, _) => (memory, single(Fact::Number(count ^ 1))),
                (_, 0) => (memory, with_number(Key::Discriminant, 0)),
                _ => {
                    memory.write(&at, Vec::new());
                    (memory, with_number(Key::Discriminant, 1))
                }
            };
            return Some(
                memory
                    .cases(&at.part(Key::Length), [0, 1])
                    .into_iter()
                    .map(case)
                    .collect(),
            );
        }
        Primitive::Unshare => {
            let outcomes: Outcomes = Outcomes::of(result)?;
            let own: Value = variant(outcomes.variant(true), part(&values[0], Step::Inside));
            return Some(vec![
                (memory.clone(), own),
                (
                    memory,
                    variant(outcomes.variant(false), single(Fact::Shared)),
                ),
            ]);
        }
        _ => return None,
    };
    Some(vec![(memory, value)])
}
