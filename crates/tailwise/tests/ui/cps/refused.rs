use tailwise::cps;

struct Tree(Vec<Tree>);

#[cps]
fn in_a_closure(tree: &Tree) -> usize {
    tree.0.iter().map(|child| in_a_closure(child)).sum()
}

#[cps]
fn as_a_value(tree: &Tree) -> usize {
    tree.0.iter().map(as_a_value).sum()
}

#[cps]
fn in_an_unknown_macro(n: u32) -> u32 {
    if n == 0 { 0 } else { dbg!(in_an_unknown_macro(n - 1)) }
}

#[cps]
fn not_recursive() {}

#[cps]
const fn constant(n: u32) -> u32 {
    if n == 0 { 0 } else { constant(n - 1) + 1 }
}

#[cps]
async fn asynchronous(n: u32) {
    if n > 0 {
        Box::pin(asynchronous(n - 1)).await;
    }
}

#[cps]
fn opaque(n: u32) -> impl Sized {
    if n > 0 {
        opaque(n - 1);
    }
}

#[cps]
#[track_caller]
fn tracked(n: u32) {
    if n > 0 {
        tracked(n - 1);
    }
}

#[cps]
trait Walk {
    fn walk(&self, n: u32) {
        if n > 0 {
            self.walk(n - 1);
        }
    }
}

#[cps(limit = 10, error = ())]
mod no_result {
    pub fn down(n: u32) {
        if n > 0 {
            down(n - 1);
        }
    }
}

#[cps]
mod rewritten {
    #[tailwise::deep]
    pub fn ping(n: u32) {
        if n > 0 {
            pong(n - 1);
        }
    }

    fn pong(n: u32) {
        ping(n);
    }
}

impl Tree {
    #[cps]
    fn size(&self) -> usize {
        1 + self.0.iter().map(|child| child.size()).sum::<usize>()
    }
}

#[cps]
mod crossing {
    pub struct Parser;

    impl Parser {
        fn list(&self, n: u32) {
            item(self, n);
        }
    }

    pub fn item(parser: &Parser, n: u32) {
        if n > 0 {
            parser.list(n - 1);
        }
    }
}

fn main() {}
