//! Up to three functions that call one another under a counter.

use crate::dice::Dice;

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Parameter,
    /// A field of a value that each call gets a copy of.
    Copied,
    Field,
    Cell,
    Atomic,
    ThreadLocal,
    Length,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Inline,
    Helper,
    Macro,
    Closure,
    Guard,
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    NoStep,
    StepAtTimes,
    NoTest,
    TestAtTimes,
    TestIgnored,
    Wraps,
    JumpsOver,
    Reset,
    Halved,
    Swapped,
    NewState,
    Refund,
    RefundForGood,
    RefundInCallback,
    RefundInPanic,
    WayRound,
    LimitGrows,
    LimitLifted,
    SwitchedOff,
    StartsFar,
}

#[rustfmt::skip]
const FAULTS: [Fault; 20] = {
    use Fault::*;
    [NoStep, StepAtTimes, NoTest, TestAtTimes, TestIgnored, Wraps, JumpsOver, Reset, Halved, Swapped, NewState, Refund,
        RefundForGood, RefundInCallback, RefundInPanic, WayRound, LimitGrows, LimitLifted, SwitchedOff, StartsFar]
};

struct Counter {
    home: Home,
    of_type: &'static str,
    is_up: bool,
    step: u32,
    fault: Option<Fault>,
}

impl Counter {
    fn has(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    /// All code has the state as `p`, and a counter that is passed on as `d`.
    fn get(&self) -> &'static str {
        match self.home {
            Home::Parameter => "d",
            Home::Copied => "d.count",
            Home::Field => "p.count",
            Home::Cell => "p.count.get()",
            Home::Atomic => "COUNT.load(Ordering::Relaxed)",
            Home::ThreadLocal => "COUNT.with(|it| it.get())",
            Home::Length => "p.count.len()",
        }
    }

    fn set(&self, value: &str) -> String {
        match self.home {
            Home::Parameter | Home::Copied | Home::Field => format!("{} = {value};", self.get()),
            Home::Cell => format!("p.count.set({value});"),
            Home::Atomic => format!("COUNT.store({value}, Ordering::Relaxed);"),
            Home::ThreadLocal => format!("COUNT.set({value});"),
            Home::Length => format!("p.count.truncate({value});"),
        }
    }

    fn moved(&self, is_inward: bool) -> String {
        let (get, step) = (self.get(), self.step);
        let (sign, name) = if is_inward == self.is_up {
            ("+", "add")
        } else {
            ("-", "sub")
        };
        match self.home {
            Home::Length if is_inward => "p.count.push(0);".repeat(step as usize),
            Home::Length => "p.count.pop();".repeat(step as usize),
            Home::Atomic => format!("COUNT.fetch_{name}({step}, Ordering::Relaxed);"),
            _ if self.has(Fault::Wraps) || self.has(Fault::JumpsOver) => {
                self.set(&format!("{get}.wrapping_{name}({step})"))
            }
            Home::ThreadLocal if step == 1 => {
                format!("COUNT.with(|it| it.set(it.get() {sign} 1));")
            }
            _ => self.set(&format!("{get} {sign} {step}")),
        }
    }

    fn is_passed_on(&self) -> bool {
        matches!(self.home, Home::Parameter | Home::Copied)
    }

    fn is_shared(&self) -> bool {
        matches!(self.home, Home::Cell | Home::Atomic | Home::ThreadLocal)
    }

    fn first(&self, limit: &str) -> String {
        match (self.has(Fault::StartsFar), self.is_up) {
            (true, true) if self.of_type.starts_with('i') => "-black_box(3000)".to_owned(),
            (true, true) => "black_box(77)".to_owned(),
            (true, false) => "black_box(3000)".to_owned(),
            (false, true) => "0".to_owned(),
            (false, false) => limit.to_owned(),
        }
    }

    /// The step and the test, which returns `None`.
    fn entering(&self, dice: &mut Dice, limit: &str) -> String {
        let get = self.get();
        let is_exact = self.has(Fault::JumpsOver) || self.step == 1 && dice.one_in(4);
        let mut refuses = match (self.is_up, is_exact) {
            (true, _) if self.has(Fault::Wraps) => {
                format!("{get} > {} as {}", dice.pick(&[254, 255]), self.of_type)
            }
            (true, true) => format!("{get} == {limit}"),
            (true, false) => dice
                .pick(&["@ > §", "@ >= §", "!(@ < §)", "§ <= @"])
                .replace('@', get)
                .replace('§', limit),
            (false, true) => format!("{get} == 0"),
            (false, false) if self.of_type.starts_with('u') && dice.one_in(2) => {
                format!("{get}.checked_sub(2).is_none()")
            }
            (false, false) => format!("{get} < 2"),
        };
        if self.has(Fault::SwitchedOff) || dice.one_in(5) {
            refuses = format!("!p.is_off && {refuses}");
        }
        let test = match self.fault {
            Some(Fault::NoTest) => String::new(),
            Some(Fault::TestAtTimes) => format!("if {refuses} && next() != 2 {{ return None; }}"),
            Some(Fault::TestIgnored) => format!("if {refuses} {{ black_box(0); }}"),
            _ => format!(
                "if {refuses} {{ {} }}",
                dice.pick(&["return None;", "None::<u8>?;", "panic!();"])
            ),
        };
        let step = match self.fault {
            Some(Fault::NoStep) => String::new(),
            Some(Fault::StepAtTimes) => format!("if next() != 2 {{ {} }}", self.moved(true)),
            _ => self.moved(true),
        };
        if dice.one_in(2) && self.is_up {
            step + &test
        } else {
            test + &step
        }
    }

    /// What a function does before one of its calls, and after it.
    fn tampering(&self, dice: &mut Dice, limit: &str) -> (String, String) {
        let (back, get) = (self.moved(false), self.get());
        let before = match self.fault {
            Some(Fault::Refund) => return (back, self.moved(true)),
            Some(Fault::Reset) => self.set(&self.first(limit)),
            Some(Fault::Halved) => self.set(&format!(
                "{get} {} 2",
                if self.is_up { "/" } else { "| 6 |" }
            )),
            Some(Fault::Swapped) if self.is_shared() => back.repeat(2),
            Some(Fault::Swapped) if self.is_passed_on() => {
                "let mut other = start(); mem::swap(&mut d, &mut other);".to_owned()
            }
            Some(Fault::Swapped) => dice
                .pick(&[
                    "*p = State::new();",
                    "mem::swap(p, &mut State::new());",
                    "p.count = State::new().count;",
                    "[&mut *p].map(|it| *it = State::new());",
                ])
                .to_owned(),
            Some(Fault::NewState) if self.is_passed_on() => "let d = start();".to_owned(),
            Some(Fault::NewState) => "let p = &mut State::new();".to_owned(),
            Some(Fault::RefundForGood) => back,
            Some(Fault::RefundInCallback) => dice
                .pick(&[
                    "(0..1).for_each(|_| { § });",
                    "Some(1).map(|_| { § });",
                    "(&mut (|| { § }) as &mut dyn FnMut())();",
                    "[2, 1].sort_by(|_, _| { § std::cmp::Ordering::Less });",
                ])
                .replace('§', &back),
            Some(Fault::RefundInPanic) => format!(
                "std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {{ {back} if black_box(true) {{ std::panic::resume_unwind(Box::new(())) }} {} }}));",
                self.moved(true)
            ),
            Some(Fault::LimitGrows) if !self.is_shared() => dice
                .pick(&[
                    "p.limit = p.limit.saturating_add(2);",
                    "p.set_limit(p.limit.saturating_add(2));",
                ])
                .to_owned(),
            _ => String::new(),
        };
        (before, String::new())
    }
}

pub fn case(dice: &mut Dice) -> String {
    use Home::*;
    let fault = dice.fault(&FAULTS);
    let home = dice.pick(&[
        Parameter,
        Copied,
        Field,
        Field,
        Field,
        Cell,
        Atomic,
        ThreadLocal,
        Length,
    ]);
    let counter = Counter {
        home,
        of_type: match (home, fault) {
            (Length | Atomic, _) => "usize",
            (_, Some(Fault::Wraps)) => "u8",
            _ => dice.pick(&["u8", "u16", "u32", "usize", "i32", "i64"]),
        },
        is_up: home == Length || !dice.one_in(3),
        step: if fault == Some(Fault::JumpsOver) || dice.one_in(5) {
            2
        } else {
            1
        },
        fault,
    };
    let (of_type, number) = (counter.of_type, dice.pick(&["5", "9", "17", "33"]));
    let is_changed = matches!(fault, Some(Fault::LimitGrows | Fault::LimitLifted));
    let limit = if is_changed {
        "p.limit"
    } else {
        dice.pick(&[number, "LIMIT", "p.limit"])
    };
    let form = match home {
        Parameter | Copied => dice.pick(&[Form::Inline, Form::Macro]),
        _ => dice.pick(&[
            Form::Inline,
            Form::Helper,
            Form::Macro,
            Form::Closure,
            Form::Guard,
        ]),
    };
    let state = if counter.is_shared() {
        "&State"
    } else {
        "&mut State"
    };
    let (entering, leaving) = (
        counter.entering(dice, limit),
        if counter.is_passed_on() || counter.has(Fault::NoStep) {
            String::new()
        } else {
            counter.moved(false)
        },
    );
    let mut source = format!(
        "const LIMIT: {of_type} = {number};\n{}",
        declarations(&counter, number)
    );
    source += &match form {
        Form::Inline => String::new(),
        Form::Helper => format!(
            "fn push(p: {state}) -> Option<()> {{ {entering} Some(()) }}\nfn pop(p: {state}) {{ {leaving} }}\n"
        ),
        Form::Macro => {
            let hygienic = |code: &str| {
                code.replace("p.", "$p.")
                    .replace(" d", " $d")
                    .replace("(d", "($d")
                    .replace(";d", ";$d")
                    .replace("}d", "}$d")
            };
            format!(
                "macro_rules! nested {{ ($p:ident, $d:ident, $body:expr) => {{{{{} let result = $body;{} result }}}} }}\n",
                hygienic(&format!(" {entering}")),
                hygienic(&format!(" {leaving}"))
            )
        }
        Form::Closure => format!(
            "fn nested(p: {state}, body: impl FnOnce({state}) -> Option<()>) -> Option<()> {{ {entering} let result = body(p); {leaving} result }}\n"
        ),
        Form::Guard => format!(
            "struct Scope<'a>({});\nimpl Drop for Scope<'_> {{ fn drop(&mut self) {{ let p = {}*self.0; {leaving} }} }}\n\
             fn push(p: {state}) -> Option<Scope<'_>> {{ {entering} Some(Scope(p)) }}\n",
            state.replace('&', "&'a "),
            state.replace("State", ""),
        ),
    };
    let count = dice.pick(&[1, 2, 2, 3]);
    let tampered = dice.pick(&[0, count - 1]);
    for index in 0..count {
        let call = |dice: &mut Dice, callee: usize| {
            let forms = [
                "F(p, d)?;",
                "F(p, d);",
                "Some(()).and_then(|_| F(p, d))?;",
                "(0..1).try_for_each(|_| F(p, d))?;",
                "black_box(F as fn(_, _) -> Option<()>)(&mut *p, d)?;",
            ];
            // A pointer can lead to each function of its type whose address is taken.
            dice.pick(&forms[..forms.len() - usize::from(callee > 0)])
                .replace("&mut *", &state.replace("State", "*"))
                .replace('F', &format!("f{callee}"))
        };
        let (before, after) = if index == tampered {
            counter.tampering(dice, number)
        } else {
            Default::default()
        };
        let round = if counter.has(Fault::WayRound) && index == tampered {
            index
        } else {
            0
        };
        let arms = format!(
            "1 => {{ {} }} 2 => {{ {before} {} {after} }} 3 => {{ {} }} 4 => return None,",
            call(dice, (index + 1) % count),
            call(dice, (index + 1) % count),
            call(dice, round)
        );
        let body = format!("body{index}(p, d)");
        let early = if counter.has(Fault::WayRound) && round == 0 && index == 0 {
            "if next() == 3 { return f0(p, d); }"
        } else {
            ""
        };
        let guarded = match form {
            _ if index > 0 => body,
            Form::Inline => format!("{entering} let result = {body}; {leaving} result"),
            Form::Helper => format!("push(p)?; let result = {body}; pop(p); result"),
            Form::Macro => format!("nested!(p, d, {body})"),
            Form::Closure => format!("nested(p, |p| {body})"),
            Form::Guard => format!(
                "let scope = push(p)?; body0({}*scope.0, d)",
                state.replace("State", "")
            ),
        };
        source += &format!(
            "fn f{index}(p: {state}, mut d: Passed) -> Option<()> {{\n    let _level = enter(\"f{index}\");\n    {early} {guarded}\n}}\n\
             fn body{index}(p: {state}, mut d: Passed) -> Option<()> {{\n    loop {{ match next() {{ {arms} _ => return Some(()) }} }}\n}}\n"
        );
    }
    let setting = match fault {
        Some(Fault::LimitLifted) => dice.pick(&[
            "p.set_limit(black_box(3000));",
            "p.limit = black_box(3000);",
            "let it = &mut p.limit; *it = 3000;",
            "p = State { limit: black_box(3000), ..p };",
        ]),
        Some(Fault::SwitchedOff) => dice.pick(&[
            "p.is_off = true;",
            "p.is_off = black_box(true);",
            "p.is_off |= next() == 1;",
        ]),
        _ => dice.pick(&["", "", "p.set_limit(21);"]),
    };
    source +=
        &format!("pub fn run() {{ let mut p = State::new(); {setting} f0(&mut p, start()); }}\n");
    // Function pointers are told apart by the last names of their types.
    source.replace("State", &format!("State{}", dice.number()))
}

fn declarations(counter: &Counter, limit: &str) -> String {
    let (of_type, first) = (counter.of_type, counter.first(limit));
    let constant = first.replace("black_box", "");
    let (field, value) = match counter.home {
        Home::Field => (of_type.to_owned(), first.clone()),
        Home::Cell => (format!("Cell<{of_type}>"), format!("Cell::new({first})")),
        Home::Length => ("Vec<u8>".to_owned(), "Vec::new()".to_owned()),
        _ => ("()".to_owned(), "()".to_owned()),
    };
    let (passed, start) = match counter.home {
        Home::Parameter => (format!("type Passed = {of_type};"), first),
        Home::Copied => (
            format!("#[derive(Clone, Copy)] struct Passed {{ count: {of_type} }}"),
            format!("Passed {{ count: {first} }}"),
        ),
        _ => ("type Passed = ();".to_owned(), String::new()),
    };
    let global = match counter.home {
        Home::Atomic => format!("static COUNT: AtomicUsize = AtomicUsize::new({constant});"),
        Home::ThreadLocal => format!(
            "thread_local!(static COUNT: Cell<{of_type}> = const {{ Cell::new({constant}) }});"
        ),
        _ => String::new(),
    };
    format!(
        "{global}\n{passed}\nfn start() -> Passed {{ {start} }}\nstruct State {{ count: {field}, limit: {of_type}, is_off: bool }}\n\
         impl State {{\n    fn new() -> Self {{ Self {{ count: {value}, limit: {limit}, is_off: false }} }}\n    \
         fn set_limit(&mut self, limit: {of_type}) {{ self.limit = limit; }}\n}}\n"
    )
}
