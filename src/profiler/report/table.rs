//! A report as text, and the cells that the page shares with it.

use std::fmt;

use super::text::{Count, Plain, Time};
use super::{Line, Report, Timing};
use crate::types::stats::Bytes;

pub const TIMING_HEADS: [&str; 7] =
    ["count", "total", "mean", "shortest", "longest", "barriers", "bytes"];
pub const LINE_HEADS: [&str; 6] = ["kind", "at start", "peak", "at end", "made", "dropped"];

impl Timing {
    pub(super) fn cells(&self) -> [String; 7] {
        let time = |time| self.mean.map_or("-".into(), |_| Time(time).to_string());
        let unless_zero = |value, text: String| if value == 0 { String::new() } else { text };
        [
            Count(self.count).to_string(),
            time(self.total),
            time(self.mean.unwrap_or_default()),
            time(self.shortest),
            time(self.longest),
            unless_zero(self.barriers, Count(self.barriers).to_string()),
            unless_zero(self.bytes, Bytes(self.bytes).to_string()),
        ]
    }
}

impl Line {
    pub(super) fn cells(&self) -> [String; 6] {
        let [start, peak, end] =
            [self.at_start, self.peak, self.at_end].map(|bytes| Bytes(bytes).to_string());
        let [made, dropped] = [self.made, self.dropped].map(|count| Count(count).to_string());
        [self.kind.noun().into(), start, peak, end, made, dropped]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Profile on {}", Plain(&self.subject.name))?;
        let summary = self.summary();
        let figures: Vec<_> = summary.iter().map(|(size, what)| format!("{size} {what}")).collect();
        let (work, memory) = figures.split_at(figures.len() - 3);
        write!(f, "\n{}\n{}", work.join(", "), memory.join(", "))?;
        let device = self.on_device().map(|row| (&*row.label, row.cells()));
        table(f, "Device", TIMING_HEADS, device)?;
        if self.queues().len() > 1 {
            let queues = self.queues().iter().map(|row| (&*row.label, row.cells()));
            table(f, "Queue", TIMING_HEADS, queues)?;
        }
        table(f, "Host", TIMING_HEADS, self.calls().iter().map(|row| (&*row.label, row.cells())))?;
        table(f, "Memory", LINE_HEADS, self.lines().iter().map(|row| (&*row.label, row.cells())))?;
        let growing = self.lines().iter().filter(|line| line.growing);
        let growing = growing.map(|line| format!("{} {}.", Plain(&line.label), line.growth()));
        for (index, note) in growing.chain(self.notes()).enumerate() {
            write!(f, "{}\n{note}", if index == 0 { "\n" } else { "" })?;
        }
        Ok(())
    }
}

/// Writes a table with labels on the left and figures on the right. It omits empty columns, and
/// writes nothing if there are no rows.
fn table<'a, const N: usize>(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    heads: [&str; N],
    rows: impl Iterator<Item = (&'a str, [String; N])>,
) -> fmt::Result {
    let mut rows: Vec<_> = rows.map(|(label, cells)| (Plain(label).to_string(), cells)).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let filled: Vec<_> =
        (0..N).filter(|&at| rows.iter().any(|row| !row.1[at].is_empty())).collect();
    rows.insert(0, (title.into(), heads.map(String::from)));
    let width = |text: &String| text.chars().count();
    // One very long label must not push the figures of every row off the screen.
    let labels = rows.iter().map(|row| width(&row.0)).max().unwrap_or(0).min(64);
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| width(&row.1[at])).max().unwrap_or(0));
    writeln!(f)?;
    for (label, cells) in &rows {
        let cells = filled.iter().map(|&at| format!("  {:>1$}", cells[at], widths[at]));
        write!(f, "\n{label:<labels$}{}", cells.collect::<String>().trim_end())?;
    }
    Ok(())
}
