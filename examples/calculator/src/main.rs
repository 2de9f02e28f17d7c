//! Adds a million ones. `cargo tailwise check` shows why that overflows, and `fix` repairs it.

enum Expr {
    Number(u64),
    Add(Box<Expr>, Box<Expr>),
}

fn eval(expr: &Expr) -> u64 {
    match expr {
        Expr::Number(value) => *value,
        Expr::Add(left, right) => eval(left) + eval(right),
    }
}

fn main() {
    let add_one = |sum, _| Expr::Add(Box::new(sum), Box::new(Expr::Number(1)));
    let sum = (0..1_000_000).fold(Expr::Number(0), add_one);
    println!("{}", eval(&sum));
}
