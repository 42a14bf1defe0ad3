//! Removes the noise from a photograph: 10,000 iterations on the GPU, in flat memory.
//!
//! `solver.rs` is the mathematics with GLSL kernels, and `arrays.rs` the same with arrays. This file
//! drives either, and shows what it cost.

mod arrays;
#[path = "../common/mod.rs"]
mod common;
mod scene;
mod solver;
mod kernels {
    vkarena::include_kernels!();
}

use anyhow::{Result, ensure};
use arrays::ArraySolver;
use common::{cli, memory, output::Output, picture::Picture};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use solver::{KernelSolver, Solver};
use std::fmt::Write;
use std::time::{Duration, Instant};
use vkarena::{Context, DeviceKind, Graph};

const USAGE: &str = "\
usage: denoise [IN [OUT]] [--weight W] [--iterations N] [--no-graph] [--arrays | --strip-rows N]

Smooths the PNG or JPEG file IN by total variation, and writes the PNG file OUT, which is by
default NAME-denoised.png in the current folder. With no IN, it makes a noisy picture of its own.
IN may have up to 268 megapixels. For each, it needs 20 MB on the device and 10 to 36 on the host.

  --weight      more is smoother; by default 0.1
  --iterations  for each channel; by default 10000
  --no-graph    issue each iteration as a frame, instead of replaying a recording
  --arrays      compute with array expressions, instead of the hand-written kernels
  --strip-rows  bind at most this many rows at once; by default, as many as the device can";

const WEIGHT: f32 = 0.1;

struct Settings {
    weight: f32,
    iterations: usize,
    graph: bool,
    arrays: bool,
    strip_rows: Option<usize>,
}

fn main() -> std::process::ExitCode {
    cli::main(USAGE, |mut arguments| {
        let mut count = |name| cli::option(&mut arguments, name, "a count from 1", |&n| n > 0);
        let (iterations, strip_rows) = (count("--iterations")?, count("--strip-rows")?);
        let is_weight = |weight: &f32| weight.is_finite() && *weight >= 0.0;
        let weight = cli::option(&mut arguments, "--weight", "a number from 0", is_weight)?;
        let settings = Settings {
            weight: weight.unwrap_or(WEIGHT),
            iterations: iterations.unwrap_or(10_000),
            graph: !arguments.contains("--no-graph"),
            arrays: arguments.contains("--arrays"),
            strip_rows,
        };
        ensure!(
            !settings.arrays || strip_rows.is_none(),
            "--strip-rows is for the hand-written kernels: arrays cut their work themselves"
        );
        let Some((input, output)) = cli::files(arguments, "denoised")? else {
            return demonstrate(&settings);
        };
        let mut picture = Picture::read(&input)?;
        let report = denoise(Context::new()?, &mut picture, &settings)?;
        picture.write(&output)?;
        println!("{report}wrote        {}", output.name.display());
        Ok(())
    })
}

/// Denoises a picture of its own, so that it can compare the result with the clean one.
fn demonstrate(settings: &Settings) -> Result<()> {
    let (noisy_file, result_file) =
        (Output::new("sunset.png")?, Output::new("sunset-denoised.png")?);
    let gpu = Context::new()?;
    // Without a GPU the same iterations take a hundred times as long, so the picture is smaller.
    let clean = scene::clean(if gpu.device().kind == DeviceKind::Software { 96 } else { 300 });
    let noisy = scene::noisy(&clean);
    noisy.write(&noisy_file)?;
    let mut result = noisy.clone();
    let report = denoise(gpu, &mut result, settings)?;
    result.write(&result_file)?;
    print!("{report}");
    let (before, after) = (scene::psnr(&noisy, &clean), scene::psnr(&result, &clean));
    println!("wrote        sunset.png ({before:.1} dB) and sunset-denoised.png ({after:.1} dB)");
    // Other settings may well do worse, through no fault of the device.
    if settings.weight == WEIGHT && settings.iterations >= 100 {
        ensure!(after > before + 10.0, "the picture should have gained 10 dB");
    }
    Ok(())
}

/// Returns a report of what it cost. The caller prints that after it has saved the picture, so that
/// a closed terminal or pipe cannot lose the work.
fn denoise(gpu: Context, picture: &mut Picture, settings: &Settings) -> Result<String> {
    let pixels = (picture.width * picture.height) as u64;
    memory::check_with_device(&gpu, 4 * pixels, solver::PIXEL_BYTES * pixels)?;
    let cost = solve(&gpu, picture, settings)?;
    gpu.trim()?;

    let (memory, micros) = (gpu.memory(), cost.time.as_secs_f64() * 1e6);
    let how = if settings.graph { "replayed" } else { "a frame each" };
    let mut report = String::new();
    writeln!(report, "device       {}", gpu.device().name)?;
    writeln!(report, "picture      {}×{}, {:?}", picture.width, picture.height, picture.color)?;
    writeln!(report, "steps        {} in {:.2?}, {how}", cost.steps, cost.time)?;
    writeln!(report, "a step       {:.2} µs", micros / cost.steps as f64)?;
    writeln!(report, "a dispatch   {:.2} µs", micros / cost.dispatches as f64)?;
    let (used, reserved) = (HumanBytes(memory.peak_used), HumanBytes(memory.peak_reserved));
    writeln!(report, "peak memory  {used} used, {reserved} reserved")?;
    writeln!(report, "allocations  {} from the driver after warm-up", cost.driver_allocations)?;
    writeln!(report, "at the end   {} bytes reserved", memory.reserved)?;
    ensure!(memory.reserved == 0, "memory is still reserved");
    gpu.shutdown()?;
    Ok(report)
}

/// What the iterations took, over all channels.
#[derive(Default)]
struct Cost {
    steps: usize,
    dispatches: u64,
    time: Duration,
    driver_allocations: u64,
}

/// Denoises each colour channel in turn, and leaves alpha as it is.
fn solve(gpu: &Context, picture: &mut Picture, settings: &Settings) -> Result<Cost> {
    let (size, stride) = ([picture.width, picture.height], picture.channels());
    let colors = stride - usize::from(picture.color.has_alpha());
    let solver: &mut dyn Solver = match settings.arrays {
        true => &mut ArraySolver::new(gpu, size, settings.weight)?,
        false => &mut KernelSolver::new(gpu, size, settings.weight, settings.strip_rows)?,
    };
    let graph = settings.graph.then(|| gpu.record(|frame| solver.step(frame))).transpose()?;

    // The warm-up builds the pipelines, and lets the arena find its size.
    iterate(gpu, solver, graph.as_ref(), 3, 1, &ProgressBar::hidden())?;

    let mut cost = Cost { steps: settings.iterations.saturating_mul(colors), ..Cost::default() };
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left")?;
    let bar = ProgressBar::new(cost.steps as u64).with_style(style);
    // A burst is long enough that updating the progress bar does not leave a fast device idle.
    let burst = ((1 << 26) / (size[0] * size[1])).clamp(1, 500);
    for channel in 0..colors {
        let mut plane: Vec<_> =
            picture.samples[channel..].iter().step_by(stride).copied().collect();
        solver.load(&gpu.frame(), &plane)?;
        gpu.wait()?;

        let (memory, activity, start) = (gpu.memory(), gpu.activity(), Instant::now());
        iterate(gpu, solver, graph.as_ref(), settings.iterations, burst, &bar)?;
        cost.time += start.elapsed();
        cost.dispatches += gpu.activity().dispatches - activity.dispatches;
        cost.driver_allocations += gpu.memory().driver_allocations - memory.driver_allocations;

        solver.read(&mut plane)?;
        let samples = picture.samples[channel..].iter_mut().step_by(stride);
        samples.zip(plane).for_each(|(sample, value)| *sample = value);
    }
    bar.finish_and_clear();
    Ok(cost)
}

/// Issues the iterations in bursts, and returns when they are done.
fn iterate(
    gpu: &Context,
    solver: &mut dyn Solver,
    graph: Option<&Graph>,
    iterations: usize,
    burst: usize,
    bar: &ProgressBar,
) -> vkarena::Result<()> {
    let mut running = None;
    for done in (0..iterations).step_by(burst) {
        let count = burst.min(iterations - done);
        match graph {
            Some(graph) => graph.replay(count)?,
            None => (0..count).try_for_each(|_| solver.step(&gpu.frame()))?,
        }
        // Wait for the burst before this one, so that the device always has one to work on.
        let previous = running.replace(solver.marker()?);
        gpu.flush()?;
        if let Some(marker) = previous {
            marker.wait()?;
            bar.inc(burst as u64);
        }
    }
    gpu.wait()?;
    bar.inc(((iterations - 1) % burst + 1) as u64);
    Ok(())
}
