//! Packs hidden temporaries by liveness: one that is dead leaves its slot to a later one.

#[derive(Debug, Default)]
pub struct Slots {
    /// The bytes of each slot.
    pub sizes: Vec<usize>,
    free: Vec<usize>,
}

impl Slots {
    /// The free slot that fits best; else the largest free one, which grows; else a new one.
    pub fn take(&mut self, bytes: usize) -> usize {
        let misfit = |slot: usize| (self.sizes[slot] < bytes, self.sizes[slot].abs_diff(bytes));
        let best = (0..self.free.len()).min_by_key(|&i| misfit(self.free[i]));
        let slot = best.map(|i| self.free.swap_remove(i)).unwrap_or_else(|| {
            self.sizes.push(0);
            self.sizes.len() - 1
        });
        self.sizes[slot] = self.sizes[slot].max(bytes);
        slot
    }

    pub fn give_back(&mut self, slot: usize) {
        self.free.push(slot);
    }
}
