//! `check` and `fix` on published packages that overflow, with no edit by hand.
//!
//! The repaired copies stay in `target/tmp/real-crates`.

mod everywhere;
mod executors;
mod packages;
#[path = "../commands/project.rs"]
mod project;

use packages::{download, folder, passed_tests};
use project::{Project, manifest, names};
use serde_json::Value;

/// A driver's mode, the members of its cycle, and the depth at which a debug build overflows 2 MiB.
/// A generic has no size until the driver instantiates it.
struct Cycle(&'static str, &'static [&'static str], u64);

struct Case {
    name: &'static str,
    version: &'static str,
    cycles: &'static [Cycle],
    /// How many findings there are in all. Each one was read.
    findings: usize,
    /// The type that the package moves out of, so that it cannot have a `Drop`.
    blocked_drop: Option<&'static str>,
    /// How many recursive methods have `#[track_caller]` from their trait, and so stay findings.
    tracking: usize,
    own_tests: usize,
}

impl Case {
    fn run(&self) {
        let package = download(self.name, self.version, self.name);
        let findings = package.findings("");
        assert_eq!(findings.len(), self.findings, "{:#?}", names(&findings));
        for cycle in self.cycles {
            assert_is_predicted(cycle, &findings);
        }

        let driver = self.driver();
        let drive =
            |Cycle(mode, _, depth): &Cycle| driver.cargo(&format!("run {mode} {}", depth * 50));
        for cycle in self.cycles.iter().filter(|cycle| cycle.0 != "drop") {
            assert!(
                drive(cycle).stderr.contains("overflowed its stack"),
                "{}",
                cycle.0
            );
        }

        let left = package
            .fix("--breaking --ignore-rust-version --message-format json")
            .findings();
        let (tracking, left): (Vec<_>, Vec<_>) = (left.into_iter())
            .partition(|it| it["suggestion"].to_string().contains("#[track_caller]"));
        assert_eq!(tracking.len(), self.tracking);
        assert_eq!(left.is_empty(), self.blocked_drop.is_none(), "{left:#?}");
        assert!(
            left.iter().all(|finding| finding["kind"] == "drop"),
            "{left:#?}"
        );
        if let Some(name) = self.blocked_drop {
            let is_reported = |finding: &Value| {
                let text = finding["suggestion"].as_str().unwrap();
                [&format!("`{name}`"), "E0509", "only the crate's callers"]
                    .iter()
                    .all(|part| text.contains(part))
            };
            assert!(left.iter().any(is_reported), "{left:#?}");
        }
        if self.blocked_drop.is_some() {
            driver.fix("").exits_with(0);
        }
        for cycle in self.cycles {
            drive(cycle).exits_with(0);
        }

        assert_eq!(passed_tests(&package), self.own_tests);
    }

    fn driver(&self) -> Project {
        let name = self.name;
        let driver = Project::at(folder(&format!("{name}-driver")));
        let tables = format!("[workspace]\n[dependencies]\n{name}.path = \"../{name}\"\n");
        driver.write(
            "Cargo.toml",
            &(manifest(&format!("{name}-driver")) + &tables),
        );
        for (file, source) in [("main", "main"), ("modes", name)] {
            let path = format!(
                "{}/tests/real_crates/drivers/{source}.rs",
                env!("CARGO_MANIFEST_DIR")
            );
            driver.write(
                &format!("src/{file}.rs"),
                &std::fs::read_to_string(path).unwrap(),
            );
        }
        driver.pin_versions();
        driver
    }
}

/// Some route has exactly the cycle's members, and its depth within 10%. A generic has other types
/// in the driver than its stand-ins, and gets 25%.
fn assert_is_predicted(Cycle(mode, members, depth): &Cycle, findings: &[Value]) {
    let routes = findings
        .iter()
        .flat_map(|finding| finding["routes"].as_array().unwrap());
    let predictions: Vec<Option<u64>> = (routes
        .filter(|route| route["members"] == Value::from(*members)))
    .map(|route| route["overflow_depth"].as_u64())
    .collect();
    println!("{mode}: overflows at {depth}, predicted {predictions:?}");
    let percent = if ["scc", "cyclic"].contains(mode) {
        25
    } else {
        10
    };
    let is_close = |predicted: u64| predicted.abs_diff(*depth) <= depth * percent / 100;
    assert!(
        predictions.iter().any(|each| each.is_some_and(is_close)),
        "{mode}"
    );
}

#[test]
#[ignore = "downloads and builds a package"]
fn json() {
    let case = Case {
        name: "json",
        version: "0.12.4",
        cycles: &[
            Cycle("dump", &["Generator::write_json"], 1_015),
            Cycle("clone", &["<JsonValue as Clone>::clone"], 2_312),
            Cycle("eq", &["<JsonValue as PartialEq>::eq"], 4_250),
            Cycle("debug", &["<JsonValue as Debug>::fmt"], 3_062),
            Cycle("drop", &["drop_in_place::<JsonValue>"], 12_000),
        ],
        findings: 4,
        blocked_drop: Some("JsonValue"),
        tracking: 2,
        own_tests: 218,
    };
    case.run();
}

#[test]
#[ignore = "downloads and builds a package"]
fn sqlparser() {
    const PARSING: &[&str] = &[
        "Parser::parse_expr",
        "Parser::parse_subexpr",
        "Parser::parse_prefix",
    ];
    let case = Case {
        name: "sqlparser",
        version: "0.9.0",
        cycles: &[
            Cycle("parse", PARSING, 135),
            Cycle("display", &["<Expr as Display>::fmt"], 694),
            Cycle("drop", &["drop_in_place::<Expr>"], 22_000),
        ],
        findings: 14,
        blocked_drop: Some("Expr"),
        tracking: 0,
        own_tests: 25,
    };
    case.run();
}

#[test]
#[ignore = "downloads and builds a package"]
fn roxmltree() {
    let case = Case {
        name: "roxmltree",
        version: "0.20.0",
        cycles: &[Cycle("parse", &["parse_element", "parse_content"], 355)],
        findings: 2,
        blocked_drop: None,
        tracking: 0,
        own_tests: 323,
    };
    case.run();
}

#[test]
#[ignore = "downloads and builds a package"]
fn petgraph() {
    let case = Case {
        name: "petgraph",
        version: "0.6.5",
        cycles: &[
            Cycle("scc", &["TarjanScc::visit"], 4_562),
            Cycle("cyclic", &["dfs_visitor"], 4_000),
        ],
        findings: 4,
        blocked_drop: None,
        tracking: 0,
        own_tests: 244,
    };
    case.run();
}

#[test]
#[ignore = "downloads and builds a package"]
fn pest() {
    let case = Case {
        name: "pest",
        version: "0.3.1",
        cycles: &[Cycle(
            "line_col",
            &["<StringInput as Input>::line_col::find"],
            10_125,
        )],
        findings: 1,
        blocked_drop: None,
        tracking: 0,
        own_tests: 157,
    };
    case.run();
}
