//! Lists the built-in includes, and links the archives that a distribution's shaderc leaves out.

use std::path::{Path, PathBuf};
use std::{env, fs};

use vkarena_preflight::{System, archives};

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
    if cfg!(feature = "glsl") {
        for name in archives(&System::of_build_script()) {
            println!("cargo:rustc-link-lib=static:-bundle={name}");
        }
    }
}
