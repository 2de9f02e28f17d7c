use crate::{NUMBERS, STRUCTURES, assert_has, file, orders};

#[test]
fn fibonacci() {
    let folder = file(NUMBERS);
    let table = folder.ok(&["growth", "a.rs", "fib(n)", "--svg", "plot.svg"]);
    assert_eq!(orders(&table, "plain"), "O(1.62^n) O(n) O(n) O(1)");
    assert_eq!(
        orders(&table, "#[tailrec(tabulate)]"),
        "O(n) O(1) O(1) O(1)"
    );
    assert_eq!(orders(&table, "#[deep]"), "O(1.62^n) O(n) O(n) O(1)");
    assert_eq!(orders(&table, "#[cps]"), "O(1.62^n) O(n) O(1) O(n)");
    assert_has(
        &folder.read("plot.svg"),
        &["<svg", "<polyline", "peak heap", "#[tailrec(tabulate)]"],
    );
}

#[test]
fn a_debug_build_has_the_runtime_of_a_debug_build() {
    let table = file(NUMBERS).ok(&["growth", "a.rs", "fib(n)", "--n=6,12,24"]);
    let (_, rows) = table.split_once("#[cps]").unwrap();
    // These levels fit the 32 KiB of a debug build, and not the 8 KiB of the other.
    let row = rows.lines().find(|row| row.contains("150,049")).unwrap();
    assert!(row.contains(" 0 B"), "{table}");
}

#[test]
fn attributes_go_on_where_plain_code_overflows() {
    let output = file(NUMBERS).run(&["growth", "a.rs", "is_even(n)", "--n=2000,8000,32000,400000"]);
    assert_eq!(output.code, 1);
    assert_has(
        &output.stderr,
        &["at n = 400,000, `is_even(n)` overflowed the stack of 8 MiB"],
    );
    assert_eq!(orders(&output.stdout, "plain"), "O(n) O(n) O(n) O(1)");
    assert_eq!(orders(&output.stdout, "#[tailrec]"), "O(n) O(1) O(1) O(1)");
    assert_eq!(orders(&output.stdout, "#[deep]"), "O(n) O(n) O(n) O(1)");
    assert_eq!(orders(&output.stdout, "#[cps]"), "O(n) O(n) O(1) O(1)");
    assert_eq!(
        output.stdout.matches("400,001").count(),
        5,
        "{}",
        output.stdout
    );
}

#[test]
fn making_the_arguments_is_not_measured() {
    let table = file(STRUCTURES).ok(&[
        "growth",
        "a.rs",
        "range(n).len()",
        "--n=1000,4000,16000",
        "--release",
    ]);
    assert_eq!(
        orders(&table, "#[tailrec(accumulate)]"),
        "O(n) O(1) O(1) O(1)"
    );
    assert_has(&table, &["release build", "16,001"]);
}

#[test]
fn a_heap_in_chunks_is_still_linear() {
    let folder = file(
        "fn sum(n: u64) -> u64 { let pad = [n; 12]; if n == 0 { 0 } else { sum(n - 1) + std::hint::black_box(&pad)[0] } }",
    );
    let table = folder.ok(&["growth", "a.rs", "sum(n)", "--n=50,100,200,400"]);
    assert_eq!(orders(&table, "#[cps]"), "O(n) O(n) O(1) O(n)");
}

#[test]
fn a_panic_ends_the_sizes() {
    let table = file(NUMBERS).ok(&["growth", "a.rs", "fact(n)"]);
    assert_has(
        &table,
        &["At n = 21, plain panicked at a.rs:2:28: attempt to multiply with overflow"],
    );
    assert_eq!(orders(&table, "plain"), "O(n) O(n) O(n) O(1)");
}
