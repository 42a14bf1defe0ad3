//! Kernels as the library sees them: a shader, and arguments in the order of its bindings.

mod arguments;
mod binder;
mod fold;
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
/// Implemented by the structs that `vkarena-build` generates, through a hidden macro. That macro
/// is the one trust boundary: implementing this by hand is outside the safety and compatibility
/// promises.
///
/// # Safety
/// The SPIR-V is valid, reaches memory only through its bindings, and the arguments match what
/// it declares.
pub unsafe trait Kernel: Bind {}

/// What a kernel hands to the library.
///
/// # Safety
/// The SPIR-V is valid and `shader` describes it truly. Each binding that it writes is given an
/// argument that `self` has borrowed mutably.
#[doc(hidden)]
pub unsafe trait Bind {
    fn shader(&self) -> &Shader;
    fn bind<'a>(&'a self, arguments: &mut Arguments<'a>);
}

/// A kernel that was compiled at build time, so that its type alone names its shader.
///
/// # Safety
/// As [`Kernel`]: only generated code implements it.
pub unsafe trait Compiled: Bind {
    /// Its specialization constants; `()` if it has none. The default holds the shader's values.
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
