//! A finding as one line: for people, or as a workflow command of GitHub Actions.

use tailwise_program::units::counted;

use super::Report;
use super::marks::Place;

const MAX_ANNOTATIONS: usize = 10;

pub(super) fn short(report: &Report<'_>) -> String {
    let Place {
        file, line, column, ..
    } = report.place();
    let level: &str = if report.is_listed { "note" } else { "warning" };
    let text: String = format!("{file}:{line}:{column}: {level}: {}", report.headline());
    text.replace(char::is_control, "\u{fffd}") + "\n"
}

/// GitHub shows only ten annotations of a step, so the tenth lists all that are left.
pub(super) fn github(reports: &[Report<'_>]) -> String {
    let mut text: String = String::new();
    for (index, report) in reports.iter().enumerate().take(MAX_ANNOTATIONS) {
        let mut message: String = report.message();
        if let rest @ [_, ..] = &reports[index + 1..]
            && index + 1 == MAX_ANNOTATIONS
        {
            message += &format!("\n\nand {}:\n", counted(rest.len(), "more finding"));
            message.extend(rest.iter().map(short));
        }
        text += &annotation(report, &message);
    }
    text
}

fn annotation(report: &Report<'_>, message: &str) -> String {
    let place: Place = report.place();
    // Unescaped, a line break would start another command, and a comma or colon another property.
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    format!(
        "::error file={},line={},col={},endColumn={},title={}::{}\n",
        property(&place.in_repository(report.analysis)),
        place.line,
        place.column,
        place.end_column,
        property(&format!("tailwise: {}", report.kind())),
        data(message)
    )
}

impl Report<'_> {
    /// The title, after the new call that no snippet shows here.
    fn headline(&self) -> String {
        let name = |id| -> &str { &self.analysis.definitions[id].name };
        match self.new_calls.first() {
            Some(call) => format!(
                "a call from `{}` to `{}` is new, and {}",
                name(call.caller),
                name(call.callee),
                self.title()
            ),
            None => self.title(),
        }
    }

    /// All its words, as lines of plain text.
    pub(super) fn message(&self) -> String {
        let notes: String = self
            .notes()
            .iter()
            .map(|note| format!("\nnote: {note}"))
            .collect();
        format!("{}{notes}\nhelp: {}", self.headline(), self.help())
    }
}
