//! How deep a value is at most, in terms of what its function was given.
//!
//! A leaf has the height 0, and a node has 1 more than its highest child. Any other value has the
//! height of the highest node in it, so a `Vec` adds nothing, and one that is empty has no height.

use std::collections::BTreeMap;

use crate::bounds::Growth;
use crate::bounds::code::Point;

/// The offset of a height that has no end.
pub const ENDLESS: i64 = 1 << 40;

/// The greatest of its terms.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Height<'a>(BTreeMap<Base, Offset<'a>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Base {
    Zero,
    /// The height of the parameter with this local.
    Parameter(usize),
    /// The greatest height that a recursive call can make by itself.
    Deeper,
    /// The greatest height of any value in the program.
    Any,
}

#[derive(Clone, Copy, Debug)]
pub struct Offset<'a> {
    pub levels: i64,
    /// Where the last of them is added.
    pub at: Option<Point<'a>>,
    /// What has made it [`ENDLESS`].
    pub growth: Option<Growth>,
}

impl Offset<'_> {
    /// How a value that is made this much higher than `base` gets deep, if it has no bound.
    pub fn growth_from(self, base: Base) -> Option<Growth> {
        match (base, self.levels) {
            (_, ENDLESS..) => Some(self.growth.unwrap_or(Growth::Loop)),
            (Base::Any, 1..) => Some(Growth::Again),
            _ => None,
        }
    }
}

impl PartialEq for Offset<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.levels == other.levels
    }
}

impl<'a> Height<'a> {
    pub fn of(base: Base, levels: i64) -> Self {
        Self::term(
            base,
            Offset {
                levels,
                at: None,
                growth: None,
            },
        )
    }

    pub fn term(base: Base, offset: Offset<'a>) -> Self {
        Self([(base, offset)].into())
    }

    pub fn terms(&self) -> impl Iterator<Item = (Base, Offset<'a>)> {
        self.0.iter().map(|(base, offset)| (*base, *offset))
    }

    pub fn get(&self, base: Base) -> Option<Offset<'a>> {
        self.0.get(&base).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn raise(&mut self, other: &Self) {
        for (base, offset) in other.terms() {
            if self
                .get(base)
                .is_none_or(|known| known.levels < offset.levels)
            {
                self.0.insert(base, offset);
            }
        }
    }

    pub fn max(mut self, other: &Self) -> Self {
        self.raise(other);
        self
    }

    /// As `raise`, but a term that grows gets no end.
    pub fn widen(&mut self, other: &Self, growth: Growth) {
        for (base, offset) in other.terms() {
            let grows: bool = self
                .get(base)
                .is_some_and(|known| known.levels < offset.levels);
            let endless: Offset<'a> = Offset {
                levels: ENDLESS,
                growth: offset.growth.or(Some(growth)),
                ..offset
            };
            self.raise(&Self::term(base, if grows { endless } else { offset }));
        }
    }

    /// Lowers each term that has gained at `most` so much to what it was `before`, and returns the most levels that one has lost.
    pub fn forgive(&mut self, before: &Self, most: i64) -> i64 {
        let lower = |(base, own): (&Base, &mut Offset<'a>)| {
            let known: Offset<'a> = before
                .get(*base)
                .filter(|it| (1..=most).contains(&(own.levels - it.levels)))?;
            Some(std::mem::replace(own, known).levels - known.levels)
        };
        self.0.iter_mut().filter_map(lower).max().unwrap_or(0)
    }

    pub fn plus(&self, added: Offset<'a>) -> Self {
        let terms = self.terms().map(|(base, own)| {
            let offset: Offset<'a> = match (own.levels, added.levels) {
                (ENDLESS, _) | (_, 0) => own,
                (_, ENDLESS) => added,
                (_, ..0) => Offset {
                    levels: own.levels + added.levels,
                    ..own
                },
                _ => Offset {
                    levels: (own.levels + added.levels).min(ENDLESS),
                    ..added
                },
            };
            (base, offset)
        });
        // No value is lower than a leaf.
        Self(
            terms
                .filter(|(base, it)| *base != Base::Zero || it.levels >= 0)
                .collect(),
        )
    }

    /// A height that is too low, but on top of which growth still shows.
    pub fn with_an_end(&self) -> Self {
        self.substitute(|base, own| {
            Self::term(
                base,
                if own.levels < ENDLESS {
                    own
                } else {
                    Offset {
                        levels: 1,
                        growth: None,
                        ..own
                    }
                },
            )
        })
    }

    pub fn lowered(&self) -> Self {
        self.plus(Offset {
            levels: -1,
            at: None,
            growth: None,
        })
    }

    /// That of a value in which this one is put `depth` levels down. A leaf adds nothing, since its
    /// place was there before.
    pub fn placed(&self, depth: i64, at: Point<'a>) -> Self {
        let added: Offset<'a> = Offset {
            levels: depth,
            at: Some(at),
            growth: (depth == ENDLESS).then_some(Growth::Loop),
        };
        self.substitute(|base, own| match (base, own.levels) {
            (Base::Zero, 0) => Self::term(base, own),
            _ => Self::term(base, own).plus(added),
        })
    }

    /// That of a node with this as its children.
    pub fn nested(&self, at: Point<'a>) -> Self {
        self.clone().max(&Self::of(Base::Zero, 0)).plus(Offset {
            levels: 1,
            at: Some(at),
            growth: None,
        })
    }

    pub fn substitute(&self, mut replace: impl FnMut(Base, Offset<'a>) -> Self) -> Self {
        self.terms().fold(Self::default(), |all, (base, offset)| {
            all.max(&replace(base, offset))
        })
    }
}

#[test]
fn a_child_that_is_put_back_is_no_higher_than_its_parent_was() {
    let child = Height::of(Base::Parameter(1), 0).lowered();
    let step = Offset {
        levels: 1,
        at: None,
        growth: None,
    };
    assert_eq!(child.plus(step), Height::of(Base::Parameter(1), 0));
    let mut widened = child.clone();
    widened.widen(&child.plus(step), Growth::Loop);
    assert_eq!(widened.lowered(), Height::of(Base::Parameter(1), ENDLESS));
    assert!(Height::of(Base::Zero, 0).lowered().is_empty());
}
