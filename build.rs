//! Compiles the shaders of `ops` and, in this repository, those of the tests and examples.

#[cfg(feature = "ops")]
#[path = "shaders/variants.rs"]
mod variants;

#[cfg(not(feature = "ops"))]
fn main() {
    println!("cargo:rerun-if-changed=build.rs");
}

#[cfg(feature = "ops")]
fn main() -> Result<(), vkarena_build::Error> {
    use std::path::Path;
    use vkarena_build::Builder;

    println!("cargo:rerun-if-changed=build.rs");
    variants::builder().compile()?;
    // The packaged crate has neither folder.
    if cfg!(feature = "testing") && Path::new("tests/shaders").exists() {
        Builder::new("tests/shaders").name("tests").compile()?;
        Builder::new("examples/shaders").name("examples").compile()?;
    }
    Ok(())
}
