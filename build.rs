//! Generates the structs of the shipped kernels of `ops`.

#[cfg(feature = "ops")]
#[path = "shaders/variants.rs"]
mod variants;

#[cfg(not(feature = "ops"))]
fn main() {
    println!("cargo:rerun-if-changed=build.rs");
}

#[cfg(feature = "ops")]
fn main() -> Result<(), vkarena_build::Error> {
    println!("cargo:rerun-if-changed=build.rs");
    let builder = variants::builder().shipped().strict_includes();
    builder.refresh_command("scripts/refresh-kernels").compile()
}
