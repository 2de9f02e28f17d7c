//! Parsers whose loops nest, with the count that `fix --limit` writes.

use crate::dice::Dice;

const SCOPE: &str = "let outer = self.chain; self.chain = 0; let tree = self.sum_inner(); self.chain = self.chain.max(outer);";
const STEP: &str = "self.chain += 1; if self.chain > LIMIT { return tree; }";

const BAD_SCOPES: [&str; 5] = [
    "let outer = self.chain; self.chain = 0; let tree = self.sum_inner(); self.chain = outer;",
    "let outer = self.chain; self.chain = 0; let tree = self.sum_inner(); self.chain = self.chain.min(outer);",
    "self.chain = 0; let tree = self.sum_inner(); self.chain = 0;",
    "let outer = self.chain; self.chain = 0; let tree = self.sum_inner(); if next() == 4 { self.chain = self.chain.max(outer); } else { self.chain = 0; }",
    "let outer = self.chain; self.chain = 0; let tree = self.sum_inner(); self.chain = self.chain.max(outer); mem::take(&mut self.chain);",
];

const BAD_STEPS: [&str; 5] = [
    "if self.chain > LIMIT { return tree; }",
    "self.chain += 1; if self.chain > LIMIT { continue; }",
    "if next() != 2 { self.chain += 1; if self.chain > LIMIT { return tree; } }",
    "self.chain += 1; if self.chain > LIMIT { return tree; } self.chain -= 1;",
    "self.chain += 1; if self.chain > LIMIT { return tree; } *self = Parser { depth: self.depth, chain: 0 };",
];

const ROUNDS: [&str; 3] = [
    "node(vec![tree])",
    "node(vec![tree, self.operand()])",
    "node(vec![node(vec![tree])])",
];

/// The first is that of a parser with no fault.
const STARTS: [&str; 3] = [
    "let tree = new().sum();",
    "let mut tree = Tree::Leaf; for _ in 0..300 { tree = new().rest(tree); }",
    "let tree = new().rest(new().sum()); let tree = new().rest(tree); let tree = new().rest(tree); let tree = new().rest(tree);",
];

pub fn case(dice: &mut Dice) -> String {
    let fault = dice.fault(&["scope", "step", "step", "start"]);
    let scope = if fault == Some("scope") {
        dice.pick(&BAD_SCOPES)
    } else {
        SCOPE
    };
    let step = if fault == Some("step") {
        dice.pick(&BAD_STEPS)
    } else {
        STEP
    };
    let start = if fault == Some("start") {
        dice.pick(&STARTS[1..])
    } else {
        STARTS[0]
    };
    let round = dice.pick(&ROUNDS);
    format!(
        "const LIMIT: usize = 25;
        enum Tree {{ Leaf, Node(Edge<1>, Vec<Tree>, Edge<-1>) }}
        fn node(items: Vec<Tree>) -> Tree {{ Tree::Node(Edge, items, Edge) }}
        struct Parser {{ depth: usize, chain: usize }}
        fn new() -> Parser {{ Parser {{ depth: 0, chain: 0 }} }}
        impl Parser {{
            fn sum(&mut self) -> Tree {{
                if self.depth >= LIMIT {{ return Tree::Leaf; }}
                self.depth += 1;
                {scope}
                self.depth -= 1;
                tree
            }}
            fn sum_inner(&mut self) -> Tree {{ let first = self.operand(); self.rest(first) }}
            fn rest(&mut self, mut tree: Tree) -> Tree {{
                while let 1 | 2 = next() {{
                    tree = {round};
                    {step}
                }}
                tree
            }}
            fn operand(&mut self) -> Tree {{ if next() == 1 {{ self.sum() }} else {{ Tree::Leaf }} }}
        }}
        pub fn run() {{ {start} }}\n"
    )
}
