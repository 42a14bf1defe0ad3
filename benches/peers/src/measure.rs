//! Runs one row: the contenders take turns, a sample each, round after round.

use crate::contenders::Contender;
use crate::cores::Cores;
use crate::row::{Row, Sampling, Unit};
use anyhow::{Result, anyhow};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// What one contender did in one row.
pub struct Entry {
    pub name: &'static str,
    pub note: String,
    /// A contender that fails, or fails its check, has no figures.
    pub figures: Result<Figures>,
}

/// Samples in the row's unit, sorted.
pub struct Figures(pub Vec<f64>);

impl Figures {
    fn quantile(&self, share: f64) -> f64 {
        let at = share * (self.0.len() - 1) as f64;
        let (below, above) = (self.0[at.floor() as usize], self.0[at.ceil() as usize]);
        below + (above - below) * at.fract()
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The interquartile range, as a share of the median.
    pub fn spread(&self) -> f64 {
        (self.quantile(0.75) - self.quantile(0.25)) / self.median().max(f64::MIN_POSITIVE)
    }
}

pub struct Measured {
    pub row: Row,
    pub entries: Vec<Entry>,
}

impl Measured {
    pub fn figures(&self, name: &str) -> Option<&Figures> {
        self.entries.iter().find(|entry| entry.name == name)?.figures.as_ref().ok()
    }

    /// How many times better vkarena is than `name`.
    pub fn ratio(&self, name: &str) -> Option<f64> {
        let (ours, theirs) = (self.figures(crate::ours::NAME)?, self.figures(name)?);
        Some(self.row.unit.ratio(ours.median(), theirs.median()))
    }
}

/// wgpu reports an error by a panic, which should cost one figure and not the run.
fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("it panicked")))
}

/// A row's set-up can leave a GPU idle for seconds, and a few short samples do not bring its
/// clocks back up.
fn raise_clocks(gpu: &vkarena::Context) -> Result<()> {
    if gpu.device().kind != vkarena::DeviceKind::Software {
        let (mut x, start) = (gpu.zeros::<f32>(1 << 24)?, std::time::Instant::now());
        while start.elapsed().as_millis() < 400 {
            vkarena::ops::scale_in_place(&gpu.frame(), 2.0, &mut x)?;
        }
    }
    Ok(gpu.wait()?)
}

pub fn measure(
    gpu: &vkarena::Context,
    row: Row,
    (contenders, cores): (&[Contender], &Cores),
    rounds: usize,
) -> Result<Measured> {
    let rounds = match row.sampling {
        _ if row.unit == Unit::Reserved => 1,
        Sampling::CoreByCore if cores.pins() => 3 * rounds,
        _ => rounds,
    };
    let mut runners = Vec::new();
    for contender in contenders {
        let Some(set_up) = caught(|| (contender.set_up)(&row)).transpose() else { continue };
        let (sample, note, figures) = match set_up {
            Ok(sampler) => (Some(sampler.sample), sampler.note, Ok(Figures(Vec::new()))),
            Err(error) => (None, String::new(), Err(error)),
        };
        runners.push((sample, contender.process, Entry { name: contender.name, note, figures }));
    }
    raise_clocks(gpu)?;
    // Round 0 warms up, and the last is checked. The order turns, so that none is always first.
    let count = runners.len();
    for round in 0..=rounds {
        for turn in 0..count {
            let (Some(sample), process, entry) = &mut runners[(round + turn) % count] else {
                continue;
            };
            let Ok(Figures(figures)) = &mut entry.figures else { continue };
            if row.sampling == Sampling::Rested {
                std::thread::sleep(Duration::from_millis(250));
            }
            let sample = || caught(|| sample(round == rounds));
            match cores.run_on((row.sampling, round), *process, sample) {
                Ok(_) if round == 0 => {}
                Ok(sample) => {
                    figures.push(row.figure(sample));
                    figures.sort_by(f64::total_cmp);
                }
                Err(error) => entry.figures = Err(error),
            }
        }
    }
    Ok(Measured { row, entries: runners.into_iter().map(|(.., entry)| entry).collect() })
}
