//! Aligns every function of the benchmark to a cache line: placement alone moves `fib` by a third.
//!
//! A linker script does it, because a compiler flag would apply to the whole workspace.

use std::env;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(has_become)");
    if rustversion::cfg!(nightly) {
        println!("cargo::rustc-cfg=has_become");
    }
    println!("cargo::rerun-if-changed=align.ld");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        let package: String = env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
        println!("cargo::rustc-link-arg-bins=-T{package}/align.ld");
    }
}
