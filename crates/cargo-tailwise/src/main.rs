//! The `cargo tailwise` command.

fn main() {}
