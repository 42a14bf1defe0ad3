//! A fill, a sum and a scan of one buffer, which may be larger than any allocation or binding.

use crate::job::{Job, Sampler};
use crate::row::Row;
use anyhow::{Context as _, Result, ensure};
use vkarena::{Buffer, Context, Slice, ops};

pub fn sampler(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (len, fills, scans) = (row.len, row.id.contains("fill"), row.id.contains("scan"));
    // Every element is 3 but the last, which is 10.
    let (mut x, out) = (gpu.alloc::<u32>(len)?, gpu.alloc(if scans { len } else { 1 })?);
    gpu.frame().fill(&mut x, 3)?;
    x.view_mut(len - 1..)?.write(&[10])?;
    let expected = if fills { 7 } else { (3 * (len - 1) + 10) as u32 };
    let last = |slice: &Slice<u32>| slice.view(slice.len() - 1..)?.item();
    let issue = move |gpu: &Context, buffers: &mut Option<[Buffer<u32>; 2]>, passes| {
        let [x, out] = buffers.as_mut().context("the buffers are gone")?;
        for frame in (0..passes).map(|_| gpu.frame()) {
            match (fills, scans) {
                (true, _) => frame.fill(x, 7)?,
                (_, true) => ops::inclusive_scan(&frame, x, out)?,
                _ => frame.copy(&*ops::sum(&frame, x)?, out)?,
            }
        }
        Ok(())
    };
    Ok(Job::new(gpu, row, Some([x, out]), issue).check(move |gpu, buffers| {
        let [x, out] = buffers.take().context("the buffers are gone")?;
        let found = last(if fills { &x } else { &out })?;
        ensure!(found == expected, "the last element is {found}, not {expected}");
        drop((x, out));
        gpu.trim()?;
        ensure!(gpu.memory().reserved == 0, "trim left {} bytes", gpu.memory().reserved);
        Ok(())
    }))
}
