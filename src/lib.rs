//! GPU compute on any Vulkan device, with memory you can reason about.
//!
//! GLSL kernels compile at build time into typed Rust calls, temporaries come from arenas that
//! reset with their frame, and drop is the free. You write no barrier, fence or submit.
//!
//! ```
//! # use test_kernels::examples as kernels;
//! let gpu = vkarena::Context::new()?;
//! let mut y = gpu.zeros::<f32>(1024)?;
//! for _ in 0..100 {
//!     let frame = gpu.frame();
//!     let x = frame.upload(&[1.0; 1024])?;
//!     frame.run(1024, kernels::Axpy { x: &x, y: &mut y, a: 2.0, n: 1024 })?;
//! } // `x` is gone here; using it later does not compile
//! assert_eq!(y.to_vec()?, [200.0; 1024]);
//! # Ok::<(), vkarena::Error>(())
//! ```
//!
//! `kernels::Axpy` is what the crate `vkarena-build` makes of `shaders/axpy.comp`, and
//! [`include_kernels!`] brings it in.
//!
//! | on the host | on the device | lives until |
//! |---|---|---|
//! | `Vec<T>` | [`Buffer<T>`] | its drop |
//! | `[T]` | [`Slice<T>`], through [`View`] and [`ViewMut`] | the end of the borrow |
//! | a local array | a temporary of a [`Frame`] | the frame's drop |
//! | a picture | [`Texture`], and [`Image`] for its borrowed form | its drop |
//! | a function call | a [`Kernel`], given to [`Frame::run`] | |
//! | a loop's body | a [`Graph`] | its drop |
//! | a thread | a [`Context`], whose work runs in call order | its last handle's drop |
//!
//! # Cargo features
//!
//! | feature | gives |
//! |---|---|
//! | `ops` (default) | the module `ops`: map, reduce, scan, sort, random. Its kernels ship compiled. |
//! | `interop` | the module `interop`: raw handles, foreign and shared memory |
//! | `spirv` | the module `runtime`: kernels loaded from SPIR-V |
//! | `runtime` | `spirv`, and kernels compiled from GLSL strings. Links shaderc into the program. |

// Generated code names this crate as its users do.
extern crate self as vkarena;

// The layers, lowest first. Each uses only those before it; `docs/architecture.md` is the map.
mod types;

mod vulkan;

mod profiler;

mod memory;

mod stream;

mod engine;

mod api;

#[cfg(feature = "interop")]
pub mod interop;
#[cfg(feature = "ops")]
pub mod ops;
#[cfg(feature = "spirv")]
pub mod runtime;

pub use api::buffer::{Buffer, Cached, Download, DownloadFuture, Slice, Texels, View, ViewMut};
pub use api::context::{Context, ContextBuilder, devices};
pub use api::frame::{Arena, Frame};
pub use api::graph::Graph;
pub use api::kernel::{Compiled, Grid, Kernel, Specialized};
pub use api::profile;
pub use api::texture::{Image, ImageView, ImageViewMut, Texture};
pub use bytemuck::{self, Pod};
pub use half;
pub use types::area::{Area, Pitch};
pub use types::error::{BadAccess, Error, Result};
pub use types::format::{Encoding, Format, FormatSupport, rgb_to_rgba};
pub use types::info::{DeviceInfo, DeviceKind, Features, Limits, MatrixElement, MatrixShape};
pub use types::padded::Padded;
pub use types::stats::{Activity, Holder, HolderKind, MemoryStats};
pub use types::texture_desc::{Address, Coordinates, Filter, TextureDesc};

/// For generated code. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use std::borrow::Cow;

    pub use crate::api::kernel::generated::*;
    pub use crate::api::kernel::{Arguments, Bind};
    #[cfg(feature = "ops")]
    pub use crate::ops::{Float as OpsFloat, Number as OpsNumber};
    pub use crate::types::shader::{
        Binding, BindingKind, Constant, Number, Shader, ShaderId, Shape,
    };

    pub const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// For this repository's tests. Not part of the API.
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing {
    pub use crate::ops::sort::sort_pairs_impatiently;
    pub use crate::profiler::report::relabel;
    pub use crate::types::settings::Quirks;

    /// The kernels of `ops`, as a driver gets them.
    pub fn shipped_shaders() -> impl Iterator<Item = &'static crate::__private::Shader> {
        crate::ops::kernels::__SHADERS_OF_KERNELS.iter().map(|shader| shader())
    }

    /// How many times defragmentation has given a block other memory.
    pub fn moves(gpu: &crate::Context) -> u64 {
        gpu.engine.moves()
    }

    /// Makes the builder's device behave as `quirks` says.
    ///
    /// # Safety
    /// Quirks can switch off barriers and waits, replace the Vulkan loader, and raise limits past
    /// what the device has. The caller must make sure that nothing run on the context depends on
    /// a guard that its quirks remove.
    pub unsafe fn with_quirks(
        mut builder: crate::ContextBuilder,
        quirks: Quirks,
    ) -> crate::ContextBuilder {
        builder.settings.quirks = quirks;
        builder
    }
}

/// Runs the code in the manual as tests. `scripts/check-package` runs that in the README.
#[cfg(all(doctest, feature = "testing"))]
mod manual {
    macro_rules! pages {
        ($($page:ident: $file:literal,)*) => {$(
            #[doc = include_str!(concat!("../docs/", $file))]
            mod $page {}
        )*};
    }
    pages! {
        checked_mode: "checked-mode.md",
        coming_from_cuda: "coming-from-cuda.md",
        graphs: "graphs.md",
        interop: "interop.md",
        kernels: "kernels.md",
        memory: "memory.md",
        operations: "operations.md",
        profiling: "profiling.md",
        streams: "streams.md",
        textures: "textures.md",
    }
}
