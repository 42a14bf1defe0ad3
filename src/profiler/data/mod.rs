//! The data that a profile collects.
//!
//! Totals are exact. Timelines are downsampled when they fill up, so a profile's size does not
//! depend on how long it runs. Times are in nanoseconds since the profile's start.
#![forbid(unsafe_code)]

mod lane;
mod memory;
mod thinned;
mod totals;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

pub use lane::{BatchInfo, Lane};
pub use memory::{LedgerChange, MemoryHistory, Sample};
pub use thinned::Thinned;
pub use totals::{Load, Totals};

use crate::types::stats::{Activity, Site};
use crate::types::{CommandNumber, QueueId, SyncPoint};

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
    /// The profile covers the batches that end after the first of these points, and by the second.
    covered: [SyncPoint; 2],
    before: Activity,
    /// The activity of the batches that have been submitted.
    pub activity: Activity,
    pub totals: Vec<Totals>,
    pub jobs: BTreeMap<Job, usize>,
    pub calls: BTreeMap<(HostCall, Option<Site>), usize>,
    /// The queues that have run something.
    pub lanes: BTreeMap<QueueId, Lane>,
    pub host: BTreeMap<HostCall, Thinned<Span>>,
    pub lines: MemoryHistory,
}

impl ProfileData {
    /// Starts a profile after `issued`. `before` is the context's activity at that point.
    pub fn new(issued: SyncPoint, before: Activity, lines: MemoryHistory) -> Self {
        Self {
            origin: Instant::now(),
            covered: [issued, SyncPoint::NEVER],
            before,
            activity: Activity::default(),
            totals: Vec::new(),
            jobs: BTreeMap::new(),
            calls: BTreeMap::new(),
            lanes: BTreeMap::new(),
            host: BTreeMap::new(),
            lines,
        }
    }

    /// Leaves out the commands after `issued`.
    pub fn end_with(&mut self, issued: SyncPoint) {
        self.covered[1] = issued;
    }

    /// How long it has run.
    pub fn elapsed(&self) -> u64 {
        let ends = self.lanes.values().map(|lane| lane.end_of(CommandNumber::NEVER));
        ends.fold(self.time_of(Instant::now()), u64::max)
    }

    fn time_of(&self, instant: Instant) -> u64 {
        instant.saturating_duration_since(self.origin).as_nanos() as u64
    }

    fn covers(&self, batch: &BatchInfo) -> bool {
        let [after, until] = self.covered.map(|point| point[batch.queue]);
        after < batch.last && batch.last <= until
    }

    /// Records the submit of a batch. `total` is the context's activity including that batch.
    pub fn submitted(&mut self, batch: &BatchInfo, total: &Activity) {
        if self.covers(batch) {
            self.activity = total.since(&self.before);
        }
    }

    /// Records the times of a batch. The device's clock differs from the host's, so the batch is
    /// placed at its earliest possible start: its submit, or the end of a batch that it follows.
    pub fn ran(&mut self, batch: &BatchInfo, submit: Instant, steps: &[Ran<'_>]) {
        if !self.covers(batch) {
            return;
        }
        let earlier = batch.after.commands().chain([(batch.queue, batch.last)]);
        let ends = earlier.filter_map(|(queue, last)| Some(self.lanes.get(&queue)?.end_of(last)));
        let base = ends.fold(self.time_of(submit), u64::max);
        let lane = self.lanes.remove(&batch.queue);
        let (mut lane, mut end) = (lane.unwrap_or_else(|| Lane::new(&mut self.totals)), base);
        for &(&Step { ref job, bytes, behind_barrier }, ref time) in steps {
            let (row, time) =
                (self.row_of(job), time.clone().map(|it| base + it.start..base + it.end));
            for row in [row, lane.row] {
                self.totals[row].count(bytes, behind_barrier);
                time.iter().for_each(|time| self.totals[row].time(time.clone()));
            }
            if let Some(time) = time {
                end = time.end;
                lane.spans.push(Span { start: time.start, end, row, bytes, behind_barrier });
            }
        }
        lane.batch_ended(batch.last, end);
        self.lanes.insert(batch.queue, lane);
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
            || self
                .host
                .values()
                .chain(self.lanes.values().map(|lane| &lane.spans))
                .any(Thinned::is_thinned)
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

    fn batch(queue: u8, last: u64) -> BatchInfo {
        BatchInfo { queue: QueueId(queue), last: CommandNumber(last), after: SyncPoint::NONE }
    }

    fn profile() -> ProfileData {
        ProfileData::new(
            SyncPoint::NONE,
            Activity::default(),
            MemoryHistory::new([].into_iter(), 0),
        )
    }

    #[test]
    fn totals_stay_exact_and_the_slowest_run_stays_while_the_timeline_is_thinned() {
        let (mut profile, step, mut total) = (profile(), step("k"), 0);
        for run in 1..=300_000 {
            let time = if run == 1234 { 9_999_999 } else { 1000 + run % 7 };
            profile.ran(&batch(0, run), profile.origin, &[(&step, Some(0..time))]);
            total += time;
            assert!(profile.lanes[&QueueId::FIRST].spans.items().len() <= 1 << 16);
        }
        let totals = &profile.totals[profile.jobs[&step.job]];
        assert_eq!((totals.count, totals.barriers, totals.total), (300_000, 300_000, total));
        assert_eq!(totals.load.bins().iter().sum::<u64>(), total);
        assert!(profile.is_thinned());
        assert!(
            profile.lanes[&QueueId::FIRST]
                .spans
                .items()
                .iter()
                .any(|span| span.end - span.start == 9_999_999)
        );
    }

    #[test]
    fn queues_overlap_unless_one_waits_for_the_other() {
        let (mut profile, step) = (profile(), step("k"));
        let after = SyncPoint::of(QueueId(0), CommandNumber(1));
        for batch in [batch(0, 1), batch(0, 2), batch(1, 1), BatchInfo { after, ..batch(2, 1) }] {
            profile.ran(&batch, profile.origin, &[(&step, Some(0..100))]);
        }
        let starts = |lane: &Lane| lane.spans.items().iter().map(|span| span.start).collect();
        let starts: Vec<Vec<_>> = profile.lanes.values().map(starts).collect();
        assert_eq!(starts, [vec![0, 100], vec![0], vec![100]]);
    }

    #[test]
    fn ever_new_kernel_names_share_a_row() {
        let mut profile = profile();
        for run in 1..=5000 {
            profile.ran(&batch(0, run), profile.origin, &[(&step(&run.to_string()), Some(0..10))]);
        }
        assert_eq!(profile.jobs.len(), MOST_NAMES + 1);
        assert_eq!(profile.jobs.values().map(|&row| profile.totals[row].count).sum::<u64>(), 5000);
    }
}
