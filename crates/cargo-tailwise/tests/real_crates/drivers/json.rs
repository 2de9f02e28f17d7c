use std::mem::ManuallyDrop;

use json::JsonValue;

fn depth_of(mut value: &JsonValue) -> usize {
    let mut depth = 0;
    while let JsonValue::Array(items) = value {
        (value, depth) = (&items[0], depth + 1);
    }
    depth
}

pub fn run(mode: &str, depth: usize) {
    // The crate's parser refuses text that is nested this deep.
    let wrap = |inner, _| JsonValue::Array(vec![inner]);
    let build = || ManuallyDrop::new((0..depth).fold(JsonValue::from(7), wrap));
    let value = build();
    match mode {
        "dump" => assert!(value.dump() == "[".repeat(depth) + "7" + &"]".repeat(depth)),
        "clone" => assert_eq!(depth_of(&value.clone()), depth),
        "eq" => assert!(*value == *build()),
        "debug" => assert_eq!(format!("{:?}", *value).matches("Array(").count(), depth),
        "drop" => {
            let owner = ManuallyDrop::into_inner(value);
            assert_eq!(depth_of(&owner), depth);
        }
        _ => unreachable!(),
    }
}
