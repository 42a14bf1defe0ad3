//! Reads that are issued now and waited for later. Each has host memory of its own, outside the ring.

use smallvec::SmallVec;

use super::host::HostUse;
use super::{Engine, OwnedBlockRef, Target};
use crate::memory::LedgerEntry;
use crate::profiler::HostCall;
use crate::stream::command::{Emit, Operand, Place};
use crate::stream::{HostCopy, Purpose};
use crate::types::SyncPoint;
use crate::types::error::Result;
use crate::types::stats::{HolderKind, Site};
use crate::vulkan::Placement;

pub struct PendingDownload {
    /// At least one. The host cannot map a sparse buffer, so each fits one allocation, and all but
    /// the last fill one.
    blocks: SmallVec<[OwnedBlockRef; 1]>,
    /// The end of the copy.
    pub due: SyncPoint,
}

impl PendingDownload {
    /// Starts a copy of the target.
    ///
    /// # Safety
    /// The target must lie in a live block of this engine's device, and the caller must have borrowed it.
    pub unsafe fn start(engine: &Engine, target: &Target, site: Site) -> Result<Self> {
        let (start, largest) = (engine.profiler.begin(), engine.device.abilities.allocation_bytes);
        // SAFETY: the caller's promise, and the target is not empty.
        let claim = || unsafe { engine.claim_for_host(*target, false, HostUse::Copy) };
        let _access = (target.bytes > 0).then(claim).transpose()?;
        let parts = (0..target.bytes.div_ceil(largest).max(1))
            .map(|index| (index * largest, largest.min(target.bytes - index * largest)));
        let allocate = |(offset, bytes)| {
            let entry = LedgerEntry {
                counts: offset == 0,
                ..LedgerEntry::new(site, HolderKind::Download, bytes)
            };
            engine
                .allocate_buffer(Placement::Host, bytes, Some(entry), site)
                .map(OwnedBlockRef::new)
        };
        let blocks: SmallVec<[_; 1]> = parts.clone().map(allocate).collect::<Result<_>>()?;
        if target.bytes == 0 {
            return Ok(Self { blocks, due: SyncPoint::NONE });
        }
        let work = |emit: Emit<'_>| {
            for (block, (offset, bytes)) in blocks.iter().zip(parts.clone()) {
                target.exchange(
                    emit,
                    offset,
                    Operand::new(Place::Block(block.id()), 0..bytes),
                    false,
                );
            }
        };
        let copy = HostCopy::new(&engine.device, Purpose::Download, target.bytes);
        // SAFETY: the caller vouches for the target, and the new blocks are as long together.
        let due = unsafe { engine.issue_copy(engine.enter()?, copy, &work) }?;
        engine.profiler.end_transfer(start, HostCall::Download, target.bytes, site);
        Ok(Self { blocks, due })
    }

    pub fn engine(&self) -> &Engine {
        self.blocks[0].engine()
    }

    /// Waits for the copy, and copies its values out.
    ///
    /// # Safety
    /// `into` must be exactly as long as the target was.
    pub unsafe fn finish(&self, into: &mut [u8], site: Site) -> Result<()> {
        let engine = self.engine();
        let parts = into.chunks_mut(engine.device.abilities.allocation_bytes as usize);
        for (block, into) in self.blocks.iter().zip(parts) {
            let target =
                Target { block: block.id(), start: 0, bytes: into.len() as u64, texels: None };
            // SAFETY: the block is that long, and only this download can reach it.
            unsafe {
                engine.read_untimed(
                    &engine.claim_for_host(target, false, HostUse::Copy)?,
                    into,
                    site,
                )
            }?;
        }
        engine.check()
    }
}
