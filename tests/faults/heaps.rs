//! The heaps and memory types of other vendors' devices, simulated.

use ash::vk::{self, MemoryPropertyFlags as Flags};
use vkarena::{Buffer, Context};

use crate::assert_fails;
use crate::scenes::{SCENES, SPILL_LIMIT, spills};
use crate::shaders::core::Count;
use crate::support::shim::{self, Device, Heap, MemoryType};
use crate::support::{gpu_with, simulated};

const MIB: u64 = 1 << 20;
const COHERENT: Flags =
    Flags::from_raw(Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());

/// A small device-local heap beside much system memory, as on AMD's integrated GPUs.
fn two_heaps(kind: vk::PhysicalDeviceType) -> Device {
    Device {
        kind: Some(kind),
        heaps: vec![Heap::device(16 * MIB), Heap::host(128 * MIB)],
        memory_types: vec![
            MemoryType { heap: 0, flags: Flags::DEVICE_LOCAL },
            MemoryType { heap: 1, flags: COHERENT },
            MemoryType { heap: 1, flags: COHERENT | Flags::HOST_CACHED },
        ],
        ..Device::default()
    }
}

/// Buffers of 4 MiB, each filled with its index.
fn filled(gpu: &Context, count: u32) -> Vec<Buffer<u32>> {
    let fill = |index| {
        let mut buffer = gpu.alloc(1 << 20).unwrap();
        gpu.frame().fill(&mut buffer, index).unwrap();
        buffer
    };
    (0..count).map(fill).collect()
}

#[test]
fn an_integrated_gpu_goes_on_in_system_memory_when_its_own_heap_is_full() {
    let gpu = simulated(two_heaps(vk::PhysicalDeviceType::INTEGRATED_GPU));
    let buffers = filled(&gpu, 12);
    assert_eq!(shim::memory_by_type(), [12 * MIB, 0, 36 * MIB]);
    let mut arena = gpu.arena(32 * MIB).unwrap();
    assert_eq!(arena.frame().upload(&[5u8]).unwrap().item().unwrap(), 5);
    assert!((0..).zip(&buffers).all(|(index, it)| it.view(7..8).unwrap().item().unwrap() == index));
}

#[test]
fn an_integrated_gpus_budget_is_an_estimate_and_the_driver_has_the_last_word() {
    let gpu = simulated(two_heaps(vk::PhysicalDeviceType::INTEGRATED_GPU));
    shim::set_heap(0, Heap { budget: 0, room: 0, ..Heap::device(16 * MIB) });
    shim::set_heap(1, Heap { budget: 8 * MIB, room: 42 * MIB, ..Heap::host(128 * MIB) });
    let buffers = filled(&gpu, 10);
    assert_fails!(gpu.alloc::<u32>(1 << 20), OutOfMemory, "the driver refused", "10 buffers");
    assert_eq!(buffers[9].view(..1).unwrap().item().unwrap(), 9);
}

#[test]
fn a_discrete_gpu_reports_that_it_is_full_and_does_not_spill_across_the_bus() {
    let gpu = simulated(two_heaps(vk::PhysicalDeviceType::DISCRETE_GPU));
    let _buffers = filled(&gpu, 3);
    assert_fails!(gpu.alloc::<u32>(1 << 20), OutOfMemory, "that the driver allows");
}

#[test]
fn scattered_buffers_move_together_when_the_drivers_budget_is_the_limit() {
    for driver_refuses in [false, true] {
        let gpu = simulated(two_heaps(vk::PhysicalDeviceType::DISCRETE_GPU));
        if driver_refuses {
            shim::set_heap(0, Heap { room: 12 * MIB, ..Heap::device(64 * MIB) });
        }
        let all: Vec<_> = (0..48).map(|index| gpu.upload(&[index; 1 << 16]).unwrap()).collect();
        let kept: Vec<Buffer<u32>> = all.into_iter().step_by(8).collect();
        let _large = gpu.alloc::<u8>(10 << 20).unwrap();
        assert!(
            (0..).step_by(8).zip(&kept).all(|(index, it)| it.to_vec().unwrap() == [index; 1 << 16])
        );
    }
}

/// The only cached host memory is not coherent, as on Intel's GPUs without a shared cache.
fn without_a_shared_cache() -> Device {
    let local = Flags::DEVICE_LOCAL;
    Device {
        kind: Some(vk::PhysicalDeviceType::INTEGRATED_GPU),
        heaps: vec![Heap::device(256 * MIB)],
        memory_types: vec![
            MemoryType { heap: 0, flags: local },
            MemoryType { heap: 0, flags: local | COHERENT },
            MemoryType { heap: 0, flags: local | Flags::HOST_VISIBLE | Flags::HOST_CACHED },
        ],
        ..Device::default()
    }
}

#[test]
fn the_host_reads_cached_memory_even_where_that_is_not_coherent() {
    let gpu = simulated(without_a_shared_cache());
    let values = Vec::from_iter(0..3_000_001u32);
    let x = gpu.upload(&values).unwrap();
    assert!(x.to_vec().unwrap() == values && x.download().unwrap().wait().unwrap() == values);
    let [device, uncached, cached] = shim::memory_by_type()[..] else { panic!() };
    assert!(device > 0 && uncached == 0 && cached > 0);
    // The device has no coherent type that the host's own memory could be imported as.
    for (name, scene) in SCENES.iter().filter(|(name, _)| *name != "host import") {
        scene(&gpu).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn a_move_through_host_memory_that_is_not_coherent_keeps_its_values() {
    shim::simulate(without_a_shared_cache());
    spills(&gpu_with(|builder, quirks| shim::install(builder, quirks).memory_limit(SPILL_LIMIT)))
        .unwrap();
}

#[test]
fn neighbours_within_one_cache_line_keep_each_others_writes() {
    let gpu = simulated(without_a_shared_cache());
    for split in [10, 64] {
        let mut x = gpu.host_buffer::<u32>(101).unwrap();
        let (mut left, mut right) = x.split_at_mut(split).unwrap();
        let edit = |values: &mut [u32]| {
            values.fill(1);
            gpu.frame().run(right.len(), Count { x: &mut right, step: 2 }).unwrap();
            assert_eq!(right.to_vec().unwrap(), vec![2; 101 - split]);
        };
        left.map_mut(edit).unwrap();
        gpu.frame().run(101, Count { x: &mut x, step: 0 }).unwrap();
        assert_eq!(x.to_vec().unwrap(), [vec![3; split], vec![6; 101 - split]].concat());
    }
}
