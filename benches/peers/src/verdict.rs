//! Holds a row's figures against its targets.

use crate::measure::Measured;
use crate::ours::NAME;
use crate::row::{Target, Unit, Work};

pub struct Verdict {
    pub target: String,
    /// What was found, and whether that meets it. `None` if a side was not measured.
    pub outcome: Option<(String, bool)>,
}

impl Verdict {
    pub fn found(&self) -> &str {
        self.outcome.as_ref().map_or("", |(found, _)| found)
    }

    pub fn word(&self) -> &'static str {
        match self.outcome {
            Some((_, true)) => "met",
            Some((_, false)) => "missed",
            None => "not measured",
        }
    }
}

/// To three digits.
pub fn rounded(figure: f64) -> String {
    let decimals = (2.0 - figure.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{figure:.decimals$}")
}

fn ratio(target: String, found: Option<f64>, least: f64) -> Verdict {
    Verdict { target, outcome: found.map(|it| (format!("{}×", rounded(it)), it >= least)) }
}

/// On a software device the targets for time are to keep up with wgpu, and flat host costs.
pub fn verdicts(measured: &Measured, all: &[Measured], software: bool) -> Vec<Verdict> {
    let (row, ours) = (&measured.row, measured.figures(NAME));
    let mut verdicts = Vec::new();
    if !software || row.unit == Unit::Reserved || matches!(row.work, Work::Dispatch { .. }) {
        verdicts.extend(row.targets.iter().map(|&target| judge(target, measured, all)));
    } else if let Some((ours, wgpu)) = ours.zip(measured.figures("wgpu")) {
        let least = 1.0 / (1.0 + ours.spread() + wgpu.spread());
        verdicts.push(ratio("1× wgpu, less the spread".into(), measured.ratio("wgpu"), least));
    }
    verdicts
}

fn judge(target: Target, measured: &Measured, all: &[Measured]) -> Verdict {
    let median = |of: &Measured| Some(of.figures(NAME)?.median());
    let (unit, ours) = (measured.row.unit, median(measured));
    match target {
        Target::Figure(figure) => {
            let bound = if unit.more_is_better() { "at least" } else { "at most" };
            let shown = |it| format!("{} {}", rounded(it), unit.symbol());
            Verdict {
                target: format!("{bound} {figure} {}", unit.symbol()),
                outcome: ours.map(|it| (shown(it), unit.ratio(it, figure) >= 1.0)),
            }
        }
        Target::Peer(name, least) => {
            ratio(format!("{least:.2}× {name}"), measured.ratio(name), least)
        }
        Target::Own(id, least) => {
            let other = all.iter().find(|it| it.row.id == id).and_then(median);
            let found = ours.zip(other).map(|(ours, other)| unit.ratio(ours, other));
            ratio(format!("{least:.2}× our {id}"), found, least)
        }
    }
}
