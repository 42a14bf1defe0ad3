//! Allocations of the driver's, and the budget that each is charged to before it is made.
//!
//! Small blocks share a page. Pages start at 4 MiB and grow with their number, and a block past a
//! sixteenth of a page has one to itself, so little is ever reserved and not used.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use crate::error::{Error, Result};
use crate::plan::ALIGNMENT;
use crate::plan::ranges::Ranges;
use crate::stats::{Bytes, MemoryStats};
use crate::vulkan::{Device, Mapped, Memory, Side};

/// Whether an allocation may take more than it needs, for the sake of later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Roomy,
    Exact,
}

/// What may lie side by side. Images and buffers never do, as some devices need a gap between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenant {
    Buffer,
    Image,
    Staging,
}

/// A block's part of a page.
#[derive(Debug)]
pub struct Lot {
    page: u64,
    pub range: Range<u64>,
}

/// What a page costs.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    pub memory_type: u32,
    pub bytes: u64,
    pub tenant: Tenant,
}

struct Page {
    /// None if its one block owns the memory.
    memory: Option<Memory>,
    charge: Charge,
    free: Ranges,
    lots: usize,
}

pub struct Pages {
    device: Arc<Device>,
    pages: BTreeMap<u64, Page>,
    /// The pages that may have room, oldest first.
    shared: Vec<u64>,
    limit: u64,
    by_heap: [u64; vk::MAX_MEMORY_HEAPS],
    staging: u64,
    pub stats: MemoryStats,
}

impl Pages {
    pub fn new(device: Arc<Device>, limit: u64) -> Self {
        let (pages, shared, by_heap, stats) = Default::default();
        Self { device, pages, shared, limit, by_heap, staging: 0, stats }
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
        side: Side,
        tenant: Tenant,
        fit: Fit,
    ) -> Result<(Lot, vk::DeviceMemory, Option<Mapped>)> {
        let memory_type = self.device.memory_type(needs.memory_type_bits, side)?;
        let alignment = needs.alignment.max(ALIGNMENT);
        // Drivers may allow only 4,096 allocations, so the more there are, the more blocks share.
        let page_bytes = (4 << 20 << (self.pages.len() / 64).min(6)).min(self.share_of_limit());
        let shares = needs.size <= page_bytes / 16 && tenant != Tenant::Staging;

        let in_shared = self.shared.iter().filter(|_| shares || fit == Fit::Exact).find_map(|id| {
            let page = self.pages.get_mut(id)?;
            let suits = page.charge.memory_type == memory_type && page.charge.tenant == tenant;
            let range = suits.then(|| page.free.take(needs.size, alignment))??;
            page.lots += 1;
            Some(Lot { page: *id, range })
        });
        let lot = match in_shared {
            Some(lot) => lot,
            None => {
                let bytes = if shares && fit == Fit::Roomy { page_bytes } else { needs.size };
                let charge = Charge { memory_type, bytes, tenant };
                self.admit(charge)?;
                let memory = Memory::new(&self.device, memory_type, bytes)?;
                self.add(Some(memory), charge, needs.size)
            }
        };
        let Some(memory) = &self.pages[&lot.page].memory else {
            unreachable!("a page without memory is never shared")
        };
        let mapped = memory.mapped().filter(|_| self.device.is_mapped(memory_type, side));
        // SAFETY: the lot lies in the page, all of which is mapped.
        let mapped = mapped.map(|page| unsafe { page.add(lot.range.start) });
        Ok((lot, memory.raw(), mapped))
    }

    /// Counts an allocation that is about to be made. Fails if it would pass the context's limit
    /// or the driver's budget.
    pub fn admit(&mut self, charge: Charge) -> Result<()> {
        let refuse = |why: String| Err(Error::exhausted(charge.bytes, why));
        let kept = if charge.tenant == Tenant::Staging {
            0
        } else {
            self.headroom().saturating_sub(self.staging)
        };
        let reserved = self.stats.reserved;
        if reserved + kept + charge.bytes > self.limit {
            let (used, limit) = (Bytes(reserved), Bytes(self.limit));
            return match reserved + charge.bytes > self.limit {
                true => refuse(format!("with {used} of the {limit} limit in use")),
                false => refuse(format!(
                    "with {used} of the {limit} limit in use, and {} kept for reading results",
                    Bytes(kept)
                )),
            };
        }
        let heap = self.device.heap_of(charge.memory_type);
        let (used, budget) = self.device.heap_budget(heap, self.by_heap[heap])?;
        // Where staging shares the heap, the driver's budget keeps the same headroom.
        if used + kept + charge.bytes > budget {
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
    pub fn add(&mut self, memory: Option<Memory>, charge: Charge, bytes: u64) -> Lot {
        let page = self.stats.driver_allocations;
        if bytes < charge.bytes {
            self.shared.push(page);
        }
        self.pages
            .insert(page, Page { memory, charge, free: Ranges::new(bytes..charge.bytes), lots: 1 });
        self.account(charge, u64::wrapping_add);
        self.stats.peak_reserved = self.stats.peak_reserved.max(self.stats.reserved);
        log::debug!(target: "vkarena", "took {} from the driver; {} reserved", Bytes(charge.bytes), Bytes(self.stats.reserved));
        Lot { page, range: 0..bytes }
    }

    /// The block that lay there is gone. An empty page goes back to the driver at once.
    pub fn give_back(&mut self, lot: Lot) {
        let Some(page) = self.pages.get_mut(&lot.page) else { return };
        page.lots -= 1;
        if page.lots > 0 {
            return page.free.give_back(lot.range);
        }
        let charge = page.charge;
        self.pages.remove(&lot.page);
        self.shared.retain(|&id| id != lot.page);
        self.account(charge, u64::wrapping_sub);
    }

    fn account(&mut self, charge: Charge, apply: fn(u64, u64) -> u64) {
        let staging = (charge.tenant == Tenant::Staging).then_some(&mut self.staging);
        let heap = &mut self.by_heap[self.device.heap_of(charge.memory_type)];
        for total in [heap, &mut self.stats.reserved].into_iter().chain(staging) {
            *total = apply(*total, charge.bytes);
        }
        self.device.tap.note(|capture| capture.reserved(self.stats.reserved));
    }
}
