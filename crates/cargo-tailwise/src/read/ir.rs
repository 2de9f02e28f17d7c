//! LLVM IR: the functions of one crate, what each calls, and its vtables.

use std::path::Path;
use std::rc::Rc;

pub use super::ir_reader::read;

/// The code of one crate.
#[derive(Debug, Default)]
pub struct Module {
    /// The target, as LLVM names it.
    pub triple: String,
    /// The functions that have a body.
    pub functions: Vec<Function>,
    /// The constants, statics and aliases that hold addresses.
    pub globals: Vec<Global>,
}

/// A function with a body.
#[derive(Debug, Default)]
pub struct Function {
    /// The mangled name.
    pub symbol: String,
    /// The machine types of its result and parameters, equal to those of any call to it.
    pub signature: String,
    /// The largest alignment of a local.
    pub alignment: u32,
    /// Its source. Code that the compiler makes up has none.
    pub origin: Option<Rc<Origin>>,
    /// Its calls, and the addresses that it takes.
    pub uses: Vec<Use>,
    pub(super) debug_id: Option<u32>,
}

/// The source of a function.
#[derive(Debug)]
pub struct Origin {
    /// The mangled name.
    pub symbol: String,
    /// The last name, such as `clone` or `{closure#0}`.
    pub name: String,
    /// The crate that defines it, which for a generic is not always the one that holds it.
    pub crate_name: String,
    /// The file of its definition.
    pub file: Rc<Path>,
    /// The line of its definition.
    pub line: u32,
    /// Whether a program starts with it.
    pub is_main: bool,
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
#[derive(Debug)]
pub struct Use {
    /// What it calls or names.
    pub target: Target,
    /// Its place in the function, and then in each function that was inlined there.
    pub positions: Vec<Position>,
    pub(super) debug_id: Option<u32>,
}

/// What an instruction does with other code.
#[derive(Debug, PartialEq, Eq)]
pub enum Target {
    /// Calls the symbol.
    Call(String),
    /// Takes the address of a function or a global.
    Address(String),
    /// Calls a pointer: one from this offset in a vtable, or else from anywhere.
    Indirect {
        /// The offset in the vtable.
        slot: Option<u32>,
        /// As [`Function::signature`].
        signature: String,
    },
}

/// A constant, static or alias.
#[derive(Debug)]
pub struct Global {
    /// Its name in the module.
    pub symbol: String,
    /// Whether it is another name for the function in `entries`.
    pub is_alias: bool,
    /// For a vtable with debug info, `<Type as Trait>::{vtable}`.
    pub name: Option<String>,
    /// The addresses in it, with their offsets.
    pub entries: Vec<(u32, String)>,
    pub(super) debug_id: Option<u32>,
}
