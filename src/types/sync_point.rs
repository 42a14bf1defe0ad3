//! A position in the work of all queues at once.
#![forbid(unsafe_code)]

use std::ops::{Index, IndexMut};

use super::CommandNumber;

/// Each queue costs time and memory when a device is opened, so further streams share these.
pub const MOST_COMPUTE_QUEUES: usize = 4;
/// One for each direction of the bus.
pub const MOST_TRANSFER_QUEUES: usize = 2;
pub const MOST_QUEUES: usize = MOST_COMPUTE_QUEUES + MOST_TRANSFER_QUEUES;

/// Names one of a device's open queues. The compute queues come first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueId(pub u8);

impl QueueId {
    /// The compute queue that every device has.
    pub const FIRST: Self = Self(0);

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// One command on each queue. It is reached once all of them have finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SyncPoint([CommandNumber; MOST_QUEUES]);

impl SyncPoint {
    /// It is reached from the start.
    pub const NONE: Self = Self([CommandNumber::NONE; MOST_QUEUES]);
    /// It comes after every command.
    pub const NEVER: Self = Self([CommandNumber::NEVER; MOST_QUEUES]);

    /// The end of one command.
    #[inline]
    pub fn of(queue: QueueId, command: CommandNumber) -> Self {
        [(queue, command)].into_iter().collect()
    }

    /// Moves it on, so that it comes no earlier than `other`.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        self.0 = std::array::from_fn(|queue| self.0[queue].max(other.0[queue]));
    }

    /// Whether it has been reached once `other` has.
    #[inline]
    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(mine, theirs)| mine <= theirs)
    }

    /// The queues on which it has a command, each with that command.
    #[inline]
    pub fn commands(self) -> impl Iterator<Item = (QueueId, CommandNumber)> {
        (0..).map(QueueId).zip(self.0).filter(|&(_, command)| command > CommandNumber::NONE)
    }
}

/// The earliest point that comes after all the commands.
impl FromIterator<(QueueId, CommandNumber)> for SyncPoint {
    #[inline]
    fn from_iter<I: IntoIterator<Item = (QueueId, CommandNumber)>>(commands: I) -> Self {
        let mut point = Self::NONE;
        for (queue, command) in commands {
            point[queue] = point[queue].max(command);
        }
        point
    }
}

impl Index<QueueId> for SyncPoint {
    type Output = CommandNumber;
    #[inline]
    fn index(&self, queue: QueueId) -> &CommandNumber {
        &self.0[queue.index()]
    }
}

impl IndexMut<QueueId> for SyncPoint {
    #[inline]
    fn index_mut(&mut self, queue: QueueId) -> &mut CommandNumber {
        &mut self.0[queue.index()]
    }
}
