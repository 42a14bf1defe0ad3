//! Compiles the shared shaders twice: through vkarena-build, and as they are for raw ash.

use std::{env, error::Error, fs, path::Path};

const RAW: [&str; 4] = ["shared/step", "shared/step_into", "shared/axpy", "raw/step_addresses"];

fn main() -> Result<(), Box<dyn Error>> {
    vkarena_build::compile("shaders/shared")?;
    vkarena_build::Builder::new("../../examples/shaders/denoise").name("denoise").compile()?;
    println!("cargo:rerun-if-changed=shaders/raw");

    let compiler = shaderc::Compiler::new()?;
    let mut options = shaderc::CompileOptions::new()?;
    options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_2 as u32);
    options.set_optimization_level(shaderc::OptimizationLevel::Performance);
    options.set_include_callback(|name, _, _, _| {
        let path = format!("shaders/shared/{name}");
        let content = fs::read_to_string(&path).map_err(|error| error.to_string())?;
        Ok(shaderc::ResolvedInclude { resolved_name: path, content })
    });
    for name in RAW {
        let path = format!("shaders/{name}.comp");
        let (source, kind) = (fs::read_to_string(&path)?, shaderc::ShaderKind::Compute);
        let spirv = compiler.compile_into_spirv(&source, kind, &path, "main", Some(&options))?;
        let file = format!("{}.spv", name.replace('/', "_"));
        fs::write(Path::new(&env::var("OUT_DIR")?).join(file), spirv.as_binary_u8())?;
    }
    Ok(())
}
