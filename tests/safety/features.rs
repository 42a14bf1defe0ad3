//! Optional features: a kernel runs where the device has what it uses, and is refused by name
//! where not. The shim takes features away.

use ash::{ext, vk};
use vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT as Float;
use vk::{
    PhysicalDeviceShaderAtomicFloat2FeaturesEXT as Float2, PhysicalDeviceVulkan12Features as V12,
};
use vkarena::runtime::Program;
use vkarena::{Context, Result};

use crate::assert_fails;
use crate::glsl::{probe, run};
use crate::support::{self, Gpu, if_supported, shim};

fn without(features: fn(&mut vk::PhysicalDeviceFeatures, shim::Chain)) -> Gpu {
    // The library makes no exception for this driver, as it does for lavapipe.
    let driver_id = Some(vk::DriverId::MESA_RADV);
    support::simulated(shim::Device { driver_id, features: Some(features), ..Default::default() })
}

fn has_extension(gpu: &Context, name: &std::ffi::CStr) -> bool {
    let raw = gpu.raw().unwrap();
    // SAFETY: the context keeps the instance alive.
    let offered =
        unsafe { raw.instance.enumerate_device_extension_properties(raw.physical_device) };
    offered.unwrap().iter().any(|it| it.extension_name_as_c_str() == Ok(name))
}

#[test]
fn only_a_block_that_breaks_the_standard_rules_needs_scalar_layout() {
    let cases = [
        ("float a[];", false),
        ("vec3 a; float b;", false),
        ("float a; vec3 b;", false),
        ("vec4 a[2]; mat4 b; vec2 c[];", false),
        ("Pair a; vec2 b;", false),
        ("vec3 a[];", true),
        ("vec2 a; vec3 b;", true),
        ("float a; vec4 b;", true),
        ("mat3 a;", true),
        ("layout(row_major) mat3x2 a;", true),
        ("float a; vec2 b[2];", true),
        ("float a; Pair b;", true),
        ("Triple a; float b;", true),
        ("Triple a[];", true),
    ];
    let (full, gpu) = (
        support::gpu(),
        without(|_, chain| chain.edit(|it: &mut V12<'_>| it.scalar_block_layout = 0)),
    );
    for (members, needs_it) in cases {
        let declarations = format!(
            "struct Pair {{ vec2 a; }}; struct Triple {{ vec2 a; float b; }};
             layout(binding = 1, scalar) buffer Block {{ {members} }};"
        );
        let program = probe(&["EXT_scalar_block_layout"], &declarations, "");
        program.prepare(&full).unwrap();
        // The validation layer judges the layouts that are let through.
        match program.prepare(&gpu) {
            Ok(()) => assert!(!needs_it, "{members}"),
            refused if needs_it => {
                assert_fails!(refused, Unsupported, "Probe", "scalarBlockLayout")
            }
            Err(error) => panic!("{members}: {error}"),
        }
    }
}

#[test]
fn a_need_that_has_no_capability_is_named() {
    let gpu = without(|core, chain| {
        core.shader_storage_buffer_array_dynamic_indexing = 0;
        core.shader_sampled_image_array_dynamic_indexing = 0;
        chain.edit(|it: &mut V12<'_>| {
            (it.uniform_buffer_standard_layout, it.shader_subgroup_extended_types) = (0, 0);
        });
        chain.edit(|it: &mut vk::PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures<'_>| {
            it.shader_zero_initialize_workgroup_memory = 0;
        });
    });
    let table =
        |layout| format!("layout(binding = 1, {layout}) uniform Table {{ uint rows[4]; }};");
    let parts = "layout(binding = 1) buffer Parts { uint value; } parts[2];";
    let planes = "layout(binding = 1) uniform usampler2D planes[2];";
    let subgroups = [
        "KHR_shader_subgroup_ballot",
        "EXT_shader_subgroup_extended_types_int64",
        "ARB_gpu_shader_int64",
    ];
    // Each kernel comes with one that is almost the same, and needs nothing.
    let cases = [
        (
            "uniformBufferStandardLayout",
            ["std430", "std140"].map(|it| probe(&["EXT_scalar_block_layout"], &table(it), "")),
        ),
        (
            "shaderStorageBufferArrayDynamicIndexing",
            ["y[0] = parts[y[0]].value;", "y[0] = parts[1].value;"].map(|it| probe(&[], parts, it)),
        ),
        (
            "shaderSampledImageArrayDynamicIndexing",
            ["y[0]", "1"].map(|it| {
                probe(&[], planes, &format!("y[0] = texelFetch(planes[{it}], ivec2(0), 0).x;"))
            }),
        ),
        (
            "shaderZeroInitializeWorkgroupMemory",
            ["shared uint s = {};", "shared uint s;"]
                .map(|it| probe(&["EXT_null_initializer"], it, "y[0] = s;")),
        ),
        (
            "shaderSubgroupExtendedTypes",
            ["uint64_t", "uint"].map(|it| {
                probe(&subgroups, "", &format!("y[0] = uint(subgroupBroadcastFirst({it}(y[0])));"))
            }),
        ),
    ];
    for (name, [needy, plain]) in cases {
        assert_fails!(needy.prepare(&gpu), Unsupported, name, gpu.device().name);
        plain.prepare(&gpu).unwrap();
    }

    let broadcast =
        |from| probe(&subgroups[..1], "", &format!("y[0] = subgroupBroadcast(y[0], {from});"));
    let gpu =
        without(|_, chain| chain.edit(|it: &mut V12<'_>| it.subgroup_broadcast_dynamic_id = 0));
    assert_fails!(broadcast("y[1]").prepare(&gpu), Unsupported, "subgroupBroadcastDynamicId");
    broadcast("0").prepare(&gpu).unwrap();

    let gather =
        |offset| format!("y[0] = textureGatherOffset(planes[0], vec2(0), ivec2(0, {offset})).x;");
    assert_fails!(probe(&[], planes, &gather(1000)).prepare(&gpu), Unsupported, "offset 1000");
    probe(&[], planes, &gather(7)).prepare(&gpu).unwrap();
}

/// Eight invocations apply an atomic to a value that starts as `y[0]`, and leave it in `y[0]`.
fn atomic(ty: &str, memory: &str, operation: &str) -> Program {
    let declaration = match memory {
        "Shared" => format!("shared {ty} value;"),
        _ => format!("layout(binding = 0) coherent buffer Alias {{ uvec2 skip; {ty} value; }};"),
    };
    let body = format!(
        "uint i = gl_LocalInvocationIndex;
         if (i == 0) value = {ty}(y[0]);
         memoryBarrier(); barrier();
         {operation}(value, {ty}(i + 2));
         memoryBarrier(); barrier();
         if (i == 0) y[0] = uint(value);"
    );
    probe(ATOMICS, &format!("layout(local_size_x = 8) in; {declaration}"), &body)
}

const ATOMICS: &[&str] = &[
    "EXT_shader_atomic_float",
    "EXT_shader_atomic_float2",
    "EXT_shader_atomic_int64",
    "ARB_gpu_shader_int64",
];

#[test]
fn atomics_are_allowed_by_storage_class() {
    fn no_shared(_: &mut vk::PhysicalDeviceFeatures, chain: shim::Chain) {
        chain.edit(|it: &mut V12<'_>| it.shader_shared_int64_atomics = 0);
        chain.edit(|it: &mut Float<'_>| {
            (it.shader_shared_float32_atomic_add, it.shader_shared_float32_atomics) = (0, 0)
        });
        chain.edit(|it: &mut Float2<'_>| it.shader_shared_float32_atomic_min_max = 0);
    }
    fn no_buffer(_: &mut vk::PhysicalDeviceFeatures, chain: shim::Chain) {
        chain.edit(|it: &mut V12<'_>| it.shader_buffer_int64_atomics = 0);
        chain.edit(|it: &mut Float<'_>| {
            (it.shader_buffer_float32_atomic_add, it.shader_buffer_float32_atomics) = (0, 0)
        });
        chain.edit(|it: &mut Float2<'_>| it.shader_buffer_float32_atomic_min_max = 0);
    }
    let real = support::gpu().device().features;
    let cases = [
        ("uint64_t", "atomicAdd", "Int64Atomics", real.i64_atomics, 49..=49),
        ("float", "atomicAdd", "Float32AtomicAdd", real.f32_atomic_add, 49..=49),
        ("float", "atomicExchange", "Float32Atomics", real.f32_atomic_add, 2..=9),
        ("float", "atomicMin", "Float32AtomicMinMax", real.f32_atomic_min_max, 2..=2),
        ("float", "atomicMax", "Float32AtomicMinMax", real.f32_atomic_min_max, 9..=9),
    ];
    for (take_away, [kept, lost]) in
        [(no_shared as fn(&mut _, _), ["Buffer", "Shared"]), (no_buffer, ["Shared", "Buffer"])]
    {
        let gpu = without(take_away);
        let features = gpu.device().features;
        assert!(!(features.i64_atomics || features.f32_atomic_add || features.f32_atomic_min_max));
        for (ty, operation, feature, has_it, expected) in cases.clone() {
            let refused = atomic(ty, lost, operation).prepare(&gpu);
            assert_fails!(refused, Unsupported, format!("shader{lost}{feature}"));
            let result = run(&gpu, &atomic(ty, kept, operation), &[5, 0, 0, 0]);
            // The real device may itself have the feature for one storage class only.
            if let Some(y) = if_supported(&gpu, has_it || result.is_ok(), result) {
                assert!(expected.contains(&y[0]), "{operation} on {ty} in {kept} gave {}", y[0]);
            }
        }
    }
}

#[test]
fn the_votes_and_ballots_of_the_older_extensions_run() {
    let gpu = support::gpu();
    let group = "layout(local_size_x = 4) in; uint i = gl_LocalInvocationIndex;";
    let body = "y[i] = uint(anyInvocationARB(i == 2)) + 2 * uint(allInvocationsARB(i == 2));";
    let votes = run(&gpu, &probe(&["ARB_shader_group_vote"], group, body), &[9; 4]);
    if let Some(y) = if_supported(&gpu, has_extension(&gpu, ext::shader_subgroup_vote::NAME), votes)
    {
        assert_eq!(y, [1; 4]);
    }
    let body = "y[i] = uint(ballotARB(i != 1)) + 100 * readInvocationARB(i, 3);";
    let ballots =
        run(&gpu, &probe(&["ARB_shader_ballot", "ARB_gpu_shader_int64"], group, body), &[9; 4]);
    let has_ballots =
        has_extension(&gpu, ext::shader_subgroup_ballot::NAME) && gpu.device().features.i64;
    if let Some(y) = if_supported(&gpu, has_ballots, ballots) {
        assert_eq!(y, [300 + 0b1101; 4]);
    }
}

#[test]
fn the_shader_clock_runs_in_the_scopes_that_the_device_has() {
    let timed = |clock| {
        format!(
            "uvec2 before = {clock}(), after = before;
             for (uint k = 0; k < 50000 && after == before; k++) {{ atomicAdd(y[1], 1); after = {clock}(); }}
             y[0] = uint(after != before);"
        )
    };
    let gpu = without(|_, chain| {
        chain.edit(|it: &mut vk::PhysicalDeviceShaderClockFeaturesKHR<'_>| {
            it.shader_device_clock = 0
        })
    });
    let ticked = run(&gpu, &probe(&["ARB_shader_clock"], "", &timed("clock2x32ARB")), &[0, 0]);
    if let Some(y) = if_supported(&gpu, gpu.device().features.shader_clock, ticked) {
        assert_eq!(y[0], 1);
    }
    let device_clock = probe(&["EXT_shader_realtime_clock"], "", &timed("clockRealtime2x32EXT"));
    assert_fails!(device_clock.prepare(&gpu), Unsupported, "shaderDeviceClock");
}

#[test]
fn what_the_library_lacks_is_not_blamed_on_the_device() {
    let gpu = support::gpu();
    let program = probe(&["AMD_shader_trinary_minmax"], "", "y[0] = max3(y[0], y[1], y[2]);");
    let error = program.prepare(&gpu).unwrap_err().to_string();
    assert!(
        error.contains("SPV_AMD_shader_trinary_minmax") && error.contains("vkarena"),
        "{error}"
    );
    assert!(!error.contains(&gpu.device().name), "{error}");
}

#[test]
fn a_kernel_gets_the_subgroup_size_that_it_requires() -> Result<()> {
    let gpu = support::gpu();
    let limits = gpu.device().limits;
    let declarations =
        "layout(local_size_x_id = 0) in; layout(constant_id = 1) const uint vka_subgroup_size = 0;";
    let body =
        "if (gl_LocalInvocationIndex == 0) { y[0] = gl_SubgroupSize; y[1] = gl_NumSubgroups; }";
    let program = probe(&["KHR_shader_subgroup_basic"], declarations, body);
    let sized = |width: u32, size: u32| {
        program.specialize("local_size_x", width)?.specialize("vka_subgroup_size", size)
    };
    let (least, most) = (limits.min_subgroup_size, limits.max_subgroup_size);
    for size in (least.ilog2()..=most.ilog2()).map(|power| 1 << power) {
        assert_eq!(run(&gpu, &sized(2 * size, size)?, &[0, 0])?, [size, 2]);
    }
    sized(3, 0)?.prepare(&gpu)?;
    assert_fails!(
        sized(2 * most, 2 * most)?.prepare(&gpu),
        Unsupported,
        "subgroups of",
        gpu.device().name
    );
    assert_fails!(sized(most + 1, most)?.prepare(&gpu), InvalidArgument, "local_size_x");
    assert_fails!(sized(24, 24)?.prepare(&gpu), InvalidArgument, "power of two");
    // The optimizer removes a constant that the code does not use.
    assert_fails!(
        gpu.prepare::<test_kernels::tests::wild::WideSubgroups<'_>>(Default::default()),
        Unsupported,
        "subgroups of 256"
    );
    Ok(())
}
