//! Compiles the shaders of the tests, and those of the examples, which the doc tests run.

use vkarena_build::{Builder, Error};

fn main() -> Result<(), Error> {
    Builder::new("../shaders")
        .name("tests")
        .generic("Real", ["f32", "f64"], ["generic/real"])
        .generic("Lane", ["u8", "i16", "f16", "u32", "i64", "[f32; 2]"], ["generic/double.comp"])
        .generic("Only", ["f32"], ["generic/single.comp"])
        .variant("generic/sized.comp", "generic/sized/by_8", [("LEN", "8")])
        .compile()?;
    Builder::new("../format-1")
        .name("format_1")
        .generic("Real", ["f32", "f64"], ["scale.comp"])
        .shipped()
        // That folder is marked as a downloaded package, so its files are never refreshed.
        .env("CARGO_MANIFEST_DIR", "../format-1")
        .compile()?;
    Builder::new("../../examples/shaders").name("examples").compile()
}
