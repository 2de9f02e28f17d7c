//! `deep::Serialize` and `deep::Deserialize` give what serde's derives give, at any depth.
#![deny(warnings)]

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tailwise::deep;

use crate::stacks::*;

/// What a type makes of each text: the value and its JSON, or the error.
macro_rules! outcomes {
    ($kind:ty, $texts:expr) => {
        $texts.map(|text| {
            let value = serde_json::from_str::<$kind>(text).map_err(|error| error.to_string())?;
            let written = serde_json::to_string(&value).map_err(|error| error.to_string());
            Ok::<_, String>((format!("{value:?}"), written))
        })
    };
}

/// A test that the types read and write alike under both derives. The first text is a valid one.
macro_rules! alike {
    ($test:ident, $kind:ty, $texts:expr, { $($item:item)* } $($helper:item)*) => {
        #[test]
        fn $test() {
            let expected = {
                $(#[derive(Debug, Serialize, Deserialize)] $item)*
                $($helper)*
                outcomes!($kind, $texts)
            };
            $(#[derive(Debug, deep::Serialize, deep::Deserialize)] $item)*
            $($helper)*
            assert!(expected[0].is_ok(), "{expected:?}");
            assert_eq!(outcomes!($kind, $texts), expected);
            assert_eq!(on_small_stack(|| outcomes!($kind, $texts)), expected);
        }
    };
}

alike! {
    enum_forms, (Outer, Inner, Beside, Bare),
    [
        r#"[{"two-of":["unit",{"named":{"nextOne":"old"}}]}, {"t":"Node","next":{"t":"what"}},
            {"c":[{"t":"Leaf"}],"t":"Many"}, [[1],{"a":null}]]"#,
        r#"[{"raw":1}, {"t":"Leaf"}, {"t":"Leaf"}, 1]"#,
        r#"["hidden", {"t":"Leaf"}, {"t":"Leaf"}, 1]"#,
        r#"["unit", 7]"#,
        r#"["unit", {"t":"Leaf"}, 7]"#,
        r#"["unit", {"t":"Leaf"}, {"t":"Leaf"}, "text"]"#,
    ],
    {
        #[serde(rename_all = "kebab-case", rename_all_fields = "camelCase")]
        #[repr(u8)]
        enum Outer {
            #[serde(alias = "old")] Unit = 3,
            TwoOf(Box<Self>, Box<Outer>),
            Named { next_one: Option<Box<Outer>> },
            #[serde(skip_serializing)] Hidden,
            #[serde(untagged)] Other(std::collections::BTreeMap<String, u8>),
        }
        #[serde(tag = "t")]
        enum Inner { Leaf, Node { next: Box<Inner> }, #[serde(other)] Unknown }
        #[serde(tag = "t", content = "c")]
        enum Beside { Leaf, Many(Vec<Beside>) }
        #[serde(untagged)]
        enum Bare { Number(u8), List(Vec<Bare>), Map { a: Option<Box<Bare>> } }
    }
}

alike! {
    struct_forms, (Strict, Lenient<u8>, Wrapper, Unit, Pair, Packed),
    [
        r#"[{"in":1,"doubled":4}, {"rest":[{}],"x":1}, [[]], null, [1,2], {"a":1,"b":2}]"#,
        r#"[{"in":1,"doubled":4,"kids":[{"in":2,"doubled":0}]}, {}, [], null, [1,2], [1,2]]"#,
        r#"[{"in":1,"extra":2}]"#,
        r#"[{"in":1}]"#,
        r#"[7]"#,
        r#"[{"in":1,"doubled":4}, {}, [], 7]"#,
        r#"[{"in":1,"doubled":4}, {}, [], null, [1]]"#,
    ],
    {
        #[serde(deny_unknown_fields, tag = "type", rename(deserialize = "Other"))]
        struct Strict {
            #[serde(rename(serialize = "out", deserialize = "in"))] value: u8,
            #[serde(default, skip_serializing_if = "Self::is_childless")] kids: Vec<Self>,
            #[serde(with = "halves")] doubled: u8,
            #[serde(skip, default = "seven")] #[allow(dead_code)] local: u8,
        }
        #[serde(default)]
        struct Lenient<T> {
            first: Option<T>,
            rest: Vec<Self>,
            #[serde(flatten)] others: std::collections::BTreeMap<String, T>,
        }
        #[serde(transparent)]
        struct Wrapper { inner: Vec<Wrapper> }
        struct Unit;
        #[serde(expecting = "two numbers")]
        struct Pair(u8, u8);
        #[derive(Clone, Copy)]
        #[repr(C, packed)]
        struct Packed { a: u8, b: u32 }
    }
    impl Strict { fn is_childless(kids: &[Self]) -> bool { kids.is_empty() } }
    impl<T: From<u8>> Default for Lenient<T> {
        fn default() -> Self { Self { first: Some(9.into()), rest: vec![], others: [].into() } }
    }
    fn seven() -> u8 { 7 }
    mod halves {
        use serde::*;
        pub fn serialize<S: Serializer>(n: &u8, out: S) -> Result<S::Ok, S::Error> { (n * 2).serialize(out) }
        pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<u8, D::Error> { Ok(u8::deserialize(from)? / 2) }
    }
}

alike! {
    conversions, Even, ["2", "3", "[]"],
    {
        #[derive(Clone)]
        #[serde(try_from = "u8", into = "u8")]
        struct Even(u8);
    }
    impl From<Even> for u8 { fn from(even: Even) -> u8 { even.0 } }
    impl TryFrom<u8> for Even {
        type Error = &'static str;
        fn try_from(n: u8) -> Result<Self, &'static str> { if n % 2 == 0 { Ok(Self(n)) } else { Err("odd") } }
    }
}

/// A type that serde knows nothing of.
#[derive(Debug, Default)]
struct Alien;

trait Family {
    type Member;
}

impl Family for Alien {
    type Member = u8;
}

alike! {
    bounds, Generic<u8, Alien, Alien, Alien, Alien, 2>,
    [r#"{"value":1,"mark":null,"member":2,"list":[3],"next":null}"#, "{}"],
    {
        struct Generic<T, Marker, Skipped, F: Family<Member: std::fmt::Debug>, G: Family<Member: std::fmt::Debug>, const N: usize = 1>
        where T: Copy,
        {
            value: T,
            mark: std::marker::PhantomData<Marker>,
            #[serde(skip)] #[allow(dead_code)] skipped: Skipped,
            member: F::Member,
            #[serde(bound(serialize = "G::Member: Serialize", deserialize = "G::Member: Deserialize<'de>"))]
            list: Vec<G::Member>,
            #[serde(bound = "")] next: Option<Box<Self>>,
        }
    }
}

#[test]
fn borrowing() {
    use std::borrow::Cow;

    #[derive(Debug, deep::Serialize, deep::Deserialize)]
    struct Node<'a, 'b, 'owned> {
        name: &'a str,
        #[serde(borrow)]
        text: Cow<'b, str>,
        copy: Cow<'owned, str>,
        #[serde(borrow = "'a + 'b")]
        kids: Vec<Node<'a, 'b, 'owned>>,
    }
    #[derive(deep::Deserialize)]
    enum Either<'a> {
        #[serde(borrow)]
        Text(Cow<'a, str>),
    }
    #[derive(deep::Deserialize)]
    struct Forever(Option<&'static str>);

    let text = String::from(r#"{"name":"a","text":"b","copy":"c","kids":[]}"#);
    let node: Node<'_, '_, 'static> = serde_json::from_str(&text).unwrap();
    assert!(matches!(
        (&node.text, &node.copy),
        (Cow::Borrowed("b"), Cow::Owned(_))
    ));
    assert_eq!(serde_json::to_string(&node).unwrap(), text);
    assert!(matches!(
        serde_json::from_str(r#"{"Text":"t"}"#),
        Ok(Either::Text(Cow::Borrowed("t")))
    ));
    assert!(matches!(
        serde_json::from_str(r#""t""#),
        Ok(Forever(Some("t")))
    ));
}

#[test]
fn remote_types_and_identifiers() {
    use std::ops::Bound;
    use std::time::Duration;

    #[derive(deep::Serialize, deep::Deserialize)]
    #[serde(remote = "Duration")]
    struct Seconds {
        #[serde(getter = "Duration::as_secs")]
        whole: u64,
    }
    impl From<Seconds> for Duration {
        fn from(seconds: Seconds) -> Self {
            Self::from_secs(seconds.whole)
        }
    }
    #[derive(deep::Serialize, deep::Deserialize)]
    #[serde(remote = "Bound", rename_all = "lowercase", crate = "serde")]
    enum Edge<T> {
        Included(T),
        Excluded(T),
        Unbounded,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Both(
        #[serde(with = "Seconds")] Duration,
        #[serde(with = "Edge")] Bound<u8>,
    );
    #[derive(deep::Serialize)]
    #[serde(remote = "Self")]
    struct Own(u8);
    #[derive(Debug, PartialEq, deep::Deserialize)]
    #[serde(field_identifier, rename_all = "lowercase")]
    enum Key {
        #[expect(non_camel_case_types)]
        name,
        Other(String),
    }

    let (both, text) = (
        Both(Duration::from_secs(2), Bound::Excluded(1)),
        r#"[{"whole":2},{"excluded":1}]"#,
    );
    assert_eq!(serde_json::to_string(&both).unwrap(), text);
    assert_eq!(serde_json::from_str::<Both>(text).unwrap(), both);
    assert_eq!(
        Own::serialize(&Own(1), serde_json::value::Serializer).unwrap(),
        1
    );
    assert_eq!(
        serde_json::from_str::<[Key; 2]>(r#"["name","x"]"#).unwrap(),
        [Key::name, Key::Other("x".into())]
    );
}

fn round_trip<T: Serialize + DeserializeOwned>(
    before: &str,
    leaf: &str,
    after: &str,
    levels: usize,
) {
    let text = before.repeat(levels) + leaf + &after.repeat(levels);
    on_small_stack(|| {
        let mut parser = serde_json::Deserializer::from_str(&text);
        parser.disable_recursion_limit();
        assert!(serde_json::to_string(&T::deserialize(&mut parser).unwrap()).unwrap() == text);
    });
}

#[test]
fn at_depth() {
    #[derive(deep::Serialize, deep::Deserialize, deep::Drop)]
    enum Rule {
        Always,
        Not(Box<Rule>),
    }
    round_trip::<Rule>(r#"{"Not":"#, r#""Always""#, "}", 50_000);
}

/// The buffer is deep, and the type is not. So no guard on the type would be reached in time.
#[test]
fn serdes_own_buffer_is_covered() {
    #[derive(deep::Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Leaf,
    }
    #[derive(deep::Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Leaf {},
    }
    #[derive(deep::Deserialize)]
    struct Flat {
        #[serde(flatten)]
        _rest: (),
    }
    let text = format!(
        r#"{{"ignored":{}{},"kind":"Leaf"}}"#,
        "[".repeat(30_000),
        "]".repeat(30_000)
    );
    let parser = || {
        let mut parser = serde_json::Deserializer::from_str(&text);
        parser.disable_recursion_limit();
        parser
    };
    on_usual_stack(|| {
        assert!(Tagged::deserialize(&mut parser()).is_ok());
        assert!(Untagged::deserialize(&mut parser()).is_ok());
        assert!(Flat::deserialize(&mut parser()).is_ok());
    });
}
