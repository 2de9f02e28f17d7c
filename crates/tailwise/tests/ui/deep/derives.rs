use tailwise::deep;

struct Guard;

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
