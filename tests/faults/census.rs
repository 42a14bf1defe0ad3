//! The memory contract, checked by counting Vulkan calls instead of trusting the library's ledger.

use std::any::Any;

use vkarena::{Address, Context, Format, TextureDesc};

use crate::scenes::SCENES;
use crate::shaders::contract::{Blend, Constant, constant};
use crate::shaders::core::Count;
use crate::support::shim::census;
use crate::support::short_or_long;
use crate::{assert_closed, builder, open};

#[test]
fn the_statistics_are_what_the_driver_saw_and_trim_and_shutdown_leave_nothing() {
    for fallbacks in [false, true] {
        // A new thread starts with an empty census.
        let test = move || {
            let gpu = open(fallbacks);
            let empty = census().objects;
            for (name, scene) in SCENES {
                scene(&gpu).unwrap();
                let (ours, its) = (gpu.memory(), census());
                assert_eq!(
                    (ours.reserved, ours.peak_reserved, ours.driver_allocations),
                    (its.bytes, its.peak_bytes, its.allocations),
                    "{name}"
                );
            }
            assert!(census().bytes > 0);
            gpu.trim().unwrap();
            assert_eq!((census().objects, census().bytes), (empty, 0));
            SCENES.iter().try_for_each(|(_, scene)| scene(&gpu)).unwrap();
            gpu.shutdown().unwrap();
            assert_closed();
        };
        std::thread::spawn(test).join().unwrap();
    }
}

#[test]
fn after_warm_up_buffers_and_frames_come_and_go_with_no_call_to_the_driver() {
    let gpu = builder(false).debug_names(false).build().unwrap();
    let calls = [(); 4].map(|()| {
        let (frame, _buffer) = (gpu.frame(), gpu.alloc::<u8>(1 << 20).unwrap());
        for len in 0..10_000 {
            frame.alloc::<u8>(len % 1000).unwrap();
        }
        frame.texture(TextureDesc::d1(Format::R8Uint, 9)).unwrap();
        census().calls
    });
    assert_eq!(calls[1], calls[3]);
}

#[test]
fn a_textures_image_views_memory_and_share_of_a_sampler_go_together() {
    let gpu = builder(false).idle_limit(0).build().unwrap();
    let parts = || ["Image", "ImageView", "Sampler"].map(|kind| census().count(kind));
    let (desc, count) = (TextureDesc::d2(Format::R32Uint, [2, 2]), short_or_long(100, 4001));
    let sampled = |address| {
        let mut texture = gpu.texture(desc.with_levels(2).with_address(address)).unwrap();
        let (from, mut to) = texture.split_levels_mut(1).unwrap();
        gpu.frame().run([1, 1], Blend { from: &from, to: &mut to }).unwrap();
        texture
    };
    let many: Vec<_> = (0..count).map(|_| sampled(Address::Clamp)).collect();
    let one = sampled(Address::Repeat);
    gpu.wait().unwrap();
    assert_eq!(parts(), [count + 1, 2 * count + 2, 2]);
    drop(many);
    assert_eq!(parts(), [1, 2, 1]);
    drop(one);
    assert_eq!((parts(), census().bytes), ([0; 3], 0));
}

#[test]
fn ever_new_texture_sizes_leave_a_bounded_number_of_images() {
    let gpu = builder(false).idle_limit(4 << 20).build().unwrap();
    let open = gpu.frame();
    for width in 1..200 {
        let desc = |height| TextureDesc::d2(Format::R8Uint, [width, height]);
        gpu.texture(desc(1)).unwrap();
        gpu.frame().texture(desc(2)).unwrap();
        open.nested().texture(desc(3)).unwrap();
        gpu.wait().unwrap();
        // 16 idle images, 8 spares of the open frame, and the last two temporaries.
        assert!(census().count("Image") <= 16 + 8 + 2, "{:?}", census());
    }
}

#[test]
fn ever_new_specializations_leave_a_bounded_number_of_pipelines() {
    // The layer would take most of the time, to check the same shader again and again.
    let gpu = builder(false).validation(false).build().unwrap();
    for value in 1..=520 {
        gpu.prepare::<Constant<'_>>(constant::Constants { value }).unwrap();
    }
    assert_eq!(census().count("Pipeline"), 512);
    let mut x = gpu.zeros(1).unwrap();
    gpu.frame()
        .run(1, Constant { x: &mut x }.specialize(constant::Constants { value: 1 }))
        .unwrap();
    gpu.trim().unwrap();
    assert_eq!((census().count("Pipeline"), x.item().unwrap()), (0, 1));
}

/// One of each kind of handle, with work on them in flight and more not yet submitted.
fn handles(gpu: &Context) -> Vec<Box<dyn Any>> {
    let (mut buffer, mut arena) = (gpu.zeros::<u32>(1).unwrap(), gpu.arena(256).unwrap());
    let mut texture = gpu.texture(TextureDesc::d1(Format::R32Uint, 1)).unwrap();
    let graph = gpu.record(|frame| {
        frame.clear(&mut texture, 1u32)?;
        frame.run(1, Count { x: &mut buffer, step: 1 })
    });
    let (graph, download) = (graph.unwrap(), buffer.download().unwrap());
    graph.replay(1).unwrap();
    arena.frame().zeros::<u32>(1).unwrap();
    vec![Box::new(buffer), Box::new(texture), Box::new(arena), Box::new(graph), Box::new(download)]
}

/// Drops the handles in one of their n! orders, which `order` picks.
fn drop_in_order(mut handles: Vec<Box<dyn Any>>, mut order: usize) {
    for left in (1..=handles.len()).rev() {
        assert_eq!(census().count("Device"), 1, "a handle keeps the device open");
        drop(handles.remove(order % left));
        order /= left;
    }
}

#[test]
fn handles_are_dropped_in_every_order() {
    let gpu = builder(false).idle_limit(0).build().unwrap();
    for order in 0..120 {
        drop_in_order(handles(&gpu), order);
        gpu.wait().unwrap();
        assert_eq!((gpu.holders(), census().count("Image")), (vec![], 0));
    }
    gpu.shutdown().unwrap();
    assert_closed();
}

#[test]
fn the_device_closes_with_the_last_handle_whichever_that_is() {
    // Each of these orders drops a different handle last.
    let orders = short_or_long(vec![0, 5, 28, 111, 314, 517], (0..720).collect());
    for order in orders {
        let gpu = open(false);
        let mut all = handles(&gpu);
        all.push(Box::new(gpu));
        drop_in_order(all, order);
        assert_closed();
    }
}

#[test]
fn short_graphs_share_their_descriptor_pools_and_the_last_one_frees_them() {
    let gpu = crate::support::gpu_with(|builder, quirks| {
        quirks.no_push_descriptors = true;
        crate::support::shim::install(builder, quirks)
    });
    let (mut x, pools) = (gpu.zeros::<u32>(1).unwrap(), || census().count("DescriptorPool"));
    let mut record = |step| {
        gpu.record(|frame| (0..4).try_for_each(|_| frame.run(1, Count { x: &mut x, step })))
            .unwrap()
    };
    let graphs: Vec<_> = (0..100).map(&mut record).collect();
    assert_eq!(pools(), 1);
    graphs.into_iter().skip(99).for_each(|graph| graph.replay(1).unwrap());
    assert_eq!(x.item().unwrap(), 99 * (27 + 9 + 3 + 1));
    gpu.trim().unwrap();
    assert_eq!(pools(), 0);
}
