//! The guard of one function.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Block, FnArg, Ident, Path, ReceiverKind, Signature};

use super::count::Count;
use super::output::OwnResults;
use super::{Stack, asynchronous, attributes, base_case, lints, output};
use crate::analysis::shapes::{is_primitive, mentions, variable_of};
use crate::emit::detached::{self, Parameter};
use crate::emit::{as_body, set_contents};

/// The runtime has a `reenter` function for each number of arguments up to this.
const MOST_ARGUMENTS: usize = 6;

/// The parts that free functions, methods and default methods share.
pub(super) struct Function<'a> {
    pub attributes: &'a mut Vec<Attribute>,
    pub signature: &'a mut Signature,
    pub body: &'a mut Block,
}

impl Function<'_> {
    pub fn guard(self, stack: Stack, runtime: &Path, mut count: Option<&Count<'_>>) {
        if lints::is_copy(self.signature, self.body) {
            return;
        }
        self.attributes
            .extend(lints::for_function(self.signature, self.body));
        output::hint_returned_closures(runtime, self.signature, self.body);
        if self.signature.asyncness.is_some() {
            let receiver: Option<TokenStream> = detached::capture_receiver(self.signature);
            let parameters: Vec<Parameter> = detached::detach(self.signature);
            let bindings = parameters.iter().map(Parameter::rebind);
            let prelude: TokenStream = quote!(#receiver #(#bindings)*);
            return asynchronous::guard_function(
                stack,
                runtime,
                &self.signature.output,
                self.body,
                prelude,
                count,
            );
        }
        // A function that returns a future recurses while that is polled.
        asynchronous::guard_blocks(stack, runtime, self.body, &mut count);
        // Other attributes recognise `async_trait`'s output by its shape, so that stays.
        if !asynchronous::is_only_a_future(self.body)
            || stack == Stack::AtOnce && self.has_unused_parameter()
        {
            self.guard_call(stack, runtime, count);
        }
    }

    /// Whether the call itself drops a parameter, even if the body is only an `async` block.
    fn has_unused_parameter(&self) -> bool {
        self.signature.inputs.iter().any(|input| match input {
            FnArg::Receiver(receiver) => {
                !matches!(receiver.kind, ReceiverKind::Reference(..))
                    && !mentions(&*self.body, "self")
            }
            FnArg::Typed(typed) => {
                variable_of(&typed.pat).is_none_or(|name| !mentions(&*self.body, &name.to_string()))
            }
        })
    }

    fn guard_call(self, stack: Stack, runtime: &Path, count: Option<&Count<'_>>) {
        // The body moves to a function that is never inlined, so this would only add a frame.
        (self.attributes).retain(|attribute| !attributes::forbids_inlining(attribute));
        let base_case: Option<TokenStream> = base_case::condition(self.signature, self.body);
        let own_results: OwnResults = OwnResults::convert(runtime, self.signature, self.body);
        let returned: TokenStream = output::closure_type(&self.signature.output);
        let receiver: Option<TokenStream> = detached::capture_receiver(self.signature);
        let parameters: Vec<Parameter> = detached::detach(self.signature);

        // Arguments stay in registers and captures do not, so only what cannot be passed is
        // captured. Its locals drop before the closure's parameters, so it is a tail of the list.
        let passable: usize = (parameters.iter().take(MOST_ARGUMENTS))
            .take_while(|parameter| !parameter.is_conditional())
            .count();
        let (passed, captured): (&[Parameter], &[Parameter]) = parameters.split_at(passable);
        let patterns = passed.iter().map(
            |Parameter {
                 attributes,
                 pattern,
                 ..
             }| quote!(#(#attributes)* #pattern),
        );
        let names = passed.iter().map(|parameter| &parameter.name);
        let bindings = captured.iter().map(Parameter::rebind);
        let counting: Option<TokenStream> = count.map(Count::enter_and_check);
        let body: TokenStream = after(quote!(#receiver #(#bindings)* #counting), self.body);

        let (entry, declaration): (Ident, TokenStream) = match stack {
            Stack::WhenLow => {
                let reenter: Ident = if may_be_destructor(self.signature) {
                    format_ident!("reenter_to_drop")
                } else {
                    format_ident!("reenter{passable}")
                };
                let base_case: Option<TokenStream> =
                    base_case.filter(|_| count.is_none() && captured.is_empty());
                let entry: Ident = format_ident!("tailwise_guard");
                let (inputs, unless) = (inputs(passed, base_case.is_some()), base_case.iter());
                let guard: TokenStream = quote!(#runtime::__stack::guard!(#entry #inputs, #reenter #(, unless #unless)*););
                (entry, guard)
            }
            Stack::AtOnce => {
                let (entry, inputs): (Ident, TokenStream) =
                    (format_ident!("tailwise_grow"), inputs(passed, false));
                let grown: TokenStream = quote!(#runtime::__stack::grown!(#entry #inputs););
                (entry, grown)
            }
        };
        let call: TokenStream =
            quote!(#entry(#(#names,)* move |#(#patterns),*| -> #returned #body));
        let call: TokenStream = own_results.around(runtime, call);
        set_contents(self.body, quote!(#declaration #call));
    }
}

/// The generics and parameters of the nested function that calls the body. It cannot name the outer
/// one's generics, so it is generic over each argument, but for the primitives that a base case reads.
fn inputs(passed: &[Parameter], has_base_case: bool) -> TokenStream {
    let mut generics: Vec<Ident> = Vec::new();
    let mut slots: Vec<TokenStream> = Vec::new();
    for (Parameter { name, kind, .. }, letter) in passed.iter().zip('A'..) {
        if has_base_case && is_primitive(kind) {
            slots.push(quote!(#name: #kind));
        } else {
            let generic: Ident = format_ident!("{letter}");
            let value: Ident = format_ident!("__{}", letter.to_ascii_lowercase());
            slots.push(quote!(#value: #generic));
            generics.push(generic);
        }
    }
    quote!(<#(#generics),*>(#(#slots),*))
}

/// A block that runs `prelude` and then `body`.
pub(super) fn after(prelude: TokenStream, body: &Block) -> TokenStream {
    if prelude.is_empty() {
        quote!(#body)
    } else {
        let body: TokenStream = as_body(body);
        quote!({ #prelude #body })
    }
}

/// The `impl` around the method is out of sight, so the runtime has the last word.
fn may_be_destructor(signature: &Signature) -> bool {
    signature.ident == "drop"
        && signature.inputs.len() == 1
        && (signature.receiver())
            .is_some_and(|it| matches!(it.kind, ReceiverKind::Reference(_, _, Some(_))))
}
