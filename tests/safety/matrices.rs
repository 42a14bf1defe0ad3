//! Cooperative matrices. Debian's lavapipe has none, so there only the refusal is tested;
//! `scripts/test --conda` runs them.

use ash::{khr, vk};
use vkarena::half::f16;
use vkarena::interop::ExistingDevice;
use vkarena::runtime::{Argument, Program};
use vkarena::{Context, MatrixElement, MatrixShape, Result};
use vkarena_runtime::__private::Kernel;

use crate::{assert_fails, support};

/// A context that has cooperative matrices, if the device does. An old validation layer hides them,
/// so after checking that refusal this tries without the layer.
pub fn open(check_access: bool) -> Option<(support::Gpu, MatrixShape)> {
    [true, false].into_iter().find_map(|validation| {
        let gpu = support::gpu_with(|builder, _| {
            builder.validation(validation).check_access(check_access)
        });
        shape(&gpu).map(|shape| (gpu, shape))
    })
}

/// The device's first shape with `f16` factors and `f32` sums. If it has none, this checks that the
/// kernel is refused.
fn shape(gpu: &Context) -> Option<MatrixShape> {
    use MatrixElement::{F16, F32};
    let shapes = &gpu.device().cooperative_matrices;
    assert_eq!(gpu.device().features.cooperative_matrix, !shapes.is_empty());
    let found = shapes.iter().find(|it| [it.a, it.b, it.c, it.result] == [F16, F16, F32, F32]);
    if found.is_none() {
        assert_fails!(program(gpu, [16; 3]).unwrap().prepare(gpu), Unsupported, gpu.device().name);
    }
    found.copied()
}

fn program(gpu: &Context, [m, n, k]: [u32; 3]) -> Result<Program> {
    // SAFETY: the module is valid. Its callers keep its accesses in bounds, or run it checked.
    let program =
        unsafe { Program::from_spirv("Product", include_bytes!("matrices/product.spv")) }?;
    let lanes = gpu.device().limits.subgroup_size;
    [("local_size_x", lanes), ("vka_subgroup_size", lanes), ("M", m), ("N", n), ("K", k)]
        .into_iter()
        .try_fold(program, |program, (name, value)| program.specialize(name, value))
}

/// Multiplies two matrices of small integers, and compares the result with the CPU's. The kernel
/// takes the rows of the first to be `stride` apart.
pub fn multiply(gpu: &Context, shape: MatrixShape, stride: u32) -> Result<()> {
    let [m, n, k] = [shape.m, shape.n, shape.k].map(|side| side as usize);
    let numbers =
        |len, modulus| (0..len).map(move |at| (at % modulus) as f32 - 3.0).collect::<Vec<_>>();
    let (a, b) = (numbers(m * k, 7), numbers(k * n, 5));
    let upload = |values: &[f32]| {
        gpu.upload(&values.iter().map(|&it| f16::from_f32(it)).collect::<Vec<_>>())
    };
    let (left, right, mut c) = (upload(&a)?, upload(&b)?, gpu.zeros::<f32>(m * n)?);
    let program = program(gpu, [shape.m, shape.n, shape.k])?;
    let call = program.bind([
        Argument::buffer("a", &left),
        Argument::buffer("b", &right),
        Argument::buffer_mut("c", &mut c),
        Argument::value("stride", stride),
    ])?;
    gpu.frame().run(1, call)?;
    let expected = (0..m * n)
        .map(|at| (0..k).map(|i| a[at / n * k + i] * b[at % n * k + i]).sum::<f32>() + 1.0);
    assert_eq!(c.to_vec()?, expected.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_product_of_a_listed_shape_runs_and_any_other_is_refused() -> Result<()> {
    let Some((gpu, shape)) = open(false) else { return Ok(()) };
    multiply(&gpu, shape, shape.k)?;
    let odd = program(&gpu, [shape.m, shape.n, 24])?;
    assert_fails!(odd.prepare(&gpu), Unsupported, "×24", "f16", "cooperative_matrices");
    let partial =
        program(&gpu, [shape.m, shape.n, shape.k])?.specialize("vka_subgroup_size", 0u32)?;
    assert_fails!(
        partial.specialize("local_size_x", 3u32)?.prepare(&gpu),
        InvalidArgument,
        "full subgroups"
    );
    Ok(())
}

#[test]
fn a_kernel_is_safe_only_if_its_matrices_provably_stay_in_shared_memory() {
    let is_safe = |bytes: &[u8]| {
        let words: Vec<_> =
            bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        Kernel::from_spirv(&words).unwrap().unchecked.is_none()
    };
    assert!(is_safe(include_bytes!("matrices/fits.spv")));
    assert!(!is_safe(include_bytes!("matrices/overruns.spv")));
    assert!(!is_safe(include_bytes!("matrices/unknown_start.spv")));
    assert!(!is_safe(include_bytes!("matrices/misaligned_start.spv")));
    assert!(!is_safe(include_bytes!("matrices/misaligned_stride.spv")));
    assert!(!is_safe(include_bytes!("matrices/product.spv")));
}

#[test]
fn a_context_on_an_existing_device_sees_the_features_that_were_enabled() -> Result<()> {
    let host = support::gpu();
    let (raw, has) = (host.raw()?, host.device().features);
    let (mut clock, mut matrices, mut sizes, mut float, mut float2) = (
        vk::PhysicalDeviceShaderClockFeaturesKHR::default().shader_subgroup_clock(true),
        vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true),
        vk::PhysicalDeviceSubgroupSizeControlFeatures::default()
            .subgroup_size_control(true)
            .compute_full_subgroups(true),
        vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default()
            .shader_buffer_float32_atomics(true)
            .shader_shared_float32_atomics(true),
        vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT::default()
            .shader_buffer_float32_atomic_min_max(true)
            .shader_shared_float32_atomic_min_max(true),
    );
    let mut v11 =
        vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(has.f16);
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
        .timeline_semaphore(true)
        .shader_float16(has.f16)
        .vulkan_memory_model(has.memory_model)
        .vulkan_memory_model_device_scope(has.memory_model);
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(raw.queue_family)
        .queue_priorities(&[1.0])];
    let (core, mut extensions) =
        (vk::PhysicalDeviceFeatures::default().robust_buffer_access(true), Vec::new());
    let mut info =
        vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&core);
    info = info.push_next(&mut v11).push_next(&mut v12);
    if has.shader_clock {
        info = info.push_next(&mut clock);
        extensions.push(khr::shader_clock::NAME.as_ptr());
    }
    if has.f32_atomic_min_max {
        info = info.push_next(&mut float).push_next(&mut float2);
        extensions.extend(
            [ash::ext::shader_atomic_float::NAME, ash::ext::shader_atomic_float2::NAME]
                .map(|it| it.as_ptr()),
        );
    }
    if has.cooperative_matrix {
        info = info.push_next(&mut matrices).push_next(&mut sizes);
        extensions.push(khr::cooperative_matrix::NAME.as_ptr());
    }
    let info = info.enabled_extension_names(&extensions);
    // SAFETY: the device has each feature, and outlives the context that is built on it. The
    // host's instance comes from the system's loader, and validates what that context does.
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let device = raw.instance.create_device(raw.physical_device, &info, None).unwrap();
        let (version, queue) = (vk::API_VERSION_1_3, (raw.queue_family, 0));
        let existing =
            ExistingDevice::new(raw.instance, version, raw.physical_device, &device, &info, queue);
        let guest = Context::builder().build_on(existing.with_entry(&entry))?;
        let sees = guest.device().features;
        assert_eq!(
            (sees.shader_clock, sees.f32_atomic_min_max),
            (has.shader_clock, has.f32_atomic_min_max)
        );
        assert_eq!(guest.device().cooperative_matrices, host.device().cooperative_matrices);
        shape(&guest).map(|shape| multiply(&guest, shape, shape.k)).transpose()?;
        guest.shutdown()?;
        device.destroy_device(None);
    }
    Ok(())
}
