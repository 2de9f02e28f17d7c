//! Build time and code size.

use super::package::{Package, succeed, tailwise_dependency};
use crate::harness::Report;

const ROUNDS: usize = 3;
const FUNCTIONS: usize = 1000;
const RECURSIVE: &str = "recursive = \"0.1\"";

pub fn clean_build() -> Report {
    let packages: [Package; 2] = [
        Package::new("clean-recursive", RECURSIVE, "fn main() {}"),
        Package::new("clean-tailwise", &tailwise_dependency(), "fn main() {}"),
    ];
    let mut best: [f64; 2] = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        for (package, best) in packages.iter().zip(&mut best) {
            succeed(&mut package.cargo(&["clean"]));
            *best = best.min(package.seconds_for(&["build"]));
        }
    }
    Report::default()
        .figure("recursive", best[0], "s")
        .figure("tailwise", best[1], "s")
        .at_most("tailwise", 1.0, "recursive")
}

/// A program of functions with one tail call each, which every attribute takes.
fn program(attribute: &str) -> String {
    let function = |index: usize| {
        format!(
            "{attribute} fn f{index}(items: &[u64], sum: u64) -> u64 {{ match items {{ [] => sum, \
             [first, rest @ ..] => f{index}(rest, sum.rotate_left(3) ^ first.wrapping_mul({index})) }} }}\n"
        )
    };
    let functions: String = (0..FUNCTIONS).map(function).collect();
    let names: String = (0..FUNCTIONS).map(|index| format!("f{index}, ")).collect();
    format!(
        "{functions}fn main() {{ std::hint::black_box::<&[fn(&[u64], u64) -> u64]>(&[{names}]); }}"
    )
}

pub fn thousand_functions() -> Report {
    const ATTRIBUTES: [(&str, &str); 5] = [
        ("plain", ""),
        ("tailrec", "#[tailwise::tailrec]"),
        ("deep", "#[tailwise::deep]"),
        ("cps", "#[tailwise::cps]"),
        ("recursive", "#[recursive::recursive]"),
    ];
    let package: Package = Package::new(
        "functions",
        &format!("{RECURSIVE}\n{}", tailwise_dependency()),
        "fn main() {}",
    );
    let (debug, release): (&[&str], &[&str]) = (&["build"], &["build", "--release"]);
    package.seconds_for(debug);
    package.seconds_for(release);
    let mut best: [f64; ATTRIBUTES.len()] = [f64::INFINITY; ATTRIBUTES.len()];
    for _ in 0..ROUNDS {
        for ((_, attribute), best) in ATTRIBUTES.into_iter().zip(&mut best) {
            package.set_main(&program(attribute));
            *best = best.min(package.seconds_for(debug));
        }
    }
    ATTRIBUTES
        .into_iter()
        .zip(best)
        .fold(Report::default(), |report, ((name, attribute), best)| {
            package.set_main(&program(attribute));
            let report: Report = report.figure(name, best, "s, debug").figure(
                name,
                package.seconds_for(release),
                "s, release",
            );
            let bytes: u64 = package
                .release_program()
                .metadata()
                .expect("the program")
                .len();
            report.figure(name, bytes as f64 / 1024.0, "KiB")
        })
        // A name stands for its first figure, the debug build's time.
        .at_most("cps", 2.0, "deep")
}
