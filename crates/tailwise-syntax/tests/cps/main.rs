//! What `#[cps]` expands to.

use proc_macro2::TokenStream;
use quote::quote;
use tailwise_syntax::Lowering;

fn cps(options: TokenStream, item: TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(Lowering::Cps.lower(options, item).unwrap()).unwrap())
}

#[test]
fn function() {
    let item = quote! {
        /// Documented.
        #[inline]
        #[expect(unused_variables)]
        pub fn sum((low, high): (u64, u64)) -> u64 {
            if low == high { 0 } else { low + sum((low + 1, high)) }
        }
    };
    insta::assert_snapshot!(cps(quote!(), item));
}

#[test]
fn tail_call_and_limit() {
    let item = quote! {
        pub fn walk(&mut self, node: &Node) -> Result<(), TooDeep> {
            let Some((left, right)) = &node.children else { return Ok(()) };
            self.walk(left)?;
            self.walk(right)
        }
    };
    insta::assert_snapshot!(cps(
        quote!(limit = 100, error = TooDeep, crate = renamed),
        item
    ));
}

#[test]
fn module() {
    let item = quote! {
        mod parser {
            pub fn list(text: &mut Text) -> Vec<Item> { vec![item(text)] }
            fn item(text: &mut Text) -> Item { Item(helper(), list(text)) }
            fn helper() {}
        }
    };
    insta::assert_snapshot!(cps(quote!(), item));
}

#[test]
fn trait_impl() {
    let item = quote! {
        impl<T> Size for Chain<T> {
            type Output = usize;

            fn size(&self, n: usize) -> Self::Output {
                if n == 0 { 0 } else { <Self as Size>::size(self, n - 1) + 1 }
            }
        }
    };
    insta::assert_snapshot!(cps(quote!(), item));
}

#[test]
fn other_attribute_macros_go_first() {
    let item = quote! {
        #[tracing::instrument]
        fn count(n: u64) -> u64 { count(n) }
    };
    insta::assert_snapshot!(cps(quote!(), item));
}
