use crate::{NUMBERS, STRUCTURES, assert_has, file, steps};

#[track_caller]
fn assert_trace(source: &str, arguments: &[&str], expected: &[&str]) {
    let text = file(source).ok(&[&["trace", "a.rs"], arguments].concat());
    assert_eq!(steps(&text), expected);
}

#[test]
fn swells_and_shrinks() {
    assert_trace(
        NUMBERS,
        &["fact(3)"],
        &[
            "fact(3)",
            "3 * fact(2)",
            "3 * (2 * fact(1))",
            "3 * (2 * 1)",
            "3 * 2",
            "6",
            "3 calls, peak depth 3",
        ],
    );
}

#[test]
fn tail_calls_give_a_flat_column() {
    assert_trace(
        NUMBERS,
        &["is_even(2)"],
        &[
            "is_even(2)",
            "is_odd(1)",
            "is_even(0)",
            "true",
            "3 calls, peak depth 3",
        ],
    );
    assert_trace(
        NUMBERS,
        &["power(3, 1)"],
        &[
            "power(3, 1)",
            "go(3, 1, 1)",
            "go(3, 0, 3)",
            "3",
            "2 calls, peak depth 2",
        ],
    );
}

#[test]
fn shows_calls_in_arguments_and_constructors() {
    assert_trace(
        NUMBERS,
        &["ack(1, 1)"],
        &[
            "ack(1, 1)",
            "ack(0, ack(1, 0))",
            "ack(0, ack(0, 1))",
            "ack(0, 2)",
            "3",
            "4 calls, peak depth 3",
        ],
    );
    assert_trace(
        STRUCTURES,
        &["range(1)"],
        &[
            "range(1)",
            "Cons(1, Box::new(range(0)))",
            "Cons(1, Box::new(Nil))",
            "Cons(1, Nil)",
            "2 calls, peak depth 2",
        ],
    );
}

#[test]
fn an_operand_has_the_value_that_it_had_when_it_was_read() {
    let source = "fn f(n: u8, seen: &mut u8) -> u8 { *seen += 1; if n == 0 { 0 } else { *seen + f(n - 1, seen) * *seen } }";
    assert_trace(
        source,
        &["f(1, &mut 0)"],
        &[
            "f(1, 0)",
            "1 + f(0, 1) * 2",
            "1 + 0 * 2",
            "1",
            "2 calls, peak depth 2",
        ],
    );
}

#[test]
fn other_bodies_give_a_tree() {
    assert_trace(
        STRUCTURES,
        &["sort(vec![2, 1])"],
        &[
            "sort([2, 1]) = [1, 2]",
            "  sort([1]) = [1]",
            "  sort([2]) = [2]",
            "3 calls, peak depth 2",
        ],
    );
    assert_trace(
        STRUCTURES,
        &["let t = Tree::full(1); t.size()"],
        &[
            "_.size() = 3",
            "  _.size() = 1",
            "  _.size() = 1",
            "3 calls, peak depth 2",
        ],
    );
}

#[test]
fn takes_borrows_patterns_generics_and_question_marks() {
    let source = "
        fn last<'a, T>((items, skip): (&'a mut [T], usize), _: ()) -> Option<&'a mut T> {
            let (first, rest) = items.split_first_mut()?;
            if rest.len() <= skip { return Some(first); }
            Some(last((rest, skip), ())?)
        }";
    assert_trace(
        source,
        &["last((&mut [1, 2][..], 0), ())"],
        &["last(_, _)", "last(_, _)", "_", "2 calls, peak depth 2"],
    );
}

#[test]
fn a_const_fn_still_serves_its_constants() {
    assert_trace(
        NUMBERS,
        &["triangle(0) + TABLE.len()"],
        &[
            "triangle(0) + TABLE.len()",
            "triangle(0)",
            "0",
            "6",
            "1 call, peak depth 1",
        ],
    );
}

#[test]
fn cuts_the_middle() {
    assert_trace(
        NUMBERS,
        &["sum(50_000)", "--lines=4"],
        &[
            "sum(50000)",
            "sum(49999) + 50000",
            "[99,998 steps cut from the middle; --lines shows more]",
            "1249975000 + 50000",
            "1250025000",
            "50,001 calls, peak depth 50,001",
        ],
    );
}

#[test]
fn keeps_the_meaning_of_an_attribute_that_is_there() {
    let folder = file(
        "#[tailwise::tailrec] fn down(n: u64) -> u64 { if n == 0 { 0 } else { down(n - 1) } }
        #[tailwise::cps(limit = 2, error = ())] fn up(n: u8) -> Result<u8, ()> { Ok(1 + up(n + 1)?) }",
    );
    assert_has(
        &folder.ok(&["trace", "a.rs", "down(300_000)"]),
        &["down(0)\n0\n300,001 calls, peak depth 1,"],
    );
    assert_has(
        &folder.ok(&["trace", "a.rs", "up(0)"]),
        &["\nErr(())\n2 calls"],
    );
}

/// The function measures its own frame, and a program built by rustc alone is the oracle.
#[test]
fn stack_bytes_are_those_of_the_untouched_function() {
    let folder = file(
        "fn frame(n: u32, above: usize) -> usize {
            let here = [0u8; 200];
            let address = here.as_ptr() as usize;
            if n == 0 { above - address } else { frame(n - 1, address) }
        }
        fn main() { print!(\"{}\", frame(1, 0)) }",
    );
    let run = |program: &std::path::Path, arguments: &[&str]| {
        std::process::Command::new(program)
            .args(arguments)
            .current_dir(&folder.files)
            .output()
            .unwrap()
            .stdout
    };
    run("rustc".as_ref(), &["-g", "a.rs"]);
    let frame: usize = String::from_utf8(run(&folder.path("a"), &[]))
        .unwrap()
        .parse()
        .unwrap();
    let text = folder.ok(&["trace", "a.rs", "frame(99, 0)"]);
    let peak = text
        .rsplit("peak stack ")
        .next()
        .unwrap()
        .replace(|it: char| !it.is_ascii_digit(), "");
    assert_eq!(peak, (100 * frame).to_string());
}

#[test]
fn what_the_program_prints_goes_to_stderr_once() {
    let output = file(STRUCTURES).run(&["trace", "a.rs", "hanoi(1, 'a', 'b', 'c')"]);
    assert_eq!(output.stderr.matches("a to b").count(), 1);
    assert_eq!(
        steps(&output.stdout),
        ["hanoi(1, 'a', 'b', 'c')", "1 call, peak depth 1"]
    );
}

#[test]
fn takes_a_file_as_people_save_it() {
    let source = "\u{feff}#!/usr/bin/env run\r\n#![forbid(unsafe_code)]\r\n// größe\r\nfn größe(ß: u8) -> u8 {\r\n\tif ß == 0 { 0 } else {\r\n\t\tß\r\n\t\t\t+ größe(ß - 1)\r\n\t}\r\n} // end";
    assert_trace(
        source,
        &["größe(1)"],
        &[
            "größe(1)",
            "1 + größe(0)",
            "1 + 0",
            "1",
            "2 calls, peak depth 2",
        ],
    );
    assert_has(
        &file(source).ok(&["explain", "a.rs", "--asm"]),
        &[
            "a.rs:7:6",
            "accumulate",
            "debug: `größe(ß - 1)` on line 7 is a `call`",
        ],
    );
}

#[test]
fn reaches_into_private_modules() {
    let source = "mod a { mod b { fn f(n: u8) -> u8 { if n == 0 { 4 } else { f(n - 1) } } } }";
    assert_trace(
        source,
        &["a::b::f(1)"],
        &["f(1)", "f(0)", "4", "2 calls, peak depth 2"],
    );
}
