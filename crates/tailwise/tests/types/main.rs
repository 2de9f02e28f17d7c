//! The `deep::` derives and `Deep<T>`.

mod depth;
mod destructors;
mod like_std;
#[path = "../support/stacks.rs"]
mod stacks;
mod wrapper;
