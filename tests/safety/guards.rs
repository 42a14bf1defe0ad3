//! The library's own guards, on simulated drivers that need them. Each simulated fault is first
//! shown to do harm under a driver name that the library trusts.

use ash::{ext, vk};
use test_kernels::tests::wild::{self, sized};
use vkarena::{Context, Result};

use crate::glsl;
use crate::planted::{FIRST_CLAMPED, KINDS, Kind, Scene};
use crate::support::{self, Gpu, if_supported, shim};

const MOLTENVK: vk::DriverId = vk::DriverId::MOLTENVK;
const TRUSTED: vk::DriverId = vk::DriverId::MESA_LLVMPIPE;

/// A driver that checks no access against its binding. The shim widens each binding to the end of
/// its buffer, so the true lengths are written into the kernels.
fn without_bounds_checks(driver: vk::DriverId) -> Gpu {
    shim::simulate(shim::Device {
        driver_id: Some(driver),
        ignores_binding_ranges: true,
        ..Default::default()
    });
    support::gpu_with(|builder, quirks| {
        quirks.lengths_fail_from = Some(0);
        shim::install(builder, quirks)
    })
}

/// Makes each of these kinds of access in range and out of it.
fn assert_guarded(gpu: &Context, kinds: impl Iterator<Item = usize>) -> Result<()> {
    let mut scene = Scene::new(gpu)?;
    for number in kinds {
        let end = KINDS[number].end;
        let strays = [end, end + 1, 63, 1 << 28, (1 << 30) + 1, i32::MAX - 1, i32::MIN, -2];
        let cases = strays
            .map(|i| (i, 0))
            .into_iter()
            .chain([0, end - 1].map(|i| (i, Kind::value(number))));
        for (i, expected) in cases {
            for run in [Scene::run, Scene::run_program] {
                run(&mut scene, &gpu.frame(), number, i)?;
                assert_eq!(scene.seen.item()?, expected, "kind {number} at {i}");
            }
        }
    }
    assert_eq!(scene.target.to_vec()?, [&[7; 8][..], &[9; 92]].concat());
    Ok(())
}

#[test]
fn a_driver_without_bounds_checks_lets_a_stray_access_reach_a_neighbour() -> Result<()> {
    let gpu = without_bounds_checks(TRUSTED);
    let mut scene = Scene::new(&gpu)?;
    scene.run(&gpu.frame(), 4, 6)?;
    assert_eq!((scene.seen.item()?, scene.target.to_vec()?[8]), (9, 7));
    Ok(())
}

#[test]
fn on_moltenvk_a_stray_load_gives_zero_and_a_stray_store_or_atomic_is_skipped() -> Result<()> {
    // The simulation cannot give a true length to an element of an array of blocks.
    const IN_ARRAY_OF_BLOCKS: usize = 6;
    let kinds = (0..FIRST_CLAMPED).filter(|&number| number != IN_ARRAY_OF_BLOCKS);
    assert_guarded(&without_bounds_checks(MOLTENVK), kinds)?;
    let gpu = support::simulated(shim::Device { driver_id: Some(MOLTENVK), ..Default::default() });
    assert_guarded(&gpu, 0..FIRST_CLAMPED)
}

#[test]
fn on_moltenvk_a_kernel_that_relies_on_robust_access_stays_within_its_view() -> Result<()> {
    let gpu = without_bounds_checks(MOLTENVK);
    let mut x = gpu.upload(&[0u32; 64])?;
    gpu.frame().run(64, wild::Overrun { x: &mut x.view_mut(..5)? })?;
    assert_eq!(x.to_vec()?, [&[1; 5][..], &[0; 59]].concat());
    Ok(())
}

#[test]
fn a_device_without_robust_image_access_gets_guards_and_not_a_refusal() -> Result<()> {
    let gpu = support::simulated(shim::Device {
        hidden_extensions: vec![ext::robustness2::NAME],
        features: Some(|_, chain| {
            chain.edit(|it: &mut vk::PhysicalDeviceImageRobustnessFeatures<'_>| {
                it.robust_image_access = 0
            })
        }),
        ..Default::default()
    });
    assert_guarded(&gpu, 8..FIRST_CLAMPED)
}

#[test]
fn guards_keep_the_meaning_of_loops_and_of_narrow_loads() -> Result<()> {
    let gpu = support::simulated(shim::Device { driver_id: Some(MOLTENVK), ..Default::default() });
    // The chain is 0, 2, 1, and then 6, which is past the end and so reads as the end of the chain.
    let (next, narrow, mut seen) =
        (gpu.upload(&[2, 6, 1, 4])?, gpu.upload(&[-5i16, 300])?, gpu.zeros(6)?);
    let ran = gpu.frame().run(1, wild::Loops { next: &next, narrow: &narrow, seen: &mut seen });
    // A device may have 16-bit storage and no 16-bit arithmetic.
    if if_supported(&gpu, gpu.device().features.i16 || ran.is_ok(), ran).is_some() {
        assert_eq!(seen.to_vec()?, [3, 13, 6, -5i32 as u32, 300, 0]);
    }
    Ok(())
}

fn run_sized(gpu: &Context, count: u32, divisor: u32) -> Result<Vec<u32>> {
    let mut seen = gpu.upload(&[0, 0, 0, 1])?;
    gpu.frame()
        .run(1, wild::Sized { seen: &mut seen }.specialize(sized::Constants { count, divisor }))?;
    seen.to_vec()
}

#[test]
fn on_moltenvk_an_array_has_the_length_that_its_constant_was_given() -> Result<()> {
    let faulty = |driver| {
        support::simulated(shim::Device {
            driver_id: Some(driver),
            ignores_constants_in_array_lengths: true,
            ..Default::default()
        })
    };
    // Running this kernel would overrun its arrays, so it is only built.
    let gpu = faulty(TRUSTED);
    gpu.prepare::<wild::Sized<'_>>(sized::Constants { count: 100, divisor: 1 })?;
    assert_eq!(shim::take_violations(), ["an array keeps its default length"]);
    drop(gpu);
    assert_eq!(run_sized(&faulty(MOLTENVK), 100, 1)?[0], 201 * (0..100).sum::<u32>());
    Ok(())
}

#[test]
fn a_constant_divisor_of_zero_counts_as_one() -> Result<()> {
    let gpu = support::gpu();
    assert_eq!(run_sized(&gpu, 9, 4)?[1..], [2, 1, 10]);
    assert_eq!(run_sized(&gpu, 9, 0)?[1..], [9, 0, 40]);
    Ok(())
}

#[test]
fn a_false_assertion_about_a_loop_never_reaches_the_driver_and_a_hint_does() -> Result<()> {
    use vkarena::__private::Bind;
    use vkarena_spirv::spirv::{LoopControl, Op};
    let program = glsl::probe(
        &["EXT_control_flow_attributes"],
        "",
        "[[dependency_infinite]] for (uint i = 0; i < y[1]; i++) y[0] += i;
         [[dependency_length(9), min_iterations(50), max_iterations(60),
           iteration_multiple(7), peel_count(2)]] for (uint i = 0; i < y[1]; i++) y[0] += i;",
    );
    let gpu = support::gpu();
    assert_eq!(glsl::run(&gpu, &program, &[0, 5])?, [20, 5]);

    let mut y = gpu.zeros::<u32>(2)?;
    let call = program.bind([vkarena::runtime::Argument::buffer_mut("y", &mut y)])?;
    let module = vkarena_spirv::Module::parse(&call.shader().spirv).unwrap();
    let controls: Vec<_> = module.all(Op::LoopMerge).map(|it| it.words_from(3)).collect();
    assert_eq!(controls, [&[0][..], &[LoopControl::PEEL_COUNT.bits(), 2]]);
    Ok(())
}

#[test]
fn modf_and_frexp_write_to_buffers_and_shared_memory_with_plain_stores() -> Result<()> {
    use vkarena::__private::Bind;
    use vkarena_spirv::spirv::{GLOp, Op};
    let program = glsl::probe(
        &[],
        "layout(binding = 0) buffer F { vec2 f[]; }; shared int exponent;",
        "float x = float(y[0]) + 0.25;
         vec2 fraction = modf(vec2(x, -x), f[1]);
         y[0] = uint(64.0 * frexp(x, exponent));
         y[1] = uint(exponent) + uint(400.0 * fraction.x);",
    );
    let gpu = support::gpu();
    // 5.25 is 42/64 × 2³.
    let expected = [42, 103, 5f32.to_bits(), (-5f32).to_bits()];
    assert_eq!(glsl::run(&gpu, &program, &[5, 0, 0, 0])?, expected);

    let mut y = gpu.zeros::<u32>(4)?;
    let call = program.bind([vkarena::runtime::Argument::buffer_mut("y", &mut y)])?;
    let module = vkarena_spirv::Module::parse(&call.shader().spirv).unwrap();
    let uses = |function| module.all(Op::ExtInst).any(|it| module.is_glsl(&it, function));
    assert!(!uses(GLOp::Modf) && !uses(GLOp::Frexp));
    Ok(())
}
