//! The one stopwatch: every Vulkan contender is reset, timed and checked by this code.

use crate::row::{Row, Unit, Work};
use anyhow::Result;
use std::time::Instant;

/// One contender, set up for one row.
pub struct Sampler {
    /// Gives the seconds for one repeat, or the bytes reserved. With `true` it checks the result.
    pub sample: Box<dyn FnMut(bool) -> Result<f64>>,
    /// The settings that it ran with.
    pub note: String,
}

impl Sampler {
    pub fn new(sample: impl FnMut(bool) -> Result<f64> + 'static) -> Self {
        Self { sample: Box::new(sample), note: String::new() }
    }
}

/// A handle to a contender's device.
pub trait Device: Clone + 'static {
    /// Starts all issued work.
    fn flush(&self) -> Result<()> {
        Ok(())
    }
    /// Returns when all issued work is done.
    fn wait(&self) -> Result<()>;
    /// Waits and tidies up between samples, off the clock.
    fn settle(&self) -> Result<()> {
        self.wait()
    }
    /// Runs a trifle, so that the device has switched to this process before the clock starts.
    fn wake(&self) -> Result<()> {
        Ok(())
    }
    /// The most bytes that it has held of the driver's.
    fn peak_reserved(&self) -> u64 {
        0
    }
}

type Action<D, S> = Box<dyn Fn(&D, &mut S) -> Result<()>>;
type Issue<D, S> = Box<dyn Fn(&D, &mut S, usize) -> Result<()>>;

/// Builds a [`Sampler`] from some state and what is done with it.
pub struct Job<D, S> {
    device: D,
    state: S,
    repeat: usize,
    unit: Unit,
    /// Whether the only peers are those of `cuda_peers.py`, which wake the device for each sample.
    wakes: bool,
    reset: Action<D, S>,
    issue: Issue<D, S>,
    note: String,
}

impl<D: Device, S: 'static> Job<D, S> {
    /// `issue` is what is timed. It does the row's work as many times as it is told.
    pub fn new(
        device: &D,
        row: &Row,
        state: S,
        issue: impl Fn(&D, &mut S, usize) -> Result<()> + 'static,
    ) -> Self {
        Self {
            device: device.clone(),
            state,
            repeat: row.repeat,
            unit: row.unit,
            wakes: matches!(row.work, Work::Op | Work::Array),
            reset: Box::new(|_, _| Ok(())),
            issue: Box::new(issue),
            note: String::new(),
        }
    }

    /// Runs before each sample, off the clock.
    pub fn reset(self, reset: impl Fn(&D, &mut S) -> Result<()> + 'static) -> Self {
        Self { reset: Box::new(reset), ..self }
    }

    /// Tries several numbers of steps a submit, and keeps the one that finishes first.
    pub fn best_batch(mut self, batch: impl Fn(&mut S) -> &mut usize) -> Result<Self> {
        let mut best = (f64::INFINITY, 0);
        for size in [8, 32, 128, 512, 2048] {
            *batch(&mut self.state) = size;
            let seconds = self.time()?.wall.min(self.time()?.wall);
            if seconds < best.0 {
                best = (seconds, size);
            }
            if size >= self.repeat {
                break;
            }
        }
        *batch(&mut self.state) = best.1;
        self.note = format!("{} steps a submit", best.1.min(self.repeat));
        Ok(self)
    }

    /// Finishes the job with the check of a sample's result, so that no job lacks one.
    pub fn check(mut self, check: impl Fn(&D, &mut S) -> Result<()> + 'static) -> Sampler {
        let note = std::mem::take(&mut self.note);
        let sample = move |checked| {
            let seconds = self.time()?;
            let sample = match self.unit {
                Unit::Reserved => self.device.peak_reserved() as f64,
                Unit::HostMicros => seconds.host / self.repeat as f64,
                _ => seconds.wall / self.repeat as f64,
            };
            if checked {
                check(&self.device, &mut self.state)?;
            }
            Ok(sample)
        };
        Sampler { note, ..Sampler::new(sample) }
    }

    fn time(&mut self) -> Result<Seconds> {
        if self.wakes {
            self.device.wake()?;
        }
        (self.reset)(&self.device, &mut self.state)?;
        time(&self.device, || (self.issue)(&self.device, &mut self.state, self.repeat))
    }
}

pub struct Seconds {
    /// From an idle device until it is idle again.
    pub wall: f64,
    /// This thread's CPU time until all is submitted. Spinning counts; sleeping does not.
    pub host: f64,
}

pub fn time(device: &impl Device, issue: impl FnOnce() -> Result<()>) -> Result<Seconds> {
    device.settle()?;
    let (cpu, start) = (thread_seconds(), Instant::now());
    issue()?;
    device.flush()?;
    let host = thread_seconds() - cpu;
    device.wait()?;
    Ok(Seconds { wall: start.elapsed().as_secs_f64(), host })
}

#[cfg(unix)]
fn thread_seconds() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 + now.tv_nsec as f64 * 1e-9
}

/// Wall-clock time is an upper bound on CPU time.
#[cfg(not(unix))]
fn thread_seconds() -> f64 {
    static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}

/// Splits `total` steps into submits of at most `batch`.
pub fn batches(total: usize, batch: usize) -> impl Iterator<Item = usize> {
    (0..total).step_by(batch).map(move |start| batch.min(total - start))
}
