//! Links the archives that a distribution's `libshaderc_combined.a` leaves out.
//!
//! Debian 12's shared shaderc does not link at all, and its "combined" archive holds shaderc
//! alone. An archive that does hold everything is not harmed by these.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// In link order.
const ARCHIVES: [&str; 9] = [
    "glslang",
    "MachineIndependent",
    "OSDependent",
    "HLSL",
    "OGLCompiler",
    "GenericCodeGen",
    "SPIRV",
    "SPIRV-Tools-opt",
    "SPIRV-Tools",
];

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    list_built_in_includes();
    link_archives();
}

/// Writes an array of the name and text of each file under `include/`.
fn list_built_in_includes() {
    println!("cargo:rerun-if-changed=include");
    let (mut names, mut folders) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(Path::new("include").join(&folder)).expect("is packaged") {
            let entry = entry.expect("is readable");
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.path().is_dir() {
                folders.push(format!("{folder}{name}/"));
            } else if name.ends_with(".glsl") && !name.starts_with('.') {
                names.push(format!("{folder}{name}"));
            }
        }
    }
    names.sort();
    let entry = |name| {
        let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/include/\", {name:?})");
        format!("({name:?}, include_str!({path})),\n")
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    let list = format!("&[\n{}]", names.iter().map(entry).collect::<String>());
    fs::write(out.join("built_in.rs"), list).expect("OUT_DIR is writable");
}

fn link_archives() {
    println!("cargo:rerun-if-env-changed=SHADERC_LIB_DIR");
    println!("cargo:rerun-if-env-changed=VULKAN_SDK");
    let linux = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux");
    if !linux || env::var_os("CARGO_FEATURE_GLSL").is_none() {
        return;
    }
    let Some(folder) = shaderc_folder() else { return };
    let has = |name: &str| folder.join(format!("lib{name}.a")).exists();
    if has("shaderc_combined") {
        for name in ARCHIVES.into_iter().filter(|name| has(name)) {
            println!("cargo:rustc-link-lib=static:-bundle={name}");
        }
    }
}

/// Where `shaderc-sys` looks, which also puts that folder on the linker's path.
fn shaderc_folder() -> Option<PathBuf> {
    if let Some(folder) = env::var_os("SHADERC_LIB_DIR") {
        return Some(folder.into());
    }
    if let Some(sdk) = env::var_os("VULKAN_SDK") {
        return Some(PathBuf::from(sdk).join("lib"));
    }
    let architecture = env::var("CARGO_CFG_TARGET_ARCH").ok()?;
    let architecture = if architecture == "x86" { "i386" } else { &architecture };
    [format!("/usr/lib/{architecture}-linux-gnu"), "/usr/lib64".into(), "/usr/lib".into()]
        .into_iter()
        .map(PathBuf::from)
        .find(|folder| folder.exists())
}
