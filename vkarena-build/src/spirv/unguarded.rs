//! Finds memory accesses that neither robust access nor a clamp covers. Running a kernel that has
//! one takes `unsafe`.

use vkarena_spirv::MatrixAccess;

use super::range::Ranges;
use super::{Capability, Module, Op, StorageClass};

/// What the module uses that can reach any memory, as a phrase for the user.
pub(crate) fn unguarded_access(module: &Module<'_>) -> Option<&'static str> {
    if module.has_capability(Capability::PhysicalStorageBufferAddresses) {
        return Some("buffer device addresses");
    }
    if module.has_capability(Capability::CooperativeMatrixNV) {
        return Some("NVIDIA's cooperative matrices");
    }
    let mut accesses = module.instructions.iter().filter(|it| MatrixAccess::is_one(it)).peekable();
    accesses.peek()?;
    let ranges = Ranges::new(module);
    let bounded = accesses.all(|it| {
        MatrixAccess::decode(module, it).and_then(|it| is_bounded(module, &ranges, it))
            == Some(true)
    });
    (!bounded).then_some("a load or store of a cooperative matrix that is not provably in bounds")
}

/// Whether the access stays within a shared array of fixed length, and is aligned as Vulkan asks.
fn is_bounded(module: &Module<'_>, ranges: &Ranges<'_>, access: MatrixAccess) -> Option<bool> {
    let (variable, indices) = module.access_path(access.pointer)?;
    let ((StorageClass::Workgroup, array), &[first]) =
        (module.pointee(variable.word(2))?, &indices[..])
    else {
        return None;
    };
    let length = module.constant(array.word(3)).filter(|_| array.op == Op::TypeArray)?;
    let small = |id| module.constant(id).filter(|value| (1..=1 << 16).contains(value));
    let element = Some(u64::from(access.element_bytes)).filter(|bytes| bytes.is_power_of_two())?;
    let line_bytes = small(access.line_length)? * u64::from(access.component_bytes);

    let last_line = u64::from(ranges.most(first))
        + u64::from(ranges.most(access.stride)) * (small(access.lines)? - 1);
    let fits = last_line + line_bytes.div_ceil(element) <= length;
    // VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986.
    let is_aligned = |id| element << ranges.zeros(id) >= line_bytes.next_power_of_two().min(16);
    Some(fits && is_aligned(first) && is_aligned(access.stride))
}
