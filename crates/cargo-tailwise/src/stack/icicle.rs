//! `--svg`: the deepest path of each stack as an icicle chart.
//!
//! Bytes run from left to right, and calls from top to bottom. A function's bar is as wide as all that it
//! takes with its callees, and the dark part of that is its own frame.

use svg::Document;
use svg::node::element::{Group, Line, Rectangle, Text, Title};
use tailwise_program::units::{counted, grouped, size};

use super::human::{heading, step_name};
use super::path::{Step, StepKind};
use super::rows::Row;

const CHART_WIDTH: f64 = 560.0;
const LABEL_WIDTH: f64 = 640.0;
const MARGIN: f64 = 16.0;
const ROW_HEIGHT: f64 = 20.0;
/// A longer label is cut off. Its tooltip has all of it.
const MAX_LABEL: usize = 88;

/// A library's frame that takes less than this fraction of the whole shares a bar with its like.
const SMALL_SHARE: u64 = 200;

const OWN: &str = "#1f6fb2";
const LIBRARY: &str = "#6b7785";
const OTHER: &str = "#c77d0a";
const BELOW: &str = "#e3e8ee";
const LIMIT: &str = "#c62828";

struct Bar {
    label: String,
    bytes: u64,
    colour: &'static str,
}

pub fn chart(rows: &[&Row]) -> Document {
    let mut all: Group = Group::new();
    let mut top: f64 = MARGIN;
    for row in rows {
        let bars: Vec<Bar> = bars(row);
        all = all.add(panel(row, &bars).set("transform", format!("translate({MARGIN} {top})")));
        top += (bars.len() + 3) as f64 * ROW_HEIGHT;
    }
    let mut left: f64 = MARGIN;
    for (colour, meaning) in [
        (OWN, "your frames"),
        (LIBRARY, "libraries' frames"),
        (OTHER, "levels, interrupts, the system"),
        (BELOW, "all below it"),
    ] {
        all = all
            .add(rectangle(left, top, 14.0, colour))
            .add(text(left + 20.0, top, meaning));
        left += 44.0 + 7.0 * meaning.len() as f64;
    }
    let (width, height): (f64, f64) = (
        CHART_WIDTH + LABEL_WIDTH + 2.0 * MARGIN,
        top + ROW_HEIGHT + MARGIN,
    );
    Document::new()
        .set("width", width)
        .set("height", height)
        .set("viewBox", (0, 0, width, height))
        .set("font-family", "sans-serif")
        .set("font-size", 12)
        .add(
            Rectangle::new()
                .set("width", "100%")
                .set("height", "100%")
                .set("fill", "white"),
        )
        .add(all)
}

fn panel(row: &Row, bars: &[Bar]) -> Group {
    // A stack that is mostly empty would leave the bars no room.
    let limit: Option<u64> = row.size.filter(|&it| it / 2 <= row.bytes);
    let scale: f64 = CHART_WIDTH / row.bytes.max(limit.unwrap_or(1)) as f64;
    let mut panel: Group = Group::new().add(
        text(0.0, 0.0, &heading(row))
            .set("font-weight", "bold")
            .set("font-size", 14),
    );
    let (mut above, mut top): (f64, f64) = (0.0, ROW_HEIGHT);
    for bar in bars {
        let label: String = format!("{}  {}", grouped(bar.bytes), bar.label);
        let shown: String = label
            .char_indices()
            .nth(MAX_LABEL)
            .map_or(label.clone(), |(at, _)| format!("{}…", &label[..at]));
        panel = panel.add(
            Group::new()
                .add(Title::new(label))
                .add(rectangle(
                    above,
                    top,
                    (row.bytes as f64 * scale - above).max(0.0),
                    BELOW,
                ))
                .add(rectangle(
                    above,
                    top,
                    (bar.bytes as f64 * scale).max(1.0),
                    bar.colour,
                ))
                .add(text(CHART_WIDTH + 10.0, top, &shown)),
        );
        (above, top) = (above + bar.bytes as f64 * scale, top + ROW_HEIGHT);
    }
    if let Some(limit) = limit {
        let x: f64 = limit as f64 * scale;
        let line: Line = Line::new()
            .set("x1", x)
            .set("x2", x)
            .set("y1", ROW_HEIGHT)
            .set("y2", top + 4.0);
        let label: Text = text(x, top + 2.0, &size(limit))
            .set("fill", LIMIT)
            .set("text-anchor", if x < 60.0 { "start" } else { "end" });
        panel = panel
            .add(line.set("stroke", LIMIT).set("stroke-width", 2))
            .add(label);
    }
    panel
}

fn bars(row: &Row) -> Vec<Bar> {
    let is_small = |step: &Step| {
        !step.is_own
            && !matches!(step.kind, StepKind::Share | StepKind::Interrupt)
            && step.bytes <= row.bytes / SMALL_SHARE
    };
    let bar = |steps: &[Step]| match steps {
        [step] => Bar {
            label: step_name(step)
                + &step
                    .large
                    .first()
                    .map_or(String::new(), |it| format!(": {}", it.text())),
            bytes: step.bytes,
            colour: match step.kind {
                _ if step.is_own => OWN,
                StepKind::Frame | StepKind::Inlined | StepKind::Between => LIBRARY,
                _ => OTHER,
            },
        },
        _ => Bar {
            label: format!("({})", counted(steps.len(), "small library frame")),
            bytes: steps.iter().map(|it| it.bytes).sum(),
            colour: LIBRARY,
        },
    };
    row.path
        .chunk_by(|left, right| is_small(left) && is_small(right))
        .map(bar)
        .collect()
}

fn rectangle(left: f64, top: f64, width: f64, colour: &str) -> Rectangle {
    Rectangle::new()
        .set("x", left)
        .set("y", top + 1.0)
        .set("width", width)
        .set("height", ROW_HEIGHT - 2.0)
        .set("fill", colour)
}

fn text(left: f64, top: f64, content: &str) -> Text {
    Text::new(content).set("x", left).set("y", top + 14.0)
}
