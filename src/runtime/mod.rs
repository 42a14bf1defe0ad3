//! Kernels made while the program runs: from SPIR-V with the feature `spirv`, and from GLSL with
//! the feature `runtime`.
//!
//! They go through the same reflection and index clamping as kernels compiled at build time.
//! [`Program::bind`] makes the checks that the Rust compiler makes for a generated struct.
//!
//! ```
//! # #[cfg(feature = "runtime")] {
//! use vkarena::runtime::{Argument, Program};
//!
//! let program = Program::from_glsl("scale", "
//!     #version 450
//!     layout(local_size_x = 64) in;
//!     buffer Y { float y[]; };
//!     layout(push_constant) uniform Args { float a; };
//!     void main() {
//!         if (gl_GlobalInvocationID.x < y.length()) y[gl_GlobalInvocationID.x] *= a;
//!     }")?;
//!
//! let gpu = vkarena::Context::new()?;
//! let mut y = gpu.upload(&[1.0f32, 2.0])?;
//! let call = program.bind([Argument::buffer_mut("y", &mut y), Argument::value("a", 3.0f32)])?;
//! gpu.frame().run(2, call)?;
//! assert_eq!(y.to_vec()?, [3.0, 6.0]);
//! # }
//! # Ok::<(), vkarena::Error>(())
//! ```

mod argument;
mod call;
mod positional;
mod program;
mod rust_type;

pub use argument::Argument;
pub use call::Call;
pub use positional::{Bytes, BytesCall};
pub use program::Program;

use vkarena_runtime::__private as reflected;
