//! A value that a loop nests, with a `Drop` that takes it apart.

use crate::dice::Dice;

const OWNERS: [&str; 3] = [
    "let mut link = self.head.take(); while let Some(mut node) = link { link = node.next.take(); }",
    "while let Some(mut node) = self.head.take() { self.head = node.next.take(); }",
    "while self.pop().is_some() {}",
];

const BAD_OWNERS: [&str; 7] = [
    "",
    "if let Some(mut node) = self.head.take() { self.head = node.next.take(); }",
    "let mut link = self.head.take(); while let Some(mut node) = link { if black_box(true) { return; } link = node.next.take(); }",
    "let mut link = self.head.take(); while let Some(mut node) = link { link = None; }",
    "let mut link = self.head.take(); while let Some(mut node) = link { link = node.next.take(); mem::swap(&mut link, &mut node.next); }",
    "let mut link = self.head.take(); while let Some(mut node) = link { link = node.next.take(); black_box(&mut node).next = link.take(); }",
    "for _ in 0..9 { self.pop(); }",
];

const BAD_USES: [&str; 9] = [
    "list.head = None;",
    "list.head.take();",
    "mem::take(&mut list.head);",
    "let it = list.head.take(); if black_box(true) { panic!() } list.head = it;",
    "if let Some(node) = &mut list.head { node.next = None; }",
    "vec![list.head.take()].clear();",
    "let it = list.head.take(); let _ = (move || { black_box(&it); },);",
    "Box::new(list.head.take()) as Box<dyn std::any::Any>;",
    "list.head.take().map(|it| it.open);",
];

const NODES: [&str; 4] = [
    "let mut all = mem::take(&mut self.items); while let Some(mut it) = all.pop() { all.append(&mut it.items); }",
    "let mut all = Vec::new(); all.extend(self.items.drain(..)); while let Some(mut it) = all.pop() { all.extend(it.items.drain(..)); }",
    "while let Some(mut it) = self.items.pop() { self.items.append(&mut it.items); }",
    "if self.items.is_empty() { return; } let mut all = mem::replace(&mut self.items, Vec::new()); \
     while let Some(mut it) = all.pop() { for child in it.items.drain(..) { all.push(child); } }",
];

const BAD_NODES: [&str; 8] = [
    "",
    "self.items.clear();",
    "let mut all = mem::take(&mut self.items); while let Some(it) = all.pop() {}",
    "let mut all = mem::take(&mut self.items); if let Some(mut it) = all.pop() { all.append(&mut it.items); }",
    "while let Some(mut it) = self.items.pop() { let count = it.items.len().min(1); self.items.extend(it.items.drain(count..)); }",
    "while let Some(mut it) = self.items.pop() { self.items.extend(it.items.drain(..).filter(|_| black_box(false))); }",
    "while let Some(mut it) = self.items.pop() { self.items.extend(it.items.drain(..).skip(1)); }",
    "if self.items.len() == 1 { return; } while let Some(mut it) = self.items.pop() { self.items.append(&mut it.items); }",
];

pub fn case(dice: &mut Dice) -> String {
    if dice.one_in(2) {
        let unlinking = dice.fault(&BAD_NODES).unwrap_or_else(|| dice.pick(&NODES));
        return format!(
            "struct Node {{ open: Edge<1>, items: Vec<Node>, close: Edge<-1> }}\n\
             impl Drop for Node {{ fn drop(&mut self) {{ let _level = enter(\"drop\"); {unlinking} }} }}\n\
             pub fn run() {{\n    let mut items = Vec::new();\n    \
             while next() == 1 {{ items = vec![Node {{ open: Edge, items, close: Edge }}]; }}\n}}\n"
        );
    }
    let (unlinking, usage) = match dice.fault(&[true, false]) {
        Some(true) => (dice.pick(&BAD_OWNERS), ""),
        Some(false) => (dice.pick(&OWNERS), dice.pick(&BAD_USES)),
        None => (
            dice.pick(&OWNERS),
            dice.pick(&["", "list.pop();", "list = List { head: None };"]),
        ),
    };
    let pop = dice.pick(&[
        "self.head.take().map(|node| { self.head = node.next; node.value })",
        "let node = self.head.take()?; self.head = node.next; Some(node.value)",
    ]);
    format!(
        "struct Node {{ open: Edge<1>, next: Option<Box<Node>>, close: Edge<-1>, value: u8 }}\nstruct List {{ head: Option<Box<Node>> }}\n\
         impl List {{\n    fn push(&mut self) {{ self.head = Some(Box::new(Node {{ open: Edge, close: Edge, value: 0, next: self.head.take() }})); }}\n    \
         fn pop(&mut self) -> Option<u8> {{ {pop} }}\n}}\nimpl Drop for List {{ fn drop(&mut self) {{ {unlinking} }} }}\n\
         pub fn run() {{\n    let mut list = List {{ head: None }};\n    while next() == 1 {{ list.push(); }}\n    {usage}\n}}\n"
    )
}
