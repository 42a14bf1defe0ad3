//! Moves live blocks, so that the pages which they leave can go back to the driver.
//!
//! A move runs with the engine locked and the device idle, so no command can see it half done.
//! Commands name a block by its id, which stays the same, and graphs encode their commands again.
//!
//! The contents are copied on the device if the new page fits beside the old ones. Otherwise they
//! are spilled: read to host memory, and written back once the old pages have been freed. That way
//! a move needs no room, and never passes the memory limit.

use super::{State, Target};
use crate::memory::{BlockId, Fit, Group, Move, Request};
use crate::stream::command::{self, Command, CommandKind, Emit, Operand, Place};
use crate::types::QueueId;
use crate::types::area::Area;
use crate::types::error::{Error, Result};
use crate::types::log::{Level, log};
use crate::types::stats::Bytes;
use crate::types::texture_desc::TextureDesc;

/// Moves start once every queue is idle, so this one needs no wait for the others.
const QUEUE: QueueId = QueueId::FIRST;
/// The most that a spill passes through staging memory at a time.
const LARGEST_WINDOW: u64 = 8 << 20;
/// In a spill each range or level starts at a multiple of this, which suits every texel.
const TEXEL_ALIGNMENT: u64 = 16;

/// Blocks whose contents lie in host memory, and that have no memory on the device.
pub(super) struct Spilled {
    group: Group,
    /// Each with the offset of its contents in `data`.
    moves: Vec<(Move, u64)>,
    data: Vec<u8>,
}

impl State {
    /// The bytes that `defragment` would free.
    pub(super) fn waste(&self, fraction: u64) -> u64 {
        self.plan_moves(fraction).iter().map(Group::waste).sum()
    }

    pub(super) fn is_fragmented(&self, fraction: u64) -> bool {
        !self.plan_moves(fraction).is_empty()
    }

    fn plan_moves(&self, fraction: u64) -> Vec<Group> {
        self.pool.plan_moves(&self.arenas.live_bytes_by_chunk(), fraction)
    }

    /// Empties the pages that waste more than `1 / fraction` of their size, as far as memory allows.
    /// `is_needed` says that an allocation depends on it.
    pub(super) fn defragment(&mut self, fraction: u64, is_needed: bool) -> Result<()> {
        self.restore()?;
        self.scheduler.finish(&mut self.pool.blocks)?;
        let (before, chunks) = (self.pool.stats().reserved, self.arenas.by_chunk());
        for group in self.plan_moves(fraction) {
            let move_of = |&id: &BlockId| {
                self.pool.move_of(id, chunks.get(&id).map(|arena| arena.seal(id, is_needed)))
            };
            let moves: Vec<_> = group.blocks.iter().map(move_of).collect();
            let mut moved = self.move_on_device(&group, &moves);
            // If the driver is short of memory, it may not return what a spill gives up. That risk
            // is worth taking only for an allocation that would otherwise fail.
            let is_safe = self.pool.pages.over_limit_by(group.needed) > 0;
            if moved.as_ref().is_err_and(Error::is_out_of_memory)
                && group.waste() > 0
                && (is_safe || is_needed)
            {
                moved = self.spill(group, moves);
                self.restore()?;
            }
            moved.or_else(|error| if error.is_out_of_memory() { Ok(()) } else { Err(error) })?;
        }
        let freed = Bytes(before.saturating_sub(self.pool.stats().reserved));
        log(Level::Debug, "vkarena", format_args!("defragmentation freed {freed}"));
        Ok(())
    }

    fn move_on_device(&mut self, group: &Group, moves: &[Move]) -> Result<()> {
        let moves: Vec<_> = moves.iter().collect();
        self.relocate(group, &moves, |state, destinations| {
            for (&moved, &destination) in moves.iter().zip(destinations) {
                for (from, to) in parts(moved, moved.block).zip(parts(moved, destination)) {
                    // SAFETY: both blocks have the part, and the lock keeps all others off them.
                    unsafe { state.push(QUEUE, |emit| copy_part(emit, &from, &to)) };
                }
            }
            Ok(())
        })
    }

    /// Gives the blocks new storage, which `fill` writes. If anything fails, they
    /// keep what they have.
    fn relocate(
        &mut self,
        group: &Group,
        moves: &[&Move],
        fill: impl FnOnce(&mut Self, &[BlockId]) -> Result<()>,
    ) -> Result<()> {
        let destinations = self.pool.create_destinations(group, moves)?;
        for (moved, &id) in moves.iter().zip(&destinations) {
            if let Request::Image(layout) = moved.class {
                let levels = [Operand::new(Place::Block(id), 0..layout.levels as u64).written()];
                // SAFETY: the image is new, and has these levels.
                unsafe {
                    self.push(QUEUE, |emit| emit(Command::new(CommandKind::PrepareImage, &levels)))
                };
                self.pool.blocks[id].needs_layout = false;
            }
        }
        // No command may be left that names a destination, whose id is about to go.
        let filled =
            fill(self, &destinations).and_then(|()| self.scheduler.finish(&mut self.pool.blocks));
        for (moved, destination) in moves.iter().zip(destinations) {
            // SAFETY: the reference to the destination is ours. If `fill` succeeded, it holds the
            // contents and the device is idle; and a pinned block is in no group.
            unsafe {
                match filled {
                    Ok(()) => self.pool.replace_storage(moved.block, Some(destination)),
                    Err(_) => _ = self.pool.release(destination),
                }
            }
        }
        self.pool.free_idle();
        filled
    }

    /// Reads the blocks to the host, and frees their memory. If anything fails, they keep it.
    fn spill(&mut self, group: Group, moves: Vec<Move>) -> Result<()> {
        // The spill's own staging takes the place of the rings.
        self.scheduler.finish(&mut self.pool.blocks)?;
        self.staging.release_all(0, &mut self.pool);
        self.pool.free_idle();
        let (mut end, mut layout, mut placed) = (0, Vec::new(), Vec::new());
        for moved in moves {
            let start = end;
            end = lay_out(&moved, moved.block, start, &mut layout);
            placed.push((moved, start));
        }
        let mut data = bytemuck::allocation::try_zeroed_vec(end as usize)
            .map_err(|()| Error::exhausted(end, "the host has no memory for a move"))?;
        // SAFETY: the parts lie in their blocks, and the lock keeps all others off them.
        unsafe { self.exchange(&layout, &mut data, false) }?;
        for (moved, _) in &placed {
            // SAFETY: the device is idle, and a pinned block is in no group. Whatever uses a block
            // calls `restore` first.
            unsafe { self.pool.replace_storage(moved.block, None) };
        }
        self.spilled = Some(Spilled { group, moves: placed, data });
        Ok(())
    }

    /// Brings spilled blocks back to the device. Whatever uses a block's memory, or takes more,
    /// calls this first. So if the driver fails in the middle of a move, nothing is lost.
    #[inline]
    pub(super) fn restore(&mut self) -> Result<()> {
        if self.spilled.is_some() { self.restore_spilled() } else { Ok(()) }
    }

    #[cold]
    fn restore_spilled(&mut self) -> Result<()> {
        let Some(mut spilled) = self.spilled.take() else { return Ok(()) };
        spilled.moves.retain(|(moved, _)| self.pool.blocks.contains(moved.block));
        if spilled.moves.is_empty() {
            return Ok(());
        }
        let Spilled { group, moves, data } = &mut spilled;
        // An earlier attempt that failed may have left blocks behind.
        let restored = self.scheduler.finish(&mut self.pool.blocks).and_then(|()| {
            self.pool.free_idle();
            let all: Vec<_> = moves.iter().map(|(moved, _)| moved).collect();
            self.relocate(group, &all, |state, destinations| {
                let mut layout = Vec::new();
                for ((moved, start), &destination) in moves.iter().zip(destinations) {
                    lay_out(moved, destination, *start, &mut layout);
                }
                // SAFETY: the parts lie in the new blocks, which nothing else can reach.
                unsafe { state.exchange(&layout, data, true) }
            })
        });
        restored.map_err(|error| {
            let bytes = spilled.data.len() as u64;
            self.spilled = Some(spilled);
            match error {
                Error::OutOfMemory { message, .. } => Error::exhausted(
                    0,
                    format!(
                        "{} that was being moved cannot go back to the device ({message}). It is \
                         safe in host memory: drop something and call again",
                        Bytes(bytes)
                    ),
                ),
                error => error,
            }
        })
    }

    /// Copies between parts of blocks and their places in `data`, and waits for that.
    ///
    /// # Safety
    /// The parts must lie in their blocks, which nothing else may use meanwhile.
    unsafe fn exchange(
        &mut self,
        layout: &[(u64, Target)],
        data: &mut [u8],
        inward: bool,
    ) -> Result<()> {
        let smallest = self.pool.pages.headroom();
        let largest =
            LARGEST_WINDOW.min(1 << self.pool.device().abilities.allocation_bytes.ilog2());
        let mut window = (data.len() as u64).next_power_of_two().min(largest).max(smallest);
        let staging = loop {
            match self.pool.create(Request::Staging(window), Fit::Exact) {
                Err(error) if error.is_out_of_memory() && window > smallest => window /= 2,
                made => break made?,
            }
        };
        // SAFETY: the block starts at 0.
        let mapped =
            unsafe { self.pool.blocks[staging].storage.address(0) }.expect("staging is mapped");
        let (device, mut layout) = (self.pool.device().clone(), layout);
        let mut windows = (0..).step_by(window as usize).zip(data.chunks_mut(window as usize));
        let copied = windows.try_for_each(|(start, host)| {
            let (bytes, end) = (host.len() as u64, start + host.len() as u64);
            // SAFETY: the staging block is ours alone and at least `bytes` long, and the device
            // uses it only between a `push` and the `finish` after it. The caller vouches for the
            // parts.
            unsafe {
                if inward {
                    mapped.pointer().copy_from_nonoverlapping(host.as_ptr(), host.len());
                    mapped.flush(&device, bytes)?;
                }
                layout = &layout[layout.partition_point(|(at, part)| at + part.bytes <= start)..];
                for (at, part) in layout.iter().take_while(|(at, _)| *at < end) {
                    let (first, last) = (start.max(*at), end.min(at + part.bytes));
                    let staged = Operand::new(Place::Block(staging), first - start..last - start);
                    self.push(QUEUE, |emit| part.exchange(emit, first - at, staged, inward));
                }
                self.scheduler.finish(&mut self.pool.blocks)?;
                if !inward {
                    mapped.invalidate(&device, bytes)?;
                    mapped.pointer().copy_to_nonoverlapping(host.as_mut_ptr(), host.len());
                }
            }
            Ok(())
        });
        // SAFETY: `create` gave us the reference.
        unsafe { self.pool.release(staging) };
        self.pool.free_idle();
        copied
    }
}

/// The live ranges or the levels of a block that moves, as they lie in `block`.
fn parts(moved: &Move, block: BlockId) -> impl Iterator<Item = Target> {
    let (ranges, desc) = match moved.class {
        Request::Image(layout) => {
            (&[][..], (!moved.is_blank).then(|| TextureDesc::of_layout(layout)))
        }
        _ => (&moved.ranges[..], None),
    };
    let ranges = ranges.iter().map(move |range| Target {
        block,
        start: range.start,
        bytes: range.end - range.start,
        texels: None,
    });
    let levels = desc.into_iter().flat_map(move |desc| {
        (0..desc.levels()).map(move |level| {
            let area = Area::all().within(&desc.of_levels(level..level + 1));
            let (area, texel) =
                (area.expect("it is a whole level"), desc.format().texel_bytes() as u64);
            Target {
                block,
                start: level as u64,
                bytes: area.texels() * texel,
                texels: Some((area, texel)),
            }
        })
    });
    ranges.chain(levels)
}

/// Gives each part a place in host memory, from `start` on. Returns where the next block starts.
fn lay_out(moved: &Move, block: BlockId, mut start: u64, layout: &mut Vec<(u64, Target)>) -> u64 {
    for part in parts(moved, block) {
        layout.push((start, part));
        start += part.bytes.next_multiple_of(TEXEL_ALIGNMENT);
    }
    start
}

fn copy_part(emit: Emit<'_>, from: &Target, to: &Target) {
    match from.texels {
        Some((area, _)) => {
            let levels = [from.operand(), to.operand().written()];
            emit(Command::new(CommandKind::CopyImage([area; 2]), &levels));
        }
        None => command::copy(emit, from.operand(), to.operand()),
    }
}
