//! A texture is one thing, and its memory keeps the contract.

use vkarena::{Address, Format, HolderKind, TextureDesc};

use crate::assert_fails;
use crate::shaders::textures::SamplePlane;
use crate::support::{gpu, gpu_with, on_every_path};

#[test]
fn five_thousand_textures_live_at_once_and_leave_nothing_behind() {
    let gpu = gpu();
    let (at, mut seen) =
        (gpu.upload(&[[0.5f32; 4]]).unwrap(), gpu.zeros::<[f32; 4]>(5000).unwrap());
    let desc = |i: usize| {
        TextureDesc::d2(Format::R32Float, [1, 1])
            .with_address([Address::Clamp, Address::Mirror][i % 2])
    };
    let textures: Vec<_> =
        (0..5000).map(|i| gpu.upload_texture(desc(i), &[i as f32]).unwrap()).collect();
    for (i, source) in textures.iter().enumerate() {
        gpu.frame()
            .run(1, SamplePlane { source, at: &at, seen: &mut seen.view_mut(i..=i).unwrap() })
            .unwrap();
    }
    assert!(seen.to_vec().unwrap().iter().map(|texel| texel[0] as usize).eq(0..5000));
    let holder =
        gpu.holders().into_iter().find(|holder| holder.kind == HolderKind::Texture).unwrap();
    assert_eq!((holder.count, holder.bytes), (5000, 20_000));
    assert!(gpu.memory().driver_allocations < 20);
    drop((textures, at, seen));
    gpu.trim().unwrap();
    assert_eq!(gpu.memory().reserved, 0);
}

#[test]
fn a_frames_textures_cost_no_driver_allocation_after_the_first_even_with_no_idle_memory() {
    let gpu = gpu_with(|builder, _| builder.idle_limit(0));
    let desc = TextureDesc::d2(Format::R32Uint, [512, 300]);
    let allocations = (0..10u32).map(|turn| {
        let frame = gpu.frame();
        let (mut a, mut b) = (frame.texture(desc).unwrap(), frame.texture(desc).unwrap());
        for _ in 0..2 {
            frame.nested().texture(TextureDesc::d1(Format::R8Unorm, 9)).unwrap();
            frame.nested().texture(desc.with_levels(2)).unwrap();
        }
        a.write(&vec![turn; 512 * 300]).unwrap();
        b.write(&vec![turn + 1; 512 * 300]).unwrap();
        assert!(a.to_vec::<u32>().unwrap() == vec![turn; 512 * 300]);
        drop(frame);
        assert_eq!(gpu.memory().used, 0);
        gpu.memory().driver_allocations
    });
    let allocations: Vec<_> = allocations.collect();
    assert_eq!(allocations[1..], [allocations[0]; 9]);
}

#[test]
fn ever_new_sizes_stay_within_the_idle_limit() {
    let gpu = gpu_with(|builder, _| builder.idle_limit(4 << 20));
    let desc = |i: usize| TextureDesc::d2(Format::Rgba8Unorm, [400 + i, 400]);
    let outer = gpu.frame();
    for i in 0..100 {
        gpu.texture(desc(i)).unwrap();
        gpu.frame().texture(desc(100 + i)).unwrap();
        outer.nested().texture(desc(200 + i)).unwrap();
        gpu.wait().unwrap();
    }
    assert!(gpu.memory().peak_reserved < 32 << 20, "{:?}", gpu.memory());
}

#[test]
fn a_reused_texture_is_zero_while_the_device_still_works_on_its_last_owner() {
    on_every_path(|gpu| {
        let desc = TextureDesc::d2(Format::R32Uint, [70, 70]).with_levels(2);
        for _ in 0..5 {
            gpu.frame().clear(&mut gpu.texture(desc).unwrap(), 9u32).unwrap();
            let texture = gpu.upload_texture(desc, &[1u32; 4900]).unwrap();
            assert_eq!(texture.level(1).unwrap().to_vec::<u32>().unwrap(), [0; 1225]);
        }
    });
}

#[test]
fn textures_count_against_the_limit_and_are_named_when_it_is_reached() {
    let gpu = gpu_with(|builder, _| builder.memory_limit(16 << 20));
    let desc = TextureDesc::d2(Format::R32Float, [1024, 1024]);
    let (held, line) = ([0; 3].map(|_| gpu.texture(desc).unwrap()), line!());
    assert_fails!(
        gpu.texture(desc),
        OutOfMemory,
        "12.0 MiB    3 textures",
        format!("{}:{line}", file!())
    );
    assert!(held[2].to_vec::<f32>().unwrap().iter().all(|&texel| texel == 0.0));
    drop(held);
    gpu.alloc::<u8>(15 << 20).unwrap();
    assert!(gpu.memory().peak_reserved <= 16 << 20);
}
