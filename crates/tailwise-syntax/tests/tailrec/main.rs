//! What `#[tailrec]` expands to.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use tailwise_syntax::Lowering;

fn expand(options: TokenStream, item: TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(Lowering::Tailrec.lower(options, item).unwrap()).unwrap())
}

#[test]
fn function() {
    insta::assert_snapshot!(expand(
        quote!(),
        quote! {
            fn gcd(a: u64, b: u64) -> u64 { if b == 0 { a } else { gcd(b, a % b) } }
        }
    ));
}

#[test]
fn method() {
    insta::assert_snapshot!(expand(
        quote!(),
        quote! {
            pub fn last(&self) -> &T { if let Some(next) = &self.next { next.last() } else { &self.value } }
        }
    ));
}

#[test]
fn group() {
    insta::assert_snapshot!(expand(
        quote!(),
        quote! {
            impl<T> Scan for Lexer<T> {
                fn gap(&mut self) -> &str { if self.done() { self.rest } else { self.word(0) } }
                fn word(&mut self, length: usize) -> &str { self.take(length); self.gap() }
            }
        }
    ));
}

#[test]
fn operator() {
    insta::assert_snapshot!(expand(
        quote!(accumulate),
        quote! {
            fn factorial(n: u64) -> u64 { if n == 0 { 1 } else { n * factorial(n - 1) } }
        }
    ));
}

#[test]
fn constructor() {
    insta::assert_snapshot!(expand(
        quote!(accumulate),
        quote! {
            fn countdown(n: u64) -> List { if n == 0 { Nil } else { Cons(n, Box::new(countdown(n - 1))) } }
        }
    ));
}

#[test]
fn recurrence() {
    insta::assert_snapshot!(expand(
        quote!(tabulate),
        quote! {
            fn fib(n: u64) -> u64 { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }
        }
    ));
}

#[test]
fn a_group_expands_to_code_linear_in_its_size() {
    let expansion = |size: usize| {
        let states = (0..size).map(|index| {
            let (name, next) = (format_ident!("state_{index:03}"), format_ident!("state_{:03}", (index + 1) % size));
            quote!(pub fn #name(n: u64) -> u64 { if n == 0 { in_the_body() } else { #next(n - 1) } })
        });
        expand(quote!(), quote!(mod machine { #(#states)* }))
    };
    let (small, large) = (expansion(100), expansion(200));
    assert_eq!(large.matches("in_the_body").count(), 200);
    assert!(large.len() <= 2 * small.len());
}
