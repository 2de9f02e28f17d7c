//! Two things that a free function's name must not hide: a call that the analysis cannot see, and a
//! function that is not free after all.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{ExprPath, Ident, ItemFn, Path};

use crate::analysis::shapes::cfgs;
use crate::analysis::{Analysis, Call, CallForm, Member, Owner};

/// Imports that take the names of `members` inside their bodies, so that a call in a `macro_rules!`,
/// say, fails to compile. A name that some call keeps, since it is not `is_replaced`, has none.
pub fn shadows(
    runtime: &Path,
    analysis: &Analysis,
    members: &[usize],
    is_replaced: &dyn Fn(usize, &Call) -> bool,
) -> TokenStream {
    let mut is_shadowed: Vec<bool> = vec![analysis.is_free(); analysis.members.len()];
    for &caller in members {
        for call in &analysis.members[caller].calls {
            is_shadowed[call.callee] &=
                call.form == CallForm::Qualified || (call.certain && is_replaced(caller, call));
        }
    }
    let shadow = |function: &ItemFn| -> TokenStream {
        let conditions = cfgs(&function.attrs);
        let mut name: Ident = function.sig.ident.clone();
        name.set_span(Span::call_site());
        // With more, a hidden call is still an error, in rustc's words.
        let hidden: Ident = format_ident!("call{}", function.sig.inputs.len().min(12));
        quote!(#(#conditions)* pub use #runtime::__checks::hidden::#hidden as #name;)
    };
    let shadowed = members.iter().filter(|&&member| is_shadowed[member]);
    shadowed
        .map(|&member| shadow(&analysis.members[member].function))
        .collect()
}

/// Proof that a lone function's calls do lead to where it stands.
///
/// In an `impl`, a bare name means some free namesake, and a `const fn` cannot ask at run time what a
/// path means. So an item is put beside the function, and named as the calls name the function.
#[derive(Default)]
pub struct Sibling {
    pub item: TokenStream,
    pub uses: TokenStream,
}

impl Sibling {
    /// `calls` are those that the lowering takes.
    pub fn of(analysis: &Analysis, calls: &[&Call]) -> Self {
        let member: &Member = &analysis.members[0];
        // The name is all that rustc's message will show.
        let name: Ident = format_ident!(
            "__IN_AN_IMPL_WRITE_Self_BEFORE_{}",
            member.name(),
            span = Span::call_site()
        );
        let at =
            |call: &Call| Ident::new(&name.to_string(), Span::call_site().located_at(call.span));
        let like = |call: &&Call| -> Option<ExprPath> {
            let mut path: ExprPath = call.path()?.clone();
            *path.path.segments.last_mut()? = at(call).into();
            Some(path)
        };
        let uses: TokenStream = match calls.first() {
            _ if !matches!(analysis.owner(), Owner::Unknown) => return Self::default(),
            Some(call) if analysis.is_free() => {
                let name: Ident = at(call);
                quote!(let () = #name;)
            }
            Some(_) if member.function.sig.constness.is_some() => {
                let paths = calls.iter().filter_map(like);
                quote!(#(let () = #paths;)*)
            }
            _ => return Self::default(),
        };
        Self {
            uses,
            item: quote!(const #name: () = ();),
        }
    }
}
