use std::fmt::Debug;

use vkarena::{Context, Pod, Result, ops};

use super::sample::{Sample, many, noise};
use super::{BINDING, assert_same, cramped, lengths, native};
use crate::assert_fails;

fn gather<T: Pod + Debug>(gpu: &Context, lengths: &[usize]) -> Result<()> {
    for (i, &len) in lengths.iter().enumerate() {
        let (x, mut out, frame) = (noise::<T>(i * 37, 1), noise::<T>(len + 2, 2), gpu.frame());
        let wild = [x.len() as u32, u32::MAX, 1 << 30];
        let indices =
            many(len, 3, |rng| *wild.get(rng.usize(..30)).unwrap_or(&rng.u32(..=wild[0])));
        let mut outs = frame.upload(&out)?;
        let (xs, at) = (frame.upload(&x)?, frame.upload(&indices)?);
        ops::gather(&frame, &xs, &at, &mut *outs.view_mut(1..=len)?)?;
        for (out, &index) in out[1..].iter_mut().zip(&indices) {
            *out = *x.get(index as usize).unwrap_or(out);
        }
        assert_same(&outs.to_vec()?, &out, "gather");
    }
    Ok(())
}

#[test]
fn gather_takes_elements_of_any_size_and_skips_wild_indices() -> Result<()> {
    let lengths = lengths(&[1, 256]);
    gather::<u32>(native(), &lengths)?;
    gather::<u8>(native(), &lengths)?;
    gather::<[u16; 3]>(native(), &lengths)?;
    gather::<[u32; 3]>(cramped(), &[1, BINDING / 4 + 1])
}

fn scatter<T: Sample>(gpu: &Context, lengths: &[usize]) -> Result<()> {
    for &len in lengths {
        let room = len.min(9000);
        let (x, mut out, frame) = (noise::<T>(len, 4), noise::<T>(room + 1, 5), gpu.frame());
        let mut indices: Vec<u32> = (0..len as u32).map(|i| i + i / 9).collect();
        fastrand::Rng::with_seed(6).shuffle(&mut indices);
        let mut outs = frame.upload(&out)?;
        let (xs, at) = (frame.upload(&x)?, frame.upload(&indices)?);
        ops::scatter(&frame, &xs, &at, &mut *outs.view_mut(..room)?)?;
        let in_range = indices.iter().zip(x).filter(|(index, _)| (**index as usize) < room);
        in_range.for_each(|(&index, x)| out[index as usize] = x);
        assert_same(&outs.to_vec()?, &out, "scatter");
    }
    Ok(())
}

#[test]
fn scatter_matches_the_cpu_and_skips_wild_indices() -> Result<()> {
    scatter::<f32>(native(), &lengths(&[256]))?;
    scatter::<u64>(cramped(), &[3, BINDING / 4 + 1])
}

#[test]
fn scatter_stores_one_whole_value_where_an_index_repeats() -> Result<()> {
    let (x, frame) = (noise::<u64>(5000, 7), native().frame());
    let mut out = frame.zeros(1)?;
    ops::scatter(&frame, &*frame.upload(&x)?, &frame.zeros(5000)?, &mut out)?;
    assert!(x.contains(&out.item()?));
    Ok(())
}

fn select<T: Pod + Debug>(gpu: &Context, lengths: &[usize]) -> Result<()> {
    for &len in lengths {
        for (percent, room) in [(0, len), (30, len + 3), (100, len), (60, len / 3)] {
            let flags = many(len, 8, |rng| if rng.u8(..100) < percent { rng.u32(1..) } else { 0 });
            let (x, mut out, frame) = (noise::<T>(len, 9), noise::<T>(room + 1, 10), gpu.frame());
            let (xs, mut outs) = (frame.upload(&x)?, frame.upload(&out)?);
            let count =
                ops::select(&frame, &xs, &frame.upload(&flags)?, &mut *outs.view_mut(1..)?)?;
            let kept: Vec<T> = (0..len).filter(|&i| flags[i] != 0).map(|i| x[i]).collect();
            assert_eq!(count.item()? as usize, kept.len());
            out[1..].iter_mut().zip(kept).for_each(|(out, kept)| *out = kept);
            assert_same(&outs.to_vec()?, &out, percent);
        }
    }
    Ok(())
}

#[test]
fn select_keeps_order_counts_all_and_writes_only_what_fits() -> Result<()> {
    select::<u32>(native(), &lengths(&[8192]))?;
    select::<[u32; 3]>(native(), &[0, 1, 20_011])?;
    select::<u8>(cramped(), &[0, 1, 6, BINDING / 4 - 1])
}

#[test]
fn select_scans_the_counts_of_many_tiles() -> Result<()> {
    select::<u32>(native(), &[16 * 8192, 16 * 8192 + 1, 300_007])?;
    // The flags are past the largest binding, so they are counted in parts.
    let (len, frame) = (BINDING - 5, cramped().frame());
    let (x, flags) = (noise::<u8>(len, 11), many(len, 12, |rng| u32::from(rng.u8(..9) == 0)));
    let kept: Vec<u8> = (0..len).filter(|&i| flags[i] != 0).map(|i| x[i]).collect();
    let mut out = frame.alloc(kept.len())?;
    let count = ops::select(&frame, &*frame.upload(&x)?, &frame.upload(&flags)?, &mut out)?;
    assert_eq!(count.item()? as usize, kept.len());
    assert_same(&out.to_vec()?, &kept, "bytes");
    Ok(())
}

#[test]
fn indices_and_flags_of_the_wrong_length_are_refused() -> Result<()> {
    let frame = native().frame();
    let (x, short, mut out) = (frame.zeros::<u32>(3)?, frame.zeros(2)?, frame.upload(&[1, 2, 3])?);
    assert_fails!(
        ops::gather(&frame, &x, &short, &mut out),
        InvalidArgument,
        "`gather`",
        "2 and 3"
    );
    assert_fails!(
        ops::scatter(&frame, &x, &short, &mut out),
        InvalidArgument,
        "`scatter`",
        "3 and 2"
    );
    assert_fails!(
        ops::select(&frame, &x, &short, &mut out),
        InvalidArgument,
        "`select`",
        "3 and 2"
    );
    assert_eq!(out.to_vec()?, [1, 2, 3]);
    Ok(())
}
