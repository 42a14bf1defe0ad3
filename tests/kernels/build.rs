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
    Builder::new("../../examples/shaders").name("examples").compile()
}
