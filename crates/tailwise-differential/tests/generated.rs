//! A few hundred generated functions agree with their plain form under every attribute.

use tailwise_differential::{Settings, compare};

#[test]
fn generated_functions_keep_their_behaviour() {
    let settings = Settings {
        seed: 0,
        functions: 300,
        batch: 150,
        release: 20,
        sanitize: 0,
        wasm: false,
        optimise_macros: false,
        edition: vec![2021, 2024],
        only: Vec::new(),
        reduce: 2,
    };
    let report = compare(&settings, |_| {}).unwrap();
    assert!(report.is_clean(), "{report}");
    println!("{report}");
}
