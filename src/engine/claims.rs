//! Claims keep a replay apart from other uses of its memory.
//!
//! The borrow checker orders every other pair of uses, but a graph holds no borrow. So a replay, a
//! host access, and a command that arrives during a replay each claim the ranges that they use.
//! Claims that conflict take turns, in the order in which they arrived.
#![forbid(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use crate::memory::BlockId;
use crate::stream::command::Operand;

/// Part of a block, and what is done to it.
#[derive(Clone, Debug)]
pub struct Access {
    pub block: BlockId,
    pub range: Range<u64>,
    pub writes: bool,
}

impl Access {
    /// What a command does to one operand, if that lies in a block.
    pub fn of(operand: &Operand) -> Option<Self> {
        Some(Self { block: operand.block()?, range: operand.range(), writes: operand.writes })
    }

    fn conflicts(&self, other: &Self) -> bool {
        let overlap = self.range.start < other.range.end && other.range.start < self.range.end;
        self.block == other.block && overlap && (self.writes || other.writes)
    }
}

#[derive(Debug)]
pub enum Claim {
    /// A host read or write, which ends by itself.
    Transfer(Access),
    /// A user's closure sees the memory. The closure could itself replay, so a replay that conflicts
    /// with it is refused, and does not wait.
    Map(Access),
    /// Commands that wait to enter the stream. Their thread may hold an earlier claim, so they
    /// wait only for replays that are under way.
    Commands(Vec<Access>),
    /// Sorted by block, by `writes` and by start. Ranges that agree in the first two are disjoint.
    Replay(Arc<[Access]>),
}

impl Claim {
    fn accesses(&self) -> &[Access] {
        match self {
            Self::Transfer(access) | Self::Map(access) => std::slice::from_ref(access),
            Self::Commands(accesses) => accesses,
            Self::Replay(accesses) => accesses,
        }
    }

    fn conflicts(&self, other: &Self) -> bool {
        let (sorted, others) = match (self, other) {
            (Self::Replay(a), Self::Replay(b)) if a.len() < b.len() => (b, &a[..]),
            (Self::Replay(replay), other) | (other, Self::Replay(replay)) => {
                (replay, other.accesses())
            }
            _ => return false,
        };
        others.iter().any(|access| {
            [true, false].into_iter().any(|writes| {
                let key = (access.block, writes, access.range.start);
                let first = sorted.partition_point(|it| (it.block, it.writes, it.range.end) <= key);
                sorted.get(first).is_some_and(|candidate| candidate.conflicts(access))
            })
        })
    }
}

pub type Ticket = u64;

#[derive(Debug)]
struct Entry {
    ticket: Ticket,
    claim: Claim,
    granted: bool,
}

#[derive(Debug)]
pub struct Claims {
    /// In order of arrival.
    entries: Vec<Entry>,
    next: Ticket,
}

impl Default for Claims {
    fn default() -> Self {
        Self { entries: Vec::with_capacity(16), next: 0 }
    }
}

impl Claims {
    pub fn is_replaying(&self) -> bool {
        self.entries.iter().any(|entry| entry.granted && matches!(entry.claim, Claim::Replay(_)))
    }

    /// Joins the queue. `None` for a replay of memory that is mapped.
    pub fn join(&mut self, claim: Claim) -> Option<Ticket> {
        let mapped = |entry: &Entry| matches!(entry.claim, Claim::Map(_));
        if self.entries.iter().any(|entry| mapped(entry) && entry.claim.conflicts(&claim)) {
            return None;
        }
        self.next += 1;
        self.entries.push(Entry { ticket: self.next, claim, granted: false });
        Some(self.next)
    }

    /// Whether the claim's turn has come.
    pub fn grant(&mut self, ticket: Ticket) -> bool {
        let index = self.entries.partition_point(|entry| entry.ticket < ticket);
        let claim = &self.entries[index].claim;
        let waits_for_all = !matches!(claim, Claim::Commands(_));
        let blocks =
            |entry: &Entry| (waits_for_all || entry.granted) && entry.claim.conflicts(claim);
        let granted = !self.entries[..index].iter().any(blocks);
        self.entries[index].granted = granted;
        granted
    }

    pub fn leave(&mut self, ticket: Ticket) {
        self.entries.retain(|entry| entry.ticket != ticket);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn access(range: Range<u64>, writes: bool) -> Access {
        Access { block: BlockId::default(), range, writes }
    }

    fn replay() -> Claim {
        Claim::Replay([access(100..200, false), access(0..100, true)].into())
    }

    #[test]
    fn a_replay_is_refused_only_by_a_map_that_conflicts() {
        for (range, writes, allowed) in [
            (99..100, false, false),
            (100..200, false, true),
            (199..200, true, false),
            (200..300, true, true),
        ] {
            let mut claims = Claims::default();
            claims.join(Claim::Map(access(range, writes)));
            assert_eq!(claims.join(replay()).is_some(), allowed);
        }
    }

    #[test]
    fn transfers_and_replays_take_turns_and_a_transfer_can_finish_its_copies() {
        let mut claims = Claims::default();
        let read = || Claim::Transfer(access(0..4, false));
        let copy = || Claim::Commands(vec![access(0..4, false)]);
        let [first, graph, second, copies] =
            [read(), replay(), read(), copy()].map(|claim| claims.join(claim).unwrap());
        assert_eq!(
            [first, graph, second, copies].map(|t| claims.grant(t)),
            [true, false, false, true]
        );
        claims.leave(copies);
        claims.leave(first);
        assert!(claims.grant(graph) && claims.is_replaying());
        let late = claims.join(copy()).unwrap();
        assert!(!claims.grant(second) && !claims.grant(late));
        claims.leave(graph);
        assert!(claims.grant(second) && claims.grant(late));
    }
}
