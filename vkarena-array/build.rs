//! Generates the structs of the routines' shipped kernels.

fn main() -> Result<(), vkarena_build::Error> {
    let builder = vkarena_build::Builder::new("shaders/routines").shipped().strict_includes();
    builder.refresh_command("scripts/refresh-kernels").compile()
}
