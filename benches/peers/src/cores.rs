//! Chooses the core that takes a sample, for rows whose pace the host sets.
//!
//! The cores of a virtual machine differ in speed by up to a factor of two, and one of them takes the
//! GPU's interrupts. Left alone, this process and Python's would each stay on some core of their own.

use crate::row::Sampling;
use anyhow::{Result, ensure};
use std::collections::HashMap;
use vkarena::{Context, DeviceKind};

pub struct Cores {
    /// Those that this process may use. It is empty if samples are not to be pinned.
    allowed: Vec<usize>,
    /// The one of them that takes the GPU's interrupts, if that is known.
    pub interrupted: Option<usize>,
}

impl Cores {
    pub fn find(gpu: &Context) -> Result<Self> {
        const WAITS: u64 = 1000;
        // A software device shares the cores with us.
        let allowed =
            if gpu.device().kind == DeviceKind::Software { Vec::new() } else { system::allowed() };
        if allowed.len() < 2 {
            return Ok(Self { allowed: Vec::new(), interrupted: None });
        }
        let (mut x, before) = (gpu.alloc::<u32>(1)?, interrupts());
        for _ in 0..WAITS {
            gpu.frame().fill(&mut x, 0)?;
            gpu.wait()?;
        }
        let gained = interrupts()
            .into_iter()
            .map(|(core, count)| (count.saturating_sub(*before.get(&core).unwrap_or(&0)), core));
        let busiest =
            gained.max().filter(|(count, core)| *count > WAITS / 8 && allowed.contains(core));
        Ok(Self { interrupted: busiest.map(|(_, core)| core), allowed })
    }

    pub fn pins(&self) -> bool {
        !self.allowed.is_empty()
    }

    /// Runs `sample` with this thread and the process `other` on the core for that round.
    pub fn run_on<T>(
        &self,
        (sampling, round): (Sampling, usize),
        other: Option<u32>,
        sample: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let quiet = self.allowed.iter().copied().filter(|&core| Some(core) != self.interrupted);
        let core = match sampling {
            Sampling::CoreByCore => quiet.cycle().nth(round),
            Sampling::Interrupted => self.interrupted,
            Sampling::Plain | Sampling::Rested => None,
        };
        let Some(core) = core else { return sample() };
        let confine = |cores: &[usize]| {
            let all_moved = other.into_iter().chain([0]).all(|id| system::confine(id, cores));
            ensure!(all_moved, "cannot move to the cores {cores:?}");
            Ok(())
        };
        let result = confine(&[core]).and_then(|()| sample());
        confine(&self.allowed).and(result)
    }
}

/// How many interrupts of devices each core has taken. It is empty where the system does not say.
fn interrupts() -> HashMap<usize, u64> {
    let table = std::fs::read_to_string("/proc/interrupts").unwrap_or_default();
    let mut lines = table.lines().map(str::split_whitespace);
    let names = lines.next().into_iter().flatten();
    let cores: Vec<usize> = names.filter_map(|it| it.strip_prefix("CPU")?.parse().ok()).collect();
    let mut counts = HashMap::new();
    for mut line in lines {
        // The lines of devices start with a number, and those of timers and the like with a name.
        if line.next().is_some_and(|name| name.starts_with(|it: char| it.is_ascii_digit())) {
            for (&core, count) in cores.iter().zip(line) {
                *counts.entry(core).or_default() += count.parse().unwrap_or(0);
            }
        }
    }
    counts
}

#[cfg(target_os = "linux")]
mod system {
    use libc::cpu_set_t;

    pub fn allowed() -> Vec<usize> {
        // SAFETY: all zeros are an empty set, the call is told its size, and each index is within it.
        unsafe {
            let mut set: cpu_set_t = std::mem::zeroed();
            libc::sched_getaffinity(0, size_of::<cpu_set_t>(), &mut set);
            (0..8 * size_of::<cpu_set_t>()).filter(|&core| libc::CPU_ISSET(core, &set)).collect()
        }
    }

    /// Confines a process's first thread to some of the `allowed` cores, or this thread if `id` is 0.
    pub fn confine(id: u32, cores: &[usize]) -> bool {
        // SAFETY: as above.
        unsafe {
            let mut set: cpu_set_t = std::mem::zeroed();
            cores.iter().for_each(|&core| libc::CPU_SET(core, &mut set));
            libc::sched_setaffinity(id as libc::pid_t, size_of::<cpu_set_t>(), &set) == 0
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn allowed() -> Vec<usize> {
        Vec::new()
    }

    pub fn confine(_: u32, _: &[usize]) -> bool {
        false
    }
}
