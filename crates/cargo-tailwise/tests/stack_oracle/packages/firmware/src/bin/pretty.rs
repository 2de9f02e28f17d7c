//! Prints nested structs with `{:#?}`.
#![no_std]
#![no_main]

use core::fmt::Write;

#[derive(Debug)]
#[allow(dead_code)]
struct Layer<T> {
    inner: T,
}

board::program!(_ = write!(board::Port, "{:#?}", Layer { inner: Layer { inner: [Layer { inner: Some(Layer { inner: 7u64 }) }] } }));
