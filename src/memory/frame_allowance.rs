//! How much of the memory that frames gave back is kept for later frames, beyond the idle limit.
//!
//! A loop must find its temporary textures again however large they are, and a loop whose sizes
//! never repeat must not pile them up. So the allowance starts at twice the most that frames have
//! held at once, and grows only when a frame asks again for something that was just given up.
#![forbid(unsafe_code)]

use std::collections::VecDeque;

use super::Request;

/// A block that no frame has used for this many frames counts against the idle limit again.
const MOST_FRAMES_UNUSED: u64 = 64;
/// How many of the size classes that were given up are remembered.
const REMEMBERED: usize = 16;
/// The allowance is at most this many times the most that frames have held at once.
const MOST_PEAKS: u64 = 10;

pub struct FrameAllowance {
    /// The number of frames that have ended.
    pub frames: u64,
    in_use: u64,
    peak: u64,
    /// The bytes that frames asked for again soon after they were given up.
    missed: u64,
    given_up: VecDeque<Request>,
}

impl FrameAllowance {
    pub fn new() -> Self {
        let given_up = VecDeque::with_capacity(REMEMBERED);
        Self { frames: 0, in_use: 0, peak: 0, missed: 0, given_up }
    }

    /// A frame has taken a block, which `is_new` if the pool had no idle one.
    pub fn taken(&mut self, class: Request, bytes: u64, is_new: bool) {
        self.in_use += bytes;
        self.peak = self.peak.max(self.in_use);
        if is_new && self.given_up.contains(&class) {
            self.missed = self.missed.saturating_add(bytes);
        }
    }

    pub fn returned(&mut self, bytes: u64) {
        self.in_use -= bytes;
    }

    /// Whether to give up a block that has been idle since `frame`, with `idle_bytes` kept in all.
    #[inline]
    pub fn has_expired(&self, frame: u64, idle_bytes: u64) -> bool {
        let allowance = self.missed.saturating_add(2 * self.peak).min(MOST_PEAKS * self.peak);
        self.in_use + idle_bytes > allowance || self.frames - frame > MOST_FRAMES_UNUSED
    }

    pub fn gave_up(&mut self, class: Request) {
        self.given_up.truncate(REMEMBERED - 1);
        self.given_up.push_front(class);
    }

    /// Forgets all but the blocks that frames hold now.
    pub fn reset(&mut self) {
        (self.peak, self.missed) = (self.in_use, 0);
        self.given_up.clear();
    }
}
