//! The public generics that nothing instantiates.

use std::collections::BTreeSet;

use crate::project::{Project, names};

/// Each shape's own test shows that it recurses.
#[test]
fn every_shape_of_generic_recursion_is_found_and_measured() {
    let project = Project::fixture("shapes");
    project.cargo("test --lib").exits_with(0);
    let findings = project.findings("");
    assert!(findings.iter().all(|it| it["bytes_per_level"].is_u64()));
    // A cycle of std's adapters has no member here, and is shown by the way to it.
    let places = findings.iter().flat_map(|it| [&it["members"], &it["path"]]);
    let places: Vec<_> = places.filter_map(|it| it.as_array()).flatten().collect();
    let mut shapes = BTreeSet::new();
    for file in ["through_std", "bounds", "indirect", "items"].map(|it| format!("src/{it}.rs")) {
        let (text, mut start) = (project.read(&file), (0, ""));
        for (number, line) in (1..).zip(text.lines()) {
            if line.starts_with("    } run") {
                // Most shapes have a recursive type, whose drop is not what they are about.
                let is_inside = |it: &&serde_json::Value| {
                    it["file"] == file
                        && (Some(start.0)..Some(number)).contains(&it["line"].as_u64())
                        && it["name"].as_str().unwrap().starts_with("drop_in")
                            == start.1.starts_with("drop_")
                };
                assert!(places.iter().any(is_inside), "{} is missed", start.1);
                shapes.insert(start.1.to_owned());
            } else if line.starts_with("    ") && !line.starts_with("     ") {
                start = (number, line.trim_matches([' ', '{']));
            }
        }
    }
    assert_eq!(shapes.len(), 52);
    assert!(!project.tailwise("check").stdout.contains("public generic"));
}

#[test]
fn a_stand_in_can_have_each_of_the_declared_traits_of_std() {
    let declared = include_str!("../../../tailwise-program/src/generics/std_traits.rs.txt");
    let mut source = String::new();
    let mut module = "";
    for line in declared.lines().map(str::trim) {
        module = line
            .strip_prefix("pub mod ")
            .map_or(module, |it| it.trim_end_matches(" {"));
        let Some(rest) = line
            .split_once("trait ")
            .filter(|it| it.0.starts_with("pub"))
            .map(|it| it.1)
        else {
            continue;
        };
        let name = rest.split([' ', '<', ':']).next().unwrap();
        let arguments = match &rest[name.len()..] {
            _ if name.contains("Fn") => "(&str) -> u8",
            after if after.starts_with('<') => "<u8>",
            _ => "",
        };
        source += &format!(
            "pub fn {module}_{name}<T: std::{module}::{name}{arguments}>() {{ {module}_{name}::<T>() }}\n"
        );
    }
    source += "pub fn macros<T: std::ops::Shl<u8> + std::ops::BitOrAssign + std::fmt::UpperHex>() { macros::<T>() }\n";
    let project = Project::library("std_traits", &source);
    assert_eq!(project.findings("").len(), source.lines().count());
}

#[test]
fn a_generic_that_cannot_be_instantiated_is_named_and_hides_no_other() {
    let project = Project::library(
        "uninstantiable",
        "pub fn asserting<T>() { const { assert!(size_of::<T>() == 3) } }
        pub fn growing<T>(value: T) { growing(Some(value)) }
        pub fn sealed_by_std<I: std::slice::SliceIndex<str>>(index: I) { sealed_by_std(index) }
        pub fn plain<T>(value: T) { plain(value) }
        mod private { pub struct Unnameable<T>(pub T); }
        pub fn leak<T>(value: T) -> private::Unnameable<T> { private::Unnameable(value) }
        fn dead<T>(value: T) { dead(value) }",
    );
    assert_eq!(names(&project.findings("")), ["plain"]);
    let report = project.tailwise("check -v").stdout;
    let listed = "4 public generics (`Unnameable::*`, `asserting`, `growing` and `sealed_by_std`)";
    assert!(report.contains(listed), "{report}");
}

#[test]
fn a_callback_that_a_stand_in_cannot_make_is_named() {
    let project = Project::library(
        "uncalled",
        "pub trait Part { fn at<I: std::slice::SliceIndex<str>>(&self, index: I); }
        pub trait Sink { fn take<P: Part>(&self, part: P); }
        pub struct Own;
        impl Part for Own { fn at<I: std::slice::SliceIndex<str>>(&self, _: I) {} }
        pub fn feed<S: Sink>(sink: S) { sink.take(Own) }",
    );
    let report = project.tailwise("check -v").stdout;
    assert!(report.contains("`Part::at`"), "{report}");
}

#[test]
fn a_format_recurses_on_its_input_but_not_on_its_callers_values() {
    let project = Project::library(
        "format",
        "use serde::{de::*, ser::*};
        pub struct Reader;
        impl<'de> Deserializer<'de> for Reader {
            type Error = serde::de::value::Error;
            fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> { visitor.visit_some(self) }
            serde::forward_to_deserialize_any! { bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
                option unit unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any }
        }
        pub struct Writer;
        macro_rules! refuse { ($($name:ident($($input:ty),*) $output:ident;)*) => {
            $(fn $name(self, $(_: $input),*) -> Result<Self::$output, Self::Error> { Err(std::fmt::Error) })*
        } }
        type Name = &'static str;
        type Never = Impossible<(), std::fmt::Error>;
        impl Serializer for Writer {
            type Ok = (); type Error = std::fmt::Error; type SerializeSeq = Never; type SerializeTuple = Never; type SerializeTupleStruct = Never;
            type SerializeTupleVariant = Never; type SerializeMap = Never; type SerializeStruct = Never; type SerializeStructVariant = Never;
            fn serialize_some<T: ?Sized + Serialize>(self, it: &T) -> std::fmt::Result { it.serialize(self) }
            fn serialize_newtype_struct<T: ?Sized + Serialize>(self, _: Name, it: &T) -> std::fmt::Result { it.serialize(self) }
            fn serialize_newtype_variant<T: ?Sized + Serialize>(self, _: Name, _: u32, _: Name, it: &T) -> std::fmt::Result { it.serialize(self) }
            refuse! { serialize_bool(bool) Ok; serialize_i8(i8) Ok; serialize_i16(i16) Ok; serialize_i32(i32) Ok; serialize_i64(i64) Ok;
                serialize_u8(u8) Ok; serialize_u16(u16) Ok; serialize_u32(u32) Ok; serialize_u64(u64) Ok; serialize_f32(f32) Ok;
                serialize_f64(f64) Ok; serialize_char(char) Ok; serialize_str(&str) Ok; serialize_bytes(&[u8]) Ok; serialize_none() Ok;
                serialize_unit() Ok; serialize_unit_struct(Name) Ok; serialize_unit_variant(Name, u32, Name) Ok;
                serialize_seq(Option<usize>) SerializeSeq; serialize_tuple(usize) SerializeTuple; serialize_map(Option<usize>) SerializeMap;
                serialize_tuple_struct(Name, usize) SerializeTupleStruct; serialize_struct(Name, usize) SerializeStruct;
                serialize_tuple_variant(Name, u32, Name, usize) SerializeTupleVariant;
                serialize_struct_variant(Name, u32, Name, usize) SerializeStructVariant; }
        }",
    );
    project.append("Cargo.toml", "[dependencies]\nserde = '1'\n");
    let found = names(&project.findings(""));
    assert!(
        matches!(&found[..], [only] if only.contains("<Reader as Deserializer>::deserialize_any")),
        "{found:?}"
    );
}
