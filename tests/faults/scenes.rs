//! Short programs that between them use each feature. Each checks its own results.

use vkarena::interop::HostPages;
use vkarena::{Area, Context, Error, Format, Frame, Grid, Pitch, Result, Slice, TextureDesc};

use crate::shaders::contract::{Blend, Fetch};
use crate::shaders::core::{Count, Mix, mix};
use crate::support::executor::block_on;
use crate::support::shim;

pub type Scene = fn(&Context) -> Result<()>;

pub const SCENES: &[(&str, Scene)] = &[
    ("transfers", transfers),
    ("frames", frames),
    ("batches", batches),
    ("texels", texels),
    ("textures", textures),
    ("graphs", graphs),
    ("moves", moves),
    ("streams", streams),
    ("a profile", profile),
    ("host import", host_import),
    ("shared memory", shared_memory),
];

/// If the call runs out of memory, this ends the injected fault and repeats the call. So a scene's
/// result is right only if the failed call had no effect, and lost no work of earlier calls.
pub fn again<T>(mut call: impl FnMut() -> Result<T>) -> Result<T> {
    match call() {
        Err(error @ Error::OutOfMemory { .. }) => {
            assert!(shim::heal().is_some(), "no fault explains this: {error}");
            call()
        }
        other => other,
    }
}

#[track_caller]
pub fn expect(slice: &Slice<u32>, expected: &[u32]) -> Result<()> {
    assert_eq!(again(|| slice.to_vec())?, expected);
    Ok(())
}

/// Staging, in several pieces; host memory, maps, downloads and a trim.
fn transfers(gpu: &Context) -> Result<()> {
    let mut x = again(|| gpu.upload(&[1u32; 3]))?;
    let mut host = again(|| gpu.host_buffer::<u32>(3))?;
    again(|| gpu.frame().copy(&x, &mut host))?;
    again(|| x.map_mut(|values| values[1] = 2))?;
    assert_eq!(again(|| x.download()?.wait())?, [1, 2, 1]);
    let large = again(|| gpu.upload(&vec![7u8; (2 << 20) + 1]))?;
    assert_eq!(again(|| large.view(2 << 20..)?.item())?, 7);
    drop(large);
    again(|| gpu.trim())?;
    expect(&host, &[1; 3])
}

/// Turns that are encoded, turns that are submitted again, and then their signal.
pub fn small_reads(gpu: &Context) -> Result<()> {
    let mut x = again(|| gpu.zeros::<u32>(1))?;
    for value in [1, 2, 1, 2, 3] {
        again(|| gpu.frame().fill(&mut x, value))?;
        expect(&x, &[value])?;
    }
    again(|| gpu.wait())
}

/// Both kinds of arena, a second chunk, a uniform block and an aligned copy.
fn frames(gpu: &Context) -> Result<()> {
    let (mut arena, frame) = (again(|| gpu.arena(1024))?, gpu.frame());
    let (fixed, from) = (arena.frame(), again(|| frame.upload(&[1, 2, 3]))?);
    let (mut to, mut far) = (again(|| fixed.zeros(4))?, again(|| frame.alloc(100_000))?);
    let params = mix::Params::new(10);
    again(|| frame.run(3, Mix { from: &from, to: &mut to.view_mut(1..)?, params }))?;
    again(|| frame.copy(&to, &mut *far.view_mut(..4)?))?;
    expect(&far.view(..4)?, &[0, 13, 12, 11])
}

/// Enough runs that batches fill and are submitted along the way, and their pools reused.
fn batches(gpu: &Context) -> Result<()> {
    let (mut x, mut expected) = (again(|| gpu.zeros::<u32>(1))?, 0u32);
    for step in 0..36 {
        again(|| gpu.frame().run(1, Count { x: &mut x, step }))?;
        expected = expected.wrapping_mul(3).wrapping_add(step);
        if step == 17 {
            again(|| gpu.wait())?;
        }
    }
    expect(&x, &[expected])
}

/// A view of texels, on an indirect grid.
fn texels(gpu: &Context) -> Result<()> {
    let (groups, mut to) = (again(|| gpu.upload(&[1u32; 3]))?, again(|| gpu.upload(&[2, 3]))?);
    let from = groups.texels(Format::R32Uint);
    again(|| gpu.frame().run(Grid::indirect(&groups), Fetch { from, to: &mut to }))?;
    expect(&to, &[7, 10])
}

fn textures(gpu: &Context) -> Result<()> {
    let (desc, frame) = (TextureDesc::d2(Format::R32Uint, [2, 1]), gpu.frame());
    let from = again(|| gpu.upload_texture(desc.with_levels(2), &[1u32, 2]))?;
    let mut to = again(|| frame.texture(desc))?;
    again(|| frame.clear(&mut to, 10u32))?;
    again(|| frame.run([2, 1], Blend { from: &from, to: &mut to }))?;
    assert_eq!(again(|| to.download::<u32>()?.wait())?, [31, 32]);
    Ok(())
}

/// A graph with uploaded data, a temporary slice and a temporary image.
fn graphs(gpu: &Context) -> Result<()> {
    let mut x = again(|| gpu.upload(&[1, 1]))?;
    let graph = again(|| {
        gpu.record(|frame| {
            let mut image = frame.texture(TextureDesc::d1(Format::R32Uint, 1))?;
            let (pitch, all) = (Pitch::packed(), Area::all());
            frame.copy_to_image(&*frame.upload(&[5u32])?, pitch, &mut image, all)?;
            frame.copy_from_image(&image, all, &mut x, pitch)?;
            frame.run(2, Count { x: &mut x, step: 1 })
        })
    })?;
    again(|| graph.replay(1))?;
    again(|| gpu.flush())?;
    again(|| graph.replay(1))?;
    drop(graph);
    expect(&x, &[16, 13])
}

/// A buffer, a temporary and a texture move, and a graph is encoded again for them.
fn moves(gpu: &Context) -> Result<()> {
    let (mut x, frame) = (again(|| gpu.upload(&[1, 2, 3]))?, gpu.frame());
    let texture = again(|| gpu.upload_texture(TextureDesc::d1(Format::R32Uint, 2), &[4u32, 5]))?;
    let temporary = again(|| frame.upload(&[6]))?;
    let mut fill =
        |frame: &Frame<'_>| (0..3).try_for_each(|_| frame.fill(&mut *x.view_mut(..1)?, 7));
    let graph = again(|| gpu.record(&mut fill))?;
    again(|| gpu.trim())?;
    again(|| graph.replay(1))?;
    assert_eq!(again(|| texture.to_vec::<u32>())?, [4, 5]);
    expect(&temporary, &[6])?;
    expect(&x, &[7, 2, 3])
}

/// Work that passes between two streams, and futures.
fn streams(gpu: &Context) -> Result<()> {
    let (other, mut x) = (again(|| gpu.stream())?, again(|| gpu.upload(&[1u32; 8]))?);
    again(|| other.frame().run(8, Count { x: &mut x, step: 1 }))?;
    again(|| block_on(gpu.ready()))?;
    again(|| gpu.frame().run(8, Count { x: &mut x, step: 2 }))?;
    assert_eq!(again(|| block_on(x.download()?))?, [14; 8]);
    again(|| other.frame().fill(&mut x, 5))?;
    again(|| block_on(other.finished()))?;
    expect(&x, &[5; 8])
}

/// The limit that `spills` needs.
pub const SPILL_LIMIT: u64 = 1 << 20;

/// Moves with no room for a second copy, so that they go through host memory.
pub fn spills(gpu: &Context) -> Result<()> {
    let (frame, values) = (gpu.frame(), Vec::from_iter(0..100_000));
    again(|| frame.nested().alloc::<u8>(880 << 10).map(drop))?;
    let mut temporary = again(|| frame.alloc(values.len()))?;
    again(|| temporary.write(&values))?;
    let texture = again(|| gpu.upload_texture(TextureDesc::d1(Format::R32Uint, 2), &[4u32, 5]))?;
    let _large = again(|| gpu.alloc::<u8>(400 << 10))?;
    assert_eq!(again(|| texture.to_vec::<u32>())?, [4, 5]);
    expect(&temporary, &values)
}

/// Timestamps, around work that is issued at once and work that is replayed.
fn profile(gpu: &Context) -> Result<()> {
    let mut x = again(|| gpu.alloc::<u32>(2))?;
    let graph = again(|| gpu.record(|frame| frame.fill(&mut *x.view_mut(1..)?, 2)))?;
    let report = again(|| {
        let profile = gpu.profile()?;
        gpu.frame().fill(&mut x, 1)?;
        graph.replay(1)?;
        profile.finish()
    })?;
    assert_eq!(report.activity().copies, 2);
    expect(&x, &[1, 2])
}

fn host_import(gpu: &Context) -> Result<()> {
    if !gpu.device().features.host_import {
        return Ok(());
    }
    let mut imported =
        again(|| gpu.import_host(HostPages::<u32>::zeroed(1)?).map_err(|it| it.error))?;
    again(|| gpu.frame().fill(&mut *imported.view_mut(1..2)?, 4))?;
    let mut kept = Some(imported);
    let pages = again(|| {
        kept.take().unwrap().into_inner().map_err(|refused| {
            kept = Some(refused.value);
            refused.error
        })
    })?;
    // The pages come back from a lost device too, whatever they hold by then.
    again(|| gpu.wait())?;
    assert_eq!(pages[..3], [0, 4, 0]);
    Ok(())
}

/// Export and import. The ownership transfers also take the path of custom commands.
fn shared_memory(gpu: &Context) -> Result<()> {
    #[cfg(unix)]
    if gpu.device().features.fd_memory {
        let (mut exported, fd, info) = again(|| gpu.export_buffer::<u32>(2))?;
        // SAFETY: they come from one export.
        let mut imported = again(|| unsafe { gpu.import_buffer::<u32>(&fd, &info) })?;
        again(|| gpu.frame().fill(&mut exported, 6))?;
        again(|| gpu.frame().hand_over(&mut exported))?;
        again(|| gpu.wait())?;
        again(|| gpu.frame().take_over(&mut imported))?;
        expect(&imported, &[6; 2])?;
    }
    Ok(())
}
