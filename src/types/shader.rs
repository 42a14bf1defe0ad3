//! What a compiled kernel declares, as plain data. Generated code writes one `static` of it for
//! each kernel; a kernel made at run time fills the same types in.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A compute shader whose entry point is `main`.
#[derive(Debug)]
pub struct Shader {
    /// Names the kernel in errors, profiles and debuggers.
    pub name: Cow<'static, str>,
    /// Valid SPIR-V for Vulkan 1.2.
    pub spirv: Cow<'static, [u32]>,
    /// Entry `i` is binding `i` of set 0. The module uses no other.
    pub bindings: Cow<'static, [Binding]>,
    /// The end of the last push constant, rounded up to four bytes.
    pub push_bytes: u32,
    /// The specialization constants, in the order that their values are given.
    pub constants: Cow<'static, [Constant]>,
    /// Whether it gets its index from `vka_index()`, so that a 1-D grid that is too wide may be
    /// folded into more dimensions.
    pub folds: bool,
    /// Always `ShaderId::new()`.
    pub id: ShaderId,
}

/// One descriptor binding.
#[derive(Clone, Debug)]
pub struct Binding {
    /// The name of its field.
    pub name: Cow<'static, str>,
    /// The length of an array of blocks or images; else 1.
    pub count: u32,
    /// The kind of resource that it binds.
    pub kind: BindingKind,
}

/// The kind of resource that a binding takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingKind {
    /// A `buffer` block.
    Storage {
        /// False if it is `readonly`.
        writes: bool,
        /// The size of a fixed block, or of the header before a runtime array.
        min_bytes: u32,
    },
    /// A `uniform` block.
    Uniform {
        /// Its size.
        bytes: u32,
    },
    /// A `sampler*`.
    Sampled {
        /// Its dimension.
        shape: Shape,
        /// What a lookup returns.
        number: Number,
        /// False if it may be gathered, projected or sampled at an offset, all of which Vulkan
        /// forbids with texel coordinates.
        plain: bool,
    },
    /// An `image*`.
    Image {
        /// Its dimension.
        shape: Shape,
        /// What a load returns.
        number: Number,
        /// The SPIR-V `ImageFormat`; 0 if the shader names none.
        format: u32,
        /// False if it is `readonly`.
        writes: bool,
    },
    /// A `samplerBuffer`.
    Texels {
        /// What a fetch returns.
        number: Number,
    },
}

/// The dimension of an image binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Shape {
    D1,
    D1Array,
    D2,
    D2Array,
    D3,
}

/// The type that a shader sees a texel's channels as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Number {
    Float,
    Int,
    Uint,
}

/// One specialization constant.
#[derive(Clone, Copy, Debug)]
pub struct Constant {
    /// Its `constant_id`.
    pub id: u32,
    /// 1, 2, 4 or 8. A `bool` has 4.
    pub bytes: u32,
}

/// Identifies a shader for the life of the process. Its address would not do, because the allocator
/// may reuse the address of a dropped run-time kernel.
#[derive(Debug, Default)]
pub struct ShaderId(AtomicU64);

impl ShaderId {
    /// Creates an id, whose number is assigned at its first use.
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub(crate) fn get(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        match self.0.load(Relaxed) {
            0 => {
                let drawn = NEXT.fetch_add(1, Relaxed);
                self.0.compare_exchange(0, drawn, Relaxed, Relaxed).err().unwrap_or(drawn)
            }
            id => id,
        }
    }
}
