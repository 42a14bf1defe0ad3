//! The shim itself: a simulated device looks as described, and behaves as such a device would.

use ash::vk::{self, MemoryPropertyFlags as Flags};
use vkarena::{Context, DeviceKind};

use crate::scenes::SCENES;
use crate::support::shim::{self, Device, Heap, MemoryType, census};
use crate::support::simulated;
use crate::{assert_closed, assert_fails, open};

const MIB: u64 = 1 << 20;

/// A card with little memory, whose third memory type is cached but not coherent.
fn small_card() -> Device {
    let visible = Flags::HOST_VISIBLE;
    Device {
        kind: Some(vk::PhysicalDeviceType::DISCRETE_GPU),
        heaps: vec![Heap::device(64 * MIB), Heap::host(64 * MIB)],
        memory_types: vec![
            MemoryType { heap: 0, flags: Flags::DEVICE_LOCAL },
            MemoryType { heap: 1, flags: visible | Flags::HOST_COHERENT },
            MemoryType { heap: 1, flags: visible | Flags::HOST_CACHED },
        ],
        ..Device::default()
    }
}

fn family(queue_flags: vk::QueueFlags) -> vk::QueueFamilyProperties {
    let min_image_transfer_granularity = vk::Extent3D { width: 1, height: 1, depth: 1 };
    vk::QueueFamilyProperties {
        queue_flags,
        queue_count: 2,
        timestamp_valid_bits: 64,
        min_image_transfer_granularity,
    }
}

#[test]
fn the_library_sees_the_simulated_device_and_every_feature_works_on_it() {
    use vk::QueueFlags as Can;
    shim::start_trace();
    let gpu = simulated(Device {
        properties: Some(|core, _| core.limits.max_compute_shared_memory_size = 16384),
        features: Some(|core, chain| {
            core.shader_int64 = vk::FALSE;
            chain
                .edit(|it: &mut vk::PhysicalDeviceVulkan12Features<'_>| it.shader_int8 = vk::FALSE);
        }),
        hidden_extensions: vec![ash::ext::external_memory_host::NAME],
        queue_families: [Can::GRAPHICS | Can::COMPUTE, Can::TRANSFER, Can::COMPUTE]
            .map(family)
            .into(),
        ..small_card()
    });
    let device = gpu.device();
    assert_eq!((device.kind, device.memory_bytes), (DeviceKind::Discrete, 64 * MIB));
    assert_eq!(device.limits.shared_bytes, 16384);
    assert!(!device.features.i64 && !device.features.i8 && !device.features.host_import);
    assert_eq!(shim::take_trace().queues[0], (2, 0), "the family without graphics is preferred");
    for (name, scene) in SCENES {
        scene(&gpu).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn a_heap_refuses_what_it_has_no_room_for_whatever_its_budget_says() {
    let gpu = simulated(small_card());
    let _held = gpu.alloc::<u8>(16 << 20).unwrap();
    assert_eq!(shim::memory_by_type(), [16 * MIB, 0, 0]);
    shim::set_heap(0, Heap { room: 20 * MIB, ..Heap::device(64 * MIB) });
    shim::set_heap(1, Heap { room: 0, ..Heap::host(64 * MIB) });
    assert_fails!(gpu.alloc::<u8>(16 << 20), OutOfMemory);
    assert_eq!(census().bytes, 16 * MIB);
}

#[test]
fn a_context_keeps_its_shim_on_another_thread() {
    let gpu = open(false);
    let bytes = std::thread::scope(|scope| {
        scope.spawn(|| gpu.upload(&[7u32; 100]).unwrap().to_vec().unwrap()).join().unwrap()
    });
    assert_eq!((bytes, census().bytes), (vec![7; 100], gpu.memory().reserved));
    gpu.shutdown().unwrap();
    assert_closed();
}

/// Maps 1 KiB of the type that is not coherent, and hands over functions to flush and invalidate it.
fn with_incoherent_memory(
    gpu: &Context,
    work: impl FnOnce(*mut u8, &dyn Fn(u64, u64), &dyn Fn(u64, u64)),
) {
    let raw = gpu.raw().unwrap();
    let device = &raw.device;
    let info = vk::MemoryAllocateInfo::default().allocation_size(1024).memory_type_index(2);
    // SAFETY: the memory is this function's own, and the shim reports a bad range.
    unsafe {
        let memory = device.allocate_memory(&info, None).unwrap();
        let bytes = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap();
        let range =
            |at, len| [vk::MappedMemoryRange::default().memory(memory).offset(at).size(len)];
        work(
            bytes.cast(),
            &|at, len| device.flush_mapped_memory_ranges(&range(at, len)).unwrap(),
            &|at, len| device.invalidate_mapped_memory_ranges(&range(at, len)).unwrap(),
        );
        device.free_memory(memory, None);
    }
}

#[test]
fn memory_that_is_not_coherent_keeps_only_what_is_flushed() {
    let gpu = simulated(small_card());
    with_incoherent_memory(&gpu, |bytes, flush, invalidate| {
        // SAFETY: all accesses lie within the mapping.
        unsafe {
            bytes.write_bytes(1, 1024);
            flush(0, 1024);
            bytes.write_bytes(2, 1024);
            flush(256, 256);
            assert_eq!(shim::take_violations(), [""; 0]);
            invalidate(0, 1024);
            assert_eq!([255, 256, 511, 512].map(|at| bytes.add(at).read()), [1, 2, 2, 1]);
        }
        assert!(shim::take_violations()[0].contains("has not flushed"));
        flush(0, 128);
        assert!(shim::take_violations()[0].contains("0..128 is not whole atoms"));
    });
}

#[test]
#[should_panic(expected = "cannot shut down until these are dropped")]
fn the_harness_fails_a_test_that_leaks_a_handle() {
    let gpu = crate::support::gpu();
    let buffer = gpu.alloc::<u8>(1).unwrap();
    drop(gpu);
    drop(buffer);
}
