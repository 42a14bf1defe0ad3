//! What of a device decides a plan.

use vkarena::{DeviceInfo, Error, Result};

use crate::types::DType;

/// Plans depend on nothing else of a device, so contexts that agree here share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    /// The invocations in a group: a power of two.
    pub group: usize,
    /// The invocations that exchange values by shuffles; 1 if that cannot be relied on.
    pub subgroup: usize,
    pub groups: [u32; 2],
    pub binding_bytes: u64,
    pub binding_alignment: u64,
    /// The most buffers in a kernel.
    pub buffers: usize,
    pub push_bytes: u32,
    pub has_f32_atomics: bool,
    pub has_64_bit_atomics: bool,
    /// False only in tests, where each node then gets a kernel of its own.
    pub fuses: bool,
}

impl Device {
    pub fn of(info: &DeviceInfo) -> Self {
        let (limits, features) = (&info.limits, &info.features);
        let group = 1 << limits.group_invocations.min(limits.group_size[0]).clamp(1, 256).ilog2();
        let subgroup = limits.subgroup_size as usize;
        let shuffles = features.subgroup_shuffle && features.full_subgroups && subgroup <= group;
        Self {
            group,
            subgroup: if shuffles { subgroup } else { 1 },
            groups: [limits.groups[0], limits.groups[1]],
            binding_bytes: limits.binding_bytes,
            binding_alignment: limits.binding_alignment,
            // With the block of arguments, this many can still be pushed as descriptors.
            buffers: limits.kernel_buffers.min(31) as usize,
            push_bytes: limits.push_bytes,
            has_f32_atomics: features.f32_atomic_add,
            has_64_bit_atomics: features.i64 && features.i64_atomics,
            #[cfg(not(feature = "testing"))]
            fuses: true,
            #[cfg(feature = "testing")]
            fuses: crate::testing::fuses(),
        }
    }

    /// Refuses a type that the device lacks.
    #[inline]
    pub fn check(info: &DeviceInfo, dtype: DType) -> Result<()> {
        let features = &info.features;
        let (present, feature) = match dtype.scalar() {
            DType::U8 | DType::I8 => (features.i8, "i8"),
            DType::U16 | DType::I16 => (features.i16, "i16"),
            DType::U64 | DType::I64 => (features.i64, "i64"),
            DType::F16 => (features.f16, "f16"),
            DType::F64 => (features.f64, "f64"),
            _ => return Ok(()),
        };
        if present {
            return Ok(());
        }
        Err(Error::unsupported(format!(
            "an expression of {dtype} needs the device feature `{feature}`, which {} lacks",
            info.name
        )))
    }
}
