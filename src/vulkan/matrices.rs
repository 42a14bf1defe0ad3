//! Asks a device for the shapes of its cooperative matrices.

use ash::{khr, vk};

use crate::types::info::{MatrixElement, MatrixShape};

/// The shapes at subgroup scope whose types the library knows. Empty if the driver's query fails.
///
/// # Safety
/// `instance` must come from `entry`. `physical` must belong to it, and offer
/// `VK_KHR_cooperative_matrix`.
pub unsafe fn shapes(
    entry: &ash::Entry,
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> Vec<MatrixShape> {
    let name = c"vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
    // SAFETY: the caller's promise. An old loader may not pass the function on.
    if unsafe { entry.get_instance_proc_addr(instance.handle(), name.as_ptr()) }.is_none() {
        return Vec::new();
    }
    let functions = khr::cooperative_matrix::Instance::new(entry, instance);
    // SAFETY: the caller's promise.
    let listed = unsafe { functions.get_physical_device_cooperative_matrix_properties(physical) };
    listed.unwrap_or_default().iter().filter_map(shape).collect()
}

fn shape(raw: &vk::CooperativeMatrixPropertiesKHR<'_>) -> Option<MatrixShape> {
    let shape = MatrixShape {
        m: raw.m_size,
        n: raw.n_size,
        k: raw.k_size,
        a: element(raw.a_type)?,
        b: element(raw.b_type)?,
        c: element(raw.c_type)?,
        result: element(raw.result_type)?,
        saturating: raw.saturating_accumulation == vk::TRUE,
    };
    (raw.scope == vk::ScopeKHR::SUBGROUP).then_some(shape)
}

fn element(raw: vk::ComponentTypeKHR) -> Option<MatrixElement> {
    use vk::ComponentTypeKHR as Raw;
    Some(match raw {
        Raw::FLOAT16 => MatrixElement::F16,
        Raw::FLOAT32 => MatrixElement::F32,
        Raw::FLOAT64 => MatrixElement::F64,
        Raw::SINT8 => MatrixElement::I8,
        Raw::SINT16 => MatrixElement::I16,
        Raw::SINT32 => MatrixElement::I32,
        Raw::SINT64 => MatrixElement::I64,
        Raw::UINT8 => MatrixElement::U8,
        Raw::UINT16 => MatrixElement::U16,
        Raw::UINT32 => MatrixElement::U32,
        Raw::UINT64 => MatrixElement::U64,
        _ => return None,
    })
}
