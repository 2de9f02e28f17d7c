//! Formats, and panics with what it has formatted.
use std::hint::black_box;

#[derive(Debug)]
#[allow(dead_code)]
struct Pair<T>(T, &'static str);

fn main() {
    painted::measure(|| {
        let value = Pair(Pair(Some(Pair([black_box(1e300f64)], "é\n")), "b"), "a");
        println!("{value:#.40?}");
        Err::<(), _>(value).unwrap()
    });
}
