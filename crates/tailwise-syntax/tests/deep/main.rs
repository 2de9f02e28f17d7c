//! What `#[deep]` and the `deep::` derives expand to.

use proc_macro2::TokenStream;
use quote::quote;
use tailwise_syntax::derive::Derive;
use tailwise_syntax::{Lowering, expand_grow};

fn pretty(tokens: TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(tokens).unwrap())
}

fn deep(options: TokenStream, item: TokenStream) -> String {
    pretty(Lowering::Deep.lower(options, item).unwrap())
}

#[test]
fn functions() {
    let expansion = deep(
        quote!(),
        quote! {
            impl Tree {
                fn sum(&self, (low, high): (u64, u64)) -> u64 { body() }
                fn into_sum(self, #[cfg(test)] mut log: Log) -> impl Display { body() }
                fn fib(n: u64) -> u64 { if n < 2 { n } else { body() } }
                async fn fetch(&self, _: Token) -> u64 { body() }
                fn boxed(&self) -> BoxFuture<'_, u64> { Box::pin(async move { body() }) }
                const fn left_alone() {}
                #[tailrec]
                fn claimed() {}
                #[cfg_attr(target_family = "wasm", tailwise::cps)]
                fn claimed_at_times() {}
            }
        },
    );
    insta::assert_snapshot!(expansion);
}

#[test]
fn grow() {
    let item = quote! {
        impl Tree {
            fn print(self, out: &mut String) { body() }
            async fn fetch(&self) -> u64 { body() }
            const fn left_alone() {}
            #[tailrec]
            fn lowered_first() {}
        }
    };
    insta::assert_snapshot!(pretty(expand_grow(quote!(), item)));
    let refused = expand_grow(
        quote!(),
        quote!(
            const fn f() {}
        ),
    );
    assert!(
        refused
            .to_string()
            .contains("`#[grow]` cannot take a `const fn`")
    );
}

#[test]
fn limit() {
    let expansion = deep(
        quote!(limit = 100, error = TooDeep, crate = renamed),
        quote!(
            fn parse(text: &str) -> Result<Tree, TooDeep> {
                body()
            }
        ),
    );
    insta::assert_snapshot!(expansion);
}

#[test]
fn derives() {
    let item = quote!(
        enum List<T> {
            Nil,
            Cons { head: T, tail: Box<Self> },
        }
    );
    let all = [
        Derive::Clone,
        Derive::Debug,
        Derive::Drop,
        Derive::Hash,
        Derive::PartialEq,
        Derive::Ord,
    ];
    let expansion = pretty(
        all.iter()
            .map(|derive| derive.expand(item.clone()))
            .collect(),
    );
    insta::assert_snapshot!(expansion);
}

#[test]
fn a_drop_that_depends_on_types() {
    let item = quote!(
        struct Node<T> {
            name: Name,
            value: T,
            next: Option<Box<Self>>,
        }
    );
    insta::assert_snapshot!(pretty(Derive::Drop.expand(item)));
}

#[test]
fn serde() {
    let item = quote!(
        #[serde(tag = "kind")]
        enum Tree<'a, T> {
            Leaf { name: &'a str, value: T },
            Node { children: Vec<Self> },
        }
    );
    let both = [Derive::Serialize, Derive::Deserialize];
    insta::assert_snapshot!(pretty(
        both.iter().map(|it| it.expand(item.clone())).collect()
    ));
}
