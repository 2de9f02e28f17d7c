//! The measurements and their orders of growth, as one table.

use anstyle::Style;
use indicatif::HumanBytes;
use tailwise_program::terminal::{BOLD, DIM};
use tailwise_program::units::grouped;

use super::order::{LEAST_SIZES, Order};
use super::series::{Row, Series};

const COLUMNS: usize = 7;

type Line = (Style, [String; COLUMNS]);

pub(super) fn render(all: &[Series]) -> String {
    let headings: [&str; COLUMNS] = ["", "n", "calls", "depth", "stack", "heap", "time"];
    let mut lines: Vec<Line> = vec![(DIM, headings.map(str::to_owned))];
    for series in all {
        let order = |order: Option<Order>| match order {
            Some(order) => order.to_string(),
            None if series.rows.len() < LEAST_SIZES => String::new(),
            None => "none fits".to_owned(),
        };
        let [calls, depth, stack, heap]: [String; 4] = [
            series.calls(),
            series.depth(),
            series.stack(),
            series.heap(),
        ]
        .map(order);
        lines.push((
            BOLD,
            [
                series.name.clone(),
                String::new(),
                calls,
                depth,
                stack,
                heap,
                String::new(),
            ],
        ));
        let untimed = |row: &Row| if row.calls.is_some() { "?" } else { "dive" };
        lines.extend(
            series
                .rows
                .iter()
                .map(|row| (Style::new(), cells(row, untimed(row)))),
        );
        lines.extend(
            series
                .failure
                .iter()
                .map(|failure| (DIM, cells(&failure.row, "stopped"))),
        );
    }
    let width = |column: usize| {
        lines
            .iter()
            .map(|(_, cells)| cells[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: [usize; COLUMNS] = std::array::from_fn(width);
    let line = |(style, cells): &Line| {
        let figures = cells
            .iter()
            .zip(widths)
            .skip(1)
            .map(|(cell, width)| format!("  {cell:>width$}"));
        let text: String = format!("{:1$}{2}", cells[0], widths[0], figures.collect::<String>());
        format!("{style}{}{style:#}\n", text.trim_end())
    };
    lines.iter().map(line).collect()
}

fn cells(row: &Row, instead_of_time: &str) -> [String; COLUMNS] {
    [
        String::new(),
        grouped(row.n),
        row.calls.map(grouped).unwrap_or_default(),
        grouped(row.depth),
        HumanBytes(row.stack).to_string(),
        HumanBytes(row.heap).to_string(),
        row.nanoseconds
            .map_or(instead_of_time.to_owned(), |it| time(it as f64)),
    ]
}

/// Three digits and a unit.
fn time(nanoseconds: f64) -> String {
    let (amount, unit): (f64, &str) = match nanoseconds {
        ..1e3 => return format!("{nanoseconds:.0} ns"),
        ..1e6 => (nanoseconds / 1e3, "µs"),
        ..1e9 => (nanoseconds / 1e6, "ms"),
        _ => (nanoseconds / 1e9, "s"),
    };
    let decimals: usize = 2 - (amount.log10() as usize).min(2);
    format!("{amount:.decimals$} {unit}")
}
