//! The names of compiled functions, as a backtrace shows them.

use tailwise_program::read::demangled;

const GLUE: [&str; 2] = ["core::ptr::drop_in_place", "core::ptr::drop_glue"];

/// A symbol as a path, without the generic arguments that tell its instances apart. Drop glue keeps
/// the type that it drops.
pub fn plain_name(symbol: &str) -> String {
    // The older mangling spells these two in its own way.
    let name: String = demangled(symbol)
        .replace("{{closure}}", "{closure}")
        .replace("::drop_in_place<", "::drop_in_place::<");
    let mut plain: String = String::new();
    // How many brackets are open inside the arguments that are being left out.
    let mut depth: usize = 0;
    let mut previous: char = ' ';
    for each in name.chars() {
        let opens_arguments = || -> bool {
            (previous.is_alphanumeric() || "_:}".contains(previous)) && !is_glue(&plain)
        };
        match each {
            '<' if depth > 0 || opens_arguments() => {
                depth += 1;
                plain.truncate(plain.trim_end_matches("::").len());
            }
            '>' if depth > 0 && previous != '-' => depth -= 1,
            _ if depth == 0 => plain.push(each),
            _ => {}
        }
        previous = each;
    }
    plain
}

/// The type, if `function` is the demangled name of its drop glue.
pub fn dropped_by(function: &str) -> Option<&str> {
    let arguments: &str = GLUE.iter().find_map(|it| function.strip_prefix(it))?;
    arguments
        .trim_start_matches("::")
        .strip_prefix('<')?
        .strip_suffix('>')
}

fn is_glue(start: &str) -> bool {
    start
        .strip_suffix("::")
        .is_some_and(|it| GLUE.contains(&it))
}

#[test]
fn generic_arguments_are_left_out() {
    for (name, plain) in [
        (
            "a::f::<fn(u8) -> a::B<u8>>::{closure#0}",
            "a::f::{closure#0}",
        ),
        ("<a::B<u8> as a::T<&str>>::m::<()>", "<a::B as a::T>::m"),
        (
            "core::ptr::drop_in_place::<a::B<u8>>",
            "core::ptr::drop_in_place::<a::B>",
        ),
    ] {
        assert_eq!(plain_name(name), plain);
    }
}
