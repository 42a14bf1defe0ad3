//! A finished profile, sorted into rows.

mod chart;
mod page;
mod save;
mod table;
mod text;
mod trace;

use std::cmp::Reverse;
use std::fmt;
use std::panic::Location;
use std::time::Duration;

use crate::profiler::SharedData;
use crate::profiler::data::{Job, Load, ProfileData};
use crate::types::QueueId;
use crate::types::stats::{self, Activity, Bytes, HolderKind, Site};
use crate::vulkan::{Device, Families};
pub(super) use save::unwritable;
use text::{Count, Time};

/// Where time and memory went, from [`Profile::finish`](crate::profile::Profile::finish). It prints as a
/// table, and holds nothing on the device.
#[derive(Clone)]
pub struct Report {
    subject: Subject,
    data: ProfileData,
    /// In nanoseconds, and never 0.
    length: u64,
    kernels: Vec<Timing>,
    copies: Vec<Timing>,
    queues: Vec<Timing>,
    calls: Vec<Timing>,
    lines: Vec<Line>,
}

/// What a report needs to know of the device.
#[derive(Clone)]
pub struct Subject {
    pub name: String,
    has_clock: bool,
    families: Families,
}

impl Subject {
    pub fn of(device: &Device) -> Self {
        Self {
            name: device.abilities.info.name.clone(),
            has_clock: device.timestamp_bits(QueueId::FIRST) > 0,
            families: device.families,
        }
    }
}

/// The exact totals of one kernel, one kind of copy, one queue, or one kind of call on the host.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// The kernel's name, or what was done.
    pub name: String,
    /// For a host transfer, the call that made it.
    pub site: Option<&'static Location<'static>>,
    /// How often it ran.
    pub count: u64,
    /// Its total time. On the device, a command is timed from the end of the previous command.
    pub total: Duration,
    /// Its shortest run.
    pub shortest: Duration,
    /// Its longest run.
    pub longest: Duration,
    /// The bytes that it moved; 0 for a kernel.
    pub bytes: u64,
    /// How many of its runs waited behind a barrier.
    pub barriers: u64,
    /// The name, with the site.
    label: String,
    /// The index of its totals in the profile's data.
    row: usize,
    /// None if no run was timed.
    mean: Option<Duration>,
}

/// The memory that one line of source held in objects of one kind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Line {
    /// The call that created the objects.
    pub site: &'static Location<'static>,
    /// The kind of the objects.
    pub kind: HolderKind,
    /// Its bytes when the profile started.
    pub at_start: u64,
    /// The most that it held at once.
    pub peak: u64,
    /// Its bytes when the profile ended.
    pub at_end: u64,
    /// The number of objects that it created during the profile.
    pub made: u64,
    /// The number of its objects that were dropped during the profile.
    pub dropped: u64,
    /// Whether it kept exceeding its own peak through much of the work, which suggests a leak.
    pub growing: bool,
    label: String,
    /// Its index in each memory sample.
    index: usize,
    peak_objects: u64,
}

impl Report {
    pub(crate) fn new(subject: Subject, data: &SharedData) -> Self {
        let mut data = data.lock().clone();
        let length = data.elapsed().max(1);
        data.totals.iter_mut().for_each(|totals| totals.load.reach(length));
        let (mut kernels, mut copies, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for (job, &row) in &data.jobs {
            match job {
                Job::Kernel(name) => kernels.push(Timing::new(name, None, row, &data)),
                Job::Other(name) => copies.push(Timing::new(name, None, row, &data)),
            }
        }
        for (&(call, site), &row) in &data.calls {
            calls.push(Timing::new(call.name(), site, row, &data));
        }
        for rows in [&mut kernels, &mut copies, &mut calls] {
            rows.sort_by_key(|row| Reverse((row.total, row.count)));
        }
        let queues = data.lanes.iter().map(|(&queue, lane)| {
            Timing::new(&subject.families.name_of(queue), None, lane.row, &data)
        });
        let queues = queues.collect();
        let lines = data.lines.index.iter();
        let mut lines: Vec<_> = lines.map(|(&key, &at)| Line::new(key, at, &data)).collect();
        lines.sort_by_key(|line| Reverse((line.growing, line.peak)));
        Self { subject, data, length, kernels, copies, queues, calls, lines }
    }

    /// From the profile's start to its end.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.length)
    }

    /// The kernel runs, copies, barriers and submits in that time.
    pub fn activity(&self) -> Activity {
        self.data.activity
    }

    /// The device's time in each kernel, longest first.
    pub fn kernels(&self) -> &[Timing] {
        &self.kernels
    }

    /// The device's time in each kind of copy and fill, longest first.
    pub fn copies(&self) -> &[Timing] {
        &self.copies
    }

    /// The device's time on each queue that was used, compute queues first. Queues run side by
    /// side, so their sum can pass the [`duration`](Self::duration).
    pub fn queues(&self) -> &[Timing] {
        &self.queues
    }

    /// The host's time in the library, longest first. The rows are `submit`, `wait`,
    /// `back-pressure` and `pipeline build`, and one for each source line that calls `write`,
    /// `read` or `download`. A transfer's time includes its waits and submits.
    pub fn calls(&self) -> &[Timing] {
        &self.calls
    }

    /// Memory by line of source: the growing lines first, then by peak.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// Whether the queue has timestamps. Without them, commands are counted and their times are 0.
    pub fn has_device_times(&self) -> bool {
        self.subject.has_clock
    }

    /// Whether the run was so long that its timelines were downsampled. Totals are always exact.
    pub fn is_thinned(&self) -> bool {
        self.data.is_thinned()
    }

    fn on_device(&self) -> impl Iterator<Item = &Timing> {
        self.kernels.iter().chain(&self.copies)
    }

    fn load(&self, timing: &Timing) -> &Load {
        &self.data.totals[timing.row].load
    }

    /// The headline figures, each with its caption.
    fn summary(&self) -> Vec<(String, &'static str)> {
        let (activity, memory) = (self.activity(), &self.data.lines);
        let busy = Time(self.on_device().map(|row| row.total).sum());
        let mut figures = vec![(Time(self.duration()).to_string(), "elapsed")];
        figures.extend(self.has_device_times().then(|| (busy.to_string(), "on the device")));
        figures.extend([
            (Count(activity.dispatches).to_string(), "kernel runs"),
            (Count(activity.barriers).to_string(), "barriers"),
            (Count(activity.submits).to_string(), "submits"),
            (Bytes(memory.peak_used).to_string(), "peak used"),
            (Bytes(memory.peak_reserved).to_string(), "peak reserved"),
            (Count(memory.driver_allocations).to_string(), "driver allocations"),
        ]);
        figures
    }

    /// Caveats that a reader needs in order to interpret the figures.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let timed = self.kernels.iter().map(|kernel| self.data.totals[kernel.row].timed);
        let untimed = self.activity().dispatches.saturating_sub(timed.sum());
        if !self.has_device_times() {
            notes.push("This queue has no timestamps: commands are counted, not timed.".into());
        } else if untimed > 0 {
            notes.push(format!(
                "Kernel runs without a time: {}. The program exited before it waited for them, \
                 or the driver gave none.",
                Count(untimed)
            ));
        }
        if self.is_thinned() {
            notes.push(
                "The timeline was thinned to its peaks and its longest events. Totals are exact."
                    .into(),
            );
        }
        if let realigned @ 1.. = self.activity().realigned {
            notes.push(format!("Copies made only to align a view: {}.", Count(realigned)));
        }
        notes
    }
}

impl Timing {
    fn new(name: &str, site: Option<Site>, row: usize, data: &ProfileData) -> Self {
        let totals = &data.totals[row];
        Self {
            name: name.into(),
            site,
            count: totals.count,
            total: Duration::from_nanos(totals.total),
            shortest: Duration::from_nanos(totals.shortest),
            longest: Duration::from_nanos(totals.longest),
            bytes: totals.bytes,
            barriers: totals.barriers,
            label: site.map_or(name.into(), |site| {
                let others = data.calls.keys().filter_map(|key| key.1);
                format!("{name} at {}", place(site, others))
            }),
            row,
            mean: totals.total.checked_div(totals.timed).map(Duration::from_nanos),
        }
    }
}

impl Line {
    fn new((site, kind): (Site, HolderKind), index: usize, data: &ProfileData) -> Self {
        let line = &data.lines.all[index];
        Self {
            site,
            kind,
            at_start: line.at_start,
            peak: line.peak,
            at_end: line.bytes,
            made: line.made,
            dropped: line.dropped,
            growing: data.lines.is_growing(line),
            label: place(site, data.lines.index.keys().map(|key| key.0)),
            index,
            peak_objects: line.peak_objects,
        }
    }

    /// The text that follows the label of a growing line.
    fn growth(&self) -> String {
        let (from, to) = (Bytes(self.at_start), Bytes(self.peak));
        let (count, plural) = (self.peak_objects, if self.peak_objects == 1 { "" } else { "s" });
        format!(
            "kept growing, from {from} to {to} in {} {}{plural}",
            Count(count),
            self.kind.noun()
        )
    }
}

/// `file:line`, with the column if another of the calls is on that line too.
fn place(site: Site, mut calls: impl Iterator<Item = Site>) -> String {
    let is_neighbour =
        |other: Site| other.line() == site.line() && other.file() == site.file() && other != site;
    if calls.any(is_neighbour) { site.to_string() } else { stats::Line(site).to_string() }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Adds `text` to every label, since a test cannot choose the names of devices and source files.
#[cfg(feature = "testing")]
pub fn relabel(report: &mut Report, text: &str) {
    let Report { subject, kernels, copies, calls, lines, .. } = report;
    let timings = [kernels, copies, calls].into_iter().flatten().map(|row| &mut row.label);
    let lines = lines.iter_mut().map(|line| &mut line.label);
    timings.chain(lines).chain([&mut subject.name]).for_each(|label| label.push_str(text));
}
