//! `driver MODE DEPTH` builds an input of that depth and handles it on a 2 MiB thread.
//!
//! Values that are not under test are leaked, so that each mode exercises one recursion.

mod modes;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let work = move || modes::run(&arguments[1], arguments[2].parse().unwrap());
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(work);
    thread.unwrap().join().unwrap();
}
