//! What the generics of std and serde do with the workspace's types, where nothing instantiates them.

use tailwise_program::model::types::{Shape, Type};

/// The well-known types that own their arguments alone.
pub(super) const OWNERS: [&str; 24] = [
    "Box",
    "Option",
    "Result",
    "Vec",
    "VecDeque",
    "LinkedList",
    "BinaryHeap",
    "HashMap",
    "HashSet",
    "BTreeMap",
    "BTreeSet",
    "Cell",
    "RefCell",
    "OnceCell",
    "UnsafeCell",
    "Mutex",
    "RwLock",
    "OnceLock",
    "Pin",
    "SmallVec",
    "ThinVec",
    "IndexMap",
    "IndexSet",
    "FxHashMap",
];
/// Those that share theirs, so that the last drop goes on inwards but a clone does not.
pub(super) const COUNTED: [&str; 2] = ["Rc", "Arc"];

/// The traits whose impls for std's containers call the same method on the contents.
pub(super) const STRUCTURAL: [&str; 12] = [
    "Clone",
    "PartialEq",
    "PartialOrd",
    "Ord",
    "Hash",
    "Debug",
    "Display",
    "Serialize",
    "Deserialize",
    "Future",
    "Iterator",
    "Default",
];

/// The type argument that `callee` formats or serialises, with the trait and method that it calls.
pub(super) fn call_back(callee: &Type) -> Option<(&Type, &'static str, &'static str)> {
    let owner: &str = match callee.as_trait_item() {
        Some((_, of_trait)) => of_trait.name(),
        None => &callee.segments().iter().rev().nth(1)?.name,
    };
    let arguments: &[Type] = callee.arguments();
    Some(match (owner, callee.name()) {
        ("Argument", "new_display") => (arguments.first()?, "Display", "fmt"),
        ("Argument", "new_debug") | ("DebugList" | "DebugSet", "entries") => {
            (arguments.first()?, "Debug", "fmt")
        }
        (_, name) if owner.starts_with("Serialize") && name.starts_with("serialize_") => {
            (arguments.last()?, "Serialize", "serialize")
        }
        ("SeqAccess", "next_element")
        | ("MapAccess", "next_value")
        | ("VariantAccess", "newtype_variant") => {
            (arguments.first()?, "Deserialize", "deserialize")
        }
        _ => return None,
    })
}

/// Whether std's impl of the trait for `container` calls the one for its contents.
pub(super) fn passes_on(container: &Type, of_trait: &str, grows: bool) -> bool {
    let name: &str = container.name();
    let is_reference: bool = matches!(
        container,
        Type::Built(Shape::Reference | Shape::MutReference, _)
    );
    let is_owner: bool =
        OWNERS.contains(&name) || name == "Deep" && !grows || container.is_aggregate();
    match of_trait {
        "Clone" => is_owner,
        "Default" => name == "Box",
        "Display" | "Future" | "Iterator" => {
            is_reference || matches!(name, "Box" | "Pin") || COUNTED.contains(&name)
        }
        _ => is_owner || is_reference || COUNTED.contains(&name),
    }
}
