//! The page's drawings, in SVG: memory stacked by line, and when each kernel or call was busy.

use std::fmt::{self, Formatter};
use std::time::Duration;

use super::text::{Html, Time};
use super::{Line, Report, Timing};
use crate::profiler::data::Sample;
use crate::types::stats::{Bytes, HolderKind};

/// The plot's size in SVG units. Each horizontal unit is one column of time.
const WIDTH: usize = 1000;
const HEIGHT: f64 = 300.0;
/// How many lines get their own band and colour. The style sheet defines that many colours.
const BANDS: usize = 8;

/// The lines that are stacked, from the bottom up. Foreign memory is left out, as it is of `used`.
fn stacked(report: &Report) -> impl Iterator<Item = &Line> {
    report.lines().iter().filter(|line| line.kind != HolderKind::Foreign).take(BANDS)
}

/// The class that colours a line's band and its row.
pub fn class_of(report: &Report, line: &Line) -> String {
    match stacked(report).position(|other| other.index == line.index) {
        Some(band) => format!("b{band}{}", if line.growing { " growing" } else { "" }),
        None => "rest".into(),
    }
}

/// The largest sample in each column, so that no peak is missed.
fn columns(report: &Report) -> Vec<&Sample> {
    let samples = report.data.lines.samples.items();
    let mut next = 1;
    let fullest = |column| {
        let end = (u128::from(report.length) * column as u128 / WIDTH as u128) as u64;
        let first = next - 1;
        next += samples[next..].iter().take_while(|sample| sample.time <= end).count();
        let fullest = samples[first..next].iter().max_by_key(|it| (it.used, it.reserved));
        fullest.unwrap_or(&samples[first])
    };
    (1..=WIDTH).map(fullest).collect()
}

/// The SVG path of a step chart with these heights, one for each column.
fn stairs(heights: &[f64]) -> String {
    let mut path = format!("M0 {:.1}", heights[0]);
    for column in (1..WIDTH).filter(|&at| heights[at] != heights[at - 1]) {
        path += &format!("H{column}V{:.1}", heights[column]);
    }
    path + &format!("H{WIDTH}")
}

pub fn memory(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let (lines, columns) = (&report.data.lines, columns(report));
    let most = lines.peak_reserved.max(lines.peak_used).max(1024);
    let step = most.div_ceil(6).next_power_of_two();
    let top = (most + 1).next_multiple_of(step);
    let y = |bytes: u64| HEIGHT * (1.0 - bytes as f64 / top as f64);
    let heights = |bytes: &dyn Fn(&Sample) -> u64| -> Vec<f64> {
        columns.iter().map(|sample| y(bytes(sample))).collect()
    };

    write!(f, r#"<svg class="memory" viewBox="-76 -14 1090 346" role="img">"#)?;
    write!(f, "<desc>Memory over time, stacked by line of source</desc>")?;
    for bytes in (0..=top / step).map(|rule| rule * step) {
        let (y, label) = (y(bytes), Bytes(bytes).to_string().replace(".0 ", " "));
        write!(f, r#"<path class="rule" d="M0 {y:.1}H{WIDTH}"/>"#)?;
        write!(f, r#"<text x="-10" y="{:.1}" text-anchor="end">{label}</text>"#, y + 4.0)?;
    }
    time_axis(f, report.length)?;

    // Each band is filled down to the axis, and the band below it is then painted on top.
    let mut band = |class: &str, label: &str, heights: &[f64]| {
        let (path, label) = (stairs(heights), Html(label));
        write!(f, r#"<path class="band {class}" d="{path}V{HEIGHT}H0Z">"#)?;
        write!(f, "<title>{label}</title></path>")
    };
    band("rest", "other lines", &heights(&|sample| sample.used))?;
    let bands: Vec<_> = stacked(report).collect();
    for (at, line) in bands.iter().enumerate().rev() {
        let sum = |sample: &Sample| bands[..=at].iter().map(|it| sample.bytes(it.index)).sum();
        let label = format!("{}: at most {}", line.label, Bytes(line.peak));
        band(&class_of(report, line), &label, &heights(&sum))?;
    }
    let reserved = stairs(&heights(&|sample| sample.reserved));
    write!(f, r#"<path class="reserved" d="{reserved}"/>"#)?;

    // The first line of the report is the lowest band. If it is growing, label it where it is
    // thickest.
    if let Some(line) = bands.first().filter(|line| line.growing) {
        let x = (0..WIDTH).max_by_key(|&at| columns[at].bytes(line.index)).unwrap_or(0);
        let (x, anchor) = if x < WIDTH / 3 { (x + 12, "start") } else { (x - 12, "end") };
        let (y, label) = (HEIGHT - 12.0, Html(&line.label));
        write!(
            f,
            r#"<text class="culprit" x="{x}" y="{y}" text-anchor="{anchor}">{label}</text>"#
        )?;
    }
    write!(f, "</svg>")
}

fn time_axis(f: &mut Formatter<'_>, length: u64) -> fmt::Result {
    let power = 10u64.pow((length / 8).max(1).ilog10());
    let step = [1, 2, 5].map(|round| round * power).into_iter().find(|step| length / step < 9);
    let step = step.unwrap_or(10 * power);
    for time in (0..=length / step).map(|tick| tick * step) {
        let x = WIDTH as f64 * time as f64 / length as f64;
        let label =
            if time == 0 { "0".into() } else { Time(Duration::from_nanos(time)).to_string() };
        write!(f, r#"<path class="rule" d="M{x:.1} {HEIGHT}v6"/>"#)?;
        write!(f, r#"<text x="{x:.1}" y="{}" text-anchor="middle">{label}</text>"#, HEIGHT + 22.0)?;
    }
    Ok(())
}

/// Draws a strip over the whole profile. Its height at each moment is the fraction of the time that
/// `row` was running.
pub fn load(f: &mut Formatter<'_>, report: &Report, row: &Timing) -> fmt::Result {
    let load = report.load(row);
    let bins = report.length as f64 / load.bin_width() as f64;
    write!(f, r#"<svg class="load" viewBox="0 0 {bins:.2} 20" preserveAspectRatio="none">"#)?;
    write!(f, r#"<path d="M0 20"#)?;
    let mut last = 0;
    for (at, &busy) in load.bins().iter().chain(&[0]).enumerate() {
        // Even the shortest run stays visible.
        let least = if busy > 0 { 3 } else { 0 };
        let height = (busy.saturating_mul(20) / load.bin_width()).clamp(least, 20);
        if std::mem::replace(&mut last, height) != height {
            write!(f, "H{at}V{}", 20 - height)?;
        }
    }
    write!(f, r#"Z"/></svg>"#)
}
