//! LLVM IR: the functions of one crate, what each calls, and its vtables.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::Precompiled;
use super::layouts::Layout;
use super::memory::{Extras, LargeType, Slot, ThreadLocal};
use super::types::Type;

/// The code of one crate.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// The target, as LLVM names it.
    pub triple: String,
    /// Whether a pointer has 4 bytes, and not 8.
    pub has_short_pointers: bool,
    /// The functions that have a body.
    pub functions: Vec<Function>,
    /// The constants, statics and aliases that may lead to code.
    pub globals: Vec<Global>,
    /// The names of the type parameters of its functions and types.
    pub parameters: FxHashSet<String>,
    pub is_optimised: bool,
    /// The types outside std that it uses, unless it is optimised.
    pub layouts: Vec<Layout>,
    pub large_types: Vec<LargeType>,
    pub thread_locals: Vec<ThreadLocal>,
    /// After link-time optimisation, the functions of std as that has left them. They are not among `functions`.
    #[serde(skip)]
    pub precompiled: Precompiled,
}

/// A function with a body.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Function {
    /// The mangled name.
    pub symbol: String,
    /// The machine types of its result and parameters, equal to those of any call to it.
    pub signature: String,
    /// The largest alignment of a local.
    pub alignment: u32,
    /// Its source. Code that the compiler makes up has none.
    #[serde(skip)]
    pub origin: Option<Rc<Origin>>,
    /// The bytes of stack that a call to it takes.
    pub frame: Option<u32>,
    pub extras: Extras,
    /// The large values in its frame. Those that take most come first.
    pub slots: Vec<Slot>,
    pub(crate) helpers: Helpers,
    /// Whether it has a `ret`.
    pub(crate) returns: bool,
    /// Its calls, and the addresses that it takes.
    pub uses: Vec<Use>,
    /// What it returns, or the second half of that.
    pub returned: Vec<Source>,
    /// The addresses and parameters that it stores, returns, or gives to a call through a pointer.
    pub escaped: Vec<Source>,
    /// The constant red zones of the `stacker::maybe_grow`s that are inlined into it.
    pub red_zones: Vec<u64>,
    #[serde(skip)]
    pub(crate) debug_id: Option<u32>,
}

/// The routines that the code generator may call for a function's instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Helpers {
    #[default]
    None,
    /// `memcpy` and its like, and arithmetic on up to 64 bits.
    Small,
    /// Arithmetic on 128 bits, and the functions of libm.
    Large,
}

/// The source of a function.
#[derive(Debug, Serialize, Deserialize)]
pub struct Origin {
    /// The mangled name.
    pub symbol: String,
    /// The last name, such as `clone` or `{closure#0}`.
    pub name: String,
    /// The crate that defines it, which for a generic is not always the one that holds it.
    pub crate_name: String,
    /// The outermost module or item around it in that crate.
    pub module: String,
    /// The file of its definition.
    pub file: Rc<Path>,
    /// The line of its definition.
    pub line: u32,
    /// For drop glue, the file and the line of the dropped type's definition.
    pub dropped_at: Option<(Rc<Path>, u32)>,
    /// Whether a program starts with it.
    pub is_main: bool,
    /// How many parameters it has, if the last is a `&Location`. `#[track_caller]` adds that one.
    pub parameters_up_to_location: Option<usize>,
    /// Whether a parameter can hold the arguments of a format string, or a `dyn Display` or `dyn Debug`.
    pub takes_formatting: bool,
    /// What it yields, if it is named as the method of a future, an iterator or a stream.
    pub output: Option<Type>,
    /// Outside std and without optimisation, the name and the value of each of its type parameters.
    pub type_arguments: Vec<(String, String)>,
}

/// A place in a function.
#[derive(Debug)]
pub struct Position {
    /// The function.
    pub function: Rc<Origin>,
    /// The file, which in a macro's expansion is not always that of the function.
    pub file: Rc<Path>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if unknown.
    pub column: u32,
}

/// An instruction that calls or names other code.
#[derive(Debug, Serialize, Deserialize)]
pub struct Use {
    /// What it calls or names.
    pub target: Target,
    /// Whether it is a call that must end its caller's frame, as `become` makes.
    pub is_jump: bool,
    /// What each argument can be, by position. Those that are wholly unknown are left out.
    pub arguments: Vec<(usize, Source)>,
    /// Its place in the function, and then in each function that was inlined there.
    #[serde(skip)]
    pub positions: Vec<Position>,
    #[serde(skip)]
    pub(crate) debug_id: Option<u32>,
}

impl Use {
    /// What the argument at this position can be.
    pub fn sources(&self, position: usize) -> Vec<Source> {
        let known = self.arguments.iter().filter(|each| each.0 == position);
        let sources: Vec<Source> = known.map(|each| each.1).collect();
        if sources.is_empty() {
            vec![Source::Unknown]
        } else {
            sources
        }
    }

    /// The argument at this position, if it is a constant.
    pub fn number(&self, position: usize) -> Option<u64> {
        match self.sources(position)[..] {
            [Source::Number(number)] => Some(number),
            _ => None,
        }
    }
}

/// What an instruction does with other code.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// Calls the symbol.
    Call(String),
    /// Takes the address of a function or a global.
    Address(String),
    /// Nothing. It marks a function outside std that an unoptimised build has inlined all the same.
    Inlined,
    /// Calls a pointer: one from this offset in a vtable, or else from anywhere.
    Indirect {
        /// The offset in the vtable.
        slot: Option<u32>,
        /// The offset in any other struct that the pointer is loaded from.
        field: Option<u32>,
        /// As [`Function::signature`].
        signature: String,
        /// Where the vtable comes from, or else the pointer.
        sources: Vec<Source>,
    },
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Source {
    /// The [`Target::Address`] with this index in [`Function::uses`].
    Address(usize),
    /// The result of the call with this index there, or its second half.
    Result(usize),
    /// The machine parameter at this position.
    Parameter(usize),
    /// A constant.
    Number(u64),
    /// Memory, or a computation.
    Unknown,
}

/// A constant, static or alias.
#[derive(Debug, Serialize, Deserialize)]
pub struct Global {
    /// Its name in the module.
    pub symbol: String,
    /// Whether it is another name for the function in `entries`.
    pub is_alias: bool,
    /// Whether its name means it in this module only.
    pub is_private: bool,
    /// The `link_section` that it is given.
    pub section: Option<String>,
    /// Whether it is laid out as a vtable.
    pub may_be_vtable: bool,
    /// For a vtable with debug info, the last name of its trait.
    pub of_trait: Option<String>,
    /// The addresses in it, with their offsets.
    pub entries: Vec<(u32, String)>,
    #[serde(skip)]
    pub(crate) debug_id: Option<u32>,
}
