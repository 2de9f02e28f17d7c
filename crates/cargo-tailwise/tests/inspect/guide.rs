//! Runs the commands in `docs/guide.md` on the guide's own code, and compares their output.
//!
//! A `rust` block starts with its file's name in a comment, and a `console` block has one command.
//! `UPDATE_GUIDE=1` writes the output and the picture anew.

use std::path::Path;
use std::{env, fs};

use crate::Folder;

const PICTURE: &str = "growth.svg";

/// The words of `text`, less the times and sizes, which depend on the machine and the compiler.
fn lasting_words(text: &str) -> Vec<&str> {
    let mut words: Vec<&str> = Vec::new();
    for word in text.split_whitespace() {
        if ["ns", "µs", "ms", "s", "B", "KiB", "MiB", "bytes", "bytes,"].contains(&word) {
            words.pop();
        } else {
            words.push(word);
        }
    }
    words
}

/// Nor does the assembly last: its lines are the indented ones after the first verdict.
fn without_assembly(text: &str) -> String {
    let (head, verdicts) = text.split_once("\ndebug: ").unwrap_or((text, ""));
    let verdicts = verdicts.lines().filter(|line| !line.starts_with(' '));
    verdicts.fold(head.to_owned(), |text, line| text + "\n" + line)
}

#[test]
fn the_guide_is_true() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let is_updating = env::var_os("UPDATE_GUIDE").is_some();
    let guide = fs::read_to_string(docs.join("guide.md")).unwrap();
    let folder = Folder::with(&[]);
    let mut parts: Vec<String> = guide.split("```").map(str::to_owned).collect();
    let mut commands = 0;
    for block in parts.iter_mut().skip(1).step_by(2) {
        if let Some(code) = block.strip_prefix("rust\n// ") {
            let (name, code) = code.split_once('\n').unwrap();
            fs::write(folder.path(name), code).unwrap();
            continue;
        }
        let (command, shown) = block
            .strip_prefix("console\n$ cargo tailwise ")
            .unwrap()
            .split_once('\n')
            .unwrap();
        let arguments: Vec<&str> = (command.split('\'').enumerate())
            .flat_map(|(index, part)| {
                if index % 2 == 1 {
                    vec![part]
                } else {
                    part.split_whitespace().collect()
                }
            })
            .collect();
        let output = folder.ok(&arguments);
        commands += 1;
        if is_updating {
            *block = format!("console\n$ cargo tailwise {command}\n{output}");
        } else {
            let (real, shown) = (without_assembly(&output), without_assembly(shown));
            assert!(
                lasting_words(&real) == lasting_words(&shown),
                "`{command}` now prints this; UPDATE_GUIDE=1 takes it:\n{output}"
            );
        }
    }
    assert!(commands > 0);
    if is_updating {
        fs::write(docs.join("guide.md"), parts.join("```")).unwrap();
        fs::copy(folder.path(PICTURE), docs.join(PICTURE)).unwrap();
    }
    let legend = |svg: String| {
        svg.lines()
            .filter(|line| line.starts_with("#["))
            .collect::<String>()
    };
    assert_eq!(
        legend(folder.read(PICTURE)),
        legend(fs::read_to_string(docs.join(PICTURE)).unwrap())
    );
}
