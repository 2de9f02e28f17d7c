//! Groups of every shape of call graph, entered at each of their functions.

use tailwise::tailrec;

use crate::stacks::on_small_stack;

/// Each function notes its name, and calls one of its successors by the next digit of a seeded sequence.
macro_rules! graphs {
    ($($test:ident { $($from:ident -> $($to:ident)*;)* })*) => {$(
        mod $test {
            use super::*;

            twins! {
                #[tailrec]
                pub mod group {
                    $(pub fn $from(left: u32, seed: u64, path: u64) -> u64 {
                        let path = path.wrapping_mul(31) ^ stringify!($from).bytes().fold(0, |all, byte| all * 256 + u64::from(byte));
                        let seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                        let mut choice = (seed >> 33) as usize % [$(stringify!($to)),*].len() + 1;
                        $(
                            choice -= 1;
                            if choice == 0 && left > 0 {
                                return $to(left - 1, seed, path);
                            }
                            choice = choice.max(1);
                        )*
                        path + choice as u64
                    })*
                }
            }

            #[test]
            fn follows_the_plain_path_in_constant_stack() {
                $(
                    for seed in 0..8 {
                        assert_eq!(lowered::group::$from(300, seed, 0), plain::group::$from(300, seed, 0));
                    }
                    on_small_stack(|| lowered::group::$from(20_000, 1, 0));
                )*
            }
        }
    )*};
}

graphs! {
    nested { a -> a b c; b -> b a; c -> c d a; d -> c e; e -> d; }
    irreducible { a -> b c; b -> c a; c -> b d; d -> a b; }
    skipping_levels { a -> b c d e; b -> c e; c -> d a; d -> e; e -> a; }
    nested_too_deep { a -> b; b -> a c; c -> b d; d -> c e; e -> d f; f -> e g; g -> f h; h -> g i; i -> h j; j -> i; }
    too_many_levels {
        a -> b; b -> c; c -> d; d -> e; e -> f; f -> g; g -> h; h -> i; i -> j; j -> k; k -> l; l -> m; m -> n;
        n -> o; o -> p; p -> q; q -> r; r -> s; s -> t; t -> u; u -> v; v -> w; w -> x; x -> y; y -> z; z -> aa;
        aa -> ab; ab -> ac; ac -> ad; ad -> ae; ae -> af; af -> ag; ag -> ah; ah -> a ah;
    }
}
