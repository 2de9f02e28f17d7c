//! What `#[deep]` and the `deep::` derives expand to.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;
use tailwise_syntax::Lowering;
use tailwise_syntax::derive::{Derive, finds_leaf};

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
fn drops_of_structs() {
    let items = [
        quote!(
            struct Emptied {
                span: Span,
                children: Vec<Rc<Emptied>>,
                guard: Guard,
            }
        ),
        quote!(
            struct LastNode<T> {
                value: T,
                left: Option<Box<Self>>,
                right: Option<Box<Self>>,
            }
        ),
    ];
    let expansion = pretty(
        items
            .into_iter()
            .map(|item| Derive::Drop.expand(item))
            .collect(),
    );
    insta::assert_snapshot!(expansion);
}

#[test]
fn which_types_have_a_leaf() {
    assert!(finds_leaf(&parse_quote!(
        enum E {
            A(Box<E>),
            B(f64, String, (u8, Vec<E>)),
        }
    )));
    assert!(finds_leaf(&parse_quote!(
        struct S<T> {
            value: T,
            children: Vec<S<T>>,
        }
    )));
    assert!(finds_leaf(&parse_quote!(
        struct S(Rc<RefCell<HashMap<String, S>>>, Guard);
    )));
    assert!(finds_leaf(&parse_quote!(
        #[deep(leaf = E::B(B))]
        enum E {
            A(Box<E>),
            B(B),
        }
    )));
    assert!(!finds_leaf(&parse_quote!(
        enum E {
            A(Box<E>),
            B(Guard),
        }
    )));
    assert!(!finds_leaf(&parse_quote!(
        struct S(Guard, Option<Rc<S>>);
    )));
    assert!(!finds_leaf(&parse_quote!(
        struct S(Box<Other>);
    )));
    assert!(!finds_leaf(&parse_quote!(union U { a: u8 })));
}
