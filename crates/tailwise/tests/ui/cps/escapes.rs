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
    struct Link(u32);

    // A method that has the name of one of std's views, and borrows the reference itself.
    trait View {
        fn as_slice(&self) -> &Link;
    }

    impl View for &Link {
        fn as_slice(&self) -> &Link {
            self
        }
    }

    #[tailwise::cps]
    fn borrows_its_frame(link: &Link) {
        if link.0 > 0 {
            borrows_its_frame(link.as_slice())
        }
    }
}

mod by_a_scalar {
    #[allow(non_camel_case_types)]
    struct u8<'a>(&'a bool);

    #[tailwise::cps]
    fn named_like_one(flag: u8) {
        let own = !*flag.0;
        if own {
            named_like_one(u8(&own))
        }
    }
}

fn main() {}
