//! Checks of the shipped SPIR-V. One refreshes the compiled library, if asked to.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use vkarena_spirv::spirv::Op;
use vkarena_spirv::{Constants, Module};

const SOURCE: &str = "shaders/library.glsl";
const INCLUDES: &str = "../vkarena-build/include";
const REFRESH: &str = "scripts/refresh-kernels test --package vkarena-array --test library";

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The text of a file, with that of each file that it includes.
fn text(path: &Path) -> String {
    let line = |line: &str| match line.strip_prefix("#include <") {
        Some(name) => text(&in_crate(INCLUDES).join(name.trim_end_matches('>'))),
        None => format!("{line}\n"),
    };
    fs::read_to_string(path).unwrap().lines().map(line).collect()
}

/// FNV-1a of the code without its comments and spaces.
fn fingerprint(text: &str) -> String {
    let code = text.lines().flat_map(|line| line.split("//").next().unwrap().bytes());
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = code.filter(|byte| !byte.is_ascii_whitespace()).fold(0xcbf2_9ce4_8422_2325, mix);
    format!("{hash:016x}")
}

fn compile(glslc: &Path, name: &str, defines: &[&str]) {
    let mut command = Command::new(glslc);
    // Vulkan 1.1 gives SPIR-V 1.3, the version of the generated kernels.
    command.current_dir(in_crate(".")).args(["--target-env=vulkan1.1", "-fshader-stage=compute"]);
    command.args(["-O0", "-I", INCLUDES, SOURCE]).args(defines);
    assert!(command.args(["-o", &format!("shaders/{name}.spv")]).status().unwrap().success());
}

#[test]
fn the_compiled_library_is_fresh() {
    let stamp = in_crate("shaders/library.fingerprint");
    let fingerprint = fingerprint(&text(&in_crate(SOURCE)));
    // `scripts/refresh-kernels` sets both.
    if let (Some(_), Some(glslc)) = (env::var_os("VKARENA_REFRESH"), env::var_os("VKARENA_GLSLC")) {
        compile(glslc.as_ref(), "library_f32", &[]);
        compile(glslc.as_ref(), "library_f64", &["-DWITH_F64"]);
        fs::write(&stamp, format!("{fingerprint}\n")).unwrap();
    }
    let stored = fs::read_to_string(stamp).unwrap();
    assert_eq!(stored.trim(), fingerprint, "the GLSL has changed. Run: {REFRESH}");
}

/// It would still be right if `vkarena` left its loops to the driver, but slow to compile.
#[test]
fn vkarena_unrolls_every_loop_of_the_large_fft() {
    let files = fs::read_dir(concat!(env!("OUT_DIR"), "/vkarena/kernels")).unwrap();
    let mut found = 0;
    for path in files.map(|it| it.unwrap().path()).filter(|it| it.extension().unwrap() == "spv") {
        let words = vkarena::bytemuck::pod_collect_to_vec(&fs::read(path).unwrap());
        let module = Module::parse(&words).unwrap();
        if module.all(Op::SpecConstant).count() < 12 {
            continue;
        }
        found += 1;
        // Its constants in order: Bluestein's algorithm in parts; a real transform; a later pass.
        for constants in [
            [4, 6, 4, 1, 1, 4, 1, 8, 32, 1, 1, 1, 3, 1, 22],
            [9, 9, 7, 1, 1, 9, 1, 9, 64, 1, 1, 1, 2, 4, 0],
            [8, 8, 5, 1, 1, 8, 1, 8, 45, 0, 8, 8, 0, 0, 0],
        ] {
            let given: Vec<_> = (0..).zip(constants).collect();
            assert!(Constants::evaluate(&module, &given).unwrap().unroll_loops(&module).is_some());
        }
    }
    assert_eq!(found, 2);
}
