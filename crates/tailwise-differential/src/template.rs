//! Source text with marks in it: where the attributes go, and which parts a reduction may cut.

use std::ops::Range;

use crate::variant::Variant;

/// Stands for the case's slot in its batch, in names that must differ between cases.
pub(crate) const SLOT: &str = "§";

/// The places for an attribute. They share a line, so that no variant moves the code.
pub(crate) const LOOP_SITE: &str = "①";
pub(crate) const DEEP_SITE: &str = "②";
pub(crate) const CPS_SITE: &str = "③";
pub(crate) const GROW_SITE: &str = "④";
const SITES: [&str; 4] = [LOOP_SITE, DEEP_SITE, CPS_SITE, GROW_SITE];

/// These enclose the item that has the loop's attribute, and the one that has `#[cps]`.
pub(crate) const LOOP_END: &str = "❶";
pub(crate) const CPS_END: &str = "❸";

/// The name and the value of the expression that a `macro_rules!` around the functions is given.
pub(crate) const FRAGMENT: [&str; 2] = ["$sum", "1u32 + 2"];

/// These start the text for `#[handler]` and that for its plain form, and end each.
const HANDLER_FORM: char = '⑤';
const PLAIN_FORM: char = '⑥';
const FORM_END: char = '❺';

/// Text that differs between a handler and its plain form. Neither has a line end.
pub(crate) fn by_form(handler: &str, plain: &str) -> String {
    format!("{HANDLER_FORM}{handler}{FORM_END}{PLAIN_FORM}{plain}{FORM_END}")
}

const OPEN: char = '⟦';
const CLOSE: char = '⟧';

/// Parts of one sort can stand in for each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Statement,
    Integer,
    Condition,
    Outcome,
}

impl Sort {
    const ALL: [Self; 4] = [
        Self::Statement,
        Self::Integer,
        Self::Condition,
        Self::Outcome,
    ];

    pub fn mark(self, text: String) -> String {
        format!("{OPEN}{}{text}{CLOSE}", self as u8)
    }

    fn simplest(self) -> Option<&'static str> {
        match self {
            Self::Statement => Some(""),
            Self::Integer => Some("n"),
            Self::Condition => Some("flip(0)"),
            Self::Outcome => None,
        }
    }
}

/// A replacement that makes a template shorter.
pub(crate) struct Cut {
    pub range: Range<usize>,
    pub text: String,
}

impl Cut {
    pub fn saving(&self) -> usize {
        self.range.len() - self.text.len()
    }
}

#[derive(Clone)]
pub(crate) struct Template(pub String);

impl Template {
    /// Rust source, in which each line and column is the same for every attribute.
    pub fn render(&self, slot: usize, variant: Variant) -> String {
        let unwanted: char = if variant == Variant::Handler {
            PLAIN_FORM
        } else {
            HANDLER_FORM
        };
        let kept = self
            .0
            .split(FORM_END)
            .filter_map(|it| it.split(unwanted).next());
        let mut text: String = strip(&kept.collect::<String>(), slot);
        for site in SITES {
            let is_used: bool = variant.site() == Some(site);
            text = text.replace(
                site,
                &if is_used {
                    variant.attribute()
                } else {
                    String::new()
                },
            );
        }
        text
    }

    /// The item that the attribute of `variant` stands on, if it stands on just one.
    pub fn target(&self, variant: Variant) -> Option<String> {
        let site: &str = variant.lowering().and(variant.site())?;
        let end: &str = if site == LOOP_SITE { LOOP_END } else { CPS_END };
        let item: &str = self.0.split_once(site)?.1.split_once(end)?.0;
        let item: String = item.replace(FRAGMENT[0], &format!("({})", FRAGMENT[1]));
        Some(Self(item).render(0, Variant::Plain))
    }

    /// Each way to replace one part with the simplest of its sort, or with one inside it.
    pub fn cuts(&self) -> Vec<Cut> {
        let mut open: Vec<usize> = Vec::new();
        let mut parts: Vec<(Sort, Range<usize>)> = Vec::new();
        for (at, mark) in self.0.match_indices([OPEN, CLOSE]) {
            if mark.starts_with(OPEN) {
                open.push(at);
            } else if let Some(start) = open.pop() {
                let sort: u8 = self.0.as_bytes()[start + OPEN.len_utf8()] - b'0';
                parts.push((Sort::ALL[usize::from(sort)], start..at + mark.len()));
            }
        }
        let mut cuts: Vec<Cut> = Vec::new();
        for (sort, range) in &parts {
            let inside = (parts.iter())
                .filter(|(other, inner)| {
                    other == sort && range.start < inner.start && inner.end < range.end
                })
                .map(|(_, inner)| &self.0[inner.clone()]);
            cuts.extend(inside.chain(sort.simplest()).map(|text| Cut {
                range: range.clone(),
                text: text.to_owned(),
            }));
        }
        cuts.retain(|cut| cut.text.len() < cut.range.len());
        cuts
    }

    /// The template after `cuts`, which must not overlap.
    pub fn cut(&self, cuts: &[&Cut]) -> Self {
        let mut cuts: Vec<&Cut> = cuts.to_vec();
        cuts.sort_by_key(|cut| std::cmp::Reverse(cut.range.start));
        let mut text: String = self.0.clone();
        for cut in cuts {
            text.replace_range(cut.range.clone(), &cut.text);
        }
        Self(text)
    }
}

fn strip(template: &str, slot: usize) -> String {
    let mut text: String = String::with_capacity(template.len());
    let mut letters: std::str::Chars<'_> = template.chars();
    while let Some(letter) = letters.next() {
        match letter {
            _ if letter.is_ascii() => text.push(letter),
            OPEN => drop(letters.next()),
            _ if SLOT.contains(letter) => text.push_str(&slot.to_string()),
            _ if SITES.iter().any(|site| site.contains(letter)) => text.push(letter),
            _ => {}
        }
    }
    text
}

/// `source` without blank lines, and indented by its brackets.
pub(crate) fn indent(source: &str) -> String {
    let mut depth: usize = 0;
    let mut text: String = String::new();
    for line in source
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        let closes: usize = usize::from(line.starts_with('}'));
        text += &format!("{}{line}\n", "    ".repeat(depth.saturating_sub(closes)));
        depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
    }
    text
}
