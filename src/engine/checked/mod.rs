//! Checked mode on the host: tells each dispatch where to report, and turns a report into an error.
//!
//! `vkarena_spirv::instrument` adds the checks to a kernel, and one more binding for the report.
//! A report must say which run failed, yet a kernel may have no push constant or binding to spare
//! for that. So each distinct kernel and call site binds the report buffer with a different
//! *length*, and the kernel writes that length into its report. A graph needs nothing more, since
//! it keeps its descriptors.

mod describe;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use describe::Run;
use vkarena_spirv::instrument::Report;

use super::Engine;
use crate::types::error::{BadAccess, Error, Result};
use crate::types::shader::Shader;
use crate::types::stats::Site;
use crate::types::{lock, log};
use crate::vulkan::{Pipeline, ReportBuffer, process};

/// The number of lengths that one report buffer can be bound with.
const RUNS_IN_A_BUFFER: usize = 1 << 14;

#[derive(Default)]
pub struct Checker(Mutex<Runs>);

#[derive(Default)]
struct Runs {
    /// The position in `list` of each run. The key is the id of the shader that is dispatched, the
    /// id of the user's shader, and the call site.
    numbers: HashMap<(u64, u64, Site), usize>,
    list: Vec<Run>,
    /// One for each [`RUNS_IN_A_BUFFER`] runs.
    buffers: Vec<Arc<ReportBuffer>>,
}

impl Runs {
    /// Each buffer that holds a report, with the number of its first run.
    fn reports(&self) -> impl Iterator<Item = (usize, &ReportBuffer, Report)> {
        (0..).step_by(RUNS_IN_A_BUFFER).zip(&self.buffers).filter_map(|(first, buffer)| {
            // SAFETY: only `take` clears a buffer, and it borrows `self` mutably.
            Some((first, &**buffer, unsafe { buffer.read() }?))
        })
    }

    /// Clears the reports, and describes the first.
    fn take(&mut self) -> Option<BadAccess> {
        let mut found = None;
        for (first, buffer, report) in self.reports() {
            // A report with no length is still being written by another thread's work. It stays
            // for the next call.
            let Some(offset) = (report.binding_words as usize).checked_sub(Report::WORDS) else {
                continue;
            };
            found = found.or_else(|| self.list.get(first + offset)?.describe(&report));
            // SAFETY: `&mut self` keeps other threads off the buffers.
            unsafe { buffer.clear() };
        }
        found
    }
}

impl Engine {
    #[inline]
    pub fn is_checked(&self) -> bool {
        self.device.abilities.checks_access
    }

    /// A copy of `pipeline` whose failed checks are reported as a run of `kernel` at `site`. The
    /// pipeline is that of `shader`, which is `kernel` itself or a helper that runs for it.
    #[cold]
    pub fn reporting_pipeline(
        &self,
        (pipeline, shader): (&Pipeline, &Shader),
        kernel: &Shader,
        site: Site,
    ) -> Result<Arc<Pipeline>> {
        let key = (shader.id.get(), kernel.id.get(), site);
        loop {
            let mut runs = lock(&self.checker.0);
            let number = runs.numbers.get(&key).copied().unwrap_or(runs.list.len());
            if let Some(buffer) = runs.buffers.get(number / RUNS_IN_A_BUFFER).cloned() {
                if runs.numbers.insert(key, number).is_none() {
                    runs.list.push(Run::new(pipeline, shader, kernel, site));
                }
                return Ok(Arc::new(pipeline.with_report(buffer, number % RUNS_IN_A_BUFFER)));
            }
            // A driver call can reach the user's logger, so it is made with no lock held.
            drop(runs);
            let buffer = self.with_reclaim(|| ReportBuffer::new(&self.device, RUNS_IN_A_BUFFER))?;
            lock(&self.checker.0).buffers.push(buffer.into());
        }
    }

    /// In checked mode, waits for all work, and fails if any of it made a bad access.
    #[inline]
    pub fn check_all_accesses(&self) -> Result<()> {
        if self.is_checked() {
            self.wait_for_device()?;
        }
        self.check_finished_accesses()
    }

    /// In checked mode, fails if work that has ended made a bad access. It waits only then.
    #[inline]
    pub fn check_finished_accesses(&self) -> Result<()> {
        if self.is_checked() { self.take_bad_access() } else { Ok(()) }
    }

    #[cold]
    fn take_bad_access(&self) -> Result<()> {
        self.check()?;
        if lock(&self.checker.0).reports().next().is_none() {
            return Ok(());
        }
        // This completes the report, and lets one error stand for all the work issued so far.
        self.wait_for_device()?;
        let access = lock(&self.checker.0).take();
        access.map_or(Ok(()), |access| Err(Error::BadAccess { access: access.into() }))
    }
}

/// A bad access that no wait or read has reported must not go unseen.
impl Drop for Checker {
    fn drop(&mut self) {
        if process::check().is_ok()
            && let Some(access) = lock(&self.0).take()
        {
            log::show("vkarena", &format!("a bad access was never waited for: {access}"));
        }
    }
}
