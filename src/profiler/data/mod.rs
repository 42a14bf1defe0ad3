//! The data that a profile collects.
//!
//! Totals are exact. Timelines are downsampled when they fill up, so a profile's size does not
//! depend on how long it runs. Times are in nanoseconds since the profile's start.
#![forbid(unsafe_code)]

mod memory;
mod thinned;
mod totals;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

pub use memory::{LedgerChange, MemoryHistory, Sample};
pub use thinned::Thinned;
pub use totals::{Load, Totals};

use crate::types::CommandNumber;
use crate::types::stats::{Activity, Site};

const MOST_DEVICE_SPANS: usize = 1 << 16;
/// The most spans that are kept for each kind of call.
const MOST_HOST_SPANS: usize = 1 << 12;
/// Kernels made at run time can have any number of names. Those beyond this many share one row.
const MOST_NAMES: usize = 1000;

/// What the device spent time on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    Kernel(Arc<str>),
    Other(&'static str),
}

/// What the host spent time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostCall {
    Submit,
    Wait,
    BackPressure,
    Write,
    Read,
    Download,
    Build,
}

impl HostCall {
    pub fn name(self) -> &'static str {
        match self {
            Self::Submit => "submit",
            Self::Wait => "wait",
            Self::BackPressure => "back-pressure",
            Self::Write => "write",
            Self::Read => "read",
            Self::Download => "download",
            Self::Build => "pipeline build",
        }
    }
}

/// One command of a batch.
#[derive(Clone, Debug)]
pub struct Step {
    pub job: Job,
    pub bytes: u64,
    pub behind_barrier: bool,
}

/// A step, and its time range relative to the start of its batch.
pub type Ran<'a> = (&'a Step, Option<Range<u64>>);

/// One command or call on a timeline.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u64,
    pub end: u64,
    /// The index of its row of totals.
    pub row: usize,
    pub bytes: u64,
    pub behind_barrier: bool,
}

impl thinned::Point for Span {
    fn time(&self) -> u64 {
        self.end
    }

    fn weight(&self) -> (u64, u64) {
        (self.end - self.start, 0)
    }
}

#[derive(Clone)]
pub struct ProfileData {
    origin: Instant,
    /// The profile covers the batches whose last command has a number in this range.
    commands: Range<CommandNumber>,
    before: Activity,
    /// The activity of the batches that have been submitted.
    pub activity: Activity,
    pub totals: Vec<Totals>,
    pub jobs: BTreeMap<Job, usize>,
    pub calls: BTreeMap<(HostCall, Option<Site>), usize>,
    pub device: Thinned<Span>,
    pub host: BTreeMap<HostCall, Thinned<Span>>,
    pub lines: MemoryHistory,
    /// When the last batch that was timed ended.
    device_free: u64,
}

impl ProfileData {
    /// Starts a profile after command `issued`. `before` is the context's activity at that point.
    pub fn new(issued: CommandNumber, before: Activity, lines: MemoryHistory) -> Self {
        Self {
            origin: Instant::now(),
            commands: issued.next()..CommandNumber::NEVER,
            before,
            activity: Activity::default(),
            totals: Vec::new(),
            jobs: BTreeMap::new(),
            calls: BTreeMap::new(),
            device: Thinned::new(MOST_DEVICE_SPANS),
            host: BTreeMap::new(),
            lines,
            device_free: 0,
        }
    }

    /// Leaves out the commands after `issued`.
    pub fn end_with(&mut self, issued: CommandNumber) {
        self.commands.end = issued.next();
    }

    /// How long it has run.
    pub fn elapsed(&self) -> u64 {
        self.time_of(Instant::now()).max(self.device_free)
    }

    fn time_of(&self, instant: Instant) -> u64 {
        instant.saturating_duration_since(self.origin).as_nanos() as u64
    }

    /// Records the submit of the batch that ends with command `last`. `total` is the context's
    /// activity including that batch.
    pub fn submitted(&mut self, last: CommandNumber, total: &Activity) {
        if self.commands.contains(&last) {
            self.activity = total.since(&self.before);
        }
    }

    /// Records the times of the batch that ends with command `last`. The device's clock differs
    /// from the host's, so the batch is placed at its earliest possible start: its submit, or the
    /// end of the previous batch.
    pub fn ran(&mut self, last: CommandNumber, submit: Instant, steps: &[Ran<'_>]) {
        if !self.commands.contains(&last) {
            return;
        }
        let base = self.time_of(submit).max(self.device_free);
        for (Step { job, bytes, behind_barrier }, time) in steps {
            let row = self.row_of(job);
            self.totals[row].count(*bytes, *behind_barrier);
            let Some(time) = time else { continue };
            let (start, end) = (base + time.start, base + time.end);
            self.totals[row].time(start..end);
            let (bytes, behind_barrier) = (*bytes, *behind_barrier);
            self.device.push(Span { start, end, row, bytes, behind_barrier });
            self.device_free = end;
        }
    }

    fn row_of(&mut self, job: &Job) -> usize {
        if let Some(&row) = self.jobs.get(job) {
            return row;
        }
        let job = match job {
            Job::Kernel(_) if self.jobs.len() >= MOST_NAMES => {
                Job::Kernel("(other kernels)".into())
            }
            _ => job.clone(),
        };
        *self.jobs.entry(job).or_insert_with(|| new_row(&mut self.totals))
    }

    /// A call that began at `start` has just ended.
    pub(super) fn called(
        &mut self,
        call: HostCall,
        site: Option<Site>,
        bytes: u64,
        start: Instant,
    ) {
        let (start, end) = (self.time_of(start), self.time_of(Instant::now()));
        let row = *self.calls.entry((call, site)).or_insert_with(|| new_row(&mut self.totals));
        self.totals[row].count(bytes, false);
        self.totals[row].time(start..end);
        let spans = self.host.entry(call).or_insert_with(|| Thinned::new(MOST_HOST_SPANS));
        spans.push(Span { start, end, row, bytes, behind_barrier: false });
    }

    /// Records a change in a block's ledger entry.
    pub fn ledger_changed(&mut self, before: Option<LedgerChange>, after: Option<LedgerChange>) {
        self.lines.change(self.time_of(Instant::now()), before, after);
    }

    /// Records the number of bytes reserved from the driver, after an allocation or a free.
    pub fn reserved(&mut self, bytes: u64) {
        self.lines.reserve(self.time_of(Instant::now()), bytes);
    }

    /// Whether any timeline has been downsampled.
    pub fn is_thinned(&self) -> bool {
        self.lines.samples.is_thinned()
            || self.host.values().chain([&self.device]).any(Thinned::is_thinned)
    }
}

fn new_row(totals: &mut Vec<Totals>) -> usize {
    totals.push(Totals::default());
    totals.len() - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(name: &str) -> Step {
        Step { job: Job::Kernel(name.into()), bytes: 0, behind_barrier: true }
    }

    fn profile() -> ProfileData {
        ProfileData::new(
            CommandNumber::NONE,
            Activity::default(),
            MemoryHistory::new([].into_iter(), 0),
        )
    }

    #[test]
    fn totals_stay_exact_and_the_slowest_run_stays_while_the_timeline_is_thinned() {
        let (mut profile, step, mut total) = (profile(), step("k"), 0);
        for run in 1..=300_000 {
            let time = if run == 1234 { 9_999_999 } else { 1000 + run % 7 };
            profile.ran(CommandNumber(run), profile.origin, &[(&step, Some(0..time))]);
            total += time;
            assert!(profile.device.items().len() <= MOST_DEVICE_SPANS);
        }
        let totals = &profile.totals[0];
        assert_eq!((totals.count, totals.barriers, totals.total), (300_000, 300_000, total));
        assert_eq!(totals.load.bins().iter().sum::<u64>(), total);
        assert!(profile.is_thinned());
        assert!(profile.device.items().iter().any(|span| span.end - span.start == 9_999_999));
    }

    #[test]
    fn ever_new_kernel_names_share_a_row() {
        let mut profile = profile();
        for run in 1..=5000 {
            profile.ran(
                CommandNumber(run),
                profile.origin,
                &[(&step(&run.to_string()), Some(0..10))],
            );
        }
        assert_eq!(profile.totals.len(), MOST_NAMES + 1);
        assert_eq!(profile.totals.iter().map(|totals| totals.count).sum::<u64>(), 5000);
    }
}
