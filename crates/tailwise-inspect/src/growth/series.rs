//! Measures one version of the functions at each size.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;

use super::order::{Grain, LEAST_SIZES, Order};
use crate::inspect::attribute::Attribute;
use crate::scratch::run::{End, Limits, Program, Request, Run};

/// The sizes of runs that only go down to their deepest point.
const DIVES: [u64; 3] = [1 << 12, 1 << 14, 1 << 16];
const DIVE_TIME: Duration = Duration::from_secs(2);

/// `#[cps]` runs its first levels on the stack. No build gets as far as this depth there.
const PAST_FIRST_LEVELS: u64 = 1000;

/// The plain functions, or those with one attribute on.
pub struct Variant {
    pub name: String,
    pub attribute: Option<Attribute>,
    pub marked: Program,
    pub timed: Program,
}

pub struct Row {
    pub n: u64,
    /// `None` for a dive.
    pub calls: Option<u64>,
    pub depth: u64,
    pub stack: u64,
    pub heap: u64,
    pub nanoseconds: Option<u64>,
}

pub struct Series {
    pub name: String,
    pub attribute: Option<Attribute>,
    pub rows: Vec<Row>,
    /// The first size that did not return.
    pub failure: Option<Failure>,
}

pub struct Failure {
    /// What had been measured by then.
    pub row: Row,
    pub end: End,
    pub message: String,
}

pub struct Bench<'a> {
    /// The plain functions with probes that give the exact depth.
    pub counted: &'a Program,
    pub limits: Limits,
    pub progress: &'a ProgressBar,
    /// The results of `counted`, by size.
    pub depths: HashMap<u64, u64>,
}

impl Bench<'_> {
    /// With `may_add_sizes`, a version that fails early is also measured at smaller sizes.
    pub fn measure(
        &mut self,
        variant: &Variant,
        sizes: &[u64],
        may_add_sizes: bool,
    ) -> Result<Series> {
        let mut series: Series = Series {
            name: variant.name.clone(),
            attribute: variant.attribute,
            rows: Vec::new(),
            failure: None,
        };
        for &n in sizes {
            if series.failure.is_none() {
                match self.row(variant, n)? {
                    Ok(row) => series.rows.push(row),
                    Err(failure) => series.failure = Some(failure),
                }
            }
            self.progress.inc(1);
        }
        let mut n: u64 = sizes.first().map_or(0, |smallest| smallest / 4);
        while may_add_sizes && n > 0 && series.failure.is_some() && series.rows.len() <= LEAST_SIZES
        {
            if let Ok(row) = self.row(variant, n)? {
                series.rows.insert(0, row);
            }
            n /= 4;
        }
        if series.is_shallow() {
            self.dive(variant, &mut series)?;
        }
        Ok(series)
    }

    fn row(&mut self, variant: &Variant, n: u64) -> Result<Result<Row, Failure>> {
        self.progress
            .set_message(format!("{}, n = {n}", variant.name));
        // `#[deep]` leaves a thread's stack before that ends, whatever its size.
        let limits: Limits = match variant.attribute {
            Some(Attribute::Deep) => Limits {
                memory: self.limits.memory,
                ..self.limits.with_ample_stack()
            },
            _ => self.limits,
        };
        let run: Run = variant.marked.run(Request {
            n,
            ..Request::within(limits)
        })?;
        let mut row: Row = Row {
            n,
            calls: Some(run.calls),
            depth: run.frames,
            stack: run.stack,
            heap: run.heap,
            nanoseconds: None,
        };
        if let Some(message) = run.failure(limits) {
            return Ok(Err(Failure {
                row,
                end: run.end,
                message,
            }));
        }
        let ample: Request = Request {
            n,
            ..Request::within(self.limits.with_ample_stack())
        };
        if !variant.attribute.is_some_and(Attribute::is_loop) {
            if !self.depths.contains_key(&n) {
                self.depths.insert(n, self.counted.run(ample)?.depth);
            }
            row.depth = self.depths[&n];
        }
        let timed: Run = variant.timed.run(Request {
            is_timed: true,
            ..ample
        })?;
        row.nanoseconds = (timed.end == End::Returned).then_some(timed.nanoseconds);
        Ok(Ok(row))
    }

    /// Where the time is exponential, no whole run gets past the first levels. But the peak comes
    /// early: a run is stopped once it is as deep as the smaller sizes say that it will ever be.
    fn dive(&mut self, variant: &Variant, series: &mut Series) -> Result<()> {
        let ([first, .., last], Some(Order::Linear)) = (&series.rows[..], series.depth()) else {
            return Ok(());
        };
        let levels_per_n: f64 =
            (last.depth as f64 - first.depth as f64) / (last.n - first.n) as f64;
        let limits: Limits = Limits {
            timeout: self.limits.timeout.min(DIVE_TIME),
            ..self.limits
        };
        let mut dives: Vec<Row> = Vec::new();
        for n in DIVES.into_iter().filter(|&n| n > last.n) {
            let expected: f64 = last.depth as f64 + levels_per_n * (n - last.n) as f64;
            let request: Request = Request {
                n,
                most_calls: (expected * 4.0) as u64,
                ..Request::within(limits)
            };
            let depth: u64 = self
                .counted
                .run(Request {
                    limits: limits.with_ample_stack(),
                    ..request
                })?
                .depth;
            if (depth as f64) < expected * 0.9 {
                break;
            }
            let run: Run = variant.marked.run(request)?;
            dives.push(Row {
                n,
                calls: None,
                depth,
                stack: run.stack,
                heap: run.heap,
                nanoseconds: None,
            });
            if !matches!(run.end, End::CutShort | End::Returned | End::Panicked) {
                return Ok(());
            }
        }
        if dives.len() + series.deep_rows().count() >= LEAST_SIZES {
            series.rows.extend(dives);
        }
        Ok(())
    }
}

impl Series {
    /// The size from which `variant` would fail just as this, the plain code, did. Of all attributes,
    /// only `tabulate` saves work, and none changes an answer.
    pub fn futile_from(&self, variant: &Variant) -> Option<u64> {
        let failure: &Failure = self.failure.as_ref()?;
        let may_help: bool = match failure.end {
            End::Overflowed => true,
            End::TimedOut | End::OutOfMemory => variant.attribute == Some(Attribute::Tabulate),
            _ => false,
        };
        (!may_help).then_some(failure.row.n)
    }

    pub fn whole_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.calls.is_some())
    }

    fn deep_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows
            .iter()
            .filter(|row| row.depth >= PAST_FIRST_LEVELS || row.calls.is_none())
    }

    /// Whether its stack and heap are those of `#[cps]`'s first levels, for want of deeper runs.
    pub fn is_shallow(&self) -> bool {
        self.attribute == Some(Attribute::Cps) && self.deep_rows().count() < LEAST_SIZES
    }

    pub fn calls(&self) -> Option<Order> {
        fit(self.whole_rows(), |row| row.calls.unwrap_or(0), Grain::Fine)
    }

    pub fn depth(&self) -> Option<Order> {
        fit(self.whole_rows(), |row| row.depth, Grain::Fine)
    }

    pub fn stack(&self) -> Option<Order> {
        fit(self.rows_for_bytes(), |row| row.stack, Grain::Fine)
    }

    pub fn heap(&self) -> Option<Order> {
        fit(self.rows_for_bytes(), |row| row.heap, Grain::Coarse)
    }

    fn rows_for_bytes(&self) -> Vec<&Row> {
        match self.attribute == Some(Attribute::Cps) && !self.is_shallow() {
            true => self.deep_rows().collect(),
            false => self.rows.iter().collect(),
        }
    }
}

fn fit<'a>(
    rows: impl IntoIterator<Item = &'a Row>,
    value: impl Fn(&Row) -> u64,
    grain: Grain,
) -> Option<Order> {
    let points: Vec<(u64, u64)> = rows.into_iter().map(|row| (row.n, value(row))).collect();
    Order::of(&points, grain)
}
