//! From text to a [`Type`]. It never fails: what it cannot read is [`Type::Unknown`].

use super::text::{character_length, demangled, find_outside};
use crate::model::types::{Segment, Shape, Type, WITH_OUTPUT};

/// Anything nested deeper is unknown, which bounds every recursion over a [`Type`].
const MAX_NESTING: usize = 48;

impl Type {
    /// The type that `text` starts with.
    pub fn parse(text: &str) -> Self {
        Parser {
            rest: text,
            nesting: 0,
        }
        .any()
    }

    /// The type of a function's symbol.
    pub fn of_symbol(symbol: &str) -> Self {
        Self::parse(&demangled(symbol))
    }
}

struct Parser<'a> {
    rest: &'a str,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Type {
        if self.nesting == MAX_NESTING {
            return Type::Unknown;
        }
        self.nesting += 1;
        self.skip_binder();
        let parsed: Type = if self.eat("&") {
            self.eat_lifetime();
            self.pointee(Shape::Reference, Shape::MutReference)
        } else if self.eat("*") {
            self.eat_word("const");
            self.pointee(Shape::Pointer, Shape::MutPointer)
        } else if self.eat("(") {
            match self.list(")") {
                mut parts if parts.len() == 1 && parts[0].as_object().is_some() => parts.remove(0),
                parts => Type::Built(Shape::Tuple, parts),
            }
        } else if self.eat("[") {
            let element: Type = self.any();
            let has_length: bool = self.skip_past("]").contains(';');
            Type::Built(
                if has_length {
                    Shape::Array
                } else {
                    Shape::Slice
                },
                vec![element],
            )
        } else if self.eat("{") {
            Type::Anonymous(self.skip_past("}").to_owned())
        } else if self.eat("<") {
            self.member()
        } else if self.eat_word("dyn") {
            Type::Built(Shape::Dyn, vec![self.any()])
        } else if self.eat_word("impl") {
            Type::Built(Shape::Impl, vec![self.any()])
        } else if self.eat_function_keyword() {
            self.function()
        } else {
            // A constant argument can have a sign.
            _ = self.eat("::") || self.eat("-");
            self.path()
        };
        self.nesting -= 1;
        parsed
    }

    fn pointee(&mut self, shared: Shape, mutable: Shape) -> Type {
        let shape: Shape = if self.eat_word("mut") {
            mutable
        } else {
            shared
        };
        Type::Built(shape, vec![self.any()])
    }

    /// What follows the `<` of `<Owner as Trait>::rest` or `<impl Trait for Owner>::rest`.
    fn member(&mut self) -> Type {
        let mut owner: Type = self.any();
        let mut of_trait: Option<Type> = None;
        self.skip_bounds();
        if self.eat_word("as") {
            of_trait = Some(self.any());
        } else if self.eat_word("for") {
            of_trait = Some(std::mem::replace(&mut owner, self.any()));
        }
        self.skip_past(">");
        self.eat("::");
        Type::Member {
            owner: Box::new(owner),
            of_trait: of_trait.map(Box::new),
            rest: self.segments(),
        }
    }

    fn path(&mut self) -> Type {
        let segments: Vec<Segment> = self.segments();
        if self.eat("<impl ") {
            self.member()
        } else if segments.is_empty() {
            Type::Unknown
        } else {
            Type::Path(segments)
        }
    }

    fn segments(&mut self) -> Vec<Segment> {
        let mut segments: Vec<Segment> = Vec::new();
        loop {
            let name: String = if self.eat("{") {
                format!("{{{}}}", self.skip_past("}"))
            } else {
                self.word().to_owned()
            };
            if name.is_empty() {
                return segments;
            }
            let mut arguments: Vec<Type> = Vec::new();
            let mut goes_on: bool = self.eat("::");
            if !(goes_on && self.is_at_impl_block()) && self.eat("<") {
                arguments = self.arguments(">", WITH_OUTPUT.contains(&&*name));
                goes_on = self.eat("::");
            } else if matches!(&*name, "Fn" | "FnMut" | "FnOnce") && self.eat("(") {
                arguments.push(Type::Built(Shape::Tuple, self.list(")")));
                self.result();
            }
            segments.push(Segment { name, arguments });
            if !goes_on {
                return segments;
            }
        }
    }

    /// Tells `a::<impl Owner>::item` from the argument in `f::<impl Trait>`.
    fn is_at_impl_block(&self) -> bool {
        self.rest.strip_prefix("<impl ").is_some_and(|inside| {
            find_outside(inside, b">").is_some_and(|end| inside[end..].starts_with(">::"))
        })
    }

    fn function(&mut self) -> Type {
        self.eat("(");
        let mut parts: Vec<Type> = self.list(")");
        parts.push(self.result());
        if self.eat("{") {
            return Type::Built(Shape::FunctionItem, self.list("}"));
        }
        Type::Built(Shape::FunctionPointer, parts)
    }

    fn result(&mut self) -> Type {
        if self.eat("->") {
            self.any()
        } else {
            Type::Built(Shape::Tuple, Vec::new())
        }
    }

    /// The types up to and including `close`.
    fn list(&mut self, close: &str) -> Vec<Type> {
        self.arguments(close, false)
    }

    fn arguments(&mut self, close: &str, keeps_bindings: bool) -> Vec<Type> {
        let mut types: Vec<Type> = Vec::new();
        while !self.eat(close) && !self.rest.is_empty() {
            if !self.eat_lifetime() {
                let each: Type = self.any();
                if !self.eat("=") {
                    types.push(each);
                } else if keeps_bindings {
                    types.push(self.any());
                }
            }
            let end: Option<usize> = find_outside(self.rest, &[b',', close.as_bytes()[0]]);
            self.rest = end.map_or("", |end| &self.rest[end..]);
            self.eat(",");
        }
        types
    }

    fn eat_function_keyword(&mut self) -> bool {
        self.eat_word("unsafe");
        if self.eat_word("extern") && self.eat("\"") {
            self.rest = self.rest.split_once('"').map_or("", |(_, after)| after);
        }
        self.eat_word("fn")
    }

    fn skip_binder(&mut self) {
        if self.eat_word("for") && self.eat("<") {
            self.skip_past(">");
        }
    }

    fn skip_bounds(&mut self) {
        while self.eat("+") {
            if !self.eat_lifetime() {
                self.any();
            }
        }
    }

    /// Moves past the next `close` outside brackets, and returns the text before it.
    fn skip_past(&mut self, close: &str) -> &'a str {
        let end: usize = find_outside(self.rest, close.as_bytes()).unwrap_or(self.rest.len());
        let (skipped, rest): (&str, &str) = self.rest.split_at(end);
        self.rest = rest.strip_prefix(close).unwrap_or(rest);
        skipped
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let after: Option<&str> = self.rest.strip_prefix(text);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn eat_lifetime(&mut self) -> bool {
        character_length(self.rest.trim_ascii_start()).is_none()
            && self.eat("'")
            && !self.word().is_empty()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let before: &str = self.rest;
        let is_there: bool = self.eat(word) && !self.rest.bytes().next().is_some_and(is_in_word);
        if !is_there {
            self.rest = before;
        }
        is_there
    }

    fn word(&mut self) -> &'a str {
        self.eat("r#");
        let length: usize = self.rest.bytes().take_while(|&b| is_in_word(b)).count();
        let (word, rest): (&str, &str) = self.rest.split_at(length);
        self.rest = rest;
        word
    }
}

/// `$` belongs to a word so that a macro's `$name` stays one.
fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}
