//! One allocation of the driver's, made through gpu-allocator.
//!
//! gpu-allocator cannot be told not to grow, and never frees its last block. So each allocation
//! has an allocator of its own: the budget is charged before it, and its drop frees it.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, MemoryLocation};
use vk::MemoryPropertyFlags as Flags;

use super::{Device, process};
use crate::types::error::{Error, Result};
use crate::types::info::DeviceKind;

/// Who should reach memory quickly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placement {
    Device,
    Host,
}

/// The host's address of memory that is coherent and quick to read.
#[derive(Clone, Copy, Debug)]
pub struct Mapped(pub NonNull<u8>);

// SAFETY: it is only an address, the same in every thread. Those who use it keep the rules.
unsafe impl Send for Mapped {}
// SAFETY: as above.
unsafe impl Sync for Mapped {}

impl Mapped {
    /// # Safety
    /// The result lies in the same mapping.
    pub unsafe fn add(self, offset: u64) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { self.0.add(offset as usize) })
    }
}

const MAPPABLE: Flags =
    Flags::from_raw(Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());

impl Device {
    /// The best of the `allowed` memory types.
    pub fn memory_type(&self, allowed: u32, placement: Placement) -> Result<u32> {
        let known = MAPPABLE | Flags::DEVICE_LOCAL | Flags::HOST_CACHED;
        let shares_memory = self.abilities.info.kind != DeviceKind::Discrete;
        let types = (0..).zip(self.abilities.memory.memory_types_as_slice());
        let types = types.map(|(index, raw)| (index, raw.property_flags));
        let usable = types.filter(|&(index, flags)| {
            allowed >> index & 1 == 1
                && known.contains(flags)
                && (placement == Placement::Device || flags.contains(MAPPABLE))
        });
        let flaws = |&(_, flags): &(u32, Flags)| {
            let (local, cached) = (
                flags.contains(Flags::DEVICE_LOCAL),
                flags.contains(MAPPABLE | Flags::HOST_CACHED),
            );
            match placement {
                Placement::Device => {
                    [!local, shares_memory && !cached, flags.contains(Flags::HOST_VISIBLE)]
                }
                Placement::Host => [!cached, local, false],
            }
        };
        let best = usable.min_by_key(flaws).map(|(index, _)| index);
        best.ok_or_else(|| Error::unsupported("the device has no type of memory that suits this"))
    }

    /// Whether the host should use memory of this type in place.
    pub fn is_mapped(&self, memory_type: u32, placement: Placement) -> bool {
        let flags = self.abilities.memory.memory_types[memory_type as usize].property_flags;
        placement == Placement::Host
            || (flags.contains(MAPPABLE | Flags::HOST_CACHED) && !self.quirks.force_staging)
    }

    pub fn heap_of(&self, memory_type: u32) -> usize {
        self.abilities.memory.memory_types[memory_type as usize].heap_index as usize
    }

    /// The bytes of a heap that are in use, and those that this process may use. `ours` stands in
    /// for the first where the driver does not say.
    pub fn heap_budget(&self, heap: usize, ours: u64) -> Result<(u64, u64)> {
        let size = self.abilities.memory.memory_heaps[heap].size;
        if !self.abilities.budget {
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
    pub fn new(device: &Arc<Device>, memory_type: u32, bytes: u64) -> Result<Self> {
        let desc = AllocationCreateDesc {
            name: "",
            requirements: vk::MemoryRequirements {
                size: bytes,
                alignment: 1,
                memory_type_bits: 1 << memory_type,
            },
            location: MemoryLocation::Unknown,
            linear: true,
            // Dedicated to no buffer: to Vulkan an ordinary allocation, and exactly this size.
            allocation_scheme: AllocationScheme::DedicatedBuffer(vk::Buffer::null()),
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
        let mapped = allocation.mapped_ptr().map(|pointer| Mapped(pointer.cast()));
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
