//! Safe code cannot make a frame outlive what it borrows.
#![forbid(unsafe_code)]

mod in_a_future {
    // It has the name of one of std's macros, and would let the caller poll or drop the call at will.
    macro_rules! vec {
        ($call:expr) => {
            drop(async { $call })
        };
    }

    #[tailwise::cps]
    fn pushed_and_abandoned(n: &u32) {
        vec![pushed_and_abandoned(&(n - 1))];
    }
}

mod by_a_tail_call {
    // Even where the analysis is fooled, the borrow checker sees the argument.
    #[allow(non_camel_case_types)]
    struct u8<'a>(&'a bool);

    fn flag(of: &bool) -> u8<'_> {
        u8(of)
    }

    #[tailwise::cps]
    fn named_like_a_scalar(given: u8) {
        let own = !*given.0;
        if own {
            named_like_a_scalar(flag(&own))
        }
    }
}

fn main() {}
