//! The metadata at the end of an LLVM module: which source each instruction came from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::ir::{Origin, Position};
use super::leading_number;

/// The kinds of node that places and names lead through. The rest are most of the file.
const KEPT: [&str; 7] = [
    "!DILocation(",
    "!DISubprogram(",
    "!DILexicalBlock",
    "!DINamespace(",
    "!DIFile(",
    "!DICompositeType(",
    "!DIGlobalVariable",
];

/// No real chain of scopes or inlined calls is this long, so a longer one is a loop.
const MAX_CHAIN: usize = 4096;

#[derive(Default)]
pub(super) struct DebugInfo {
    nodes: HashMap<u32, Box<str>>,
    origins: HashMap<u32, Rc<Origin>>,
    files: HashMap<u32, Rc<Path>>,
}

impl DebugInfo {
    /// Takes a line that starts with `!`.
    pub fn add(&mut self, line: &str) {
        let Some((id, node)) = line[1..].split_once(' ') else {
            return;
        };
        let node: &str = node.strip_prefix("= ").unwrap_or(node);
        let node: &str = node.strip_prefix("distinct ").unwrap_or(node);
        if KEPT.iter().any(|kind| node.starts_with(kind))
            && let Ok(id) = id.parse()
        {
            self.nodes.insert(id, node.into());
        }
    }

    /// The name of a global variable, from the id on its line.
    pub fn global_name(&self, id: u32) -> Option<String> {
        let variable: u32 = link(self.nodes.get(&id)?, "(var: !")?;
        string(self.nodes.get(&variable)?, "(name: \"")
    }

    /// The function that the subprogram `id` describes.
    pub fn origin(&mut self, id: u32) -> Result<Rc<Origin>> {
        if let Some(known) = self.origins.get(&id) {
            return Ok(Rc::clone(known));
        }
        let file: Rc<Path> = self.file_of(id)?;
        let node: &str = self.node(id)?;
        let root: &str = self.climb(id, |node| link(node, "scope: !").is_none())?.1;
        let name: String = string(node, "(name: \"").unwrap_or_default();
        let origin: Rc<Origin> = Rc::new(Origin {
            symbol: string(node, " linkageName: \"").unwrap_or_else(|| name.clone()),
            name: name.split('<').next().unwrap_or_default().to_owned(),
            crate_name: string(root, "(name: \"").unwrap_or_default(),
            file,
            line: link(node, " line: ").unwrap_or(0),
            is_main: node.contains("DISPFlagMainSubprogram"),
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

    fn file_of(&mut self, scope: u32) -> Result<Rc<Path>> {
        let Some(id) = link(self.node(scope)?, " file: !") else {
            return Ok(Path::new("").into());
        };
        if !self.files.contains_key(&id) {
            let node: &str = self.node(id)?;
            let directory: PathBuf = string(node, " directory: \"").unwrap_or_default().into();
            let name: String = string(node, "(filename: \"").unwrap_or_default();
            self.files.insert(id, directory.join(name).into());
        }
        Ok(Rc::clone(&self.files[&id]))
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

    fn node(&self, id: u32) -> Result<&str> {
        let node: Option<&str> = self.nodes.get(&id).map(AsRef::as_ref);
        node.with_context(|| format!("the debug node !{id} is missing"))
    }
}

fn link(node: &str, key: &str) -> Option<u32> {
    leading_number(node.split_once(key)?.1)
}

/// The string after `key`. LLVM writes a quote, and each byte outside ASCII, as `\XX`.
fn string(node: &str, key: &str) -> Option<String> {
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
