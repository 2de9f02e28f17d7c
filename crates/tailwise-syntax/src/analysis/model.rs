//! What the analysis records about a function.

use std::fmt;

use proc_macro2::Span;
use syn::{Attribute, Expr, ExprPath, Ident, ItemFn, Macro, Pat, Type};

/// A function of the target.
pub struct Member {
    /// The function as it was written.
    pub function: ItemFn,
    /// Its calls to members, in the order in which they would start.
    pub calls: Vec<Call>,
    /// Its parameters, locals and temporaries.
    pub held: Vec<Held>,
    /// The expressions whose value it returns.
    pub outcomes: Vec<Outcome>,
}

impl Member {
    /// The function's name.
    pub fn name(&self) -> &Ident {
        &self.function.sig.ident
    }

    /// The value that the held value of this index is a leftover of, or else that value itself.
    pub fn whole_of(&self, index: usize) -> &Held {
        match &self.held[index].kind {
            HeldKind::Leftover(part) => &self.held[part.of],
            _ => &self.held[index],
        }
    }

    /// The parameter or local that `name` means at `call`.
    pub fn local_at(&self, call: &Call, name: &Ident) -> Option<&Held> {
        let mut in_scope = call.scope.iter().rev().map(|&index| &self.held[index]);
        in_scope.find(|held| held.name.as_ref() == Some(name))
    }
}

/// A call, or another use, of a name that a member has.
#[derive(Clone)]
pub struct Call {
    /// Its index in [`Member::calls`].
    pub index: usize,
    /// The index of the member that has this name.
    pub callee: usize,
    /// How the callee is written.
    pub form: CallForm,
    /// Whether the syntax points at the member. If not, only the types can tell.
    ///
    /// In a trait's `impl`, even `self.name()` goes to an inherent namesake if there is one.
    pub certain: bool,
    /// Whether explicit generic arguments differ from the callee's parameters, as `f::<B, A>` does.
    pub other_instance: bool,
    /// What follows the call.
    pub position: Position,
    /// Where the temporaries of its arguments end.
    pub temporary_scope: TemporaryScope,
    /// What surrounds the call.
    pub within: Within,
    /// The span of the callee's name.
    pub span: Span,
    /// The call as it was written.
    pub expr: Expr,
    /// The indices in [`Member::held`] of all that is in scope, outermost first.
    pub scope: Vec<usize>,
    /// Those of them that are not visibly moved when the callee starts.
    pub held: Vec<usize>,
    /// Those of them that are moved after all, given the right type.
    pub moved_if: Vec<(usize, MovedIf)>,
    /// What goes into each of its [`arguments`](Self::arguments).
    pub uses: Vec<Vec<Use>>,
    /// The temporaries in scope that edition 2024 ends before the call, each with a span whose
    /// edition decides.
    pub ended_since_2024: Vec<(usize, Span)>,
    /// The `cfg` attributes that the call stands under.
    pub cfgs: Vec<Attribute>,
}

impl Call {
    /// The arguments as they were written, the receiver first.
    pub fn arguments(&self) -> Vec<&Expr> {
        match &self.expr {
            Expr::MethodCall(call) => std::iter::once(&*call.receiver).chain(&call.args).collect(),
            Expr::Call(call) => call.args.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The path by which it names its callee, unless it is a method call.
    pub fn path(&self) -> Option<&ExprPath> {
        let callee: &Expr = match &self.expr {
            Expr::Call(call) => super::shapes::bare(&call.func),
            other => other,
        };
        match callee {
            Expr::Path(path) => Some(path),
            _ => None,
        }
    }
}

/// How a callee is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallForm {
    /// `name(…)`.
    Bare,
    /// `Self::name(…)`.
    SelfPath,
    /// Any other path, such as `Type::name(…)` or `module::name(…)`.
    Qualified,
    /// `self.name(…)`.
    SelfMethod,
    /// `receiver.name(…)`.
    Method,
    /// `TABLE[index](…)`.
    Table,
    /// The function is named without being called, as in `.map(name)`.
    Value,
    /// Tokens that look like a call, in a macro whose arguments are not expressions. A rewriter does
    /// not see it.
    Tokens,
}

/// What a function does after a call returns, destructors aside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Position {
    /// It returns the call's result.
    Tail,
    /// It has more to do.
    Pending(Pending),
}

/// The work that waits for a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pending {
    /// This operator takes the result.
    Operator(String),
    /// This constructor takes the result.
    Constructor(String),
    /// This function, method or macro of std takes the result.
    Argument(String),
    /// Another recursive call follows in the same expression.
    SecondCall,
    /// Statements follow.
    Statements,
    /// The result decides a branch.
    Branch,
    /// The loop around the call goes on.
    Loop,
    /// The call is in a closure or an `async` block.
    Closure,
    /// The call is in the arguments of this macro, which is not one of std's.
    Macro(String),
    /// The function is passed on, for other code to call.
    Value,
    /// The call only makes a future, which is not awaited here.
    Future,
}

impl fmt::Display for Pending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operator(operator) => write!(out, "`{operator}` still has to use its result"),
            Self::Constructor(name) => {
                write!(out, "{name} still has to be built around its result")
            }
            Self::Argument(name) => write!(out, "`{name}` still has to run on its result"),
            Self::SecondCall => out.write_str("a second recursive call follows it"),
            Self::Statements => out.write_str("more statements run after it"),
            Self::Branch => out.write_str("its result decides which branch runs next"),
            Self::Loop => out.write_str("the loop around it goes on afterwards"),
            Self::Closure => {
                out.write_str("it is in a closure or `async` block, and returns there")
            }
            Self::Macro(name) => write!(out, "`{name}!` may do anything after it"),
            Self::Value => {
                out.write_str("the function is passed on, and returns to whatever calls it")
            }
            Self::Future => out.write_str("it makes a future that is not awaited in place"),
        }
    }
}

/// Whether an expression is itself the scope of its temporaries.
///
/// That shows when one of its operands panics or returns. In its own scope, the earlier operands and
/// the temporaries drop together, from the newest back. Otherwise the operands go first.
#[derive(Clone, Copy, Debug)]
pub enum TemporaryScope {
    /// A statement, an arm or a larger expression is.
    Outer,
    /// It is a condition, or an operand of `&&` or `||`.
    Own,
    /// It ends a block, whose braces have this span. Their edition decides.
    OwnSince2024(Span),
}

/// The constructs around a call.
#[derive(Clone, Debug, Default)]
pub struct Within {
    /// A closure, or an `async` or `const` block.
    pub closure: bool,
    /// The name of a macro that is not one of std's.
    pub unknown_macro: Option<String>,
    /// A loop.
    pub repeated: bool,
}

/// A value that a frame owns: a parameter, a local or a temporary.
#[derive(Clone)]
pub struct Held {
    /// Where it comes from.
    pub kind: HeldKind,
    /// Its name, if it has one.
    pub name: Option<Ident>,
    /// Where it is bound or made.
    pub span: Span,
    /// Its type, where the source gives it. It is `&_` for what a pattern is sure to bind by reference.
    pub ty: Option<Type>,
    /// Whether anything uses it by name.
    pub read: bool,
    /// What goes into it where it is bound, made or assigned.
    pub made_from: Vec<Use>,
    /// What is passed to a function together with it, and so may be stored in it.
    pub passed_with: Vec<Use>,
    /// Whether a raw pointer or a `Weak` is visibly made from it.
    pub exposed: bool,
    /// Whether that may point at the variable itself. Else, if it is a reference, it points outside the frame.
    pub pointed_at: bool,
    /// The `cfg` attributes that it stands under.
    pub cfgs: Vec<Attribute>,
}

impl Held {
    /// `uses`, and all that goes into their values among `all` by way of the lists that `follow` gives.
    pub fn sources<'a>(
        all: &'a [Self],
        uses: impl IntoIterator<Item = &'a Use>,
        follow: &dyn Fn(&'a Self) -> [&'a [Use]; 2],
    ) -> Vec<&'a Use> {
        let mut found: Vec<&Use> = uses.into_iter().collect();
        let mut is_followed: Vec<bool> = vec![false; all.len()];
        let mut next: usize = 0;
        while let Some(used) = found.get(next) {
            if let Some(held) = used
                .held
                .filter(|&held| !std::mem::replace(&mut is_followed[held], true))
            {
                found.extend(follow(&all[held]).into_iter().flatten());
            }
            next += 1;
        }
        found
    }
}

/// The type that a value must have for what looks like a move to be one, and no use of a `Deref`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MovedIf {
    /// `into_iter` was called on it.
    Iterable,
    /// Its target was taken, so that only memory is left.
    Boxed,
}

/// A held value's part in an expression.
#[derive(Clone, PartialEq, Eq)]
pub struct Use {
    /// Its index in [`Member::held`]. `None` is a temporary that has no index, such as a reference.
    pub held: Option<usize>,
    /// What is done with it.
    pub access: Access,
}

/// What an expression does with a held value.
#[derive(Clone, PartialEq, Eq)]
pub enum Access {
    /// It copies or moves it, or a part of it.
    Value,
    /// It borrows a field, an element or the target. If the value is a reference, that is outside it.
    Part,
    /// It calls this method on it, which may borrow it.
    Method(Ident),
    /// It borrows the value itself.
    Whole,
}

/// Where a held value comes from.
#[derive(Clone)]
pub enum HeldKind {
    /// The whole parameter of this index, where `self` counts as one. It has a name unless a
    /// pattern takes it apart and leaves something behind.
    Parameter(usize),
    /// `let name = …`.
    Let,
    /// A name in any other pattern.
    Part,
    /// The value of this expression, which has no name.
    Temporary(Box<Expr>),
    /// A name in capitals that is used as a place. It is a temporary, unless it is a `static`.
    Constant(Box<ExprPath>),
    /// The iterator that a `for` loop makes of this expression.
    Iterator(Box<Expr>),
    /// The variables and temporaries that a macro from outside std may hide. If only a `let` could
    /// keep them alive, this has the index of its variable.
    Macro(Box<Macro>, Option<usize>),
    /// A part that a pattern leaves in another held value. Its parts are held in that value's place.
    Leftover(Box<Leftover>),
}

/// A part of a value that stays behind when a pattern takes the value apart.
#[derive(Clone)]
pub struct Leftover {
    /// The index in [`Member::held`] of the whole.
    pub of: usize,
    /// A pattern for the whole that binds this part to [`Leftover::name`].
    pub pattern: Pat,
    /// Whether its fields are accounted for, so that only a destructor of its own can matter.
    pub is_emptied: bool,
    /// Whether the pattern is for the target of the whole, and so takes nothing unless that is a `Box`.
    pub is_of_target: bool,
}

impl Leftover {
    /// The only name that [`Leftover::pattern`] binds.
    pub fn name() -> Ident {
        Ident::new("__leftover", Span::mixed_site())
    }
}

/// An expression that is no control flow itself, and after which the function returns.
#[derive(Clone)]
pub struct Outcome {
    /// The expression as it was written.
    pub expr: Expr,
    /// Where its temporaries end.
    pub temporary_scope: TemporaryScope,
    /// Whether it is a statement, so that its value is `()` or unused.
    pub discarded: bool,
    /// The index in [`Member::calls`] of the call in it that starts last.
    pub last_call: Option<usize>,
    /// The indices in [`Member::held`] of what is still held once it is evaluated.
    pub held: Vec<usize>,
}
