//! Pages: the allocations made from the driver, and the limits that each is checked against first.
//!
//! Small blocks are suballocated from shared pages, which start at 4 MiB and grow with their
//! number. A block larger than a sixteenth of that gets a dedicated page.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::FreeRanges;
use crate::profiler::Profiler;
use crate::types::ALIGNMENT;
use crate::types::error::{Error, Result};
use crate::types::log::{Level, log};
use crate::types::stats::{Bytes, MemoryStats};
use crate::vulkan::{Device, Mapped, Memory, Placement};

/// The size of a sparse buffer's pages.
const SPARSE_PAGE_BYTES: u64 = 1 << 30;

/// From this size on, the driver is told which buffer a page is dedicated to. On an H200, random
/// reads from 16 MiB are then twice as fast.
const DEDICATED_BYTES: u64 = 2 << 20;

/// Whether an allocation may take more than it needs, for the sake of later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Padded,
    Exact,
}

/// What a page holds. Images and buffers never share one, as some devices need a gap between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PageKind {
    Buffer,
    Image,
    Staging,
}

/// Names a page. No number is used twice.
pub type PageId = u64;

/// A block's part of a page.
#[derive(Debug)]
pub struct Suballocation {
    pub page: PageId,
    pub range: Range<u64>,
    pub alignment: u64,
}

impl Suballocation {
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PageDesc {
    pub memory_type: u32,
    pub bytes: u64,
    pub kind: PageKind,
}

struct Page {
    /// None for exported memory, which its one block owns.
    memory: Option<Memory>,
    desc: PageDesc,
    free: FreeRanges,
    suballocations: usize,
}

pub struct Pages {
    device: Arc<Device>,
    pub(super) profiler: Arc<Profiler>,
    pages: BTreeMap<PageId, Page>,
    /// The pages that may have room.
    shared: BTreeSet<PageId>,
    limit: u64,
    by_heap: [u64; vk::MAX_MEMORY_HEAPS],
    staging_bytes: u64,
    pub(super) stats: MemoryStats,
}

fn alignment_of(needs: &vk::MemoryRequirements) -> u64 {
    needs.alignment.max(ALIGNMENT)
}

impl Pages {
    pub fn new(device: Arc<Device>, profiler: Arc<Profiler>, limit: u64) -> Self {
        let (pages, shared, by_heap, stats) = Default::default();
        Self { device, profiler, pages, shared, limit, by_heap, staging_bytes: 0, stats }
    }

    /// The most that a shared page, an arena's spare room or the staging ring may take of the
    /// memory limit. It is a power of two.
    pub fn share_of_limit(&self) -> u64 {
        1 << (self.limit / 16).min(self.device.abilities.allocation_bytes).max(ALIGNMENT).ilog2()
    }

    /// The smallest staging ring. The limit keeps this much back, so results can always be read.
    pub fn headroom(&self) -> u64 {
        self.share_of_limit().min(256 << 10)
    }

    /// The headroom that a page of this kind must leave free.
    fn headroom_for(&self, kind: PageKind) -> u64 {
        match kind {
            PageKind::Staging => 0,
            _ => self.headroom().saturating_sub(self.staging_bytes),
        }
    }

    /// By how much a page of `bytes` bytes for buffers or images would pass the memory limit.
    pub fn over_limit_by(&self, bytes: u64) -> u64 {
        (self.stats.reserved + self.headroom_for(PageKind::Buffer) + bytes)
            .saturating_sub(self.limit)
    }

    /// The size of a new shared page. Drivers may allow only 4,096 allocations, so the more there
    /// are, the more blocks share one.
    pub(super) fn shared_page_bytes(&self) -> u64 {
        (4 << 20 << (self.pages.len() / 64).min(6)).min(self.share_of_limit())
    }

    pub(super) fn desc(&self, page: PageId) -> PageDesc {
        self.pages[&page].desc
    }

    /// Finds room in a shared page, or makes a page.
    ///
    /// # Safety
    /// `buffer` must be null, or the buffer that has these `needs`: not sparse, and not yet bound.
    pub(super) unsafe fn take(
        &mut self,
        needs: &vk::MemoryRequirements,
        buffer: vk::Buffer,
        placement: Placement,
        kind: PageKind,
        fit: Fit,
    ) -> Result<Suballocation> {
        let types = self.device.memory_types(needs.memory_type_bits, placement)?;
        let shares = needs.size <= self.shared_page_bytes() / 16 && kind != PageKind::Staging;
        if shares || fit == Fit::Exact {
            for id in &self.shared {
                let page = self.pages.get_mut(id).expect("a page leaves both lists at once");
                if page.desc.kind == kind
                    && types.contains(&page.desc.memory_type)
                    && let Some(range) = page.free.take(needs.size, alignment_of(needs))
                {
                    page.suballocations += 1;
                    return Ok(Suballocation { page: *id, range, alignment: alignment_of(needs) });
                }
            }
        }
        let mut bytes =
            if shares && fit == Fit::Padded { self.shared_page_bytes() } else { needs.size };
        let is_dedicated = !shares && placement == Placement::Device && bytes >= DEDICATED_BYTES;
        let buffer = if is_dedicated { buffer } else { vk::Buffer::null() };
        loop {
            let mut refusal = None;
            for &memory_type in &types {
                // SAFETY: the caller's promise. A page that its one block fills is never shared.
                match unsafe { self.allocate(PageDesc { memory_type, bytes, kind }, buffer, fit) } {
                    Ok(page) => return Ok(self.fill(page, std::slice::from_ref(needs)).remove(0)),
                    Err(error) if error.is_out_of_memory() => refusal = Some(error),
                    Err(error) => return Err(error),
                }
            }
            // Close to a limit, a smaller shared page still saves many driver allocations.
            bytes /= 2;
            if bytes < 4 * needs.size.max(ALIGNMENT) {
                return Err(refusal.expect("there is at least one memory type"));
            }
        }
    }

    /// Makes one page that is just large enough for all these objects, in this order.
    pub(super) fn take_together(
        &mut self,
        needs: &[vk::MemoryRequirements],
        memory_type: u32,
        kind: PageKind,
    ) -> Result<Vec<Suballocation>> {
        if needs.iter().any(|needs| needs.memory_type_bits >> memory_type & 1 == 0) {
            return Err(Error::exhausted(0, "the driver refused the memory type of a move"));
        }
        let bytes = end_to_end(needs).last().map_or(0, |range| range.end);
        let desc = PageDesc { memory_type, bytes, kind };
        // SAFETY: there is no buffer.
        let page = unsafe { self.allocate(desc, vk::Buffer::null(), Fit::Exact) }?;
        Ok(self.fill(page, needs))
    }

    /// Makes the pages of a sparse buffer: all of them, or none.
    pub(super) fn take_parts(
        &mut self,
        needs: &vk::MemoryRequirements,
        placement: Placement,
        fit: Fit,
    ) -> Result<Vec<Suballocation>> {
        // A driver need not allow sparse buffers in host memory, and the host cannot map one anyway.
        let types = self.device.memory_types(needs.memory_type_bits, placement);
        let types = types
            .or_else(|_| self.device.memory_types(needs.memory_type_bits, Placement::Device))?;
        let (memory_type, kind) = (types[0], PageKind::Buffer);
        self.check_limit(PageDesc { memory_type, bytes: needs.size, kind })?;
        if types.len() == 1 {
            self.check_budget(PageDesc { memory_type, bytes: needs.size, kind }, fit)?;
        }
        let most = SPARSE_PAGE_BYTES.min(self.device.abilities.allocation_bytes);
        let (step, mut parts) = ((most / needs.alignment).max(1) * needs.alignment, Vec::new());
        for start in (0..needs.size.div_ceil(step)).map(|index| index * step) {
            let part = [needs.size(step.min(needs.size - start))];
            let mut taken = self.take_together(&part, memory_type, kind);
            for &other in &types[1..] {
                taken = taken.or_else(|_| self.take_together(&part, other, kind));
            }
            match taken {
                Ok(taken) => parts.extend(taken),
                Err(error) => {
                    parts.into_iter().for_each(|part| self.give_back(part));
                    return Err(error);
                }
            }
        }
        Ok(parts)
    }

    /// Counts a page that `make` allocates for itself, if the limits have room for it.
    #[cfg(all(feature = "interop", unix))]
    pub(super) fn adopt<T>(
        &mut self,
        desc: PageDesc,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<(Suballocation, T)> {
        self.admit(desc, Fit::Exact)?;
        let made = make()?;
        let needs = vk::MemoryRequirements::default().size(desc.bytes);
        let page = self.add(None, desc);
        Ok((self.fill(page, &[needs]).remove(0), made))
    }

    /// # Safety
    /// As [`Memory::new`].
    unsafe fn allocate(&mut self, desc: PageDesc, buffer: vk::Buffer, fit: Fit) -> Result<PageId> {
        self.admit(desc, fit)?;
        // SAFETY: the caller's promise.
        let memory = unsafe { Memory::new(&self.device, desc.memory_type, desc.bytes, buffer) }?;
        Ok(self.add(Some(memory), desc))
    }

    /// Counts an allocation that is about to be made. Fails if it would pass the context's limit
    /// or the driver's budget.
    fn admit(&mut self, desc: PageDesc, fit: Fit) -> Result<()> {
        self.check_limit(desc)?;
        self.check_budget(desc, fit)?;
        self.stats.driver_allocations += 1;
        Ok(())
    }

    fn check_limit(&self, desc: PageDesc) -> Result<()> {
        let (reserved, headroom) = (self.stats.reserved, self.headroom_for(desc.kind));
        if reserved + headroom + desc.bytes <= self.limit {
            return Ok(());
        }
        let mut why = format!("with {} of the {} limit in use", Bytes(reserved), Bytes(self.limit));
        if reserved + desc.bytes <= self.limit {
            why += &format!(", and {} kept for reading results", Bytes(headroom));
        }
        Err(Error::exhausted(desc.bytes, why))
    }

    fn check_budget(&self, desc: PageDesc, fit: Fit) -> Result<()> {
        let refuse = |why: String| Err(Error::exhausted(desc.bytes, why));
        let (heap, headroom) =
            (self.device.heap_of(desc.memory_type), self.headroom_for(desc.kind));
        let (used, budget) =
            self.device.heap_budget(heap, self.by_heap[heap], fit == Fit::Exact)?;
        // Where staging shares the heap, the driver's budget needs the same headroom.
        if used + headroom + desc.bytes > budget {
            let (used, budget) = (Bytes(used), Bytes(budget));
            return refuse(format!("with {used} of the {budget} that the driver allows in use"));
        }
        let most = self.device.abilities.most_allocations as usize;
        if self.pages.len() + usize::from(headroom > 0) >= most {
            return refuse(format!("with all {most} allocations that the driver allows in use"));
        }
        Ok(())
    }

    /// Enters the page that `admit` has just passed.
    fn add(&mut self, memory: Option<Memory>, desc: PageDesc) -> PageId {
        let id = self.stats.driver_allocations;
        self.pages
            .insert(id, Page { memory, desc, free: FreeRanges::default(), suballocations: 0 });
        self.account(desc, u64::wrapping_add);
        self.stats.peak_reserved = self.stats.peak_reserved.max(self.stats.reserved);
        let (bytes, reserved) = (Bytes(desc.bytes), Bytes(self.stats.reserved));
        log(
            Level::Debug,
            "vkarena",
            format_args!("took {bytes} from the driver; {reserved} reserved"),
        );
        id
    }

    /// Lays objects end to end at the start of a new page.
    fn fill(&mut self, id: PageId, needs: &[vk::MemoryRequirements]) -> Vec<Suballocation> {
        let page = self.pages.get_mut(&id).expect("the page was just added");
        let (mut suballocations, mut end) = (Vec::new(), 0);
        for (range, needs) in end_to_end(needs).zip(needs) {
            page.free.give_back(end..range.start);
            end = range.end;
            suballocations.push(Suballocation { page: id, range, alignment: alignment_of(needs) });
        }
        page.free.give_back(end..page.desc.bytes);
        page.suballocations = needs.len();
        if needs.len() > 1 || end < page.desc.bytes {
            self.shared.insert(id);
        }
        suballocations
    }

    /// The memory that a suballocation lies in, and its address if the host should use it in place.
    pub(super) fn memory_of(
        &self,
        suballocation: &Suballocation,
        placement: Placement,
    ) -> (vk::DeviceMemory, Option<Mapped>) {
        let page = &self.pages[&suballocation.page];
        let memory = page.memory.as_ref().expect("exported memory is never suballocated");
        let mapped =
            memory.mapped().filter(|_| self.device.is_mapped(page.desc.memory_type, placement));
        // SAFETY: the suballocation lies in the page, all of which is mapped.
        (memory.raw(), mapped.map(|page| unsafe { page.add(suballocation.range.start) }))
    }

    /// The object that lay there is gone. An empty page goes back to the driver at once.
    pub(super) fn give_back(&mut self, suballocation: Suballocation) {
        let Suballocation { page: id, range, .. } = suballocation;
        let page = self.pages.get_mut(&id).expect("a page outlives its suballocations");
        page.suballocations -= 1;
        if page.suballocations > 0 {
            return page.free.give_back(range);
        }
        let desc = page.desc;
        self.pages.remove(&id);
        self.shared.remove(&id);
        self.account(desc, u64::wrapping_sub);
    }

    fn account(&mut self, desc: PageDesc, apply: fn(u64, u64) -> u64) {
        let staging = (desc.kind == PageKind::Staging).then_some(&mut self.staging_bytes);
        let heap = &mut self.by_heap[self.device.heap_of(desc.memory_type)];
        for total in [heap, &mut self.stats.reserved].into_iter().chain(staging) {
            *total = apply(*total, desc.bytes);
        }
        self.profiler.note(|profile| profile.reserved(self.stats.reserved));
    }
}

/// Where objects lie if each follows the one before as closely as its alignment allows.
fn end_to_end(needs: &[vk::MemoryRequirements]) -> impl Iterator<Item = Range<u64>> {
    needs.iter().scan(0u64, |end, needs| {
        let start = end.next_multiple_of(alignment_of(needs));
        *end = start + needs.size;
        Some(start..*end)
    })
}
