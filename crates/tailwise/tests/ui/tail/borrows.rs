use tailwise::Tail;

fn borrows_a_local() -> Tail<'static, usize> {
    let text = String::new();
    let borrowed = &text;
    Tail::call(move || Tail::done(borrowed.len()))
}

fn drops_after_what_it_borrows() {
    let _tail;
    let text = String::new();
    _tail = Tail::call(|| Tail::done(text.len()));
}

fn lengthens<'a>(tail: Tail<'a, u8>) -> Tail<'static, u8> {
    tail
}

fn main() {}
