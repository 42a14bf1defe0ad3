//! Packs a graph's temporaries, so that two share room only if they are never live together.
#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::Range;

use crate::memory::FreeRanges;
use crate::types::ALIGNMENT;

/// The first and the last command that use a temporary.
#[derive(Clone, Copy, Debug)]
pub struct Life {
    pub first: usize,
    pub last: usize,
}

/// Where temporaries went.
#[derive(Debug, Default)]
pub struct Packing {
    /// For each, its bin and its offset there.
    pub places: Vec<(usize, u64)>,
    /// The size of each bin.
    pub bins: Vec<u64>,
}

/// Each birth and death, in order. A command's births come before its deaths.
fn events(lives: impl Iterator<Item = Life>) -> Vec<(usize, bool, usize)> {
    let both =
        |(index, life): (usize, Life)| [(life.first, false, index), (life.last, true, index)];
    let mut events: Vec<_> = lives.enumerate().flat_map(both).collect();
    events.sort_unstable();
    events
}

/// Packs temporaries of the given sizes, none above `largest_bin`.
pub fn pack(temporaries: &[(Life, u64)], largest_bin: u64) -> Packing {
    let mut packing = Packing { places: vec![(0, 0); temporaries.len()], bins: Vec::new() };
    let mut rooms: Vec<FreeRanges> = Vec::new();
    for (_, dies, index) in events(temporaries.iter().map(|&(life, _)| life)) {
        let bytes = temporaries[index].1;
        let padded = |offset: u64| -> Range<u64> {
            offset..(offset + bytes).next_multiple_of(ALIGNMENT).min(largest_bin)
        };
        if dies {
            let (bin, offset) = packing.places[index];
            rooms[bin].give_back(padded(offset));
            continue;
        }
        let fit = |(bin, room): (usize, &mut FreeRanges)| {
            Some((bin, room.take(padded(0).end, ALIGNMENT)?.start))
        };
        let (bin, offset) = rooms.iter_mut().enumerate().find_map(fit).unwrap_or_else(|| {
            rooms.push(FreeRanges::new(padded(0).end..largest_bin));
            packing.bins.push(0);
            (rooms.len() - 1, 0)
        });
        packing.places[index] = (bin, offset);
        packing.bins[bin] = packing.bins[bin].max(offset + bytes);
    }
    packing
}

/// Shares whole objects among temporaries of equal kind. Returns each one's object, and each
/// object's kind.
pub fn share<K: Copy + Ord>(temporaries: &[(Life, K)]) -> (Vec<usize>, Vec<K>) {
    let (mut chosen, mut objects) = (vec![0; temporaries.len()], Vec::new());
    let mut spare = BTreeMap::<K, Vec<usize>>::new();
    for (_, dies, index) in events(temporaries.iter().map(|&(life, _)| life)) {
        let kind = temporaries[index].1;
        let spare = spare.entry(kind).or_default();
        if dies {
            spare.push(chosen[index]);
        } else {
            chosen[index] = spare.pop().unwrap_or_else(|| {
                objects.push(kind);
                objects.len() - 1
            });
        }
    }
    (chosen, objects)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_needs_the_room_of_two() {
        let chain: Vec<_> = (0..100).map(|i| (Life { first: i, last: i + 1 }, 4096)).collect();
        assert_eq!(pack(&chain, 1 << 30).bins, [8192]);
        assert_eq!(share(&chain).1.len(), 2);
    }

    #[test]
    fn temporaries_that_live_together_never_share() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let lives: Vec<_> = (0..40)
                .map(|_| {
                    let first = random.usize(0..30);
                    (Life { first, last: first + random.usize(0..8) }, random.u64(1..5) * 700)
                })
                .collect();
            let (packing, (objects, kinds)) = (pack(&lives, 2900), share(&lives));
            for (i, &(life, bytes)) in lives.iter().enumerate() {
                let (bin, at) = packing.places[i];
                assert!(at % ALIGNMENT == 0 && at + bytes <= packing.bins[bin]);
                assert!(packing.bins[bin] <= 2900 && kinds[objects[i]] == bytes);
                for (j, &(other, size)) in lives[..i].iter().enumerate() {
                    let (its_bin, its) = packing.places[j];
                    if life.first <= other.last && other.first <= life.last {
                        assert!(bin != its_bin || at + bytes <= its || its + size <= at);
                        assert_ne!(objects[i], objects[j]);
                    }
                }
            }
        }
    }
}
