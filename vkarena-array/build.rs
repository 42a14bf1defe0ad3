//! Generates the structs of the routines' shipped kernels.

fn main() -> Result<(), vkarena_build::Error> {
    vkarena_build::Builder::new("shaders/products")
        .name("products")
        .generic(
            "Summand",
            ["u32", "u64", "f32", "f64", "[f32; 2]", "[f64; 2]"],
            ["tiled.comp", "sparse.comp"],
        )
        .variant("cooperative.comp", "cooperative8", [("SIDE", "8")])
        .variant("cooperative.comp", "cooperative16", [("SIDE", "16")])
        .shipped()
        .strict_includes()
        .refresh_command("scripts/refresh-kernels")
        .compile()?;

    let builder = vkarena_build::Builder::new("shaders/routines").shipped().strict_includes();
    let builder = builder.generic("Fourier", ["f32", "f64"], ["fft.comp", "fft_unrolled.comp"]);
    let builder = builder.generic("Correlated", ["f16", "f32", "f64"], ["correlate.comp"]);
    builder.refresh_command("scripts/refresh-kernels").compile()
}
