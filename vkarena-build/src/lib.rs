//! Compiles GLSL compute shaders into typed Rust kernels for `vkarena`.
