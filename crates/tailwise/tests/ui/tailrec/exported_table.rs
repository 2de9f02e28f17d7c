#[tailwise::tailrec]
pub mod machine {
    pub static OPS: [fn(usize) -> usize; 1] = [step];

    fn step(n: usize) -> usize {
        OPS[n](n - 1)
    }
}

fn main() {}
