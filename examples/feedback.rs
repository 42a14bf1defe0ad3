//! Feeds a kernel's output back into it 10,000 times, in four ways. Memory stays flat in each.
//!
//! usage: feedback [STEPS]

use anyhow::{Context as _, Result, ensure};
use kernels::{Normal, Resolvent, ResolventInto};
use std::time::Instant;
use vkarena::{Buffer, Context, Frame, Slice};
use vkarena_array::prelude::*;

mod kernels {
    vkarena::include_kernels!();
}

const WIDTH: u32 = 300;
const HEIGHT: u32 = 200;
const PIXELS: usize = (WIDTH * HEIGHT) as usize;
const LAMBDA: f32 = 0.25;

struct Problem {
    p: Buffer<[f32; 2]>,
    f: Buffer<f32>,
    normal: Buffer<[f32; 2]>,
}

type Step = fn(&Frame<'_>, &mut Problem) -> vkarena::Result<()>;

fn in_place(frame: &Frame<'_>, Problem { p, f, normal }: &mut Problem) -> vkarena::Result<()> {
    let kernel = Resolvent { p, f, normal, lambda: LAMBDA, width: WIDTH, height: HEIGHT };
    frame.run([WIDTH, HEIGHT], kernel)
}

fn through_a_temporary(frame: &Frame<'_>, problem: &mut Problem) -> vkarena::Result<()> {
    let mut next = frame.alloc(PIXELS)?;
    step_into(frame, problem, &mut next)?;
    frame.copy(&next, &mut problem.p)
}

fn through_a_new_buffer(frame: &Frame<'_>, problem: &mut Problem) -> vkarena::Result<()> {
    let mut next = frame.context().alloc(PIXELS)?;
    step_into(frame, problem, &mut next)?;
    // This drops the old buffer. The next step can reuse its memory, though the device still reads it.
    problem.p = next;
    Ok(())
}

/// The same step with no GLSL. It becomes one kernel, which works in place.
fn with_arrays(frame: &Frame<'_>, Problem { p, f, normal }: &mut Problem) -> vkarena::Result<()> {
    // These give shapes to the buffers, and copy nothing.
    let (rows, columns) = (HEIGHT as usize, WIDTH as usize);
    let mut p = Array::new([rows, columns, 2], p.cast_mut::<f32>()?)?;
    let normal = Array::new([rows, columns, 2], normal.cast::<f32>()?)?;
    let f = Expr::from_slice([rows, columns], f);
    p.update(frame, |p| {
        let s = 2.0 * LAMBDA.sqrt() * &normal;
        let v = p + &s;
        let length = (&v * &v).sum_axis(2).sqrt();
        v / (length / (2.0 * (f + LAMBDA).sqrt())).maximum(1.0).insert_axis(2) - s
    })
}

fn step_into(frame: &Frame<'_>, from: &Problem, next: &mut Slice<[f32; 2]>) -> vkarena::Result<()> {
    let Problem { p, f, normal } = from;
    let kernel = ResolventInto { next, p, f, normal, lambda: LAMBDA, width: WIDTH, height: HEIGHT };
    frame.run([WIDTH, HEIGHT], kernel)
}

fn main() -> Result<()> {
    let steps = std::env::args().nth(1).map_or(Ok(10_000), |it| it.parse());
    let steps = steps.ok().filter(|&it| it > 0).context("usage: feedback [STEPS], from 1")?;
    run("in place", in_place, steps)?;
    run("through a temporary", through_a_temporary, steps)?;
    run("through a new buffer", through_a_new_buffer, steps)?;
    run("with arrays", with_arrays, steps)
}

fn run(name: &str, step: Step, steps: u32) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let f: Vec<f32> = (0..PIXELS).map(|_| rng.f32()).collect();
    let p: Vec<[f32; 2]> = (0..PIXELS).map(|_| [(); 2].map(|()| 6.0 * rng.f32() - 3.0)).collect();

    let gpu = Context::new()?;
    let mut problem =
        Problem { p: gpu.upload(&p)?, f: gpu.upload(&f)?, normal: gpu.alloc(PIXELS)? };
    let normal =
        Normal { u: &problem.f, normal: &mut problem.normal, width: WIDTH, height: HEIGHT };
    gpu.frame().run([WIDTH, HEIGHT], normal)?;

    // The first step warms up. No later one takes any more memory.
    step(&gpu.frame(), &mut problem)?;
    gpu.wait()?;
    let (warm, start) = (gpu.memory(), Instant::now());
    for _ in 1..steps {
        step(&gpu.frame(), &mut problem)?;
    }
    gpu.wait()?;
    let (end, time) = (gpu.memory(), start.elapsed());
    ensure!(end.peak_reserved == warm.peak_reserved, "memory grew from {warm:?} to {end:?}");
    ensure!(end.driver_allocations == warm.driver_allocations, "the driver was asked for memory");

    // The step is a projection, so one step on the CPU gives the result of any number of them.
    let (found, normal) = (problem.p.to_vec()?, problem.normal.to_vec()?);
    for i in 0..PIXELS {
        let (found, expected) = (found[i], on_the_cpu(p[i], f[i], normal[i]));
        let error = (found[0] - expected[0]).hypot(found[1] - expected[1]);
        ensure!(error < 1e-3, "pixel {i} is {found:?}, and the CPU says {expected:?}");
    }
    let (each, peak) = (time / (steps - 1).max(1), end.peak_reserved as f64 / f64::from(1 << 20));
    println!("{name:<21} {steps} steps of {each:.2?} in {peak:.1} MiB, and the CPU agrees");
    Ok(())
}

fn on_the_cpu(p: [f32; 2], f: f32, normal: [f32; 2]) -> [f32; 2] {
    let s = normal.map(|n| 2.0 * LAMBDA.sqrt() * n);
    let v = [p[0] + s[0], p[1] + s[1]];
    let shrink = (v[0].hypot(v[1]) / (2.0 * (f + LAMBDA).sqrt())).max(1.0);
    [v[0] / shrink - s[0], v[1] / shrink - s[1]]
}
