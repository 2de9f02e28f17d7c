//! The metadata at the end of an LLVM module: which source each instruction came from.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};

use super::text::{leading_number, split_list};
use crate::model::ir::{Origin, Position};
use crate::model::types::{Shape, Type, is_std};

/// The kinds of node that places and names lead through. The rest are most of the file.
const KEPT: [&str; 14] = [
    "!DILocalVariable(",
    "!DISubrange(",
    "!DIDerivedType(",
    "!DIBasicType(",
    "!DITemplateTypeParameter(",
    "!DILocation(",
    "!DILexicalBlock",
    "!DISubprogram(",
    "!DISubroutineType(",
    "!{",
    "!DINamespace(",
    "!DIFile(",
    "!DICompositeType(",
    "!DIGlobalVariable",
];

/// The type `&Location`, and MSVC's spelling of it.
const LOCATION: [&str; 2] = [
    "!DIDerivedType(tag: DW_TAG_pointer_type, name: \"&core::panic::location::Location\"",
    "!DIDerivedType(tag: DW_TAG_pointer_type, name: \"ref$<core::panic::location::Location>\"",
];

/// No real chain of scopes or inlined calls is this long, so a longer one is a loop.
const MAX_CHAIN: usize = 4096;

#[derive(Default)]
pub(super) struct DebugInfo {
    /// The names of all type parameters.
    pub parameters: FxHashSet<String>,
    pub is_optimised: bool,
    /// As [`Self::formatting_types`], once all nodes are there.
    pub formatting: FxHashSet<u32>,
    text: String,
    /// The part of `text` that each node has, by rising id.
    nodes: Vec<(u32, Range<usize>)>,
    origins: FxHashMap<u32, Rc<Origin>>,
    files: FxHashMap<u32, Rc<Path>>,
}

impl DebugInfo {
    /// Takes a line that starts with `!`.
    pub fn add(&mut self, line: &str) {
        let Some((Ok(id), node)) = line[1..]
            .split_once(' ')
            .map(|(id, node)| (id.parse(), node))
        else {
            return;
        };
        let node: &str = node.strip_prefix("= ").unwrap_or(node);
        let node: &str = node.strip_prefix("distinct ").unwrap_or(node);
        let start: usize = self.text.len();
        if KEPT.iter().any(|kind| node.starts_with(kind)) {
            self.text.push_str(node);
        }
        self.is_optimised |=
            node.starts_with("!DICompileUnit(") && node.contains("isOptimized: true");
        if let Some(rest) = node.strip_prefix("!DITemplateTypeParameter(name: \"") {
            let name: &str = rest.split('"').next().unwrap_or_default();
            if !self.parameters.contains(name) {
                self.parameters.insert(name.to_owned());
            }
        }
        self.nodes.push((id, start..self.text.len()));
    }

    /// The last name of a vtable's trait, from the id on the line of its global.
    pub fn vtable_trait(&self, id: u32) -> Option<String> {
        let variable: u32 = link(self.node(id).ok()?, "(var: !")?;
        let name: String = string(self.node(variable).ok()?, "(name: \"")?;
        let of_trait: Type = match name.strip_prefix("impl$<") {
            Some(msvc) => Type::parse(split_list(msvc.strip_suffix(">::vtable$")?).last()?),
            None => Type::parse(&name).as_trait_item()?.1.clone(),
        };
        Some(of_trait.name().to_owned()).filter(|name| name != "_")
    }

    /// The function that the subprogram `id` describes.
    pub fn origin(&mut self, id: u32) -> Result<Rc<Origin>> {
        if let Some(known) = self.origins.get(&id) {
            return Ok(Rc::clone(known));
        }
        let file: Rc<Path> = self.file_of(id)?;
        let dropped_at: Option<(Rc<Path>, u32)> =
            (self.dropped_type(id)).and_then(|(id, line)| Some((self.file_of(id).ok()?, line)));
        let node: &str = self.node(id)?;
        let (root_id, root): (u32, &str) =
            self.climb(id, |node| link(node, "scope: !").is_none())?;
        let module: Option<(u32, &str)> = self
            .climb(id, |node| link(node, "scope: !") == Some(root_id))
            .ok();
        let mut name: String = string(node, "(name: \"").unwrap_or_default();
        // A variant that is used as a function has its name on the scope around it.
        if name.starts_with("{constructor#")
            && let Some(scope) = link(node, "scope: !")
        {
            name = string(self.node(scope)?, "(name: \"").unwrap_or(name);
        }
        let crate_name: String = string(root, "(name: \"").unwrap_or_default();
        let origin: Rc<Origin> = Rc::new(Origin {
            type_arguments: match self.is_optimised || is_std(&crate_name) {
                true => Vec::new(),
                false => self.type_arguments(node),
            },
            symbol: string(node, " linkageName: \"").unwrap_or_else(|| name.clone()),
            name: last_name(&name),
            crate_name,
            module: module
                .and_then(|(_, node)| string(node, "(name: \""))
                .unwrap_or_default(),
            file,
            dropped_at,
            line: link(node, " line: ").unwrap_or(0),
            output: self.output(node, &last_name(&name)),
            takes_formatting: self.takes_formatting(node),
            is_main: node.contains("DISPFlagMainSubprogram"),
            parameters_up_to_location: self.parameters_up_to_location(node),
        });
        self.origins.insert(id, Rc::clone(&origin));
        Ok(origin)
    }

    /// The place of the location `id`, in the function itself and then in each inlined one.
    pub fn positions(&mut self, id: u32) -> Result<Vec<Position>> {
        let mut positions: Vec<Position> = Vec::new();
        let mut next: Option<u32> = Some(id);
        while let Some(id) = next {
            let node: &str = self.node(id)?;
            let line: u32 = link(node, "(line: ").context("a location has no line")?;
            let column: u32 = link(node, " column: ").unwrap_or(0);
            next = link(node, " inlinedAt: !");
            let scope: u32 = link(node, "scope: !").context("a location has no scope")?;
            let function: u32 = self.climb(id, |node| node.starts_with("!DISubprogram("))?.0;
            positions.push(Position {
                function: self.origin(function)?,
                file: self.file_of(scope)?,
                line,
                column,
            });
            if positions.len() > MAX_CHAIN {
                bail!("the location !{id} is inlined into itself");
            }
        }
        positions.reverse();
        Ok(positions)
    }

    /// One location in each copy of a function outside std that is inlined somewhere.
    pub fn inlined_locations(&self) -> Vec<u32> {
        let mut is_foreign: FxHashMap<u32, bool> = FxHashMap::default();
        let mut copies: FxHashSet<u32> = FxHashSet::default();
        let mut is_first = |node: &str| -> Option<bool> {
            let call: u32 = link(node.strip_prefix("!DILocation(")?, " inlinedAt: !")?;
            let scope: u32 = link(node, "scope: !")?;
            let is_wanted: bool = *is_foreign.entry(scope).or_insert_with(|| {
                let root = self.climb(scope, |node| link(node, "scope: !").is_none());
                !root.is_ok_and(|it| string(it.1, "(name: \"").is_some_and(|it| is_std(&it)))
            });
            Some(is_wanted && copies.insert(call))
        };
        (self.nodes.iter())
            .filter(|(_, bytes)| is_first(&self.text[bytes.clone()]) == Some(true))
            .map(|node| node.0)
            .collect()
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.with_ids().map(|it| it.1)
    }

    pub fn with_ids(&self) -> impl Iterator<Item = (u32, &str)> {
        self.nodes
            .iter()
            .map(|node| (node.0, &self.text[node.1.clone()]))
    }

    /// If the subprogram `id` is drop glue, the node of its type argument, and the line of that.
    fn dropped_type(&self, id: u32) -> Option<(u32, u32)> {
        let glue: &str = self
            .node(id)
            .ok()
            .filter(|it| it.starts_with("!DISubprogram(name: \"drop_"))?;
        let parameter: u32 = link(self.node(link(glue, " templateParams: !")?).ok()?, "!{!")?;
        let dropped: u32 = link(self.node(parameter).ok()?, " type: !")?;
        Some((dropped, link(self.node(dropped).ok()?, " line: ")?))
    }

    /// The list of a function's types: its result, and then its parameters.
    fn signature(&self, function: &str) -> Option<&str> {
        let list: u32 = link(self.node(link(function, " type: !")?).ok()?, "types: !")?;
        self.node(list).ok()
    }

    fn takes_formatting(&self, function: &str) -> bool {
        let parameters = self
            .signature(function)
            .unwrap_or_default()
            .split(", !")
            .skip(1);
        parameters
            .filter_map(leading_number)
            .any(|it| self.formatting.contains(&it))
    }

    fn parameters_up_to_location(&self, function: &str) -> Option<usize> {
        let (others, last): (&str, &str) = self.signature(function)?.rsplit_once(", !")?;
        let last: &str = self.node(leading_number(last)?).ok()?;
        (LOCATION.iter().any(|start| last.starts_with(start))).then(|| others.split(',').count())
    }

    fn output(&self, function: &str, name: &str) -> Option<Type> {
        let wrappers: &[&str] = match name {
            "next" => &["Option"],
            "poll_next" => &["Poll", "Option"],
            _ if name == "poll" || name.starts_with("{async") => &["Poll"],
            _ => return None,
        };
        let result: &str = self.node(link(self.signature(function)?, "!{!")?).ok()?;
        let result: Type = as_in_symbols(&Type::parse(&string(result, " name: \"")?));
        let inside = |outer: Type, name: &&str| {
            outer
                .arguments()
                .first()
                .filter(|_| outer.name() == *name)
                .cloned()
        };
        wrappers.iter().try_fold(result, inside)
    }

    fn file_of(&mut self, scope: u32) -> Result<Rc<Path>> {
        let Some(id) = link(self.node(scope)?, " file: !") else {
            return Ok(Path::new("").into());
        };
        if !self.files.contains_key(&id) {
            self.files.insert(id, self.file(id)?.into());
        }
        Ok(Rc::clone(&self.files[&id]))
    }

    pub fn file(&self, id: u32) -> Result<PathBuf> {
        let node: &str = self.node(id)?;
        let directory: PathBuf = string(node, " directory: \"").unwrap_or_default().into();
        let path: PathBuf = directory.join(string(node, "(filename: \"").unwrap_or_default());
        // std's paths have the separator of the system that it was built on, behind `/rustc/`
        // or the folder of an installed rust-src.
        Ok(
            match path.to_str().filter(|text| text.contains("library\\")) {
                Some(text) => text.replace('\\', "/").into(),
                None => path,
            },
        )
    }

    /// The first scope, from `start` outwards, that `is_wanted`.
    fn climb(&self, start: u32, is_wanted: impl Fn(&str) -> bool) -> Result<(u32, &str)> {
        let mut id: u32 = start;
        for _ in 0..MAX_CHAIN {
            let node: &str = self.node(id)?;
            match link(node, "scope: !") {
                _ if is_wanted(node) => return Ok((id, node)),
                Some(outer) => id = outer,
                None => break,
            }
        }
        bail!("the scopes around !{start} do not end where they should")
    }

    pub fn node(&self, id: u32) -> Result<&str> {
        // LLVM numbers its nodes from zero, without gaps.
        let index: Option<usize> = match self.nodes.get(id as usize) {
            Some(node) if node.0 == id => Some(id as usize),
            _ => self.nodes.binary_search_by_key(&id, |node| node.0).ok(),
        };
        let node: Option<&str> = index.map(|index| &self.text[self.nodes[index].1.clone()]);
        let node: Option<&str> = node.filter(|node| !node.is_empty());
        node.with_context(|| format!("the debug node !{id} is missing"))
    }
}

/// The name without its arguments. MSVC's `closure$0` becomes the `{closure#0}` of other targets.
fn last_name(name: &str) -> String {
    let name: &str = name.split('<').next().unwrap_or_default();
    match name.split_once('$') {
        Some((sort, number)) => format!("{{{sort}#{number}}}"),
        None => name.to_owned(),
    }
}

/// A type without the spellings that only debug info has, which become unknown if need be.
fn as_in_symbols(written: &Type) -> Type {
    written.substitute(&|each| {
        let built =
            |shape: Shape| Type::Built(shape, each.arguments().iter().map(as_in_symbols).collect());
        match each.name() {
            "enum2$" => each.arguments().first().map(as_in_symbols),
            "tuple$" => Some(built(Shape::Tuple)),
            "ref$" => Some(built(Shape::Reference)),
            "ref_mut$" => Some(built(Shape::MutReference)),
            "str$" => Some(Type::named("str")),
            name if name.contains(['$', '{']) => Some(Type::Unknown),
            _ => matches!(each, Type::Built(Shape::FunctionPointer, _)).then_some(Type::Unknown),
        }
    })
}

pub(super) fn link(node: &str, key: &str) -> Option<u32> {
    leading_number(node.split_once(key)?.1)
}

/// The string after `key`. LLVM writes a quote, and each byte outside ASCII, as `\XX`.
pub(super) fn string(node: &str, key: &str) -> Option<String> {
    let mut rest: &str = node.split_once(key)?.1.split_once('"')?.0;
    let mut bytes: Vec<u8> = Vec::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        if let Some(after) = escape.strip_prefix('\\') {
            bytes.push(b'\\');
            rest = after;
        } else {
            bytes.push(u8::from_str_radix(escape.get(..2)?, 16).ok()?);
            rest = &escape[2..];
        }
    }
    bytes.extend(rest.as_bytes());
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
