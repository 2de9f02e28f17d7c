//! A recursive type: what it owns, how it links, who can see it, its derives, and what code does with it.

use crate::case::Case;

/// The first field of each node.
#[derive(Clone, Copy, PartialEq)]
enum Payload {
    Text,
    Noisy,
    /// `Noisy` under a `cfg`, and otherwise a `String`.
    SometimesNoisy,
    Object,
    /// An `Rc` whose count the case logs.
    Counted,
    Parameter,
    Borrowed,
    /// Its destructor reads its own node through a raw pointer.
    Hook,
}

#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    Private,
    /// Public, with private fields.
    Opaque,
    Open,
    /// Private, in a field of a public type.
    Held,
}

#[derive(Clone, Copy)]
struct Node {
    payload: Payload,
    visibility: Visibility,
    is_enum: bool,
    /// The type of the link, with `T` for the node.
    link: &'static str,
}

/// Each link's type, the link to `node`, and the node that `link` leads to.
const LINKS: [(&str, &str, &str); 4] = [
    ("Option<Box<T>>", "Some(Box::new(node))", "link.as_deref()"),
    ("Vec<T>", "vec![node]", "link.first()"),
    ("Option<Rc<T>>", "Some(Rc::new(node))", "link.as_deref()"),
    ("BTreeMap<u8, T>", "[(0, node)].into()", "link.get(&0)"),
];

pub fn generate(case: &mut Case) {
    use {Payload::*, Visibility::*};
    let payload = case.pick(&[
        Text,
        Text,
        Text,
        Noisy,
        SometimesNoisy,
        Object,
        Counted,
        Counted,
        Parameter,
        Borrowed,
        Borrowed,
        Hook,
    ]);
    let node = Node {
        payload,
        visibility: case.pick(&[Private, Private, Opaque, Open, Held]),
        is_enum: payload != Hook && case.chance(40),
        link: if payload == Hook {
            LINKS[0].0
        } else {
            case.pick(&LINKS).0
        },
    };
    let derives = derives(case, node);
    node.declare(case, &derives);
    node.build(case);
    case.run += "log(depth§(&make§(\"a\", 40)));\n";
    for (name, _) in &derives {
        case.run += match *name {
            "Debug" => "log(format!(\"{:?}\", make§(\"a\", 3)));\n",
            "Clone" => "log(depth§(&make§(\"a\", 3).clone()));\n",
            "PartialEq" => "log(make§(\"a\", 3) == make§(\"a\", 3));\n",
            _ => "log(serde_json::to_string(&make§(\"a\", 3)).unwrap());\n",
        };
    }
    let has_std_eq = derives
        .iter()
        .any(|(name, path)| *name == "PartialEq" && path.is_std);
    for _ in 0..case.rng.u8(..3) {
        node.exercise(case);
    }
    if case.chance(30) {
        node.constant(case, has_std_eq);
    }
}

struct DerivePath {
    written: String,
    is_std: bool,
}

/// Some derives, each with its import: std's or serde's, by its own name or another, or a lookalike.
fn derives(case: &mut Case, node: Node) -> Vec<(&'static str, DerivePath)> {
    let mut derives = Vec::new();
    for (name, home) in [
        ("Debug", "std::fmt"),
        ("Clone", "std::clone"),
        ("PartialEq", "std::cmp"),
        ("Serialize", "serde"),
    ] {
        if matches!(node.payload, Payload::Object | Payload::Hook) || case.chance(55) {
            continue;
        }
        let is_plain = !matches!(node.payload, Payload::Parameter | Payload::Borrowed);
        let form = case.rng.u8(..if is_plain && !node.is_enum { 7 } else { 4 });
        let (import, written) = match form {
            0 | 1 => (format!("use {home}::{name};"), name.to_owned()),
            2 => (String::new(), format!("{home}::{name}")),
            3 => (
                format!("use {home}::{name} as Other{name};"),
                format!("Other{name}"),
            ),
            4 => (format!("use lookalike::{name};"), name.to_owned()),
            5 => (
                format!("mod via_{name} {{ pub use lookalike::*; }} use via_{name}::{name};"),
                name.to_owned(),
            ),
            _ => {
                let condition = case.condition();
                let import = format!(
                    "#[cfg({condition})] use lookalike::{name}; #[cfg(not({condition}))] use {home}::{name};"
                );
                (import, name.to_owned())
            }
        };
        case.item(&import);
        derives.push((
            name,
            DerivePath {
                written,
                is_std: form < 4,
            },
        ));
    }
    derives
}

impl Node {
    /// The generics of the declaration, and the arguments that the case uses.
    fn generics(self) -> (&'static str, &'static str) {
        match self.payload {
            Payload::Parameter => ("<P>", "<Load§>"),
            Payload::Borrowed => ("<'a>", "<'_>"),
            _ => ("", ""),
        }
    }

    fn is_public(self) -> bool {
        matches!(self.visibility, Visibility::Opaque | Visibility::Open)
    }

    fn declare(self, case: &mut Case, derives: &[(&str, DerivePath)]) {
        let load = match self.payload {
            Payload::Text | Payload::Borrowed => "String",
            Payload::Parameter => case.pick(&["String", "Noisy"]),
            Payload::Noisy | Payload::SometimesNoisy => "Noisy",
            Payload::Object => "Box<dyn std::any::Any>",
            Payload::Counted => "Rc<str>",
            Payload::Hook => "Hook",
        };
        if self.payload == Payload::SometimesNoisy {
            let condition = case.condition();
            case.item(&format!(
                "#[cfg(not({condition}))] pub type Load§ = String;\n#[cfg({condition})]"
            ));
        }
        case.item(&format!("pub type Load§ = {load};"));
        let load = match self.payload {
            Payload::Parameter => "P",
            Payload::Borrowed => "&'a str",
            _ => "Load§",
        };
        let generics = self.generics().0;
        let link = self.link.replace("T>", &format!("Node§{generics}>"));
        let outer = if self.is_public() { "pub " } else { "" };
        let inner = if self.visibility == Visibility::Open {
            "pub "
        } else {
            ""
        };
        let paths: Vec<&str> = derives.iter().map(|(_, path)| &*path.written).collect();
        case.item(&format!("#[derive({})]", paths.join(", ")));
        case.item(&match self.is_enum {
            true => {
                format!("{outer}enum Node§{generics} {{ End§, Link§({load}, String, {link}) }}")
            }
            false => format!(
                "{outer}struct Node§{generics} {{ {inner}id§: u64, {inner}load§: {load}, \
                 {inner}name§: String, {inner}next§: {link} }}"
            ),
        });
    }

    /// `make`, which builds a chain, `depth`, which walks it, and the public holder.
    fn build(self, case: &mut Case) {
        let (_, to_node, from_link) = LINKS.iter().find(|it| it.0 == self.link).unwrap();
        let load = match self.payload {
            Payload::Object => "Box::new(Noisy::from(text))",
            Payload::Counted => "shared()",
            Payload::Borrowed => "text",
            Payload::Hook => "Hook::default()",
            _ => "format!(\"{text}{id}\").as_str().into()",
        };
        let value = match self.is_enum {
            true => format!("Node§::Link§({load}, text.to_owned(), next)"),
            false => {
                format!("Node§ {{ id§: id, load§: {load}, name§: text.to_owned(), next§: next }}")
            }
        };
        let to_node = match self.payload {
            Payload::Hook => {
                "{ let mut node = Box::new(node); node.load§ = Hook::on(&node.id§); Some(node) }"
            }
            _ => to_node,
        };
        let link = match self.is_enum {
            true => "let Node§::Link§(_, _, link) = node else { return 0 };",
            false => "let link = &node.next§;",
        };
        let (own, outer) = (
            self.generics().1,
            if self.is_public() { "pub " } else { "" },
        );
        case.item(&format!(
            "{outer}fn make§(text: &str, length: u64) -> Node§{own} {{
                let one = |id: u64, next| {value};
                (1..length).fold(one(0, Default::default()), |node, id| one(id, {to_node}))
            }}
            {outer}fn depth§(node: &Node§{own}) -> u64 {{
                {link}
                match {from_link} {{ Some(next) => 1 + depth§(next), None => 1 }}
            }}"
        ));
        if self.visibility == Visibility::Held {
            let (generics, own) = match self.payload {
                Payload::Parameter => ("", own),
                _ => (self.generics().0, self.generics().0),
            };
            case.item(&format!(
                "type Inner§{generics} = Node§{own};
                pub struct Holder§{generics}(Inner§{generics});
                pub fn hold§(text: &str) -> Holder§{} {{ Holder§(make§(text, 3)) }}",
                generics.replace('a', "_")
            ));
        }
    }

    /// One use of the type that a `Drop` would forbid or change.
    fn exercise(self, case: &mut Case) {
        let has_fields_open =
            self.visibility == Visibility::Open || self.is_public() && self.is_enum;
        let state = "log(shared_count());";
        let (code, can_be_outside) = match case.rng.u8(..6) {
            _ if self.payload == Payload::Borrowed && case.chance(60) => {
                let make = match self.visibility {
                    Visibility::Held => "hold§(&text)",
                    _ => "make§(&text, 2)",
                };
                let code =
                    format!("let text = String::from(\"t\"); let _value = {make}; drop(text);");
                (code, self.visibility != Visibility::Private)
            }
            0 if self.link.contains("Rc") && !self.is_enum => {
                let code = "let node = make§(\"w\", 4); let weak = Rc::downgrade(node.next§.as_ref().unwrap());
                    log(weak.strong_count()); drop(node); log(weak.strong_count());";
                (code.to_owned(), has_fields_open)
            }
            _ if self.is_enum => {
                let code = format!(
                    "if let Node§::Link§(_, name, _) = make§(\"m\", 3) {{ log(name) }} {state}"
                );
                (code, has_fields_open)
            }
            0 | 1 => (
                format!("let name = make§(\"m\", 3).name§; log(name); {state}"),
                has_fields_open,
            ),
            2 => {
                let code = "let other = Node§ { id§: 7, ..make§(\"u\", 3) }; log(other.id§);";
                (code.to_owned(), has_fields_open)
            }
            form => {
                let closure = "{ let node = make§(\"c\", 3); move || node.name§.len() }";
                let closure = match form {
                    3 => closure.to_owned(),
                    4 => closure
                        .replace("move ||", "let same = node; move ||")
                        .replace("node.name", "same.name"),
                    _ => format!(
                        "block_on(async {})",
                        closure.replace("move ||", "async {}.await; move ||")
                    ),
                };
                (
                    format!("let measure = {closure}; {state} log(measure());"),
                    has_fields_open,
                )
            }
        };
        match can_be_outside && case.chance(60) {
            true => case.perform_outside(&code),
            false => case.perform(&code),
        }
    }

    /// A constant, which is borrowed for `'static` or stands in a pattern.
    fn constant(self, case: &mut Case, has_std_eq: bool) {
        if !self.is_enum || !self.generics().0.is_empty() {
            return;
        }
        let (holder, value) = match self.visibility {
            Visibility::Private => return,
            Visibility::Held => ("Outer§", "Outer§(Node§::End§)"),
            _ => ("Node§", "Node§::End§"),
        };
        let derive = if has_std_eq {
            "#[derive(::std::cmp::PartialEq)]"
        } else {
            ""
        };
        case.item(&format!(
            "{derive} pub struct Outer§(Node§);\npub const NOTHING§: {holder} = {value};"
        ));
        let is_pattern = has_std_eq && case.rng.bool();
        case.perform_outside(match is_pattern {
            true => "log(matches!(NOTHING§, NOTHING§));",
            false => "let _kept: &'static _ = &NOTHING§;",
        });
    }
}
