//! `--svg`: calls, time, stack and heap against `n`, each on a logarithmic axis.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::series::{Row, Series};

const SIZE: (u32, u32) = (900, 640);
const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(0x24, 0x29, 0x2f);
const GRID: RGBColor = RGBColor(0xe4, 0xe7, 0xeb);

/// Grey, and then Okabe and Ito's colours, which stay apart in each kind of colour blindness.
const COLORS: [RGBColor; 5] = [
    RGBColor(0xb4, 0xba, 0xc2),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xcc, 0x79, 0xa7),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

struct Panel {
    title: &'static str,
    value: fn(&Row) -> Option<u64>,
    /// What follows 1, 1000, 1000² and 1000³.
    units: [&'static str; 4],
}

const COUNTS: [&str; 4] = ["", "k", "M", "G"];
const BYTES: [&str; 4] = [" B", " kB", " MB", " GB"];
const PANELS: [Panel; 4] = [
    Panel {
        title: "calls",
        value: |row| row.calls,
        units: COUNTS,
    },
    Panel {
        title: "time",
        value: |row| row.nanoseconds,
        units: [" ns", " µs", " ms", " s"],
    },
    Panel {
        title: "peak stack",
        value: |row| Some(row.stack),
        units: BYTES,
    },
    Panel {
        title: "peak heap",
        value: |row| Some(row.heap),
        units: BYTES,
    },
];

pub(super) fn draw(title: &str, all: &[Series]) -> Result<String> {
    let mut svg: String = String::new();
    let page: Area<'_> = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    page.fill(&WHITE)?;
    let (header, body): (Area<'_>, Area<'_>) = page.split_vertically(76);
    let title: String = title.split_whitespace().collect::<Vec<&str>>().join(" ");
    header.draw_text(&title, &(FONT, 24).into_font().color(&INK), (20, 16))?;
    let mut left: i32 = 20;
    for (index, series) in all.iter().enumerate() {
        header.draw(&PathElement::new(
            [(left, 60), (left + 24, 60)],
            stroke(index, all.len()),
        ))?;
        header.draw_text(
            &series.name,
            &(FONT, 16).into_font().color(&INK),
            (left + 32, 54),
        )?;
        left += 64 + 7 * series.name.chars().count() as i32;
    }
    for (area, panel) in body.split_evenly((2, 2)).iter().zip(&PANELS) {
        panel.draw(area, all)?;
    }
    page.present()?;
    drop((page, header, body));
    Ok(svg)
}

/// Versions often share a line, so each is thinner than the one under it.
fn stroke(index: usize, count: usize) -> ShapeStyle {
    COLORS[index % COLORS.len()].stroke_width(2 * (count - index) as u32)
}

impl Panel {
    fn draw(&self, area: &Area<'_>, all: &[Series]) -> Result<()> {
        let rows = || {
            all.iter()
                .flat_map(|series| &series.rows)
                .filter(|row| (self.value)(row).is_some())
        };
        let smallest: f64 = rows().map(|row| row.n).min().unwrap_or(0) as f64;
        let largest: f64 = rows().map(|row| row.n).max().unwrap_or(1) as f64;
        let is_wide: bool = smallest > 0.0 && largest / smallest > 16.0;
        let across = |n: f64| if is_wide { n.log10() } else { n };
        // Zero has no logarithm, and gets the line below 1.
        let up = |value: u64| {
            if value == 0 {
                -1.0
            } else {
                (value as f64).log10()
            }
        };
        let heights = || rows().filter_map(self.value).map(up);
        let low: f64 = heights().reduce(f64::min).unwrap_or(0.0).floor();
        let high: f64 = heights().fold(low + 1.0, f64::max).ceil();
        let margin: f64 = (across(largest) - across(smallest)).max(1.0) * 0.04;
        let mut chart = ChartBuilder::on(area)
            .caption(self.title, (FONT, 18).into_font().color(&INK))
            .margin(12)
            .x_label_area_size(36)
            .y_label_area_size(60)
            .build_cartesian_2d(
                across(smallest) - margin..across(largest) + margin,
                low - 0.2..high + 0.1,
            )?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(GRID)
            .label_style((FONT, 15).into_font().color(&INK))
            .x_desc("n")
            .x_labels(7)
            .y_labels((high - low) as usize + 2)
            .x_label_formatter(&|&x| {
                if is_wide {
                    power_of_ten(x, COUNTS)
                } else {
                    x.to_string()
                }
            })
            .y_label_formatter(&|&y| power_of_ten(y, self.units))
            .draw()?;
        for (index, series) in all.iter().enumerate() {
            let points = (series.rows.iter())
                .filter_map(|row| Some((across(row.n as f64), up((self.value)(row)?))));
            let style: ShapeStyle = stroke(index, all.len());
            chart.draw_series(
                LineSeries::new(points, style.filled()).point_size(style.stroke_width / 2 + 2),
            )?;
        }
        Ok(())
    }
}

/// Ticks between two powers get no label.
fn power_of_ten(exponent: f64, units: [&str; 4]) -> String {
    match exponent.round() as i32 {
        _ if (exponent - exponent.round()).abs() > 1e-6 => String::new(),
        ..0 => "0".to_owned(),
        exponent => {
            let thousands: i32 = (exponent / 3).min(3);
            format!(
                "{}{}",
                10f64.powi(exponent - 3 * thousands),
                units[thousands as usize]
            )
        }
    }
}
