//! A parser whose lowered function is entered again through one that is not, so each level keeps its stack.

use std::hint::black_box;

use tailwise::cps;

use crate::harness::{DEBUG, Report};

const LEVELS: u32 = 100;

struct Node([u64; 16]);

type Parser = fn(u32, u32, &mut usize) -> Result<Node, String>;

macro_rules! parser {
    ($(#[$attribute:meta])? $unary:ident, $group:ident) => {
        $(#[$attribute])?
        fn $unary(nots: u32, groups: u32, lowest: &mut usize) -> Result<Node, String> {
            if nots > 0 {
                let inner: Node = $unary(nots - 1, groups, lowest)?;
                return Ok(Node(inner.0));
            }
            $group(groups, lowest)
        }

        fn $group(groups: u32, lowest: &mut usize) -> Result<Node, String> {
            let here: u8 = 0;
            *lowest = black_box(&raw const here).addr();
            if groups == 0 { Ok(Node([0; 16])) } else { $unary(0, groups - 1, lowest) }
        }
    };
}

parser!(plain_unary, plain_group);
parser!(
    #[cps]
    cps_unary,
    cps_group
);

pub fn stack_bytes() -> Report {
    let bytes = |parse: Parser| {
        let [shallow, deep]: [usize; 2] = [0, LEVELS].map(|groups| {
            let mut lowest: usize = 0;
            assert!(black_box(parse)(0, groups, &mut lowest).is_ok());
            lowest
        });
        (shallow - deep) as f64 / f64::from(LEVELS)
    };
    let report: Report = Report::default()
        .figure("plain", bytes(plain_unary), "bytes")
        .figure("cps", bytes(cps_unary), "bytes");
    // The optimiser makes a loop of the plain parser.
    if DEBUG {
        report.at_most("cps", 2.0, "plain")
    } else {
        report
    }
}
