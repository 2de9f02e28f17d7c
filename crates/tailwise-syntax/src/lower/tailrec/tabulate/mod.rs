//! `#[tailrec(tabulate)]`: a recurrence is computed upwards from its base cases.
//!
//! The body becomes a closure of `n` and a window of earlier values, and `fib(n - 2)` reads the
//! window. The runtime runs it for just the arguments that the plain function would reach. To know
//! those, the base cases must be one range at the bottom, and every other run must make every call.

mod bases;
mod calls;
mod effects;
mod sharing;
mod steady;

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, Error, Expr, FnArg, Ident, ItemFn, Path, ReturnType, Signature, parse_quote};

use super::{refusal, support};
use crate::analysis::shapes::{self, bare, has_attribute};
use crate::analysis::{Analysis, Call, CallForm, Member, Owner, Rewriter, whole_binding};
use crate::checks::bare_names::Sibling;
use crate::checks::{callee, never_run};
use crate::emit::{block_of, hygienic, in_place_of};
use bases::Bases;

pub struct Recurrence {
    /// The parameter that counts down.
    counter: Ident,
    last_base: i128,
    /// The greatest common divisor of the offsets.
    stride: usize,
    /// By call: how many strides below the counter its argument is.
    offsets: Vec<usize>,
}

/// What cannot be proved, and where.
struct Unproved(TokenStream, String);

impl Unproved {
    fn at(tokens: impl ToTokens, reason: impl Into<String>) -> Self {
        Self(tokens.into_token_stream(), reason.into())
    }
}

impl Recurrence {
    pub fn plan(analysis: &Analysis) -> syn::Result<Self> {
        let member: &Member = &analysis.members[0];
        if member.calls.is_empty() {
            return Err(Error::new(
                member.name().span(),
                refusal::no_recursion(member),
            ));
        }
        Self::prove(analysis).map_err(|Unproved(tokens, reason)| {
            let help: &str = refusal::any_recursion(member);
            Error::new_spanned(
                tokens,
                format_args!("`tabulate` cannot take this function: {reason}\nhelp: {help}"),
            )
        })
    }

    fn prove(analysis: &Analysis) -> Result<Self, Unproved> {
        let member: &Member = &analysis.members[0];
        validate_signature(&member.function)?;
        effects::refuse(&member.function)?;
        let position: usize = calls::counter_position(member)?;
        let FnArg::Typed(parameter) = &member.function.sig.inputs[position] else {
            return Err(Unproved::at(
                member.name(),
                "the recurrence must be on a parameter other than `self`",
            ));
        };
        let counter: &Ident = whole_binding(&parameter.pat)
            .map(|(name, _)| name)
            .ok_or_else(|| {
                Unproved::at(
                    &parameter.pat,
                    "the parameter that counts down needs a plain name",
                )
            })?;
        let bases: Bases = Bases::of(analysis, counter)?;
        let offsets: Vec<usize> = member
            .calls
            .iter()
            .map(|call| calls::offset(member, call, position, &bases))
            .collect::<Result<_, _>>()?;
        let largest: usize = offsets.iter().copied().max().unwrap_or(1);
        let ty: String = shapes::text(&parameter.ty);
        let is_unsigned: bool = ty.starts_with('u') && shapes::INTEGERS.contains(&ty.as_str());
        let last_base: i128 = bases
            .last_covering(largest, is_unsigned)
            .map_err(|reason| Unproved::at(counter, reason))?;
        let stride: usize = offsets.iter().copied().fold(0, greatest_common_divisor);
        let offsets: Vec<usize> = offsets.iter().map(|offset| offset / stride).collect();
        Ok(Self {
            counter: counter.clone(),
            last_base,
            stride,
            offsets,
        })
    }

    pub fn emit(&self, analysis: &Analysis, runtime: &Path) -> TokenStream {
        let member: &Member = &analysis.members[0];
        let mut function: ItemFn = member.function.clone();
        let support: TokenStream = support(runtime);
        let proof: Option<TokenStream> = proof_of_recursion(analysis, &support);
        let mut reader: WindowReads<'_> = WindowReads {
            recurrence: self,
            support: &support,
            needs_fallback: proof.is_some(),
        };
        let mut body: Block = analysis.rewrite(0, &mut reader);
        sharing::insert_checks(&support, &member.function, &mut body);
        let result: Ident = hygienic("result");
        let result_check: TokenStream = sharing::check_result(&support, &function.sig, &result);
        let (counter, window, is_own): (&Ident, Ident, Ident) =
            (&self.counter, hygienic("earlier"), hygienic("is_own"));
        let output: Option<&ReturnType> =
            Some(&function.sig.output).filter(|output| !shapes::mentions(output, "impl"));
        let (last_base, stride): (Literal, usize) =
            (Literal::i128_unsuffixed(self.last_base), self.stride);
        let (offsets, skipped): (&[usize], Vec<usize>) = (&self.offsets, self.skipped());
        let width: usize = offsets.iter().copied().max().unwrap_or(1);
        let proof: TokenStream = proof.unwrap_or_else(|| quote!(let #is_own = true;));
        // A debug build would give each inlined copy of the body its own room in the frame.
        let inline: TokenStream = quote!(#[cfg_attr(not(debug_assertions), inline(always))]);
        let Sibling { item, uses } =
            Sibling::of(analysis, &Vec::from_iter(&analysis.members[0].calls));
        *function.block = block_of(quote! {
            #uses
            #proof
            let #result = #support::Recurrence::<#width> {
                last_base: #last_base,
                stride: #stride,
                offsets: &[#(#offsets),*],
                skipped: &[#(#skipped),*],
                is_recursive: #is_own,
            }
            .tabulate(#counter, #inline |#counter, #window| #output #body);
            #result_check
            #result
        });
        quote!(#function #item)
    }

    /// The distances, in strides, that no sum of offsets has. They are all below the square of the largest.
    fn skipped(&self) -> Vec<usize> {
        let width: usize = self.offsets.iter().copied().max().unwrap_or(1);
        let mut reached: Vec<bool> = vec![true];
        for distance in 1..width * width {
            reached.push(
                self.offsets
                    .iter()
                    .any(|&offset| offset <= distance && reached[distance - offset]),
            );
        }
        (0..reached.len())
            .filter(|&distance| !reached[distance])
            .collect()
    }
}

fn greatest_common_divisor(mut a: usize, mut b: usize) -> usize {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn validate_signature(function: &ItemFn) -> Result<(), Unproved> {
    let signature: &Signature = &function.sig;
    if signature.constness.is_some()
        || signature.asyncness.is_some()
        || has_attribute(&function.attrs, "track_caller")
    {
        return Err(Unproved::at(
            &signature.ident,
            "it is `const`, `async` or `#[track_caller]`, and its body has to run in a closure",
        ));
    }
    match signature
        .inputs
        .iter()
        .find(|input| shapes::mentions(input, "mut") || shapes::mentions(input, "FnMut"))
    {
        Some(input) => Err(Unproved::at(
            input,
            "this parameter can change, so one argument need not have one result",
        )),
        None => Ok(()),
    }
}

/// Statements that set `is_own`, where the calls may go to a namesake. They are then made as written.
fn proof_of_recursion(analysis: &Analysis, support: &TokenStream) -> Option<TokenStream> {
    let member: &Member = &analysis.members[0];
    let signature: &Signature = &member.function.sig;
    let name: TokenStream = callee::instance_name(signature);
    let path_of = |call: &Call| -> Option<TokenStream> {
        match &call.expr {
            Expr::Call(written) if call.form == CallForm::Qualified => {
                let Expr::Path(mut path) = bare(&written.func).clone() else {
                    return None;
                };
                *path.path.segments.last_mut()? = parse_quote!(#name);
                Some(path.into_token_stream())
            }
            _ => matches!(analysis.owner(), Owner::Associated).then(|| quote!(Self::#name)),
        }
    };
    let arguments: Vec<TokenStream> = signature
        .inputs
        .iter()
        .map(|input| match input {
            FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
            FnArg::Typed(typed) => typed.pat.to_token_stream(),
        })
        .collect();
    let (witness, parameters): (Ident, callee::Parameters) =
        (hygienic("callee"), (TokenStream::new(), arguments));
    let proofs: Vec<TokenStream> = member.calls.iter().filter_map(path_of).map(|path| {
        let tie: TokenStream = never_run(callee::tie_function(&witness, path, signature, &parameters));
        quote!(({ let #witness = #support::Witness::NEW; #tie #support::is_caller(#witness, || ()) }))
    }).collect();
    let is_own: Ident = hygienic("is_own");
    (!proofs.is_empty()).then(|| quote!(let #is_own = #(#proofs)&&*;))
}

struct WindowReads<'a> {
    recurrence: &'a Recurrence,
    support: &'a TokenStream,
    needs_fallback: bool,
}

impl Rewriter for WindowReads<'_> {
    fn call(&mut self, call: &Call, expr: &mut Expr) {
        let (support, window, is_own): (&TokenStream, Ident, Ident) =
            (self.support, hygienic("earlier"), hygienic("is_own"));
        let offset: usize = self.recurrence.offsets[call.index];
        // The arguments are still named, so that rustc does not report their variables as unused.
        let variables = call.arguments().into_iter().filter_map(calls::variable_of);
        let mention: TokenStream = quote!(#(let _ = &#variables;)*);
        let read: TokenStream = quote!(#support::earlier(#window, { #mention #offset }));
        let value: TokenStream = match self.needs_fallback {
            true => quote!(if #is_own { #read } else { #expr }),
            false => read,
        };
        *expr = in_place_of(&call.expr, value);
    }
}
