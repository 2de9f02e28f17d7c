//! One thing that a lowering could get wrong, in a case that may otherwise be all that it promises to take.
//!
//! A refusal for one reason would hide a mistake about another, so a case has at most one of these. Each
//! function logs the parameter `lent`, prepares something after its base case, and passes that on. In the
//! tables, `#` stands for an id, `@` for the name of a method of std's, and `$` for what was prepared.

use fastrand::Rng;

use super::Draw;
use super::body::Body;
use crate::template::Sort;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Danger {
    /// It only frees memory, or has no destructor.
    None,
    Large,
    /// Its early drop would show.
    Drop,
    /// The argument may borrow from the frame.
    Borrow,
    /// The argument may point into the frame, where the borrow checker does not see it.
    Pointer,
}

/// Statements, and the argument that they prepare.
type Setup = (&'static str, &'static str);

#[derive(Clone, Copy)]
pub(super) struct Lent {
    pub ty: &'static str,
    pub first: &'static str,
    log: &'static str,
    /// Makes the argument from what was prepared.
    argument: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Hazard {
    pub danger: Danger,
    pub lent: Option<Lent>,
    setups: &'static [Setup],
}

const METHODS: [&str; 12] = [
    "as_ref", "as_deref", "as_slice", "as_str", "as_bytes", "iter", "first", "last", "unwrap",
    "trim", "copied", "cloned",
];

/// Values that log their drop, though their type has no `Drop` of its own or does not show.
pub(super) const WRAPPED: &[Setup] = &[
    ("let source = pair(#);\nsource.right.get();", ""),
    ("let source = Wrapper(hold(#));\nsource.0.get();", ""),
    (
        "let source = Wrapper(vec![Some(hold(#))]);\ntouch(&source);",
        "",
    ),
    ("let source = Either::Left(hold(#));\ntouch(&source);", ""),
    (
        "let source = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, hold(#));\nsource.12.get();",
        "",
    ),
    ("let source = opaque(#);\nsource.get();", ""),
    ("let source = erased(#);\nsource.get();", ""),
    (
        "let source = hold(#);\nlet closure = move || source.get();\nclosure();",
        "",
    ),
    (
        "let source = hold(#);\nlet mut mapped = (0..2).map(move |_| source.get());\nmapped.next();",
        "",
    ),
    (
        "let mut source = vec![hold(#)].into_iter().peekable();\nsource.peek();",
        "",
    ),
    (
        "let mut source = std::iter::repeat_with(|| hold(#)).peekable();\nsource.peek();",
        "",
    ),
    (
        "let source = BTreeMap::from([(1, Box::new(hold(#)))]);\ntouch(&source);",
        "",
    ),
    (
        "let source = Some(Some(Some(Box::new(Ok::<_, u8>((1, [Rc::new(hold(#))]))))));\ntouch(&source);",
        "",
    ),
    (
        "let source = vec![vec![vec![vec![vec![vec![vec![vec![vec![hold(#)]]]]]]]]];\ntouch(&source);",
        "",
    ),
    (
        "let source = std::cell::RefCell::new(hold(#));\ntouch(&source);",
        "",
    ),
    (
        "let source = std::sync::Mutex::new(pair(#));\ntouch(&source);",
        "",
    ),
    (
        "let source = async { touch(&n) };\nlet source = (source, hold(#));\ntouch(&source);",
        "",
    ),
    ("let source = &CONSTANT;\nsource.get();", ""),
    ("let source = CONSTANT;\nsource.get();", ""),
    (
        "let Pair { left: source, .. } = pair(#);\nsource.get();",
        "",
    ),
    ("let source = pair(#);\ndrop(source.left);", ""),
    (
        "let source = Shelf(hold(#));\nsource.into_held().get();",
        "",
    ),
    ("keep!(#);", ""),
    ("keep! { # }", ""),
    ("keep!(source = #);\nsource.get();", ""),
];

const HARMLESS: &[Setup] = &[
    (
        "let source = vec![Some(Box::new(n as u8))];\ntouch(&source);",
        "",
    ),
    (
        "let source = (n.to_string(), [Ok::<u32, String>(n)]);\ntouch(&source);",
        "",
    ),
    (
        "let source = HashMap::from([(n.to_string(), VecDeque::from([n]))]);\ntouch(&source);",
        "",
    ),
    ("let source = Lens(n);\ntouch(&source);", ""),
    ("let source = Wrapper(n);\ntouch(&source);", ""),
    ("assert!(n < 1000);", ""),
];

const POINTEES: &[Setup] = &[
    ("let source = tick(#, n);", "&source"),
    ("let source = tick(#, n);", "&raw const source"),
    ("let source = tick(#, n);\nlet view = &source;", "view"),
    (
        "let source = tick(#, n);\nlet view: *const u32 = &source;",
        "view",
    ),
    ("let source = vec![tick(#, n)];", "&source[0]"),
    ("let source = vec![tick(#, n)];", "source.as_ptr()"),
    ("let source = [tick(#, n); 2];", "source.as_ptr()"),
    ("let source = [tick(#, n); 2];", "first_of(&source)"),
    ("let source = Box::new(tick(#, n));", "&*source"),
    ("let source = Lens(tick(#, n));", "source.@()"),
    (
        "let source = (1, tick(#, n));\nlet (_, ref view) = source;",
        "view",
    ),
    ("", "&tick(#, n)"),
    ("", "&n"),
];

const fn pointer(
    ty: &'static str,
    first: &'static str,
    log: &'static str,
    argument: &'static str,
) -> Hazard {
    Hazard {
        danger: Danger::Pointer,
        lent: Some(Lent {
            ty,
            first,
            log,
            argument,
        }),
        setups: POINTEES,
    }
}

const fn passed(
    danger: Danger,
    [ty, first, log]: [&'static str; 3],
    setups: &'static [Setup],
) -> Hazard {
    Hazard {
        danger,
        lent: Some(Lent {
            ty,
            first,
            log,
            argument: "$",
        }),
        setups,
    }
}

const fn local(danger: Danger, setups: &'static [Setup]) -> Hazard {
    Hazard {
        danger,
        lent: None,
        setups,
    }
}

const POINTERS: &[Hazard] = &[
    pointer("*const u32", "&7", "peek(lent);", "$"),
    pointer("Address", "&7", "peek(lent);", "$"),
    pointer("Cursor", "Cursor(&7)", "peek(lent.0);", "Cursor($)"),
    pointer("Cursor", "Cursor(&7)", "peek(lent.0);", "cursor($)"),
    pointer(
        "Option<Cursor>",
        "Some(Cursor(&7))",
        "peek(lent.unwrap().0);",
        "Some(Cursor($))",
    ),
    pointer(
        "NonNull<u32>",
        "NonNull::from(&7)",
        "peek(lent.as_ptr());",
        "NonNull::new($ as *const u32 as *mut u32).unwrap()",
    ),
    pointer(
        "usize",
        "&7u32 as *const u32 as usize",
        "peek(lent as *const u32);",
        "$ as *const u32 as usize",
    ),
    passed(
        Danger::Pointer,
        ["Cursor", "Cursor(&7)", "peek(lent.0);"],
        &[
            (
                "let source = tick(#, n);\nlet made = Cursor(&source);",
                "made",
            ),
            (
                "let source = vec![tick(#, n)];\nlet made = cursor(source.as_ptr());",
                "made",
            ),
            (
                "let source = [tick(#, n)];\nlet mut made = lent;\nmade.0 = source.as_ptr();",
                "made",
            ),
        ],
    ),
    passed(
        Danger::Pointer,
        ["*const &'static u32", "&&7", "peek_through(lent);"],
        &[
            (
                "let source: &'static u32 = [&1, &2, &3][n as usize % 3];",
                "&source",
            ),
            (
                "let source = [&1, &2, &3][n as usize % 3];",
                "&raw const source",
            ),
        ],
    ),
];

const COUNTS: &[Hazard] = &[
    passed(
        Danger::Drop,
        ["Rc<u32>", "Rc::new(1)", "counted(Rc::strong_count(&lent));"],
        &[
            ("", "lent.clone()"),
            ("", "Rc::clone(&lent)"),
            ("", "Rc::new(n)"),
        ],
    ),
    passed(
        Danger::Drop,
        [
            "&Arc<u32>",
            "&Arc::new(1)",
            "counted(Arc::strong_count(lent) + Arc::weak_count(lent));",
        ],
        &[
            ("let source = Arc::clone(lent);\ntouch(&source);", "lent"),
            (
                "let source = Arc::downgrade(lent);\ntouch(&source);",
                "lent",
            ),
            (
                "let source = Wrapper(lent.clone());\ntouch(&source);",
                "lent",
            ),
            (
                "let source = vec![Some(lent.clone())];\ntouch(&source);",
                "lent",
            ),
        ],
    ),
    passed(
        Danger::Drop,
        [
            "Weak<u32>",
            "Weak::new()",
            "counted(lent.strong_count() + lent.weak_count());",
        ],
        &[
            ("let source = Rc::new(n);", "Rc::downgrade(&source)"),
            ("", "lent.clone()"),
        ],
    ),
];

const BORROWS: &[Hazard] = &[
    passed(
        Danger::Borrow,
        ["&&u32", "&&42", "peek(*lent);"],
        &[
            ("let source = &**lent;", "source.@()"),
            ("let source = *lent;", "source.@()"),
            ("let source = entry(n);", "source.@()"),
            ("let &source = lent;", "source.@()"),
            ("let source = entry(n);\nlet view = source.@();", "view"),
            ("", "entry(n).@()"),
            ("", "(&**lent).@()"),
        ],
    ),
    passed(
        Danger::Borrow,
        ["&u32", "&42", "peek(lent);"],
        &[
            ("let source = Lens(tick(#, n));", "source.@()"),
            ("let source = Lens(*lent + 1);", "&*source"),
            ("let source = Lens(*lent + 1);", "&source[0]"),
            ("let source = &Lens(tick(#, n));", "source"),
            ("", "Lens(*lent + 1).@()"),
        ],
    ),
    passed(
        Danger::Borrow,
        ["Window<'_>", "Window(&42, 1)", "peek(lent.0);"],
        &[
            ("", "lent.@()"),
            ("let source = lent;", "source.@()"),
            ("let source = lent.@();", "source"),
        ],
    ),
];

const LARGE: Hazard = passed(
    Danger::Large,
    ["Large", "Large::new(1)", "lent.mark(n);"],
    &[
        ("", "lent"),
        ("", "Large::new(n)"),
        ("let mut source = lent;\nsource.mark(#);", "source"),
    ],
);

impl Hazard {
    pub fn draw(rng: &mut Rng) -> Option<Self> {
        Some(match rng.u32(..100) {
            0..11 => local(Danger::Drop, WRAPPED),
            11..16 => rng.one_of(COUNTS),
            16..25 => rng.one_of(POINTERS),
            25..33 => rng.one_of(BORROWS),
            33..37 => LARGE,
            37..40 => local(Danger::None, HARMLESS),
            _ => return None,
        })
    }
}

impl Body<'_> {
    /// The statement that shows what the function was lent.
    pub fn log_lent(&self) -> String {
        let lent: Option<Lent> = self.plan.hazard.and_then(|hazard| hazard.lent);
        lent.map_or(String::new(), |lent| format!("{}\n", lent.log))
    }

    /// The statements after the base case. They decide what the calls pass as `lent`.
    pub fn prepare_hazard(&mut self) -> String {
        let Some(hazard) = self.plan.hazard else {
            return String::new();
        };
        let (statements, prepared): Setup = self.rng.one_of(hazard.setups);
        if let Some(lent) = hazard.lent {
            self.prepared = lent.argument.replace('$', &self.filled(prepared));
        }
        // In a loop, those statements write over what a stale pointer points to.
        let may_dangle: bool = matches!(hazard.danger, Danger::Borrow | Danger::Pointer);
        let again: String = if may_dangle {
            self.log_lent()
        } else {
            String::new()
        };
        Sort::Statement.mark(self.filled(statements) + "\n") + &again
    }

    pub fn filled(&mut self, text: &str) -> String {
        let id: String = self.id().to_string();
        text.replace('#', &id)
            .replace('@', self.rng.one_of(&METHODS))
    }
}
