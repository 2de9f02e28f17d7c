//! The trampoline.
