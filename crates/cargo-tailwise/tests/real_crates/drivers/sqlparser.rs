use std::mem::ManuallyDrop;

use sqlparser::ast::Expr;
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Tokenizer;

fn parse(text: &str) -> ManuallyDrop<Expr> {
    let tokens = Tokenizer::new(&GenericDialect {}, text).tokenize().unwrap();
    ManuallyDrop::new(
        Parser::new(tokens, &GenericDialect {})
            .parse_expr()
            .unwrap(),
    )
}

fn depth_of(mut expr: &Expr) -> usize {
    let mut depth = 0;
    while let Expr::Nested(inner) | Expr::BinaryOp { left: inner, .. } = expr {
        (expr, depth) = (inner, depth + 1);
    }
    depth
}

pub fn run(mode: &str, depth: usize) {
    let nested = "(".repeat(depth) + "1" + &")".repeat(depth);
    let flat = "a".to_owned() + &" OR a".repeat(depth);
    match mode {
        "parse" => assert_eq!(depth_of(&parse(&nested)), depth),
        "display" => assert!(parse(&flat).to_string() == flat),
        "drop" => {
            let owner = ManuallyDrop::into_inner(parse(&flat));
            assert_eq!(depth_of(&owner), depth);
        }
        _ => unreachable!(),
    }
}
