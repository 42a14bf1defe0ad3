//! Undoes a Gaussian blur by the Richardson–Lucy method, with FFTs.

mod common;

use anyhow::{Result, ensure};
use common::{cli, memory, output::Output, picture::Picture};
use indicatif::ProgressBar;
use vkarena::Context;
use vkarena_array::prelude::*;

const USAGE: &str = "\
usage: deconvolve [IN [OUT]] [--sigma PIXELS] [--steps N]

Undoes a Gaussian blur of the PNG or JPEG file IN, which may have up to 268 megapixels, and writes
the PNG file OUT, which is by default NAME-deconvolved.png in the current folder. With no IN, it
blurs a picture of its own, and writes chart.png and chart-deconvolved.png.

  --sigma  the blur's standard deviation, from 0.1 to 100; by default 2
  --steps  by default 30; more bring out more detail, and more noise";

fn main() -> std::process::ExitCode {
    cli::main(USAGE, |mut arguments| {
        let is_sigma = |it: &f32| (0.1..=100.0).contains(it);
        let sigma = cli::option(&mut arguments, "--sigma", "a number from 0.1 to 100", is_sigma)?;
        let steps = cli::option(&mut arguments, "--steps", "a whole number above 0", |&it| it > 0)?;
        let (sigma, steps) = (sigma.unwrap_or(2.0), steps.unwrap_or(30));
        let Some((input, output)) = cli::files(arguments, "deconvolved")? else {
            return demonstrate(sigma, steps);
        };
        let picture = Picture::read(&input)?;
        deconvolve(&Context::new()?, &picture, sigma, steps)?.write(&output)?;
        println!("wrote {}", output.name.display());
        Ok(())
    })
}

fn deconvolve(gpu: &Context, picture: &Picture, sigma: f32, steps: u64) -> Result<Picture> {
    let &Picture { height, width, .. } = picture;
    let colors = if picture.color.has_color() { 3 } else { 1 };
    // An FFT joins opposite edges. A mirrored margin keeps that seam away from the picture.
    let margin = 2 * radius(sigma);
    let [rows, columns] = [height, width].map(|len| fast_len(len + 2 * margin));
    let bytes = 4 * (picture.channels() * rows * columns) as u64;
    memory::check_with_device(gpu, bytes, 8 * bytes)?;

    let frame = gpu.frame();
    let samples = Array::upload(gpu, [height, width, picture.channels()], &picture.samples)?;
    let planes = samples.permute([2, 0, 1]);
    let widths = [[0, 0], [margin, rows - height - margin], [margin, columns - width - margin]];
    let seen = planes.slice_axis(0, ..colors).pad(widths, Edge::Mirror).to_array(&frame)?;

    // The transfer function is the spectrum of the blur, with its centre moved to the origin.
    let line = |len: usize| {
        let padded = gaussian(sigma).pad([[0, len - 2 * radius(sigma) - 1]], Edge::Zero);
        padded.shift(0, -(radius(sigma) as isize), Edge::Wrap)
    };
    let otf = (line(rows).insert_axis(1) * line(columns)).rfft([0, 1]).to_array(&frame)?;

    let mut estimate = Expr::full(seen.shape(), 0.5).to_array(&frame)?;
    let step = gpu.record(|frame| {
        estimate.update(frame, |u| {
            let blurred = (u.rfft([1, 2]) * &otf).irfft([1, 2], columns);
            let ratio = &seen / blurred.maximum(1e-6);
            (u * (ratio.rfft([1, 2]) * otf.conj()).irfft([1, 2], columns)).maximum(0.0)
        })
    })?;
    let progress = ProgressBar::new(steps);
    for _ in 0..steps {
        step.replay(1)?;
        gpu.wait()?;
        progress.inc(1);
    }
    progress.finish_and_clear();
    drop(step);

    // Each step moves light about, and neither adds nor loses any.
    let (before, after) =
        (seen.mean().eval(&frame)?.item()?, estimate.mean().eval(&frame)?.item()?);
    ensure!((after - before).abs() < 1e-4, "the mean brightness went from {before} to {after}");
    println!("{width}×{height} in {steps} steps on {}; the brightness is kept", gpu.device().name);

    let inside = estimate.slice([0..colors, margin..margin + height, margin..margin + width]);
    let with_alpha = Expr::concatenate(0, [inside, planes.slice_axis(0, colors..)]);
    let samples = with_alpha.permute([1, 2, 0]).eval(&frame)?.to_vec()?;
    Ok(Picture { samples, profile: picture.profile.clone(), ..*picture })
}

fn radius(sigma: f32) -> usize {
    (4.0 * sigma).ceil() as usize
}

/// The blur along one axis.
fn gaussian<'a>(sigma: f32) -> Expr<'a, f32> {
    let x = (Expr::<f32>::arange(2 * radius(sigma) + 1) - radius(sigma) as f32) / sigma;
    let bell = (-0.5 * &x * &x).exp();
    &bell / bell.sum()
}

/// The least even length from `len` on with no prime factor above 5. Any length would work, but
/// these take the least work.
fn fast_len(len: usize) -> usize {
    let without = |mut rest: usize, prime| {
        while rest.is_multiple_of(prime) {
            rest /= prime;
        }
        rest
    };
    let is_fast = |&len: &usize| len % 2 == 0 && [2, 3, 5].into_iter().fold(len, without) == 1;
    (len..2 * len).find(is_fast).unwrap_or(len)
}

/// Blurs a chart of rings, and checks that the result is nearer to it than the blurred one was.
fn demonstrate(sigma: f32, steps: u64) -> Result<()> {
    let (before_file, after_file) =
        (Output::new("chart.png")?, Output::new("chart-deconvolved.png")?);
    let (width, height) = (301, 199);
    let chart = Picture::from_fn([width, height], |x, y| {
        let distance = (x as f32 - 150.0).hypot(y as f32 - 99.0);
        [0.5 + 0.4 * (distance * distance / 400.0).cos()]
    });

    let gpu = Context::new()?;
    let (sharp, blur) = (Array::upload(&gpu, [height, width], &chart.samples)?, gaussian(sigma));
    let across = sharp.correlate(blur.insert_axis(0), Edge::Mirror);
    let samples =
        across.correlate(blur.insert_axis(1), Edge::Mirror).eval(&gpu.frame())?.to_vec()?;
    let before = Picture { samples, ..chart.clone() };
    let after = deconvolve(&gpu, &before, sigma, steps)?;
    before.write(&before_file)?;
    after.write(&after_file)?;
    println!("wrote chart.png and chart-deconvolved.png");

    let [before, after] = [before, after].map(|picture| {
        let squares = picture.samples.iter().zip(&chart.samples).map(|(a, b)| (a - b).powi(2));
        (squares.sum::<f32>() / chart.samples.len() as f32).sqrt()
    });
    println!("the RMS error went from {before:.4} to {after:.4}");
    // The first steps only rebuild the blurred picture from a flat grey. Outside this range the
    // blur takes next to nothing from the rings, or nearly all of them.
    if steps >= 5 && (0.5..=4.0).contains(&sigma) {
        ensure!(after < before, "the result is no nearer to the sharp chart");
    }
    Ok(())
}
