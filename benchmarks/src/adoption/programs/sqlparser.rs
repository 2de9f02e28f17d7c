//! Parses, prints and drops three everyday statements.

use sqlparser::{ast::Statement, dialect::GenericDialect, parser::Parser};

const SQL: &str = "
    SELECT c.name, SUM(o.total) AS spent FROM customers c JOIN orders o ON o.customer_id = c.id
    WHERE o.placed > '2020-01-01' AND c.region IN ('north', 'west') GROUP BY c.name ORDER BY spent DESC LIMIT 10;
    INSERT INTO orders (id, customer_id, total) VALUES (1, 2, 3.5), (4, 5, 6.5);
    UPDATE customers SET balance = balance - 10 WHERE id = (SELECT customer_id FROM orders WHERE id = 4);";

fn main() {
    let mut written: usize = 0;
    for _ in 0..200 {
        let statements: Vec<Statement> = Parser::parse_sql(&GenericDialect {}, std::hint::black_box(SQL)).expect("valid SQL");
        written += statements.iter().map(|statement| statement.to_string().len()).sum::<usize>();
    }
    println!("{written}");
}
