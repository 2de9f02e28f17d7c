//! What a drop does, told by the type of its value.

use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use tailwise_program::model::layouts::{LayoutId, PARAMETER};
use tailwise_program::model::mir::Place;
use tailwise_program::model::types::{Shape, Type};

use super::is_destructor;
use super::memory::{Fact, Location, Memory, Step, Value, single};
use super::paths::{Context, Endings, Frame, Paths};
use crate::bounds::code::{Function, Indirection, Key, Outcomes, Site, pointee};
use crate::bounds::data::{Family, Hold};
use crate::graph::dropped_type;

/// A path that nests more drops of a node than this is taken to go on for ever.
const MAX_LEVELS: u64 = 4;
/// How many types, with or without a node between them, can be open at once.
const MAX_TYPES: usize = 48;

/// One drop, and the `Drop`s that it can run.
struct Dropping<'a> {
    destructors: Vec<&'a Function>,
}

impl<'a> Paths<'_, 'a> {
    pub fn run_glue(&mut self, glue: NodeIndex, context: Context) -> Option<()> {
        let mut ways = self
            .functions
            .calls
            .edges(glue)
            .flat_map(|it| self.functions.ways(it.id()).to_vec());
        ways.all(|it| it.indirection == Indirection::None || !self.is_followed(it.to))
            .then_some(())?;
        let of_type: Type = dropped_type(self.functions.calls[glue].origin.as_ref()?)?;
        self.drop_value(&self.dropping([glue]), context, Vec::new(), (&of_type, ""))
    }

    pub fn drop_place(
        &mut self,
        frame: Frame<'a>,
        block: usize,
        mut memory: Memory,
        place: &'a Place,
    ) -> Option<Endings> {
        let value: Value = frame
            .locate(&mut memory, place)
            .map(|it| memory.read(&it))
            .unwrap_or_default();
        self.drop_at_site(
            frame,
            block,
            memory,
            value,
            frame.function.code().type_at(place),
        )
    }

    pub fn drop_at_site(
        &mut self,
        frame: Frame<'a>,
        block: usize,
        mut memory: Memory,
        value: Value,
        of_type: &'a Type,
    ) -> Option<Endings> {
        let Frame { function, context } = frame;
        let site: &Site = self.functions.site(function, block);
        let dropping: Dropping<'a> = self.dropping(site.targets.iter().map(|it| it.to));
        let followed = || site.targets.iter().filter(|it| self.is_followed(it.to));
        if followed().next().is_some() {
            (followed().all(|it| it.indirection == Indirection::None)
                && self.holding.hold(function, of_type) != Hold::No)
                .then_some(())?;
            self.drop_value(
                &dropping,
                context,
                value.clone(),
                (&function.concrete(of_type), &function.crate_name),
            )?;
        }
        let is_known: bool = value
            .iter()
            .any(|it| it.0 == [Step::Part(Key::Discriminant)] && matches!(it.1, Fact::Number(_)));
        let has_code: bool = site.has_stand_in || !dropping.destructors.is_empty();
        if has_code || site.is_unknown {
            memory.lend(&value);
        }
        if !is_known || value.len() > 1 {
            memory.forget_owners();
        }
        let panic = (has_code && !is_known).then(|| (memory.clone(), None));
        Some(
            panic
                .into_iter()
                .chain([(memory, Some(Vec::new()))])
                .collect(),
        )
    }

    fn dropping(&self, anchors: impl IntoIterator<Item = NodeIndex>) -> Dropping<'a> {
        let nodes = anchors
            .into_iter()
            .flat_map(|it| self.functions.destructors(it).to_vec());
        let mut destructors: Vec<&'a Function> = nodes
            .flat_map(|it| self.functions.of(it))
            .filter(|it| is_destructor(it))
            .collect();
        destructors.sort_unstable();
        destructors.dedup();
        Dropping { destructors }
    }

    /// The type comes with the crate whose MIR spells it.
    fn drop_value(
        &mut self,
        dropping: &Dropping<'a>,
        context: Context,
        value: Value,
        (of_type, within): (&Type, &str),
    ) -> Option<()> {
        let mut pending: Vec<(Value, Type, &str, Context, usize)> =
            vec![(value, of_type.clone(), within, context, 0)];
        while let Some((value, of_type, within, mut context, depth)) = pending.pop() {
            let is_gone = |it: &(Vec<Step>, Fact)| {
                it.0.is_empty() && it.1 == Fact::Shared
                    || it.0 == [Step::Part(Key::Length)] && it.1 == Fact::Number(0)
            };
            if self.holding.of_type(&of_type, within) == Hold::No || value.iter().any(is_gone) {
                continue;
            }
            if !self
                .drops
                .insert((value.clone(), of_type.clone(), context.levels))
            {
                continue;
            }
            self.spend()?;
            (depth < MAX_TYPES).then_some(())?;
            let (parts, within): (Vec<(Value, Type)>, &str) =
                match self.functions.layouts.meant(&of_type, within)[..] {
                    [] => (parts_in_std(&value, &of_type)?, within),
                    [id] => {
                        context.levels += u64::from(self.holding.family == Family::Type(id));
                        (context.levels <= MAX_LEVELS).then_some(())?;
                        self.deepest = self.deepest.max(context.levels);
                        let values: Vec<Value> =
                            self.after_destructor(dropping, context, value, id)?;
                        (
                            values
                                .iter()
                                .flat_map(|it| self.fields(it, id, &of_type))
                                .collect(),
                            within,
                        )
                    }
                    _ => return None,
                };
            pending.extend(
                parts
                    .into_iter()
                    .map(|it| (it.0, it.1, within, context, depth + 1)),
            );
        }
        Some(())
    }

    /// What the type's own `Drop` can leave of a value.
    fn after_destructor(
        &mut self,
        dropping: &Dropping<'a>,
        context: Context,
        mut value: Value,
        id: LayoutId,
    ) -> Option<Vec<Value>> {
        let layouts = self.functions.layouts;
        let is_own = |it: &&&'a Function| {
            layouts
                .meant(&it.concrete(pointee(it.local_type(1))), &it.crate_name)
                .contains(&id)
        };
        let own: Vec<&'a Function> = dropping
            .destructors
            .iter()
            .filter(is_own)
            .copied()
            .collect();
        if own.is_empty() {
            return Some(vec![value]);
        }
        value.retain(|it| matches!(it.1, Fact::Number(_)));
        let (mut memory, whole): (Memory, Location) =
            (Memory::default(), Location::new(context.frame, 0));
        memory.write(&whole, value);
        let mut values: Vec<Value> = Vec::new();
        for destructor in own {
            let pointer: Value = single(Fact::Pointer {
                to: whole.clone(),
                is_mutable: true,
            });
            values.extend(
                self.run(destructor, context, memory.clone(), vec![pointer])?
                    .into_iter()
                    .map(|it| it.0.read(&whole)),
            );
        }
        values.sort_unstable();
        values.dedup();
        Some(values)
    }

    /// Those of each variant that the value can be.
    fn fields(&self, value: &Value, id: LayoutId, of_type: &Type) -> Vec<(Value, Type)> {
        let layout = &self.functions.layouts[id];
        let argument: Type = match of_type.arguments() {
            [only] => only.clone(),
            all => Type::Built(Shape::Slice, all.to_vec()),
        };
        let mut fields: Vec<(Value, Type)> = Vec::new();
        for variant in layout
            .variants
            .iter()
            .filter(|it| !layout.is_enum || can_be(value, it.discriminant))
        {
            for (index, field) in (0..).zip(&variant.fields) {
                let own: Value = part(
                    value,
                    Step::Part(Key::new(layout.is_enum.then_some(&variant.name), index)),
                );
                let types = field.types.iter().map(|it| {
                    it.substitute(&|part| (part.name() == PARAMETER).then(|| argument.clone()))
                });
                fields.extend(types.map(|it| (own.clone(), it)));
            }
        }
        fields
    }
}

/// What a value owns whose type has no layout. `None` if that cannot be told, as for a closure.
fn parts_in_std(value: &Value, of_type: &Type) -> Option<Vec<(Value, Type)>> {
    let types = of_type.parts().into_iter().cloned();
    Some(match (of_type, Outcomes::of(of_type)) {
        (
            Type::Built(
                Shape::Reference | Shape::MutReference | Shape::Pointer | Shape::MutPointer,
                _,
            ),
            _,
        ) => Vec::new(),
        (Type::Built(Shape::Tuple, _), _) => (0..)
            .zip(types)
            .map(|(index, it)| (part(value, Step::Part(Key::Field(index))), it))
            .collect(),
        (_, Some(outcomes)) if of_type.name() != "ControlFlow" => {
            let variants = [true, false]
                .map(|it| outcomes.variant(it))
                .into_iter()
                .zip(types);
            variants
                .filter(|it| can_be(value, it.0.1))
                .map(|((key, _), it)| (part(value, Step::Part(key)), it))
                .collect()
        }
        _ if of_type.is_in_std() && matches!(of_type.name(), "Box" | "Rc" | "Arc") => {
            types.map(|it| (part(value, Step::Inside), it)).collect()
        }
        _ if of_type.is_in_std()
            && matches!(of_type.name(), "Weak" | "ManuallyDrop" | "MaybeUninit") =>
        {
            Vec::new()
        }
        _ if of_type.is_in_std() || of_type.is_aggregate() => {
            types.map(|it| (Vec::new(), it)).collect()
        }
        _ => return None,
    })
}

fn can_be(value: &Value, discriminant: u128) -> bool {
    part(value, Step::Part(Key::Discriminant))
        .iter()
        .all(|it| it.1 == Fact::Number(discriminant))
}

pub fn part(value: &Value, step: Step) -> Value {
    value
        .iter()
        .filter_map(|(steps, fact)| Some((steps.strip_prefix(&[step])?.to_vec(), fact.clone())))
        .collect()
}
