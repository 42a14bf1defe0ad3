//! The cursor of the staging ring. The ring is cut into equal sectors; the cursor enters one
//! only when no thread holds a reservation in it and the device is done with it.
#![forbid(unsafe_code)]

use std::ops::Range;

use crate::types::{ALIGNMENT, SyncPoint};

const SECTORS: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
struct Sector {
    reservations: u32,
    /// The last commands that used it.
    due: SyncPoint,
}

/// Why there is no room yet.
#[derive(Debug, PartialEq, Eq)]
pub enum Busy {
    /// Another thread is copying.
    Reserved,
    /// The device must first reach this point.
    Until(SyncPoint),
}

#[derive(Debug)]
pub struct Ring {
    capacity: u64,
    cursor: u64,
    sectors: [Sector; SECTORS],
    /// The newest reservation, if it has ended and may be [reserved again](Self::reserve_again).
    spare: Option<Range<u64>>,
}

impl Ring {
    /// `capacity` is a power of two, and at least [`ALIGNMENT`].
    pub fn new(capacity: u64) -> Self {
        Self { capacity, cursor: 0, sectors: Default::default(), spare: None }
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// Reserves between 1 and `capacity` bytes. `done` is what is known to have ended.
    pub fn reserve(&mut self, bytes: u64, done: &SyncPoint) -> Result<Range<u64>, Busy> {
        let start = if self.cursor + bytes > self.capacity { 0 } else { self.cursor };
        let range = start..start + bytes;
        let covered = self.covered(&range);
        let first_entered = start.div_ceil(self.capacity / SECTORS as u64) as usize;
        let entered = &self.sectors[first_entered..covered.end];
        if entered.iter().any(|sector| sector.reservations > 0) {
            return Err(Busy::Reserved);
        }
        let due: SyncPoint = entered.iter().flat_map(|sector| sector.due.commands()).collect();
        if !due.is_within(done) {
            return Err(Busy::Until(due));
        }
        (self.cursor, self.spare) = (range.end.next_multiple_of(ALIGNMENT), None);
        Ok(self.hold(range))
    }

    /// Lets `reserve_again` give out a reservation that is about to end, unless a newer one has been
    /// made, or is made first.
    pub fn offer(&mut self, reservation: &Range<u64>) {
        if reservation.end.next_multiple_of(ALIGNMENT) == self.cursor {
            self.spare = Some(reservation.clone());
        }
    }

    /// The range that was offered, if it has that length. Its last commands may not have ended.
    pub fn reserve_again(&mut self, bytes: u64) -> Option<Range<u64>> {
        let range = self.spare.take_if(|spare| spare.end - spare.start == bytes)?;
        Some(self.hold(range))
    }

    fn hold(&mut self, range: Range<u64>) -> Range<u64> {
        let covered = self.covered(&range);
        self.sectors[covered].iter_mut().for_each(|sector| sector.reservations += 1);
        range
    }

    /// Ends a reservation that the device uses until `due`.
    pub fn end(&mut self, reservation: &Range<u64>, due: &SyncPoint) {
        let covered = self.covered(reservation);
        for sector in &mut self.sectors[covered] {
            sector.reservations -= 1;
            sector.due.join(due);
        }
    }

    fn covered(&self, range: &Range<u64>) -> Range<usize> {
        let sector = self.capacity / SECTORS as u64;
        (range.start / sector) as usize..range.end.div_ceil(sector) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{CommandNumber, QueueId};

    #[test]
    fn a_reservation_never_overlaps_one_that_is_held_or_still_in_use() {
        let mut granted_again = 0;
        for (seed, reuses) in (0..200).flat_map(|seed| [(seed, false), (seed, true)]) {
            let mut random = fastrand::Rng::with_seed(seed);
            let capacity = ALIGNMENT << random.u8(0..8);
            let mut ring = Ring::new(capacity);
            let (mut held, mut in_flight) = (Vec::new(), Vec::<(Range<u64>, SyncPoint)>::new());
            let (mut done, mut granted, mut offered) = (SyncPoint::NONE, 0, 0..0);
            for command in (1..300).map(CommandNumber) {
                let command = SyncPoint::of(QueueId(random.u8(..3)), command);
                let longest = capacity >> random.u8(0..5);
                let again = (reuses && random.bool())
                    .then(|| ring.reserve_again(offered.end - offered.start));
                if let Some(again) = again.flatten() {
                    // Only the commands on that very reservation may be unfinished.
                    let busy = in_flight.iter().filter(|(_, due)| !due.is_within(&done));
                    let mut all =
                        busy.map(|(old, _)| old).filter(|old| **old != again).chain(&held);
                    assert!(all.all(|old| old.end <= again.start || again.end <= old.start));
                    held.push(again);
                    granted_again += 1;
                    continue;
                }
                match ring.reserve(random.u64(1..=longest), &done) {
                    Ok(new) => {
                        let busy = in_flight
                            .iter()
                            .filter(|(_, due)| !due.is_within(&done))
                            .map(|(old, _)| old);
                        let mut all = busy.chain(&held);
                        assert!(all.all(|old| old.end <= new.start || new.end <= old.start));
                        assert!(new.start % ALIGNMENT == 0 && new.end <= capacity);
                        held.push(new);
                        granted += 1;
                    }
                    Err(Busy::Until(due)) => done.join(&due),
                    Err(Busy::Reserved) => assert!(!held.is_empty()),
                }
                if random.u8(0..4) > 0 && !held.is_empty() {
                    let reservation = held.swap_remove(random.usize(0..held.len()));
                    if reuses && random.bool() {
                        ring.offer(&reservation);
                        offered = reservation.clone();
                    }
                    ring.end(&reservation, &command);
                    in_flight.push((reservation, command));
                }
            }
            // A range that is reserved again takes the turn of a new one.
            assert!(granted > if reuses { 30 } else { 50 });
        }
        assert!(granted_again > 200);
    }
}
