//! Moves data between the host and a block: in place where that is mapped, else in pieces through
//! the staging ring.

use super::host::HostAccess;
use super::{BlockRef, Engine};
use crate::engine::claims::Access;
use crate::engine::memcpy::{CHUNK, copy, in_chunks};
use crate::memory::{BlockId, LedgerEntry};
use crate::profiler::HostCall;
use crate::stream::command::{self, Emit, Operand, Place};
use crate::types::CommandNumber;
use crate::types::cuboid::Cuboid;
use crate::types::error::Result;
use crate::types::stats::{HolderKind, Site};
use crate::vulkan::{ImageCopy, Mapped, Placement};

/// What the host reads or writes, as a run of bytes. The caller keeps the block.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub block: BlockId,
    /// The first byte of a buffer, or the level of an image.
    pub start: u64,
    pub bytes: u64,
    /// For an image, the box and the size of a texel.
    pub texels: Option<(Cuboid, u64)>,
}

impl Target {
    fn operand(&self) -> Operand {
        let length = if self.texels.is_some() { 1 } else { self.bytes };
        Operand::new(Place::Block(self.block), self.start..self.start + length)
    }

    pub fn access(&self, writes: bool) -> Access {
        Access { block: self.block, range: self.operand().range(), writes }
    }

    /// Copies between `staged` and as many bytes of the target, from `offset` on.
    fn exchange(&self, emit: Emit<'_>, offset: u64, staged: Operand, inward: bool) {
        let Some((area, texel)) = self.texels else {
            let mine = self.operand().part(offset..offset + staged.len());
            let (from, to) = if inward { (staged, mine) } else { (mine, staged) };
            return command::copy(emit, from, to);
        };
        for (first, area) in area.cut(offset / texel..(offset + staged.len()) / texel) {
            let start = first * texel - offset;
            let bytes = staged.part(start..start + area.texels() * texel);
            command::copy_texels(
                emit,
                bytes,
                self.operand(),
                ImageCopy { area, pitch: [0; 2] },
                inward,
            );
        }
    }
}

/// A write this large would wait for the ring anyway, so it waits for mapped memory instead.
const WORTH_A_WAIT: usize = 8 << 20;
/// The least that is worth leasing: the largest texel.
const LEAST: u64 = 16;

impl Engine {
    /// # Safety
    /// The target must lie in a live block, the caller must have borrowed it mutably, and `data`
    /// must be exactly as long.
    pub unsafe fn write(&self, target: &Target, data: &[u8], site: Site) -> Result<()> {
        match data.is_empty() {
            true => self.check(),
            // SAFETY: the caller's promise.
            false => unsafe {
                self.write_pinned(&self.pin(target.access(true), false)?, target, data, site)
            },
        }
    }

    /// # Safety
    /// As [`write`](Self::write), and `pin` must be for writing the target.
    pub unsafe fn write_pinned(
        &self,
        pin: &HostAccess<'_>,
        target: &Target,
        data: &[u8],
        site: Site,
    ) -> Result<()> {
        let start = self.profiler.begin();
        // Whether a small write goes in place depends on timing, and what is reserved must not.
        if pin.mapped.is_none() || data.len() < WORTH_A_WAIT {
            self.widen_staging(target.bytes)?;
        }
        match pin.mapped {
            Some(block) if data.len() >= WORTH_A_WAIT || self.is_done(pin.due)? => {
                self.wait_as_host(pin.due)?;
                in_chunks(data.chunks(CHUNK), data.len(), self.copy_threads, |offset, chunk| {
                    // SAFETY: the target lies in the block. The caller's `&mut` and the pin keep
                    // all others off it, and the device is done with it.
                    unsafe {
                        copy(
                            chunk.as_ptr(),
                            block.add(target.start + offset).0.as_ptr(),
                            chunk.len(),
                            data.len(),
                        )
                    };
                    Ok(())
                })
            }
            // SAFETY: the caller's promise.
            _ => unsafe { self.write_staged(target, data, site) },
        }?;
        self.profiler.end_transfer(start, HostCall::Write, target.bytes, site);
        Ok(())
    }

    /// # Safety
    /// As [`write`](Self::write).
    unsafe fn write_staged(&self, target: &Target, data: &[u8], site: Site) -> Result<()> {
        in_chunks(data.chunks(CHUNK), data.len(), self.copy_threads, |mut offset, mut chunk| {
            while !chunk.is_empty() {
                let left = chunk.len() as u64;
                let staged = self.stage(left.min(LEAST)..left, site)?;
                // SAFETY: the lease is ours alone, and no longer than the chunk.
                unsafe { copy(chunk.as_ptr(), staged.pointer(), staged.len(), data.len()) };
                // SAFETY: the caller vouches for the target, and the other end of the copy is ours.
                unsafe {
                    self.issue(&|emit| target.exchange(emit, offset, staged.operand(), true))
                }?;
                // Lets the device copy this piece while the host fills the next. If that fails,
                // the piece is issued all the same.
                if staged.len() < data.len() {
                    _ = self.flush();
                }
                (offset, chunk) = (offset + staged.len() as u64, &chunk[staged.len()..]);
            }
            Ok(())
        })
    }

    /// # Safety
    /// The target must lie in a live block, the caller must have borrowed it, and `into` must be
    /// exactly as long.
    pub unsafe fn read(&self, target: &Target, into: &mut [u8], site: Site) -> Result<()> {
        match into.is_empty() {
            true => self.check(),
            // SAFETY: the caller's promise.
            false => unsafe {
                self.read_pinned(&self.pin(target.access(false), false)?, target, into, site)
            },
        }
    }

    /// # Safety
    /// As [`read`](Self::read), and `pin` must be for the target.
    pub unsafe fn read_pinned(
        &self,
        pin: &HostAccess<'_>,
        target: &Target,
        into: &mut [u8],
        site: Site,
    ) -> Result<()> {
        let start = self.profiler.begin();
        if let Some(block) = pin.mapped {
            self.wait_as_host(pin.due)?;
            // SAFETY: the target lies in the block. The caller's borrow and the pin keep writers
            // off it, and the device has finished writing it.
            unsafe { self.read_mapped(block.add(target.start), into) }?;
        } else {
            // SAFETY: the caller's promise.
            unsafe { self.read_staged(target, into, site) }?;
        }
        self.profiler.end_transfer(start, HostCall::Read, target.bytes, site);
        Ok(())
    }

    /// # Safety
    /// `from` is valid for as many bytes, and nothing writes them meanwhile.
    pub unsafe fn read_mapped(&self, from: Mapped, into: &mut [u8]) -> Result<()> {
        let total = into.len();
        in_chunks(into.chunks_mut(CHUNK), total, self.copy_threads, |offset, chunk| {
            // SAFETY: the caller's promise.
            unsafe { copy(from.add(offset).0.as_ptr(), chunk.as_mut_ptr(), chunk.len(), total) };
            Ok(())
        })
    }

    /// # Safety
    /// As [`read`](Self::read).
    unsafe fn read_staged(&self, target: &Target, into: &mut [u8], site: Site) -> Result<()> {
        self.widen_staging(target.bytes)?;
        let total = into.len();
        in_chunks(into.chunks_mut(CHUNK), total, self.copy_threads, |mut offset, mut chunk| {
            while !chunk.is_empty() {
                let left = chunk.len() as u64;
                let staged = self.stage(left.min(LEAST)..left, site)?;
                // SAFETY: the caller vouches for the target, and the other end of the copy is ours.
                let due = unsafe {
                    self.issue(&|emit| target.exchange(emit, offset, staged.operand(), false))
                }?;
                self.wait_as_host(due)?;
                // SAFETY: the lease is ours alone and no longer than the chunk, and the device
                // has filled it.
                unsafe { copy(staged.pointer(), chunk.as_mut_ptr(), staged.len(), total) };
                (offset, chunk) = (offset + staged.len() as u64, &mut chunk[staged.len()..]);
            }
            Ok(())
        })
    }

    /// Starts a copy of the target into a host block of its own, outside the ring. Returns that
    /// block, its address, and the command to wait for.
    ///
    /// # Safety
    /// The target must lie in a live block, and the caller must have borrowed it.
    pub unsafe fn download(
        &self,
        target: &Target,
        site: Site,
    ) -> Result<(BlockRef<'_>, Option<Mapped>, CommandNumber)> {
        let entry = LedgerEntry::new(site, HolderKind::Download, target.bytes);
        if target.bytes == 0 {
            return Ok((
                self.allocate_buffer(Placement::Host, 0, Some(entry), site)?,
                None,
                CommandNumber::NONE,
            ));
        }
        let start = self.profiler.begin();
        let _pin = self.pin(target.access(false), false)?;
        let block_ref = self.allocate_buffer(Placement::Host, target.bytes, Some(entry), site)?;
        let copy = Operand::new(Place::Block(block_ref.block), 0..target.bytes);
        // SAFETY: the caller vouches for the target, and the other end of the copy is ours.
        let due = unsafe { self.issue(&|emit| target.exchange(emit, 0, copy, false)) }?;
        // The batch ends here, so that a wait for it is not a wait for what comes after.
        let mut state = self.lock_checked()?;
        state.submit()?;
        let mapped = state.pool.blocks[block_ref.block].mapped;
        drop(state);
        self.profiler.end_transfer(start, HostCall::Download, target.bytes, site);
        Ok((block_ref, mapped, due))
    }
}
