//! Values that a limited function builds, and that others walk, copy, print and drop.

use crate::dice::Dice;

/// The declaration, the body of `wrap(items: Vec<Tree>)`, and an iterator over the children of `tree`.
const TYPES: [(&str, &str, &str); 6] = [
    (
        "enum Tree { Leaf, List(Edge<1>, Vec<Tree>, Edge<-1>) }",
        "Tree::List(Edge, items, Edge)",
        "match tree { Tree::List(_, items, _) => items.iter(), Tree::Leaf => Default::default() }",
    ),
    (
        "struct Tree { open: Edge<1>, items: Vec<Tree>, close: Edge<-1> }",
        "Tree { open: Edge, items, close: Edge }",
        "tree.items.iter()",
    ),
    (
        "struct Tree { open: Edge<1>, item: Option<Box<Tree>>, close: Edge<-1> }",
        "Tree { open: Edge, item: items.into_iter().next().map(Box::new), close: Edge }",
        "tree.item.iter().map(|it| &**it)",
    ),
    (
        "struct Tree { open: Edge<1>, items: BTreeMap<usize, Tree>, close: Edge<-1> }",
        "Tree { open: Edge, items: items.into_iter().enumerate().collect(), close: Edge }",
        "tree.items.values()",
    ),
    (
        "struct Tree { open: Edge<1>, items: VecDeque<Entry>, close: Edge<-1> }\n#[derive(Clone, Debug)] struct Entry(u8, Tree);",
        "Tree { open: Edge, items: items.into_iter().map(|it| Entry(0, it)).collect(), close: Edge }",
        "tree.items.iter().map(|it| &it.1)",
    ),
    (
        "struct Tree { open: Edge<1>, items: Of<Tree>, close: Edge<-1> }\n#[derive(Clone, Debug)] struct Of<T>(Vec<T>);",
        "Tree { open: Edge, items: Of(items), close: Edge }",
        "tree.items.0.iter()",
    ),
];

/// The bodies of `build(depth) -> Tree`, after its test.
const BUILDERS: [&str; 5] = [
    "let mut items = Vec::new(); while next() == 1 { items.push(build(depth + 1)); } wrap(items)",
    "wrap(std::iter::from_fn(|| (next() == 1).then(|| build(depth + 1))).collect())",
    "match next() { 1 => wrap(vec![build(depth + 1)]), 2 => wrap(vec![wrap(vec![build(depth + 1)]), leaf()]), _ => leaf() }",
    "fn add(items: &mut Vec<Tree>, depth: u32) { items.insert(0, build(depth + 1)); } let mut items = Vec::new(); if next() == 1 { add(&mut items, depth); } wrap(items)",
    "if next() != 1 { return leaf(); } let child = build(depth + 1); if next() == 5 { child } else { wrap(vec![child.clone()]) }",
];

const BAD_BUILDERS: [&str; 3] = [
    "let mut tree = if next() == 1 { build(depth + 1) } else { leaf() }; while next() == 2 { tree = wrap(vec![tree]); } tree",
    "match next() { 1 => wrap(vec![build(depth + 1)]), 2 => wrap(vec![build(depth)]), _ => leaf() }",
    "match next() { 1 => wrap(vec![build(depth + 1)]), 2 => wrap(vec![build(0)]), _ => leaf() }",
];

/// What `run` does with `tree` before it walks it.
const CHANGES: [&str; 8] = [
    "",
    "",
    "tree = wrap(vec![wrap(vec![tree]), build(0)]);",
    "while next() == 2 { tree = build(0); }",
    "let mut all = Vec::new(); while next() == 2 { all.push(build(0)); } tree = wrap(all);",
    "for _ in 0..3 { tree = tree.clone(); }",
    "fn copy(tree: &Tree) -> Tree { wrap(children(tree).map(copy).collect()) } tree = copy(&tree);",
    "if let Some(child) = children_mut(&mut tree).next() { *child = build(0); }",
];

const BAD_CHANGES: [&str; 27] = [
    "struct Of2(Vec<Tree>); while next() == 2 { tree = Some(vec![tree]).map(Of2).map(|it| it.0).map(wrap).unwrap(); }",
    "while next() == 2 { tree = wrap(vec![tree]); }",
    "for _ in twos().take(300) { tree = wrap(vec![tree.clone()]); }",
    "tree = twos().fold(tree, |all, _| wrap(vec![all]));",
    "tree = twos().map(|_| leaf()).reduce(|all, it| wrap(vec![all, it])).unwrap_or(tree);",
    "twos().for_each(|_| tree = wrap(vec![mem::replace(&mut tree, leaf())]));",
    "tree = std::iter::successors(Some(tree), |it| (next() == 2).then(|| wrap(vec![it.clone()]))).take(300).last().unwrap();",
    "tree = twos().take(300).scan(tree, |all, _| { *all = wrap(vec![all.clone()]); Some(all.clone()) }).last().unwrap_or(leaf());",
    "let mut stack = vec![tree]; while next() == 2 { let top = stack.pop().unwrap(); stack.push(wrap(vec![top])); } tree = stack.remove(0);",
    "let mut at = &mut tree; while next() == 2 { *at = wrap(vec![leaf()]); at = children_mut(at).next().unwrap(); }",
    "fn grow(tree: &mut Tree) { if next() == 2 { *tree = wrap(vec![leaf()]); children_mut(tree).for_each(grow); } } grow(&mut tree);",
    "fn graft(tree: &mut Tree) { if let Some(it) = children_mut(tree).next() { return graft(it); } *tree = wrap(vec![leaf()]); } for _ in twos().take(300) { graft(&mut tree); }",
    "fn deepen(tree: &mut Tree) { let old = mem::replace(tree, leaf()); *tree = wrap(vec![old]); } while next() == 2 { deepen(&mut tree); }",
    "while next() == 2 { let mut outer = wrap(vec![leaf()]); mem::swap(children_mut(&mut outer).next().unwrap(), &mut tree); tree = outer; }",
    "fn more(tree: Tree) -> Tree { if next() == 2 { more(wrap(vec![tree])) } else { tree } } tree = more(tree);",
    "fn longer(tree: &Tree) -> Tree { let items: Vec<Tree> = children(tree).take(1).map(longer).collect(); if items.is_empty() { wrap(vec![leaf()]) } else { wrap(items) } } for _ in twos().take(200) { tree = longer(&tree); }",
    "let cell = RefCell::new(tree); let step = || { let old = cell.replace(leaf()); cell.replace(wrap(vec![old])); }; while next() == 2 { step(); } tree = cell.into_inner();",
    "static KEPT: Mutex<Vec<Tree>> = Mutex::new(Vec::new()); fn step() { let all = mem::take(&mut *KEPT.lock().unwrap()); KEPT.lock().unwrap().push(wrap(all)); } while next() == 2 { step(); } tree = KEPT.lock().unwrap().pop().unwrap_or(tree);",
    "thread_local!(static KEPT: RefCell<Vec<Tree>> = RefCell::default()); while next() == 2 { KEPT.set(vec![wrap(KEPT.take())]); } tree = wrap(KEPT.take());",
    "let (to, from) = mpsc::channel(); to.send(tree); while next() == 2 { to.send(wrap(vec![from.recv().unwrap()])); } tree = from.recv().unwrap();",
    "let mut any: Box<dyn std::any::Any> = Box::new(tree); while next() == 2 { any = Box::new(wrap(vec![*any.downcast().unwrap()])); } tree = *any.downcast().unwrap();",
    "let step: fn(Tree) -> Tree = black_box(|it| wrap(vec![it])); while next() == 2 { tree = step(tree); }",
    "let mut made: Box<dyn FnOnce() -> Tree> = Box::new(leaf); while next() == 2 { let inner = made(); made = Box::new(move || wrap(vec![inner])); } tree = made();",
    "struct Holder(Vec<Tree>); impl Holder { fn step(&mut self) { let all = mem::take(&mut self.0); self.0.push(wrap(all)); } } let mut holder = Holder(vec![tree]); while next() == 2 { holder.step(); } tree = holder.0.remove(0);",
    "struct Later<'a>(&'a mut Tree); impl Drop for Later<'_> { fn drop(&mut self) { *self.0 = wrap(vec![mem::replace(self.0, leaf())]); } } while next() == 2 { Later(&mut tree); }",
    "let mut map = HashMap::from([(0, tree)]); while next() == 2 { map.entry(0).and_modify(|it| *it = wrap(vec![mem::replace(it, leaf())])); } tree = map.remove(&0).unwrap();",
    "struct Steps(Option<Tree>); impl Iterator for Steps { type Item = Tree; fn next(&mut self) -> Option<Tree> { if next() != 2 { return self.0.take(); } self.0 = Some(wrap(vec![self.0.take()?])); Some(leaf()) } } tree = Steps(Some(tree)).last().unwrap();",
];

/// The bodies of `walk(root, tree)`.
const WALKS: [&str; 4] = [
    "for child in children(tree) { walk(root, child); }",
    "children(tree).for_each(|it| walk(root, it));",
    "if let Some(child) = children(tree).last() { walk(root, child); }",
    "let all: Vec<&Tree> = children(tree).flat_map(children).collect(); for it in all { walk(root, it); }",
];

const BAD_WALKS: [&str; 7] = [
    "if next() == 3 { walk(root, tree); } for child in children(tree) { walk(root, child); }",
    "for child in children(tree) { walk(root, if next() == 3 { root } else { child }); }",
    "if next() == 3 { walk(root, children(tree).next().unwrap_or(tree)); }",
    "if next() == 3 { for child in children(root) { walk(root, child); } }",
    "if next() == 3 { for child in children(&wrap(vec![tree.clone()])) { walk(root, child); } }",
    "if next() == 3 { for child in children(tree) { walk(child, root); } walk(tree, &leaf()); }",
    "if next() == 3 { children(tree).chain([tree]).for_each(|it| walk(root, it)); }",
];

pub fn case(dice: &mut Dice) -> String {
    let (declaration, wrap, children) = dice.pick(&TYPES);
    let part = dice.fault(&["builder", "change", "change", "change", "change", "walk"]);
    let builder = if part == Some("builder") {
        dice.pick(&BAD_BUILDERS)
    } else {
        dice.pick(&BUILDERS)
    };
    let change = if part == Some("change") {
        dice.pick(&BAD_CHANGES)
    } else {
        dice.pick(&CHANGES)
    };
    let walk = if part == Some("walk") {
        dice.pick(&BAD_WALKS)
    } else {
        dice.pick(&WALKS)
    };
    let mutable = children
        .replace("iter()", "iter_mut()")
        .replace("values()", "values_mut()")
        .replace("| &", "| &mut ");
    let leaf = if declaration.starts_with("enum") {
        "Tree::Leaf"
    } else {
        "wrap(Vec::new())"
    };
    let limit = dice.pick(&[3, 8, 20]);
    format!(
        "#[derive(Clone, Debug)]\n{declaration}\nfn wrap(items: Vec<Tree>) -> Tree {{ {wrap} }}\nfn leaf() -> Tree {{ {leaf} }}\n\
         fn children(tree: &Tree) -> impl Iterator<Item = &Tree> {{ {children} }}\n\
         fn children_mut(tree: &mut Tree) -> impl Iterator<Item = &mut Tree> {{ {mutable} }}\n\
         fn twos() -> impl Iterator<Item = ()> {{ std::iter::from_fn(|| (next() == 2).then_some(())) }}\n\
         fn build(depth: u32) -> Tree {{\n    let _level = enter(\"build\");\n    if depth > {limit} {{ return leaf(); }}\n    {builder}\n}}\n\
         fn walk(root: &Tree, tree: &Tree) {{\n    let _level = enter(\"walk\");\n    {walk}\n}}\n\
         pub fn run() {{\n    let mut tree = build(0);\n    {change}\n    walk(&tree, &tree);\n    format!(\"{{:?}}\", tree.clone());\n}}\n"
    )
}

const STACKS: [&str; 3] = [
    "let mut all = Owner::new(Box::new(Owner::new(Box::new(Sink)))); all.send();",
    "let mut sink = Sink; let mut inner = Lender(&mut sink); Lender(&mut inner).send();",
    "let mut all: Box<dyn Port> = Box::new(Sink); if next() == 1 { all = Box::new(Owner::new(all)); } Lender(&mut *all).send();",
];

const BAD_STACKS: [&str; 6] = [
    "let mut all: Box<dyn Port> = Box::new(Sink); while next() == 1 { all = Box::new(Owner::new(all)); } all.send();",
    "fn more(port: &mut dyn Port) { if next() == 1 { more(&mut Lender(port)) } else { port.send() } } more(&mut Sink);",
    "let mut all = Owner::new(Box::new(Sink)); while next() == 1 { let old = mem::replace(&mut all.1, Box::new(Sink)); all.1 = Box::new(Owner::new(old)); } all.send();",
    "struct Again; impl Port for Again { fn send(&mut self) { if next() == 1 { Lender(&mut Again).send() } } } Lender(&mut Again).send();",
    "struct Ring(RefCell<Option<Rc<Ring>>>); impl Port for Rc<Ring> { fn send(&mut self) { let mut to = self.0.borrow().clone().unwrap(); if next() == 1 { Lender(&mut to).send() } } } \
     let mut ring = Rc::new(Ring(RefCell::new(None))); ring.0.replace(Some(ring.clone())); ring.send();",
    "struct Back<'a>(&'a mut dyn Port); impl Port for Back<'_> { fn send(&mut self) { if next() == 1 { Lender(self).send() } else { self.0.send() } } } Back(&mut Sink).send();",
];

/// Objects of a trait that forward to one another.
pub fn wrappers(dice: &mut Dice) -> String {
    let stack = dice
        .fault(&BAD_STACKS)
        .unwrap_or_else(|| dice.pick(&STACKS));
    // Objects are told apart by their trait's name.
    let name = format!("Port{}", dice.number());
    let source = format!(
        "trait Port {{ fn send(&mut self); }}\nstruct Sink;\nimpl Port for Sink {{ fn send(&mut self) {{}} }}\n\
         struct Owner(Edge<1>, Box<dyn Port>, Edge<-1>);\nimpl Owner {{ fn new(inner: Box<dyn Port>) -> Self {{ Self(Edge, inner, Edge) }} }}\n\
         impl Port for Owner {{ fn send(&mut self) {{ let _level = enter(\"Owner::send\"); self.1.send() }} }}\n\
         struct Lender<'a>(&'a mut dyn Port);\n\
         impl Port for Lender<'_> {{ fn send(&mut self) {{ let _level = enter(\"Lender::send\"); self.0.send() }} }}\n\
         pub fn run() {{ {stack} }}\n"
    );
    source.replace("Port", &name)
}
