use std::hint::black_box;

use tailwise::Tail;

use crate::allocations::measure;
use crate::{MILLION, on_small_stack};

#[test]
fn five_words_need_no_allocation() {
    fn rotate([a, b, c, d]: [usize; 4], n: usize) -> Tail<'static, [usize; 4]> {
        match n {
            0 => Tail::done([a, b, c, d]),
            _ => Tail::call(move || rotate([b, c, d, a], n - 1)),
        }
    }
    let (words, usage) = on_small_stack(|| measure(|| rotate([1, 2, 3, 4], 1_000_001).run()));
    assert_eq!((words, usage.allocations), ([2, 3, 4, 1], 0));
}

#[test]
fn a_larger_closure_is_boxed() {
    let words = [7usize; 6];
    let (sum, usage) =
        measure(|| Tail::call(move || Tail::done(words.iter().sum::<usize>())).run());
    assert_eq!((sum, usage.allocations, usage.live_bytes), (42, 1, 0));
}

#[test]
fn captures_keep_their_alignment() {
    macro_rules! check {
        ($($align:literal)*) => {$({
            #[repr(align($align))]
            struct Aligned(u8);
            let value = Aligned(9);
            let tail = Tail::call(move || {
                let value = black_box(&value);
                Tail::done((value.0, (value as *const Aligned).addr() % $align))
            });
            assert_eq!(tail.run(), (9, 0));
        })*};
    }
    check!(2 16 32 64 4096);
}

#[test]
fn calls_go_through_trait_objects_and_borrow() {
    trait State {
        fn next<'a>(&'a self, text: &'a str, seen: &'a mut u64) -> Tail<'a, &'a str>;
    }
    struct Skip(char);
    impl State for Skip {
        fn next<'a>(&'a self, text: &'a str, seen: &'a mut u64) -> Tail<'a, &'a str> {
            let Some(rest) = text.strip_prefix(self.0) else {
                return Tail::done(text);
            };
            *seen += 1;
            let state: &dyn State = self;
            Tail::call(move || state.next(rest, seen))
        }
    }
    let text = " ".repeat(MILLION as usize) + "end";
    let mut seen = 0;
    on_small_stack(|| assert_eq!(Skip(' ').next(&text, &mut seen).run(), "end"));
    assert_eq!(seen, MILLION);
}

#[test]
fn it_is_covariant() {
    fn shorten<'a>(tail: Tail<'static, &'static str>) -> Tail<'a, &'a str> {
        tail
    }
    let local = String::from("local");
    let long = Tail::call(|| Tail::done("")).map(|_| "static");
    let both = shorten(long).map(|first| [first, &local]);
    assert_eq!(both.run(), ["static", "local"]);
}

#[test]
fn debug_shows_a_result() {
    assert_eq!(format!("{:?}", Tail::done(1)), "Done(1)");
    assert_eq!(format!("{:?}", Tail::done(1).map(|n| n + 1)), "Call(..)");
}
