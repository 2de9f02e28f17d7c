//! The entry and the step of one function.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Block, FnArg, Ident, ItemFn, Path, ReturnType, Signature, Type, Visibility,
    parse_quote,
};

use super::body::{self, Body, Names};
use super::plan::{Plan, Treatment};
use super::{attributes, step_name, trait_impl};
use crate::Target;
use crate::analysis::shapes::{cfgs, is_unsafe, mentions, text};
use crate::analysis::{is_generic, without_lifetimes};
use crate::checks::bare_names::{self, Sibling};
use crate::checks::callee::{instance_name, own_path};
use crate::checks::{self, never_run};
use crate::emit::detached::{Parameter, capture_receiver, detach};
use crate::emit::{as_body, block_of, hygienic};
use crate::limit::Limit;

/// A member as it is emitted. One that is on no cycle has no step.
pub(super) struct Lowered {
    pub entry: ItemFn,
    pub step: Option<ItemFn>,
}

pub(super) fn lower(plan: &Plan<'_>, member: usize) -> Lowered {
    let mut function: ItemFn = plan.function(member).clone();
    let Body {
        block,
        declarations,
        checks,
        has_tail_calls,
    }: Body = body::rewrite(plan, member);
    *function.block = block;
    let Some(cycle) = plan.cycle_of(member) else {
        if !checks.is_empty() {
            let statements: TokenStream = checks::after_body(&function.block, &checks);
            *function.block = block_of(quote!(#declarations #statements));
        }
        return Lowered {
            entry: function,
            step: None,
        };
    };
    let parameters: Vec<Parameter> = detach(&mut function.sig);
    let parts: Parts<'_> = Parts {
        plan,
        member,
        cycle,
        function,
        parameters,
        declarations,
        checks,
        has_tail_calls,
    };
    Lowered {
        entry: parts.entry(),
        step: Some(parts.step()),
    }
}

/// The path of a step, up to its name.
pub(super) fn step_prefix(plan: &Plan<'_>) -> TokenStream {
    match plan.target {
        Target::Impl(block) if block.trait_.is_some() => trait_impl::steps_trait(block).prefix(),
        _ if plan.analysis.is_free() => TokenStream::new(),
        _ => quote!(Self::),
    }
}

/// The shadows for the groups of an annotated module. Each body imports them, which keeps a large group linear.
pub(super) fn shadow_modules(plan: &Plan<'_>) -> TokenStream {
    let module = |group: &Vec<usize>| {
        let (name, shadows): (Ident, TokenStream) =
            (shadow_module(plan, group), shadows(plan, group));
        quote!(mod #name { use super::*; #shadows })
    };
    plan.cycles
        .iter()
        .filter(|group| group.len() > 1)
        .map(module)
        .collect()
}

fn shadow_module(plan: &Plan<'_>, group: &[usize]) -> Ident {
    let first: &Ident = &plan.function(group[0]).sig.ident;
    format_ident!(
        "__shadows_of_{}_and_its_cycle",
        first,
        span = Span::call_site()
    )
}

fn shadows(plan: &Plan<'_>, cycle: &[usize]) -> TokenStream {
    let is_replaced = |caller: usize, call: &_| plan.treatment(caller, call) == Treatment::Step;
    bare_names::shadows(&plan.options.runtime, &plan.analysis, cycle, &is_replaced)
}

struct Parts<'a> {
    plan: &'a Plan<'a>,
    member: usize,
    cycle: usize,
    /// With its calls rewritten, and a plain name for each parameter.
    function: ItemFn,
    parameters: Vec<Parameter>,
    declarations: TokenStream,
    checks: TokenStream,
    has_tail_calls: bool,
}

impl Parts<'_> {
    fn entry(&self) -> ItemFn {
        let runtime: &Path = &self.plan.options.runtime;
        let run: Ident = hygienic("__run");
        let step: Signature = Signature {
            ident: self.step_name(),
            ..self.function.sig.clone()
        };
        let (prefix, name): (TokenStream, TokenStream) =
            (step_prefix(self.plan), instance_name(&step));
        let none_active: Option<TokenStream> = self.plan.options.limit.as_ref().map(|_| quote!(0,));
        let call: TokenStream = self.forward(
            quote!(#prefix #name),
            quote!(#none_active #runtime::__cps::first_caller!(#run)),
        );
        let check: Option<TokenStream> =
            trait_impl::refuse_inherent(self.plan, &self.function.sig, |function| {
                self.forward(quote!(#function), quote!())
            });
        let Sibling { uses, .. }: Sibling = self.plan.sibling();
        ItemFn {
            attrs: attributes::for_entry(&self.function.attrs),
            vis: self.function.vis.clone(),
            modifiers: self.function.modifiers.clone(),
            sig: without_mut_self(self.function.sig.clone()),
            block: Box::new(Block {
                brace_token: self.function.block.brace_token,
                ..block_of(quote!(#uses #check #runtime::__cps::start!(#run => #call)))
            }),
        }
    }

    fn step(&self) -> ItemFn {
        let runtime: &Path = &self.plan.options.runtime;
        let Names {
            arguments, active, ..
        }: Names = Names::new();
        let caller: Ident = hygienic("__caller");
        let output: Type = match &self.function.sig.output {
            ReturnType::Type(_, output) => (**output).clone(),
            ReturnType::Default => parse_quote!(()),
        };
        let mut sig: Signature = Signature {
            abi: None,
            ident: self.step_name(),
            output: ReturnType::Type(
                Default::default(),
                Box::new(Type::Verbatim(quote!(#runtime::__cps::Called<#output>))),
            ),
            ..self.function.sig.clone()
        };
        // One under `cfg` cannot stand in a tuple, so the frame captures it.
        let unconditional = self
            .parameters
            .iter()
            .filter(|parameter| !parameter.is_conditional());
        let mut sent: Vec<&Ident> = unconditional.map(|parameter| &parameter.name).collect();
        if self.plan.options.limit.is_some() {
            sig.inputs
                .push(parse_quote!(#active: ::core::primitive::usize));
            sent.push(&active);
        }
        sig.inputs
            .push(parse_quote!(#caller: #runtime::__cps::Caller));

        // Inlined, the stack's copy of the body is as fast as the plain function. Without the
        // optimiser, a second copy would only take stack, and time to compile.
        let has_features: bool = attributes::find(&self.function.attrs, "target_feature").is_some();
        let inline: Option<Attribute> = (!has_features)
            .then(|| parse_quote!(#[cfg_attr(not(debug_assertions), inline(always))]));
        let mut attrs: Vec<Attribute> = attributes::for_step(&self.function.attrs);
        attrs.extend(inline.clone());
        attrs.push(parse_quote! {
            #[allow(clippy::await_holding_lock, clippy::await_holding_refcell_ref, clippy::too_many_arguments)]
        });
        if attributes::find(&self.function.attrs, "deprecated").is_some() {
            attrs.push(parse_quote!(#[allow(deprecated)]));
        }
        // rustc does not see that a captured `self` is read by its destructor.
        if sig
            .receiver()
            .is_some_and(|receiver| receiver.mutability.is_some())
        {
            attrs.push(parse_quote!(#[allow(unused_assignments)]));
        }
        let name: String = self.function.sig.ident.unraw().to_string();
        let use_of_entry: Option<TokenStream> = self.use_of_entry();
        let frame: TokenStream = self.frame(&sent);
        let callees: Vec<Type> = self.outputs_of_callees();
        ItemFn {
            attrs,
            vis: Visibility::Inherited,
            modifiers: Default::default(),
            sig,
            block: Box::new(block_of(quote! {
                #use_of_entry
                #runtime::__cps::Function::<#output, (#(#callees,)*), _, _, _>::CALL(
                    #caller,
                    &#name,
                    (#(#sent,)*),
                    move |#arguments| { #inline async move { #frame } },
                )
            })),
        }
    }

    /// The other return types of the steps that this one calls, but for those that it may not be able to
    /// name. The runtime makes room for large ones.
    fn outputs_of_callees(&self) -> Vec<Type> {
        let mut seen: BTreeSet<String> = BTreeSet::from([text(&self.function.sig.output)]);
        let calls = self.plan.analysis.members[self.member].calls.iter();
        calls
            .filter(|call| self.plan.treatment(self.member, call) == Treatment::Step)
            .map(|call| self.plan.function(call.callee))
            .filter(|callee| seen.insert(text(&callee.sig.output)))
            .filter_map(output_for_others)
            .collect()
    }

    /// The statements of the future. The parameters are bound in order, so they drop as they would.
    fn frame(&self, sent: &[&Ident]) -> TokenStream {
        let runtime: &Path = &self.plan.options.runtime;
        let Names {
            arguments,
            frame,
            body,
            ..
        }: Names = Names::new();
        let shadows: TokenStream = match &self.plan.cycles[self.cycle][..] {
            _ if !self.plan.analysis.is_free() => TokenStream::new(),
            alone @ [_] => shadows(self.plan, alone),
            group => {
                let module: Ident = shadow_module(self.plan, group);
                quote!(use self::#module::*;)
            }
        };
        let receiver: Option<TokenStream> = capture_receiver(&self.function.sig);
        let declarations: &TokenStream = &self.declarations;
        let checks: Option<TokenStream> =
            (!self.checks.is_empty()).then(|| never_run(self.checks.clone()));
        let mut received: Vec<TokenStream> = sent.iter().map(ToTokens::to_token_stream).collect();
        let mut parameters: Vec<TokenStream> = Vec::new();
        // Binding them again would cost a debug build a copy of each.
        if self.parameters.iter().all(Parameter::is_plain) {
            for (name, parameter) in received.iter_mut().zip(&self.parameters) {
                *name = parameter.pattern.to_token_stream();
            }
        } else {
            parameters.extend(self.parameters.iter().map(Parameter::rebind));
        }
        let count: Option<TokenStream> = self.count();
        let block: TokenStream = as_body(&self.function.block);
        let start: TokenStream = quote! {
            #runtime::__cps::receive!(#arguments => (#(#received,)*), #frame);
            #receiver
            #(#parameters)*
            #count
        };
        let (run, borrowed): (TokenStream, Ident) = (
            quote!(#body: { #shadows return #block; }),
            hygienic("borrowed"),
        );
        let scope: TokenStream = match self.has_tail_calls {
            true => {
                quote!(#runtime::__checks::Borrowed::ends({ #start let #borrowed = #run; #checks #borrowed });)
            }
            false => quote!({ #start #run #checks }),
        };
        quote! {
            use #runtime::{__cps_caller, __cps_finish};
            #declarations
            #[allow(unreachable_code, clippy::diverging_sub_expression)]
            {
                #scope
                #runtime::__checks::unreachable_value()
            }
        }
    }

    fn count(&self) -> Option<TokenStream> {
        let runtime: &Path = &self.plan.options.runtime;
        let limit: &Limit = self.plan.options.limit.as_ref()?;
        let Names { active, .. }: Names = Names::new();
        let check: TokenStream = limit.check(runtime, quote!(#active));
        self.plan
            .counts(&self.function)
            .then(|| quote!(let #active = #active + 1; #check))
    }

    /// Keeps an entry that only its cycle used to call from being reported as dead code.
    fn use_of_entry(&self) -> Option<TokenStream> {
        if self.plan.cycles[self.cycle].len() == 1 {
            return None;
        }
        let path: TokenStream = own_path(self.plan.analysis.owner(), &self.function.sig)?;
        let call: TokenStream = self.forward(path, quote!());
        Some(never_run(quote!(let _ = #call;)))
    }

    /// A call of `path` with this function's parameters, and then `more`.
    fn forward(&self, path: TokenStream, more: TokenStream) -> TokenStream {
        let signature: &Signature = &self.function.sig;
        let arguments = signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
            FnArg::Typed(typed) => {
                let (conditions, name) = (cfgs(&typed.attrs), &typed.pat);
                quote!(#(#conditions)* #name)
            }
        });
        let call: TokenStream = quote!(#path(#(#arguments,)* #more));
        if is_unsafe(signature) {
            quote!(unsafe { #call })
        } else {
            call
        }
    }

    fn step_name(&self) -> Ident {
        step_name(&self.function.sig.ident, Span::call_site())
    }
}

/// The return type of `function`, if another function of its block can write it without an error or a warning.
fn output_for_others(function: &ItemFn) -> Option<Type> {
    let (ReturnType::Type(_, output), generics) = (&function.sig.output, &function.sig.generics)
    else {
        return None;
    };
    let output: Type = without_lifetimes((**output).clone());
    let is_its_own: bool = is_generic(&function.sig)
        || generics.where_clause.is_some()
        || (generics.lifetimes()).any(|it| mentions(&output, &it.lifetime.ident.to_string()))
        || !attributes::for_step(&function.attrs).is_empty()
        || attributes::find(&function.attrs, "deprecated").is_some();
    (!is_its_own).then_some(output)
}

/// The signature for a function that does not change `self`, or has no body.
pub(super) fn without_mut_self(mut signature: Signature) -> Signature {
    if let Some(FnArg::Receiver(receiver)) = signature.inputs.first_mut() {
        receiver.mutability = None;
    }
    signature
}
