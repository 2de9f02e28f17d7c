//! Derives with the names of std's and serde's. They recurse as those do, with other results.

use proc_macro::TokenStream;

/// `Node7` has the fields `id7`, `load7`, `name7` and `next7`.
fn implement(item: TokenStream, of_trait: &str, method: &str) -> TokenStream {
    let text = item.to_string();
    let after = text.split("Node").nth(1).unwrap();
    let seed: String = after.chars().take_while(char::is_ascii_digit).collect();
    let code = format!("impl {of_trait} for Node§ {{ {method} }}");
    code.replace('§', &seed).parse().unwrap()
}

#[proc_macro_derive(Debug)]
pub fn debug(item: TokenStream) -> TokenStream {
    let method = "fn fmt(&self, to: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        to.debug_tuple(\"***\").field(&self.next§).finish()
    }";
    implement(item, "std::fmt::Debug", method)
}

#[proc_macro_derive(Clone)]
pub fn clone(item: TokenStream) -> TokenStream {
    let method = "fn clone(&self) -> Self {
        rules::log(\"cloned\");
        Self { id§: 0, load§: self.load§.clone(), name§: String::new(), next§: self.next§.clone() }
    }";
    implement(item, "std::clone::Clone", method)
}

#[proc_macro_derive(PartialEq)]
pub fn partial_eq(item: TokenStream) -> TokenStream {
    let method = "fn eq(&self, other: &Self) -> bool { rules::log(\"compared\"); self.next§ == other.next§ }";
    implement(item, "std::cmp::PartialEq", method)
}

#[proc_macro_derive(Serialize)]
pub fn serialize(item: TokenStream) -> TokenStream {
    let method = "fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        serde::Serialize::serialize(&self.next§, to)
    }";
    implement(item, "serde::Serialize", method)
}
