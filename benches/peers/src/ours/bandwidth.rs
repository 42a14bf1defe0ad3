//! Work that is bound by the bus or by device memory.

use super::kernels::Axpy;
use crate::job::{Job, Sampler};
use crate::problem::{BLOCK, SCALE, check_axpy, check_same, random};
use crate::row::{Direction, Row};
use anyhow::Result;
use vkarena::{Buffer, Context, Frame, Slice};

pub fn ordinary(gpu: &Context, row: &Row, direction: Direction) -> Result<Sampler> {
    let data = random(row.len, 5);
    Ok(match direction {
        Direction::Up => {
            let state = (gpu.zeros(row.len)?, data);
            Job::new(gpu, row, state, |_, (buffer, data), _| Ok(buffer.write(data)?))
                .check(|_, (buffer, data)| check_same(&buffer.to_vec()?, data))
        }
        Direction::Down => {
            let state = (gpu.upload(&data)?, vec![0.0; row.len]);
            Job::new(gpu, row, state, |_, (buffer, into), _| Ok(buffer.read(into)?))
                .check(move |_, (_, into)| check_same(into, &data))
        }
    })
}

pub fn pinned(gpu: &Context, row: &Row, direction: Direction) -> Result<Sampler> {
    let data = random(row.len, 5);
    let (host, device) = (gpu.host_buffer(row.len)?, gpu.zeros(row.len)?);
    let mut state = if direction == Direction::Up { (host, device) } else { (device, host) };
    state.0.write(&data)?;
    Ok(Job::new(gpu, row, state, |gpu, (from, to), _| Ok(gpu.frame().copy(from, to)?))
        .check(move |_, (_, to)| to.map(|found| check_same(found, &data))?))
}

/// `len` floats that repeat [`BLOCK`].
pub fn tiled(gpu: &Context, len: usize) -> Result<Buffer<f32>> {
    let (frame, mut buffer) = (gpu.frame(), gpu.alloc(len)?);
    let block = frame.upload(&BLOCK)?;
    for start in (0..len).step_by(block.len()) {
        let count = block.len().min(len - start);
        frame.copy(&*block.view(..count)?, &mut *buffer.view_mut(start..start + count)?)?;
    }
    Ok(buffer)
}

pub fn copy(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (from, last) = (tiled(gpu, row.len)?, row.len - BLOCK.len());
    Ok(Job::new(gpu, row, gpu.zeros(row.len)?, move |gpu, to, passes| {
        Ok((0..passes).try_for_each(|_| gpu.frame().copy(&from, to))?)
    })
    .check(move |_, to| check_same(&to.view(last..)?.to_vec()?, &BLOCK)))
}

/// `y += SCALE * x`, for lengths that are multiples of four.
pub fn axpy_once(frame: &Frame<'_>, x: &Slice<f32>, y: &mut Slice<f32>) -> Result<()> {
    let (x, mut y) = (x.cast::<[f32; 4]>()?, y.cast_mut::<[f32; 4]>()?);
    Ok(frame.run(x.len(), Axpy { x: &x, y: &mut y, a: SCALE, n: x.len() as u32 })?)
}

pub fn axpy(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (len, passes) = (row.len, row.repeat);
    let state = (tiled(gpu, len)?, gpu.alloc::<f32>(len)?);
    Ok(Job::new(gpu, row, state, |gpu, (x, y), passes| {
        (0..passes).try_for_each(|_| axpy_once(&gpu.frame(), x, y))
    })
    .reset(|gpu, (x, y)| Ok(gpu.frame().copy(x, y)?))
    .check(move |_, (_, y)| check_axpy(&y.view(len - BLOCK.len()..)?.to_vec()?, passes)))
}
