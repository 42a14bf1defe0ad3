//! Filters a stream of camera frames, `u16` in and `f32` out. The only change that makes the upload,
//! the kernel and the download overlap is to wait for each result two frames later.
//!
//! usage: pipeline [FRAMES]

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use vkarena::{Context, DeviceKind, Download};

mod kernels {
    vkarena::include_kernels!();
}

/// A 12-bit sensor's reading in the dark, and the factor that takes its brightest to 1.
const BLACK: f32 = 64.0;
const GAIN: f32 = 1.0 / (4095.0 - BLACK);

/// Stands in for a camera: a few frames of noise, shown in turn.
struct Camera {
    /// The width is even, as the kernel reads two pixels a word.
    size: [usize; 2],
    frames: [Vec<u16>; 5],
}

fn main() -> Result<()> {
    let count = std::env::args().nth(1).map_or(Ok(60), |text| text.parse());
    let count = count.ok().filter(|&count| count > 0).context("FRAMES must be a number above 0")?;
    let gpu = Context::new()?;
    let camera = Camera::new(if gpu.device().kind == DeviceKind::Software {
        [640, 480]
    } else {
        [3840, 2160]
    });
    println!("{count} frames of {}×{} on {}", camera.size[0], camera.size[1], gpu.device().name);

    // The first frames build the pipeline and take the memory.
    filter(&gpu, &camera, 6, 3)?;
    for in_flight in [1, 3] {
        let start = Instant::now();
        filter(&gpu, &camera, count, in_flight)?;
        let rate = count as f64 / start.elapsed().as_secs_f64();
        println!("{in_flight} in flight: {rate:.0} frames a second, and the CPU agrees");
    }
    Ok(())
}

fn filter(gpu: &Context, camera: &Camera, count: usize, in_flight: usize) -> Result<()> {
    let mut picture = vec![0.0; camera.size[0] * camera.size[1]];
    let mut show = |(number, download): (usize, Download<f32>)| {
        download.wait_into(&mut picture)?;
        camera.check(number, &picture)
    };
    let mut pending = VecDeque::new();
    for number in 0..count {
        pending.push_back((number, develop(gpu, camera.frame(number), camera.size)?));
        if pending.len() == in_flight {
            pending.drain(..1).try_for_each(&mut show)?;
        }
    }
    pending.into_iter().try_for_each(show)
}

/// Issues the work for one frame, and returns without waiting for it.
fn develop(gpu: &Context, pixels: &[u16], size: [usize; 2]) -> vkarena::Result<Download<f32>> {
    let frame = gpu.frame();
    let (raw, mut picture) = (frame.upload(pixels)?, frame.alloc(pixels.len())?);
    let [width, height] = size.map(|side| side as i32);
    let (raw, picture) = (&*raw.cast()?, &mut *picture);
    frame.run(size, kernels::Develop { raw, picture, width, height, black: BLACK, gain: GAIN })?;
    picture.download()
}

impl Camera {
    fn new(size: [usize; 2]) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = || (0..size[0] * size[1]).map(|_| random.u16(BLACK as u16..4096)).collect();
        Self { size, frames: std::array::from_fn(|_| noise()) }
    }

    fn frame(&self, number: usize) -> &[u16] {
        &self.frames[number % self.frames.len()]
    }

    /// Filters a diagonal of the frame on the CPU, from corner to corner.
    fn check(&self, number: usize, picture: &[f32]) -> Result<()> {
        let ([width, height], raw) = (self.size, self.frame(number));
        let taps = |centre: usize, len: usize| {
            let at = move |tap: usize| (centre + tap).saturating_sub(2).min(len - 1);
            (0..5).map(at).zip([1.0, 4.0, 6.0, 4.0, 1.0])
        };
        for [x, y] in (0..=16).map(|step| self.size.map(|side| (side - 1) * step / 16)) {
            let row = |y| {
                taps(x, width)
                    .map(|(x, weight)| weight * f32::from(raw[y * width + x]))
                    .sum::<f32>()
            };
            let sum: f32 = taps(y, height).map(|(y, weight)| weight * row(y)).sum();
            let (found, expected) = (picture[y * width + x], (sum / 256.0 - BLACK) * GAIN);
            ensure!(
                (found - expected).abs() < 1e-5,
                "frame {number} has {found} at ({x}, {y}), not {expected}"
            );
        }
        Ok(())
    }
}
