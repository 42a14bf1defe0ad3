//! Indirect grids that are past the device's limits.

use test_kernels::tests::mapping::Linear;
use vkarena::runtime::{Argument, Program};
use vkarena::{Context, Grid, Result};

use crate::support;

/// Runs `Linear`, whose groups have 4 invocations, and returns how often each index was visited.
pub fn visits(gpu: &Context, groups: [u32; 3], len: usize) -> Result<Vec<u32>> {
    let (groups, mut visits) = (gpu.upload(&groups)?, gpu.zeros(len)?);
    gpu.frame().run(Grid::indirect(&groups), Linear { visits: &mut visits })?;
    visits.to_vec()
}

#[test]
fn seventy_thousand_groups_all_run() -> Result<()> {
    assert!(visits(&support::gpu(), [70_000, 1, 1], 280_000)?.iter().all(|&count| count == 1));
    Ok(())
}

#[test]
fn every_count_that_fits_the_device_is_folded_with_few_extra_groups() -> Result<()> {
    let gpu = support::gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.groups = [7, 5, 4]);
        builder
    });
    for count in (0..=141).chain([u32::MAX]) {
        let visits = visits(&gpu, [count, 1, 1], 4 * 150)?;
        let ran = visits.iter().take_while(|&&count| count == 1).count();
        assert!(visits[ran..].iter().all(|&count| count == 0), "{count}: {visits:?}");
        let wanted = count.min(140) as usize;
        let extra = if count <= 7 { 0 } else { wanted / 7 + 3 };
        assert!(
            (wanted..=wanted + extra).contains(&(ran / 4)),
            "{count} groups ran as {}",
            ran / 4
        );
    }
    // Only a 1-D grid is folded, and an empty one stays empty.
    assert_eq!(visits(&gpu, [20, 2, 1], 200)?.iter().sum::<u32>(), 4 * 7 * 2);
    assert_eq!(visits(&gpu, [20, 0, 1], 200)?.iter().sum::<u32>(), 0);
    Ok(())
}

#[test]
fn a_graph_folds_the_count_of_each_replay() -> Result<()> {
    let source = "#version 450
        #include <vkarena.glsl>
        buffer Y { uint y[]; };
        void main() { if (vka_index() < y[0]) atomicAdd(y[1], 1); }";
    let (gpu, program) = (support::gpu(), Program::from_glsl("count", source)?);
    let (mut groups, mut y) = (gpu.zeros(3)?, gpu.zeros::<u32>(2)?);
    let graph = gpu.record(|frame| {
        frame.run(Grid::indirect(&groups), program.bind([Argument::buffer_mut("y", &mut y)])?)
    })?;
    for count in [5, 65_535, 65_536, 131_071] {
        groups.write(&[count, 1, 1])?;
        y.write(&[count, 0])?;
        graph.replay(1)?;
        assert_eq!(y.to_vec()?, [count; 2]);
    }
    Ok(())
}
