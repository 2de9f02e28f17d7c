//! Whether the function that a call names is the member. Each function has a type of its own, for each
//! of its instances, so rustc can compare two.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, Ident, Path, Signature, parse_quote};

use super::{Callees, Instances, Naming, Parameters};
use crate::analysis::shapes::{is_unsafe, mentions};
use crate::analysis::{Call, CallForm, Owner, generic_names, infers_from_result, is_generic};
use crate::checks::never_run;
use crate::emit::hygienic;

/// The runtime can compare signatures of up to this many parameters.
const MOST_COMPARED_PARAMETERS: usize = 12;

impl Callees<'_> {
    /// A witness of the function that `call` names, unless that is sure to be the member or cannot be
    /// asked. Also says whether the witness is tied in `expr`, which is the call or a copy.
    pub(super) fn function(&mut self, call: &Call, expr: &mut Expr) -> (Option<TokenStream>, bool) {
        let callee: &Signature = self.analysis.callee(call);
        let (name, function): (TokenStream, Ident) = (instance_name(callee), hygienic("function"));
        let witness: Ident = match self.naming(call) {
            Naming::Member => return (None, false),
            _ if !self.can_name_instance(call) => return (None, false),
            Naming::Written => {
                let witness: Ident = self.declare("callee", call);
                let path: &mut Expr = match expr {
                    Expr::Call(call) => &mut call.func,
                    value => value,
                };
                let tie: TokenStream = never_run(quote!(#witness.tie(&#function);));
                *path = parse_quote!(({ let #function = #path; #tie #function }));
                return (Some(witness.into_token_stream()), true);
            }
            Naming::OfSelf if self.leaves_generics_unsaid(call) => {
                let (witness, name): (Ident, &Ident) =
                    (self.declare("callee", call), &callee.ident);
                let (unpack, arguments): Parameters = self.parameters(call).unwrap_or_default();
                let tie: TokenStream =
                    quote!(let #function = Self::#name; #witness.tie(&#function););
                self.declare_tie(
                    call,
                    quote!(#tie #unpack return #function(#(#arguments),*);),
                );
                witness
            }
            Naming::OfSelf => self.declare_function("callee", call, quote!(Self::#name)),
        };
        (Some(witness.into_token_stream()), false)
    }

    /// The route that says whether `function` is the member, if some path is sure to mean that.
    pub(super) fn is_member(&mut self, call: &Call, function: &TokenStream) -> Option<TokenStream> {
        let signature: &Signature = self.analysis.callee(call);
        let path: TokenStream = own_path(&self.owner, signature)
            .or_else(|| self.analysis.is_free().then(|| instance_name(signature)))?;
        let own: Ident = self.declare_function("own", call, path);
        Some(same(self.runtime, function, &own))
    }

    /// A lone method may be a trait's, and then no path is sure to mean it. The route says whether
    /// `function` has its parameters, and the variable whether it has its name. A `const fn` cannot ask
    /// for that, and has an [item beside it](crate::checks::bare_names::Sibling).
    pub(super) fn is_caller(
        &mut self,
        call: &Call,
        function: &TokenStream,
    ) -> (TokenStream, Option<Ident>) {
        let (runtime, cfgs): (&Path, &[Attribute]) = (self.runtime, &call.cfgs);
        let signature: &Signature = self.analysis.callee(call);
        let mut route: TokenStream = quote!(#runtime::__checks::Recursive);
        if signature.constness.is_some() {
            return (route, None);
        }
        if !is_unsafe(signature) && signature.inputs.len() <= MOST_COMPARED_PARAMETERS {
            let witness: Ident = self.declare("parameters", call);
            let (unpack, arguments): Parameters = self.parameters(call).unwrap_or_default();
            self.declare_tie(call, quote!(#unpack #witness.tie(&(#(#arguments,)*));));
            route = quote!(#runtime::__checks::accepts(#function, #witness).look().route());
        }
        let is_own: Ident = hygienic(format!("__is_own_{}", call.index));
        self.declarations.extend(
            quote!(#(#cfgs)* let #is_own = #runtime::__checks::is_caller(#function, || ());),
        );
        (route, Some(is_own))
    }

    /// Whether the member's generic arguments can be written, or inferred, where the call stands.
    pub(super) fn can_name_instance(&self, call: &Call) -> bool {
        let callee: &Signature = self.analysis.callee(call);
        let is_running: bool = matches!(self.instances, Instances::Running(_))
            && call.callee == self.caller
            && !mentions(&callee.inputs, "impl");
        is_running || !is_generic(callee) || self.parameters(call).is_some()
    }

    /// Whether `self.name(…)` gives no generic arguments, though the parameters do not show them all.
    /// Then the result does, or the call is to an inherent namesake that takes none.
    fn leaves_generics_unsaid(&self, call: &Call) -> bool {
        let callee: &Signature = self.analysis.callee(call);
        matches!(&call.expr, Expr::MethodCall(method) if method.turbofish.is_none())
            && call.form == CallForm::SelfMethod
            && callee.asyncness.is_none()
            && !is_unsafe(callee)
            && self.parameters(call).is_some()
            && infers_from_result(callee)
    }

    fn parameters(&self, call: &Call) -> Option<Parameters> {
        match self.instances {
            Instances::Any => None,
            Instances::Running(of) => of(call.callee),
        }
    }

    fn declare_function(&mut self, role: &str, call: &Call, path: TokenStream) -> Ident {
        let witness: Ident = self.declare(role, call);
        let (signature, parameters): (&Signature, Option<Parameters>) =
            (self.analysis.callee(call), self.parameters(call));
        self.declare_tie(
            call,
            tie_function(&witness, path, signature, &parameters.unwrap_or_default()),
        );
        witness
    }

    fn declare_tie(&mut self, call: &Call, statements: TokenStream) {
        let (cfgs, tie): (&[Attribute], TokenStream) = (&call.cfgs, never_run(statements));
        self.declarations.extend(quote!(#(#cfgs)* #tie));
    }
}

/// Ties `witness` to the function at `path`. Only a call can give it the types of `impl Trait` parameters.
pub fn tie_function(
    witness: &Ident,
    path: TokenStream,
    signature: &Signature,
    parameters: &Parameters,
) -> TokenStream {
    let (function, (unpack, arguments)): (Ident, &Parameters) = (hygienic("function"), parameters);
    let typing: Option<TokenStream> = mentions(&signature.inputs, "impl").then(|| {
        let safety: Option<TokenStream> = is_unsafe(signature).then(|| quote!(unsafe));
        quote!(#unpack let _ = #safety { #function(#(#arguments),*) };)
    });
    quote!(let #function = #path; #typing #witness.tie(&#function);)
}

/// The route that says whether two witnesses are of one type.
pub(super) fn same(runtime: &Path, first: &dyn ToTokens, second: &dyn ToTokens) -> TokenStream {
    quote!(#runtime::__checks::same(#first, #second).look().route())
}

/// The route that says whether two values are one function.
pub fn same_values(runtime: &Path, first: &dyn ToTokens, second: &dyn ToTokens) -> TokenStream {
    let witness = |value: &dyn ToTokens| quote!(#runtime::__checks::Witness::of(&#value));
    same(runtime, &witness(first), &witness(second))
}

/// The path that means the member `signature` and no namesake, at its own generic arguments.
/// A lone method has none: it may be a trait's, and `Self::name` an inherent one.
pub fn own_path(owner: &Owner, signature: &Signature) -> Option<TokenStream> {
    let name: TokenStream = instance_name(signature);
    match owner {
        Owner::Module => Some(quote!(self::#name)),
        Owner::Inherent | Owner::Trait => Some(quote!(Self::#name)),
        Owner::TraitImpl(implemented) => Some(quote!(<Self as #implemented>::#name)),
        Owner::Associated | Owner::Unknown => None,
    }
}

/// `name::<T, N>`, for a function with those generic parameters.
pub fn instance_name(signature: &Signature) -> TokenStream {
    let name: &Ident = &signature.ident;
    let generics: Vec<&Ident> = generic_names(signature).collect();
    if generics.is_empty() {
        quote!(#name)
    } else {
        quote!(#name::<#(#generics),*>)
    }
}
