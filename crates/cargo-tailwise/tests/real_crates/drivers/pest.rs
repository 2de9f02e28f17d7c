use pest::{Input, StringInput};

pub fn run(_mode: &str, depth: usize) {
    assert_eq!(
        StringInput::new(&"\n".repeat(depth)).line_col(depth).0,
        depth + 1
    );
}
