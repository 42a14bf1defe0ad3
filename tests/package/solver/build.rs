fn main() -> Result<(), vkarena_build::Error> {
    vkarena_build::offer_includes("include")?;
    vkarena_build::Builder::new("shaders")
        .include("include")
        .generic("Real", ["f32", "f64"], ["."])
        .shipped()
        .compile()
}
