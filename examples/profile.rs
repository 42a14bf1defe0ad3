//! A loop with a leak in it, and the profile that finds it.
//!
//! Prints the table, and writes `profile.html` for a browser and `profile.json` for Perfetto.

use vkarena::{Buffer, Context, Frame, Result, Slice, ops};

mod kernels {
    vkarena::include_kernels!();
}

const SIDE: u32 = 256;
const PIXELS: usize = (SIDE * SIDE) as usize;
const ROUNDS: usize = 48;

fn step(frame: &Frame<'_>, image: &Slice<f32>, p: &mut Slice<[f32; 2]>) -> Result<()> {
    let (width, height, lambda) = (SIDE, SIDE, 0.1);
    let mut normal = frame.alloc(PIXELS)?;
    frame.run([SIDE, SIDE], kernels::Normal { u: image, normal: &mut normal, width, height })?;
    frame.run(
        [SIDE, SIDE],
        kernels::Resolvent { p, f: image, normal: &normal, lambda, width, height },
    )
}

/// Returns the line that leaks.
fn solve(gpu: &Context, image: &Slice<f32>, p: &mut Slice<[f32; 2]>) -> Result<u32> {
    let graph = gpu.record(|frame| step(frame, image, p))?;
    let mut checkpoints = Vec::<Buffer<[f32; 2]>>::new();
    let mut leak = 0;
    for round in 0..ROUNDS {
        // Every so often a larger buffer is needed for a while. That is no leak.
        let _workspace = gpu.zeros::<f32>(if round % 12 >= 8 { 16 * PIXELS } else { PIXELS })?;
        graph.replay(4)?;
        let frame = gpu.frame();
        step(&frame, image, p)?;
        assert!(ops::sum(&frame, &p.cast::<f32>()?)?.item()?.is_finite());

        // The leak: only the last checkpoint is wanted, yet all are kept.
        let (mut checkpoint, line) = (gpu.alloc(PIXELS)?, line!());
        frame.copy(p, &mut checkpoint)?;
        checkpoints.push(checkpoint);
        leak = line;
    }
    Ok(leak)
}

fn main() -> Result<()> {
    let gpu = Context::new()?;
    let pixels: Vec<f32> = (0..PIXELS).map(|at| (at % 251) as f32 / 251.0).collect();
    let image = gpu.upload(&pixels)?;
    let mut p = gpu.zeros(PIXELS)?;
    // One step first, so that the profile shows the loop and not the driver's compiler.
    step(&gpu.frame(), &image, &mut p)?;
    ops::sum(&gpu.frame(), &image)?.item()?;

    let profile = gpu.profile()?;
    let leak = solve(&gpu, &image, &mut p)?;
    let report = profile.finish()?;
    println!("{report}");
    report.save("profile.html")?;
    report.save("profile.json")?;
    println!("\nWrote profile.html, and profile.json for https://ui.perfetto.dev");

    let growing = report.lines().iter().filter(|line| line.growing);
    let growing: Vec<_> = growing.map(|line| (line.site.line(), line.peak)).collect();
    assert_eq!(growing, [(leak, (ROUNDS * PIXELS * size_of::<[f32; 2]>()) as u64)]);
    let steps =
        report.kernels().iter().find(|kernel| kernel.name.eq_ignore_ascii_case("resolvent"));
    assert_eq!(steps.map(|kernel| kernel.count), Some(5 * ROUNDS as u64));
    Ok(())
}
