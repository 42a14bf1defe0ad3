//! Each way in which GLSL maps to Rust, checked on the device.

use vkarena::half::f16;
use vkarena::{Format, Grid, Padded, Result, TextureDesc, bytemuck};

use crate::frames::counted;
use crate::shaders::core::Count;
use crate::shaders::mapping::{self, advance, blocks, constants, option, sized, spawn};
use crate::{assert_fails, support};

#[test]
fn structs_vec3_arrays_and_uniform_blocks_have_the_shaders_layout() -> Result<()> {
    let gpu = support::gpu();
    let frame = gpu.frame();
    let first = spawn::Particle::new([1.0, 2.0, 3.0], 10.0, [4.0, 5.0]);
    let (mut particles, mut positions) = (frame.alloc(100)?, frame.alloc(100)?);
    frame.run(100, mapping::Spawn { particles: &mut particles, n: 100, first })?;

    // One `Particle` type serves both kernels, and the uniform block too.
    let time_step = advance::Step::new(
        [7.0, 8.0, 0.5].map(advance::PaddedF32::new),
        [[0.0, 1.0], [-1.0, 0.0]].map(advance::PaddedF32x2::new),
        spawn::Particle { velocity: [100.0, 200.0], ..Default::default() },
    );
    frame.run(
        100,
        mapping::Advance { particles: &particles, positions: &mut positions, time_step },
    )?;

    for (i, (particle, position)) in particles.to_vec()?.iter().zip(positions.to_vec()?).enumerate()
    {
        let mass = 10.0 + i as f32;
        assert_eq!(*particle, spawn::Particle { mass, ..first });
        assert_eq!(*position, [1.0 + 95.0 / 2.0, 2.0 + 204.0 / 2.0, 3.0 + mass / 2.0]);
    }
    Ok(())
}

#[test]
fn each_push_constant_is_a_value_of_its_own() -> Result<()> {
    let gpu = support::gpu();
    let mut seen = gpu.zeros(7)?;
    let kernel = mapping::Arguments {
        seen: &mut seen,
        on: true,
        off: false,
        r#type: -3,
        self_: [4.0, 5.0, 6.0],
        max_count: 7,
        turn: [[11.0, 12.0, 13.0], [21.0, 22.0, 23.0], [31.0, 32.0, 33.0]].map(Padded::new),
        rows: [[41.0, 42.0], [51.0, 52.0], [61.0, 62.0]],
    };
    gpu.frame().run(1, kernel)?;
    assert_eq!(seen.to_vec()?, [1.0, 0.0, -3.0, 6.0, 7.0, 32.0, 62.0]);
    Ok(())
}

#[test]
fn fixed_blocks_headers_and_arrays_of_blocks_bind() {
    support::on_every_path(|gpu| {
        let mut list = bytemuck::cast_slice(&[blocks::List::new(2)]).to_vec();
        assert_eq!(4 * list.len(), blocks::LIST_ARRAY_OFFSET);
        list.extend([1.0, 2.0, 3.0, 4.0, 99.0, 99.0].map(f32::to_bits));
        let list = gpu.upload(&list).unwrap();
        let parts = [1.0, 2.0, 3.0].map(|value| gpu.upload(&[value]).unwrap());
        let mut totals = gpu.upload(&[blocks::Totals::new([0.5, 0.5], 6); 2]).unwrap();
        let (mut last, mut unused) = (gpu.zeros(1).unwrap(), gpu.zeros(0).unwrap());
        let mut run = |totals: &mut _| {
            let kernel = mapping::Blocks {
                list: &list,
                totals,
                last: &mut last,
                parts: [&parts[0], &parts[1], &parts[2]],
                scales: [&blocks::Scale::new(50.0), &blocks::Scale::new(20.0)],
                unused: &mut unused,
                also_unused: &parts[0],
            };
            gpu.frame().run(1, kernel)
        };
        assert_fails!(run(&mut totals.view_mut(..0).unwrap()), InvalidArgument, "totals");
        run(&mut totals).unwrap();
        let expected = [blocks::Totals::new([325.5, 36.5], 7), blocks::Totals::new([0.5, 0.5], 6)];
        assert_eq!(totals.to_vec().unwrap(), expected);
        assert_eq!(last.item().unwrap().last, 3);
    });
}

#[test]
fn blocks_on_one_binding_are_one_field_typed_by_the_first() -> Result<()> {
    let gpu = support::gpu();
    let x = gpu.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])?;
    let mut y = gpu.upload(&[9.0f32; 9])?;
    gpu.frame().run(1, mapping::Aliases { x: &x, y: &mut y })?;
    assert_eq!(y.to_vec()?, [10.0, 12.0, 14.0, 16.0, 1.0, 9.0, 0.0, 0.0, 9.0]);
    Ok(())
}

#[test]
fn sized_numbers_and_the_scalar_layout_map_to_their_rust_kin() -> Result<()> {
    let gpu = support::gpu();
    let mut mixed = gpu.upload(&[sized::Mixed::new(-100, 60_000, f16::ONE, -1 << 40, 0.1); 2])?;
    let mut bytes = gpu.upload(&[Padded::new([1u8, 2, 3]); 2])?;
    let mut halves = gpu.upload(&[f16::ZERO, f16::PI])?;
    let mut tight = gpu.upload(&[[1.0f32, 2.0, 3.0]; 2])?;
    let header: [u32; 3] = bytemuck::cast(sized::Headed::new(2.0, 0.5));
    let mut headed = gpu.upload(&[header[0], header[1], header[2], 0])?;
    let kernel = mapping::Sized {
        mixed: &mut mixed,
        bytes: &mut bytes,
        halves: &mut halves,
        tight: &mut tight,
        headed: &mut headed,
        big: 1 << 50,
        wide: 1e200,
    };
    let has = gpu.device().features;
    let has_all = has.i8 && has.i16 && has.i64 && has.f16 && has.f64;
    let ran = gpu.frame().run(1, kernel);
    let Some(()) = support::if_supported(&gpu, has_all, ran) else { return Ok(()) };
    let expected = sized::Mixed::new(-101, 60_001, f16::PI, (1 << 50) - (1 << 40), 0.1 * 1e200);
    assert_eq!(mixed.to_vec()?[1], expected);
    assert_eq!(*bytes.to_vec()?[1], [3, 2, 1]);
    assert_eq!(tight.to_vec()?[1], [3.0, 2.0, 1.0]);
    assert_eq!(headed.to_vec()?[sized::HEADED_ARRAY_OFFSET / 4], 2.5f32.to_bits());
    Ok(())
}

#[test]
fn samplers_images_and_texel_buffers_bind() -> Result<()> {
    let gpu = support::gpu();
    let plane =
        |value: f32| gpu.upload_texture(TextureDesc::d2(Format::R32Float, [1, 1]), &[value]);
    let layers = TextureDesc::d2(Format::R32Sint, [1, 1]).with_layers(2);
    let texels = gpu.upload(&[0.0f32, 0.0, 0.0, 100_000.0])?;
    let line = gpu.upload_texture(TextureDesc::d1(Format::R32Float, 1), &[1.0f32])?;
    let layers = gpu.upload_texture(layers, &[0, -20])?;
    let volume = gpu.upload_texture(TextureDesc::d3(Format::R32Uint, [1; 3]), &[300u32])?;
    let (planes, source, mut target) =
        ([plane(4000.0)?, plane(25_000.0)?], plane(0.5)?, plane(0.0)?);
    let kernel = mapping::Images {
        line: &line,
        layers: &layers,
        volume: &volume,
        planes: [&planes[0], &planes[1]],
        texels: texels.texels(Format::Rg32Float),
        source: &source,
        target: &mut target,
    };
    gpu.frame().run(1, kernel)?;
    assert_eq!(target.to_vec::<f32>()?, [154_281.5]);
    Ok(())
}

#[test]
fn constants_default_to_the_shaders_values_and_can_be_specialized() -> Result<()> {
    let gpu = support::gpu();
    let defaults = constants::Constants::default();
    let stated =
        constants::Constants { width: 4, gain: 1.5, bias: -3, flip: false, local_size_y: 1 };
    assert_eq!(defaults, stated);

    let mut seen = gpu.zeros(5)?;
    let one_group = Grid::groups([1; 3]);
    gpu.frame().run(one_group, mapping::Constants { seen: &mut seen })?;
    assert_eq!(seen.to_vec()?, [-4.5, -3.0, -1.5, 0.0, 0.0]);

    let changed = constants::Constants { width: 5, gain: 2.0, flip: true, ..defaults };
    gpu.prepare::<mapping::Constants<'_>>(changed)?;
    gpu.frame().run(one_group, mapping::Constants { seen: &mut seen }.specialize(changed))?;
    assert_eq!(seen.to_vec()?, [2.0, 0.0, -2.0, -4.0, -6.0]);
    Ok(())
}

#[test]
fn names_that_rust_has_a_use_for_are_escaped() -> Result<()> {
    let gpu = support::gpu();
    let mut result = gpu.zeros::<option::Self_>(1)?;
    let r#gen = option::Copy { crate_: 1 };
    gpu.frame()
        .run(1, mapping::Option { self_: &mut result, r#gen, this: 2, arguments: 4, one: 8 })?;
    assert_eq!(result.item()?.f, option::Default::new(15.0));
    Ok(())
}

#[test]
fn a_wide_grid_is_folded_for_a_kernel_that_uses_vka_index_and_refused_for_another() -> Result<()> {
    let gpu = support::gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.groups = [7, 5, 3]);
        builder
    });
    for len in [1, 28, 29, 140, 141, 420] {
        let mut visits = gpu.zeros(len)?;
        gpu.frame().run(len, mapping::Linear { visits: &mut visits })?;
        assert_eq!(visits.to_vec()?, vec![1; len]);
    }
    let (x, mut y) = (gpu.zeros(9)?, gpu.zeros(9)?);
    assert_fails!(gpu.frame().run(8, mapping::Aliases { x: &x, y: &mut y }), TooLarge, "vka_index");
    Ok(())
}

#[test]
fn a_feature_that_the_device_lacks_is_named() {
    let gpu = support::gpu_with(|builder, quirks| {
        quirks.features = Some(|features| features.f64 = false);
        builder
    });
    assert_fails!(gpu.prepare::<mapping::Sized<'_>>(()), Unsupported, "Sized", "shaderFloat64");
}

#[test]
fn a_kernel_that_prints_keeps_its_text_and_runs() -> Result<()> {
    let gpu = support::gpu();
    let mut count = gpu.upload(&[41])?;
    let kernel = mapping::Printing { count: &mut count };
    let bytes: &[u8] = bytemuck::cast_slice(&vkarena::__private::Bind::shader(&kernel).spirv);
    assert!(String::from_utf8_lossy(bytes).contains("the count is %u"));
    gpu.frame().run(1, kernel)?;
    assert_eq!(count.item()?, 42);
    Ok(())
}

/// A batch reuses a descriptor set only for the same buffers and, if it holds them, push constants.
#[test]
fn a_loop_that_comes_back_to_its_arguments_gets_each_step_its_own() -> Result<()> {
    for inline in [true, false] {
        let gpu = support::gpu_with(|builder, quirks| {
            (quirks.inline_push_constants, quirks.no_push_descriptors) = (Some(inline), true);
            builder
        });
        let mut counters = [gpu.zeros::<u32>(1)?, gpu.zeros(1)?];
        let mut random = fastrand::Rng::with_seed(1);
        let steps: Vec<_> =
            (0..300).map(|turn| (random.usize(..2), random.u32(..2 + turn / 20))).collect();
        let mut work = |frame: &vkarena::Frame<'_>| {
            steps
                .iter()
                .try_for_each(|&(at, step)| frame.run(1, Count { x: &mut counters[at], step }))
        };
        work(&gpu.frame())?;
        gpu.record(work)?.replay(1)?;
        for (index, counter) in counters.iter().enumerate() {
            let own = steps.iter().chain(&steps).filter(|step| step.0 == index).map(|step| step.1);
            assert_eq!(counter.item()?, counted(0, own));
        }
    }
    Ok(())
}
