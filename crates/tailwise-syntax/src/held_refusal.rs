//! `#[tailrec]`'s refusal of a held value, as data.
//!
//! Only rustc knows whether a value is refused, and all that it hands back is a message. So under the hidden
//! [`OPTION`] each message ends in a marker, which `cargo tailwise explain` decodes:
//!
//! ```text
//! error: `guard` is still held at this call, so its destructor is pending work
//!   = note: tailwise-held|Destructor|guard|`guard`
//! ```

use std::fmt;

/// The option of `#[tailrec]` that adds the markers.
pub const OPTION: &str = "__mark_refusals";

const MARKER: &str = "tailwise-held|";

/// A value that keeps a tail call from being a jump.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldRefusal {
    /// How a message names it, such as "the temporary `lock()`". It has no line break.
    pub value: String,
    /// Its name, if it is a variable.
    pub variable: Option<String>,
    /// What is wrong with ending it before the call.
    pub problem: Problem,
}

/// Why the frame has to outlast the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The value's destructor runs after the call.
    Destructor,
    /// A pointer is made from the value.
    Exposed,
    /// An argument may point into the value.
    PointedInto,
    /// The callee is given a reference to the value.
    Lent,
}

impl Problem {
    const ALL: [Self; 4] = [
        Self::Destructor,
        Self::Exposed,
        Self::PointedInto,
        Self::Lent,
    ];
}

impl HeldRefusal {
    /// The line of a message that [`Self::decode`] reads.
    pub(crate) fn marker(&self) -> String {
        let variable: &str = self.variable.as_deref().unwrap_or_default();
        format!("note: {MARKER}{:?}|{variable}|{}", self.problem, self.value)
    }

    /// The refusal whose marker is in `text`, a diagnostic's message or one of its notes.
    pub fn decode(text: &str) -> Option<Self> {
        let mut lines = text.lines().map(|line| line.trim_start_matches("note: "));
        let marker: &str = lines.find_map(|line| line.strip_prefix(MARKER))?;
        let (problem, rest): (&str, &str) = marker.split_once('|')?;
        let (variable, value): (&str, &str) = rest.split_once('|')?;
        Some(Self {
            value: value.to_owned(),
            variable: (!variable.is_empty()).then(|| variable.to_owned()),
            problem: (Problem::ALL.into_iter()).find(|it| format!("{it:?}") == problem)?,
        })
    }
}

/// The first line of the error.
impl fmt::Display for HeldRefusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem: &str = match self.problem {
            Problem::Destructor => "so its destructor is pending work",
            Problem::Exposed => "and a pointer to it would dangle once the frame ends",
            Problem::PointedInto => {
                "and an argument may hold a pointer that would dangle without it"
            }
            Problem::Lent => "which borrows it, so the frame cannot end here",
        };
        write!(out, "{} is still held at this call, {problem}", self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_gives_back_its_refusal_whatever_the_value_says() {
        let value = r#"the temporary `f(|x| x, "tailwise-held|Lent||")`"#;
        for problem in Problem::ALL {
            for variable in [None, Some("x".to_owned())] {
                let refusal = HeldRefusal {
                    value: value.to_owned(),
                    variable,
                    problem,
                };
                assert_eq!(HeldRefusal::decode(&refusal.to_string()), None);
                let message = format!("{refusal}\n{}\nnote: more", refusal.marker());
                assert_eq!(HeldRefusal::decode(&message), Some(refusal));
            }
        }
    }
}
