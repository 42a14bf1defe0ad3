//! Commands in order, each behind its barrier. Flat, so that a list that is reused allocates
//! nothing.

use std::ops::Range;

use super::command::{Command, CommandKind, Operand};
use crate::types::barrier::Barrier;

struct Entry {
    barrier: Barrier,
    kind: CommandKind,
    operands: Range<usize>,
    push: Range<usize>,
}

#[derive(Default)]
pub struct List {
    entries: Vec<Entry>,
    pub operands: Vec<Operand>,
    push: Vec<u8>,
}

impl List {
    /// With room for that many ordinary commands.
    pub fn with_capacity(commands: usize) -> Self {
        Self {
            entries: Vec::with_capacity(commands),
            operands: Vec::with_capacity(commands * 16),
            push: Vec::with_capacity(commands * 128),
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn push(&mut self, barrier: Barrier, command: Command<'_>) {
        let (operands, push) = (self.operands.len(), self.push.len());
        self.operands.extend_from_slice(command.operands);
        self.push.extend_from_slice(command.push);
        let (operands, push) = (operands..self.operands.len(), push..self.push.len());
        self.entries.push(Entry { barrier, kind: command.kind, operands, push });
    }

    /// The barrier, kind, operands and push constants of the commands with these indices.
    pub fn entries(
        &self,
        indices: Range<usize>,
    ) -> impl Iterator<Item = (Barrier, &CommandKind, &[Operand], &[u8])> {
        self.entries[indices].iter().map(|entry| {
            let (operands, push) = (entry.operands.clone(), entry.push.clone());
            (entry.barrier, &entry.kind, &self.operands[operands], &self.push[push])
        })
    }

    /// Whether one encoded command, with its barrier, could stand for both of these.
    #[inline]
    pub fn are_equal(&self, first: usize, second: usize) -> bool {
        let (a, b) = (&self.entries[first], &self.entries[second]);
        a.barrier == b.barrier
            && a.kind.is_same_as(&b.kind)
            && self.push[a.push.clone()] == self.push[b.push.clone()]
            && self.operands[a.operands.clone()] == self.operands[b.operands.clone()]
    }

    #[inline]
    pub fn is_replay(&self, index: usize) -> bool {
        matches!(self.entries[index].kind, CommandKind::Replay(_))
    }

    /// Copies of the commands with these indices, to go into another list.
    pub fn commands(&self, indices: Range<usize>) -> impl Iterator<Item = Command<'_>> {
        self.entries[indices].iter().map(|entry| Command {
            kind: entry.kind.clone(),
            operands: &self.operands[entry.operands.clone()],
            push: &self.push[entry.push.clone()],
        })
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.operands.clear();
        self.push.clear();
    }
}
