//! The timestamps of one batch, and the command that ran between each pair of them.

use super::Step;
use crate::vulkan::{CommandWriter, Timestamps};

#[derive(Default)]
pub struct BatchTimestamps {
    /// `None` if the queue has no timestamps. Commands are then counted but not timed.
    pub(super) queries: Option<Timestamps>,
    /// The host has cleared the queries, so the batch need not.
    pub(super) is_cleared: bool,
    /// The command that ended at each timestamp, or `None` for the start of a command buffer.
    pub(super) marks: Vec<Option<Step>>,
}

impl BatchTimestamps {
    /// Writes a timestamp at the start of a command buffer, or at the end of a command. A batch
    /// needs at most one timestamp more than it has commands: only a replay starts a new command
    /// buffer, and a replay needs no timestamp of its own.
    ///
    /// # Safety
    /// The timestamps must be this batch's alone, live until it has ended, and have room for the mark.
    #[cold]
    pub unsafe fn mark(&mut self, writer: &mut CommandWriter<'_>, after: Option<Step>) {
        if let Some(queries) = &self.queries {
            // SAFETY: the caller's promise.
            unsafe {
                if self.marks.is_empty() && !self.is_cleared {
                    writer.reset_timestamps(queries);
                }
                writer.timestamp(queries, self.marks.len() as u32);
            }
        }
        self.marks.push(after);
    }
}
