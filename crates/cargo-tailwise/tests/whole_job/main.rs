//! A plain `fix` of a large published library and of a program that uses it, with no edit by hand.

#[path = "../real_crates/packages.rs"]
mod packages;
#[path = "../commands/project.rs"]
mod project;

use std::collections::BTreeMap;
use std::path::PathBuf;

use packages::{download, folder};
use proc_macro2::{TokenStream, TokenTree};
use project::{Project, manifest};

/// The tokens of each source file, without `#[deep]` and `#[grow]`, and with std's and serde's names
/// for the derives. Callers cannot tell those apart. A new `Drop` or a constant that no longer fits a
/// pattern they can, so a `Drop` stays in, and the program matches on a constant.
fn interface(package: &Project) -> BTreeMap<PathBuf, String> {
    fn flatten(tokens: TokenStream) -> String {
        let text = |token| match token {
            TokenTree::Group(group) => {
                format!("({})", flatten(group.stream()).trim_end_matches(','))
            }
            other => other.to_string(),
        };
        tokens.into_iter().map(text).collect()
    }
    let mut files = BTreeMap::new();
    let mut pending = vec![package.root.join("src")];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "rs") {
            let text = flatten(std::fs::read_to_string(&path).unwrap().parse().unwrap());
            let plain = [
                "#(tailwise::deep)",
                "#(tailwise::grow)",
                "#(tailwise::tailrec)",
                "tailwise::deep::",
            ]
            .iter()
            .fold(text, |text, edit| text.replace(edit, ""));
            // An import of serde's derives goes once nothing uses it.
            let items = plain
                .split_inclusive(';')
                .filter(|item| !item.contains("useserde::"));
            files.insert(path, items.collect());
        }
    }
    files
}

#[test]
#[ignore = "downloads a large package and builds it many times"]
fn sqlparser_and_its_user_take_any_depth() {
    let library = download("sqlparser", "0.64.0", "sqlparser-0.64");
    let before = interface(&library);
    let said = library.fix("--features serde,visitor --message-format json");
    println!("{}", said.stderr);
    for finding in said.findings() {
        let help = finding["suggestion"].as_str().unwrap();
        assert!(help.contains("only the crate's callers"), "{help}");
    }
    for (path, after) in interface(&library) {
        assert!(before[&path] == after, "{}", path.display());
    }

    let program = Project::at(folder("sqlparser-0.64-user"));
    let tables = "[workspace]\n[dependencies]\nserde_json = \"1\"\n\
        sqlparser = { path = \"../sqlparser-0.64\", features = [\"serde\", \"visitor\"] }\n";
    program.write("Cargo.toml", &(manifest("sqlparser-user") + tables));
    program.write("src/main.rs", include_str!("program/main.rs"));
    program.pin_versions();
    println!("{}", program.fix("").exits_with(0).stderr);
    assert_eq!(
        program
            .cargo("run --config profile.dev.debug=false")
            .exits_with(0)
            .stdout,
        "done\n"
    );
}
