//! What a row of the table is: some work, a unit, and the targets that it is held to.

/// One line of the table. Every contender that can do `work` does it `repeat` times a sample.
pub struct Row {
    /// Selects it on the command line, and names it to `cuda_peers.py`.
    pub id: &'static str,
    pub title: &'static str,
    pub work: Work,
    /// Elements in each array.
    pub len: usize,
    pub repeat: usize,
    pub unit: Unit,
    pub sampling: Sampling,
    pub targets: Vec<Target>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// The resolvent step, again and again.
    Steps(Steps),
    /// An allocation and its release, with no device work.
    Allocate(Lifetime),
    /// A tiny dispatch on each of a frame's temporaries in turn.
    Dispatch { temporaries: usize, live_buffers: usize },
    /// From or to a `Vec`, or else memory that the device can reach.
    Transfer { direction: Direction, pinned: bool },
    /// From one buffer on the device to another.
    Copy,
    /// Streams, futures and large buffers: see `streams/`.
    Streams,
    /// Another row's work, in a profile or in checked mode: see `ours/tools.rs`.
    Tools,
    /// The same four-wide shader for all.
    Axpy,
    /// A ready-made operation: see `ops.rs`.
    Op,
    /// An expression of `vkarena-array`: see `arrays`.
    Array,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Steps {
    Chain,
    /// Each step has another `lambda`, so that no command repeats.
    Changing,
    /// Each step writes a new temporary.
    Temporary,
    /// Each step writes a new owned buffer.
    Buffer,
    /// Replays a recording of this many steps.
    Replay(usize),
    /// Waits after each step.
    Wait,
    /// Reads one element after each step.
    Item,
}

impl Steps {
    /// The steps to record before a sample, if `recorded` recordings were made for earlier ones.
    /// Identical recordings differ in speed, so each sample of a long one gets its own.
    pub fn to_record(self, recorded: usize) -> Option<usize> {
        match self {
            Self::Replay(len) if len > 1 || recorded == 0 => Some(len),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    /// One of many in its frame.
    Temporary,
    /// A frame with one temporary.
    Frame,
    Buffer {
        live_buffers: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Up,
    Down,
}

/// How a row's samples are taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Sampling {
    Plain,
    /// After a pause, for work that reaches the card's power limit. Without it, each contender would
    /// start at the lowered clock that the one before it has left.
    Rested,
    /// In three times as many rounds, each on another core: see `cores.rs`.
    CoreByCore,
    /// On the core that takes the GPU's interrupts.
    Interrupted,
}

/// What is measured, and how it is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Wall-clock time, until the device is done.
    Micros,
    Nanos,
    /// CPU time of the thread that issues the work, up to its last submit.
    HostMicros,
    /// Wall-clock rate, given the bytes that are moved for each element.
    Bandwidth(usize),
    Gigakeys,
    /// The most memory that was taken from the driver.
    Reserved,
}

/// A ratio is vkarena's speed over the other's, so more is always better.
#[derive(Clone, Copy)]
pub enum Target {
    /// This figure or a better one.
    Figure(f64),
    /// At least this ratio to the named contender.
    Peer(&'static str, f64),
    /// At least this ratio to vkarena in the named row.
    Own(&'static str, f64),
}

/// The ratio of one that takes `percent` longer.
pub fn within(percent: f64) -> f64 {
    100.0 / (100.0 + percent)
}

impl Row {
    /// Turns a sample (seconds for one repeat, or bytes) into this row's unit.
    pub fn figure(&self, sample: f64) -> f64 {
        match self.unit {
            Unit::Micros | Unit::HostMicros => sample * 1e6,
            Unit::Nanos => sample * 1e9,
            Unit::Bandwidth(bytes) => (self.len * bytes) as f64 / sample / 1e9,
            Unit::Gigakeys => self.len as f64 / sample / 1e9,
            Unit::Reserved => sample / f64::from(1 << 20),
        }
    }
}

impl Unit {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Micros => "µs",
            Self::Nanos => "ns",
            Self::HostMicros => "µs CPU",
            Self::Bandwidth(_) => "GB/s",
            Self::Gigakeys => "Gkeys/s",
            Self::Reserved => "MiB",
        }
    }

    pub fn more_is_better(self) -> bool {
        matches!(self, Self::Bandwidth(_) | Self::Gigakeys)
    }

    /// How many times better `ours` is than `theirs`.
    pub fn ratio(self, ours: f64, theirs: f64) -> f64 {
        if self.more_is_better() { ours / theirs } else { theirs / ours }
    }
}
