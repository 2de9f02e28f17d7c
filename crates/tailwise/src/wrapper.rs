//! `Deep<T>`.
