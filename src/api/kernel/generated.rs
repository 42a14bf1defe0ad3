//! Helpers that are used only by generated code and by the macros of `ops`.

use bytemuck::Zeroable;

/// `Zeroable::zeroed`, as a `const fn`.
pub const fn zeroed<T: Zeroable>() -> T {
    // SAFETY: `Zeroable` means that all zero bytes are a valid value.
    unsafe { std::mem::zeroed() }
}

/// The bound of generic kernels implies `ops::Number` and `ops::Float` where its types allow. These
/// stand in for those two traits when the feature `ops` is off.
#[cfg(not(feature = "ops"))]
pub use self::Anything as OpsNumber;
#[cfg(not(feature = "ops"))]
pub use self::Anything as OpsFloat;

/// A bound that every type meets.
pub trait Anything {}

impl<T> Anything for T {}

/// Declares the trait that marks the kernels of one macro of `ops`, and an alias for such a kernel.
///
/// The macro builds the kernel's struct through the alias. For a kernel of another kind, or with
/// another number of inputs, rustc then gives the trait's message and does not list hidden fields.
macro_rules! operation {
    ($marker:ident, $alias:ident, $message:literal, $note:literal) => {
        /// A kernel that one macro of `ops` can run with this many inputs.
        #[diagnostic::on_unimplemented(
            message = $message,
            label = "the wrong kind of kernel, or the wrong number of inputs",
            note = $note,
            note = "its shader must define one of VKA_X, VKA_Y and VKA_Z for each input in the brackets"
        )]
        pub trait $marker<const INPUTS: usize> {
            /// Always `Self`.
            type Kernel;
        }

        /// `K` itself, if the macro can run it.
        pub type $alias<K, const INPUTS: usize> = <K as $marker<INPUTS>>::Kernel;
    };
}

operation!(
    MapKernel,
    AsMap,
    "`ops::map!` cannot run `{Self}` on {INPUTS} input(s)",
    "`ops::map!` runs kernels that include <vkarena/map.glsl>"
);
operation!(
    ReduceKernel,
    AsReduce,
    "`ops::reduce!` cannot run `{Self}` on {INPUTS} input(s)",
    "`ops::reduce!` runs kernels that include <vkarena/reduce.glsl>"
);
operation!(
    ScanKernel,
    AsScan,
    "a scan cannot run `{Self}` on {INPUTS} input(s)",
    "`ops::inclusive_scan!` and `ops::exclusive_scan!` run kernels that include <vkarena/scan.glsl>"
);
