//! The timestamps of one batch, and what ran between each and the next.

use super::Step;
use crate::vulkan::{CommandWriter, Timestamps};

#[derive(Default)]
pub struct BatchTimestamps {
    /// None if the queue has no clock; commands are then only counted.
    pub(super) queries: Option<Timestamps>,
    /// What ended at each timestamp. None at the start of a command buffer.
    pub(super) marks: Vec<Option<Step>>,
}

impl BatchTimestamps {
    /// Marks the start of a command buffer, or the end of a command. A list takes at most one
    /// mark more than it has commands, since only a replay, which takes none, ends a buffer.
    ///
    /// # Safety
    /// The sheet is this batch's alone, lives until that has ended, and has room for the mark.
    #[cold]
    pub unsafe fn mark(&mut self, writer: &mut CommandWriter<'_>, after: Option<Step>) {
        if let Some(queries) = &self.queries {
            // SAFETY: the caller's promise.
            unsafe { writer.timestamp(queries, self.marks.len() as u32) };
        }
        self.marks.push(after);
    }
}
