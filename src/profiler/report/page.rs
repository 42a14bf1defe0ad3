//! A report as one HTML page. It has no script, and its content security policy forbids all loads.

use std::fmt::{self, Display, Formatter};

use super::table::{LINE_HEADS, TIMING_HEADS};
use super::text::Html;
use super::{Report, Timing, chart};

pub struct Page<'a>(pub &'a Report);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(report) = self;
        let (device, style) = (Html(&report.subject.name), include_str!("page.css"));
        write!(
            f,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>vkarena profile: {device}</title>
<style>
{style}</style>
<main>
<header><h1>vkarena profile</h1><p>{device}</p></header>
<ul class="figures">"#
        )?;
        for (figure, what) in report.summary() {
            write!(f, "<li><b>{figure}</b>{what}</li>")?;
        }
        writeln!(f, "</ul>")?;
        for line in report.lines().iter().filter(|line| line.growing) {
            let (label, growth) = (Html(&line.label), line.growth());
            writeln!(f, r#"<p class="alert"><code>{label}</code> {growth}.</p>"#)?;
        }
        for note in report.notes() {
            writeln!(f, r#"<p class="note">{}</p>"#, Html(&note))?;
        }
        self.memory(f)?;
        let about = "A command's time runs from the end of the one before it.";
        self.timings(f, ("Device", about), &report.on_device().collect::<Vec<_>>())?;
        if report.queues().len() > 1 {
            let about =
                "Queues run side by side. Each batch is drawn as early as it can have begun.";
            self.timings(f, ("Queues", about), &report.queues().iter().collect::<Vec<_>>())?;
        }
        let about = "A transfer's time includes its waits and submits.";
        self.timings(f, ("Host", about), &report.calls().iter().collect::<Vec<_>>())?;
        writeln!(f, "</main>\n</html>")
    }
}

impl Page<'_> {
    fn memory(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let about = "Stacked by the line that holds it. The dashed line is all that is reserved.";
        open_section(f, ("Memory", about))?;
        chart::memory(f, self.0)?;
        write!(f, "\n<div class=\"scroll\"><table><tr><th>line</th>")?;
        cells(f, "th", &LINE_HEADS)?;
        for line in self.0.lines() {
            let (class, label) = (chart::class_of(self.0, line), Html(&line.label));
            let badge = if line.growing { " <mark>growing</mark>" } else { "" };
            write!(f, r#"<tr class="{class}"><td><i></i><code>{label}</code>{badge}</td>"#)?;
            cells(f, "td", &line.cells())?;
        }
        writeln!(f, "</table></div></section>")
    }

    fn timings(&self, f: &mut Formatter<'_>, title: (&str, &str), rows: &[&Timing]) -> fmt::Result {
        let Some(longest) = rows.iter().map(|row| row.total).max() else { return Ok(()) };
        open_section(f, title)?;
        write!(f, r#"<div class="scroll"><table><tr><th></th><th class="drawn">time</th>"#)?;
        write!(f, r#"<th class="drawn">when</th>"#)?;
        // A column with nothing in it keeps its place, so that the two tables line up.
        let is_filled = |at: usize| rows.iter().any(|row| !row.cells()[at].is_empty());
        let heads = TIMING_HEADS.iter().enumerate();
        let heads: Vec<_> = heads.map(|(at, head)| if is_filled(at) { head } else { "" }).collect();
        cells(f, "th", &heads)?;
        for row in rows {
            let share = 100.0 * row.total.as_secs_f64() / longest.as_secs_f64().max(1e-9);
            write!(f, r#"<tr><td><code>{}</code></td><td class="drawn">"#, Html(&row.label))?;
            write!(
                f,
                r#"<div class="bar" style="width:{share:.1}%"></div></td><td class="drawn">"#
            )?;
            chart::load(f, self.0, row)?;
            write!(f, "</td>")?;
            cells(f, "td", &row.cells())?;
        }
        writeln!(f, "</table></div></section>")
    }
}

fn open_section(f: &mut Formatter<'_>, (title, about): (&str, &str)) -> fmt::Result {
    writeln!(f, r#"<section class="{title}"><header><h2>{title}</h2><p>{about}</p></header>"#)
}

/// Writes the cells that follow a row's label.
fn cells(f: &mut Formatter<'_>, tag: &str, cells: &[impl AsRef<str>]) -> fmt::Result {
    cells.iter().try_for_each(|cell| write!(f, "<{tag}>{}</{tag}>", Html(cell.as_ref())))?;
    writeln!(f, "</tr>")
}
