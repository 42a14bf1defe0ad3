//! The kernels that the tests, doc tests and benchmarks run. They have a crate of their own, so
//! that the library's build script knows nothing of them.

/// The kernels in `tests/shaders`.
pub mod tests {
    vkarena::include_kernels!("tests");
}

/// The kernels in `examples/shaders`.
pub mod examples {
    vkarena::include_kernels!("examples");
}

/// The kernels in `tests/format-1`, as version 1 of the shipped format stores them.
pub mod format_1 {
    vkarena::include_kernels!("format_1");
}

/// Where the generated code is, for the tests that read or compile it.
pub const OUT_DIR: &str = env!("OUT_DIR");
