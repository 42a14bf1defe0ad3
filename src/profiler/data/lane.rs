//! What one queue did, and when.

use std::collections::VecDeque;

use super::{Span, Thinned, Totals};
use crate::types::{CommandNumber, QueueId, SyncPoint};

const MOST_SPANS: usize = 1 << 16;
/// A batch that waits for one older than this many is placed as if it had not waited.
const REMEMBERED_BATCHES: usize = 64;

/// Where a batch stands among the others.
#[derive(Clone, Copy, Debug)]
pub struct BatchInfo {
    pub queue: QueueId,
    /// Its last command.
    pub last: CommandNumber,
    /// What it waits for on other queues.
    pub after: SyncPoint,
}

#[derive(Clone)]
pub struct Lane {
    pub spans: Thinned<Span>,
    /// Its place in the profile's totals.
    pub row: usize,
    /// The last commands of the latest batches, with the times at which they ended.
    ends: VecDeque<(CommandNumber, u64)>,
}

impl Lane {
    pub(super) fn new(totals: &mut Vec<Totals>) -> Self {
        Self { spans: Thinned::new(MOST_SPANS), row: super::new_row(totals), ends: VecDeque::new() }
    }

    /// When the last batch up to `command` ended; 0 if that is not known.
    pub(super) fn end_of(&self, command: CommandNumber) -> u64 {
        self.ends.iter().rfind(|&&(last, _)| last <= command).map_or(0, |&(_, time)| time)
    }

    pub(super) fn batch_ended(&mut self, last: CommandNumber, time: u64) {
        if self.ends.len() == REMEMBERED_BATCHES {
            self.ends.pop_front();
        }
        self.ends.push_back((last, time));
    }
}
