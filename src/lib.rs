//! GPU compute on any Vulkan device, with memory you can reason about.

// Generated code names this crate as its users do.
extern crate self as vkarena;

// The layers, lowest first. Each uses only those before it.
mod area;
mod desc;
mod error;
mod format;
mod info;
mod padded;
mod plan;
mod settings;
mod shader;
mod stats;

mod capture;

mod vulkan;

mod memory;

mod command;

mod stream;

mod engine;

pub mod profile;

mod buffer;
mod kernel;
mod texture;

mod context;
mod frame;
mod graph;

#[cfg(feature = "interop")]
pub mod interop;
#[cfg(feature = "ops")]
pub mod ops;
#[cfg(feature = "spirv")]
pub mod runtime;

pub use area::{Area, Pitch};
pub use buffer::{Buffer, Download, Slice, Texels, View, ViewMut};
pub use bytemuck::{self, Pod};
pub use context::{Context, ContextBuilder, devices};
pub use desc::{Address, Coordinates, Filter, TextureDesc};
pub use error::{Error, Result};
pub use format::{Encoding, Format, FormatSupport, rgb_to_rgba};
pub use frame::{Arena, Frame};
pub use graph::Graph;
pub use half;
pub use info::{DeviceInfo, DeviceKind, Features, Limits};
pub use kernel::{Compiled, Grid, Kernel, Specialized};
pub use padded::Padded;
pub use stats::{Activity, Holder, HolderKind, MemoryStats};
pub use texture::{Image, ImageView, ImageViewMut, Texture};

/// For generated code. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use std::borrow::Cow;

    pub use crate::kernel::{Arguments, Bind};
    pub use crate::shader::{Binding, BindingKind, Constant, Number, Shader, ShaderId, Shape};

    pub const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// For this repository's tests. Not part of the API.
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing {
    pub use crate::profile::report::relabel;
    pub use crate::settings::Quirks;

    /// Makes the builder's device behave as `quirks` says.
    pub fn with_quirks(
        mut builder: crate::ContextBuilder,
        quirks: Quirks,
    ) -> crate::ContextBuilder {
        builder.settings.quirks = quirks;
        builder
    }
}
