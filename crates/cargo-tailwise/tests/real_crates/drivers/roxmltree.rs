pub fn run(_mode: &str, depth: usize) {
    let text = "<a>".repeat(depth) + &"</a>".repeat(depth);
    let document = roxmltree::Document::parse(&text).unwrap();
    let innermost = document.descendants().last().unwrap();
    assert_eq!(
        innermost
            .ancestors()
            .filter(|node| node.is_element())
            .count(),
        depth
    );
}
