use crate::{compare, package, programs};

fn hold(folder: &str, runs: impl Fn(Vec<String>) -> Vec<(String, &'static str)>) {
    let project = package("native", folder);
    project.pin_versions();
    let wrong = runs(programs(&project))
        .into_iter()
        .filter_map(|(name, profile)| {
            let flags = format!(
                "--bin {name} --profile {profile} --features {}",
                if name == "tasks" { "tokio" } else { "default" }
            );
            let mut stack =
                project.tailwise_command(&format!("stack --message-format json {flags}"));
            let mut run = project.command(env!("CARGO"), &format!("run -q {flags}"));
            for command in [&mut stack, &mut run] {
                // As a user's profile has it.
                command
                    .env_remove("CARGO_INCREMENTAL")
                    .env_remove("CI")
                    .env("RUST_BACKTRACE", "0");
            }
            compare(
                &project,
                (&name, profile),
                if name == "tasks" { "task" } else { "thread" },
                stack,
                run,
            )
        });
    assert_eq!(Vec::from_iter(wrong), [] as [&str; 0]);
}

#[test]
fn native_programs_stay_within_their_bounds() {
    let runs = [
        ("inlined", "dev"),
        ("logger", "dev"),
        ("hook", "dev"),
        ("small", "dev"),
        ("handlers", "dev"),
        ("counted", "release"),
        ("writer", "fat"),
    ];
    hold("some", |_| {
        runs.map(|(name, profile)| (name.to_owned(), profile))
            .into()
    });
}

#[test]
#[ignore = "takes minutes"]
fn all_native_programs_in_each_profile() {
    hold("all", |names| {
        ["dev", "release", "thin", "fat"]
            .into_iter()
            .flat_map(|profile| names.iter().map(move |it| (it.clone(), profile)))
            .collect()
    });
}
