//! Takes its worst path: a value on its way into a box.
struct Grid {
    rows: [[u32; 300]; 200],
}

#[inline(never)]
fn grid() -> Grid {
    Grid { rows: [[std::hint::black_box(7); 300]; 200] }
}

fn main() {
    painted::measure(|| _ = std::hint::black_box(Box::new(grid())).rows[3][4]);
}
