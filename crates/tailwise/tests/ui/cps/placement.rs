//! A trait's method needs the attribute on its `impl`.

trait Count {
    fn count(&self, n: u32) -> u32;
}

impl Count for u8 {
    #[tailwise::cps]
    fn count(&self, n: u32) -> u32 {
        if n == 0 { 0 } else { self.count(n - 1) + 1 }
    }
}

fn main() {}
