//! `Deep<T>`.

use std::hash::{BuildHasher, RandomState};

use serde_json::Value;
use tailwise::Deep;

use crate::stacks::*;

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
struct Foreign(Vec<Foreign>);

fn tall(levels: u64) -> Deep<Foreign> {
    (0..levels)
        .fold(Foreign::default(), |inner, _| Foreign(vec![inner]))
        .into()
}

#[test]
fn one_wrapper_protects_a_whole_tree() {
    on_small_stack(|| {
        let (short, long, hasher) = (tall(50_000), tall(50_001), RandomState::new());
        let mut copy = long.clone();
        assert!(copy == long && short < long && long.cmp(&short).is_gt());
        assert_eq!(hasher.hash_one(&copy), hasher.hash_one(&long));
        copy.clone_from(&short);
        assert_eq!(format!("{copy:?}").matches("Foreign").count(), 50_001);
    });
}

#[test]
fn on_a_recursive_field() {
    #[derive(Debug)]
    #[expect(dead_code)]
    struct Node(Noisy, Option<Deep<Box<Node>>>, Noisy);
    let log = on_small_stack(|| {
        drops(|| {
            (0..DEPTH).fold(None, |next, n| {
                Some(Deep::new(Box::new(Node(Noisy(n), next, Noisy(n)))))
            })
        })
    });
    assert!(log.into_iter().eq((0..DEPTH).rev().chain(0..DEPTH)));
}

#[test]
fn is_as_the_value_itself() {
    let (mut number, hasher) = (Deep::<f64>::default(), RandomState::new());
    *number += 1.5;
    assert_eq!(
        format!("{number:>+7.2} {number:06?}"),
        format!("{0:>+7.2} {0:06?}", 1.5)
    );
    assert_eq!(format!("{:#?}", tall(2)), format!("{:#?}", *tall(2)));
    assert_eq!(hasher.hash_one(tall(2)), hasher.hash_one(&*tall(2)));
    assert_eq!(Deep::new(f64::NAN).partial_cmp(&number), None);
    assert_eq!(size_of::<Deep<Value>>(), size_of::<Value>());
    assert_eq!(size_of::<Option<Deep<Box<u8>>>>(), size_of::<usize>());
}

#[test]
fn into_inner_drops_nothing() {
    let mut kept = None;
    assert_eq!(
        drops(|| kept = Some(Deep::new(Noisy(1)).into_inner())),
        [0; 0]
    );
    assert_eq!(drops(|| drop(kept)), [1]);
}

#[test]
#[cfg(feature = "serde")]
fn a_json_value_of_200_000_levels() {
    let text = "[".repeat(200_000) + "7" + &"]".repeat(200_000);
    on_small_stack(|| {
        let mut parser = serde_json::Deserializer::from_str(&text);
        parser.disable_recursion_limit();
        let value: Deep<Value> = serde::Deserialize::deserialize(&mut parser).unwrap();
        let copy = value.clone();
        assert!(copy == value);
        assert!(serde_json::to_string(&copy).unwrap() == text);
        assert!(copy.to_string() == text);
    });
}
