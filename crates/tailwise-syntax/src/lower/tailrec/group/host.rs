//! Where a group's driver lives.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Attribute, Error, Ident, Signature};

use crate::Target;
use crate::emit::private_trait::PrivateTrait;
use crate::lower::tailrec::state;

pub struct Host {
    /// How the members name the driver.
    pub path: TokenStream,
    /// Items to put among the members.
    pub inside: TokenStream,
    /// Items to put beside their `impl`.
    pub beside: TokenStream,
}

impl Host {
    pub fn new(
        target: &Target,
        driver: &Signature,
        attributes: &[Attribute],
        state: TokenStream,
        the_loop: TokenStream,
    ) -> syn::Result<Self> {
        let (name, variable): (&Ident, Ident) = (&driver.ident, state::variable());
        // A new variable, since the parameter's lifetimes are the entry's and the loop's may be shorter.
        let function: TokenStream =
            quote!(#(#attributes)* #driver { let mut #variable = #variable; #the_loop });
        match target {
            Target::Impl(block) => Ok(match &block.trait_ {
                None => Self {
                    path: quote!(Self::#name),
                    inside: function,
                    beside: state,
                },
                Some(_) => {
                    let private: PrivateTrait<'_> = PrivateTrait::new(
                        format_ident!("__Trait{name}", span = Span::call_site()),
                        block,
                    );
                    let allowed = block
                        .attrs
                        .iter()
                        .filter(|attribute| attribute.path().is_ident("allow"));
                    let items: TokenStream = private.items(
                        quote!(#(#attributes)* #driver;),
                        quote!(#(#allowed)*),
                        function,
                    );
                    let prefix: TokenStream = private.prefix();
                    Self {
                        path: quote!(#prefix #name),
                        inside: TokenStream::new(),
                        beside: quote!(#state #items),
                    }
                }
            }),
            Target::Mod(_) => Ok(Self {
                path: quote!(#name),
                inside: quote!(#state #function),
                beside: TokenStream::new(),
            }),
            _ => Err(Error::new(
                Span::call_site(),
                "a trait's default methods cannot share a loop, since an `impl` may replace any of them\n\
                 help: put `#[tailrec]` on an `impl`, or use `#[deep]` on the trait",
            )),
        }
    }
}
