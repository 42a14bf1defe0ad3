//! Replays a graph's commands.
//!
//! A long graph is cut into several segments, so that it can be split over submits. A short one
//! is also unrolled into one segment of many replays, since each command buffer costs the device a
//! little. The encoded segments are only a cache: they are made again after one of their blocks has
//! moved, and without one its commands go into the queue one by one.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::claims::{Access, Claim};
use super::{Engine, Guard, State};
use crate::stream::pace::SEGMENT_WEIGHT;
use crate::stream::{List, Segment, footprint};
use crate::types::barrier::Domains;
use crate::types::error::Result;
use crate::types::{SyncPoint, lock};

/// One replay of this many commands or fewer gets no command buffer of its own. That would cost
/// the device more time than encoding them again costs the host.
const MOST_UNENCODED: usize = 2;

/// A graph, as the engine needs it.
pub struct Replay {
    commands: List,
    /// The commands of each segment of one replay.
    cuts: Vec<Range<usize>>,
    /// How many replays the unrolled segment holds; 1 or less if there is none.
    repeats: usize,
    /// Whether each of its commands has the least weight.
    is_light: bool,
    domains: Domains,
    accesses: Arc<[Access]>,
    realigned: u64,
    /// Locked only under the engine's lock.
    encoded: Mutex<Encoded>,
}

struct Encoded {
    /// One for each cut, and then the unrolled one.
    segments: Vec<Option<Segment>>,
    /// The pool's count of moves when the segments were last known to be current.
    moves: u64,
}

impl Replay {
    /// # Safety
    /// The commands must be valid. Each operand must lie in a block of this engine that outlives
    /// the result, or nowhere.
    pub unsafe fn new(engine: &Engine, commands: List, realigned: u64) -> Result<Self> {
        let (mut cuts, mut weight, mut total) = (Vec::<Range<usize>>::new(), SEGMENT_WEIGHT, 0u64);
        for (index, command) in commands.commands(0..commands.len()).enumerate() {
            match cuts.last_mut() {
                Some(cut) if weight < SEGMENT_WEIGHT => cut.end += 1,
                _ => {
                    cuts.push(index..index + 1);
                    weight = 0;
                }
            }
            weight = weight.saturating_add(command.weight());
            total = total.saturating_add(command.weight());
        }
        let segments = std::iter::repeat_with(|| None).take(cuts.len() + 1).collect();
        let replay = Self {
            cuts,
            repeats: SEGMENT_WEIGHT.checked_div(total).unwrap_or(0) as usize,
            is_light: total == commands.len() as u64,
            domains: commands
                .operands
                .iter()
                .fold(Domains::NONE, |all, operand| all | operand.domains),
            accesses: footprint(&commands.operands).iter().filter_map(Access::of).collect(),
            commands,
            realigned,
            encoded: Mutex::new(Encoded { segments, moves: 0 }),
        };
        for index in (0..replay.cuts.len()).filter(|&index| replay.is_worth_encoding(index)) {
            engine.with_reclaim(|| {
                let state = &mut *engine.enter()?;
                state.restore()?;
                replay.segment(index, &mut lock(&replay.encoded), state).map(drop)
            })?;
        }
        engine.check().map(|()| replay)
    }

    fn is_worth_encoding(&self, index: usize) -> bool {
        index == self.cuts.len() || self.commands.len() > MOST_UNENCODED
    }

    /// The commands of a segment, as their indices and how often they repeat.
    fn span(&self, index: usize) -> (Range<usize>, usize) {
        self.cuts.get(index).map_or((0..self.commands.len(), self.repeats), |cut| (cut.clone(), 1))
    }

    /// A segment that names the present memory of its blocks, none of which is spilled.
    fn segment<'a>(
        &self,
        index: usize,
        encoded: &'a mut Encoded,
        state: &mut State,
    ) -> Result<&'a Segment> {
        let State { scheduler, pool, .. } = state;
        let checked = std::mem::replace(&mut encoded.moves, pool.moves());
        let has_moved = |access: &Access| pool.blocks[access.block].moved_at > checked;
        if checked != pool.moves() && self.accesses.iter().any(has_moved) {
            encoded.segments.fill_with(|| None);
        }
        Ok(match &mut encoded.segments[index] {
            Some(segment) => segment,
            vacant => {
                let (indices, times) = self.span(index);
                let commands = (0..times).flat_map(|_| self.commands.commands(indices.clone()));
                // SAFETY: `new` was promised valid commands in live blocks.
                vacant.insert(unsafe {
                    scheduler.encode_segment(commands, self.domains, &mut pool.blocks)
                }?)
            }
        })
    }
}

impl Engine {
    /// # Safety
    /// The graph must have been made for this engine.
    pub unsafe fn replay(&self, graph: &Replay, times: usize) -> Result<()> {
        let state = self.enter()?;
        state.check_not_recording("replay a graph")?;
        if times == 0 || graph.cuts.is_empty() {
            return Ok(());
        }
        let _claim = self.claim(state, Claim::Replay(graph.accesses.clone()), |_| ())?;
        let (mut state, mut left, unrolled) = (self.enter()?, times, graph.cuts.len());
        // Once is enough, since the claim keeps conflicting commands out until the replay has ended.
        if state.scheduler.could_overtake(self.queue) {
            let mut needs = SyncPoint::NONE;
            graph.accesses.iter().for_each(|access| needs.join(&state.conflicts(access)));
            state.submit_with(|scheduler, blocks| {
                scheduler.order_after(self.queue, &needs, blocks)
            })?;
        }
        // Very many small steps block the caller anyway. If they start on an idle queue, they do so
        // as soon as two batches are in flight, and the time of the first sizes the rest.
        let start = state.scheduler[self.queue].issued();
        let commands = (graph.commands.len() as u64).saturating_mul(times as u64);
        let mut is_on_trial = graph.is_light
            && start == self.timelines[self.queue].seen()
            && state.scheduler[self.queue].blocks_untimed(commands);
        while left > 0 {
            let unrolls = (2..=left).contains(&graph.repeats)
                && state.scheduler[self.queue].pace.allows_unrolled();
            let (count, segments) = match unrolls {
                true => (graph.repeats, unrolled..unrolled + 1),
                false => (1, 0..unrolled),
            };
            for index in segments {
                // SAFETY: the caller's promise, and we have the claim and have ordered the queue.
                state = unsafe { self.replay_segment(state, graph, index) }?;
                self.note_issued(&mut state, self.queue);
                if is_on_trial
                    && let Some(first) = state.scheduler[self.queue].first_of_two_after(start)
                {
                    state = self.wait_for_room(state, self.queue, first)?;
                    state.scheduler[self.queue].pace.grow_fully();
                    is_on_trial = false;
                }
            }
            state.scheduler.activity.realigned += graph.realigned * count as u64;
            left -= count;
        }
        state.submit_if_full(self.queue);
        Ok(())
    }

    /// # Safety
    /// The graph must have been made for this engine, and the caller must have claimed its memory
    /// and ordered the queue after its conflicts.
    unsafe fn replay_segment<'a>(
        &'a self,
        state: Guard<'a>,
        graph: &Replay,
        index: usize,
    ) -> Result<Guard<'a>> {
        let mut state = self.apply_back_pressure(state, self.queue)?;
        state.restore()?;
        // A profile times each command, and the layer prints once for each encoded dispatch.
        if graph.is_worth_encoding(index) && !self.device.abilities.prints && !self.profiler.is_on()
        {
            let mut encoded = lock(&graph.encoded);
            if let Ok(segment) = graph.segment(index, &mut encoded, &mut state) {
                let State { scheduler, pool, .. } = &mut *state;
                // SAFETY: `segment` has just checked that no block has moved.
                unsafe { scheduler.push_segment(self.queue, segment, &mut pool.blocks) };
                drop(encoded);
                return Ok(state);
            }
            self.device.check()?;
        }
        let (indices, times) = graph.span(index);
        let commands = (0..times).flat_map(|_| graph.commands.commands(indices.clone()));
        // SAFETY: `Replay::new` was promised valid commands, and no block is spilled.
        unsafe { state.push(self.queue, |emit| commands.for_each(emit)) };
        Ok(state)
    }
}
