//! Work on very many objects. `benches/host.rs` times the same at two sizes; here the results are
//! checked. Validation is off, since the layer itself is quadratic in some of these.

use vkarena::{Context, Format, TextureDesc};

use crate::frames::counted;
use crate::shaders::core::Count;
use crate::support::{Gpu, gpu_with};

const MANY: usize = 20_000;

fn gpu() -> Gpu {
    gpu_with(|builder, _| builder.validation(false).idle_limit(u64::MAX))
}

#[test]
fn a_trim_frees_idle_textures_of_very_many_sizes() {
    let gpu = gpu();
    for i in 0..MANY {
        gpu.texture(TextureDesc::d2(Format::R8Unorm, [1 + i % 200, 1 + i / 200])).unwrap();
    }
    gpu.trim().unwrap();
    assert_eq!(gpu.memory().reserved, 0);
}

#[test]
fn nested_frames_reuse_one_texture_beside_very_many_that_stay() {
    let (gpu, desc) = (gpu(), TextureDesc::d1(Format::R32Uint, 1));
    let frame = gpu.frame();
    (0..MANY).for_each(|_| _ = frame.texture(desc).unwrap());
    (0..MANY).for_each(|_| _ = frame.nested().texture(desc).unwrap());
    assert_eq!(gpu.memory().peak_used, 4 * (MANY as u64 + 1));
}

#[test]
fn an_arena_with_very_many_holes_passes_them_over_and_then_fills_them() {
    let gpu = gpu();
    let mut arena = gpu.arena(1024 * MANY as u64).unwrap();
    let frame = arena.frame();
    let hole = |_| {
        let nested = frame.nested();
        nested.alloc::<u8>(256).and_then(|_| frame.alloc::<u8>(256)).unwrap();
        nested
    };
    drop((0..MANY).map(hole).collect::<Vec<_>>());
    for bytes in [512, 256] {
        (0..MANY).for_each(|_| _ = frame.nested().alloc::<u8>(bytes).unwrap());
        (0..MANY).for_each(|_| _ = frame.alloc::<u8>(bytes).unwrap());
    }
    assert!(frame.alloc::<u8>(1).is_err(), "it is exactly full");
}

#[test]
fn two_threads_replay_graphs_over_very_many_buffers_each() {
    let work = |gpu: &Context, value: u32| {
        let mut buffers: Vec<_> = (0..MANY / 4).map(|_| gpu.alloc::<u32>(1).unwrap()).collect();
        let graph = gpu.record(|frame| buffers.iter_mut().try_for_each(|x| frame.fill(x, value)));
        (0..10).try_for_each(|_| graph.as_ref().unwrap().replay(1)).unwrap();
        assert!(buffers.iter().step_by(100).all(|x| x.item().unwrap() == value));
    };
    let gpu = &*gpu();
    std::thread::scope(|scope| (1..=2).for_each(|value| _ = scope.spawn(move || work(gpu, value))));
}

#[test]
fn very_many_graphs_of_any_length_replay_rightly() {
    let gpu = gpu();
    let mut x = gpu.zeros::<u32>(1).unwrap();
    let mut record = |step: u32| {
        let steps = 0..1 + step % 4;
        gpu.record(|frame| {
            steps.into_iter().try_for_each(|_| frame.run(1, Count { x: &mut x, step }))
        })
    };
    let graphs: Vec<_> = (0..2000).map(|step| record(step).unwrap()).collect();
    graphs.into_iter().for_each(|graph| graph.replay(1).unwrap());
    let steps = (0..2000).flat_map(|step| vec![step; 1 + step as usize % 4]);
    assert_eq!(x.item().unwrap(), counted(0, steps));
}
