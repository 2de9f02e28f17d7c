use tailwise::tailrec;

struct Node {
    text: String,
    next: Option<Box<Node>>,
}

impl Node {
    #[tailrec]
    fn len(&self) -> usize {
        match &self.next {
            Some(next) if self.text.len() > 1 => 1 + next.len(),
            Some(next) => next.len(),
            None => 0,
        }
    }

    #[tailrec]
    fn capacity(&self) -> usize {
        self.text.capacity()
    }

    #[tailrec]
    fn halve(n: u64) -> u64 {
        halve(n)
    }
}

fn halve(n: u64) -> u64 {
    n / 2
}

impl std::fmt::Display for Node {
    #[tailrec]
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.next {
            Some(next) => next.fmt(out),
            None => Ok(()),
        }
    }
}

trait Walk {
    fn there(&self, n: u32) -> u32;
    fn back(&self, n: u32) -> u32;
}

#[tailrec]
impl Walk for Node {
    fn there(&self, n: u32) -> u32 {
        if n == 9 { self.there(n - 1) } else { Walk::back(self, n) }
    }

    fn back(&self, n: u32) -> u32 {
        if n == 0 { 0 } else { 1 + self.there(n / 2) }
    }
}

trait Generic {
    fn narrow<const BY: u64>(&self, n: u64) -> u8;
    fn wide<const BY: u64>(&self, n: u64) -> u64;
}

#[tailrec]
impl Generic for Node {
    fn narrow<const BY: u64>(&self, n: u64) -> u8 {
        Generic::wide::<BY>(self, n - BY) as u8
    }

    fn wide<const BY: u64>(&self, n: u64) -> u64 {
        if n > 9 { self.wide::<BY>(n - 1) } else if n > 0 { self.narrow::<BY>(n).into() } else { 0 }
    }
}

macro_rules! again {
    ($n:expr) => {
        hidden($n)
    };
}

#[tailrec]
fn hidden(n: u64) -> u64 {
    if n > 9 { hidden(n - 1) } else { 1 + again!(n) }
}

#[tailrec]
fn type_errors(n: u64) -> u64 {
    let text: String = n;
    if text.is_empty() { 0 } else { type_errors("one") }
}

fn main() {}
