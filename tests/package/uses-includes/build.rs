fn main() -> Result<(), vkarena_build::Error> {
    vkarena_build::compile("shaders")
}
