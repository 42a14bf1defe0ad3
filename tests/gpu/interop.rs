//! Foreign buffers, existing devices, users' own commands, and shared memory.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each test sets up what its calls need")]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use vk::BufferUsageFlags as Usage;
use vkarena::interop::ash::{self, vk};
use vkarena::interop::{ExistingDevice, ForeignBuffer, HostPages, Refused, Uses};
use vkarena::{Buffer, Context, Error, Format, Frame, HolderKind, TextureDesc};

use crate::assert_fails;
use crate::frames::counted;
use crate::shaders::core::Count;
use crate::shaders::interop::ByAddress;
use crate::shaders::textures::Fetch;
use crate::support::{gpu, gpu_with, if_supported, on_every_path};

const USAGE: Usage = Usage::from_raw(
    Usage::STORAGE_BUFFER.as_raw() | Usage::TRANSFER_SRC.as_raw() | Usage::TRANSFER_DST.as_raw(),
);

/// Validation fails the test if its drop runs while the device uses it, or never.
struct Theirs {
    device: ash::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    on_free: Box<dyn Fn() + Send>,
}

fn theirs(
    gpu: &Context,
    bytes: u64,
    on_free: impl Fn() + Send + 'static,
) -> (ForeignBuffer, Theirs) {
    let device = gpu.raw().unwrap().device.clone();
    unsafe {
        let buffer = device
            .create_buffer(&vk::BufferCreateInfo::default().size(4096).usage(USAGE), None)
            .unwrap();
        let needs = device.get_buffer_memory_requirements(buffer);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        let memory = device.allocate_memory(&info, None).unwrap();
        device.bind_buffer_memory(buffer, memory, 0).unwrap();
        (
            ForeignBuffer::new(buffer, USAGE, bytes),
            Theirs { device, buffer, memory, on_free: Box::new(on_free) },
        )
    }
}

impl Drop for Theirs {
    fn drop(&mut self) {
        unsafe {
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
        (self.on_free)();
    }
}

#[test]
fn a_wrapped_buffer_is_freed_once_after_the_device_and_the_last_graph() {
    on_every_path(|gpu| {
        let (frees, clone) = (Arc::new(AtomicUsize::new(0)), gpu.clone());
        let counter = frees.clone();
        // The free calls into the context, so it must run with no lock held.
        let (foreign, owner) = theirs(gpu, 400, move || {
            _ = counter.fetch_add(clone.zeros::<u8>(1).unwrap().len(), SeqCst)
        });
        let mut x: Buffer<u32> = unsafe { gpu.wrap_buffer(foreign.with_offset(4), owner) }.unwrap();
        let holder = gpu.holders().remove(0);
        assert_eq!(
            (holder.kind, holder.bytes, holder.site.file()),
            (HolderKind::Foreign, 400, file!())
        );
        assert_eq!((gpu.memory().used, gpu.memory().reserved), (0, 0));

        x.write(&[1; 100]).unwrap();
        let graph = gpu.record(|frame| frame.run(100, Count { x: &mut x, step: 2 })).unwrap();
        graph.replay(3).unwrap();
        assert_eq!(x.to_vec().unwrap(), [counted(1, [2; 3]); 100]);
        drop(x);
        graph.replay(50).unwrap();
        assert_eq!(frees.load(SeqCst), 0);
        drop(graph);
        assert_eq!((frees.load(SeqCst), gpu.holders()), (1, vec![]));
    });
}

#[test]
fn a_borrowed_buffer_keeps_its_data_and_a_refusal_returns_the_owner() {
    let gpu = gpu();
    let (foreign, owner) = theirs(&gpu, 32, || ());
    let bad = ForeignBuffer::new(owner.buffer, Usage::STORAGE_BUFFER, 32);
    let refused = unsafe { gpu.wrap_buffer::<f32, _>(bad, owner) }.unwrap_err();
    assert!(refused.to_string().contains("lacks TRANSFER_SRC | TRANSFER_DST"), "{refused}");
    let _owner = refused.value;
    assert_fails!(
        unsafe { gpu.wrap_buffer::<[u8; 3], _>(foreign, ()) }.map_err(Refused::into_error),
        InvalidArgument,
        "32 bytes"
    );
    assert_fails!(
        unsafe { gpu.wrap_buffer::<u8, _>(foreign.with_offset(u64::MAX), ()) }
            .map_err(Refused::into_error),
        InvalidArgument
    );

    gpu.frame().fill(&mut unsafe { gpu.wrap_buffer(foreign, ()) }.unwrap(), 2.5f32).unwrap();
    let again: Buffer<f32> = unsafe { gpu.wrap_buffer(foreign, ()) }.unwrap();
    // It lacks the usage for texels, so they go through a copy.
    let mut seen = gpu.zeros(2).unwrap();
    gpu.frame()
        .run(2, Fetch { source: again.texels(Format::Rgba32Float), seen: &mut seen })
        .unwrap();
    assert_eq!(seen.to_vec().unwrap(), [[2.5; 4]; 2]);
}

#[test]
fn a_context_on_an_existing_device_works_and_leaves_it_open() {
    // The first context's instance validates what the second does.
    let host = gpu();
    let raw = host.raw().unwrap();
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(raw.queue_family)
        .queue_priorities(&[1.0])];
    let robust = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true);
    let mut timeline =
        vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
    let bare = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    let info = bare.enabled_features(&robust).push_next(&mut timeline);
    let device = unsafe { raw.instance.create_device(raw.physical_device, &info, None) }.unwrap();
    let build = |info, index| {
        let queue = (raw.queue_family, index);
        let existing = ExistingDevice::new(
            raw.instance,
            vk::API_VERSION_1_2,
            raw.physical_device,
            &device,
            info,
            queue,
        );
        unsafe { Context::builder().build_on(existing) }
    };
    assert_fails!(build(&bare, 0), Unsupported, "timelineSemaphore");
    assert_fails!(build(&info, 1), InvalidArgument, "no compute queue 1");
    for _ in 0..2 {
        let guest = build(&info, 0).unwrap();
        assert!(!guest.device().features.f64, "it counts only on what was turned on");
        let mut x = guest.upload(&[4u32; 70]).unwrap();
        guest.frame().run(70, Count { x: &mut x, step: 1 }).unwrap();
        assert_eq!(x.to_vec().unwrap(), [13; 70]);
        drop(x);
        guest.shutdown().unwrap();
    }
    unsafe { device.destroy_device(None) };
}

#[test]
fn custom_commands_are_ordered_by_what_they_declare_at_once_and_replayed() {
    on_every_path(|gpu| {
        let (mut x, mut y) = (gpu.zeros::<u32>(64).unwrap(), gpu.zeros::<u32>(64).unwrap());
        let mut picture =
            gpu.texture(TextureDesc::d2(Format::R32Uint, [4, 4]).with_levels(2)).unwrap();
        let mut step = |frame: &Frame<'_>| {
            frame.run(64, Count { x: &mut x, step: 1 })?;
            let (source, mut target, mut level) =
                (x.view(32..)?, y.view_mut(..32)?, picture.level_mut(1)?);
            let (from, to, image) = (source.raw()?, target.raw()?, level.raw()?);
            let region =
                vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: to.bytes };
            let levels = vk::ImageSubresourceRange::default()
                .aspect_mask(vk::ImageAspectFlags::COLOR)
                .base_mip_level(image.first_level)
                .level_count(1)
                .layer_count(1);
            let uses = Uses::new().reads(&source).writes(&mut target).writes_image(&mut level);
            unsafe {
                frame.custom(uses, |device, commands| {
                    device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]);
                    let nine = vk::ClearColorValue { uint32: [9; 4] };
                    device.cmd_clear_color_image(
                        commands,
                        image.image,
                        vk::ImageLayout::GENERAL,
                        &nine,
                        &[levels],
                    );
                })
            }?;
            frame.run(64, Count { x: &mut x, step: 0 })?;
            frame.run(32, Count { x: &mut target, step: 2 })
        };
        step(&gpu.frame()).unwrap();
        gpu.record(step).unwrap().replay(70).unwrap();
        let copied = counted(counted(0, [1, 0].repeat(70)), [1]);
        assert_eq!(y.to_vec().unwrap(), [[counted(copied, [2]); 32], [0; 32]].concat());
        assert_eq!(picture.level(1).unwrap().to_vec::<u32>().unwrap(), [9; 4]);
        assert_fails!(
            gpu.record(|frame| frame.alloc::<u8>(1)?.raw().map(drop)),
            InvalidArgument,
            "no memory yet"
        );
    });
}

#[test]
fn a_kernel_reaches_declared_memory_by_address() {
    let gpu = gpu();
    let mut x = gpu.zeros::<u32>(100).unwrap();
    let mut step = |frame: &Frame<'_>| unsafe {
        let mut rest = x.view_mut(1..)?;
        frame.run_unchecked(
            99,
            ByAddress { x: rest.device_address()?, n: 99 },
            Uses::new().writes(&mut rest),
        )
    };
    step(&gpu.frame()).unwrap();
    gpu.record(step).unwrap().replay(200).unwrap();
    assert_eq!(x.to_vec().unwrap(), [&[0], &[counted(0, [1; 201]); 99][..]].concat());
}

#[test]
fn imported_host_memory_is_used_in_place_and_comes_back() {
    let gpu = gpu();
    let mut pages = HostPages::<u32>::zeroed(20_000).unwrap();
    pages.fill(2);
    let (address, len) = (pages.as_ptr(), pages.len());
    assert_eq!(len, 32_768);
    let imported = gpu.import_host(pages).map_err(Refused::into_error);
    let Some(mut x) = if_supported(&gpu, gpu.device().features.host_import, imported) else {
        return;
    };
    let graph = gpu.record(|frame| frame.run(len, Count { x: &mut x, step: 1 })).unwrap();
    graph.replay(2).unwrap();
    assert_eq!(x.map(|values| (values.as_ptr(), values[7])).unwrap(), (address, 22));
    assert_eq!((gpu.holders()[0].kind, gpu.holders()[0].bytes), (HolderKind::Foreign, 4 * 32_768));
    assert_eq!((gpu.memory().reserved, gpu.activity().copies), (0, 0));

    let refused = x.into_inner().unwrap_err();
    assert!(matches!(refused.error, Error::StillInUse { .. }));
    graph.replay(1).unwrap();
    drop(graph);
    let pages = refused.value.into_inner().unwrap();
    assert!(pages.as_ptr() == address && pages.iter().all(|&value| value == 67));

    let refused = gpu.import_host(vec![5u8; 1000]).unwrap_err();
    assert!(refused.to_string().contains("whole pages") && refused.value == [5; 1000]);
    assert_fails!(HostPages::<u32>::zeroed(usize::MAX), TooLarge);
    assert_eq!(HostPages::<[u8; 3]>::zeroed(1).unwrap().len(), 65_536);
}

#[test]
fn a_device_without_a_feature_refuses_each_use_of_it() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.features = Some(|has| {
            (has.host_import, has.fd_memory, has.device_addresses) = (false, false, false)
        });
        builder
    });
    let mut x = gpu.zeros::<u32>(1).unwrap();
    assert_fails!(
        gpu.import_host(HostPages::<u8>::zeroed(1).unwrap()).map_err(Refused::into_error),
        Unsupported
    );
    #[cfg(unix)]
    assert_fails!(gpu.export_buffer::<u8>(1), Unsupported);
    assert_fails!(unsafe { x.device_address() }, Unsupported);
    let uses = Uses::new().writes(&mut x);
    assert_fails!(
        unsafe { gpu.frame().run_unchecked(1, ByAddress { x: 0, n: 0 }, uses) },
        Unsupported,
        "device addresses"
    );
}

#[cfg(unix)]
mod descriptors {
    use std::os::fd::AsFd;
    use std::process::Command;

    use vkarena::interop::ExportInfo;

    use super::*;

    /// The other side's turn.
    fn count_once(fd: impl AsFd, info: &[u8]) {
        let gpu = gpu();
        let mut x = unsafe { gpu.import_buffer::<u32>(fd, &ExportInfo::from_bytes(info).unwrap()) }
            .unwrap();
        assert_eq!((gpu.holders()[0].kind, gpu.memory().reserved), (HolderKind::Foreign, 0));
        let frame = gpu.frame();
        frame.take_over(&mut x).unwrap();
        frame.run(x.len(), Count { x: &mut x, step: 1 }).unwrap();
        frame.hand_over(&mut x).unwrap();
    }

    #[test]
    fn exported_memory_is_shared_with_another_context_and_another_process() {
        const INFO: &str = "VKARENA_TEST_EXPORT";
        if let Ok(info) = std::env::var(INFO) {
            return count_once(
                std::io::stdin(),
                &info.split(' ').map(|byte| byte.parse().unwrap()).collect::<Vec<u8>>(),
            );
        }
        let gpu = gpu_with(|builder, _| builder.memory_limit(64 << 20));
        assert_fails!(gpu.export_buffer::<u8>(65 << 20), OutOfMemory, "64.0 MiB limit");
        assert_fails!(gpu.export_buffer::<u8>(0), InvalidArgument);
        assert_fails!(ExportInfo::from_bytes(&[0; 64]), InvalidArgument);
        let (mut x, fd, info) = gpu.export_buffer::<u32>(1001).unwrap();
        assert!(x.to_vec().unwrap() == [0; 1001] && gpu.memory().used == 4004);
        x.write(&[2; 1001]).unwrap();
        gpu.frame().hand_over(&mut x).unwrap();
        gpu.wait().unwrap();

        let mut other_driver = info.to_bytes();
        *other_driver.last_mut().unwrap() ^= 1;
        let other_driver = ExportInfo::from_bytes(&other_driver).unwrap();
        assert_fails!(
            unsafe { gpu.import_buffer::<u32>(&fd, &other_driver) },
            InvalidArgument,
            "driver"
        );
        count_once(&fd, &info.to_bytes());
        let bytes: Vec<_> = info.to_bytes().iter().map(u8::to_string).collect();
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.arg("exported_memory_is_shared_with").env(INFO, bytes.join(" ")).stdin(fd);
        let child = child.output().unwrap();
        assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stdout));

        gpu.frame().take_over(&mut x).unwrap();
        assert_eq!(x.to_vec().unwrap(), [counted(2, [1, 1]); 1001]);
        drop(x);
        gpu.trim().unwrap();
        assert_eq!(gpu.memory().reserved, 0);
    }
}
