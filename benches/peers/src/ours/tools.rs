//! What a profile and checked mode cost: the work of other rows, with one of them on.

use super::steps::Numbers;
use super::{bandwidth, steps};
use crate::job::Sampler;
use crate::problem::PIXELS;
use crate::row::{Row, Sampling, Steps, Unit, Work};
use crate::table::Sizes;
use anyhow::Result;
use vkarena::Context;

pub fn rows(sizes: &Sizes) -> Vec<Row> {
    let chain = |id, title| Row {
        id,
        title,
        work: Work::Tools,
        len: PIXELS,
        repeat: sizes.steps / 4,
        unit: Unit::Micros,
        sampling: Sampling::CoreByCore,
        targets: vec![],
    };
    let axpy = |id, title| Row {
        len: sizes.large,
        repeat: sizes.passes,
        unit: Unit::Bandwidth(12),
        sampling: Sampling::Plain,
        ..chain(id, title)
    };
    vec![
        chain("profiled-chain", "The chain, in a profile"),
        axpy("profiled-axpy", "A user's axpy, in a profile"),
        chain("checked-chain", "The chain, in checked mode"),
        axpy("checked-axpy", "A user's axpy, in checked mode"),
    ]
}

pub fn sampler(row: &Row) -> Result<Sampler> {
    let is_checked = row.id.starts_with("checked");
    let gpu = Context::builder().check_access(is_checked).build()?;
    let mut work = match row.unit {
        Unit::Micros => steps::sampler(&gpu, row, Steps::Chain, Numbers::Pushed)?,
        _ => bandwidth::axpy(&gpu, row)?,
    };
    Ok(Sampler::new(move |checks_result| {
        let _profile = (!is_checked).then(|| gpu.profile()).transpose()?;
        (work.sample)(checks_result)
    }))
}
