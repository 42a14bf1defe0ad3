//! One allocation of the driver's, made through gpu-allocator.
//!
//! gpu-allocator cannot be told not to grow, and never frees its last block. So each allocation
//! has an allocator of its own: the limits are checked before it is made, and its drop frees it.

use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, MemoryLocation};
use smallvec::SmallVec;
use vk::MemoryPropertyFlags as Flags;

use super::{Device, Mapped, process};
use crate::types::error::{Error, Result};
use crate::types::info::DeviceKind;

/// Who should reach memory quickly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placement {
    Device,
    Host,
}

const VISIBLE: Flags = Flags::HOST_VISIBLE;
const COHERENT: Flags = Flags::from_raw(VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());

impl Device {
    /// The `allowed` memory types to try, best first. There is at least one.
    ///
    /// A discrete GPU gets only the best, since any other is across the bus and many times slower.
    /// On other devices all heaps are the same RAM, and the device-local one may be small.
    pub fn memory_types(&self, allowed: u32, placement: Placement) -> Result<SmallVec<[u32; 4]>> {
        let known = COHERENT | Flags::DEVICE_LOCAL | Flags::HOST_CACHED;
        let is_discrete = self.abilities.info.kind == DeviceKind::Discrete;
        let is_usable = |&index: &u32| {
            let flags = self.memory_flags(index);
            allowed >> index & 1 == 1
                && known.contains(flags)
                && (placement == Placement::Device || flags.contains(VISIBLE))
        };
        let drawbacks = |&index: &u32| {
            let has = |flags| self.memory_flags(index).contains(flags);
            let (local, cached) = (has(Flags::DEVICE_LOCAL), has(Flags::HOST_CACHED));
            match placement {
                Placement::Device => {
                    let is_quick_to_map = cached && has(COHERENT);
                    [!local, !is_discrete && !is_quick_to_map, has(VISIBLE)]
                }
                // Reading memory that is not cached is far slower than flushing memory that is.
                Placement::Host => [!cached, !has(COHERENT), local],
            }
        };
        let mut types: SmallVec<[u32; 4]> =
            (0..self.abilities.memory.memory_type_count).filter(is_usable).collect();
        types.sort_by_key(drawbacks);
        let mut heaps = 0u32;
        types.retain(|&mut index| {
            let heap = 1 << self.heap_of(index);
            let is_new = heaps & heap == 0 && !(is_discrete && heaps != 0);
            heaps |= heap;
            is_new
        });
        match types.is_empty() {
            true => Err(Error::unsupported("the device has no type of memory that suits this")),
            false => Ok(types),
        }
    }

    /// The best type for memory that is shared with other code. If the host uses it, it is coherent.
    #[cfg(feature = "interop")]
    pub fn external_memory_type(&self, allowed: u32, placement: Placement) -> Result<u32> {
        let suits = |&index: &u32| {
            placement == Placement::Device || self.memory_flags(index).contains(COHERENT)
        };
        let types = (0..self.abilities.memory.memory_type_count).filter(suits);
        Ok(self.memory_types(allowed & types.map(|index| 1 << index).sum::<u32>(), placement)?[0])
    }

    /// The most device memory that a program could hold.
    pub fn usable_bytes(&self) -> u64 {
        match self.abilities.info.kind {
            DeviceKind::Discrete => self.abilities.info.memory_bytes,
            _ => self.abilities.memory.memory_heaps_as_slice().iter().map(|heap| heap.size).sum(),
        }
    }

    fn memory_flags(&self, memory_type: u32) -> Flags {
        self.abilities.memory.memory_types[memory_type as usize].property_flags
    }

    /// Whether the host should use memory of this type in place.
    pub fn is_mapped(&self, memory_type: u32, placement: Placement) -> bool {
        let is_quick = self.memory_flags(memory_type).contains(COHERENT | Flags::HOST_CACHED);
        placement == Placement::Host || (is_quick && !self.quirks.force_staging)
    }

    pub fn heap_of(&self, memory_type: u32) -> usize {
        self.abilities.memory.memory_types[memory_type as usize].heap_index as usize
    }

    /// The bytes of a heap that are in use, and those that this process may use. `ours` stands in
    /// for the first where the driver does not say.
    ///
    /// An integrated GPU's budget is an estimate of the system's free RAM, so as a `last_resort`
    /// it is ignored, and the driver decides. A discrete GPU would page instead of refusing.
    pub fn heap_budget(&self, heap: usize, ours: u64, last_resort: bool) -> Result<(u64, u64)> {
        let size = self.abilities.memory.memory_heaps[heap].size;
        let is_discrete = self.abilities.info.kind == DeviceKind::Discrete;
        if !self.abilities.budget || (last_resort && !is_discrete) {
            return Ok((ours, size));
        }
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        self.call("the memory budget", |_| {
            // SAFETY: the extension is on.
            unsafe {
                self.instance.raw.get_physical_device_memory_properties2(self.physical, &mut all)
            };
            Ok(())
        })?;
        // A software driver reports what the whole machine uses, and none of it is a hard limit.
        Ok(match self.abilities.info.kind {
            DeviceKind::Software => (ours, size),
            _ => (budget.heap_usage[heap].max(ours), budget.heap_budget[heap].min(size)),
        })
    }
}

pub struct Memory {
    parts: Option<(Allocator, Allocation)>,
    raw: vk::DeviceMemory,
    mapped: Option<Mapped>,
    _device: Arc<Device>,
}

impl Memory {
    /// It is dedicated to `buffer`, unless that is null.
    ///
    /// # Safety
    /// Any `buffer` must be of this device, have no memory yet, not be sparse, and need exactly
    /// `bytes`. Nothing else may then be bound to this memory.
    pub unsafe fn new(
        device: &Arc<Device>,
        memory_type: u32,
        bytes: u64,
        buffer: vk::Buffer,
    ) -> Result<Self> {
        let desc = AllocationCreateDesc {
            name: "",
            requirements: vk::MemoryRequirements {
                size: bytes,
                alignment: 1,
                memory_type_bits: 1 << memory_type,
            },
            location: MemoryLocation::Unknown,
            linear: true,
            // With a null buffer it is an ordinary allocation to Vulkan, and exactly this size.
            allocation_scheme: AllocationScheme::DedicatedBuffer(buffer),
        };
        let (allocator, allocation) = process::gate(|| {
            let allocator = Allocator::new(&AllocatorCreateDesc {
                instance: device.instance.raw.clone(),
                device: device.raw.clone(),
                physical_device: device.physical,
                debug_settings: Default::default(),
                buffer_device_address: device.abilities.info.features.device_addresses,
                allocation_sizes: Default::default(),
            });
            let both = allocator
                .and_then(|mut allocator| allocator.allocate(&desc).map(|made| (allocator, made)));
            both.map_err(|error| translate(device, bytes, error))
        })?;
        // SAFETY: the handle is used only while `self` lives, and only `drop` frees it.
        let raw = unsafe { allocation.memory() };
        let mapped = allocation.mapped_ptr().map(|pointer| {
            match device.memory_flags(memory_type).contains(COHERENT) {
                true => Mapped::coherent(pointer.cast()),
                false => Mapped::non_coherent(pointer.cast(), raw, bytes),
            }
        });
        Ok(Self { parts: Some((allocator, allocation)), raw, mapped, _device: device.clone() })
    }

    pub fn raw(&self) -> vk::DeviceMemory {
        self.raw
    }

    pub fn mapped(&self) -> Option<Mapped> {
        self.mapped
    }
}

/// gpu-allocator passes all but one of the driver's codes on as text.
fn translate(device: &Device, bytes: u64, error: AllocationError) -> Error {
    let lost = vk::Result::ERROR_DEVICE_LOST;
    let text = error.to_string();
    if text.contains(&format!("{lost:?}")) || text.contains(&lost.to_string()) {
        device.lose("an allocation", lost)
    } else {
        Error::exhausted(bytes, "the driver refused")
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let mut parts = self.parts.take();
        _ = process::gate(|| match parts.take() {
            Some((mut allocator, allocation)) => allocator.free(allocation).map_err(Error::other),
            None => Ok(()),
        });
        // Still here if the gate is shut; the allocator's own drop would call the driver.
        std::mem::forget(parts);
    }
}
