//! Functions that `macro_rules!` makes keep the precedence of their fragments, under every attribute.

struct Holder {
    double: fn(i32) -> i32,
}

macro_rules! made {
    ($attribute:meta, $sum:expr, $negative:expr, $field:expr, $choice:pat, $shown:ty) => {{
        #[$attribute]
        fn values(n: i32, shown: &$shown) -> (i32, String, i32, i32, i32) {
            match n {
                found @ $choice => (
                    $sum * 2,
                    format!("{} {} {shown}", [$sum * 3][0], stringify!($sum)),
                    $negative.abs(),
                    $field(found),
                    -$sum,
                ),
                $negative..=-1 => unreachable!(),
                _ => values(n - 1, shown),
            }
        }
        values(5, &'x')
    }};
}

#[test]
fn fragments_keep_their_precedence() {
    const HOLDER: Holder = Holder { double: |n| n * 2 };
    macro_rules! under {
        ($attribute:meta) => {
            made!(
                $attribute,
                1 + 1,
                -7i32,
                HOLDER.double,
                1 | 2,
                dyn std::fmt::Display + Send
            )
        };
    }
    let plain = under!(inline);
    assert_eq!(plain, (4, "6 1 + 1 x".to_owned(), 7, 4, -2));
    assert_eq!(under!(tailwise::tailrec), plain);
    assert_eq!(under!(tailwise::cps), plain);
    assert_eq!(under!(tailwise::deep), plain);
}
