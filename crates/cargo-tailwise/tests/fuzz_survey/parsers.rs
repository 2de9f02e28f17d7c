//! Published parsers with an overflow that an advisory names, or that a later version has a limit for.

pub struct Parser {
    pub name: &'static str,
    pub version: &'static str,
    /// The later version, if the same expression compiles with it.
    pub repaired: Option<&'static str>,
    /// More lines for `[dependencies]`.
    pub needs: &'static str,
    pub expression: &'static str,
}

const IGNORED_ANY: &str = "serde = '1'";
const JSON_VALUE: &str = "serde_json = '1'";

#[rustfmt::skip]
const ALL: &[(&str, &str, Option<&str>, &str, &str)] = &[
    ("apollo-parser", "0.2.7", Some("0.2.12"), "", "apollo_parser::Parser::new(text).parse()"),
    ("async-graphql-parser", "4.0.5", Some("4.0.16"), "", "async_graphql_parser::parse_query(text)"),
    ("cpp_demangle", "0.2.0", Some("0.4.4"), "", "cpp_demangle::Symbol::new(bytes).is_ok()"),
    ("graphql-parser", "0.2.3", None, "", "graphql_parser::parse_query(text)"),
    ("json", "0.8.0", Some("0.12.4"), "", "json::parse(text)"),
    ("minijinja", "0.23.0", Some("0.30.0"), "", "minijinja::Environment::new().add_template(\"t\", text)"),
    ("regex-syntax", "0.2.2", None, "", "regex_syntax::Expr::parse(text)"),
    ("rhai", "0.10.1", None, "", "rhai::Engine::compile(text)"),
    ("ron", "0.8.0", Some("0.8.1"), "", "ron::from_str::<ron::Value>(text)"),
    ("rustc-demangle", "0.1.18", Some("0.1.21"), "", "rustc_demangle::try_demangle(text).is_ok()"),
    ("rustc-serialize", "0.3.25", None, "", "rustc_serialize::json::Json::from_str(text)"),
    ("serde-json-wasm", "1.0.0", Some("1.0.1"), JSON_VALUE, "serde_json_wasm::from_str::<serde_json::Value>(text)"),
    ("serde_json", "0.8.3", Some("0.8.6"), "", "serde_json::from_str::<serde_json::Value>(text)"),
    ("serde_yaml", "0.8.3", Some("0.8.26"), "", "serde_yaml::from_str::<serde_yaml::Value>(text)"),
    ("sqlparser", "0.28.0", Some("0.30.0"), "", "sqlparser::parser::Parser::parse_sql(&sqlparser::dialect::GenericDialect {}, text)"),
    ("time", "0.3.46", Some("0.3.47"), "", "time::OffsetDateTime::parse(text, &time::format_description::well_known::Rfc2822)"),
    ("toml", "0.5.11", Some("0.8.23"), "", "toml::from_str::<toml::Value>(text)"),
    ("toml_edit", "0.15.0", Some("0.17.1"), "", "text.parse::<toml_edit::Document>()"),
    ("yaml-rust", "0.4.0", Some("0.4.1"), "", "yaml_rust::YamlLoader::load_from_str(text)"),
    ("jiter", "0.0.1", None, "", "jiter::JsonValue::parse(bytes)"),
    ("protobuf", "3.7.1", Some("3.7.2"), "", "<protobuf::well_known_types::empty::Empty as protobuf::Message>::parse_from_bytes(bytes)"),
    ("redis", "0.22.0", Some("0.23.0"), "", "redis::parse_redis_value(bytes)"),
    ("rmpv", "0.4.7", None, "rmp = '=0.8.10'", "rmpv::decode::read_value(&mut &*bytes)"),
    ("serde_cbor", "0.10.1", Some("0.10.2"), "", "serde_cbor::from_slice::<serde_cbor::Value>(bytes)"),
    ("ciborium", "0.1.0", Some("0.2.2"), IGNORED_ANY, "ciborium::de::from_reader::<serde::de::IgnoredAny, _>(bytes)"),
];

pub fn all() -> impl Iterator<Item = Parser> {
    ALL.iter()
        .map(|&(name, version, repaired, needs, expression)| Parser {
            name,
            version,
            repaired,
            needs,
            expression,
        })
}

impl Parser {
    /// The manifest of a package that depends on this version.
    pub fn manifest(&self, version: &str) -> String {
        let features = if self.name == "time" { "'parsing'" } else { "" };
        let package =
            crate::project::manifest(&format!("on-{}-{}", self.name, version.replace('.', "-")));
        format!(
            "{package}[workspace]\n[dependencies]\n{} = {{ version = '={version}', features = [{features}] }}\n{}\n",
            self.name, self.needs
        )
    }
}
