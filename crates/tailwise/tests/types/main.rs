//! The `deep::` derives and `Deep<T>`.

mod depth;
mod destructors;
#[cfg(feature = "serde")]
mod like_serde;
mod like_std;
mod links;
mod pointers;
#[path = "../support/stacks.rs"]
mod stacks;
mod wrapper;
