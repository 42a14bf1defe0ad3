//! The macros through which generated code uses this crate.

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

/// Implements the kernel traits for a generated struct. Safe code relies on `vkarena-build` having
/// checked that the SPIR-V is valid and that the arguments match it. A `raw` kernel can reach
/// memory outside its bindings, so it does not implement `Kernel`.
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel {
    (safe $kernel:ty, $(generic: $element:ident: $bound:path,)? shader: $($rest:tt)*) => {
        $crate::__kernel!(raw $kernel, $(generic: $element: $bound,)? shader: $($rest)*);
        // SAFETY: `vkarena-build` guarded the module, and found that it reaches only its bindings.
        unsafe impl<$($element: $bound)?> $crate::Kernel for $kernel {}
    };
    (raw $kernel:ty,
     $(generic: $element:ident: $bound:path,)?
     shader: $shader:expr,
     arguments: |$this:pat_param, $arguments:pat_param| $bind:block,
     constants: |$constants:pat_param, $values:pat_param| $specialize:block as $type:ty $(,)?
    ) => {
        // SAFETY: `vkarena-build` generated the shader's description and the arguments from the
        // same reflection. A generic kernel's trait is sealed, so that holds for each of its types.
        unsafe impl<$($element: $bound)?> $crate::__private::Bind for $kernel {
            #[inline]
            fn shader(&self) -> &$crate::__private::Shader {
                $shader
            }
            #[inline]
            fn bind<'bind>(&'bind self, $arguments: &mut $crate::__private::Arguments<'bind>) {
                let $this = self;
                $bind
            }
        }
        // SAFETY: as above.
        unsafe impl<$($element: $bound)?> $crate::Compiled for $kernel {
            type Constants = $type;
            #[inline]
            fn __shader() -> &'static $crate::__private::Shader {
                $shader
            }
            #[inline]
            fn __constants($constants: &$type, $values: &mut $crate::__private::Arguments<'_>) $specialize
        }
    };
}

/// Implements `Pod` for a generated generic struct, which bytemuck's derive cannot do.
#[doc(hidden)]
#[macro_export]
macro_rules! __pod {
    ($type:ty, $element:ident: $bound:path) => {
        // SAFETY: the struct is `repr(C)` and its fields are `Pod`. The bound is sealed, and for
        // each of its types the generated code asserts that there is no implicit padding.
        unsafe impl<$element: $bound> $crate::bytemuck::Zeroable for $type {}
        // SAFETY: as above.
        unsafe impl<$element: $bound> $crate::bytemuck::Pod for $type {}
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
