//! Which functions a program enters while they are active, as callgrind sees it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use cargo_tailwise::check::plain_name;

use crate::project::Project;

/// A program is stopped after this many seconds of CPU, and what it did until then counts.
const CPU_SECONDS: u32 = 12;

/// Runs `program` in the project's folder, unless an earlier run has left its profile there.
pub fn reentered(project: &Project, program: &Path, arguments: &str) -> BTreeSet<String> {
    let name = program.file_name().unwrap().to_str().unwrap();
    let profile = project.root.join(format!("{name}.callgrind"));
    if !profile.exists() {
        let script = format!(
            "ulimit -c 0; ulimit -S -t {CPU_SECONDS}; exec valgrind --tool=callgrind --demangle=no \
             --compress-strings=no --callgrind-out-file=\"$1\" \"$0\" {arguments}"
        );
        let mut shell = project.command("sh", "-c");
        shell.arg(script).arg(program).arg(&profile);
        shell.env("RUST_BACKTRACE", "0");
        let log = shell.stdin(Stdio::null()).output().unwrap().stderr;
        assert!(profile.exists(), "{}", String::from_utf8_lossy(&log));
    }
    read(&String::from_utf8_lossy(&fs::read(profile).unwrap()))
}

/// The functions outside std that are listed as `fn=SYMBOL'2`, and the drop glue of such types.
fn read(profile: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut file = "";
    for line in profile.lines() {
        // A function's file is only named if it differs from the last one, inlined or not.
        if let Some(("fl" | "fi" | "fe", name)) = line.split_once('=') {
            file = name;
        }
        let symbol = (line.strip_prefix("fn=")).and_then(|name| name.strip_suffix("'2"));
        let Some(symbol) = symbol.filter(|symbol| symbol.starts_with("_R")) else {
            continue;
        };
        let name = plain_name(symbol);
        let is_std = match name.strip_prefix("core::ptr::drop_in_place::<") {
            Some(dropped) => {
                let (root, _) = dropped.split_once("::").unwrap_or_default();
                ["", "core", "alloc", "std", "hashbrown"].contains(&root)
                    || !root
                        .chars()
                        .all(|each| each.is_alphanumeric() || each == '_')
            }
            // Precompiled code may have no line tables that valgrind can read.
            None => ["???", "/rustc/", "/rust/deps/", "/library/"]
                .iter()
                .any(|part| file.contains(part)),
        };
        if !is_std {
            names.insert(name);
        }
    }
    names
}
