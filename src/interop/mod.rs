//! Interoperation with other Vulkan and CUDA code. Needs the Cargo feature `interop`.
//!
//! | to | call |
//! |---|---|
//! | use a buffer that other code allocated | [`Context::wrap_buffer`](crate::Context::wrap_buffer) |
//! | run on a device that other code opened | [`ContextBuilder::build_on`](crate::ContextBuilder::build_on) |
//! | get raw handles | [`Context::raw`](crate::Context::raw), [`Slice::raw`](crate::Slice::raw), [`Image::raw`](crate::Image::raw) |
//! | put your own commands in the stream | [`Frame::custom`](crate::Frame::custom) |
//! | run a kernel that uses device addresses | [`Frame::run_unchecked`](crate::Frame::run_unchecked) |
//! | use host memory with no copy | [`Context::import_host`](crate::Context::import_host) |
//! | share memory with a context, a process or CUDA | `Context::export_buffer`, `Context::import_buffer` (Unix) |
//!
//! This module exposes the types of [`ash`] 0.38.

mod commands;
mod enabled;
mod existing;
mod external;
#[cfg(unix)]
mod fd;
mod handles;
mod host;
mod wrap;

use std::fmt;

pub use ash;
pub use commands::{AnyKernel, Uses};
pub use existing::ExistingDevice;
#[cfg(unix)]
pub use fd::ExportInfo;
pub use handles::{RawContext, RawImage, RawSlice};
pub use host::{HostPages, Imported};
pub use wrap::ForeignBuffer;

use crate::Error;

/// An error, together with the argument that the failed call took by value.
#[non_exhaustive]
pub struct Refused<T> {
    /// Why the call failed.
    pub error: Error,
    /// The argument, unchanged.
    pub value: T,
}

// There is no `From` impl: a second conversion into `Error` would break type inference around `?`
// in code that compiles without this feature.
impl<T> Refused<T> {
    /// Drops the value and returns the error. Useful with `map_err`.
    pub fn into_error(self) -> Error {
        self.error
    }
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<T> fmt::Display for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<T> std::error::Error for Refused<T> {}
