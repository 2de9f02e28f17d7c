//! `#[handler]` and `jump!`: a tail call to any function with the caller's signature.
//!
//! ```text
//! #[handler(machine.landing)]                     fn add(machine: &mut Machine, text: String) -> Next<'_> {
//! fn add(machine: &mut Machine, text: String)         let call = 'jump: {
//!     -> Next<'_> {                                       let text = text;
//!     jump!(next(machine, text + "a"))                    return { break 'jump Call2(next, machine, text + "a") };
//! }                                                   };
//!                                                     if has_room(&mut call.1.landing) {
//!                                                         return tailwise_jump(call.0, call.1, call.2);
//!                                                     }
//!                                                     tailwise_park(call, |call| &mut call.1.landing)
//!                                                 }
//! ```
//!
//! The parameters move into the block, so all that the handler holds is dropped before either call. A label cannot be
//! named from another macro, but a macro can. So the block declares one that `jump!` expands to.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, FnArg, Ident, Index, Lifetime, Path, ReceiverKind, Signature, Token,
    Type, Visibility, parse_quote,
};

use crate::analysis::shapes::{self, has_attribute, is_unsafe};
use crate::emit::{hygienic, parameters};
use crate::errors::Errors;

/// Where a function lacks the attribute, rustc says that it cannot find this macro.
const JUMP: &str = "jump_outside_a_function_with_the_handler_attribute";

/// The runtime has a struct for a call with each number of arguments up to this.
const MOST_PARAMETERS: usize = 16;

/// A function whose body is left as tokens: an interpreter has hundreds, and nothing in one needs rewriting.
struct Handler {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    signature: Signature,
    body: Group,
}

/// The place that the attribute names.
struct Landing {
    /// The position of the parameter that it starts at.
    parameter: usize,
    /// What follows that name.
    path: TokenStream,
}

pub(crate) fn lower(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let Handler {
        attributes,
        visibility,
        mut signature,
        body,
    } = Handler::parse.parse2(item)?;
    let (place, runtime): (Expr, Path) = parse_options.parse2(options)?;
    refuse(&attributes, &signature)?;
    let landing: Landing = Landing::of(&place, &signature)?;
    let types: Vec<TokenStream> = signature.inputs.iter().map(type_of).collect();
    let primitives: TokenStream = confirm_primitives(&signature);
    let bindings: TokenStream = signature
        .inputs
        .iter_mut()
        .enumerate()
        .filter_map(rebind)
        .collect();

    let (call, label): (Ident, Lifetime) =
        (hygienic("call"), Lifetime::new("'jump", Span::mixed_site()));
    // The callee is the call's first field.
    let fields = (0..=types.len()).map(Index::from);
    let (own, path): (Index, &TokenStream) = ((landing.parameter + 1).into(), &landing.path);
    let landing: TokenStream = quote!(&mut (*#call.#own) #path);

    let (jump, abi): (Ident, _) = (format_ident!("{JUMP}"), &signature.abi);
    let safety: Option<TokenStream> = is_unsafe(&signature).then(|| quote!(unsafe));
    // The callee of an `unsafe fn` is one too, so its `jump!` needs an `unsafe` block as any call would.
    let unsafe_operation: Option<TokenStream> = safety
        .as_ref()
        .map(|_| quote!(if false { #runtime::__jump::is_unsafe() }));
    let inferred = types.iter().map(|_| quote!(_));
    let name: Ident = format_ident!("Call{}", types.len());
    let constructor: TokenStream =
        quote!(#runtime::__jump::#name::<#safety #abi fn(#(#inferred),*) -> _, #(#types),*>);
    let (nested, module): (TokenStream, TokenStream) = ways_to_call(&runtime, &signature, &name);
    Ok(quote! {
        #(#attributes)* #visibility #signature {
            let mut #call: #constructor = #label: {
                macro_rules! #jump {
                    ($call:tt) => {{ #unsafe_operation break #label #constructor $call }};
                }
                // These spare a body that always jumps, or never does, a warning of unreachable code.
                if false {
                    break #label #runtime::__jump::never();
                }
                #primitives
                #bindings
                return if true { #[allow(unused_braces)] #body } else { #runtime::__jump::never() };
            };
            #nested
            if #runtime::__jump::has_room(#landing) {
                return #safety { #module tailwise_jump(#(#call.#fields),*) };
            }
            #safety { #module tailwise_park(#call, |#call| #landing) }
        }
    })
}

/// The items that define `tailwise_jump` and `tailwise_park` for callees like this, and the path that leads to them.
fn ways_to_call(runtime: &Path, signature: &Signature, call: &Ident) -> (TokenStream, TokenStream) {
    let count: usize = signature.inputs.len();
    let Some(abi) = &signature.abi else {
        let module: Ident = match is_unsafe(signature) {
            true => format_ident!("unsafe_{count}"),
            false => format_ident!("safe_{count}"),
        };
        return (TokenStream::new(), quote!(#runtime::__jump::#module::));
    };
    let safety: Option<TokenStream> = is_unsafe(signature).then(|| quote!(unsafe));
    let arguments = (0..count).flat_map(|it| {
        [
            format_ident!("Argument{it}"),
            parameters::whole_argument(it),
        ]
    });
    (
        quote!(#runtime::__tailwise_jumps!([#safety] [#abi] #call #(#arguments)*);),
        TokenStream::new(),
    )
}

/// What `jump!(callee(arguments))` expands to.
pub(crate) fn jump(call: TokenStream) -> syn::Result<TokenStream> {
    let call: Expr = syn::parse2(call)?;
    let Expr::Call(call) = shapes::bare(&call) else {
        let message: &str = "`jump!` takes a call of a function or a pointer, as in `jump!(next(machine))`; write a method \
            as `Self::name(self)`, and a field as `(self.next)(self)`";
        return Err(Error::new_spanned(call, message));
    };
    let (jump, callee, arguments) = (
        Ident::new(JUMP, call.span()),
        shapes::bare(&call.func),
        call.args.iter(),
    );
    Ok(quote_spanned!(call.paren_token.span=> #jump!((#callee, #(#arguments),*))))
}

/// Stands in for the macro in a function that is refused, so that no second error follows.
pub(crate) fn with_stand_in(item: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = item.into_iter().collect();
    if let Some(TokenTree::Group(body)) = tokens
        .last_mut()
        .filter(|it| matches!(it, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace))
    {
        let jump: Ident = format_ident!("{JUMP}");
        *body = Group::new(
            Delimiter::Brace,
            quote!(macro_rules! #jump { ($call:tt) => {{ let _ = $call; loop {} }} } #body),
        );
    }
    tokens.into_iter().collect()
}

impl Handler {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (attributes, visibility): (Vec<Attribute>, Visibility) =
            (input.call(Attribute::parse_outer)?, input.parse()?);
        let only_functions =
            |error: Error| Error::new(error.span(), "`#[handler]` goes on a function with a body");
        let signature: Signature = input.parse().map_err(only_functions)?;
        match input.parse()? {
            TokenTree::Group(body) => Ok(Self {
                attributes,
                visibility,
                signature,
                body,
            }),
            other => Err(only_functions(Error::new_spanned(other, ""))),
        }
    }
}

impl Landing {
    fn of(place: &Expr, signature: &Signature) -> syn::Result<Self> {
        let mut tokens = shapes::bare(place).to_token_stream().into_iter();
        let first: String = tokens.next().map(|it| it.to_string()).unwrap_or_default();
        let is_named = |input: &FnArg| match input {
            FnArg::Receiver(_) => first == "self",
            FnArg::Typed(typed) => shapes::variable_of(&typed.pat).is_some_and(|it| *it == first),
        };
        let message: &str = "this must start with a `&mut` parameter, and lead to a `tailwise::Landing`, as `machine.landing` does";
        let parameter: usize = signature
            .inputs
            .iter()
            .position(is_named)
            .ok_or_else(|| Error::new_spanned(place, message))?;
        Ok(Self {
            parameter,
            path: tokens.collect(),
        })
    }
}

fn parse_options(input: ParseStream<'_>) -> syn::Result<(Expr, Path)> {
    if input.is_empty() {
        return Err(input.error(
            "name the `tailwise::Landing` that the handlers share, as in `#[handler(machine.landing)]`: a field behind a `&mut` parameter, or such a parameter",
        ));
    }
    let (place, mut runtime): (Expr, Path) = (input.parse()?, parse_quote!(::tailwise));
    if input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        input.parse::<Token![crate]>().map_err(|it| {
            Error::new(
                it.span(),
                "unknown option: `#[handler]` takes its landing, and `crate = path`",
            )
        })?;
        input.parse::<Token![=]>()?;
        runtime = input.call(Path::parse_mod_style)?;
        input.parse::<Option<Token![,]>>()?;
    }
    Ok((place, runtime))
}

/// A handler is called through a pointer of its own type, which these would not fit.
fn refuse(attributes: &[Attribute], signature: &Signature) -> syn::Result<()> {
    let mut errors: Errors = Errors::default();
    let mut refuse = |tokens: &dyn ToTokens, problem: &str| {
        errors.add(Error::new_spanned(tokens, format!("a handler {problem}")))
    };
    signature.constness.iter().for_each(|it| {
        refuse(
            it,
            "cannot be `const`, since it calls a pointer; use `#[tailrec]`",
        )
    });
    signature.asyncness.iter().for_each(|it| {
        refuse(
            it,
            "cannot be `async`; end the chain with a result that says what to await",
        )
    });
    signature
        .variadic
        .iter()
        .for_each(|it| refuse(it, "cannot be variadic"));
    if signature.inputs.len() > MOST_PARAMETERS {
        refuse(
            &signature.inputs,
            &format!("takes at most {MOST_PARAMETERS} parameters; move some into its state"),
        );
    }
    if has_attribute(attributes, "track_caller") {
        refuse(
            &signature.ident,
            "cannot be `#[track_caller]`, since a call through a pointer passes no location",
        );
    }
    if shapes::returns_unit(signature) {
        refuse(
            &signature.ident,
            "returns a `tailwise::Next<'_, T>`, and ends a run with `Next::done(value)`",
        );
    }
    for input in &signature.inputs {
        match input {
            FnArg::Receiver(receiver) if !type_of(input).to_string().starts_with('&') => refuse(
                receiver,
                "takes `self` only by reference; give the parameter another name",
            ),
            FnArg::Typed(typed) if shapes::mentions(&typed.ty, "impl") => refuse(
                &typed.ty,
                "cannot take `impl Trait`; name the type parameter",
            ),
            FnArg::Typed(typed) if has_attribute(&typed.attrs, "cfg") => refuse(
                &typed.pat,
                "cannot have a parameter under `cfg`; put that on the function",
            ),
            _ => {}
        }
    }
    errors.finish()
}

fn type_of(input: &FnArg) -> TokenStream {
    match input {
        FnArg::Typed(typed) => typed.ty.to_token_stream(),
        FnArg::Receiver(receiver) => match &receiver.kind {
            ReceiverKind::Reference(_, lifetime, mutability) => quote!(&#lifetime #mutability Self),
            ReceiverKind::Typed(_, of_type) => of_type.to_token_stream(),
            _ => quote!(Self),
        },
    }
}

/// Statements that fail to compile if a parameter's `u64` or the like is a type of the user's own.
fn confirm_primitives(signature: &Signature) -> TokenStream {
    let names: BTreeSet<&Ident> = (signature.inputs.iter())
        .filter_map(|input| match input {
            FnArg::Typed(typed) => shapes::primitive(&typed.ty),
            FnArg::Receiver(_) => None,
        })
        .collect();
    let confirm = |name: &Ident| quote!(let _: ::core::marker::PhantomData<#name> = ::core::marker::PhantomData::<::core::primitive::#name>;);
    names.into_iter().map(confirm).collect()
}

/// Gives a parameter a plain name, and returns the statements that move it into its pattern.
fn rebind((position, input): (usize, &mut FnArg)) -> Option<TokenStream> {
    let FnArg::Typed(typed) = input else {
        return None;
    };
    // These have nothing to drop, and a debug build would copy each.
    if shapes::variable_of(&typed.pat).is_some()
        && (shapes::is_primitive(&typed.ty)
            || matches!(
                shapes::bare_type(&typed.ty),
                Type::Reference(_) | Type::Ptr(_) | Type::FnPtr(_)
            ))
    {
        return None;
    }
    let name: Ident = (shapes::variable_of(&typed.pat).cloned())
        .unwrap_or_else(|| parameters::whole_argument(position));
    let statements: TokenStream = parameters::rebind(
        position,
        &FnArg::Typed(typed.clone()),
        name.to_token_stream(),
    );
    (typed.attrs, *typed.pat) = (Vec::new(), parse_quote!(#name));
    Some(statements)
}
