//! What the library's calls cost the host. `scripts/bench` times the device, beside the peers.

use divan::{Bencher, black_box};
use test_kernels::examples as kernels;
use vkarena::{Buffer, Context, Format, Frame, Slice, TextureDesc};

fn main() {
    divan::main();
}

fn gpu() -> Context {
    Context::new().unwrap()
}

fn small_buffers(gpu: &Context, count: usize) -> Vec<Buffer<f32>> {
    (0..count).map(|_| gpu.alloc(64).unwrap()).collect()
}

fn axpy(frame: &Frame<'_>, x: &Slice<f32>, y: &mut Slice<f32>) -> vkarena::Result<()> {
    frame.run(64, kernels::Axpy { x, y, a: 0.0, n: 64 })
}

/// A frame that is opened, takes this many temporaries, and is dropped.
#[divan::bench(args = [0, 1, 1000])]
fn frame(bencher: Bencher, temporaries: usize) {
    let gpu = gpu();
    let work = || {
        let frame = gpu.frame();
        for _ in 0..temporaries {
            black_box(&frame.alloc::<f32>(black_box(256)).unwrap());
        }
    };
    work();
    bencher.bench_local(work);
}

#[divan::bench]
fn nested_frame_with_a_temporary(bencher: Bencher) {
    let gpu = gpu();
    let mut arena = gpu.arena(1 << 20).unwrap();
    let frame = arena.frame();
    bencher.bench_local(|| frame.nested().alloc::<f32>(black_box(256)).unwrap().len());
}

#[divan::bench(args = [0, 100_000])]
fn buffer_made_and_dropped(bencher: Bencher, live: usize) {
    let gpu = gpu();
    let _live = small_buffers(&gpu, live);
    let work = || drop(black_box(gpu.alloc::<f32>(black_box(120_000)).unwrap()));
    work();
    bencher.bench_local(work);
}

#[divan::bench]
fn temporary_texture(bencher: Bencher) {
    let (gpu, desc) = (gpu(), TextureDesc::d2(Format::R32Float, [300, 200]));
    let work = || gpu.frame().texture(black_box(desc)).unwrap().desc();
    work();
    bencher.bench_local(work);
}

#[divan::bench]
fn view(bencher: Bencher) {
    let buffer = gpu().alloc::<f32>(1000).unwrap();
    bencher.bench_local(|| black_box(&buffer).view(black_box(100..200)).unwrap().len());
}

/// The device is idle at the start of a sample, so that the host need not wait for it.
#[divan::bench(sample_size = 64)]
fn dispatch(bencher: Bencher) {
    let gpu = gpu();
    let (x, mut y) = (gpu.zeros(64).unwrap(), gpu.zeros(64).unwrap());
    let mut work = || axpy(&gpu.frame(), &x, &mut y).unwrap();
    work();
    bencher.with_inputs(|| gpu.wait().unwrap()).bench_local_values(|()| work());
}

/// A chain of this many steps, each with a temporary of its own.
#[divan::bench(args = [1, 100])]
fn record(bencher: Bencher, steps: usize) {
    let gpu = gpu();
    let mut y = gpu.zeros(64).unwrap();
    let mut step = |frame: &Frame<'_>| axpy(frame, &frame.zeros(64)?, &mut y);
    bencher.bench_local(|| gpu.record(|frame| (0..steps).try_for_each(|_| step(frame))).unwrap());
}

#[divan::bench]
fn memory_statistics(bencher: Bencher) {
    let gpu = gpu();
    let _live = small_buffers(&gpu, 1000);
    bencher.bench_local(|| gpu.memory());
}

/// Each of these does N things beside N others. Ten times N should take about ten times as long.
#[divan::bench_group(sample_count = 3, sample_size = 1)]
mod scaling {
    use super::*;

    const SIZES: [usize; 2] = [2000, 20_000];

    #[divan::bench(args = SIZES)]
    fn trim_of_idle_texture_sizes(bencher: Bencher, n: usize) {
        let gpu = Context::builder().idle_limit(u64::MAX).build().unwrap();
        let desc = |i| TextureDesc::d2(Format::R8Unorm, [1 + i % 200, 1 + i / 200]);
        let make_idle = || {
            (0..n).for_each(|i| _ = gpu.texture(desc(i)).unwrap());
            gpu.wait().unwrap();
        };
        bencher.with_inputs(make_idle).bench_local_values(|()| gpu.trim().unwrap());
    }

    #[divan::bench(args = SIZES)]
    fn nested_frames_beside_textures(bencher: Bencher, n: usize) {
        let (gpu, desc) = (gpu(), TextureDesc::d1(Format::R32Uint, 1));
        let frame = gpu.frame();
        (0..n).for_each(|_| _ = frame.texture(desc).unwrap());
        bencher.bench_local(|| (0..n).for_each(|_| _ = frame.nested().texture(desc).unwrap()));
    }

    #[divan::bench(args = SIZES)]
    fn temporaries_past_holes(bencher: Bencher, n: usize) {
        let gpu = gpu();
        let mut arena = gpu.arena(1024 * n as u64).unwrap();
        bencher.bench_local(|| {
            let frame = arena.frame();
            let hole = |_| {
                let nested = frame.nested();
                nested.alloc::<u8>(256).and_then(|_| frame.alloc::<u8>(256)).unwrap();
                nested
            };
            drop((0..n).map(hole).collect::<Vec<_>>());
            (0..n).for_each(|_| _ = frame.nested().alloc::<u8>(512).unwrap());
        });
    }

    #[divan::bench(args = SIZES)]
    fn replays_beside_a_disjoint_graph(bencher: Bencher, n: usize) {
        let gpu = gpu();
        let graphs = [0.0, 1.0].map(|value| {
            let mut buffers = small_buffers(&gpu, n);
            gpu.record(|frame| buffers.iter_mut().try_for_each(|x| frame.fill(x, value))).unwrap()
        });
        bencher.bench_local(|| {
            std::thread::scope(|scope| {
                graphs.iter().for_each(|graph| _ = scope.spawn(|| graph.replay(3).unwrap()));
            });
            gpu.wait().unwrap();
        });
    }
}
