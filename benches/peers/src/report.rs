//! The results, as a table and as JSON.

use crate::contenders::Contender;
use crate::measure::{Entry, Measured};
use crate::ours;
use crate::verdict::{rounded, verdicts};
use serde_json::{Value, json};
use std::io::{Result, Write};
use vkarena::{DeviceInfo, DeviceKind};

pub fn heading(out: &mut dyn Write, device: &DeviceInfo, rounds: usize) -> Result<()> {
    writeln!(
        out,
        "{} ({}), medians of {rounds} or more interleaved samples",
        device.name, device.driver
    )?;
    writeln!(out, "spread: the interquartile range; ratio: how many times better vkarena is\n")?;
    writeln!(out, "{:<22}{:<20}{:>8}{:>15}{:>8}", "row", "contender", "median", "spread", "ratio")
}

pub fn row(out: &mut dyn Write, measured: &Measured) -> Result<()> {
    for (i, Entry { name, note, figures }) in measured.entries.iter().enumerate() {
        let id = if i == 0 { measured.row.id } else { "" };
        let cells = match figures {
            Ok(figures) => {
                let (median, unit) = (rounded(figures.median()), measured.row.unit.symbol());
                let ratio = measured.ratio(name).filter(|_| *name != ours::NAME);
                let ratio = ratio.map_or(String::new(), |it| format!("{}×", rounded(it)));
                format!("{median:>8} {unit:<8}{:>5.0}%{ratio:>8}  {note}", figures.spread() * 100.0)
            }
            Err(error) => format!("FAILED: {error:#}"),
        };
        writeln!(out, "{id:<22}{name:<20}{}", cells.trim_end())?;
    }
    Ok(())
}

pub fn targets(out: &mut dyn Write, device: &DeviceInfo, all: &[Measured]) -> Result<()> {
    writeln!(out, "\n{:<22}{:<26}{:>14}", "row", "target", "found")?;
    for measured in all {
        for it in verdicts(measured, all, device.kind == DeviceKind::Software) {
            let id = measured.row.id;
            writeln!(out, "{id:<22}{:<26}{:>14}  {}", it.target, it.found(), it.word())?;
        }
    }
    Ok(())
}

pub fn json(device: &DeviceInfo, contenders: &[Contender], all: &[Measured]) -> Value {
    let rows = all.iter().map(|measured| {
        let entries = measured.entries.iter().map(|Entry { name, note, figures }| match figures {
            Ok(it) => json!({
                "name": name, "note": note, "median": it.median(), "spread": it.spread(),
                "ratio": measured.ratio(name), "samples": it.0,
            }),
            Err(error) => json!({ "name": name, "error": format!("{error:#}") }),
        });
        let targets = verdicts(measured, all, device.kind == DeviceKind::Software)
            .into_iter()
            .map(|it| json!({ "target": it.target, "found": it.found(), "verdict": it.word() }));
        let row = &measured.row;
        json!({
            "id": row.id, "title": row.title, "len": row.len, "repeat": row.repeat,
            "unit": row.unit.symbol(), "more_is_better": row.unit.more_is_better(),
            "entries": entries.collect::<Value>(), "targets": targets.collect::<Value>(),
        })
    });
    let contenders = contenders.iter().map(|it| json!({ "name": it.name, "version": it.version }));
    json!({
        "device": device.name, "driver": device.driver,
        "contenders": contenders.collect::<Value>(), "rows": rows.collect::<Value>(),
    })
}
