//! Compiles the shaders of the tests, and those of the examples, which the doc tests run.

use vkarena_build::{Builder, Error};

fn main() -> Result<(), Error> {
    Builder::new("../shaders").name("tests").compile()?;
    Builder::new("../../examples/shaders").name("examples").compile()
}
