//! Sorts large values, with both sorts.
fn main() {
    painted::measure(|| {
        let mut items = Vec::from_iter((0..20_000u32).map(|it| (it.wrapping_mul(2_654_435_761), [0u8; 600])));
        items.clone().sort_by_key(|it| it.0);
        items.sort_unstable_by_key(|it| it.0);
        std::hint::black_box(items);
    });
}
