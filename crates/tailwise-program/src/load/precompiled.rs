//! Reads the code of std. Its rlibs carry bitcode for link-time optimisation, so a library that
//! names each of their symbols gets all of it as one module, with the frames of the shipped code.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use object::read::archive::ArchiveFile;
use tempfile::TempDir;

use super::{cache, modules};
use crate::cargo::outputs::{FRAME_FLAGS, Outputs, ir_files};
use crate::cargo::process::{self, Finished};
use crate::cargo::{hash, user_cache, write};
use crate::model::ir::{Function, Module, Target};
use crate::model::{Precompiled, PrecompiledFunction, Unit};

/// The flags that choose a std.
const FLAGS: &str = "--target --sysroot";
const LIBRARIES: [&str; 4] = ["libcore-", "liballoc-", "libhashbrown-", "libstd-"];
const NAME: &str = "precompiled";
/// Part of the cache's key. Raise it when what is stored changes.
const VERSION: u32 = 1;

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
    let functions: Precompiled = summary(&module);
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
            "--emit=llvm-ir,link",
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
    modules::read_module(
        files.first().context("there is no IR")?,
        &modules::frames_of(&unit)?,
    )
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

fn summary(module: &Module) -> Precompiled {
    let of_function = |function: &Function| {
        let frame: u32 = function.frame.unwrap_or(0);
        let mut known: PrecompiledFunction = PrecompiledFunction {
            frame,
            ..Default::default()
        };
        for each in &function.uses {
            let (list, name): (&mut Vec<String>, &String) = match &each.target {
                Target::Call(callee) => (&mut known.callees, callee),
                Target::Indirect { signature, .. } => (&mut known.indirect_calls, signature),
                Target::Address(_) | Target::Inlined => continue,
            };
            list.extend((!list.contains(name)).then(|| name.clone()));
        }
        (function.symbol.clone(), known)
    };
    // LLVM keeps one of several equal functions, and makes the others aliases.
    let aliases = module.globals.iter().filter(|it| it.is_alias).map(|alias| {
        let callees: Vec<String> = alias.entries.iter().map(|it| it.1.clone()).collect();
        (
            alias.symbol.clone(),
            PrecompiledFunction {
                callees,
                ..Default::default()
            },
        )
    });
    module
        .functions
        .iter()
        .map(of_function)
        .chain(aliases)
        .collect()
}
