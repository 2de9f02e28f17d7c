//! Handlers that jump through pointers, beside the same functions on a boxed trampoline.

use fastrand::Rng;

use super::{Case, Draw, Traits};
use crate::template::{SLOT, Sort, Template, by_form};
use crate::variant::Variant;

/// A type of parameter, a new value of it, and an expression that logs `$` by reference.
const PARAMETERS: [(&str, &str, &str); 8] = [
    ("u32", "tick(#, n)", "$"),
    ("f64", "f64::from(tick(#, n)) / 4.0", "$ as u32"),
    ("f32", "tick(#, n) as f32", "$ as u32"),
    ("u128", "u128::from(tick(#, n)) << 64", "($ >> 64) as u32"),
    ("&'a [u32]", "rest(&[1, 2, 3])", "sum($)"),
    ("Held", "hold(#)", "$.get()"),
    ("Pair", "pair(#)", "$.left.get()"),
    ("Box<Held>", "Box::new(hold(#))", "$.get()"),
];

struct Machine<'a> {
    rng: &'a mut Rng,
    /// Indices of [`PARAMETERS`].
    parameters: Vec<usize>,
    /// The position of the state among those.
    state: usize,
    count: usize,
    ids: u32,
}

pub(super) fn case(seed: u64, rng: &mut Rng) -> Case {
    let parameters: Vec<usize> = (0..rng.usize(..=6))
        .map(|_| rng.usize(..PARAMETERS.len()))
        .collect();
    // A panic cannot leave `extern "C"`.
    let qualifiers: &str = rng.one_of(&["", "", "unsafe ", "extern \"C-unwind\" "]);
    let (state_type, landing, first): (String, &str, String) = match rng.bool() {
        true => (
            "tailwise::Landing<256>".to_owned(),
            "state",
            "tailwise::Landing::new()".to_owned(),
        ),
        false => (
            "(u8, tailwise::Landing<256>)".to_owned(),
            "state.1",
            "(0, tailwise::Landing::new())".to_owned(),
        ),
    };
    let mut machine: Machine<'_> = Machine {
        state: rng.usize(..=parameters.len()),
        count: rng.usize(1..=4),
        parameters,
        rng,
        ids: 0,
    };
    let state_type: String = format!("&'a mut {state_type}");
    let types: String = machine.list(&state_type, "u32", |_, _, it| PARAMETERS[it].0.to_owned());
    let import: String = by_form(
        "use tailwise::{Next, jump};",
        "use support::trampoline::Next;",
    );
    let entries: Vec<String> = (0..machine.count)
        .map(|it| format!("f{SLOT}_{it}::<u8, {it}>"))
        .collect();
    let allow: &str = "#[allow(unused, improper_ctypes_definitions)]";
    let mut text: String = format!(
        "{import}\n{allow} const OPS: [for<'a> {qualifiers}fn({types}) -> Next<'a, u32>; {}] = [{}];\n",
        machine.count,
        entries.join(", ")
    );
    for index in 0..machine.count {
        let attribute: String = by_form(&format!("#[tailwise::handler({landing})]"), "");
        let (declared, body): (String, String) = machine.function(&state_type);
        let body: String = if qualifiers == "unsafe " {
            format!("unsafe {{\n{body}\n}}")
        } else {
            body
        };
        text += &format!(
            "{allow} {attribute}\n{qualifiers}fn f{SLOT}_{index}<'a, T: Value, const N: u32>({declared}) -> Next<'a, u32> {{\n{body}\n}}\n"
        );
    }
    let arguments: String = machine.list("&mut state", "n", Machine::new_value);
    let call: String = format!("OPS[0]({arguments})");
    let call: String = if qualifiers == "unsafe " {
        format!("unsafe {{ {call} }}")
    } else {
        call
    };
    text +=
        &format!("pub fn run(n: u32) {{\nlet mut state = {first};\nreport(&{call}.run());\n}}\n");
    Case {
        seed,
        template: Template(text),
        functions: machine.count,
        fits: vec![Variant::Handler],
        skips: Vec::new(),
        traits: Traits::default(),
    }
}

impl Machine<'_> {
    fn id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    /// Something for each parameter. `other` is given the position and the sort of each but the state and `n`.
    fn list(
        &mut self,
        state: &str,
        n: &str,
        mut other: impl FnMut(&mut Self, usize, usize) -> String,
    ) -> String {
        let mut all: Vec<String> = (self.parameters.clone().into_iter().enumerate())
            .map(|(at, sort)| other(self, at, sort))
            .collect();
        all.insert(self.state, state.to_owned());
        all.join(", ") + ", " + n
    }

    fn new_value(&mut self, _: usize, sort: usize) -> String {
        PARAMETERS[sort].1.replace('#', &self.id().to_string())
    }

    /// Its parameters and its body.
    fn function(&mut self, state_type: &str) -> (String, String) {
        let mut named: Vec<usize> = Vec::new();
        let declared: String = self.list(
            &format!("state: {state_type}"),
            "n: u32",
            |machine, at, sort| {
                let pattern: String = match machine.rng.u32(..6) {
                    0 => "_".to_owned(),
                    1 if PARAMETERS[sort].0 == "Pair" => format!("Pair {{ right: part{at}, .. }}"),
                    choice => {
                        named.push(at);
                        format!("{}p{at}", if choice == 2 { "mut " } else { "" })
                    }
                };
                format!("{pattern}: {}", PARAMETERS[sort].0)
            },
        );
        let mut body: String = format!(
            "if done(n) {{\nreturn Next::done(tick({}, N));\n}}\n",
            self.id()
        );
        for _ in 0..self.rng.usize(..5) {
            let id: u32 = self.id();
            let statement: String = match self.rng.u32(..6) {
                0 if !named.is_empty() => {
                    let at: usize = self.rng.one_of(&named);
                    format!(
                        "tick({id}, {});",
                        PARAMETERS[self.parameters[at]]
                            .2
                            .replace('$', &format!("p{at}"))
                    )
                }
                1 => format!("if rare({id}) {{\nreturn Next::done(hold({id}).get());\n}}"),
                2 => format!(
                    "if flip({id}) {{\nlet inner = hold({id});\n{};\n}}",
                    self.jump(&named)
                ),
                3 => format!(
                    "while again({id}) {{\nif let Some(_) = hold({id}).maybe() {{\n{}\n}}\n}}",
                    self.jump(&named)
                ),
                _ => format!("let local = hold({id});"),
            };
            body += &(Sort::Statement.mark(statement) + "\n");
        }
        (declared, body + &self.jump(&named))
    }

    fn jump(&mut self, named: &[usize]) -> String {
        let callee: String = match self.rng.u32(..4) {
            0 => format!("f{SLOT}_{}::<u16, 7>", self.rng.usize(..self.count)),
            _ => format!("OPS[pick({}, {}) as usize]", self.id(), self.count),
        };
        let n: String = format!("n - 1 + 0 * hold({}).get()", self.id());
        let arguments: String = self.list("state", &n, |machine, at, sort| {
            match named.contains(&at) && machine.rng.percent(60) {
                true => format!("p{at}"),
                false => machine.new_value(at, sort),
            }
        });
        let names: String = self.list("state", "n", |_, at, _| format!("a{at}"));
        by_form(
            &format!("jump!({callee}({arguments}))"),
            &format!(
                "return match ({callee}, {arguments}) {{ (callee, {names}) => Next::call(move || callee({names})) }}"
            ),
        )
    }
}
