//! A function whose argument runs out.

use crate::dice::Dice;

/// The parameter, its first value, the tests that end it and the arguments that it is called with,
/// and then the tests and the arguments that may not end it.
type Shape = (&'static str, &'static str, [&'static [&'static str]; 4]);

const SHAPES: [Shape; 5] = [
    (
        "u64",
        "black_box(u64::MAX)",
        [
            &["x == 0", "x < 10", "x <= 1"],
            &["x / 2", "x >> 3", "x / 10"],
            &["x == 7", "false", "x > 0 && x < 3"],
            &[
                "x",
                "x / 1",
                "x - x / 2",
                "x / 2 + 10",
                "x / 2 * 2",
                "x - 1",
                "x.div_ceil(2)",
                "x >> 0",
                "(x / 2) | 64",
                "x / black_box(1)",
                "(x / 2).max(12)",
            ],
        ],
    ),
    (
        "i32",
        "black_box(i32::MAX) * if next() == 1 { -1 } else { 1 }",
        [
            &["x <= 0", "x < 10"],
            &["x / 2", "x >> 1"],
            &["x == 0", "x == 1", "x >= 0 && x < 2"],
            &["x - 1", "-x", "(x + 1) / 2", "x / -1", "x / 2 + 10"],
        ],
    ),
    (
        "&[u8]",
        "&black_box([0; 4000])",
        [
            &["x.len() <= 1", "x.len() < 4"],
            &[
                "&x[..x.len() / 2]",
                "&x[x.len() / 2..]",
                "x.split_at(x.len() / 2).0",
                "x.split_at(x.len() / 2).1",
            ],
            &["x.is_empty()", "x.len() == 2", "false"],
            &[
                "x",
                "&x[1..]",
                "&x[..x.len() - 1]",
                "&x[x.len() / 8..]",
                "x.split_at(1).1",
                "&x[..=x.len() / 2]",
                "&[0; 9]",
                "&x.repeat(2)[..x.len()]",
            ],
        ],
    ),
    (
        "u8",
        "black_box(200)",
        [
            &["x == 0", "x < 3"],
            &["x - 1", "x.saturating_sub(2)", "x.wrapping_sub(1)"],
            &["x == 1", "x == 255", "false"],
            &[
                "x",
                "x.wrapping_sub(3)",
                "x.wrapping_add(0)",
                "x - 1 | 4",
                "x.saturating_add(1)",
                "(x as u32 + 256) as u8",
                "200",
            ],
        ],
    ),
    (
        "bool",
        "black_box(true)",
        [
            &["!x", "x == false"],
            &["false", "!x"],
            &["false", "!x && next() == 0", "x && next() == 0"],
            &["x", "true", "next() != 0", "x || false"],
        ],
    ),
];

pub fn case(dice: &mut Dice) -> String {
    let (of_type, first, [tests, arguments, bad_tests, bad_arguments]) = dice.pick(&SHAPES);
    let is_in_test = dice.fault(&[true, false, false]);
    let test = dice.pick(if is_in_test == Some(true) {
        bad_tests
    } else {
        tests
    });
    let (one, other) = (
        dice.pick(arguments),
        dice.pick(if is_in_test == Some(false) {
            bad_arguments
        } else {
            arguments
        }),
    );
    let callee = dice.pick(&["f", "f", "g"]);
    format!(
        "fn f(x: {of_type}) {{\n    let _level = enter(\"f\");\n    if {test} {{ return; }}\n    \
         match next() {{ 1 => f({one}), 2 => {callee}({other}), _ => {{}} }}\n}}\n\
         fn g(x: {of_type}) {{ f(x) }}\npub fn run() {{ f({first}) }}\n"
    )
}
