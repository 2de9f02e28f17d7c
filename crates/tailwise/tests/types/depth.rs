//! Each derive at depth, through each kind of container.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;

use tailwise::deep;

use crate::stacks::*;

const LEVELS: usize = 60_000;

#[derive(
    deep::Clone,
    deep::Debug,
    deep::Hash,
    deep::PartialEq,
    Eq,
    deep::PartialOrd,
    deep::Ord,
    deep::Drop,
)]
enum Value {
    Number(u8),
    Boxed(Box<Value>),
    List(Vec<Value>),
    Shared(Arc<(u8, Option<Value>)>),
    Map(BTreeMap<u8, Value>),
    Other(Box<Unguarded>),
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
struct Unguarded {
    value: Value,
}

fn tall(bottom: u8) -> Value {
    (0..LEVELS).fold(Value::Number(bottom), |value, level| match level % 4 {
        _ if level == 10 => Value::Shared(Arc::new((0, Some(value)))),
        0 => Value::Boxed(Box::new(value)),
        1 => Value::List(vec![value]),
        2 => Value::Map(BTreeMap::from([(0, value)])),
        _ => Value::Other(Box::new(Unguarded { value })),
    })
}

#[test]
fn one_guarded_type_on_the_cycle_is_enough() {
    on_usual_stack(|| {
        let (one, two, hasher) = (tall(1), tall(2), RandomState::new());
        let copy = one.clone();
        assert!(copy == one && one != two);
        assert!(one < two && two.cmp(&one).is_gt());
        assert_eq!(hasher.hash_one(&one), hasher.hash_one(&copy));
        assert_ne!(hasher.hash_one(&one), hasher.hash_one(&two));
        assert_eq!(format!("{one:?}").matches("Boxed(").count(), LEVELS / 4);
    });
}

#[test]
fn structs_through_cells_and_hash_maps() {
    #[derive(deep::Clone, deep::Debug, deep::PartialEq, deep::Drop)]
    struct Scope<'a, T> {
        name: &'a T,
        parent: Option<Rc<RefCell<Self>>>,
        children: HashMap<u8, Self>,
    }
    on_small_stack(|| {
        let empty = || Scope {
            name: &1,
            parent: None,
            children: HashMap::new(),
        };
        let build = || {
            (0..LEVELS).fold(empty(), |inner, level| {
                let mut scope = empty();
                if level < LEVELS / 2 {
                    scope.parent = Some(Rc::new(RefCell::new(inner)));
                } else {
                    scope.children.insert(0, inner);
                }
                scope
            })
        };
        let scope = build();
        assert!(scope.clone() == build());
        assert_eq!(format!("{scope:?}").matches("Scope").count(), LEVELS + 1);
    });
}
