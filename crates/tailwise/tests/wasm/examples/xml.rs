//! Parses 50,000 nested elements on a small stack. The published crate overflows 2 MiB at 355.

fn main() {
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    let depth: u32 = thread
        .spawn(|| depths::nested_xml(50_000))
        .unwrap()
        .join()
        .unwrap();
    assert_eq!(depth, 50_000);
    println!("native: nested_xml reaches {depth}");
}
