//! Uses collections, files and channels.
use std::collections::{BTreeMap, HashMap};

fn main() {
    painted::measure(|| {
        let ordered = BTreeMap::from_iter((0..50_000).map(|it| (it, it.to_string())));
        let hashed = HashMap::<_, _>::from_iter(ordered.clone());
        let (sender, receiver) = std::sync::mpsc::channel();
        sender.send(std::fs::read_to_string("Cargo.toml").unwrap().len() + hashed.len()).unwrap();
        println!("{}", receiver.recv().unwrap());
    });
}
