//! Recursions for `run.mjs` to call. Each takes a depth, and returns it if all went well.

use tailwise::{Tail, cps, deep, tailrec};

/// Work after the call that the optimiser cannot turn into a loop. It is `below + 1` when `below` is
/// right.
fn climb(below: u32, level: u32) -> u32 {
    below.wrapping_mul(3).wrapping_sub((level - 1) * 3) ^ level
}

#[unsafe(no_mangle)]
pub fn plain(n: u32) -> u32 {
    if n == 0 { 0 } else { climb(plain(n - 1), n) }
}

#[deep]
#[unsafe(no_mangle)]
pub fn with_deep(n: u32) -> u32 {
    if n == 0 {
        0
    } else {
        climb(with_deep(n - 1), n)
    }
}

#[cps]
#[unsafe(no_mangle)]
pub fn with_cps(n: u32) -> u32 {
    if n == 0 { 0 } else { climb(with_cps(n - 1), n) }
}

#[unsafe(no_mangle)]
pub fn with_cps_unit(n: u32) -> u32 {
    #[cps]
    fn descend(level: u32, below: &mut u32) {
        if level > 0 {
            descend(level - 1, below);
            *below = climb(*below, level);
        }
    }
    let mut total: u32 = 0;
    descend(n, &mut total);
    total
}

#[cps]
mod borrowing {
    pub fn wide(n: &u64) -> u64 {
        if *n == 0 {
            0
        } else {
            narrow(&(*n as u32 - 1)).len() as u64 + 1
        }
    }

    fn narrow(n: &u32) -> core::ops::Range<u32> {
        0..wide(&u64::from(*n)) as u32
    }
}

#[unsafe(no_mangle)]
pub fn with_cps_group(n: u32) -> u32 {
    borrowing::wide(&n.into()) as u32
}

#[unsafe(no_mangle)]
pub fn with_cps_limit(n: u32) -> u32 {
    #[cps(limit = most, error = active)]
    fn runaway(active: u32, most: u32) -> Result<u32, u32> {
        Ok(runaway(active + 1, most)? + 1)
    }
    runaway(0, n).unwrap_err()
}

#[unsafe(no_mangle)]
pub fn with_tailrec(n: u32) -> u32 {
    #[tailrec]
    fn count(level: u32, top: u32, below: u32) -> u32 {
        if level > top {
            below
        } else {
            count(level + 1, top, climb(below, level))
        }
    }
    count(1, n, 0)
}

#[unsafe(no_mangle)]
pub fn with_tail(n: u32) -> u32 {
    fn count(n: u32) -> Tail<'static, u32> {
        match n {
            0 => Tail::done(0),
            _ => Tail::call(move || count(n - 1)).map(move |below| climb(below, n)),
        }
    }
    count(n).run()
}

#[unsafe(no_mangle)]
pub fn nested_xml(n: u32) -> u32 {
    let text: String = "<a>".repeat(n as usize) + &"</a>".repeat(n as usize);
    let document = roxmltree::Document::parse(&text).unwrap();
    let innermost = document.descendants().last().unwrap();
    innermost
        .ancestors()
        .filter(|node| node.is_element())
        .count() as u32
}

#[unsafe(no_mangle)]
pub fn with_jumps(n: u32) -> u32 {
    type Handler = fn(&mut tailwise::Landing, u32, u32) -> tailwise::Next<'_, u32>;

    #[tailwise::handler(landing)]
    fn step(landing: &mut tailwise::Landing, left: u32, steps: u32) -> tailwise::Next<'_, u32> {
        match left {
            0 => tailwise::Next::done(steps),
            _ => tailwise::jump!(core::hint::black_box(step as Handler)(landing, left - 1, steps + 1)),
        }
    }
    step(&mut tailwise::Landing::new(), n, 0).run()
}
