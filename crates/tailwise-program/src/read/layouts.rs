//! The types in debug info: their names, and the fields of those outside std.

use super::debug_info::{DebugInfo, link, string};
use super::text::leading_number;
use crate::model::layouts::{Field, Layout, Layouts, PARAMETER, Variant};
use crate::model::types::{Type, is_std};

pub(super) const STRUCT: &str = "!DICompositeType(tag: DW_TAG_structure_type";
pub(super) const UNION: &str = "!DICompositeType(tag: DW_TAG_union_type";
const PLAIN_ENUM: &str = "!DICompositeType(tag: DW_TAG_enumeration_type";
pub(super) const VARIANTS: &str = "!DICompositeType(tag: DW_TAG_variant_part";
pub(super) const MEMBER: &str = "!DIDerivedType(tag: DW_TAG_member";
pub(super) const ARRAY: &str = "!DICompositeType(tag: DW_TAG_array_type";

/// Arrays and modules that are nested deeper than this are not named.
pub(super) const MAX_NESTING: usize = 64;

impl DebugInfo {
    pub fn layouts(&self) -> Vec<Layout> {
        let mut layouts: Layouts = Layouts::default();
        let is_type = |node: &&str| {
            [STRUCT, UNION, PLAIN_ENUM]
                .iter()
                .any(|it| node.starts_with(it))
        };
        for layout in self.all().filter(is_type).filter_map(|it| self.layout(it)) {
            layouts.add(layout);
        }
        layouts.into_vec()
    }

    /// The name and the value of each type parameter of a function or a type.
    pub fn type_arguments(&self, node: &str) -> Vec<(String, String)> {
        let argument = |parameter: &str| -> Option<(String, String)> {
            let value: String = self.type_name(link(parameter, " type: !")?)?;
            Some((string(parameter, "(name: \"")?, value))
        };
        self.list(node, " templateParams: !")
            .filter_map(argument)
            .collect()
    }

    fn layout(&self, node: &str) -> Option<Layout> {
        // A variant's scope is its enum, and the types that the language builds have none.
        let scope: &str = self.node(link(node, "scope: !")?).ok()?;
        let module: String = scope
            .starts_with("!DINamespace(")
            .then(|| self.path(scope))?;
        if module.split("::").next().is_some_and(is_std) {
            return None;
        }
        let name: String = string(node, " name: \"").filter(|it| !it.starts_with('{'))?;
        let named: Type = Type::parse(&name);
        let variant = |fields: &str, name: &str, discriminant: u128| Variant {
            name: name.to_owned(),
            discriminant,
            fields: (self.list(fields, " elements: !"))
                .filter_map(|member| self.field(member, named.arguments()))
                .collect(),
        };
        let part: Option<&str> = self
            .list(node, " elements: !")
            .find(|it| it.starts_with(VARIANTS));
        let variants: Vec<Variant> = match part {
            _ if node.starts_with(PLAIN_ENUM) => Vec::new(),
            None => vec![variant(node, named.name(), 0)],
            Some(part) => {
                let members: Vec<&str> = self.list(part, " elements: !").collect();
                // With a niche, one variant has no tag, and no discriminant can be written out.
                let tags: Option<Vec<u128>> = members.iter().map(|it| tag(it)).collect();
                let mut variants: Vec<Variant> = Vec::new();
                for (index, member) in members.iter().enumerate() {
                    variants.push(variant(
                        self.node(link(member, " baseType: !")?).ok()?,
                        &string(member, " name: \"")?,
                        tags.as_ref().map_or(index as u128, |tags| tags[index]),
                    ));
                }
                variants
            }
        };
        Some(Layout {
            path: format!("{module}::{}", named.name()),
            is_public: node.contains("DIFlagPublic") || node.starts_with(PLAIN_ENUM),
            is_enum: part.is_some() || node.starts_with(PLAIN_ENUM),
            variants,
        })
    }

    fn field(&self, member: &str, arguments: &[Type]) -> Option<Field> {
        member.starts_with(MEMBER).then_some(())?;
        let written: Option<String> =
            link(member, " baseType: !").and_then(|id| self.type_name(id));
        let of_type: Type = Type::parse(&written.unwrap_or_default());
        let name: String = string(member, " name: \"").unwrap_or_default();
        Some(Field {
            name: name.strip_prefix("__").unwrap_or(&name).to_owned(),
            is_public: member.contains("DIFlagPublic"),
            types: vec![
                of_type.substitute(&|it| arguments.contains(it).then(|| Type::named(PARAMETER))),
            ],
        })
    }

    fn type_name(&self, id: u32) -> Option<String> {
        let mut node: &str = self.node(id).ok()?;
        let mut arrays: usize = 0;
        while node.starts_with(ARRAY) && arrays < MAX_NESTING {
            node = self.node(link(node, " baseType: !")?).ok()?;
            arrays += 1;
        }
        Some(format!(
            "{}{}{}",
            "[".repeat(arrays),
            self.path(node),
            "; _]".repeat(arrays)
        ))
    }

    /// The name of a node, behind those of its scopes.
    pub(super) fn path(&self, node: &str) -> String {
        let scopes = std::iter::successors(Some(node), |it| self.node(link(it, "scope: !")?).ok());
        let mut names: Vec<String> = (scopes
            .take(MAX_NESTING)
            .filter_map(|it| string(it, "name: \"")))
        .collect();
        names.reverse();
        names.join("::")
    }

    /// The nodes in the list that follows `key`.
    pub(super) fn list(&self, node: &str, key: &str) -> impl Iterator<Item = &str> {
        let list: &str = link(node, key)
            .and_then(|id| self.node(id).ok())
            .unwrap_or_default();
        (list.split('!').filter_map(leading_number)).filter_map(|id| self.node(id).ok())
    }
}

/// The bits of the tag in `extraData: i8 -1`.
fn tag(member: &str) -> Option<u128> {
    let (bits, rest): (&str, &str) = member.split_once("extraData: i")?.1.split_once(' ')?;
    let value: i128 = rest.split([',', ')']).next()?.parse().ok()?;
    Some(value.cast_unsigned() & u128::MAX.checked_shr(128_u32.checked_sub(bits.parse().ok()?)?)?)
}
