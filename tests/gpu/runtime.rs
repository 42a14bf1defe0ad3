//! Kernels made at run time.

use vkarena::runtime::{Argument, Program};
use vkarena::{Format, Grid, Result, TextureDesc, bytemuck};

use crate::{assert_fails, shaders, support};

const AXPY: &str = "#version 450
    #include <vkarena.glsl>
    layout(local_size_x = 4) in;
    layout(set = 2, binding = 5) readonly buffer X { float x[]; };
    layout(set = 0, binding = 7) buffer Y { float y[]; };
    layout(push_constant) uniform Args { float a; uint itemCount; };
    layout(constant_id = 4) const float BIAS = 0.0;
    layout(constant_id = 9) const bool TWICE = false;
    void main() {
        uint i = vka_index();
        if (i < itemCount) y[i] += (TWICE ? 2.0 : 1.0) * a * x[i] + BIAS;
    }";

#[test]
fn a_string_runs_with_arguments_by_name_with_constants_and_in_a_graph() -> Result<()> {
    let gpu = support::gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.groups = [2, 9, 9]);
        builder
    });
    let plain = Program::from_glsl("axpy", &format!("\u{feff}{}", AXPY.replace('\n', "\r\n")))?;
    let biased = plain.specialize("BIAS", 0.5f32)?.specialize("twice", 1u32)?;
    biased.prepare(&gpu)?;
    let (x, mut y) = (gpu.upload(&[1.0f32; 30])?, gpu.zeros::<f32>(30)?);
    let graph = gpu.record(|frame| {
        for (program, count) in [(&plain, "itemCount"), (&biased, "item_count")] {
            let arguments = [
                Argument::value(count, 30u32),
                Argument::buffer_mut("y", &mut y),
                Argument::value("a", 10.0f32),
                Argument::buffer("x", &x),
            ];
            frame.run(30, program.bind(arguments)?)?;
        }
        Ok(())
    })?;
    drop((plain, biased));
    graph.replay(2)?;
    assert_eq!(y.to_vec()?, [61.0; 30]);
    Ok(())
}

#[test]
fn a_mismatch_names_both_sides() -> Result<()> {
    let gpu = support::gpu();
    let program = Program::from_glsl("axpy", AXPY)?;
    let (floats, ints) = (gpu.zeros::<f32>(4)?, gpu.zeros::<i32>(4)?);
    let (wide, texture) =
        (gpu.zeros::<[f32; 2]>(4)?, gpu.texture(TextureDesc::d1(Format::R8Unorm, 1))?);
    let cases = [
        (Argument::buffer("z", &floats), ["no argument `z`", "(x, y, a, itemCount)"]),
        (Argument::buffer("x", &ints), ["`x` as a buffer of f32", "given a buffer of i32"]),
        (Argument::buffer("x", &wide), ["of f32 (4 bytes)", "of [f32; 2] (8 bytes)"]),
        (Argument::buffer("y", &floats), ["`y` as a buffer_mut", "given a buffer of"]),
        (Argument::image("x", &texture), ["`x` as a buffer", "given an image"]),
        (Argument::value("a", 2.0), ["a value of f32", "a value of f64"]),
        (Argument::value("itemCount", 4), ["a value of u32", "a value of i32"]),
        (Argument::buffer("x", &floats), ["takes 1 of `y`", "given 0"]),
    ];
    for (argument, parts) in cases {
        assert_fails!(program.bind([argument]), InvalidArgument, "axpy", parts[0], parts[1]);
    }
    let twice = [Argument::buffer("x", &floats), Argument::buffer("x", &floats)];
    assert_fails!(program.bind(twice), InvalidArgument, "takes 1 of `x`", "given 2");
    assert_fails!(program.specialize("GAIN", 1.0f32), InvalidArgument, "`GAIN`", "(BIAS, TWICE)");
    assert_fails!(program.specialize("BIAS", 1u32), InvalidArgument, "`BIAS` as f32", "given u32");
    Ok(())
}

#[test]
fn every_kind_of_argument_binds_and_indices_are_clamped() -> Result<()> {
    let source = "#version 450
        layout(local_size_x = 1) in;
        uniform sampler2D planes[2];
        uniform samplerBuffer texels;
        uniform Bias { vec3 bias; };
        layout(r32f) writeonly uniform image2D target;
        layout(push_constant) uniform Args { int at; float table[3]; };
        void main() {
            float sum = texelFetch(planes[0], ivec2(0), 0).x + 2.0 * texelFetch(planes[1], ivec2(0), 0).x;
            imageStore(target, ivec2(0), vec4(sum + texelFetch(texels, 0).x + bias.z + table[at]));
        }";
    let gpu = support::gpu();
    let plane =
        |value: f32| gpu.upload_texture(TextureDesc::d2(Format::R32Float, [1, 1]), &[value]);
    let (first, second, mut target) = (plane(1.0)?, plane(10.0)?, plane(0.0)?);
    let texels = gpu.upload(&[300.0f32])?;
    let program = Program::from_glsl("all", source)?;
    assert_fails!(
        program.bind([Argument::image("target", &target)]),
        InvalidArgument,
        "an image_mut"
    );
    let call = program.bind([
        Argument::image("planes", &first),
        Argument::texels("texels", texels.texels(Format::R32Float)),
        Argument::image("planes", &second),
        Argument::value("bias", [0.0f32, 0.0, 4000.0]),
        Argument::image_mut("target", &mut target),
        Argument::value("at", i32::MAX),
        Argument::value("table", [0.0f32, 0.0, 50_000.0]),
    ])?;
    gpu.frame().run(1, call)?;
    assert_eq!(target.to_vec::<f32>()?, [54_321.0]);
    Ok(())
}

#[test]
fn constants_that_trap_or_stall_an_optimizer_do_no_harm() -> Result<()> {
    let source = "#version 450
        #extension GL_EXT_control_flow_attributes : require
        buffer Y { int y[]; };
        void main() {
            int least = 1 << 31, minus_one = -1;
            [[unroll]] for (int i = 0; i < 1000000000; i++) if (++y[2] == 7) break;
            y[0] = least / minus_one;
            y[1] = least % minus_one;
        }";
    let gpu = support::gpu();
    let mut y = gpu.upload(&[1i32; 3])?;
    let program = Program::from_glsl("fold", source)?;
    gpu.frame().run(1, program.bind([Argument::buffer_mut("y", &mut y)])?)?;
    assert_eq!(y.to_vec()?, [i32::MIN, 0, 7]);
    Ok(())
}

#[test]
fn programs_that_come_and_go_never_run_each_others_pipeline() -> Result<()> {
    let gpu = support::gpu();
    let mut y = gpu.zeros::<u32>(12)?;
    for i in 0..12 {
        let source =
            format!("#version 450\nbuffer Y {{ uint y[]; }}; void main() {{ y[{i}] = {i}; }}");
        let program = Program::from_glsl("same name", &source)?;
        gpu.frame().run(1, program.bind([Argument::buffer_mut("y", &mut y)])?)?;
    }
    assert!(y.to_vec()?.into_iter().eq(0..12));
    Ok(())
}

/// As a compiler other than glslang might write it: SPIR-V 1.0 with a `BufferBlock`, no names, no
/// imports, and an entry point `cs`. It does `shared uint s[4]; s[3] = 7; y[0] = s[y[0]];`.
#[rustfmt::skip]
const FOREIGN: &[&[u32]] = &[
    &[17, 1], &[14, 0, 1], &[15, 5, 1, 0x7363], &[16, 1, 17, 1, 1, 1],
    // Decorations: the stride, the block, and set 1, binding 3.
    &[71, 5, 6, 4], &[71, 6, 3], &[72, 6, 0, 35, 0], &[71, 8, 34, 1], &[71, 8, 33, 3],
    // Types, constants and variables.
    &[19, 2], &[33, 3, 2], &[21, 4, 32, 0], &[29, 5, 4], &[30, 6, 5], &[32, 7, 2, 6], &[59, 7, 8, 2],
    &[43, 4, 9, 0], &[43, 4, 10, 3], &[43, 4, 11, 4], &[43, 4, 12, 7], &[28, 13, 4, 11],
    &[32, 14, 4, 13], &[59, 14, 15, 4], &[32, 16, 2, 4], &[32, 17, 4, 4],
    // The function.
    &[54, 2, 1, 0, 3], &[248, 18], &[65, 17, 19, 15, 10], &[62, 19, 12], &[65, 16, 20, 8, 9, 9],
    &[61, 4, 21, 20], &[65, 17, 22, 15, 21], &[61, 4, 23, 22], &[62, 20, 23], &[253], &[56],
];

fn foreign(order: fn(u32) -> [u8; 4]) -> Vec<u8> {
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, 24, 0];
    for instruction in FOREIGN {
        words.push((instruction.len() as u32) << 16 | instruction[0]);
        words.extend(&instruction[1..]);
    }
    words.into_iter().flat_map(order).collect()
}

#[test]
fn spirv_from_another_compiler_is_renumbered_and_clamped() -> Result<()> {
    let gpu = support::gpu();
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        // SAFETY: the module is valid, as the validation layer confirms, and has no addresses.
        let program = unsafe { Program::from_spirv("foreign", &foreign(order)) }?;
        let mut y = gpu.upload(&[1u32 << 29])?;
        gpu.frame().run(1, program.bind([Argument::buffer_mut("set_1_binding_3", &mut y)])?)?;
        assert_eq!(y.item()?, 7);
    }
    Ok(())
}

#[test]
fn stripped_spirv_names_its_constants_by_number() -> Result<()> {
    let gpu = support::gpu();
    let built = <shaders::mapping::Constants<'_> as vkarena::Compiled>::__shader();
    // SAFETY: the build made and validated the module.
    let program = unsafe { Program::from_spirv("stripped", bytemuck::cast_slice(&built.spirv)) }?;
    let program = program.specialize("local_size_x", 2u32)?.specialize("constant_2", 10)?;
    let mut seen = gpu.zeros::<f32>(3)?;
    gpu.frame()
        .run(Grid::groups([1; 3]), program.bind([Argument::buffer_mut("binding_0", &mut seen)])?)?;
    assert_eq!(seen.to_vec()?, [15.0, 16.5, 0.0]);
    Ok(())
}

#[test]
fn malformed_input_is_an_error_that_names_its_fault() {
    let whole = foreign(u32::to_le_bytes);
    let mut vertex = whole.clone();
    vertex[4 * 11] = 0;
    let cases = [
        (&[][..], "not SPIR-V"),
        (b"#version 450\nvoid main() {}\n", "not SPIR-V"),
        (&whole[..whole.len() - 1], "not a whole number of words"),
        (&whole[..whole.len() - 4], "cut short"),
        (&vertex, "Vertex shader"),
        (&whole.repeat(50_000), "the most is"),
    ];
    for (bytes, reason) in cases {
        // SAFETY: none of them loads.
        let loaded = unsafe { Program::from_spirv("bad", bytes) };
        assert_fails!(loaded, InvalidArgument, "bad: ", reason);
    }
    assert_fails!(
        Program::from_glsl("typo", &AXPY.replace("x[i]", "z[i]")),
        InvalidArgument,
        "typo:11: error: 'z'"
    );
}

#[test]
fn a_program_that_the_device_cannot_hold_is_refused_when_it_is_prepared() -> Result<()> {
    let source = "#version 450\nshared uint s[1 << 20]; void main() { atomicAdd(s[s[0]], 1); }";
    assert_fails!(Program::from_glsl("wide", source)?.prepare(&support::gpu()), TooLarge, "shared");

    // A driver inlines each call, with its variables.
    let source = "#version 450
        shared uint s;
        void f() { uint local[10000]; local[s] = 1; s = local[s + 1]; }
        void main() { f(); f(); }";
    assert_fails!(Program::from_glsl("twice", source)?.prepare(&support::gpu()), TooLarge, "80000");
    Ok(())
}
