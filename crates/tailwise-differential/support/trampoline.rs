//! The oracle for `#[handler]`: a function returns its last call in a box, so Rust's own `return` drops what it holds.

pub enum Next<'a, R> {
    Done(R),
    Call(Box<dyn FnOnce() -> Next<'a, R> + 'a>),
}

impl<'a, R> Next<'a, R> {
    pub fn done(result: R) -> Self {
        Self::Done(result)
    }

    pub fn call(call: impl FnOnce() -> Self + 'a) -> Self {
        Self::Call(Box::new(call))
    }

    pub fn run(mut self) -> R {
        loop {
            match self {
                Self::Done(result) => return result,
                Self::Call(call) => self = call(),
            }
        }
    }
}
