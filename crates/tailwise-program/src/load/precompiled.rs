//! Reads the code of std. Its rlibs carry bitcode for link-time optimisation, so a library that
//! names each of their symbols gets all of it as one module, with the frames of the shipped code.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use object::read::archive::ArchiveFile;
use rustc_hash::FxHashMap;
use tempfile::TempDir;

use super::{cache, modules};
use crate::cargo::outputs::{FRAME_FLAGS, Outputs, ir_files};
use crate::cargo::process::{self, Finished};
use crate::cargo::{hash, user_cache, write};
use crate::components::reached;
use crate::model::ir::{Function, Global, Module, Target};
use crate::model::{Precompiled, PrecompiledFunction, Unit};

/// The flags that choose a std.
const FLAGS: &str = "--target --sysroot";
const LIBRARIES: [&str; 4] = ["libcore-", "liballoc-", "libhashbrown-", "libstd-"];
const NAME: &str = "precompiled";
/// Part of the cache's key. Raise it when what is stored changes.
const VERSION: u32 = 4;

/// What a library needs on a target that has no `std`.
const BARE: &str = "#![no_std]
extern crate alloc;
struct Nothing;
unsafe impl core::alloc::GlobalAlloc for Nothing {
    unsafe fn alloc(&self, _: core::alloc::Layout) -> *mut u8 { loop {} }
    unsafe fn dealloc(&self, _: *mut u8, _: core::alloc::Layout) {}
}
#[global_allocator] static NOTHING: Nothing = Nothing;
#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
";

/// It takes some seconds, and so is kept for all of the user's builds with that compiler and target.
pub(super) fn of(member: &Unit) -> Result<Precompiled> {
    let rustc: Command = member.rustc(FLAGS)?;
    let key: u64 = hash((VERSION, &member.compiler, Vec::from_iter(rustc.get_args())));
    let name: String = format!("std-{key:x}");
    let is_writable = |folder: &PathBuf| {
        fs::create_dir_all(folder).is_ok() && tempfile::tempfile_in(folder).is_ok()
    };
    let path: PathBuf = match user_cache().ok().filter(is_writable) {
        Some(folder) => folder.join(name),
        None => member.stem.with_file_name(name),
    };
    if let Ok(known) = postcard::from_bytes(&fs::read(&path).unwrap_or_default()) {
        return Ok(known);
    }
    // A sysroot may have been built without bitcode.
    let Ok(module) = compile(member) else {
        return Ok(Precompiled::default());
    };
    let functions: Precompiled = summary(&module, &module.functions);
    cache::replace(&path, &postcard::to_stdvec(&functions)?)?;
    Ok(functions)
}

fn compile(member: &Unit) -> Result<Module> {
    let folder: TempDir = tempfile::tempdir_in(member.stem.parent().unwrap_or(&member.stem))?;
    let unit: Unit = Unit {
        stem: folder.path().join(NAME),
        ..Unit::default()
    };
    let libraries: String =
        process::output(member.rustc(FLAGS)?.arg("--print=target-libdir"), "")?.stdout;
    write(
        &unit.output("rs"),
        source(libraries.trim_end().as_ref())?.as_bytes(),
    )?;
    let mut rustc: Command = member.rustc(FLAGS)?;
    rustc
        .args([
            "--crate-type=staticlib",
            "--edition=2021",
            "--emit=llvm-ir,obj,link",
            "-Clto=fat",
        ])
        .args(["-Copt-level=3", "-Cno-prepopulate-passes"])
        .args(FRAME_FLAGS)
        .arg("--out-dir")
        .args([folder.path(), &unit.output("rs")]);
    let outputs: Outputs = Outputs::start(&unit.stem, false);
    let finished: Finished = process::output(&mut rustc, "")?;
    ensure!(finished.succeeded(), "{}", finished.stderr);
    outputs.finish_with(&finished)?;
    let files: Vec<PathBuf> = ir_files(&unit.stem)?;
    let module: Module = modules::read_module(
        files.first().context("there is no IR")?,
        &modules::frames_of(&unit)?,
    )?;
    modules::agrees(&module.functions)?;
    Ok(module)
}

fn source(libraries: &Path) -> Result<String> {
    let mut symbols: Vec<String> = Vec::new();
    let mut prelude: &str = BARE;
    for entry in fs::read_dir(libraries)? {
        let path: PathBuf = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !name.ends_with(".rlib") || !LIBRARIES.iter().any(|it| name.starts_with(it)) {
            continue;
        }
        if name.starts_with("libstd-") {
            prelude = "";
        }
        let bytes: Vec<u8> = fs::read(&path)?;
        for symbol in ArchiveFile::parse(&*bytes)?
            .symbols()?
            .context("an rlib has no index")?
        {
            // Some systems put one more underscore in front.
            let symbol: &str = str::from_utf8(symbol?.name())?.trim_start_matches('_');
            symbols.extend(symbol.starts_with('R').then(|| format!("_{symbol}")));
        }
    }
    let declaration = |symbol: &String| {
        format!("{{ extern \"C\" {{ #[link_name = {symbol:?}] fn it(); }} it }},\n")
    };
    let all: String = symbols.iter().map(declaration).collect();
    Ok(format!(
        "{prelude}#[no_mangle] pub static ALL: &[unsafe extern \"C\" fn()] = &[{all}];"
    ))
}

/// After link-time optimisation a module has std's functions too. Those that are still std's alone are set
/// apart, so that they are treated as in any other build.
pub(super) fn set_apart(module: &mut Module, shipped: &Precompiled, units: &[Unit]) {
    let crates: BTreeSet<&str> = units.iter().map(|it| &*it.crate_name).collect();
    let is_precompiled = |function: &Function| {
        function.origin.as_ref().is_none_or(|origin| {
            let inlined = function.uses.iter().flat_map(|it| &it.positions);
            let mut origins = inlined.map(|it| &it.function).chain([origin]);
            shipped.contains_key(&origin.symbol)
                && origins.all(|it| !crates.contains(&*it.crate_name))
        })
    };
    let (apart, rest): (Vec<Function>, Vec<Function>) = std::mem::take(&mut module.functions)
        .into_iter()
        .partition(is_precompiled);
    module.functions = rest;
    module.precompiled = summary(module, &apart);
    // What runs `main` diverges too, once the optimiser has seen that this does.
    for function in &apart {
        let own: Option<&PrecompiledFunction> = function
            .origin
            .as_ref()
            .and_then(|it| shipped.get(&it.symbol));
        module
            .precompiled
            .entry(function.symbol.clone())
            .or_default()
            .diverges = own.is_some_and(|it| it.diverges);
    }
}

fn summary(module: &Module, functions: &[Function]) -> Precompiled {
    let tables: FxHashMap<&str, &Global> = (module.globals.iter().filter(|it| !it.is_alias))
        .map(|it| (&*it.symbol, it))
        .collect();
    let of_function = |function: &Function| {
        let (mut callees, mut indirect_calls, mut taken): (
            BTreeSet<&str>,
            BTreeSet<&str>,
            Vec<&str>,
        ) = Default::default();
        for each in &function.uses {
            match &each.target {
                Target::Call(callee) => _ = callees.insert(callee),
                Target::Indirect { signature, .. } => _ = indirect_calls.insert(signature),
                Target::Address(symbol) => taken.push(symbol),
                Target::Inlined => {}
            }
        }
        let entries = |symbol: &str| {
            tables
                .get(symbol)
                .into_iter()
                .flat_map(|it| &it.entries)
                .map(|it| &*it.1)
        };
        let addresses: BTreeSet<&str> = reached(taken, entries)
            .into_iter()
            .filter(|it| !tables.contains_key(it))
            .collect();
        let owned = |names: BTreeSet<&str>| names.into_iter().map(str::to_owned).collect();
        let known: PrecompiledFunction = PrecompiledFunction {
            frame: function.frame.unwrap_or(0),
            extras: function.extras,
            diverges: !function.returns,
            signature: function.signature.clone(),
            callees: owned(callees),
            addresses: owned(addresses),
            indirect_calls: owned(indirect_calls),
        };
        (function.symbol.clone(), known)
    };
    let mut all: Precompiled = functions.iter().map(of_function).collect();
    // LLVM keeps one of several equal functions, and makes the others aliases.
    for alias in module.globals.iter().filter(|it| it.is_alias) {
        if let Some((symbol, kept)) = alias
            .entries
            .first()
            .and_then(|it| all.get_key_value(&it.1))
        {
            let forwarding: PrecompiledFunction = PrecompiledFunction {
                signature: kept.signature.clone(),
                callees: vec![symbol.clone()],
                ..Default::default()
            };
            all.insert(alias.symbol.clone(), forwarding);
        }
    }
    all
}
