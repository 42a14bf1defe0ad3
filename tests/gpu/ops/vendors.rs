//! What other vendors' drivers do to the operations, simulated.

use vkarena::{Result, ops};

use super::assert_same;
use super::sample::noise;
use crate::support::{self, shim};

/// The groups of all dispatches since the last call.
fn groups_run(gpu: &vkarena::Context) -> Result<u32> {
    gpu.wait()?;
    Ok(shim::take_trace().groups.iter().map(|[x, y, z]| x * y * z).sum())
}

#[test]
fn on_intel_the_sort_fits_its_groups_to_subgroups_of_8_or_16() -> Result<()> {
    type Narrow = fn(&mut vkarena::Limits);
    let widths: [(u32, Narrow); 2] =
        [(8, |limits| limits.subgroup_size = 8), (16, |limits| limits.subgroup_size = 16)];
    for (width, narrow) in widths {
        let gpu = support::gpu_with(|builder, quirks| {
            quirks.limits = Some(narrow);
            // The width is not the real device's, so no pipeline may rely on it.
            quirks.features = Some(|features| {
                (features.full_subgroups, features.subgroup_arithmetic) = (false, false);
                (features.subgroup_ballot, features.subgroup_shuffle) = (false, false);
            });
            shim::install(builder, quirks)
        });
        let mut keys = noise::<u32>(1 << 14, width.into());
        let mut on_device = gpu.upload(&keys)?;
        shim::start_trace();
        ops::sort(&gpu.frame(), &mut on_device)?;
        keys.sort_unstable();
        assert_same(&on_device.to_vec()?, &keys, width);
        // The last dispatch scatters. Each group is 8 subgroups, with 16 keys for each invocation.
        assert_eq!(shim::take_trace().groups.last(), Some(&[(1 << 14) / (8 * width * 16), 1, 1]));
    }
    Ok(())
}

#[test]
fn on_a_raspberry_pi_shared_memory_does_not_grow_with_the_input() -> Result<()> {
    // Its driver allocates shared memory for every group of a dispatch.
    let gpu = support::simulated(shim::Device {
        properties: Some(|properties, _| {
            properties.limits.max_compute_shared_memory_size = 16 << 10
        }),
        ..Default::default()
    });
    let (mut keys, frame) = (noise::<u32>(601 * 999, 1), gpu.frame());
    let (mut on_device, mut values) = (frame.upload(&keys)?, frame.alloc(keys.len())?);
    shim::start_trace();

    ops::transpose(&frame, &on_device, [601, 999], &mut values)?;
    assert!(groups_run(&gpu)? <= 64);
    let transposed: Vec<_> = (0..keys.len()).map(|i| keys[i % 601 * 999 + i / 601]).collect();
    assert_same(&values.to_vec()?, &transposed, "transpose");

    // Its other dispatches have little shared memory.
    let mut kept = frame.alloc(keys.len())?;
    ops::select(&frame, &values, &on_device, &mut kept)?;
    gpu.wait()?;
    assert_eq!(shim::take_trace().groups.last(), Some(&[64, 1, 1]));
    assert!(!keys.contains(&0));
    assert_same(&kept.to_vec()?, &transposed, "select");

    // One dispatch counts. Each of four passes then scatters the whole tiles, and the last one.
    ops::sort_pairs(&frame, &mut on_device, &mut values)?;
    assert!(groups_run(&gpu)? <= 64 + 4 * (64 + 1));
    let mut pairs: Vec<_> = keys.iter().copied().zip(transposed).collect();
    pairs.sort_by_key(|pair| pair.0);
    assert_same(&values.to_vec()?, &pairs.iter().map(|pair| pair.1).collect::<Vec<_>>(), "values");

    on_device.write(&keys)?;
    ops::sort(&frame, &mut on_device)?;
    assert!(groups_run(&gpu)? <= 64 + 4 * (64 + 1));
    keys.sort_unstable();
    assert_same(&on_device.to_vec()?, &keys, "keys");
    Ok(())
}
