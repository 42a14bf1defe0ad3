//! Work that is bound by the bus or by device memory.

use super::Raw;
use super::commands::Side;
use super::device::Gpu;
use super::objects::{Buffer, Memory, Pipeline, Pool};
use crate::job::{Job, Sampler};
use crate::problem::{BLOCK, GROUP, SCALE, check_axpy, check_same, random};
use crate::row::{Direction, Row};
use anyhow::Result;
use ash::vk;
use std::thread;

pub const AXPY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shared_axpy.spv"));
/// Floats in a slot of the staging ring. Each thread has two: 8 threads share 32 MiB.
const SLOT: usize = 1 << 19;

/// A `Vec` cut into one share a thread, each moved through that thread's slots.
struct Ring {
    host: Vec<f32>,
    device: Buffer,
    staging: Buffer,
    /// The copy of each slot-sized piece.
    copies: Vec<vk::CommandBuffer>,
    pieces_a_thread: usize,
    _pool: Pool,
}

pub fn ordinary(raw: &Raw, row: &Row, direction: Direction) -> Result<Sampler> {
    let (gpu, data) = (raw.gpu(), random(row.len, 5));
    let threads = thread::available_parallelism()?.get().min(8);
    let (pieces, staging) = (row.len / SLOT, Buffer::new(gpu, threads * SLOT * 8, Memory::Host)?);
    let pieces_a_thread = pieces.div_ceil(threads);
    let (host, device) = match direction {
        Direction::Up => (data.clone(), Buffer::new(gpu, row.len * 4, Memory::Device)?),
        Direction::Down => (vec![0.0; row.len], raw.upload(&data)?),
    };
    let mut pool = Pool::new(gpu, vk::CommandBufferUsageFlags::empty())?;
    let copy = |piece: usize| {
        let slot = piece / pieces_a_thread * 2 + piece % pieces_a_thread % 2;
        let (slot, place) = ((&staging, slot * SLOT * 4), (&device, piece * SLOT * 4));
        pool.record(|commands| match direction {
            Direction::Up => commands.copy(slot, place, SLOT * 4),
            Direction::Down => {
                commands.copy(place, slot, SLOT * 4);
                commands.barrier(Side::Copy, Side::Host);
            }
        })
    };
    let copies = (0..pieces).map(copy).collect::<Result<_>>()?;
    let ring = Ring { host, device, staging, copies, pieces_a_thread, _pool: pool };
    Ok(Job::new(raw, row, ring, move |raw, ring, _| ring.transfer(raw.gpu(), direction)).check(
        move |raw, ring| match direction {
            Direction::Up => check_same(&raw.read_end(&ring.device, data.len())?, &data),
            Direction::Down => check_same(&ring.host, &data),
        },
    ))
}

impl Ring {
    fn transfer(&mut self, gpu: &Gpu, direction: Direction) -> Result<()> {
        let shares = (self.host.chunks_mut(self.pieces_a_thread * SLOT))
            .zip(self.staging.floats().chunks_mut(2 * SLOT))
            .zip(self.copies.chunks(self.pieces_a_thread));
        thread::scope(|scope| {
            let threads: Vec<_> = shares
                .map(|((host, slots), copies)| {
                    scope.spawn(move || match direction {
                        Direction::Up => send(gpu, host, slots, copies),
                        Direction::Down => fetch(gpu, host, slots, copies),
                    })
                })
                .collect();
            threads.into_iter().try_for_each(|it| it.join().expect("a copy thread panicked"))
        })
    }
}

fn send(gpu: &Gpu, host: &[f32], slots: &mut [f32], copies: &[vk::CommandBuffer]) -> Result<()> {
    let mut submits = [0; 2];
    for (i, piece) in host.chunks(SLOT).enumerate() {
        gpu.wait_for(submits[i % 2])?;
        copy_past_the_cache(piece, &mut slots[i % 2 * SLOT..][..SLOT]);
        submits[i % 2] = gpu.submit(&copies[i..=i])?;
    }
    gpu.wait_for(submits[0].max(submits[1]))
}

fn fetch(gpu: &Gpu, host: &mut [f32], slots: &[f32], copies: &[vk::CommandBuffer]) -> Result<()> {
    let mut next = gpu.submit(&copies[..1])?;
    for (i, piece) in host.chunks_mut(SLOT).enumerate() {
        let current = next;
        if let Some(&copy) = copies.get(i + 1) {
            next = gpu.submit(&[copy])?;
        }
        gpu.wait_for(current)?;
        copy_past_the_cache(&slots[i % 2 * SLOT..][..SLOT], piece);
    }
    Ok(())
}

#[cfg(target_arch = "x86_64")]
fn copy_past_the_cache(from: &[f32], to: &mut [f32]) {
    use std::arch::x86_64::{
        __m128, _MM_HINT_T1, _mm_loadu_ps, _mm_prefetch, _mm_sfence, _mm_stream_ps,
    };
    let (head, body, tail) = bytemuck::pod_align_to_mut::<f32, [__m128; 4]>(to);
    head.copy_from_slice(&from[..head.len()]);
    tail.copy_from_slice(&from[head.len() + body.len() * 16..]);
    for (to, from) in body.iter_mut().zip(from[head.len()..].chunks_exact(16)) {
        // SAFETY: both hold sixteen floats, `to` is aligned, a prefetch never faults, and the fence
        // follows.
        unsafe {
            _mm_prefetch::<_MM_HINT_T1>(from.as_ptr().wrapping_add(1024).cast());
            for (to, from) in to.iter_mut().zip(from.chunks_exact(4)) {
                _mm_stream_ps((&raw mut *to).cast(), _mm_loadu_ps(from.as_ptr()));
            }
        }
    }
    // SAFETY: every x86-64 has SSE.
    unsafe { _mm_sfence() };
}

#[cfg(not(target_arch = "x86_64"))]
fn copy_past_the_cache(from: &[f32], to: &mut [f32]) {
    to.copy_from_slice(from);
}

pub fn pinned(raw: &Raw, row: &Row, direction: Direction) -> Result<Sampler> {
    let (data, bytes) = (random(row.len, 5), row.len * 4);
    let [host, device] = [Memory::Host, Memory::Device].map(|it| Buffer::new(raw.gpu(), bytes, it));
    let state = if direction == Direction::Up { (host?, device?) } else { (device?, host?) };
    raw.write(&state.0, &data)?;
    Ok(Job::new(raw, row, state, move |raw, (from, to), _| raw.copy((from, 0), (to, 0), bytes))
        .check(move |raw, (_, to)| check_same(&raw.read_end(to, data.len())?, &data)))
}

/// A buffer that repeats [`BLOCK`].
fn tiled(raw: &Raw, bytes: usize) -> Result<Buffer> {
    let (block, buffer) = (raw.upload(&BLOCK)?, Buffer::new(raw.gpu(), bytes, Memory::Device)?);
    for start in (0..bytes).step_by(block.bytes) {
        raw.copy((&block, 0), (&buffer, start), block.bytes)?;
    }
    Ok(buffer)
}

/// With `vkCmdCopyBuffer`.
pub fn copy(raw: &Raw, row: &Row) -> Result<Sampler> {
    let (from, bytes) = (tiled(raw, row.len * 4)?, row.len * 4);
    let to = Buffer::new(raw.gpu(), bytes, Memory::Device)?;
    Ok(Job::new(raw, row, to, move |raw, to, passes| {
        (0..passes).try_for_each(|_| raw.copy((&from, 0), (to, 0), bytes))
    })
    .check(|raw, to| check_same(&raw.read_end(to, BLOCK.len())?, &BLOCK)))
}

pub fn axpy(raw: &Raw, row: &Row) -> Result<Sampler> {
    let (gpu, bytes, quads, passes) = (raw.gpu(), row.len * 4, row.len / 4, row.repeat);
    let array = || Buffer::new(gpu, bytes, Memory::Device);
    let state = (Pipeline::new(gpu, AXPY, 2)?, tiled(raw, bytes)?, array()?);
    Ok(Job::new(raw, row, state, move |raw, (pipeline, x, y), passes| {
        raw.finish(Side::Shader, |commands| {
            commands.bind(pipeline, &[x, y], &[SCALE.to_bits(), quads as u32]);
            for _ in 0..passes {
                commands.barrier(Side::Shader, Side::Shader);
                commands.dispatch(quads.div_ceil(GROUP));
            }
        })
    })
    .reset(move |raw, (_, x, y)| raw.copy((x, 0), (y, 0), bytes))
    .check(move |raw, (_, _, y)| check_axpy(&raw.read_end(y, BLOCK.len())?, passes)))
}
