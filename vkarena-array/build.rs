//! Generates the structs of the routines' shipped kernels.

fn main() -> Result<(), vkarena_build::Error> {
    let builder = vkarena_build::Builder::new("shaders/routines").shipped().strict_includes();
    let builder = builder.generic("Fourier", ["f32", "f64"], ["fft.comp"]);
    let builder = builder.generic("Correlated", ["f16", "f32", "f64"], ["correlate.comp"]);
    builder.refresh_command("scripts/refresh-kernels").compile()
}
