//! Allocations of the driver's, and the budget that each is charged to before it is made.
//!
//! Small blocks share a page. Pages start at 4 MiB and grow with their number, and a block past a
//! sixteenth of a page has one to itself, so little is ever reserved and not used.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use crate::memory::FreeRanges;
use crate::profiler::Profiler;
use crate::types::ALIGNMENT;
use crate::types::error::{Error, Result};
use crate::types::stats::{Bytes, MemoryStats};
use crate::vulkan::{Device, Mapped, Memory, Placement};

/// Whether an allocation may take more than it needs, for the sake of later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Padded,
    Exact,
}

/// What may lie side by side. Images and buffers never do, as some devices need a gap between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageKind {
    Buffer,
    Image,
    Staging,
}

/// A block's part of a page.
#[derive(Debug)]
pub struct Suballocation {
    page: u64,
    pub range: Range<u64>,
}

/// What a page costs.
#[derive(Clone, Copy, Debug)]
pub struct PageDesc {
    pub memory_type: u32,
    pub bytes: u64,
    pub kind: PageKind,
}

struct Page {
    /// None if its one block owns the memory.
    memory: Option<Memory>,
    desc: PageDesc,
    free: FreeRanges,
    suballocations: usize,
}

pub struct Pages {
    device: Arc<Device>,
    pub profiler: Arc<Profiler>,
    pages: BTreeMap<u64, Page>,
    /// The pages that may have room, oldest first.
    shared: Vec<u64>,
    limit: u64,
    by_heap: [u64; vk::MAX_MEMORY_HEAPS],
    staging: u64,
    pub stats: MemoryStats,
}

impl Pages {
    pub fn new(device: Arc<Device>, profiler: Arc<Profiler>, limit: u64) -> Self {
        let (pages, shared, by_heap, stats) = Default::default();
        Self { device, profiler, pages, shared, limit, by_heap, staging: 0, stats }
    }

    /// The most that a page, a spare chunk or the ring takes of the limit: a power of two.
    pub fn share_of_limit(&self) -> u64 {
        1 << (self.limit / 16).max(ALIGNMENT).ilog2()
    }

    /// The smallest staging ring. The limit keeps this much back, so results can always be read.
    pub fn headroom(&self) -> u64 {
        self.share_of_limit().min(256 << 10)
    }

    /// Finds or makes room. Returns it with its memory, and its address if it is mapped.
    pub fn take(
        &mut self,
        needs: vk::MemoryRequirements,
        placement: Placement,
        kind: PageKind,
        fit: Fit,
    ) -> Result<(Suballocation, vk::DeviceMemory, Option<Mapped>)> {
        let memory_type = self.device.memory_type(needs.memory_type_bits, placement)?;
        let alignment = needs.alignment.max(ALIGNMENT);
        // Drivers may allow only 4,096 allocations, so the more there are, the more blocks share.
        let page_bytes = (4 << 20 << (self.pages.len() / 64).min(6)).min(self.share_of_limit());
        let shares = needs.size <= page_bytes / 16 && kind != PageKind::Staging;

        let in_shared = self.shared.iter().filter(|_| shares || fit == Fit::Exact).find_map(|id| {
            let page = self.pages.get_mut(id)?;
            let suits = page.desc.memory_type == memory_type && page.desc.kind == kind;
            let range = suits.then(|| page.free.take(needs.size, alignment))??;
            page.suballocations += 1;
            Some(Suballocation { page: *id, range })
        });
        let suballocation = match in_shared {
            Some(suballocation) => suballocation,
            None => {
                let bytes = if shares && fit == Fit::Padded { page_bytes } else { needs.size };
                let desc = PageDesc { memory_type, bytes, kind };
                self.admit(desc)?;
                let memory = Memory::new(&self.device, memory_type, bytes)?;
                self.add(Some(memory), desc, needs.size)
            }
        };
        let Some(memory) = &self.pages[&suballocation.page].memory else {
            unreachable!("a page without memory is never shared")
        };
        let mapped = memory.mapped().filter(|_| self.device.is_mapped(memory_type, placement));
        // SAFETY: the lot lies in the page, all of which is mapped.
        let mapped = mapped.map(|page| unsafe { page.add(suballocation.range.start) });
        Ok((suballocation, memory.raw(), mapped))
    }

    /// Counts an allocation that is about to be made. Fails if it would pass the context's limit
    /// or the driver's budget.
    pub fn admit(&mut self, desc: PageDesc) -> Result<()> {
        let refuse = |why: String| Err(Error::exhausted(desc.bytes, why));
        let kept = if desc.kind == PageKind::Staging {
            0
        } else {
            self.headroom().saturating_sub(self.staging)
        };
        let reserved = self.stats.reserved;
        if reserved + kept + desc.bytes > self.limit {
            let (used, limit) = (Bytes(reserved), Bytes(self.limit));
            return match reserved + desc.bytes > self.limit {
                true => refuse(format!("with {used} of the {limit} limit in use")),
                false => refuse(format!(
                    "with {used} of the {limit} limit in use, and {} kept for reading results",
                    Bytes(kept)
                )),
            };
        }
        let heap = self.device.heap_of(desc.memory_type);
        let (used, budget) = self.device.heap_budget(heap, self.by_heap[heap])?;
        // Where staging shares the heap, the driver's budget keeps the same headroom.
        if used + kept + desc.bytes > budget {
            return refuse(format!(
                "with {} of the {} that the driver allows in use",
                Bytes(used),
                Bytes(budget)
            ));
        }
        let most = self.device.abilities.most_allocations as usize;
        if self.pages.len() + usize::from(kept > 0) >= most {
            return refuse(format!("with all {most} allocations that the driver allows in use"));
        }
        self.stats.driver_allocations += 1;
        Ok(())
    }

    /// Charges the page that `admit` has just passed, whose first lot is `bytes` long.
    pub fn add(&mut self, memory: Option<Memory>, desc: PageDesc, bytes: u64) -> Suballocation {
        let page = self.stats.driver_allocations;
        if bytes < desc.bytes {
            self.shared.push(page);
        }
        self.pages.insert(
            page,
            Page { memory, desc, free: FreeRanges::new(bytes..desc.bytes), suballocations: 1 },
        );
        self.account(desc, u64::wrapping_add);
        self.stats.peak_reserved = self.stats.peak_reserved.max(self.stats.reserved);
        log::debug!(target: "vkarena", "took {} from the driver; {} reserved", Bytes(desc.bytes), Bytes(self.stats.reserved));
        Suballocation { page, range: 0..bytes }
    }

    /// The block that lay there is gone. An empty page goes back to the driver at once.
    pub fn give_back(&mut self, suballocation: Suballocation) {
        let Some(page) = self.pages.get_mut(&suballocation.page) else { return };
        page.suballocations -= 1;
        if page.suballocations > 0 {
            return page.free.give_back(suballocation.range);
        }
        let desc = page.desc;
        self.pages.remove(&suballocation.page);
        self.shared.retain(|&id| id != suballocation.page);
        self.account(desc, u64::wrapping_sub);
    }

    fn account(&mut self, desc: PageDesc, apply: fn(u64, u64) -> u64) {
        let staging = (desc.kind == PageKind::Staging).then_some(&mut self.staging);
        let heap = &mut self.by_heap[self.device.heap_of(desc.memory_type)];
        for total in [heap, &mut self.stats.reserved].into_iter().chain(staging) {
            *total = apply(*total, desc.bytes);
        }
        self.profiler.note(|profile| profile.reserved(self.stats.reserved));
    }
}
