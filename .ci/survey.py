"""What the surveys of published crates share. Each is run as `SCRIPT COMMAND [NAME...]`."""
import collections
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# They would take most of the time, and only benchmarks need them.
HARNESSES = "criterion|bencher|divan|iai"
# Cargo could not resolve a package that has these, optional though they are.
YANKED = r'(?m)^.*"afl-plugin".*\n|^\[dependencies\.afl\]\noptional = true\nversion = "0\.1.*\n'

checkout = Path(__file__).resolve().parent.parent
command = Path(sys.argv[1]).resolve()
home = checkout / "target" / Path(sys.argv[0]).name
failures = []
os.environ.update(CARGO_TARGET_DIR=str(home / "target"), CARGO_PROFILE_DEV_DEBUG="false", CARGO_INCREMENTAL="0")


def run(folder, *words, codes=(0,)):
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    if done.returncode not in codes:
        raise RuntimeError(f"{folder.name}: {words[1:]} exited with {done.returncode}\n{done.stderr}")
    return done


def download(name, version):
    user, copy = home / "download", home / name
    (user / "src").mkdir(parents=True, exist_ok=True)
    (user / "src/lib.rs").write_text("")
    (user / "Cargo.toml").write_text(
        f'[workspace]\n[package]\nname = "download"\nedition = "2024"\n[dependencies]\n{name} = "={version}"\n')
    shutil.copy(checkout / "Cargo.lock", user)
    packages = json.loads(run(user, "cargo", "metadata", "--format-version=1").stdout)["packages"]
    manifest = next(it["manifest_path"] for it in packages if (it["name"], it["version"]) == (name, version))
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(Path(manifest).parent, copy, copy_function=shutil.copy,
                    ignore=shutil.ignore_patterns("rust-toolchain*", "benches", "Cargo.toml.orig", ".cargo_vcs_info.json"))
    tables = re.split(r"(?m)^(?=\[)", (copy / "Cargo.toml").read_text())
    kept = [table for table in tables if not re.match(rf"\[(workspace|profile|dependencies\.afl-plugin|\[bench|.*dev-dependencies\.({HARNESSES}))", table)]
    (copy / "Cargo.toml").write_text(re.sub(YANKED, "", "".join(kept)) + "\n[workspace]\n")
    shutil.copy(checkout / "Cargo.lock", copy)
    return copy


def passed_tests(copy):
    """A target that does not compile must not hide the others, so each runs on its own."""
    package = json.loads(run(copy, "cargo", "metadata", "--format-version=1", "--no-deps").stdout)["packages"][0]
    tests = [f"--test={it['name']}" for it in package["targets"] if it["kind"] == ["test"]]
    passed = collections.Counter()
    for target in ["--lib", "--doc", *tests]:
        output = run(copy, "cargo", "test", target, codes=(0, 101)).stdout
        # An edit moves the line that a doc test is named by.
        names = re.findall(r"(?m)^test (.*?)(?: \(line \d+\).*)? \.\.\. ok$", output)
        passed.update(f"{target} {name}" for name in names)
    return passed


def results(packages, survey):
    """Each package's name, version and result. One that is saved is not run again, unless it is named."""
    for name, version in packages:
        saved = home / f"{name}.json"
        try:
            if name in sys.argv[2:] or not (saved.exists() or sys.argv[2:]):
                saved.unlink(missing_ok=True)
                saved.write_text(json.dumps(survey(name, version)))
        except RuntimeError as error:
            failures.append(name)
            print(error, file=sys.stderr, flush=True)
        if saved.exists():
            yield name, version, json.loads(saved.read_text())


def finish():
    sys.exit(f"failed: {' '.join(failures)}" if failures else 0)
