//! Costs that fall on the host alone: allocating, and issuing a dispatch.

use super::kernels::Count;
use crate::job::{Job, Sampler, time};
use crate::row::{Lifetime, Row};
use anyhow::{Result, ensure};
use std::hint::black_box;
use vkarena::{Buffer, Context};

const TEMPORARIES_A_FRAME: usize = 1000;

fn small_buffers(gpu: &Context, count: usize) -> vkarena::Result<Vec<Buffer<u32>>> {
    (0..count).map(|_| gpu.alloc(64)).collect()
}

pub fn allocate(gpu: &Context, row: &Row, lifetime: Lifetime) -> Result<Sampler> {
    let live = match lifetime {
        Lifetime::Buffer { live_buffers } => small_buffers(gpu, live_buffers)?,
        _ => Vec::new(),
    };
    let (len, used) = (row.len, gpu.memory().used);
    let frames = move |gpu: &Context, frames, temporaries| {
        for _ in 0..frames {
            let frame = gpu.frame();
            for _ in 0..temporaries {
                black_box(&frame.alloc::<f32>(black_box(len))?);
            }
        }
        Ok(())
    };
    Ok(Job::new(gpu, row, live, move |gpu, _, repeat| match lifetime {
        Lifetime::Temporary => frames(gpu, repeat / TEMPORARIES_A_FRAME, TEMPORARIES_A_FRAME),
        Lifetime::Frame => frames(gpu, repeat, 1),
        Lifetime::Buffer { .. } => (0..repeat).try_for_each(|_| {
            black_box(&gpu.alloc::<f32>(black_box(len))?);
            Ok(())
        }),
    })
    .check(move |gpu, _| {
        let now = gpu.memory().used;
        ensure!(now == used, "{used} bytes were in use before, and {now} after");
        Ok(())
    }))
}

pub fn dispatch(gpu: &Context, row: &Row, temporaries: usize, live: usize) -> Result<Sampler> {
    let live = small_buffers(gpu, live)?;
    let (gpu, len, repeat) = (gpu.clone(), row.len, row.repeat);
    Ok(Sampler::new(move |checked| {
        black_box(&live);
        let frame = gpu.frame();
        let mut counters =
            (0..temporaries).map(|_| frame.zeros(len)).collect::<vkarena::Result<Vec<_>>>()?;
        let seconds = time(&gpu, || {
            for i in 0..repeat {
                // Each pass starts one further on. A short loop would be encoded only once, and so
                // could not be compared with a long one.
                let counter = &mut counters[(i + i / temporaries) % temporaries];
                frame.run(1, Count { counter })?;
            }
            Ok(())
        })?;
        if checked {
            for counter in counters.iter().step_by(temporaries.div_ceil(100)) {
                let (found, expected) = (counter.view(..1)?.item()?, repeat / temporaries);
                ensure!(found as usize == expected, "a count is {found}, not {expected}");
            }
        }
        Ok(seconds.host / repeat as f64)
    }))
}
