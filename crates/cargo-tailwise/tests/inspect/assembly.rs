use tailwise_program::read::assembly::{self, Flow};

use crate::{Folder, NUMBERS, STRUCTURES, assert_has, file};

#[test]
fn tells_calls_jumps_and_loops_apart() {
    let source = format!(
        "{NUMBERS}
        #[inline(never)] fn ping(n: u64) -> u64 {{ if std::hint::black_box(n) == 0 {{ 7 }} else {{ pong(n - 1) }} }}
        #[inline(never)] fn pong(n: u64) -> u64 {{ if n % 9 == 5 {{ n }} else {{ ping(n / 2) }} }}
        #[tailwise::tailrec] fn spin(n: u64) -> u64 {{ if n % 7 == 0 {{ n }} else {{ spin(n * 3 + 1) }} }}
        fn unused<T>(value: T, n: u8) -> T {{ if n == 0 {{ value }} else {{ unused(value, n - 1) }} }}"
    );
    let text = file(&source).ok(&["explain", "a.rs", "--asm"]);
    let about = |name: &str| {
        text.split("recursion")
            .find(|part| part.contains(&format!(": `{name}`")))
            .unwrap()
    };
    assert_has(
        about("gcd"),
        &[
            "debug: `gcd(b, a % b)` on line 6 is a `call`",
            "release: `gcd(b, a % b)` on line 6 is gone into a loop",
            "only because of the optimiser",
        ],
    );
    assert_has(
        about("fib"),
        &[
            "release: `fib(n - 1)` on line 10 is a `call`",
            "grows with the depth in both",
        ],
    );
    assert_has(about("is_even"), &["only because of the optimiser"]);
    assert_has(about("ping"), &["is a `jmp`"]);
    assert_has(about("spin"), &["stays flat in both"]);
    assert_has(about("unused"), &["has no code"]);
}

/// In release, `size` is inlined into an iterator's `fold`, and that calls itself.
#[test]
fn finds_a_call_that_has_moved_into_std() {
    let text = file(STRUCTURES).ok(&["explain", "a.rs", "--asm", "--function", "size"]);
    assert_has(&text, &["grows with the depth in both"]);
}

#[test]
fn reads_aarch64() {
    let listing = assembly::read(
        "_Rf:\n\t.file\t1 \"/x\" \"a.rs\"\n\t.loc\t1 2 9\n\tcbz\tx0, .LBB0_2\n.LBB0_1:\n\tbl\t_Rf // again\n\
         \tb.ne\t.LBB0_1\n.LBB0_2:\n\tblr\tx8\n\tb\t_Rg\n",
    );
    let routine = &listing.routines[0];
    assert_eq!(routine.lines[2].flow, Flow::Call(Some("_Rf".into())));
    assert_eq!(
        routine.lines[2].place.map(|it| (it.line, it.column)),
        Some((2, 9))
    );
    assert_eq!(routine.lines[5].flow, Flow::Call(None));
    assert_eq!(routine.lines[6].flow, Flow::Jump(Some("_Rg".into())));
    assert_eq!(routine.loops(), [[1, 2, 3]]);
}

#[test]
fn a_jump_backwards_is_not_always_a_loop() {
    let listing = assembly::read("_Rf:\n jne .LBB0_2\n.LBB0_1:\n ret\n.LBB0_2:\n jmp .LBB0_1\n");
    assert!(listing.routines[0].loops().is_empty());
}

#[test]
fn finds_an_unmangled_function_in_a_file_of_any_name() {
    let source = "#[unsafe(no_mangle)] fn fib(n: u64) -> u64 { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }";
    let text = Folder::with(&[("é 木.rs", source)]).ok(&["explain", "é 木.rs", "--asm"]);
    assert_has(&text, &["grows with the depth in both"]);
}

#[test]
fn shows_the_jump_of_each_handler() {
    let source = "use tailwise::{Landing, Next, handler, jump};
        pub struct Op<R>(for<'a> fn(&'a mut Landing, &'a [Op<R>]) -> Next<'a, R>);
        macro_rules! op { ($name:ident, $result:ty) => {
            #[handler(landing)]
            pub fn $name<'a>(landing: &'a mut Landing, code: &'a [Op<$result>]) -> Next<'a, $result> {
                let [first, rest @ ..] = code else { return Next::done(Default::default()) };
                jump!((first.0)(landing, rest))
            }
        } }
        op!(narrow, u64);
        op!(wide, [u64; 4]);";
    let text = file(source).ok(&["explain", "a.rs", "--asm"]);
    assert_has(
        &text,
        &[
            "the jump of `narrow` is a `jmp`",
            "the jump of `wide` is a `call`",
            "bounded in both builds",
        ],
    );
    let one = file(source).ok(&["explain", "a.rs", "--asm", "--function", "wide"]);
    assert!(one.contains("`wide`") && !one.contains("`narrow`"), "{one}");
}
