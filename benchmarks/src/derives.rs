//! The `deep::` derives and `Deep<T>` beside std and stacksafe.

use crate::harness::Workload;

pub fn workloads() -> Vec<Workload> {
    Vec::new()
}
