//! Derives for recursive types.
