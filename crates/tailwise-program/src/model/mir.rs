//! MIR: the typed statements and blocks of one function, closure or coroutine.
//!
//! ```text
//! fn depth(_1: &Tree) -> u32 {                    Code::locals
//!     bb0: {                                      Block
//!         _3 = &((*_1).0: Tree);                  Statement, with a Place of two Projections
//!         _2 = depth(move _3) -> [return: bb1];   Terminator, with a Call
//!     }
//! ```

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::types::{Shape, Type};

#[derive(Debug, Serialize, Deserialize)]
pub struct Body {
    /// The index of its unit.
    #[serde(skip)]
    pub unit: usize,
    /// Whether it gives the value of a `const`, a `static` or a promoted expression.
    pub is_constant: bool,
    /// The start of the innermost `impl` around it.
    pub in_impl: Option<SourcePosition>,
    /// Whether that `impl` stands in a method of another.
    pub is_in_method: bool,
    /// The names after that `impl`, or else its path from the crate's root.
    pub names: Vec<String>,
    pub(crate) text: Text,
    /// Few of a dependency's bodies are ever asked about, so each is parsed when it first is.
    #[serde(skip)]
    pub(crate) code: OnceCell<Code>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourcePosition {
    /// The path as rustc was given it.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
}

#[derive(Debug, Default)]
pub struct Code {
    /// The result, then the parameters, then variables and temporaries.
    pub locals: Vec<Local>,
    pub parameters: usize,
    pub variables: Vec<Variable>,
    /// A block's number is its index, and the first is the entry.
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub of_type: Type,
    /// Whether it is a pointer to an `extern` function, which [`Type`] does not keep.
    pub is_foreign_pointer: bool,
}

/// A name in the source. In a closure or a coroutine, its place may be a field of the state.
#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub place: Place,
}

#[derive(Debug)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub terminator: Terminator,
}

/// `target = value`. Marks of a local's lifetime are left out.
#[derive(Debug)]
pub struct Statement {
    pub target: Place,
    pub value: Value,
    pub position: Option<SourcePosition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub local: usize,
    pub projections: Vec<Projection>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Projection {
    Deref,
    /// Its index and its type.
    Field(u32, Type),
    Variant(String),
    /// An element or a part of an array or a slice.
    Index,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Move(Place),
    Copy(Place),
    /// As it is written: `true`, `16_u32`, `()`, `parser::LIMIT`. A static's address is
    /// `{static parser::DEPTH: &AtomicUsize}`.
    Constant(String),
    /// A function by its path.
    Function(Type),
}

#[derive(Debug, PartialEq)]
pub enum Value {
    Use(Operand),
    Reference {
        place: Place,
        is_mutable: bool,
    },
    RawPointer(Place),
    /// `kind` is such as `Transmute` or `PointerCoercion(Unsize, Implicit)`.
    Cast {
        operand: Operand,
        to: Type,
        kind: String,
    },
    /// A closure or a coroutine, with what it captures.
    Closure(Vec<Operand>),
    /// An operator, a constructor or anything else, by what stands before its operands: `Lt`,
    /// `AddWithOverflow`, `Expr::Not`.
    Other(String, Vec<Operand>),
}

#[derive(Debug)]
pub struct Terminator {
    pub kind: Exit,
    /// The usual way on comes first, and the one for a panic last.
    pub successors: Vec<usize>,
    /// Whether the last of those is for a panic.
    pub has_cleanup: bool,
    /// For a call, that of its callee's name.
    pub position: Option<SourcePosition>,
}

#[derive(Debug, PartialEq)]
pub enum Exit {
    Return,
    /// The function goes on unwinding.
    Resume,
    Goto,
    /// To the successor with the operand's index in `cases`, or else to the last one.
    Switch {
        operand: Operand,
        cases: Vec<u128>,
    },
    Call(Call),
    Drop(Place),
    /// It panics unless the operand has this value.
    Assert(Operand, bool),
    /// Assembly, or the end of the program.
    Other,
}

#[derive(Debug, PartialEq)]
pub struct Call {
    /// Where the result goes. `become` has no such place.
    pub target: Option<Place>,
    pub callee: Operand,
    pub arguments: Vec<Operand>,
}

impl Body {
    /// Its name, or for a closure that of the function around it.
    pub fn function_name(&self) -> &str {
        (self.names.iter().rfind(|name| !name.starts_with('{'))).map_or("", String::as_str)
    }

    /// Whether it is a closure or a coroutine.
    pub fn is_anonymous(&self) -> bool {
        self.names.last().is_some_and(|name| name.starts_with('{'))
    }

    /// The type of a pointer to it.
    pub fn pointer_type(&self) -> Type {
        let Code {
            locals, parameters, ..
        } = self.code();
        let parts = locals
            .iter()
            .skip(1)
            .take(*parameters)
            .chain(locals.first());
        Type::Built(
            Shape::FunctionPointer,
            parts.map(|it| it.of_type.clone()).collect(),
        )
    }

    /// Whether its text has `word`, which is far quicker to tell than anything else about it.
    pub fn mentions(&self, word: &str) -> bool {
        self.text.lines.contains(word)
    }

    /// The lines that give its locals their types.
    pub fn declarations(&self) -> &str {
        self.text.lines.split("\nbb\n").next().unwrap_or_default()
    }

    /// Whether it names a function that is called `name`. Most bodies say no without being parsed.
    pub fn calls_by_name(&self, name: &str) -> bool {
        self.mentions(name) && self.code().callees().any(|callee| callee.name() == name)
    }
}

impl Code {
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.blocks.iter().flat_map(|block| &block.statements)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks
            .iter()
            .filter_map(|block| block.terminator.call())
    }

    /// The path of each function that it calls, or the type of the pointer.
    pub fn callees(&self) -> impl Iterator<Item = &Type> {
        self.calls().map(|call| self.type_of(&call.callee))
    }

    pub fn calls_foreign_pointer(&self) -> bool {
        let mut pointers = self.calls().filter_map(|it| it.callee.place());
        pointers.any(|it| {
            self.locals
                .get(it.local)
                .is_some_and(|it| it.is_foreign_pointer)
        })
    }

    /// That of a constant is not known.
    pub fn type_of<'a>(&'a self, operand: &'a Operand) -> &'a Type {
        match operand {
            Operand::Move(place) | Operand::Copy(place) => self.type_at(place),
            Operand::Function(path) => path,
            Operand::Constant(_) => &Type::Unknown,
        }
    }

    pub fn type_at<'a>(&'a self, place: &'a Place) -> &'a Type {
        self.types_along(place).last().unwrap_or(&Type::Unknown)
    }

    /// The type of the place's local, and the one after each of its projections.
    pub fn types_along<'a>(&'a self, place: &'a Place) -> impl Iterator<Item = &'a Type> {
        let local: &Type = self
            .locals
            .get(place.local)
            .map_or(&Type::Unknown, |it| &it.of_type);
        let after = place.projections.iter().scan(local, |outer, projection| {
            *outer = match projection {
                Projection::Field(_, field) => field,
                Projection::Variant(_) => outer,
                Projection::Deref | Projection::Index => {
                    outer.parts().first().copied().unwrap_or(&Type::Unknown)
                }
            };
            Some(*outer)
        });
        std::iter::once(local).chain(after)
    }
}

impl Terminator {
    /// Where it goes on if nothing panics.
    pub fn usual_successors(&self) -> &[usize] {
        &self.successors[..self.successors.len() - usize::from(self.has_cleanup)]
    }

    pub fn cleanup(&self) -> Option<usize> {
        self.successors.last().copied().filter(|_| self.has_cleanup)
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.kind {
            Exit::Call(call) => Some(call),
            _ => None,
        }
    }
}

impl Place {
    /// The local, if the place is the whole of it.
    pub fn as_local(&self) -> Option<usize> {
        self.projections.is_empty().then_some(self.local)
    }
}

impl Operand {
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Move(place) | Self::Copy(place) => Some(place),
            Self::Constant(_) | Self::Function(_) => None,
        }
    }
}

impl Value {
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Use(operand) | Self::Cast { operand, .. } => std::slice::from_ref(operand),
            Self::Closure(operands) | Self::Other(_, operands) => operands,
            Self::Reference { .. } | Self::RawPointer(_) => &[],
        }
    }
}

/// A body without its indents and comments.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Text {
    /// The parameters, and then a line for each declaration, label, statement and terminator.
    pub lines: String,
    /// For each statement and terminator: its index in `files` from 1, its line and its column.
    pub positions: Vec<(u32, u32, u32)>,
    pub files: Vec<String>,
    /// The strings of a table whose lines are left out.
    pub strings: Vec<Vec<u8>>,
}
