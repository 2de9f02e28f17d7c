//! The figures of one workload, and its targets.

use std::fmt::{self, Display, Formatter};

/// Named figures, each shown with its ratio to the first of its unit, and verdicts on them.
#[derive(Default)]
pub struct Report {
    figures: Vec<Figure>,
    verdicts: Vec<Verdict>,
}

struct Figure {
    name: &'static str,
    value: f64,
    unit: &'static str,
}

struct Verdict {
    target: String,
    measured: f64,
    is_met: bool,
}

impl Report {
    /// Adds a figure, such as bytes. A race gives one in `ns` for each entrant.
    pub fn figure(mut self, name: &'static str, value: f64, unit: &'static str) -> Self {
        self.figures.push(Figure { name, value, unit });
        self
    }

    pub fn value(&self, name: &str) -> f64 {
        let figure: Option<&Figure> = self.figures.iter().find(|figure| figure.name == name);
        figure.unwrap_or_else(|| panic!("no figure `{name}`")).value
    }

    /// The target that `name` takes at most `factor` times what `other` takes.
    pub fn at_most(self, name: &str, factor: f64, other: &str) -> Self {
        let ratio: f64 = self.value(name) / self.value(other);
        self.target(
            format!("{name} at most {factor} × {other}"),
            ratio,
            ratio <= factor,
        )
    }

    /// The target that `name` is at least `factor` times as fast as `other`.
    pub fn faster(self, name: &str, factor: f64, other: &str) -> Self {
        let ratio: f64 = self.value(other) / self.value(name);
        self.target(
            format!("{name} {factor} × faster than {other}"),
            ratio,
            ratio >= factor,
        )
    }

    /// Any other target.
    pub fn target(mut self, target: impl Into<String>, measured: f64, is_met: bool) -> Self {
        self.verdicts.push(Verdict {
            target: target.into(),
            measured,
            is_met,
        });
        self
    }

    /// Adds the targets that `judge` adds, unless this is a debug build.
    pub fn in_release(self, judge: impl FnOnce(Self) -> Self) -> Self {
        if super::DEBUG { self } else { judge(self) }
    }

    pub fn targets(&self) -> usize {
        self.verdicts.len()
    }

    pub fn met(&self) -> usize {
        self.verdicts.iter().filter(|one| one.is_met).count()
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let figures = self.figures.iter().map(|figure| {
            let first: Option<&Figure> = self.figures.iter().find(|it| it.unit == figure.unit);
            let ratio: f64 = figure.value / first.unwrap_or(figure).value;
            let (value, unit): (f64, &str) = match (figure.value, figure.unit) {
                (time @ 1e6.., "ns") => (time / 1e6, "ms"),
                (time @ 1e3.., "ns") => (time / 1e3, "µs"),
                other => other,
            };
            format!(
                "  {:<28} {value:>10.2} {unit:<6} {ratio:>7.2} ×",
                figure.name
            )
        });
        let verdicts = self.verdicts.iter().map(|verdict| {
            let word: &str = if verdict.is_met { "met" } else { "MISSED" };
            format!("  {word:<7}{}: {:.2}", verdict.target, verdict.measured)
        });
        out.write_str(&figures.chain(verdicts).collect::<Vec<String>>().join("\n"))
    }
}
