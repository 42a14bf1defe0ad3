//! How the invocations of a group share the work along a long axis.

use super::{Device, Node, contiguous_axis};

/// A team of invocations holds one chunk of an axis in its registers, and combines it as a tree.
/// A longer axis takes several chunks, and further kernels over their results. No kernel has a
/// loop over its data, so all sums are pairwise.
///
/// Only the layout, `lanes`, `run` and `runs` shape a kernel's code. The rest are its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Team {
    /// The length of the axis.
    pub len: usize,
    pub chunk: usize,
    /// The number of elements after the axis.
    pub inner: usize,
    /// The number of chunks in the whole array.
    pub count: usize,
    /// The invocations in a team: a power of two.
    pub size: usize,
    /// Whether neighbouring invocations belong to one team, as suits a contiguous axis. Otherwise
    /// they work on neighbouring columns.
    pub along_rows: bool,
    /// The neighbouring columns that a team takes at once.
    pub lanes: usize,
    /// An invocation holds `runs` runs of `run` neighbouring elements in each lane.
    pub run: usize,
    pub runs: usize,
    pub scans: bool,
}

/// The elements that an invocation holds if it has one lane. With more lanes each mostly has half.
const ITEMS: usize = 16;

impl Team {
    /// The longest last axis that one group holds.
    pub fn longest_row(device: &Device) -> usize {
        device.group * ITEMS
    }

    /// The team for an axis of `input`. `of_partials` says that the input is the result of an
    /// earlier pass. That is small, so it gets one kernel whatever its alignment. `is_light` says
    /// that an item costs little more than its load, and takes no register once it is combined.
    pub fn new(
        input: &Node,
        axis: usize,
        of_partials: bool,
        is_light: bool,
        device: &Device,
    ) -> Self {
        let (len, inner) = (input.shape[axis], input.shape.stride(axis));
        let vector = if of_partials { 1 } else { (16 / input.dtype.bytes()).min(4) };
        let along_rows = match input.transposed_axis() {
            Some(contiguous) => contiguous == axis,
            None => inner <= 4 && contiguous_axis(&input.shape) <= Some(axis),
        };
        let fits = |len: usize| if len.is_multiple_of(vector) { vector } else { 1 };
        let (lanes, run) = match along_rows {
            true if inner <= 4 && !of_partials => (inner, fits(len)),
            true => (1, fits(len)),
            false => (fits(inner), 1),
        };
        // Long chunks of columns leave less to write and to read again.
        let items = if lanes > 1 && (along_rows || !is_light) { ITEMS / 2 } else { ITEMS };
        // Side by side there are enough teams to read whole cache lines, if there are the columns.
        let most = 1 << (device.group.ilog2() / 2).saturating_sub((is_light && lanes > 1).into());
        let teams = (inner / lanes).next_power_of_two().min(most);
        let largest = if along_rows { device.group } else { device.group / teams };
        let size = len.div_ceil(items).next_power_of_two().min(largest);
        let chunk = len.min(size * items);
        let count = input.shape.count() / len * len.div_ceil(chunk);
        let runs = items / run;
        Self { len, chunk, inner, count, size, along_rows, lanes, run, runs, scans: false }
    }

    /// The number of chunks along the axis.
    pub fn chunks(&self) -> usize {
        self.len.div_ceil(self.chunk)
    }

    /// Whether it reduces whole rows, so that what uses a row's result can follow in its kernel.
    pub fn holds_rows(&self) -> bool {
        self.inner == 1 && self.chunk == self.len && !self.scans
    }
}
