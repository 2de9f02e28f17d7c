use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;

use sqlparser::ast::{DataType, Statement, visit_expressions};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserError};

fn parse(text: &str) -> Result<Vec<Statement>, ParserError> {
    Parser::parse_sql(&GenericDialect {}, text)
}

fn ors(count: usize) -> String {
    "SELECT a".to_owned() + &" OR a".repeat(count)
}

fn unions(count: usize) -> String {
    "SELECT 1".to_owned() + &" UNION SELECT 1".repeat(count)
}

fn exercise(text: &str, expressions: usize) {
    let statements = parse(text).unwrap();
    assert!(statements[0].to_string() == text);
    let copy = statements.clone();
    assert!(copy == statements);
    let hasher = RandomState::new();
    assert_eq!(hasher.hash_one(&copy), hasher.hash_one(&statements));
    let mut visited = 0;
    let _ = visit_expressions(&statements, |_| {
        visited += 1;
        ControlFlow::<()>::Continue(())
    });
    assert_eq!(visited, expressions);
}

fn run() {
    exercise(&ors(100_000), 200_001);
    exercise(&unions(20_000), 20_001);
    for (text, word) in [(ors(5_000), "\"Or\""), (unions(5_000), "\"Union\"")] {
        let json = serde_json::to_string(&parse(&text).unwrap()).unwrap();
        assert_eq!(json.matches(word).count(), 5_000);
    }
    assert!(parse(&(ors(100_000) + " OR )")).is_err());
}

fn main() {
    // This compiles only while `DataType` has std's `PartialEq`.
    const TEXT: DataType = DataType::Text;
    assert!(matches!(std::hint::black_box(&DataType::Text), &TEXT));

    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(run).unwrap().join().unwrap();
    println!("done");
}
