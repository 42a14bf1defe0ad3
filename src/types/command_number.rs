//! The position of a command on its queue.

/// Each queue numbers its commands from 1, in the order in which they are issued. Its timeline
/// semaphore holds the number of the last one that has finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommandNumber(pub u64);

impl CommandNumber {
    /// Before the first command, so it always counts as finished.
    pub const NONE: Self = Self(0);
    /// After every command, so it never finishes.
    pub const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}
