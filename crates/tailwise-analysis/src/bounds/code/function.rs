//! One MIR body, with the type arguments of one of its instances.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use tailwise_program::components::reached;
use tailwise_program::model::Unit;
use tailwise_program::model::layouts::Layouts;
use tailwise_program::model::mir::{
    Block, Body, Call, Code, Operand, Place, Projection, SourcePosition, Statement, Value,
};
use tailwise_program::model::types::{Shape, Type};

use super::Key;
use super::liveness::Liveness;
use super::sites::Sites;

#[derive(Debug)]
pub struct Function {
    /// A constant has none, nor has a function that only the compiler runs.
    pub node: Option<NodeIndex>,
    /// Its place among the bodies of that node, or of its unit's constants.
    index: usize,
    pub body: Rc<Body>,
    pub crate_name: String,
    type_arguments: Vec<(String, Type)>,
    liveness: OnceCell<Liveness>,
    pub(super) sites: OnceCell<Sites>,
}

/// A statement or a terminator of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point<'a> {
    pub function: &'a Function,
    pub block: usize,
    /// The terminator's is the number of statements.
    pub statement: usize,
}

/// What gives a local, or a part of it, a value.
#[derive(Clone, Copy)]
pub enum Definition<'a> {
    Statement(&'a Statement),
    Call(&'a Call),
}

impl Function {
    pub(super) fn new(
        node: Option<NodeIndex>,
        index: usize,
        body: Rc<Body>,
        unit: &Unit,
        type_arguments: &[(String, String)],
    ) -> Self {
        Self {
            node,
            index,
            body,
            crate_name: unit.crate_name.clone(),
            type_arguments: (type_arguments.iter())
                .map(|(name, value)| (name.clone(), Type::parse(value)))
                .collect(),
            liveness: OnceCell::new(),
            sites: OnceCell::new(),
        }
    }

    pub fn code(&self) -> &Code {
        self.body.code()
    }

    /// A type of the body, with this instance's type arguments in it.
    pub fn concrete<'t>(&self, written: &'t Type) -> Cow<'t, Type> {
        if self.type_arguments.is_empty() {
            return Cow::Borrowed(written);
        }
        Cow::Owned(written.substitute(&|part| {
            let name: &str = part.as_parameter()?;
            Some(
                self.type_arguments
                    .iter()
                    .find(|it| it.0 == name)?
                    .1
                    .clone(),
            )
        }))
    }

    /// That of the result is at 0, and those of the parameters follow.
    pub fn local_type(&self, local: usize) -> &Type {
        self.code()
            .locals
            .get(local)
            .map_or(&Type::Unknown, |it| &it.of_type)
    }

    /// Whether its `self` can be of this type. One without a `self` must name the type.
    pub(super) fn may_belong_to(&self, owner: &Type) -> bool {
        let code: &Code = self.code();
        let has_self: bool =
            (code.variables.iter()).any(|it| it.name == "self" && it.place.as_local() == Some(1));
        let is_owner = |it: &Type| match (it, owner) {
            // These are declared in a function.
            (Type::Member { .. }, _) | (Type::Path(_), Type::Member { .. }) => {
                it.name() == owner.name()
            }
            _ => *it != Type::Unknown && it.resembles(owner, |_| false),
        };
        let mut locals = if has_self { 1..=1 } else { 0..=code.parameters };
        self.body.is_anonymous()
            || locals.any(|it| {
                self.concrete(self.local_type(it))
                    .flatten()
                    .into_iter()
                    .any(is_owner)
            })
    }

    pub fn end_of(&self, block: usize) -> Point<'_> {
        Point {
            function: self,
            block,
            statement: self.code().blocks[block].statements.len(),
        }
    }

    pub fn statements(&self) -> impl Iterator<Item = (Point<'_>, &Statement)> {
        (self.code().blocks.iter().enumerate()).flat_map(move |(block, it)| {
            let point = move |statement: usize| Point {
                function: self,
                block,
                statement,
            };
            (it.statements.iter().enumerate()).map(move |(index, it)| (point(index), it))
        })
    }

    /// Each call, with its block.
    pub fn calls(&self) -> impl Iterator<Item = (usize, &Call)> {
        (self.code().blocks.iter().enumerate())
            .filter_map(|(index, block)| Some((index, block.terminator.call()?)))
    }

    /// The block's place in an order in which only a loop leads back.
    pub fn order(&self, block: usize) -> usize {
        self.liveness().order[block]
    }

    /// Whether the local may be read in or after the block, also through a pointer.
    pub fn is_live(&self, local: usize, block: usize) -> bool {
        self.liveness().live[block].binary_search(&local).is_ok() || self.is_lent(local)
    }

    pub fn is_lent(&self, local: usize) -> bool {
        self.liveness().lent.contains(&local)
    }

    pub fn definitions(&self, local: usize) -> impl Iterator<Item = (Point<'_>, Definition<'_>)> {
        let places = self.liveness().assignments.get(local).into_iter().flatten();
        places.filter_map(|&(block, statement)| {
            let Block {
                statements,
                terminator,
            } = &self.code().blocks[block];
            let definition = (statements.get(statement).map(Definition::Statement))
                .or(terminator.call().map(Definition::Call))?;
            Some((
                Point {
                    function: self,
                    block,
                    statement,
                },
                definition,
            ))
        })
    }

    /// `place`, with each `&mut` at its start replaced by what that borrows.
    pub fn unborrowed(&self, place: &Place) -> Place {
        let borrowed = |place: &Place| {
            let rest: &[Projection] = place.projections.strip_prefix(&[Projection::Deref])?;
            let mut definitions = self.definitions(place.local);
            match (definitions.next()?.1, definitions.next()) {
                (
                    Definition::Statement(Statement {
                        value:
                            Value::Reference {
                                place: to,
                                is_mutable: true,
                            },
                        ..
                    }),
                    None,
                ) if place.local > self.code().parameters && !self.is_lent(place.local) => {
                    Some(Place {
                        local: to.local,
                        projections: [&to.projections, rest].concat(),
                    })
                }
                _ => None,
            }
        };
        // Only code that never runs could borrow in a ring.
        let all = std::iter::successors(Some(place.clone()), borrowed);
        all.take(self.code().locals.len() + 1)
            .last()
            .unwrap_or_else(|| place.clone())
    }

    /// Whether `pointer` is a `&mut` whose every use [`Self::unborrowed`] sees through.
    pub fn stays_here(&self, pointer: &Place) -> bool {
        let Some(local) = pointer.as_local().filter(|&it| it != 0) else {
            return false;
        };
        let behind: Place = Place {
            local,
            projections: vec![Projection::Deref],
        };
        let arguments = self.code().calls().flat_map(|it| &it.arguments);
        let operands = self.code().statements().flat_map(|it| it.value.operands());
        let borrowed = self.code().statements().filter_map(|it| match &it.value {
            Value::Reference { place, .. } | Value::RawPointer(place) => Some(place),
            _ => None,
        });
        let mut uses = arguments
            .chain(operands)
            .filter_map(Operand::place)
            .chain(borrowed);
        self.unborrowed(&behind) != behind && !uses.any(|it| it == pointer)
    }

    /// The blocks that `start` leads to if nothing panics.
    pub fn blocks_from(&self, start: usize) -> FxHashSet<usize> {
        reached([start], |it| {
            self.code().blocks[it]
                .terminator
                .usual_successors()
                .iter()
                .copied()
        })
    }

    /// The `Box` that a statement takes the pointer of, which MIR does by a copy.
    pub fn box_read_by(&self, value: &Value) -> Option<Place> {
        let (Value::Use(Operand::Copy(place))
        | Value::Cast {
            operand: Operand::Copy(place),
            ..
        }) = value
        else {
            return None;
        };
        let is_box = |it: &Type| it.name() == "Box" && it.is_in_std();
        let mut types = self.code().types_along(place).enumerate();
        let length: usize = types
            .find(|(index, it)| {
                is_box(it) && !place.projections[*index..].contains(&Projection::Deref)
            })?
            .0;
        Some(Place {
            local: place.local,
            projections: place.projections[..length].to_vec(),
        })
    }

    /// The name of the variant or the struct that a statement makes, or `""` for a tuple or an array.
    pub fn constructed_by<'s>(&self, statement: &'s Statement) -> Option<&'s str> {
        let Value::Other(name, _) = &statement.value else {
            return None;
        };
        let made: &Type = self.code().type_at(&statement.target);
        // What is left are operators, which give primitives.
        let is_named: bool = !made.segments().is_empty()
            && integer_bits(made).is_none()
            && !matches!(made.name(), "f32" | "f64" | "char")
            && name.parse::<u64>().is_err();
        let last = || {
            let path: Type = Type::parse(name);
            let start: Option<usize> = name.rfind(path.name());
            start.map_or("", |start| &name[start..start + path.name().len()])
        };
        (name.is_empty() || is_named).then(last)
    }

    /// The discriminant of the variant that a statement makes, and the key of each of its operands.
    pub fn fields_of(
        &self,
        statement: &Statement,
        layouts: &Layouts,
    ) -> Option<(Option<u128>, Vec<Key>)> {
        let count: u32 = statement.value.operands().len() as u32;
        let made: &Type = self.code().type_at(&statement.target);
        let name: &str = match statement.value {
            Value::Closure(_) => "",
            _ if matches!(made, Type::Built(Shape::Array, _)) => return None,
            _ => self.constructed_by(statement)?,
        };
        let discriminant: Option<u128> = Key::discriminant(layouts, made, &self.crate_name, name);
        let is_variant: bool = discriminant.is_some() || !name.is_empty() && name != made.name();
        Some((
            discriminant,
            (0..count)
                .map(|it| Key::new(is_variant.then_some(name), it))
                .collect(),
        ))
    }

    fn liveness(&self) -> &Liveness {
        self.liveness.get_or_init(|| Liveness::of(self))
    }

    fn identity(&self) -> (Option<NodeIndex>, usize, usize) {
        (self.node, self.body.unit, self.index)
    }
}

impl<'a> Point<'a> {
    /// Its place in the source. For code from one of std's macros, that of the next code that is not.
    pub fn position(&self) -> Option<&'a SourcePosition> {
        let blocks: &[Block] = &self.function.code().blocks;
        let next = |block: &&'a Block| blocks.get(*block.terminator.usual_successors().first()?);
        let onward = std::iter::successors(blocks.get(self.block), next).take(blocks.len());
        let positions = onward.flat_map(|block| {
            (block.statements.iter().map(|it| &it.position)).chain([&block.terminator.position])
        });
        positions
            .skip(self.statement)
            .flatten()
            .find(|it| !it.file.contains("/library/"))
    }
}

/// The width of an integer or a `bool`, and whether it has a sign. A pointer counts as 64 bits.
pub fn integer_bits(of_type: &Type) -> Option<(u32, bool)> {
    match of_type.as_parameter()?.split_at_checked(1)? {
        ("b", "ool") => Some((1, false)),
        (sign @ ("i" | "u"), "size") => Some((64, sign == "i")),
        (sign @ ("i" | "u"), bits) => Some((bits.parse().ok()?, sign == "i")),
        _ => None,
    }
}

/// What is behind all of a type's references.
pub fn pointee(mut of_type: &Type) -> &Type {
    while let Type::Built(Shape::Reference | Shape::MutReference, parts) = of_type {
        of_type = &parts[0];
    }
    of_type
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Function {}

impl PartialOrd for Function {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Function {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
