//! Has rustc instantiate a library's public generics, which its own build makes no code for.
//!
//! For `pub fn parse<T: FromStr>(text: &str)`, a scratch crate gets
//!
//! ```text
//! struct T(usize);
//! impl FromStr for T { type Err = E; fn from_str(_: &str) -> Result<Self, E> { any() } }
//! pub fn root() { library::parse::<T>(any()); }
//! ```
//!
//! It is compiled like any other crate and never run. So each call is resolved by rustc, and each
//! function has a frame.
//!
//! - `rustdoc`, `api`, `crates`: the items of each crate, with their bounds and public paths.
//! - `roots`: which of them need an instance.
//! - `solver`, `stand_ins`, `sharing`: the *stand-ins*, types that meet the bounds.
//! - `spelling`, `source`, `impls`, `callbacks`: the text of the scratch crate.
//! - `compile`: its compilation.

mod api;
mod bounds;
mod callbacks;
mod compile;
mod crates;
mod impls;
mod roots;
mod rustdoc;
mod sharing;
mod solver;
mod source;
mod spelling;
mod stand_ins;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::cargo::Mode;
use crate::model::Unit;
use compile::Built;
use crates::Crates;
use roots::Root;
use source::Item;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Instances {
    /// The paths of each scratch crate's outputs, without an extension.
    pub stems: Vec<PathBuf>,
    /// The names of the generics that got none, and of the methods that a stand-in could not call.
    pub unfollowed: BTreeSet<String>,
}

/// The instances for the library with this index.
pub(crate) fn instantiate(units: &[Unit], library: usize, mode: Mode) -> Result<Instances> {
    let unit: &Unit = &units[library];
    unit.remembered("instances", &unit.stem, || {
        let crates: Crates<'_> = Crates::new(units, unit)?;
        let Some(api) = crates.api(library) else {
            let unfollowed: BTreeSet<String> = [format!("{}::*", unit.crate_name)].into();
            return Ok(Instances {
                unfollowed,
                ..Instances::default()
            });
        };
        let roots: Vec<Root<'_>> = roots::of(&api);
        let items: Vec<Item> = source::items(&crates, &roots);
        let written: BTreeSet<usize> = items.iter().filter_map(|it| it.root).collect();
        let Built {
            stems,
            refused,
            uncalled,
        } = match written.is_empty() {
            true => Built::default(),
            false => compile::build(unit, mode, items, &crates.externs.borrow())?,
        };
        let unfollowed = (roots.into_iter().enumerate())
            .filter(|(index, _)| refused.contains(index) || !written.contains(index))
            .map(|(_, root)| root.name);
        Ok(Instances {
            stems,
            unfollowed: unfollowed.chain(uncalled).collect(),
        })
    })
}
