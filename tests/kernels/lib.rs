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

/// Where the generated code is, for the tests that read or compile it.
pub const OUT_DIR: &str = env!("OUT_DIR");
