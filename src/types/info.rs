//! What a device is and what it can do, as plain data.

/// One Vulkan device, from [`devices`](crate::devices) or
/// [`Context::device`](crate::Context::device).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name that its driver gives it.
    pub name: String,
    /// Whether it is a discrete GPU, an integrated one, or something else.
    pub kind: DeviceKind,
    /// The driver's name and version.
    pub driver: String,
    /// The major and minor Vulkan version that it supports.
    pub vulkan: (u32, u32),
    /// The size of its largest heap of device memory.
    pub memory_bytes: u64,
    /// Its size limits.
    pub limits: Limits,
    /// The optional features that its kernels may use.
    pub features: Features,
    /// The products that its cooperative matrices can form. Empty if it has none.
    pub cooperative_matrices: Vec<MatrixShape>,
}

/// One product `A × B + C` of cooperative matrices (`GL_KHR_cooperative_matrix`), at subgroup
/// scope. A kernel's matrices must have the sides and types of such a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MatrixShape {
    /// The rows of A, C and the result.
    pub m: u32,
    /// The columns of B, C and the result.
    pub n: u32,
    /// The columns of A, and the rows of B.
    pub k: u32,
    /// The elements of A.
    pub a: MatrixElement,
    /// The elements of B.
    pub b: MatrixElement,
    /// The elements of C.
    pub c: MatrixElement,
    /// The elements of the result.
    pub result: MatrixElement,
    /// Whether the sum saturates, as with `gl_MatrixOperandsSaturatingAccumulation`.
    pub saturating: bool,
}

/// The type of the elements of a cooperative matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the Rust type of that name")]
pub enum MatrixElement {
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
}

/// The kind of a device. [`Context::new`](crate::Context::new) prefers them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A card with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU seen through a hypervisor.
    Virtual,
    /// None of the others.
    Other,
    /// A driver that runs on the CPU, such as lavapipe.
    Software,
}

/// A device's limits. Exceeding any of them gives [`Error::TooLarge`](crate::Error::TooLarge).
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Limits {
    /// The largest buffer or temporary. Where the driver has sparse buffers, it is the size of the
    /// device's memory.
    pub buffer_bytes: u64,
    /// The largest slice that a kernel can take.
    pub binding_bytes: u64,
    /// A view that starts at a multiple of this many bytes binds with no copy.
    pub binding_alignment: u64,
    /// The most groups in a grid, along each axis.
    pub groups: [u32; 3],
    /// The largest group, along each axis.
    pub group_size: [u32; 3],
    /// The most invocations in a group.
    pub group_invocations: u32,
    /// The most `shared` memory in a group.
    pub shared_bytes: u32,
    /// The largest block of push constants.
    pub push_bytes: u32,
    /// The largest `uniform` block.
    pub uniform_bytes: u32,
    /// The most `buffer` blocks in a kernel.
    pub kernel_buffers: u32,
    /// The most `uniform` blocks in a kernel.
    pub kernel_uniforms: u32,
    /// The most samplers in a kernel.
    pub kernel_samplers: u32,
    /// The most storage images in a kernel.
    pub kernel_images: u32,
    /// The most texels behind a `samplerBuffer`.
    pub texel_elements: u32,
    /// The invocations in a subgroup.
    pub subgroup_size: u32,
    /// The smallest subgroup that a kernel can require with `vka_subgroup_size`.
    pub min_subgroup_size: u32,
    /// The largest subgroup that a kernel can require with `vka_subgroup_size`.
    pub max_subgroup_size: u32,
    /// The widest 1D texture.
    pub texture_1d: u32,
    /// The longest side of a 2D texture.
    pub texture_2d: u32,
    /// The longest side of a 3D texture.
    pub texture_3d: u32,
    /// The most layers in a texture.
    pub texture_layers: u32,
}

/// Optional abilities of a device. A kernel that needs one that is missing gets
/// [`Error::Unsupported`](crate::Error::Unsupported).
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Features {
    /// `float16_t`, in arithmetic and in buffers.
    pub f16: bool,
    /// `double`.
    pub f64: bool,
    /// `int8_t` and `uint8_t`, in arithmetic and in buffers.
    pub i8: bool,
    /// `int16_t` and `uint16_t`, in arithmetic and in buffers.
    pub i16: bool,
    /// `int64_t` and `uint64_t`.
    pub i64: bool,
    /// Atomics on 64-bit integers, in buffers and in shared memory.
    pub i64_atomics: bool,
    /// `atomicAdd` on `float`, in buffers and in shared memory.
    pub f32_atomic_add: bool,
    /// `atomicMin` and `atomicMax` on `float`, in buffers and in shared memory.
    pub f32_atomic_min_max: bool,
    /// `clock2x32ARB`, the clock of a subgroup.
    pub shader_clock: bool,
    /// `coopmat`, in the shapes of [`DeviceInfo::cooperative_matrices`].
    pub cooperative_matrix: bool,
    /// `subgroupAdd` and the other arithmetic subgroup operations.
    pub subgroup_arithmetic: bool,
    /// `subgroupBallot` and `subgroupBroadcast`.
    pub subgroup_ballot: bool,
    /// `subgroupShuffle` and `subgroupShuffleUp`.
    pub subgroup_shuffle: bool,
    /// A kernel that uses subgroups, and whose group's width is a multiple of
    /// [`Limits::subgroup_size`], runs in whole subgroups of exactly that size.
    pub full_subgroups: bool,
    /// The Vulkan memory model, at device scope.
    pub memory_model: bool,
    /// Buffer device addresses. Needs the Cargo feature `interop`.
    pub device_addresses: bool,
    /// Importing host memory. Needs the Cargo feature `interop`.
    pub host_import: bool,
    /// Sharing memory by file descriptor. Needs the Cargo feature `interop`.
    pub fd_memory: bool,
}
