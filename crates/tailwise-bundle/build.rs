//! Lists the sources that the command carries, so that it can compile them wherever it is installed.
//!
//! `bundled/` holds links to the library crates. `cargo package` stores what they point at.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder: PathBuf = env::current_dir()?.join("bundled");
    let mut table: String = String::new();
    let mut pending: Vec<(String, PathBuf)> = vec![(String::new(), folder)];
    while let Some((name, path)) = pending.pop() {
        let path: PathBuf = followed(&path)?;
        println!("cargo::rerun-if-changed={}", path.display());
        if path.is_dir() {
            for entry in fs::read_dir(&path)? {
                let entry: fs::DirEntry = entry?;
                pending.push((
                    format!("{name}/{}", entry.file_name().display()),
                    entry.path(),
                ));
            }
            pending.sort();
        } else {
            table += &format!("({:?}, include_bytes!({path:?})),\n", &name[1..]);
        }
    }
    let output: PathBuf = env::var_os("OUT_DIR").expect("cargo sets it").into();
    fs::write(output.join("bundle.rs"), format!("&[{table}]"))
}

/// Where git may not make links, as on Windows, it writes a file that holds the link's target.
fn followed(path: &Path) -> io::Result<PathBuf> {
    if path.is_file()
        && let Ok(target) = String::from_utf8(fs::read(path)?)
        && target.starts_with("../")
    {
        return Ok(path.with_file_name(target));
    }
    Ok(path.to_owned())
}
