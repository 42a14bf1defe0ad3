//! The timestamps of one batch, and what ran between each and the next.

use super::{Command, Operand};
use crate::capture::{Job, Step};
use crate::plan::hazards::Barrier;
use crate::vulkan::{Recorder, Timestamps};

#[derive(Default)]
pub struct Sheet {
    /// None if the queue has no clock; commands are then only counted.
    pub timestamps: Option<Timestamps>,
    /// What ended at each timestamp. None at the start of a command buffer.
    pub marks: Vec<Option<Step>>,
}

impl Sheet {
    /// Marks the start of a command buffer, or the end of a command. A list takes at most one
    /// mark more than it has commands, since only a replay, which takes none, ends a buffer.
    ///
    /// # Safety
    /// The sheet is this batch's alone, lives until that has ended, and has room for the mark.
    #[cold]
    pub(super) unsafe fn mark(
        &mut self,
        recorder: &mut Recorder<'_>,
        after: Option<(Barrier, &Command, &[Operand])>,
    ) {
        if let Some(timestamps) = &self.timestamps {
            // SAFETY: the caller's promise.
            unsafe { recorder.timestamp(timestamps, self.marks.len() as u32) };
        }
        self.marks.push(after.map(|(barrier, command, operands)| {
            let (job, bytes) = describe(command, operands);
            Step { job, bytes, behind_barrier: !barrier.is_empty() }
        }));
    }
}

fn describe(command: &Command, operands: &[Operand]) -> (Job, u64) {
    let (name, bytes) = match command {
        Command::Dispatch { pipeline, .. } => return (Job::Kernel(pipeline.name.clone()), 0),
        Command::Copy => ("copy", operands[0].len()),
        Command::Fill(_) => ("fill", operands[0].len()),
        Command::PrepareImage => ("prepare texture", 0),
        Command::ZeroImage => ("zero texture", 0),
        Command::ToImage(_) => ("copy to texture", operands[0].len()),
        Command::FromImage(_) => ("copy from texture", operands[1].len()),
        Command::CopyImage(_) => ("copy between textures", 0),
        _ => ("raw commands", 0),
    };
    (Job::Other(name), bytes)
}
