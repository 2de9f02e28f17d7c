//! The `deep::` derives.
