//! Times vkarena beside hand-written ash, wgpu, CuPy and PyTorch, on the same work in one run.

mod arrays;
mod contenders;
mod cores;
mod cuda;
mod job;
mod measure;
mod ops;
mod ours;
mod problem;
mod raw;
mod report;
mod row;
mod streams;
mod table;
mod verdict;
#[cfg(feature = "wgpu")]
mod webgpu;

use anyhow::{Result, bail, ensure};
use std::io::{self, Write};
use std::{num::NonZeroUsize, process::ExitCode, time::Instant};

const USAGE: &str = include_str!("../usage.txt");

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        return Ok(write!(io::stdout(), "{USAGE}")?);
    }
    let (json, list) = (args.contains("--json"), args.contains("--list"));
    let rounds = args.opt_value_from_str("--rounds")?.map_or(9, NonZeroUsize::get);
    let only: Option<String> = args.opt_value_from_str("--only")?;
    let only: Vec<_> = only.iter().flat_map(|it| it.split(',')).map(str::to_lowercase).collect();
    let known = ["vkarena", "ash", "wgpu", "cupy", "pytorch", "torch.compile"];
    if let Some(name) = only.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no contender `{name}`\n{USAGE}");
    }
    let prefixes: Vec<_> = args.finish().iter().map(|it| it.display().to_string()).collect();

    let (start, gpu) = (Instant::now(), vkarena::Context::new()?);
    let mut rows = table::rows(&table::Sizes::of(gpu.device()));
    for prefix in &prefixes {
        let matches = rows.iter().any(|row| row.id.starts_with(prefix));
        ensure!(matches, "no row starts with `{prefix}`\n{USAGE}");
    }
    rows.retain(|row| prefixes.is_empty() || prefixes.iter().any(|it| row.id.starts_with(it)));
    if list {
        let line = |row: &row::Row| writeln!(io::stdout(), "{:<22}{}", row.id, row.title);
        return Ok(rows.iter().try_for_each(line)?);
    }

    let cores = cores::Cores::find(&gpu)?;
    rows.retain(|row| row.sampling != row::Sampling::Interrupted || cores.interrupted.is_some());
    streams::find_passes(&gpu)?;
    let wanted = |name: &str| only.is_empty() || only.contains(&name.to_lowercase());
    let contenders = contenders::open(&gpu, wanted);
    let out: &mut dyn Write = if json { &mut io::stderr() } else { &mut io::stdout() };
    report::heading(out, gpu.device(), rounds)?;
    let mut all = Vec::new();
    for row in rows {
        let measured = measure::measure(&gpu, row, (&contenders, &cores), rounds)?;
        report::row(out, &measured)?;
        all.push(measured);
    }
    report::targets(out, gpu.device(), &all)?;
    writeln!(out, "\n{:.0} s in all", start.elapsed().as_secs_f64())?;
    if json {
        writeln!(io::stdout(), "{:#}", report::json(gpu.device(), &contenders, &all))?;
    }
    let failed = all.iter().flat_map(|it| &it.entries).filter(|it| it.figures.is_err()).count();
    ensure!(failed == 0, "{failed} of the measurements failed");
    Ok(())
}
