//! No GLSL kernel crashes the process, whatever its arguments. Without the clamps, the tests of wild
//! indices end in a segmentation fault on lavapipe.

use vkarena::runtime::Program;
use vkarena::{Format, Grid, Result, TextureDesc};

use crate::shaders::wild::{self, folded, indices, large, resources};
use crate::{assert_fails, support};

const WILD: [i32; 14] =
    [0, 1, 2, 3, 5, 7, 1000, 1 << 20, 1 << 28, (1 << 30) + 1, i32::MAX, i32::MIN, -1, -100_000];
const ONE_GROUP_EACH: [usize; 3] = [WILD.len(), 1, 1];

#[test]
fn a_wild_index_reaches_the_last_element() -> Result<()> {
    let gpu = support::gpu();
    let (given, mut seen) = (gpu.upload(&WILD)?, gpu.zeros(WILD.len())?);
    let parts = gpu.upload(&[0, 1, 2].map(indices::Parts::new))?;
    let parts = [parts.view(0..1)?, parts.view(1..2)?, parts.view(2..3)?];
    for sized in [1, 5, 600] {
        let kernel = wild::Indices {
            indices: &given,
            seen: &mut seen,
            parts: [&parts[0], &parts[1], &parts[2]],
            pushed: [0, 1, 2, 3],
            pushed_vector: [0, 1, 2],
        };
        gpu.frame()
            .run(Grid::groups(ONE_GROUP_EACH), kernel.specialize(indices::Constants { sized }))?;
        for (index, seen) in WILD.into_iter().zip(seen.to_vec()?) {
            let at = |len: u32| (index as u32).min(len - 1);
            let if_last = |len, then, otherwise| if at(len) == len - 1 { then } else { otherwise };
            let expected = [
                at(6),
                at(sized as u32),
                3 * at(2) + at(3),
                if_last(3, 8, 0),
                at(4),
                at(7),
                at(5),
                at(4),
                at(3),
                at(4),
                2 * at(3) + at(2),
                at(3),
                if_last(4, 103, 3),
                if_last(4, 100, 3),
                if_last(6, 100, 5),
                ONE_GROUP_EACH[at(3) as usize] as u32,
            ];
            assert_eq!(seen, expected, "index {index}");
        }
    }
    Ok(())
}

#[test]
fn a_wild_index_that_is_a_constant_does_no_harm() -> Result<()> {
    let gpu = support::gpu();
    for at in WILD {
        let mut seen = gpu.zeros(4)?;
        gpu.frame()
            .run(1, wild::Folded { seen: &mut seen }.specialize(folded::Constants { at }))?;
        assert_eq!(seen.to_vec()?[3], 1);
    }
    Ok(())
}

#[test]
fn a_wild_place_in_a_buffer_or_an_image_harms_nothing_else() -> Result<()> {
    let gpu = support::gpu();
    let (given, mut seen) = (gpu.upload(&WILD)?, gpu.zeros(8 * WILD.len())?);
    let (before, mut target, after) = (gpu.zeros::<u32>(64)?, gpu.zeros(8)?, gpu.zeros::<u32>(64)?);
    let plane = TextureDesc::d2(Format::Rgba8Unorm, [4, 4]).with_levels(2);
    let (planes, layers) = (gpu.texture(plane)?, gpu.texture(plane.with_layers(2))?);
    let image = || gpu.texture(TextureDesc::d2(Format::R32Uint, [4, 4]));
    let kernel = wild::Resources {
        indices: &given,
        target: &mut target,
        seen: &mut seen,
        table: resources::Table::default(),
        planes: [&planes, &planes],
        layers: &layers,
        texels: before.texels(Format::R32Float),
        images: [&mut *image()?, &mut *image()?],
    };
    gpu.frame().run(Grid::groups(ONE_GROUP_EACH), kernel)?;
    assert_eq!([before.to_vec()?, after.to_vec()?], [[0; 64]; 2]);
    assert_eq!(given.to_vec()?, WILD);
    Ok(())
}

#[test]
fn division_of_32_bit_integers_is_defined_on_a_device_with_no_other_widths() -> Result<()> {
    let gpu = support::gpu();
    let pairs = [i32::MIN, i32::MAX, -100, 0].map(|a| [-1, 0, 7].map(|b| [a, b])).concat();
    let (given, mut results) = (gpu.upload(&pairs)?, gpu.zeros(pairs.len())?);
    gpu.frame().run(pairs.len(), wild::Division32 { pairs: &given, results: &mut results })?;
    for ([a, b], results) in pairs.into_iter().zip(results.to_vec()?) {
        let b = if b == 0 { 1 } else { b };
        let unsigned = [a as u32 / b as u32, a as u32 % b as u32].map(|it| it as i32);
        assert_eq!(results, [a.wrapping_div(b), unsigned[0], unsigned[1]], "{a} / {b}");
    }
    Ok(())
}

#[test]
fn signed_division_wraps_and_a_zero_divisor_counts_as_one() -> Result<()> {
    let gpu = support::gpu();
    let dividends = [i64::MIN, i64::MAX, 100 << 56, -100 << 56, 0];
    let pairs = dividends.map(|a| [-1, 0, 1, 7, -7].map(|b| [a, b])).concat();
    let (given, mut results) = (gpu.upload(&pairs)?, gpu.zeros(pairs.len())?);
    let ran = gpu.frame().run(pairs.len(), wild::Division { pairs: &given, results: &mut results });
    let has = gpu.device().features;
    if support::if_supported(&gpu, has.i8 && has.i16 && has.i64, ran).is_none() {
        return Ok(());
    }
    for ([a, b], results) in pairs.into_iter().zip(results.to_vec()?) {
        let b = if b == 0 { 1 } else { b };
        let int = (a >> 32) as i32;
        let expected = [
            a.wrapping_div(b),
            int.wrapping_div(b as i32).into(),
            ((a >> 48) as i16).wrapping_div(b as i16).into(),
            ((a >> 56) as i8).wrapping_div(b as i8).into(),
            int.wrapping_div(b as i32).into(),
            int.wrapping_neg().into(),
        ];
        assert_eq!(results[..6], expected, "{a} / {b}");
        let unsigned = [0, 32, 48, 56].map(|shift| {
            let (a, b) = (a as u64 >> shift, b as u64 & u64::MAX >> shift);
            (a / b + a % b) as i64
        });
        assert_eq!(results[10..14], unsigned, "{a} / {b}, unsigned");
        assert_eq!(results[16], unsigned[1], "{a} / {b}, in an unsigned vector");
        // GLSL leaves the remainder of negative numbers undefined.
        if a >= 0 && b > 0 {
            assert_eq!(results[6..10], [0, 32, 48, 56].map(|shift| (a >> shift) % b), "{a} % {b}");
        }
    }
    Ok(())
}

#[test]
fn a_specialized_size_of_zero_or_past_a_limit_is_refused() {
    let gpu = support::gpu();
    let limits = &gpu.device().limits;
    let fine = large::Constants::default();
    let cases = [
        (large::Constants { local_size_x: 0, ..fine }, "local_size_x is 0"),
        (large::Constants { local_size_x: limits.group_size[0] + 1, ..fine }, "group"),
        (large::Constants { local: 0, ..fine }, "is 0"),
        (large::Constants { shared: -1, ..fine }, "is -1"),
        (large::Constants { shared: limits.shared_bytes as i32 / 4 + 1, ..fine }, "shared"),
        (large::Constants { local: 1 << 20, ..fine }, "variables"),
        (large::Constants { local: i32::MAX, ..fine }, "variables"),
    ];
    let mut seen = gpu.zeros(1).unwrap();
    for (constants, reason) in cases {
        let kernel = wild::Large { seen: &mut seen }.specialize(constants);
        let error = gpu.frame().run(1, kernel).unwrap_err().to_string();
        assert!(error.contains("Large") && error.contains(reason), "{error}");
    }
}

fn run_large(gpu: &vkarena::Context, sizes: large::Constants) -> Result<()> {
    let mut seen = gpu.upload(&vec![u32::MAX; sizes.local_size_x as usize])?;
    gpu.frame().run(seen.len(), wild::Large { seen: &mut seen }.specialize(sizes))?;
    let last = (sizes.local - 1 + sizes.shared - 1) as u32;
    assert!(seen.to_vec()?.into_iter().eq(last..last + sizes.local_size_x));
    Ok(())
}

#[test]
fn the_largest_group_runs_with_all_the_shared_memory() -> Result<()> {
    let gpu = support::gpu();
    let limits = &gpu.device().limits;
    let local_size_x = limits.group_size[0].min(limits.group_invocations);
    run_large(
        &gpu,
        large::Constants { local_size_x, local: 16, shared: limits.shared_bytes as i32 / 4 },
    )
}

/// Vulkan promises no amount of local memory, so a driver may refuse what the library lets through.
#[test]
fn the_largest_local_array_that_is_accepted_runs_or_is_refused_by_name() -> Result<()> {
    let gpu = support::gpu();
    let largest = large::Constants { local_size_x: 64, local: 16_384, shared: 16 };
    let over = large::Constants { local: largest.local + 1, ..largest };
    assert_fails!(gpu.prepare::<wild::Large<'_>>(over), TooLarge, "65540");
    if let refused @ Err(_) = run_large(&gpu, largest) {
        assert_fails!(refused, Unsupported, "could not compile kernel", "smaller local arrays");
    }
    run_large(&gpu, large::Constants { local: 1024, ..largest })
}

#[test]
fn glsl_cannot_hide_invalid_code_from_the_validator() {
    let source = "#version 450
        #extension GL_KHR_memory_scope_semantics : require
        shared uint s;
        void main() {
        #ifndef main
            atomicAdd(s, 1, 99, 0, 0);
        #endif
        }";
    assert_fails!(Program::from_glsl("hidden", source), InvalidArgument, "hidden", "macro");
}
