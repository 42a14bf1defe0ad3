//! Generates the structs of the routines' shipped kernels.

fn main() -> Result<(), vkarena_build::Error> {
    let tile = |side, across, fragments, layers| {
        [("SIDE", side), ("ACROSS", across), ("FRAGMENTS", fragments), ("LAYERS", layers)]
    };
    vkarena_build::Builder::new("shaders/products")
        .name("products")
        .generic(
            "Summand",
            ["u32", "u64", "f32", "f64", "[f32; 2]", "[f64; 2]"],
            ["tiled.comp", "sparse.comp", "ellpack.comp"],
        )
        // `plan/routines/matmul/tiling.rs` chooses among these, and knows their tiles.
        .variant("cooperative.comp", "cooperative_small8", tile("8", "2", "2", "2"))
        .variant("cooperative.comp", "cooperative_large8", tile("8", "4", "2", "4"))
        .variant("cooperative.comp", "cooperative_small16", tile("16", "2", "2", "4"))
        .variant("cooperative.comp", "cooperative_large16", tile("16", "4", "4", "2"))
        .shipped()
        .strict_includes()
        .refresh_command("scripts/refresh-kernels")
        .compile()?;

    let builder = vkarena_build::Builder::new("shaders/routines").shipped().strict_includes();
    let builder = builder.generic("Fourier", ["f32", "f64"], ["fft.comp", "fft_unrolled.comp"]);
    let builder = builder.generic("Correlated", ["f16", "f32", "f64"], ["correlate.comp"]);
    builder.refresh_command("scripts/refresh-kernels").compile()
}
