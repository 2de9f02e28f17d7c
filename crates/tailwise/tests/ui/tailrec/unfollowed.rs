use tailwise::tailrec;

macro_rules! dispatch {
    ($n:expr) => {
        OPS[$n % 2]($n - 1)
    };
}

#[tailrec]
mod beside_a_loop {
    macro_rules! handler {
        ($name:ident) => {
            fn $name(n: usize) -> usize {
                OPS[n % OPS.len()](n - 1)
            }
        };
    }

    pub static OPS: [fn(usize) -> usize; 8] =
        [followed, by_macro, by_variable, unchecked, checked, made, inner::nested, crate::outer];

    handler!(made);

    fn followed(n: usize) -> usize {
        OPS[n % OPS.len()](n - 1)
    }

    fn by_macro(n: usize) -> usize {
        dispatch!(n)
    }

    fn by_variable(n: usize) -> usize {
        let next = OPS[n];
        next(n - 1)
    }

    fn unchecked(n: usize) -> usize {
        unsafe { OPS.get_unchecked(n)(n - 1) }
    }

    fn checked(n: usize) -> usize {
        OPS.get(n).map_or(0, |next| next(n - 1))
    }

    mod inner {
        pub fn nested(n: usize) -> usize {
            super::OPS[n](n - 1)
        }
    }
}

fn outer(n: usize) -> usize {
    beside_a_loop::OPS[n](n - 1)
}

struct Machine(&'static [fn(&Machine)]);

#[tailrec]
impl Machine {
    const STEPS: [fn(&Self); 2] = [Self::followed, Self::stored];

    fn new() -> Self {
        Self(&Self::STEPS)
    }

    fn followed(&self) {
        Self::STEPS[1](self)
    }

    fn stored(&self) {
        self.0[0](self)
    }
}

#[tailrec]
mod with_no_loop {
    static OPS: [fn(usize) -> usize; 1] = [step];

    struct Counter(usize);

    impl Counter {
        fn next(self) -> usize {
            OPS[self.0](self.0 - 1)
        }
    }

    fn step(n: usize) -> usize {
        Counter(n).next()
    }
}

#[tailrec]
mod out_of_sight {
    static OPS: [fn(usize) -> usize; 1] = [step];

    fn step(n: usize) -> usize {
        dispatch!(n)
    }
}

#[tailrec]
mod built {
    const OPS: [fn(usize) -> usize; 2] = build();

    const fn build() -> [fn(usize) -> usize; 2] {
        [step; 2]
    }

    fn step(n: usize) -> usize {
        if n > 9 { step(n - 1) } else { dispatch!(n) }
    }
}

#[tailrec]
mod by_a_function {
    macro_rules! handler {
        ($name:ident) => {
            fn $name(n: usize) -> usize {
                next(n - 1)
            }
        };
    }

    static OPS: [fn(usize) -> usize; 3] = [next, made, inner::nested];

    handler!(made);

    fn next(n: usize) -> usize {
        OPS[n](n - 1)
    }

    mod inner {
        pub fn nested(n: usize) -> usize {
            super::next(n - 1)
        }
    }
}

#[tailrec]
mod behind_an_alias {
    type Table = [fn(usize) -> usize; 2];

    const OPS: Table = build();

    const fn build() -> Table {
        [step; 2]
    }

    fn step(n: usize) -> usize {
        if n > 9 { step(n - 1) } else { OPS[n % 2](n - 1) }
    }
}

fn main() {}
