//! Moves data between the host and a block: in place where that is mapped, else in pieces through
//! the staging ring.

use super::Engine;
use super::host::{HostAccess, HostUse};
use super::memcpy::{CHUNK, copy, in_chunks};
use crate::memory::BlockId;
use crate::profiler::HostCall;
use crate::stream::command::{self, Emit, Operand, Place};
use crate::stream::{HostCopy, Purpose};
use crate::types::cuboid::Cuboid;
use crate::types::error::Result;
use crate::types::stats::Site;
use crate::vulkan::ImageCopy;

/// What the host reads or writes, as a run of bytes.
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
    pub(super) fn operand(&self) -> Operand {
        let length = if self.texels.is_some() { 1 } else { self.bytes };
        Operand::new(Place::Block(self.block), self.start..self.start + length)
    }

    /// Copies between `staged` and as many bytes of the target, from `offset` on.
    pub(super) fn exchange(&self, emit: Emit<'_>, offset: u64, staged: Operand, inward: bool) {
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
/// The least that is worth reserving in the ring: the largest texel.
const LEAST: u64 = 16;

impl Engine {
    /// # Safety
    /// The target must lie in a live block, the caller must have borrowed it mutably, and `data`
    /// must be exactly as long.
    pub unsafe fn write(&self, target: &Target, data: &[u8], site: Site) -> Result<()> {
        if data.is_empty() {
            return self.check();
        }
        // SAFETY: the caller's promise.
        unsafe {
            self.write_claimed(&self.claim_for_host(*target, true, HostUse::Copy)?, data, site)
        }
    }

    /// # Safety
    /// The access must be for writing, and `data` exactly as long as its target.
    pub unsafe fn write_claimed(
        &self,
        access: &HostAccess<'_>,
        data: &[u8],
        site: Site,
    ) -> Result<()> {
        let (start, target, total) = (self.profiler.begin(), &access.target, data.len());
        let upload = HostCopy::new(&self.device, Purpose::Upload, target.bytes);
        // Whether a small write goes in place depends on timing, and what is reserved must not.
        if !access.is_mapped || total < WORTH_A_WAIT {
            self.widen_staging(target.bytes, Some(upload))?;
        }
        let in_place = access.is_mapped
            && (total >= WORTH_A_WAIT || self.timelines.has_reached(&access.due)?);
        if let Some(mapping) = if in_place { access.map()? } else { None } {
            // SAFETY: the range is as long as the data and ours alone, and the device is done with it.
            let into = unsafe { std::slice::from_raw_parts_mut(mapping.pointer(), total) };
            self.copy_on_host(data, into)?;
            mapping.finish()?;
        } else {
            in_chunks(data.chunks(CHUNK), total, self.copy_threads, |mut offset, mut chunk| {
                while !chunk.is_empty() {
                    let left = chunk.len() as u64;
                    let mut staged = self.stage(left.min(LEAST)..left, Some(upload), site)?;
                    let (part, rest) = chunk.split_at(staged.len());
                    // SAFETY: the reservation is new, and the access vouches for the target.
                    unsafe {
                        staged.write(|into| copy(part, into, total))?;
                        let work =
                            |emit: Emit<'_>| target.exchange(emit, offset, staged.operand(), true);
                        self.issue_copy(self.enter()?, upload, &work)?;
                    }
                    // This lets the device copy one part while the host fills the next. If it fails,
                    // the part has been issued all the same.
                    if part.len() < total {
                        _ = self.flush();
                    }
                    (offset, chunk) = (offset + part.len() as u64, rest);
                }
                Ok(())
            })?;
        }
        self.profiler.end_transfer(start, HostCall::Write, target.bytes, site);
        Ok(())
    }

    /// # Safety
    /// The target must lie in a live block, the caller must have borrowed it, and `into` must be
    /// exactly as long.
    pub unsafe fn read(&self, target: &Target, into: &mut [u8], site: Site) -> Result<()> {
        self.check_all_accesses()?;
        if into.is_empty() {
            return self.check();
        }
        // SAFETY: the caller's promise.
        unsafe {
            self.read_claimed(&self.claim_for_host(*target, false, HostUse::Copy)?, into, site)
        }
    }

    /// # Safety
    /// `into` must be exactly as long as the target of the access.
    pub unsafe fn read_claimed(
        &self,
        access: &HostAccess<'_>,
        into: &mut [u8],
        site: Site,
    ) -> Result<()> {
        let start = self.profiler.begin();
        // SAFETY: the caller's promise.
        unsafe { self.read_untimed(access, into, site) }?;
        self.profiler.end_transfer(start, HostCall::Read, access.target.bytes, site);
        Ok(())
    }

    /// # Safety
    /// As [`read_claimed`](Self::read_claimed).
    pub(super) unsafe fn read_untimed(
        &self,
        access: &HostAccess<'_>,
        into: &mut [u8],
        site: Site,
    ) -> Result<()> {
        let (target, total) = (&access.target, into.len());
        if let Some(mapping) = access.map()? {
            // SAFETY: the range is as long, the access keeps writers off it, and the device has
            // finished writing it.
            let from = unsafe { std::slice::from_raw_parts(mapping.pointer(), total) };
            return self.copy_on_host(from, into);
        }
        let read = HostCopy {
            ends_on_arrival: self.may_end_on_arrival(total),
            ..HostCopy::new(&self.device, Purpose::Read, target.bytes)
        };
        self.widen_staging(target.bytes, Some(read))?;
        in_chunks(into.chunks_mut(CHUNK), total, self.copy_threads, |mut offset, mut chunk| {
            while !chunk.is_empty() {
                let left = chunk.len() as u64;
                let staged = self.stage(left.min(LEAST)..left, Some(read), site)?;
                let (part, rest) = chunk.split_at_mut(staged.len());
                // SAFETY: the access vouches for the target, and the reservation is new. The work
                // copies to each of its bytes once, and they are read after that.
                unsafe {
                    let work =
                        |emit: Emit<'_>| target.exchange(emit, offset, staged.operand(), false);
                    let marked = if read.ends_on_arrival { self.mark(&staged) } else { None };
                    let read = HostCopy { ends_on_arrival: marked.is_some(), ..read };
                    let due = self.issue_copy(self.enter()?, read, &work)?;
                    if let Some(marked) = marked {
                        self.read_on_arrival(marked, due, part)?;
                        staged.end_after_arrival();
                    } else {
                        self.wait_as_host(due)?;
                        copy(staged.read()?, part, total);
                    }
                }
                (offset, chunk) = (offset + part.len() as u64, rest);
            }
            Ok(())
        })
    }

    fn copy_on_host(&self, from: &[u8], into: &mut [u8]) -> Result<()> {
        let chunks = from.chunks(CHUNK).zip(into.chunks_mut(CHUNK));
        in_chunks(chunks, from.len(), self.copy_threads, |_, (part, into)| {
            copy(part, into, from.len());
            Ok(())
        })
    }
}
