//! Holds the levels that `check` says a wasm engine has room for to those that Node reaches.

use crate::project::Outcome;
use crate::{OTHER_TARGET_DIRECTORY, package, with_other_rust};

#[test]
#[ignore = "needs .ci/small-stacks"]
fn node_holds_as_many_levels_as_predicted() {
    let project = package("wasm", "all");
    for (profile, folder) in [("dev", "debug"), ("release", "release")] {
        Outcome::of(&mut with_other_rust(
            project.command("cargo", &format!("build -q --profile {profile}")),
        ))
        .exits_with(0);
        let found = Outcome::of(&mut with_other_rust(
            project.tailwise_command(&format!("check --message-format json --profile {profile}")),
        ))
        .findings();
        assert_eq!(found.len(), 7);
        for tier in ["--no-wasm-tier-up", "--no-liftoff"] {
            let module =
                format!("{OTHER_TARGET_DIRECTORY}/wasm32-unknown-unknown/{folder}/shapes.wasm");
            let depths = Outcome::of(
                project
                    .command("node", &format!("{tier} trap.mjs"))
                    .arg(module),
            )
            .exits_with(0)
            .stdout;
            for (shape, reached) in depths
                .lines()
                .map(|it| it.strip_prefix("run_").unwrap().split_once(' ').unwrap())
            {
                let finding = found
                    .iter()
                    .find(|it| it["members"].to_string().contains(&format!("::{shape}\"")))
                    .unwrap();
                let (predicted, reached) = (
                    finding["overflow_depth"].as_u64().unwrap(),
                    reached.parse::<u64>().unwrap(),
                );
                println!(
                    "{shape:12} {profile:8} {tier:18} {reached:>6} levels, {predicted:>6} predicted"
                );
                assert!((reached / 4..=reached).contains(&predicted));
            }
        }
    }
}
