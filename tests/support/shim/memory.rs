//! Simulated heaps and memory types, each backed by a real type.
//!
//! A mapping of non-coherent memory is a separate copy, as if all of it were in the host's cache.
//! Only a flush or an invalidation copies bytes between the two, and it copies its whole range.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ops::Range;

use ash::vk::{self, Handle, MemoryPropertyFlags as Flags};

use super::intercept::{Ptr, array, find_in_chain};
use super::{State, with_state};

/// The `nonCoherentAtomSize` of a device with simulated heaps: the largest that Vulkan allows.
pub const ATOM_BYTES: u64 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Heap {
    pub device_local: bool,
    /// The size that is reported.
    pub size: u64,
    /// The budget that is reported. It is only an estimate, so it may be above or below `room`.
    pub budget: u64,
    /// An allocation that would take the heap past this many bytes is refused.
    pub room: u64,
}

impl Heap {
    pub fn device(size: u64) -> Self {
        Self { device_local: true, size, budget: size, room: size }
    }

    pub fn host(size: u64) -> Self {
        Self { device_local: false, ..Self::device(size) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryType {
    pub heap: usize,
    pub flags: Flags,
}

#[derive(Default)]
pub struct Memory {
    pub real_types: Vec<vk::MemoryType>,
    allocations: HashMap<u64, Allocation>,
}

struct Allocation {
    bytes: u64,
    /// The index of its type, as the library knows it.
    memory_type: usize,
    imported: bool,
    cache: Option<HostCache>,
}

/// The host's view of a mapping that is not coherent.
struct HostCache {
    /// The address of the real mapping, which is the device's view.
    device: usize,
    /// What the host sees. It is in units of `Page` for the sake of alignment.
    pages: Vec<Page>,
    /// The bytes as of their last flush or invalidation, to tell which the host has written since.
    clean: Vec<u8>,
}

#[derive(Clone)]
#[repr(C, align(4096))]
struct Page([u8; 4096]);

/// What the host reads where it has not invalidated.
const STALE: u8 = 0xcd;

/// Changes a heap of the simulated device, as another process would by taking memory.
pub fn set_heap(index: usize, heap: Heap) {
    with_state(|state| state.device.heaps[index] = heap);
}

/// The bytes that are allocated of each simulated memory type.
pub fn memory_by_type() -> Vec<u64> {
    with_state(|state| {
        let types = 0..state.device.memory_types.len();
        types.map(|index| state.memory.allocated(|other| other == index)).collect()
    })
}

impl Memory {
    fn allocated(&self, is_counted: impl Fn(usize) -> bool) -> u64 {
        let counted =
            self.allocations.values().filter(|it| !it.imported && is_counted(it.memory_type));
        counted.map(|it| it.bytes).sum()
    }

    /// The real type behind a simulated one.
    fn backing(&self, simulated: &MemoryType) -> u32 {
        let mappable = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let wanted = match simulated.flags.contains(Flags::HOST_VISIBLE) {
            true => [mappable | Flags::HOST_CACHED, mappable],
            false => [Flags::DEVICE_LOCAL, Flags::empty()],
        };
        let find = |flags| self.real_types.iter().position(|it| it.property_flags.contains(flags));
        wanted.into_iter().find_map(find).unwrap_or(0) as u32
    }
}

impl State {
    fn heap_usage(&self, heap: usize) -> u64 {
        self.memory.allocated(|index| self.device.memory_types[index].heap == heap)
    }

    fn edit_memory_properties(&self, properties: &mut vk::PhysicalDeviceMemoryProperties) {
        let heaps = self.device.heaps.iter().map(|heap| vk::MemoryHeap {
            size: heap.size,
            flags: vk::MemoryHeapFlags::from_raw(heap.device_local.into()),
        });
        let types = self.device.memory_types.iter();
        let types =
            types.map(|it| vk::MemoryType { property_flags: it.flags, heap_index: it.heap as u32 });
        if !self.device.heaps.is_empty() {
            *properties = vk::PhysicalDeviceMemoryProperties::default()
                .memory_heaps(&heaps.collect::<Vec<_>>())
                .memory_types(&types.collect::<Vec<_>>());
        }
    }

    /// Turns a mask of real types into one of the simulated types that they back.
    fn translate_types(&self, mask: &mut u32) {
        if !self.device.heaps.is_empty() {
            let types = self.device.memory_types.iter().enumerate();
            *mask = types.map(|(index, it)| (*mask >> self.memory.backing(it) & 1) << index).sum();
        }
    }

    /// The index of the real type to allocate from, unless the simulated heap is full.
    fn place(&self, index: u32, bytes: u64) -> Option<u32> {
        let Some(simulated) = self.device.memory_types.get(index as usize) else {
            return Some(index);
        };
        let fits =
            self.heap_usage(simulated.heap) + bytes <= self.device.heaps[simulated.heap].room;
        fits.then(|| self.memory.backing(simulated))
    }

    /// The address to give the library for a new real mapping.
    fn map(&mut self, memory: u64, offset: u64, real: *mut c_void) -> Result<*mut c_void, String> {
        let allocation = self.memory.allocations.get_mut(&memory).ok_or("it is not allocated")?;
        match self.device.memory_types.get(allocation.memory_type).map(|it| it.flags) {
            Some(flags) if !flags.contains(Flags::HOST_VISIBLE) => Err("it is not visible".into()),
            Some(flags) if !flags.contains(Flags::HOST_COHERENT) => {
                if offset != 0 {
                    return Err("the shim maps memory that is not coherent only whole".into());
                }
                let bytes = allocation.bytes as usize;
                let pages = vec![Page([STALE; 4096]); bytes.div_ceil(4096)];
                let cache = HostCache { device: real as usize, pages, clean: vec![STALE; bytes] };
                Ok(allocation.cache.insert(cache).pages.as_mut_ptr().cast())
            }
            _ => Ok(real),
        }
    }

    /// Flushes or invalidates simulated memory.
    fn synchronize(
        &mut self,
        range: &vk::MappedMemoryRange<'_>,
        flush: bool,
    ) -> Result<(), String> {
        let allocation = self.memory.allocations.get_mut(&range.memory.as_raw());
        let allocation = allocation.ok_or("it is not allocated")?;
        let (start, bytes) = (range.offset, allocation.bytes);
        let end = if range.size == vk::WHOLE_SIZE { bytes } else { start + range.size };
        let is_aligned = |offset: u64| offset.is_multiple_of(ATOM_BYTES);
        if start > end || end > bytes || !is_aligned(start) || !(is_aligned(end) || end == bytes) {
            return Err(format!("{start}..{end} is not whole atoms of its {bytes} bytes"));
        }
        match &mut allocation.cache {
            Some(cache) => cache.synchronize(start as usize..end as usize, flush),
            None => Ok(()),
        }
    }

    /// Returns whether the memory is simulated. The real memory behind that is coherent, so the
    /// driver then needs no call.
    fn synchronize_all(&mut self, ranges: &[vk::MappedMemoryRange<'_>], flush: bool) -> bool {
        if self.device.heaps.is_empty() {
            return false;
        }
        for range in ranges {
            if let Err(why) = self.synchronize(range, flush) {
                let verb = if flush { "flushed" } else { "invalidated" };
                self.violations.push(format!("memory cannot be {verb}: {why}"));
            }
        }
        true
    }
}

impl HostCache {
    fn synchronize(&mut self, range: Range<usize>, flush: bool) -> Result<(), String> {
        let (clean, len) = (&mut self.clean[range.clone()], range.len());
        // SAFETY: the range lies in both mappings. Vulkan requires that neither the device nor
        // another thread writes it during this call.
        unsafe {
            let host = self.pages.as_mut_ptr().cast::<u8>().add(range.start);
            let device = (self.device as *mut u8).add(range.start);
            let was_written = std::slice::from_raw_parts(host, len) != clean;
            if flush {
                device.copy_from(host, len)
            } else {
                host.copy_from(device, len)
            }
            clean.as_mut_ptr().copy_from(host, len);
            match was_written && !flush {
                true => Err(format!("the host wrote in {range:?}, and has not flushed it")),
                false => Ok(()),
            }
        }
    }
}

intercept! {
    shim, real;

    fn vkGetPhysicalDeviceMemoryProperties(
        physical: vk::PhysicalDevice, properties: &mut vk::PhysicalDeviceMemoryProperties
    ) = {
        real(physical, properties);
        shim.state().edit_memory_properties(properties);
    };

    fn vkGetPhysicalDeviceMemoryProperties2(
        physical: vk::PhysicalDevice, all: &mut vk::PhysicalDeviceMemoryProperties2<'_>
    ) = {
        let state = shim.state();
        if state.device.heaps.is_empty() {
            return real(physical, all);
        }
        state.edit_memory_properties(&mut all.memory_properties);
        if let Some(budget) = find_in_chain::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT<'_>>(all.p_next) {
            for (index, heap) in state.device.heaps.iter().enumerate() {
                (*budget).heap_budget[index] = heap.budget;
                (*budget).heap_usage[index] = state.heap_usage(index);
            }
        }
    };

    fn vkGetBufferMemoryRequirements(
        device: vk::Device, buffer: u64, needs: &mut vk::MemoryRequirements
    ) = {
        real(device, buffer, needs);
        shim.state().translate_types(&mut needs.memory_type_bits);
    };

    fn vkGetImageMemoryRequirements(
        device: vk::Device, image: u64, needs: &mut vk::MemoryRequirements
    ) = {
        real(device, image, needs);
        shim.state().translate_types(&mut needs.memory_type_bits);
    };

    fn vkGetBufferMemoryRequirements2(
        device: vk::Device, info: Ptr, needs: &mut vk::MemoryRequirements2<'_>
    ) = {
        real(device, info, needs);
        shim.state().translate_types(&mut needs.memory_requirements.memory_type_bits);
    };

    fn vkGetImageMemoryRequirements2(
        device: vk::Device, info: Ptr, needs: &mut vk::MemoryRequirements2<'_>
    ) = {
        real(device, info, needs);
        shim.state().translate_types(&mut needs.memory_requirements.memory_type_bits);
    };

    fn vkGetMemoryHostPointerPropertiesEXT(
        device: vk::Device, kind: u32, pointer: Ptr, answer: &mut vk::MemoryHostPointerPropertiesEXT<'_>
    ) -> vk::Result = {
        let code = real(device, kind, pointer, answer);
        shim.state().translate_types(&mut answer.memory_type_bits);
        code
    };

    fn vkAllocateMemory(
        device: vk::Device, info: &vk::MemoryAllocateInfo<'_>, allocator: Ptr, made: *mut u64
    ) -> vk::Result = {
        let imported = find_in_chain::<vk::ImportMemoryFdInfoKHR<'_>>(info.p_next).is_some()
            || find_in_chain::<vk::ImportMemoryHostPointerInfoEXT<'_>>(info.p_next).is_some();
        let (bytes, memory_type) = (info.allocation_size, info.memory_type_index as usize);
        let new_bytes = if imported { 0 } else { bytes };
        let mut state = shim.state();
        let Some(real_type) = state.place(info.memory_type_index, new_bytes) else {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        };
        let code = real(device, &info.memory_type_index(real_type), allocator, made);
        if code == vk::Result::SUCCESS {
            let allocation = Allocation { bytes, memory_type, imported, cache: None };
            state.memory.allocations.insert(*made, allocation);
            state.census.allocations += u64::from(!imported);
            state.census.bytes += new_bytes;
            state.census.peak_bytes = state.census.peak_bytes.max(state.census.bytes);
        }
        drop(state);
        shim.created("Memory", code)
    };

    fn vkFreeMemory(device: vk::Device, memory: u64, allocator: Ptr) = {
        let mut state = shim.state();
        state.destroyed("Memory");
        let freed = state.memory.allocations.remove(&memory).filter(|it| !it.imported);
        state.census.bytes -= freed.map_or(0, |it| it.bytes);
        real(device, memory, allocator)
    };

    fn vkMapMemory(
        device: vk::Device, memory: u64, offset: u64, bytes: u64, flags: u32, address: *mut *mut c_void
    ) -> vk::Result = {
        let (code, mut state) = (real(device, memory, offset, bytes, flags, address), shim.state());
        if code == vk::Result::SUCCESS {
            match state.map(memory, offset, *address) {
                Ok(mapped) => *address = mapped,
                Err(why) => state.violations.push(format!("memory cannot be mapped: {why}")),
            }
        }
        code
    };

    fn vkUnmapMemory(device: vk::Device, memory: u64) = {
        if let Some(allocation) = shim.state().memory.allocations.get_mut(&memory) {
            allocation.cache = None;
        }
        real(device, memory)
    };

    fn vkFlushMappedMemoryRanges(
        device: vk::Device, count: u32, ranges: *const vk::MappedMemoryRange<'_>
    ) -> vk::Result = {
        let is_simulated = shim.state().synchronize_all(array(ranges, count), true);
        if is_simulated { vk::Result::SUCCESS } else { real(device, count, ranges) }
    };

    fn vkInvalidateMappedMemoryRanges(
        device: vk::Device, count: u32, ranges: *const vk::MappedMemoryRange<'_>
    ) -> vk::Result = {
        let is_simulated = shim.state().synchronize_all(array(ranges, count), false);
        if is_simulated { vk::Result::SUCCESS } else { real(device, count, ranges) }
    };
}
