//! Says what makes a frame large, and what to do about it.

mod cure;

use petgraph::graph::NodeIndex;
use serde::Serialize;
use tailwise_analysis::graph::{Home, Node};
use tailwise_analysis::stacks::{Chain, Large, Share, Taker, Value};
use tailwise_program::model::memory::{LargeType, Part, Place, Slot};
use tailwise_program::model::types::is_std;
use tailwise_program::units::{counted, grouped};

use crate::check::plain_name;
use crate::checked::Checked;
pub use cure::cure;

/// How the name of a future starts, which is no code.
const FUTURE: &str = "the future of";

/// Of a longer type, the arguments are left out.
const MAX_TYPE_LENGTH: usize = 60;

/// One large thing, or a part of the one before it.
#[derive(Debug, Serialize)]
pub struct Thing {
    pub kind: ThingKind,
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    pub bytes: u64,
    /// How many values of this size the frame has.
    pub count: u64,
    /// The function, the type or the future that has it.
    pub within: String,
    pub package: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(skip)]
    pub place: Option<Place>,
    /// The `.await` that it is held across.
    #[serde(skip)]
    pub awaited: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThingKind {
    Variable,
    Temporary,
    Boxed,
    ThreadLocal,
    Field,
    /// Across an `.await`.
    Held,
    Awaited,
}

impl Thing {
    fn new(
        analysis: &Checked,
        kind: ThingKind,
        bytes: u64,
        owner: (String, &str),
        place: Option<&Place>,
    ) -> Self {
        Self {
            kind,
            name: None,
            type_name: None,
            bytes,
            count: 1,
            within: owner.0,
            // An inlined function's value is in another package's frame.
            package: (place.and_then(|it| analysis.unit_with(&it.file))).map_or_else(
                || package_of(analysis, owner.1),
                |it| it.package_name.clone(),
            ),
            file: place.map(|it| analysis.file_name(&it.file)),
            line: place.map(|it| it.line),
            place: place.cloned(),
            awaited: None,
        }
    }

    /// Such as "`buffer: [u8; 4096]` takes 4,096 bytes".
    pub fn text(&self) -> String {
        let (bytes, within): (String, &str) = (grouped(self.bytes), &self.within);
        let value: String = match (&self.name, self.type_name.as_deref()) {
            (Some(name), Some(future)) if future.starts_with(FUTURE) => {
                format!("`{name}`, {future},")
            }
            (None, Some(future)) if future.starts_with(FUTURE) => future.to_owned(),
            (Some(name), Some(of_type)) => format!("`{name}: {of_type}`"),
            (Some(name), None) => format!("`{name}`"),
            (None, Some(of_type)) => format!("a value of `{of_type}`"),
            (None, None) => "a value".to_owned(),
        };
        let text: String = match self.kind {
            ThingKind::Boxed => format!("{value} takes {bytes} bytes on its way into `Box::new`"),
            ThingKind::Temporary => format!("{value} takes {bytes} bytes as a temporary"),
            ThingKind::ThreadLocal => {
                format!("the thread-local {value} takes {bytes} bytes of each thread's stack")
            }
            ThingKind::Field => format!("the field {value} takes {bytes} bytes of `{within}`"),
            ThingKind::Held | ThingKind::Awaited => {
                format!("{value} takes {bytes} bytes of {within}")
            }
            _ => format!("{value} takes {bytes} bytes"),
        };
        match self.count {
            1 => text,
            count => format!(
                "{text}, and the frame has {} of that size",
                counted(count as usize - 1, "more value")
            ),
        }
    }
}

/// The thread-local that takes much of a chain's stack, and the value of each large frame with its parts.
pub fn in_chain(analysis: &Checked, chain: &Chain) -> Vec<Thing> {
    let mut things: Vec<Thing> = Vec::from_iter(thread_local(analysis, chain));
    for thing in chain.frames.iter().flat_map(|it| in_frame(analysis, it)) {
        let is_same = |known: &Thing| {
            (&known.place, &known.within, known.bytes) == (&thing.place, &thing.within, thing.bytes)
        };
        if !things.iter().any(is_same) {
            things.push(thing);
        }
    }
    things
}

/// The largest, if all of them take more than a quarter of the stack.
fn thread_local(analysis: &Checked, chain: &Chain) -> Option<Thing> {
    let start = chain.start.as_ref()?;
    let local = start
        .shares
        .iter()
        .find_map(|Share { taker, bytes }| match taker {
            Taker::ThreadLocals(largest) if Some(4 * bytes) > start.size => Some(largest),
            _ => None,
        })?;
    let (module, name): (&str, &str) = local.path.rsplit_once("::")?;
    Some(Thing {
        name: Some(name.to_owned()),
        type_name: Some(short(&local.type_name)),
        ..Thing::new(
            analysis,
            ThingKind::ThreadLocal,
            local.bytes,
            (module.to_owned(), module),
            local.place.as_ref(),
        )
    })
}

pub fn in_frame(analysis: &Checked, large: &Large) -> Vec<Thing> {
    let Some(Value { slot, parts, .. }) = &large.value else {
        return Vec::new();
    };
    let kind: ThingKind = match slot {
        Slot {
            variable: Some(_), ..
        } => ThingKind::Variable,
        Slot { is_boxed: true, .. } => ThingKind::Boxed,
        _ => ThingKind::Temporary,
    };
    let owner: (String, &str) = (
        function_name(analysis, large.node),
        crate_of(&analysis.sized()[large.node]),
    );
    let value: Thing = Thing {
        name: slot.variable.clone(),
        type_name: slot.type_name.as_deref().map(short),
        count: slot.count,
        ..Thing::new(analysis, kind, slot.bytes, owner, slot.place.as_ref())
    };
    std::iter::once(value)
        .chain(in_type(analysis, parts))
        .collect()
}

/// The parts, other than those of std's wrappers.
pub fn in_type(analysis: &Checked, parts: &[(LargeType, Part)]) -> Vec<Thing> {
    let thing = |(owner, part): &(LargeType, Part)| -> Thing {
        let kind: ThingKind = match (owner.is_future, &part.name) {
            (false, _) => ThingKind::Field,
            (true, None) if future_of(&part.type_name).is_some() => ThingKind::Awaited,
            (true, _) => ThingKind::Held,
        };
        let place: Option<&Place> = part
            .place
            .as_ref()
            .or(part.awaited.as_ref())
            .or(owner.place.as_ref());
        Thing {
            name: part.name.clone(),
            type_name: Some(short(&part.type_name)),
            awaited: part.awaited.clone(),
            ..Thing::new(
                analysis,
                kind,
                part.bytes,
                (short(&owner.name), &owner.name),
                place,
            )
        }
    };
    let is_told = |(owner, _): &&(LargeType, Part)| {
        owner.name.contains("::") && !owner.name.split("::").next().is_some_and(is_std)
    };
    parts.iter().filter(is_told).map(thing).collect()
}

/// That of a function of [`tailwise_analysis::Analysis::sized`], as in messages.
pub fn function_name(analysis: &Checked, node: NodeIndex) -> String {
    match &analysis.sized()[node] {
        Node {
            definition: Some(id),
            ..
        } => analysis.definitions[*id].name.clone(),
        Node { symbol, .. } => plain_name(symbol),
    }
}

pub fn crate_of(node: &Node) -> &str {
    match &node.origin {
        Some(origin) => &origin.crate_name,
        None if node.home == Home::Native => "",
        None => "std",
    }
}

/// The package of the crate that `path` starts with.
pub fn package_of(analysis: &Checked, path: &str) -> String {
    let name: &str = path.split("::").next().unwrap_or_default();
    match analysis.units.iter().find(|it| it.crate_name == name) {
        Some(unit) => unit.package_name.clone(),
        None if name.is_empty() => String::new(),
        None => "std".to_owned(),
    }
}

/// The function whose future a type is. MSVC has its own spelling.
fn future_of(type_name: &str) -> Option<&str> {
    let plain: &str = type_name
        .strip_prefix("enum2$<")
        .unwrap_or(type_name)
        .split('<')
        .next()?;
    let mut names = plain.rsplit("::");
    names
        .next()
        .filter(|it| it.trim_start_matches('{').starts_with("async_"))?;
    names.find(|it| !it.starts_with('{') && !it.contains('$'))
}

/// A type's name without the paths in it: `RefCell<[u8; 16]>`, or "the future of `receive`".
pub fn short(type_name: &str) -> String {
    if let Some(function) = future_of(type_name) {
        return format!("{FUTURE} `{function}`");
    }
    let parts = type_name.split_inclusive(['<', '>', ',', '[', ']', '(', ')', '&', ' ', ';']);
    let whole: String = parts
        .map(|it| it.rsplit("::").next().unwrap_or(it))
        .collect();
    match whole.split_once('<') {
        Some((name, _)) if whole.len() > MAX_TYPE_LENGTH => format!("{name}<…>"),
        _ => whole.replace(", Global>", ">"),
    }
}

#[test]
fn a_type_is_named_without_its_paths() {
    for (full, name) in [
        ("core::cell::RefCell<[app::Tile; 4]>", "RefCell<[Tile; 4]>"),
        (
            "app::{impl#0}::run::{async_fn#0}::{async_block_env#1}<u8>",
            "the future of `run`",
        ),
        (
            "enum2$<app::receive::async_fn_env$0>",
            "the future of `receive`",
        ),
    ] {
        assert_eq!(short(full), name);
    }
}
