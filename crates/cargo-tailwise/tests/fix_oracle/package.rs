//! Cases as one program, or as one library with a program that uses it.

use std::ops::Range;
use std::path::Path;

use crate::case::Case;
use crate::project::{Project, manifest};

const SUPPORT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fix_oracle/support");

/// Together they turn on every condition of a case. `fix` builds none but the first as it stands.
const CONFIGURATIONS: [&str; 3] = [
    "",
    "--features a",
    "--features a,b --config profile.dev.package.SUBJECT.debug-assertions=false",
];

pub struct Package {
    pub subject: Project,
    name: String,
    user: Option<Project>,
}

impl Package {
    /// It stays in `target/tmp/fix-oracle`, with a file for each case.
    pub fn generate(seeds: Range<u64>, is_library: bool) -> Self {
        let name = format!("cases{}", seeds.start);
        let subject = new_package(&name, "a = []\nb = []", "");
        let mut root = "#![allow(warnings)]\n".to_owned();
        let mut main = String::new();
        for seed in seeds {
            let Case {
                items,
                run,
                user,
                documented,
                ..
            } = Case::generate(seed, is_library);
            let import = format!("use {{rules::*, {name}::case{seed}::*}};");
            let doc_test = match documented.replace('\n', " ") {
                code if code.is_empty() => code,
                code => format!("/// ```\n/// {import} {code}\n/// ```\n"),
            };
            let module = format!("use rules::*;\n{items}{doc_test}pub fn run() {{\n{run}}}\n");
            subject.write(&format!("src/case{seed}.rs"), &module);
            root += &format!("pub mod case{seed};\n");
            main += &match is_library {
                true => format!("rules::observe({seed}, || {{ {import} run(); {user} }});\n"),
                false => format!("rules::observe({seed}, case{seed}::run);\n"),
            };
        }
        let main = format!("fn main() {{\n{main}}}\n");
        let user = is_library.then(|| {
            let features = format!("a = ['{name}/a']\nb = ['{name}/b']");
            let user = new_package(
                &format!("{name}-user"),
                &features,
                &format!("{name}.path = '../{name}'"),
            );
            user.write("src/main.rs", &format!("#![allow(warnings)]\n{main}"));
            user
        });
        match is_library {
            true => subject.write("src/lib.rs", &root),
            false => subject.write("src/main.rs", &(root + &main)),
        }
        Self {
            subject,
            name,
            user,
        }
    }

    /// For each configuration, a line for each case with all that it has logged.
    pub fn behaviour(&self) -> [Vec<String>; 3] {
        CONFIGURATIONS.map(|flags| {
            let words = format!("run --quiet {}", flags.replace("SUBJECT", &self.name));
            let run = self.user.as_ref().unwrap_or(&self.subject).cargo(&words);
            run.exits_with(0).stdout.lines().map(Into::into).collect()
        })
    }
}

fn new_package(name: &str, features: &str, dependency: &str) -> Project {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fix-oracle");
    let package = Project::at(folder.join(name));
    let tables = format!(
        "[workspace]\n[profile.dev]\ndebug = false\n[features]\n{features}\n[dependencies]\n{dependency}\n\
         lookalike.path = '{SUPPORT}/lookalike'\nrules.path = '{SUPPORT}/rules'\n\
         serde = {{ version = '1', features = ['derive', 'rc'] }}\nserde_json = '1'\n"
    );
    package.write("Cargo.toml", &(manifest(name) + &tables));
    package.pin_versions();
    package
}
