//! What makes rustc refuse a type that `deep::Drop` cannot guard. None of it runs.

use std::iter::repeat_n;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Generics, Ident, Path, WherePredicate};

use super::fields::{Field, Fields};
use crate::analysis::shapes::{is_primitive_name, mentions};
use crate::checks::expect_type;
use crate::emit::hygienic;
use crate::lower::derive::bounds::{bounded, implement_with};
use crate::lower::derive::shape::Shape;

/// How many types the runtime looks at, in a field such as `Option<Rc<RefCell<(A, B)>>>`.
const STEPS_FOR_POINTERS: usize = 8;

/// `fields` is `None` for a type whose leaf is known.
pub(super) fn items(shape: &Shape<'_>, fields: Option<&Fields<'_>>) -> TokenStream {
    let (runtime, owner): (&Path, TokenStream) = (&shape.runtime, shape.own_type());
    // What a type parameter brings is the business of the type that it stands for.
    let mut generics: Generics = bounded(
        shape,
        &quote!(
            ::core::marker::Unpin
                + ::core::panic::RefUnwindSafe
                + ::core::marker::Send
                + ::core::marker::Sync
        ),
    );
    // Clippy wants a function's bounds on one parameter in one place.
    let inline: Vec<WherePredicate> = (generics.type_params_mut())
        .filter(|it| it.colon_token.is_some())
        .map(|it| {
            let (name, bounds) = (&it.ident, std::mem::take(&mut it.bounds));
            syn::parse_quote!(#name: #bounds)
        })
        .collect();
    generics.make_where_clause().predicates.extend(inline);
    let (parameters, _, conditions) = generics.split_for_impl();
    let parameters: TokenStream = shape.without_self(parameters);
    let conditions: TokenStream = shape.without_self(conditions.map(|it| &it.predicates));
    let node: Ident = hygienic("__node");
    let is_movable: TokenStream = require(
        runtime,
        "require_movable",
        quote!(#node),
        shape.input.ident.span(),
    );
    let Some(fields) = fields else {
        return quote!(const _: () = { fn _check #parameters (#node: &#owner) where #conditions { #is_movable } };);
    };

    let asked: Vec<&Field> = fields
        .all()
        .filter(|field| is_asked(shape, field))
        .collect();
    let answers: Vec<Ident> = (asked.iter())
        .map(|field| hygienic(format!("{}_while_open", field.sort)))
        .collect();
    let (kinds, all) = (
        asked.iter().map(|it| &it.kind),
        fields.all().map(|it| &it.kind),
    );
    let opaque = asked.iter().map(|_| quote!(impl ::core::marker::Sized));
    let gate: TokenStream = quote!(#runtime::__stack::drop::Gate<'__gate, #owner, (#(#all,)*)>);
    let passage: TokenStream = quote!(#runtime::__stack::drop::Passage);
    let restated: Option<TokenStream> = (!asked.is_empty()).then(|| {
        let mut generics: Generics = shape.input.generics.clone();
        generics
            .make_where_clause()
            .predicates
            .push(syn::parse_quote! {
                for<'__gate> <#gate as #passage>::Behind: ::core::panic::RefUnwindSafe
            });
        implement_with(
            shape,
            &generics,
            &quote!(::core::panic::RefUnwindSafe),
            &quote!(),
        )
    });

    let while_open: Option<TokenStream> = restated.as_ref().map(|_| {
        quote! {
            fn _while_open #parameters (_: &#owner) -> (#(#opaque,)*) where #conditions {
                (#(#runtime::__stack::drop::unwind_safety::<#kinds>().answer(),)*)
            }
        }
    });
    let answering: Option<TokenStream> = restated
        .as_ref()
        .map(|_| quote!(let (#(#answers,)*) = _while_open(#node);));

    // A list of values with cells in them is too common to refuse. So where rustc cannot tell, a struct
    // with links is left to `cargo tailwise check`.
    let (if_unknown, leaf): (Ident, Ident) = (hygienic("__if_unknown"), hygienic("__has_leaf"));
    let guarded = (fields.all().filter(|_| !shape.is_enum())).map(|field| &field.sort);
    let plans = fields.plans(|field| {
        let sort: &Ident = &field.sort;
        match asked.iter().position(|other| other.sort == *sort) {
            Some(index) => {
                let answer: &Ident = &answers[index];
                quote!(#runtime::__stack::drop::way_back(#sort, #answer).may_stay(&#if_unknown))
            }
            None if names_owner(shape, field) => quote!(#runtime::__checks::Refused),
            None => quote!(#runtime::__checks::Passes),
        }
    });
    let verdicts = plans.zip(&shape.variants).map(|(plan, variant)| {
        require(
            runtime,
            "require_no_obstacle",
            quote!(#leaf.obstacle(#plan)),
            variant.name.span(),
        )
    });
    let no_pointers: TokenStream = refuse_pointers(shape, fields, &leaf);
    let (sorts, has_leaf): (TokenStream, TokenStream) = (fields.sorts(), fields.has_leaf());
    quote! {
        #restated
        const _: () = {
            #while_open
            fn _check #parameters (#node: &#owner)
            where
                for<'__gate> #gate: #passage<Behind = #runtime::__stack::drop::Closed>,
                #conditions
            {
                #is_movable
                #sorts
                let #leaf = #has_leaf;
                let #if_unknown = #runtime::__checks::Refused #(.or(#guarded.is_guarded()))*;
                #answering
                #(#verdicts)*
                #no_pointers
            }
        };
    }
}

/// Statements that refuse each field that may hold a raw pointer, if nodes move before their destructors run.
fn refuse_pointers(shape: &Shape<'_>, fields: &Fields<'_>, has_leaf: &Ident) -> TokenStream {
    let mut suspects = fields
        .all()
        .filter(|field| !is_plain(shape, field))
        .peekable();
    if shape.may_move || suspects.peek().is_none() {
        return TokenStream::new();
    }
    let (runtime, owner): (&Path, TokenStream) = (&shape.runtime, shape.own_type());
    let (passes, unseen): (TokenStream, Ident) = (
        quote!(#runtime::__checks::Passes),
        hygienic("no_move_is_seen"),
    );
    let (plans, sorts) = (
        fields.plans(|_| passes.clone()),
        fields.all().map(|field| &field.sort),
    );
    let message: &str = "`deep::Drop` moves the nodes of this type before it drops them, and this field may hold a \
        raw pointer into one, since it is neither `Send` nor `Sync`\n\
        help: to drop in place, supply a value with no children, as in `#[deep(leaf = EXPR)]` below the derive, or \
        remove the derive and wrap the recursive field in `tailwise::Deep`\n\
        help: if no destructor follows a pointer into a node, say so with `#[deep(may_move)]`";
    let refusals = suspects.map(
        |Field {
             kind, sort, span, ..
         }| {
            let steps = repeat_n(quote!(.inside()), STEPS_FOR_POINTERS);
            let search: TokenStream =
                quote!(#runtime::__stack::drop::pointers::<#owner, #kind>() #(#steps)* .verdict());
            expect_type(
                passes.clone(),
                quote!(#unseen.or(#sort.is_link()).or(#search)),
                *span,
                message,
            )
        },
    );
    quote! {
        let #unseen = #has_leaf.or(#passes #(.and(#plans.in_place()))*).or(#passes #(.and(#sorts.is_quiet()))*);
        #(#refusals)*
    }
}

/// A statement that calls one of the runtime's checks, whose error appears at `span`.
fn require(runtime: &Path, check: &str, value: TokenStream, span: Span) -> TokenStream {
    let check: Ident = Ident::new(check, Span::call_site());
    let checked: TokenStream = quote_spanned!(span=> __checked);
    quote!({ let #checked = #value; #runtime::__stack::drop::#check(#checked); })
}

fn names_owner(shape: &Shape<'_>, field: &Field) -> bool {
    mentions(&field.kind, &shape.input.ident.to_string())
}

/// Whether it takes rustc to tell if the field leads back to the type.
fn is_asked(shape: &Shape<'_>, field: &Field) -> bool {
    !(is_plain(shape, field) || names_owner(shape, field))
}

/// Whether the field is a primitive or a type parameter.
fn is_plain(shape: &Shape<'_>, field: &Field) -> bool {
    let name: String = field.kind.to_string();
    let is_parameter: bool = (shape.input.generics.type_params()).any(|it| it.ident == name);
    is_parameter || is_primitive_name(&name)
}
