#![deny(unused_must_use)]

use tailwise::Tail;

fn main() {
    Tail::done(1);
}
