//! Types and paths, as MIR, demangled symbols, debug info and source tokens spell them.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

/// The traits whose associated type is kept as an argument, since it tells their objects apart.
pub const WITH_OUTPUT: [&str; 3] = ["Future", "Iterator", "Stream"];

/// Whether a crate of this name is one of the three that make up std.
pub fn is_std(crate_name: &str) -> bool {
    matches!(crate_name, "core" | "alloc" | "std")
}

/// A type or a path to a function, without its lifetimes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// `a::Tree<T>`, or `a::Tree::<T>::size::<U>`.
    Path(Vec<Segment>),
    /// `<Owner as Trait>::rest`, `<Owner>::rest` or `a::<impl Owner>::rest`.
    Member {
        /// The type that the item belongs to.
        owner: Box<Type>,
        /// The trait that declares the item.
        of_trait: Option<Box<Type>>,
        /// The item, and what is nested in it.
        rest: Vec<Segment>,
    },
    /// A type that the language builds from others.
    Built(Shape, Vec<Type>),
    /// A closure or a coroutine, by the text between its braces.
    Anonymous(String),
    /// A constant, or something that this reader has no need for.
    Unknown,
}

/// One name of a path, with its generic arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Segment {
    /// An identifier, or a name such as `{closure#0}`.
    pub name: String,
    /// The arguments. Those of `Fn(A, B)` are one tuple, and `Item = T` is left out, but see [`WITH_OUTPUT`].
    pub arguments: Vec<Type>,
}

/// How a [`Type::Built`] holds its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    /// `&T`.
    Reference,
    /// `&mut T`.
    MutReference,
    /// `*const T`.
    Pointer,
    /// `*mut T`.
    MutPointer,
    /// `(A, B)`.
    Tuple,
    /// `[T]`.
    Slice,
    /// `[T; N]`, without the length.
    Array,
    /// `dyn Trait`, with its first trait.
    Dyn,
    /// `impl Trait`, with its first trait.
    Impl,
    /// `fn(A) -> R`, with the parameters and then the result.
    FunctionPointer,
    /// `fn(A) -> R {path}`, with the path.
    FunctionItem,
}

impl Type {
    /// A path of one name.
    pub fn named(name: &str) -> Self {
        Self::generic(name, Vec::new())
    }

    /// A path of one name, with these arguments.
    pub fn generic(name: &str, arguments: Vec<Self>) -> Self {
        Self::Path(vec![Segment {
            name: name.to_owned(),
            arguments,
        }])
    }

    /// The segments of a path, or those after the owner of a member.
    pub fn segments(&self) -> &[Segment] {
        match self {
            Self::Path(segments) | Self::Member { rest: segments, .. } => segments,
            _ => &[],
        }
    }

    /// The last name, or `""`.
    pub fn name(&self) -> &str {
        self.segments().last().map_or("", |last| &last.name)
    }

    /// The arguments of the last name.
    pub fn arguments(&self) -> &[Self] {
        self.segments().last().map_or(&[], |last| &last.arguments)
    }

    /// The name, if it could be that of a generic parameter.
    pub fn as_parameter(&self) -> Option<&str> {
        match self {
            Self::Path(path) if path.len() == 1 && self.arguments().is_empty() => Some(self.name()),
            _ => None,
        }
    }

    /// The owner and the trait of `<Owner as Trait>::item`.
    pub fn as_trait_item(&self) -> Option<(&Self, &Self)> {
        match self {
            Self::Member {
                owner,
                of_trait: Some(of_trait),
                rest,
            } if rest.len() == 1 => Some((owner, of_trait)),
            _ => None,
        }
    }

    /// Whether its path starts in std.
    pub fn is_in_std(&self) -> bool {
        matches!(self, Self::Path(path) if path.len() > 1 && is_std(&path[0].name))
    }

    /// The trait of `dyn Trait`.
    pub fn as_object(&self) -> Option<&Self> {
        match self {
            Self::Built(Shape::Dyn, parts) => parts.first(),
            _ => None,
        }
    }

    /// Whether it is a tuple, an array or a slice.
    pub fn is_aggregate(&self) -> bool {
        matches!(
            self,
            Self::Built(Shape::Tuple | Shape::Array | Shape::Slice, _)
        )
    }

    /// The types that stand directly in this one.
    pub fn parts(&self) -> Vec<&Self> {
        let mut parts: Vec<&Self> = match self {
            Self::Member {
                owner, of_trait, ..
            } => [&**owner].into_iter().chain(of_trait.as_deref()).collect(),
            Self::Built(_, parts) => parts.iter().collect(),
            _ => Vec::new(),
        };
        parts.extend(self.segments().iter().flat_map(|each| &each.arguments));
        parts
    }

    /// This type and all that stand in it, outermost first.
    pub fn flatten(&self) -> Vec<&Self> {
        let mut all: Vec<&Self> = vec![self];
        let mut next: usize = 0;
        while let Some(&each) = all.get(next) {
            all.extend(each.parts());
            next += 1;
        }
        all
    }

    /// A copy in which each outermost type that `replace` knows is replaced.
    pub fn substitute(&self, replace: &impl Fn(&Self) -> Option<Self>) -> Self {
        let mut copy: Self = self.clone();
        let mut pending: Vec<&mut Self> = vec![&mut copy];
        while let Some(each) = pending.pop() {
            if let Some(replacement) = replace(each) {
                *each = replacement;
                continue;
            }
            let segments: &mut [Segment] = match each {
                Self::Path(segments) => segments,
                Self::Member {
                    owner,
                    of_trait,
                    rest,
                } => {
                    pending.push(owner);
                    pending.extend(of_trait.as_deref_mut());
                    rest
                }
                Self::Built(_, parts) => {
                    pending.extend(parts);
                    continue;
                }
                Self::Anonymous(_) | Self::Unknown => continue,
            };
            pending.extend(segments.iter_mut().flat_map(|each| &mut each.arguments));
        }
        copy
    }

    /// Whether the two could be one type, going by last names. A parameter can be any type.
    pub fn resembles(&self, other: &Self, is_parameter: impl Fn(&str) -> bool) -> bool {
        let is_open = |each: &Self| -> bool {
            matches!(
                each,
                Self::Unknown
                    | Self::Member { .. }
                    | Self::Anonymous(_)
                    | Self::Built(Shape::Impl, _)
            ) || each.as_parameter().is_some_and(&is_parameter)
        };
        let mut pending: Vec<(&Self, &Self)> = vec![(self, other)];
        while let Some(pair) = pending.pop() {
            match pair {
                (left, right) if is_open(left) || is_open(right) => {}
                (left @ Self::Path(_), right @ Self::Path(_)) if left.name() == right.name() => {
                    pending.extend(left.arguments().iter().zip(right.arguments()));
                }
                (Self::Built(shape, left), Self::Built(other_shape, right))
                    if shape == other_shape && left.len() == right.len() =>
                {
                    pending.extend(left.iter().zip(right));
                }
                _ => return false,
            }
        }
        true
    }
}

/// The short form for messages: last names only, and no arguments but those of types.
impl Display for Type {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (open, parts, close): (&str, &[Self], &str) = match self {
            Self::Path(_) | Self::Member { .. } => {
                out.write_str(self.name())?;
                if self.arguments().is_empty() {
                    return Ok(());
                }
                ("<", self.arguments(), ">")
            }
            Self::Built(Shape::Reference, parts) => ("&", parts, ""),
            Self::Built(Shape::MutReference, parts) => ("&mut ", parts, ""),
            Self::Built(Shape::Pointer, parts) => ("*const ", parts, ""),
            Self::Built(Shape::MutPointer, parts) => ("*mut ", parts, ""),
            Self::Built(Shape::Tuple, parts) => ("(", parts, ")"),
            Self::Built(Shape::Slice, parts) => ("[", parts, "]"),
            Self::Built(Shape::Array, parts) => ("[", parts, "; _]"),
            Self::Built(Shape::Dyn, parts) => ("dyn ", parts, ""),
            Self::Built(Shape::Impl, parts) => ("impl ", parts, ""),
            Self::Built(Shape::FunctionPointer | Shape::FunctionItem, _) => ("fn", &[], ""),
            Self::Anonymous(_) | Self::Unknown => ("_", &[], ""),
        };
        out.write_str(open)?;
        for (index, part) in parts.iter().enumerate() {
            write!(out, "{}{part}", if index == 0 { "" } else { ", " })?;
        }
        out.write_str(close)
    }
}
