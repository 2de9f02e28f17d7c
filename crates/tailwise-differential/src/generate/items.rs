//! Puts bodies into signatures, and those into a module, an `impl` or a trait.

use fastrand::Rng;

use super::body::{Allowed, Body, Kind};
use super::hazards::Danger;
use super::parameters::{Declaration, Parameter};
use super::plan::{Family, Generics, Host, Member, Plan, Receiver, Returns};
use super::{Case, Draw, Traits, tables};
use crate::template::{
    CPS_END, CPS_SITE, DEEP_SITE, FRAGMENT, GROW_SITE, LOOP_END, LOOP_SITE, SLOT, Template,
};
use crate::variant::Variant;

pub(super) fn case(seed: u64, rng: &mut Rng) -> Case {
    let plan: Plan = Plan::draw(rng);
    let mut traits: Traits = Traits {
        lends_frame: plan.danger() == Danger::Borrow
            || plan
                .members
                .iter()
                .any(|it| it.parameters.contains(&Parameter::Borrowed)),
        is_large: plan.danger() == Danger::Large,
        has_table: plan.has_table,
        ..Traits::default()
    };
    let functions: Vec<String> = (0..plan.members.len())
        .map(|index| {
            format!(
                "{}{} {{\n{}\n}}",
                if plan.dispatcher == Some(index) {
                    "#[inline(always)] "
                } else {
                    ""
                },
                signature(&plan, index, true),
                body(rng, &plan, index, &mut traits)
            )
        })
        .collect();
    let mut items: String = host(rng, &plan, &functions);
    if plan.is_in_macro {
        let [name, value]: [&str; 2] = FRAGMENT;
        items = format!("macro_rules! make {{ ({name}:expr) => {{\n{items}}}}}\nmake!({value});\n");
    }
    let text: String = match plan.host {
        Host::Nested => format!(
            "{}pub fn run(n: u32) {{\n{items}{}}}\n",
            helpers(&plan),
            first_call(&plan)
        ),
        _ => format!(
            "{}{items}pub fn run(n: u32) {{\n{}}}\n",
            helpers(&plan),
            first_call(&plan)
        ),
    };
    let mut fits: Vec<Variant> = vec![Variant::Deep];
    if !(traits.hides_call || plan.has_table || plan.is_async || plan.host == Host::TraitDefault) {
        fits.push(Variant::Cps);
    }
    match (plan.family, plan.danger()) {
        _ if !plan.is_strict => {}
        (Family::Tail, Danger::None | Danger::Large) => fits.push(Variant::Tailrec),
        (Family::Tail, Danger::Drop) => fits.push(Variant::DropEarly),
        (Family::Operator | Family::Constructor, Danger::None | Danger::Large) => {
            fits.push(Variant::Accumulate)
        }
        _ => {}
    }
    let skips: Vec<Variant> = skips(rng, &plan, &fits);
    fits.extend((!skips.contains(&Variant::Grow)).then_some(Variant::Grow));
    Case {
        seed,
        template: Template(text),
        functions: functions.len(),
        fits,
        skips,
        traits,
    }
}

/// An option that is not meant for the case's family mostly repeats another's verdict, so it is tried seldom.
fn skips(rng: &mut Rng, plan: &Plan, fits: &[Variant]) -> Vec<Variant> {
    let is_pending: bool = matches!(plan.family, Family::Operator | Family::Constructor);
    let drop_early: u32 = match plan.family {
        // It is asked to end the frame, whatever points into it.
        _ if plan.danger() == Danger::Pointer => 0,
        Family::Tail if !fits.contains(&Variant::Tailrec) => 100,
        _ => 10,
    };
    let chances: [(Variant, u32); 4] = [
        (Variant::DropEarly, drop_early),
        (Variant::Accumulate, if is_pending { 100 } else { 10 }),
        (Variant::Tabulate, 5),
        (Variant::Grow, if plan.is_async { 0 } else { 12 }),
    ];
    let skipped = chances
        .into_iter()
        .filter(|&(_, chance)| !rng.percent(chance));
    skipped.map(|(variant, _)| variant).collect()
}

pub(super) fn declarations(plan: &Plan, member: &Member) -> Vec<Declaration> {
    let parameters = member.parameters.iter().enumerate();
    parameters
        .flat_map(|(position, parameter)| parameter.declare(position, plan))
        .collect()
}

fn signature(plan: &Plan, index: usize, has_body: bool) -> String {
    let member: &Member = &plan.members[index];
    let lifetime: Option<&str> = member
        .parameters
        .contains(&Parameter::Slice)
        .then_some("'a");
    let types: Option<&str> = match plan.generics {
        Generics::None | Generics::ImplTrait => None,
        Generics::Borrowed | Generics::Owned => Some("T: Value"),
        Generics::Constant => Some("const K: u32"),
        Generics::Two => Some("A: Value + Copy, B: Value + Copy"),
    };
    let generics: Vec<&str> = lifetime.into_iter().chain(types).collect();
    let generics: String = if generics.is_empty() {
        String::new()
    } else {
        format!("<{}>", generics.join(", "))
    };
    let receiver: &str = match plan.receiver {
        Receiver::None => "",
        Receiver::Shared => "&self, ",
        Receiver::Unique => "&mut self, ",
        Receiver::Owned => "self, ",
        Receiver::Boxed => "self: Box<Self>, ",
    };
    let parameters: String = (declarations(plan, member).iter())
        .map(|it| format!(", {}: {}", if has_body { &it.pattern } else { "_" }, it.ty))
        .collect();
    let returns: String = match member.returns {
        Returns::Unit => String::new(),
        other => format!(" -> {}", plan.type_of(other)),
    };
    let visibility: &str = if plan.host == Host::Mod { "pub " } else { "" };
    let asyncness: &str = if plan.is_async { "async " } else { "" };
    format!(
        "{visibility}{asyncness}fn {}{generics}({receiver}n: u32{parameters}){returns}",
        member.name
    )
}

/// Draws bodies until one calls the next member.
fn body(rng: &mut Rng, plan: &Plan, member: usize, traits: &mut Traits) -> String {
    loop {
        let mut body: Body<'_> = Body {
            budget: rng.one_of(&[2, 3, 4, 5, 6, 8, 12]),
            rng,
            plan,
            member,
            variables: Vec::new(),
            labels: Vec::new(),
            allowed: Allowed {
                calls: plan.family == Family::Anywhere,
                jumps: true,
                holding: !plan.keeps_frames_clear(),
                exits: true,
                first_movable: 0,
                first_label: 0,
            },
            last_id: 100 * member as u32,
            traits: *traits,
            calls_next: false,
            prepared: String::new(),
        };
        match plan.receiver {
            Receiver::None => {}
            Receiver::Shared | Receiver::Unique => body.declare("self", Kind::Node),
            Receiver::Owned | Receiver::Boxed => body.declare("self", Kind::Owner),
        }
        body.declare("n", Kind::Integer);
        for (name, kind) in declarations(plan, &plan.members[member])
            .into_iter()
            .filter_map(|it| it.binds)
        {
            body.declare(&name, kind);
        }
        let text: String = body.whole();
        if body.calls_next {
            *traits = body.traits;
            return text;
        }
    }
}

fn self_type(plan: &Plan) -> &'static str {
    if matches!(plan.receiver, Receiver::Owned | Receiver::Boxed) {
        "Owner"
    } else {
        "Node<u8>"
    }
}

/// The functions in their block, with each attribute on the block or on the functions.
fn host(rng: &mut Rng, plan: &Plan, functions: &[String]) -> String {
    let has_block: bool = !matches!(plan.host, Host::Free | Host::Nested);
    let is_trait: bool = matches!(plan.host, Host::TraitImpl | Host::TraitDefault);
    let is_group: bool = functions.len() > 1 || plan.has_table;
    let (mut outer, mut inner): ([String; 2], [String; 2]) = Default::default();
    for (site, end, on_block) in [
        (
            LOOP_SITE,
            LOOP_END,
            is_group || plan.family == Family::Tail && rng.percent(30),
        ),
        (DEEP_SITE, "", rng.bool()),
        (CPS_SITE, CPS_END, is_group || is_trait || rng.bool()),
    ] {
        let marks: &mut [String; 2] = if has_block && on_block {
            &mut outer
        } else {
            &mut inner
        };
        marks[0] += site;
        marks[1] += end;
    }
    let functions: String = functions
        .iter()
        .map(|it| format!("{GROW_SITE}{}\n{it}{}\n", inner[0], inner[1]))
        .collect();
    let (generics, ty): (&str, &str) = match self_type(plan) {
        "Node<u8>" if rng.percent(35) => ("<E: Value>", "Node<E>"),
        ty => ("", ty),
    };
    let table: String = tables::item(rng, plan);
    let block = |head: &str| format!("{}\n{head}\n{table}{functions}}}{}\n", outer[0], outer[1]);
    match plan.host {
        Host::Free | Host::Nested => functions,
        Host::Mod => block("mod group {\nuse super::*;"),
        Host::Impl => block(&format!("impl{generics} {ty} {{")),
        Host::TraitDefault => {
            block(&format!("trait Walk{SLOT}: Linked {{"))
                + &format!("impl{generics} Walk{SLOT} for {ty} {{}}\n")
        }
        Host::TraitImpl => {
            let declared: String = (0..plan.members.len())
                .map(|index| signature(plan, index, false) + ";\n")
                .collect();
            let head =
                |argument: &str| format!("impl{generics} {} for {ty} {{", plan.trait_for(argument));
            let others: String = (plan.other_impls.into_iter().flatten())
                .map(|argument| format!("{}\n{}}}\n", head(argument), other_impl(plan, argument)))
                .collect();
            format!(
                "trait {} {{\n{}}}\n{others}{}",
                plan.trait_for("X"),
                declared.replace("&Term", "&X"),
                block(&head("Term"))
            )
        }
    }
}

/// The methods of the trait's `impl` for another argument. They log the call, and return at once.
fn other_impl(plan: &Plan, argument: &str) -> String {
    let method = |(index, member): (usize, &Member)| -> String {
        let value: &str = simplest_value(member.returns);
        let signature: String =
            signature(plan, index, false).replace("&Term", &format!("&{argument}"));
        format!(
            "{signature} {{ tick({}, n); {value} }}\n",
            82 + argument.len()
        )
    };
    plan.members.iter().enumerate().map(method).collect()
}

/// It may use `n`.
pub(super) fn simplest_value(returns: Returns) -> &'static str {
    match returns {
        Returns::Integer => "n",
        Returns::Bool => "true",
        Returns::Unit => "",
        Returns::Option | Returns::OptionalNumber => "Some(3)",
        Returns::Result | Returns::FallibleNumber => "Ok(3)",
        Returns::Held => "hold(82)",
        Returns::Borrow => "&3",
        Returns::Number => "3",
        Returns::List | Returns::HeldList => "List::Nil",
        Returns::Links => "None",
        Returns::Tree => "Tree::Leaf",
        Returns::LoudList => "Ok(Loud::End)",
        Returns::Large => "Large::new(n)",
    }
}

fn helpers(plan: &Plan) -> String {
    let mut text: String = String::new();
    for (is_wanted, head) in [
        (plan.has_namesakes, "impl Other"),
        (plan.is_shadowed, "impl<E> Node<E>"),
    ] {
        for member in plan.members.iter().filter(|_| is_wanted) {
            text += &format!(
                "{head} {{\nfn {}(&self, v: u32) -> u32 {{ tick(80, v) }}\n}}\n",
                member.name
            );
        }
    }
    if plan.family == Family::Operator {
        let (number, bits): (&str, &str) = (plan.number, &plan.number[1..]);
        text +=
            &format!("fn number{SLOT}(id: u32) -> {number} {{ draw(id, {bits}) as {number} }}\n");
    }
    text
}

/// Statements that call the first member and report all that it gave or changed.
fn first_call(plan: &Plan) -> String {
    let member: &Member = &plan.members[0];
    let (receiver, node): (&str, &str) = match plan.receiver {
        Receiver::None => ("", ""),
        Receiver::Shared => ("&node, ", "let node = nodes(3);\n"),
        Receiver::Unique => ("&mut node, ", "let mut node = nodes(3);\n"),
        Receiver::Owned => ("Owner(hold(81)), ", ""),
        Receiver::Boxed => ("Box::new(Owner(hold(81))), ", ""),
    };
    let path: String = match plan.host {
        Host::Free | Host::Nested => String::new(),
        Host::Mod => "group::".to_owned(),
        Host::Impl => format!("<{}>::", self_type(plan)),
        Host::TraitImpl | Host::TraitDefault => {
            format!("<{} as {}>::", self_type(plan), plan.trait_for("Term"))
        }
    };
    let generics: &str = if plan.generics == Generics::Constant {
        "::<9>"
    } else {
        ""
    };
    let arguments: String = declarations(plan, member)
        .iter()
        .map(|it| format!(", {}", it.first_argument))
        .collect();
    let call: String = format!("{path}{}{generics}({receiver}n{arguments})", member.name);
    let mut text: String = if plan.is_async {
        format!("block_on(Box::pin({call}));\n")
    } else {
        format!("report(&{call});\n")
    };
    if member.parameters.contains(&Parameter::Out) {
        text = format!("let mut out = 1;\n{text}report(&out);\n");
    }
    if plan.receiver == Receiver::Unique {
        text += "report(&node);\n";
    }
    // The plain function has to fit on its stack.
    let depth: &str = if plan.danger() == Danger::Large {
        "let n = n.min(24);\n"
    } else {
        ""
    };
    format!("{depth}{node}{text}")
}
