//! Prints the table of ratios.

fn main() {}
