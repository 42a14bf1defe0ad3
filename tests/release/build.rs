//! The shaders are as they were at the release. They must go on compiling, to the same names.

fn main() -> Result<(), vkarena_build::Error> {
    vkarena_build::compile("shaders")
}
