//! The macros that join generated code to this crate.

/// Includes the kernels that `vkarena_build` generated for this crate.
///
/// ```ignore
/// mod kernels { vkarena::include_kernels!(); }
/// ```
///
/// With a name, it includes the set that `vkarena_build::Builder::name` gave that name.
#[macro_export]
macro_rules! include_kernels {
    () => {
        $crate::include_kernels!("kernels");
    };
    ($name:literal) => {
        ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/vkarena/", $name, ".rs"));
    };
}

/// The one trust boundary: `vkarena-build` vouches that the SPIR-V is valid and that the
/// arguments match it. A `raw` kernel uses device addresses, so it is no `Kernel` by itself.
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel {
    (safe $kernel:ty, $($rest:tt)*) => {
        $crate::__kernel!(raw $kernel, $($rest)*);
        // SAFETY: `vkarena-build` clamped the module, and found no device address in it.
        unsafe impl $crate::Kernel for $kernel {}
    };
    (raw $kernel:ty,
     shader: $shader:path,
     arguments: |$this:pat_param, $arguments:pat_param| $bind:block,
     constants: |$constants:pat_param, $values:pat_param| $specialize:block as $type:ty $(,)?
    ) => {
        // SAFETY: `vkarena-build` wrote the shader and the arguments from one reflection.
        unsafe impl $crate::__private::Bind for $kernel {
            #[inline]
            fn shader(&self) -> &$crate::__private::Shader {
                &$shader
            }
            #[inline]
            fn bind<'bind>(&'bind self, $arguments: &mut $crate::__private::Arguments<'bind>) {
                let $this = self;
                $bind
            }
        }
        // SAFETY: as above.
        unsafe impl $crate::Compiled for $kernel {
            type Constants = $type;
            #[inline]
            fn __shader() -> &'static $crate::__private::Shader {
                &$shader
            }
            #[inline]
            fn __constants($constants: &$type, $values: &mut $crate::__private::Arguments<'_>) $specialize
        }
    };
}

/// Reads included bytes as SPIR-V words at compile time, which rustc does far more quickly than it
/// parses as many literals.
#[doc(hidden)]
#[macro_export]
macro_rules! __words {
    ($bytes:expr, $words:literal) => {{
        let bytes: [u8; 4 * $words] = *$bytes;
        // SAFETY: any four bytes are a `u32`, and the sizes are equal.
        unsafe { ::core::mem::transmute::<[u8; 4 * $words], [u32; $words]>(bytes) }
    }};
}
