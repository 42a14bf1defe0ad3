//! Kernels as the library sees them: a shader, and arguments in the order of its bindings.

mod arguments;
mod binder;
mod fold;
pub mod generated;
mod grid;
mod images;
mod indirect;
mod macros;

pub use arguments::Arguments;
pub(crate) use binder::dispatch;
pub use grid::Grid;

use crate::types::shader::Shader;

/// A shader with its arguments, for [`Frame::run`](crate::Frame::run).
///
/// The structs that `vkarena-build` generates implement it. An implementation written by hand is
/// outside the promises of safety and compatibility.
///
/// # Safety
/// The shader must be valid SPIR-V that accesses memory only through its descriptor bindings, and
/// the arguments must match the bindings and push constants that it declares.
pub unsafe trait Kernel: Bind {}

/// Gives the library a kernel's shader and arguments.
///
/// # Safety
/// `shader` must return valid SPIR-V, with an accurate description of its bindings. For each
/// binding that the shader writes, `bind` must pass an argument that `self` borrows mutably.
#[doc(hidden)]
pub unsafe trait Bind {
    fn shader(&self) -> &Shader;
    fn bind<'a>(&'a self, arguments: &mut Arguments<'a>);
}

/// A kernel that was compiled at build time, so that its type alone determines its shader.
///
/// # Safety
/// Only generated code may implement it. The shader must be valid SPIR-V, and `Constants` must
/// match the specialization constants that it declares.
pub unsafe trait Compiled: Bind {
    /// Its specialization constants, or `()` if it has none. `Default` gives the values that the
    /// shader declares.
    type Constants: Default;
    #[doc(hidden)]
    fn __shader() -> &'static Shader;
    #[doc(hidden)]
    fn __constants(constants: &Self::Constants, arguments: &mut Arguments<'_>);
}

/// A kernel with values for its specialization constants, from its `specialize` method.
pub struct Specialized<K: Compiled> {
    kernel: K,
    constants: K::Constants,
}

impl<K: Compiled> Specialized<K> {
    /// What `kernel.specialize(constants)` gives, for generic code.
    pub fn new(kernel: K, constants: K::Constants) -> Self {
        Self { kernel, constants }
    }
}

// SAFETY: the shader and the arguments are the inner kernel's, and `run` checks the constants.
unsafe impl<K: Compiled> Bind for Specialized<K> {
    #[inline]
    fn shader(&self) -> &Shader {
        self.kernel.shader()
    }

    #[inline]
    fn bind<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.kernel.bind(arguments);
        K::__constants(&self.constants, arguments);
    }
}

// SAFETY: as above.
unsafe impl<K: Compiled + Kernel> Kernel for Specialized<K> {}

impl<K: Compiled> std::fmt::Debug for Specialized<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Specialized").field(&self.shader().name).finish()
    }
}
