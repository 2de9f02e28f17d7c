use petgraph::algo::{is_cyclic_directed, tarjan_scc};
use petgraph::graph::DiGraph;

pub fn run(mode: &str, depth: usize) {
    let path = DiGraph::<(), ()>::from_edges((0..depth as u32).map(|node| (node, node + 1)));
    match mode {
        "scc" => assert_eq!(tarjan_scc(&path).len(), depth + 1),
        "cyclic" => assert!(!is_cyclic_directed(&path)),
        _ => unreachable!(),
    }
}
