use tailwise::deep;

#[derive(deep::Drop)]
enum NoLeaf<T> {
    Leaf(T),
    Node(Box<NoLeaf<T>>),
}

#[derive(deep::Drop)]
struct Stuck {
    next: Box<Result<Stuck, ()>>,
}

struct Guard;

#[derive(deep::Drop)]
struct GuardFirst {
    guard: Guard,
    next: Option<std::rc::Rc<GuardFirst>>,
}

#[derive(deep::Drop)]
#[deep(leaf = 0)]
struct WrongLeaf(Box<WrongLeaf>);

#[derive(deep::Drop)]
#[deep(leef = Self)]
struct UnknownOption;

#[derive(deep::Drop)]
enum OnAVariant {
    #[deep(leaf)]
    Leaf,
}

#[derive(deep::Clone)]
union Union {
    byte: u8,
}

#[derive(deep::Clone)]
struct MissingTrait {
    guard: Guard,
}

fn main() {}
