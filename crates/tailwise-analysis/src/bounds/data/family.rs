//! The values whose nesting is measured, and the types that can hold them.

use std::cell::RefCell;

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;
use tailwise_program::model::layouts::{Layout, LayoutId, Layouts, PARAMETER};
use tailwise_program::model::types::{Shape, Type};

use crate::bounds::code::{Function, Functions, integer_bits, pointee};

/// std's types whose contents can change, or come from elsewhere, behind a shared reference.
#[rustfmt::skip]
const CELLS: [&str; 20] = [
    "Cell", "RefCell", "UnsafeCell", "OnceCell", "LazyCell", "Mutex", "RwLock", "OnceLock", "LazyLock",
    "LocalKey", "Weak", "NonNull", "AtomicPtr", "Atomic", "Receiver", "JoinHandle", "ScopedJoinHandle",
    "ReentrantLock", "Sender", "SyncSender",
];

/// std's types that have no lifetime of their own.
#[rustfmt::skip]
const OWNERS: [&str; 22] = [
    "Option", "Result", "ControlFlow", "Poll", "Box", "Rc", "Arc", "Vec", "VecDeque", "LinkedList", "BinaryHeap",
    "HashMap", "HashSet", "BTreeMap", "BTreeSet", "IntoIter", "Cow", "MaybeUninit", "ManuallyDrop", "Pin", "Iter",
    "Peekable",
];

/// What counts as one level of a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// A struct or an enum that can hold itself.
    Type(LayoutId),
    /// An object of the trait with this name.
    Object(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    No,
    Owned,
    /// Behind a cell or a raw pointer, so that what it holds is not followed.
    Shared,
}

/// Which types name which in their fields.
pub struct Mentions {
    holders: FxHashMap<Family, Vec<LayoutId>>,
    /// Those with a field whose type tells nothing of what it holds, such as a closure.
    opaque: Vec<LayoutId>,
}

/// How a type holds the family, and whether it lends it.
type Facts = (Hold, bool);

pub struct Holding<'a> {
    pub functions: &'a Functions<'a>,
    pub family: Family,
    /// The types that can hold one of the family, whatever their arguments.
    holders: FxHashSet<LayoutId>,
    known: RefCell<FxHashMap<(&'a Function, *const Type), Facts>>,
    /// The same by the type itself, with the crate that spells it.
    by_type: RefCell<FxHashMap<(Type, &'a str), Facts>>,
    /// Types that are known to have no `&mut` in their fields.
    closed: RefCell<FxHashSet<LayoutId>>,
}

impl Family {
    /// Those that a type names. Only std's own code makes objects of some of its traits, so it has none.
    pub fn named_by(layouts: &Layouts, part: &Type, within: &str) -> Vec<Self> {
        match part.as_object() {
            Some(of_trait) if of_trait.is_in_std() => Vec::new(),
            Some(of_trait) => vec![Self::Object(of_trait.name().to_owned())],
            None => layouts
                .meant(part, within)
                .into_iter()
                .map(Self::Type)
                .collect(),
        }
    }
}

impl Mentions {
    pub fn of(layouts: &Layouts) -> Self {
        let mut mentions: Self = Self {
            holders: FxHashMap::default(),
            opaque: Vec::new(),
        };
        for id in layouts.ids() {
            for part in field_types(&layouts[id]).flat_map(Type::flatten) {
                mentions
                    .opaque
                    .extend(part.name().starts_with('{').then_some(id));
                for family in Family::named_by(layouts, part, "") {
                    mentions.holders.entry(family).or_default().push(id);
                }
            }
        }
        mentions
    }

    fn holding(&self, family: &Family, with_opaque: bool) -> FxHashSet<LayoutId> {
        let direct = |it: &Family| self.holders.get(it).into_iter().flatten().copied();
        let opaque = self.opaque.iter().copied().filter(|_| with_opaque);
        reached(direct(family).chain(opaque), |it| direct(&Family::Type(it)))
    }

    /// Whether a value of the family can have another inside.
    pub fn nests(&self, family: &Family) -> bool {
        match family {
            Family::Type(id) => self.holding(family, false).contains(id),
            Family::Object(_) => true,
        }
    }
}

impl<'a> Holding<'a> {
    pub fn new(functions: &'a Functions<'a>, mentions: &Mentions, family: Family) -> Self {
        Self {
            functions,
            holders: mentions.holding(&family, true),
            family,
            known: RefCell::default(),
            by_type: RefCell::default(),
            closed: RefCell::default(),
        }
    }

    pub fn hold(&self, function: &'a Function, written: &'a Type) -> Hold {
        self.facts(function, written).0
    }

    /// Whether a value of the type can have a `&mut` that leads to one of the family.
    pub fn lends(&self, function: &'a Function, written: &'a Type) -> bool {
        self.facts(function, written).1
    }

    fn facts(&self, function: &'a Function, written: &'a Type) -> Facts {
        let work_out = |(of_type, within): &(Type, &str)| {
            let hold: Hold = self.of_type(of_type, within);
            (hold, hold != Hold::No && self.can_lend(of_type, within))
        };
        let look_up = || {
            let key: (Type, &str) = (
                function.concrete(written).into_owned(),
                &function.crate_name,
            );
            *self
                .by_type
                .borrow_mut()
                .entry(key)
                .or_insert_with_key(work_out)
        };
        match is_scalar(written) {
            true => (Hold::No, false),
            false => *self
                .known
                .borrow_mut()
                .entry((function, written))
                .or_insert_with(look_up),
        }
    }

    /// A cell in another crate's type makes no difference here, since no code can get past that unseen.
    pub fn of_type(&self, of_type: &Type, within: &str) -> Hold {
        let inner = || {
            of_type
                .parts()
                .into_iter()
                .map(|it| self.of_type(it, within))
                .max()
                .unwrap_or(Hold::No)
        };
        let shared = || {
            if inner() == Hold::No {
                Hold::No
            } else {
                Hold::Shared
            }
        };
        match of_type {
            Type::Built(Shape::Dyn, _) if self.is_member(of_type, within) => Hold::Owned,
            Type::Built(Shape::Dyn, parts)
                if parts[0]
                    .arguments()
                    .iter()
                    .all(|it| self.of_type(it, within) == Hold::No) =>
            {
                Hold::No
            }
            Type::Built(Shape::Dyn, _) => Hold::Shared,
            Type::Built(Shape::Pointer | Shape::MutPointer, _) => shared(),
            Type::Built(Shape::FunctionPointer | Shape::FunctionItem, _) => Hold::No,
            Type::Built(Shape::Impl, _) | Type::Anonymous(_) | Type::Unknown => Hold::Owned,
            Type::Built(..) => inner(),
            _ if is_scalar(of_type) => Hold::No,
            _ if of_type.name().starts_with('{') => Hold::Owned,
            _ => match &self.functions.layouts.meant(of_type, within)[..] {
                [] if CELLS.contains(&of_type.name()) => shared(),
                [] if of_type.is_in_std() && of_type.name() == "PhantomData" => Hold::No,
                [] if of_type.is_in_std() => inner(),
                [] => Hold::Owned,
                ids if ids.iter().any(|&it| self.is_holder(it)) => Hold::Owned,
                // Debug info gives the value of each type parameter, so a name that is left is a constant.
                _ => (of_type.arguments().iter())
                    .filter(|it| {
                        it.as_parameter().is_none()
                            || !self.functions.layouts.meant(it, within).is_empty()
                    })
                    .map(|it| self.of_type(it, within).min(Hold::Owned))
                    .max()
                    .unwrap_or(Hold::No),
            },
        }
    }

    /// Whether the type is surely the family's own.
    pub fn is_member(&self, of_type: &Type, within: &str) -> bool {
        Family::named_by(self.functions.layouts, of_type, within) == [self.family.clone()]
    }

    /// Whether a parameter is a node, and no container that could be empty.
    pub fn is_node(&self, function: &Function, local: usize) -> bool {
        self.is_member(
            pointee(&function.concrete(function.local_type(local))),
            &function.crate_name,
        )
    }

    /// Whether one of the family can be among the arguments of an anchor.
    pub fn can_be_given(&self, node: NodeIndex) -> bool {
        let takes = |function: &'a Function| {
            (1..=function.code().parameters)
                .any(|it| self.hold(function, function.local_type(it)) != Hold::No)
        };
        self.functions.of(node).is_empty() || self.functions.of(node).iter().any(takes)
    }

    /// A struct has room for children, and so counts as higher than a leaf even without any.
    pub fn least_height(&self) -> i64 {
        matches!(self.family, Family::Type(id) if !self.functions.layouts[id].is_enum).into()
    }

    pub fn is_holder(&self, id: LayoutId) -> bool {
        self.holders.contains(&id) || self.family == Family::Type(id)
    }

    /// Whether the type itself is the family's or holds one, whatever its arguments.
    pub fn names_holder(&self, of_type: &Type, within: &str) -> bool {
        self.is_member(of_type, within)
            || self
                .functions
                .layouts
                .meant(of_type, within)
                .into_iter()
                .any(|it| self.is_holder(it))
    }

    /// Whether the indirect call in `node` is one on an object of the family, as std makes for a `Box` of one.
    pub fn passes_object(&self, node: NodeIndex) -> bool {
        let objects = || {
            let symbol: Type = Type::of_symbol(&self.functions.calls[node].symbol);
            Vec::from_iter(
                symbol
                    .flatten()
                    .into_iter()
                    .filter(|it| it.as_object().is_some())
                    .map(|it| self.is_member(it, "")),
            )
        };
        matches!(self.family, Family::Object(_))
            && self.functions.calls[node].is_drop_glue()
            && objects() == [true]
    }

    /// Whether a node can lead to another through a shared reference.
    pub fn borrows_itself(&self, id: LayoutId) -> bool {
        let layouts: &Layouts = self.functions.layouts;
        let parts = |id: LayoutId| {
            field_types(&layouts[id])
                .flat_map(Type::flatten)
                .filter(|it| self.of_type(it, "") != Hold::No)
        };
        let inside: FxHashSet<LayoutId> =
            reached([id], |it| parts(it).flat_map(|it| layouts.meant(it, "")));
        inside
            .into_iter()
            .flat_map(parts)
            .any(|it| matches!(it, Type::Built(Shape::Reference, _)) || it.name() == "Cow")
    }

    fn can_lend(&self, of_type: &Type, within: &str) -> bool {
        let layouts: &Layouts = self.functions.layouts;
        let mut closed = self.closed.borrow_mut();
        let mut opened: FxHashSet<LayoutId> = FxHashSet::default();
        let mut pending: Vec<(&Type, &str)> = vec![(of_type, within)];
        while let Some((part, within)) = pending.pop() {
            if matches!(part, Type::Built(Shape::Reference, _))
                || self.of_type(part, within) == Hold::No
            {
                continue;
            }
            let meant: Vec<LayoutId> = layouts.meant(part, within);
            let lends: bool = match part {
                Type::Built(
                    Shape::MutReference
                    | Shape::MutPointer
                    | Shape::Pointer
                    | Shape::Impl
                    | Shape::Dyn,
                    _,
                ) => true,
                Type::Built(..) => false,
                _ if part.is_in_std() => !OWNERS.contains(&part.name()),
                _ => meant.is_empty(),
            };
            if lends {
                return true;
            }
            let new = meant
                .into_iter()
                .filter(|&it| !closed.contains(&it) && opened.insert(it));
            pending.extend(
                new.flat_map(|it| field_types(&layouts[it]))
                    .map(|it| (it, "")),
            );
            pending.extend(part.parts().into_iter().map(|it| (it, within)));
        }
        closed.extend(opened);
        false
    }

    /// Whether a type is, or owns, a cell or a raw pointer with one of the family behind it.
    pub fn shares(&self, of_type: &Type, within: &str) -> bool {
        let layouts: &Layouts = self.functions.layouts;
        // Each with whether the parameter in it stands for a type that holds one of the family.
        let owned = reached([(of_type, within, false)], |(part, within, is_filled)| {
            let fills: bool = part
                .arguments()
                .iter()
                .any(|it| self.holds(it, within, is_filled));
            let fields = layouts
                .meant(part, within)
                .into_iter()
                .flat_map(|it| field_types(&layouts[it]));
            let inside = part
                .parts()
                .into_iter()
                .map(move |it| (it, within, is_filled));
            let goes_on: bool = self.holds(part, within, is_filled) && part.as_object().is_none();
            Vec::from_iter(
                inside
                    .chain(fields.map(|it| (it, "", fills)))
                    .filter(|_| goes_on),
            )
        });
        owned.into_iter().any(|(part, within, is_filled)| {
            let is_cell: bool = part.is_in_std() && CELLS.contains(&part.name())
                || matches!(part, Type::Built(Shape::Pointer | Shape::MutPointer, _));
            is_cell && self.holds(part, within, is_filled)
        })
    }

    fn holds(&self, of_type: &Type, within: &str, is_filled: bool) -> bool {
        self.of_type(of_type, within) != Hold::No
            || is_filled && of_type.flatten().iter().any(|it| it.name() == PARAMETER)
    }
}

pub fn field_types(layout: &Layout) -> impl Iterator<Item = &Type> {
    layout.fields().flat_map(|it| &it.types)
}

/// A primitive, a constant argument, or a type's own parameter, which its arguments speak for.
fn is_scalar(of_type: &Type) -> bool {
    of_type.as_parameter().is_some_and(|name| {
        integer_bits(of_type).is_some()
            || name.starts_with(|it: char| it.is_ascii_digit())
            || [PARAMETER, "str", "char", "f32", "f64", "true", "false"].contains(&name)
    })
}
