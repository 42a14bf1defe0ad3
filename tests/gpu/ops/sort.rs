use std::fmt::Debug;

use fastrand::Rng;
use vkarena::{Context, Pod, Result, ops, testing};

use super::sample::{Sample, edgy, many, noise};
use super::{BINDING, assert_same, cramped, lengths, native};
use crate::assert_fails;

fn check_keys<T: Sample>(gpu: &Context, mut keys: Vec<T>, skip: usize) -> Result<()> {
    let mut on_device = gpu.upload(&keys)?;
    ops::sort(&gpu.frame(), &mut *on_device.view_mut(skip..)?)?;
    keys[skip..].sort_by(T::order);
    assert_same(&on_device.to_vec()?, &keys, skip);
    Ok(())
}

fn keys<T: Sample>(gpu: &Context, lengths: &[usize]) -> Result<()> {
    // Noise holds NaNs of either sign, and subnormals.
    for (i, &len) in lengths.iter().enumerate() {
        check_keys(gpu, noise::<T>(len + i % 3, 1), i % 3)?;
    }
    check_keys(gpu, many(20_011, 2, edgy::<T>), 0)
}

#[test]
fn keys_sort_as_on_the_cpu_at_any_length_and_offset() -> Result<()> {
    // A sort works on 32-bit words, so it needs no 64-bit feature.
    let checks = [keys::<u32>, keys::<i32>, keys::<f32>, keys::<u64>, keys::<i64>, keys::<f64>];
    checks.iter().try_for_each(|check| check(native(), &lengths(&[1024, 2048, 4096, 8192])))
}

#[test]
fn keys_sort_when_the_subgroup_size_is_not_the_one_reported() -> Result<()> {
    keys::<f32>(cramped(), &lengths(&[1024, BINDING / 4 - 3]))?;
    keys::<i64>(cramped(), &[9001])
}

#[test]
fn keys_with_little_variety_sort() -> Result<()> {
    // A pass in which all keys have one digit is a copy. Later passes must work after it.
    let shapes: [fn(&mut Rng) -> u32; 6] = [
        |_| u32::MAX,
        |rng| rng.u32(..2),
        |rng| rng.u32(..) & 0x0101_0101,
        |rng| !rng.u32(..300),
        |rng| rng.u32(..) & 0xffff_00ff,
        |rng| rng.u32(..) | 0x00ff_ff00,
    ];
    for gpu in [native(), cramped()] {
        shapes.iter().try_for_each(|shape| check_keys(gpu, many(17_003, 3, shape), 0))?;
        check_keys(gpu, (0..17_003).rev().collect::<Vec<u32>>(), 0)?;
    }
    Ok(())
}

#[test]
fn a_sort_of_thousands_of_tiles_is_right() -> Result<()> {
    let gpu = native();
    let tile = 128 * gpu.device().limits.subgroup_size.clamp(8, 32) as usize;
    // An odd multiplier permutes the numbers below a power of two, so their order is known.
    let (len, frame) = (2048 * tile, gpu.frame());
    let mut keys = frame.alloc::<u32>(len + tile + 5)?;
    let step = ((1u64 << 32) / len as u64) as u32;
    ops::iota(&frame, 0, step.wrapping_mul(0x9e37_79b9), &mut *keys.view_mut(..len)?)?;
    frame.fill(&mut *keys.view_mut(len..)?, 0)?;
    ops::sort(&frame, &mut keys)?;
    let expected = |i: usize| i.saturating_sub(tile + 5) as u32 * step;
    assert_eq!(
        keys.to_vec()?.into_iter().enumerate().position(|(i, key)| key != expected(i)),
        None
    );
    Ok(())
}

#[test]
fn values_follow_keys_whose_high_bytes_agree() -> Result<()> {
    fn check<K: Sample>() -> Result<()> {
        let keys = many(9001, 8, |rng| K::of(rng.u8(..).into()));
        let mut expected: Vec<_> = (0..9001).map(|i| K::of(i.into())).collect();
        let (frame, mut values) = (native().frame(), native().upload(&expected)?);
        ops::sort_pairs(&frame, &mut *frame.upload(&keys)?, &mut values)?;
        expected.sort_by(|a, b| keys[a.real() as usize].order(&keys[b.real() as usize]));
        assert_same(&values.to_vec()?, &expected, "values");
        Ok(())
    }
    check::<u32>()?;
    check::<u64>()
}

fn pairs<K: Sample, V: Pod + Debug>(gpu: &Context, lengths: &[usize]) -> Result<()> {
    for (i, &len) in lengths.iter().enumerate() {
        // Few distinct keys, so that most have equals.
        let (choices, skip) = (many(100, 4, edgy::<K>), i % 2);
        let keys = many(len, 5, |rng| choices[rng.usize(..100)]);
        let values = noise::<V>(skip + len + 1, 6);
        let (mut device_keys, mut device_values) = (gpu.upload(&keys)?, gpu.upload(&values)?);
        ops::sort_pairs(
            &gpu.frame(),
            &mut device_keys,
            &mut *device_values.view_mut(skip..skip + len)?,
        )?;
        let mut order: Vec<usize> = (0..len).collect();
        order.sort_by(|&a, &b| keys[a].order(&keys[b]));
        let mut expected = values.clone();
        order.iter().enumerate().for_each(|(to, from)| expected[skip + to] = values[skip + from]);
        assert_same(
            &device_keys.to_vec()?,
            &order.iter().map(|&i| keys[i]).collect::<Vec<_>>(),
            "keys",
        );
        assert_same(&device_values.to_vec()?, &expected, "values");
    }
    Ok(())
}

#[test]
fn pairs_sort_stably() -> Result<()> {
    let lengths = lengths(&[1024, 4096]);
    pairs::<f32, u32>(native(), &lengths)?;
    pairs::<u64, u64>(native(), &lengths)?;
    pairs::<i32, u32>(cramped(), &lengths)
}

#[test]
fn pairs_sort_stably_when_whole_tiles_have_a_dispatch_of_their_own() -> Result<()> {
    let tile = 128 * native().device().limits.subgroup_size.clamp(8, 32) as usize;
    pairs::<u32, u32>(native(), &[256 * tile, 256 * tile + 1])
}

#[test]
fn a_group_that_finds_no_counts_for_a_tile_counts_it_itself() -> Result<()> {
    // With no polls, every group counts all tiles before its own. With few, or backwards, some do.
    let ways = [(0, false), (0, true), (1, false), (1, true), (256, true)];
    for (gpu, len) in [(native(), 30_011), (cramped(), 14_001)] {
        let keys = many(len, 9, |rng| rng.i32(..) & !0x0070_f0f0);
        let mut order: Vec<u32> = (0..len as u32).collect();
        let (frame, indices) = (gpu.frame(), order.clone());
        order.sort_by_key(|&i| keys[i as usize]);
        let sorted: Vec<i32> = order.iter().map(|&i| keys[i as usize]).collect();
        for (polls, backwards) in ways {
            let (mut keys, mut values) = (frame.upload(&keys)?, frame.upload(&indices)?);
            testing::sort_pairs_impatiently(&frame, (&mut keys, &mut values), polls, backwards)?;
            assert_same(&keys.to_vec()?, &sorted, (polls, backwards));
            assert_same(&values.to_vec()?, &order, (polls, backwards));
        }
    }
    Ok(())
}

#[test]
fn values_of_any_size_follow_their_keys() -> Result<()> {
    let lengths = [0, 1, 2, 5003];
    pairs::<u32, u8>(native(), &lengths)?;
    pairs::<u32, [u8; 3]>(native(), &lengths)?;
    pairs::<u32, [u16; 2]>(native(), &lengths)?;
    pairs::<u32, u64>(native(), &lengths)?;
    pairs::<f64, [u32; 3]>(native(), &lengths)
}

#[test]
fn a_sort_past_the_largest_binding_is_refused_and_changes_nothing() -> Result<()> {
    let (frame, keys) = (cramped().frame(), noise::<u32>(BINDING / 4 + 1, 7));
    let mut on_device = frame.upload(&keys)?;
    assert_fails!(ops::sort(&frame, &mut on_device), TooLarge);
    let mut values = frame.zeros::<[u32; 4]>(BINDING / 8)?;
    let refused = ops::sort_pairs(&frame, &mut *on_device.view_mut(..BINDING / 8)?, &mut values);
    assert_fails!(refused, TooLarge);
    assert_same(&on_device.to_vec()?, &keys, "keys");
    Ok(())
}
