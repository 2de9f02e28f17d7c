//! Writes the impl of a trait for a stand-in.

use std::collections::BTreeSet;

use rustdoc_types::{Function, Generics, ItemEnum, Type};

use super::bounds::{has_opaque, is_written, predicates, type_parameters};
use super::callbacks::{callback, last_name};
use super::solver::StandInImpl;
use super::source::{Bounded, OWN, Writer, listed, unknown_call};
use super::spelling::{self, Elided, Scope, Speller};

impl Writer<'_> {
    pub fn stand_in_impl(&mut self, block: &StandInImpl) -> Option<Vec<String>> {
        let header: String = format!("{} for {}", block.of_trait, block.subject);
        let lifetimes: BTreeSet<&str> = spelling::lifetimes(&header);
        let declared = &block.declaration.item;
        let safety: &str = if declared.is_unsafe { "unsafe " } else { "" };
        let mut lines: Vec<String> =
            vec![format!("{safety}impl<{}> {header} {{", listed(&lifetimes))];
        let mut nothing: () = ();
        let mut speller: Speller<'_> = Speller::new(self.crates, &mut nothing, Elided::Kept);
        for (name, member) in block.declaration.api.members(&declared.items) {
            let value = block.values.get(name);
            match (
                member,
                value.map(|it| spelling::with_lifetime(it, "'static", &lifetimes)),
            ) {
                (ItemEnum::AssocType { generics, .. }, Some(value)) => {
                    let (parameters, clause) =
                        speller.generics(&in_signature(block, generics), generics)?;
                    lines.push(format!("type r#{name}{parameters} = {value} {clause};"));
                }
                (ItemEnum::AssocConst { type_, .. }, Some(value)) => {
                    let of_type: String = speller.of_type(&block.scope, type_)?;
                    lines.push(format!("const r#{name}: {of_type} = {value};"));
                }
                (ItemEnum::Function(method), output) if is_written(method, block.overrides) => {
                    let scope: Scope = in_signature(block, &method.generics);
                    let head: String = signature(&mut speller, &scope, name, method, output)?;
                    let of_trait: &str = block.of_trait.split('<').next().unwrap_or_default();
                    let name: String = format!("{}::{name}", last_name(of_trait).replace("r#", ""));
                    lines.extend(self.method(&name, head, method, block));
                }
                _ => {}
            }
        }
        lines.push("}".to_owned());
        Some(lines)
    }

    fn method(
        &mut self,
        name: &str,
        head: String,
        method: &Function,
        block: &StandInImpl,
    ) -> Vec<String> {
        let scope: Scope = block.scope.binding(&method.generics.params, OWN);
        let own: Vec<&str> = type_parameters(&method.generics);
        let bounded = |(subject, bounds): (Type, &[_])| -> Option<Bounded> {
            let Type::Generic(name) = subject else {
                return None;
            };
            (own.contains(&name.as_str()))
                .then(|| (format!("{OWN}{name}"), scope.clone(), bounds.to_vec()))
        };
        let mut lines: Vec<String> = self.calling_back(
            head,
            predicates(&method.generics).filter_map(bounded).collect(),
        );
        for (index, (_, input)) in method.sig.inputs.iter().enumerate() {
            if has_opaque(input) {
                let call: String = (self.consumer(&scope, input))
                    .map_or_else(unknown_call, |consumer| format!("{consumer}(input{index})"));
                lines.insert(1, callback(&call, name));
            }
        }
        lines
    }
}

/// There `Self` stays as it is, so that lifetimes are elided as in the trait.
fn in_signature(block: &StandInImpl, generics: &Generics) -> Scope {
    let mut scope: Scope = block.scope.binding(&generics.params, OWN);
    scope.values.remove("Self");
    scope
}

/// `output` is the type for a result that the trait declares as an `impl Trait`.
fn signature(
    speller: &mut Speller<'_>,
    scope: &Scope,
    name: &str,
    method: &Function,
    output: Option<String>,
) -> Option<String> {
    let mut inputs: String = String::new();
    for (index, (written, input)) in method.sig.inputs.iter().enumerate() {
        let spelled: String = speller.of_type(scope, input)?;
        // The `Fn` traits allow only the short forms of `self`.
        inputs += &match (written == "self", spelled.strip_suffix("Self")) {
            (true, Some(reference)) => format!("{reference}self, "),
            (true, None) => format!("self: {spelled}, "),
            (false, _) => format!("input{index}: {spelled}, "),
        };
    }
    let output: String = output.or_else(|| speller.output(scope, &method.sig.output))?;
    let (parameters, clause) = speller.generics(scope, &method.generics)?;
    let qualifiers: String = spelling::qualifiers(&method.header);
    Some(format!(
        "{qualifiers}fn r#{name}{parameters}({inputs}) -> {output} {clause}"
    ))
}
