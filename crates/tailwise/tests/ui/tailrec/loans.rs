//! What a loan must not let through.

use tailwise::tailrec;

struct Node(u32, Option<Box<Node>>);

struct View<'a>(&'a u32);

#[tailrec(drop_early)]
fn into_a_local(count: &mut u32) {
    let mut own = *count - 1;
    let borrowed = &mut own;
    into_a_local(borrowed)
}

#[tailrec(drop_early)]
fn into_a_parameter(count: &mut u32, mut owned: Box<u32>) {
    let borrowed = &mut *owned;
    into_a_parameter(borrowed, Box::new(*count))
}

#[tailrec]
fn twice(first: &mut u32, _: &mut u32) {
    let (one, other) = (&mut *first, &mut *first);
    twice(one, other)
}

impl Node {
    #[tailrec]
    fn beside_self(&mut self, count: &mut u32) {
        self.0 += *count;
        let own = &mut self.0;
        self.beside_self(own)
    }

    #[tailrec]
    fn outliving(&mut self, other: &mut Self) -> View {
        let (short, long) = (other, self);
        if long.0 == 0 { View(&long.0) } else { short.outliving(long) }
    }
}

fn main() {}
