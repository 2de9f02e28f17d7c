//! The frames of an overflow, a line each.

use tailwise_analysis::overflow::{Cycle, Overflow, Row};
use tailwise_program::model::backtrace::Call;
use tailwise_program::terminal::{BOLD, DIM};
use tailwise_program::units::{counted, grouped};

use super::Owners;
use super::owners::Origin;
use crate::check::{dropped_by, plain_name};

/// So that a report fits a screen.
const MAX_CYCLE_ROWS: usize = 20;
const MAX_LARGEST_ROWS: usize = 8;
/// A longer name pushes only its own line to the right.
const NAME_WIDTH: usize = 60;

struct Line {
    size: String,
    name: String,
    place: String,
    is_own: bool,
}

pub(super) fn of(overflow: &Overflow, owners: &Owners) -> String {
    let mut sections: Vec<(String, Vec<Line>)> = Vec::new();
    if let Some(Cycle {
        rows,
        is_regular,
        levels,
        bytes,
    }) = &overflow.cycle
    {
        let (count, each): (String, String) =
            (counted(*levels as usize, "level"), grouped(bytes / levels));
        let heading: String = match is_regular {
            true => format!("{count} of this cycle, at {each} bytes a level:"),
            false => format!("{count} that differ, at {each} bytes on average; by function:"),
        };
        sections.push((heading, lines(rows, MAX_CYCLE_ROWS, owners)));
    }
    if !overflow.largest.is_empty() {
        let heading: &str = match overflow.cycle {
            Some(_) => "the largest frames outside that cycle:",
            None => "no recursion is to blame; the largest frames:",
        };
        let rows: &[Row] = &overflow.largest[..overflow.largest.len().min(MAX_LARGEST_ROWS)];
        sections.push((heading.to_owned(), lines(rows, MAX_LARGEST_ROWS, owners)));
    }
    let is_caller = |it: &&Call| {
        matches!(owners.origin(it), Some(Origin::Function(_)))
            && overflow
                .rows()
                .first()
                .is_none_or(|row| overflow.cycle.is_some() || row.call != **it)
    };
    if let Some(call) = overflow.callers.iter().find(is_caller) {
        sections.push((
            "your call that led there:".to_owned(),
            vec![line(call, String::new(), owners)],
        ));
    }
    let all = || sections.iter().flat_map(|it| &it.1);
    let sizes: usize = all().map(|it| it.size.chars().count()).max().unwrap_or(0);
    let names: usize = all()
        .map(|it| it.name.chars().count())
        .filter(|&it| it <= NAME_WIDTH)
        .max()
        .unwrap_or(0);
    let mut text: String = String::new();
    for (heading, lines) in &sections {
        text += &format!("  {heading}\n");
        for Line {
            size,
            name,
            place,
            is_own,
        } in lines
        {
            let style = if *is_own { BOLD } else { DIM };
            let row: String = format!("{size:>sizes$}  {name:names$}  {place}");
            text += &format!("    {style}{}{style:#}\n", row.trim_end());
        }
    }
    text
}

/// At most `most`. The first to be left out are the inlined functions of libraries, and then the small frames.
fn lines(rows: &[Row], most: usize, owners: &Owners) -> Vec<Line> {
    let mut kept: Vec<usize> = (0..rows.len()).collect();
    kept.sort_by_cached_key(|&it| std::cmp::Reverse((owners.owns(&rows[it].call), rows[it].bytes)));
    kept.truncate(if rows.len() > most { most - 1 } else { most });
    kept.sort_unstable();
    let shown = |row: &Row| -> Line {
        let bytes: String = row.bytes.map_or("inlined".to_owned(), |it| {
            format!("{} bytes", grouped(it / row.count))
        });
        let count: String = if row.count > 1 {
            format!("{} × ", grouped(row.count))
        } else {
            String::new()
        };
        line(&row.call, count + &bytes, owners)
    };
    let mut lines: Vec<Line> = kept.iter().map(|&it| shown(&rows[it])).collect();
    if rows.len() > kept.len() {
        let name: String = format!(
            "({} among these)",
            counted(rows.len() - kept.len(), "more function")
        );
        lines.push(Line {
            size: String::new(),
            name,
            place: String::new(),
            is_own: false,
        });
    }
    lines
}

fn line(call: &Call, size: String, owners: &Owners) -> Line {
    Line {
        size,
        name: short_name(&call.function),
        place: owners.place(call).unwrap_or_default(),
        is_own: owners.owns(call),
    }
}

/// `<Iter as Iterator>::fold`, since the file tells which.
fn short_name(function: &str) -> String {
    let last_names = |types: &str| -> String {
        types
            .split_inclusive([' ', '(', '[', '&', '<'])
            .map(|word| word.rsplit("::").next().unwrap_or(word))
            .collect()
    };
    let name: String = plain_name(function);
    match (
        dropped_by(function),
        name.strip_prefix('<').and_then(|it| it.rsplit_once(">::")),
    ) {
        (Some(dropped), _) => format!("drop_in_place::<{}>", last_names(dropped)),
        (_, Some((owner, rest))) if owner.contains(' ') => {
            format!("<{}>::{rest}", last_names(owner))
        }
        (_, Some((owner, rest))) => format!("{}::{rest}", last_names(owner)),
        _ => name,
    }
}
