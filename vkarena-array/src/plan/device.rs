//! What of a device decides a plan.

use vkarena::{DeviceInfo, Error, MatrixElement, Result};

use crate::types::DType;

/// The features that give element types.
const OPTIONAL_TYPES: [&str; 5] = ["i8", "i16", "i64", "f16", "f64"];

/// Plans depend on nothing else of a device, so contexts that agree here share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    /// The invocations in a group: a power of two.
    pub group: usize,
    /// The most invocations that a group may have.
    pub largest_group: usize,
    /// The invocations that exchange values by shuffles; 1 if that cannot be relied on.
    pub subgroup: usize,
    pub groups: [u32; 2],
    pub binding_bytes: u64,
    pub binding_alignment: u64,
    /// The most buffers in a kernel.
    pub buffers: usize,
    pub push_bytes: u32,
    pub shared_bytes: u32,
    /// The side of the cooperative matrices that multiply `f16`, and the size of their subgroups.
    pub matrix_unit: Option<[usize; 2]>,
    pub has_f32_atomics: bool,
    pub has_64_bit_atomics: bool,
    /// NVIDIA's `fma` rounds once and its `exp2` is within 2 ulp. Vulkan promises neither.
    pub is_nvidia: bool,
    /// A bit for each of [`OPTIONAL_TYPES`] that it has.
    types: u8,
    /// False only in tests, where each node then gets a kernel of its own.
    pub fuses: bool,
}

impl Device {
    pub fn of(info: &DeviceInfo) -> Self {
        let (limits, features) = (&info.limits, &info.features);
        let group = 1 << limits.group_invocations.min(limits.group_size[0]).clamp(1, 256).ilog2();
        let subgroup = limits.subgroup_size as usize;
        let shuffles = features.subgroup_shuffle && features.full_subgroups && subgroup <= group;
        let types = [features.i8, features.i16, features.i64, features.f16, features.f64];
        let is_nvidia = info.driver.starts_with("NVIDIA");
        #[cfg(feature = "testing")]
        let is_nvidia = is_nvidia || crate::testing::assumes_nvidia();
        Self {
            group,
            largest_group: limits.group_invocations.min(limits.group_size[0]) as usize,
            subgroup: if shuffles { subgroup } else { 1 },
            groups: [limits.groups[0], limits.groups[1]],
            binding_bytes: limits.binding_bytes,
            binding_alignment: limits.binding_alignment,
            // With the block of arguments, this many can still be pushed as descriptors.
            buffers: limits.kernel_buffers.min(31) as usize,
            push_bytes: limits.push_bytes,
            shared_bytes: limits.shared_bytes,
            matrix_unit: matrix_side(info)
                .filter(|side| 4 * subgroup <= group && 16 * subgroup >= side * side)
                .map(|it| [it, subgroup]),
            has_f32_atomics: features.f32_atomic_add,
            has_64_bit_atomics: features.i64 && features.i64_atomics,
            is_nvidia,
            types: types.into_iter().rfold(0, |bits, has| bits << 1 | u8::from(has)),
            #[cfg(not(feature = "testing"))]
            fuses: true,
            #[cfg(feature = "testing")]
            fuses: crate::testing::fuses(),
        }
    }

    /// Whether work on this many elements repays a pipeline that is compiled for its lengths.
    pub fn is_large(&self, count: usize) -> bool {
        count >= self.group * self.group
    }

    /// Refuses a type that the device, which has this name, lacks.
    pub fn check(&self, dtype: DType, name: &str) -> Result<()> {
        let bit = match dtype.scalar() {
            DType::U8 | DType::I8 => 0,
            DType::U16 | DType::I16 => 1,
            DType::U64 | DType::I64 => 2,
            DType::F16 => 3,
            DType::F64 => 4,
            _ => return Ok(()),
        };
        if self.types >> bit & 1 == 1 {
            return Ok(());
        }
        Err(Error::unsupported(format!(
            "an expression of {dtype} needs the device feature `{}`, which {name} lacks",
            OPTIONAL_TYPES[bit]
        )))
    }
}

/// The side of the largest cooperative matrices that the device has and `cooperative.comp` can use.
fn matrix_side(info: &DeviceInfo) -> Option<usize> {
    use MatrixElement::{F16, F32};
    let features = &info.features;
    let usable = info.cooperative_matrices.iter().filter(|it| {
        matches!([it.m, it.n, it.k], [8, 8, 8] | [16, 16, 16])
            && [it.a, it.b, it.c, it.result] == [F16, F16, F32, F32]
            && !it.saturating
    });
    let can_run = features.cooperative_matrix && features.full_subgroups;
    usable.map(|it| it.m as usize).max().filter(|_| can_run && info.limits.shared_bytes >= 24 << 10)
}
