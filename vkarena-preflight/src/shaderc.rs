//! Predicts whether `shaderc-sys` 0.10 will find shaderc, build it from source, or fail. Where the
//! prediction is unsure, it lets the build go on.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::install::{Tool, advice};
use super::system::System;

/// The environment variable that turns the check off, for a setup that it gets wrong.
const SKIP: &str = "VKARENA_SKIP_PREFLIGHT";

const STATIC_LIBRARY: &str = "libshaderc_combined.a";
const OTHER_LIBRARIES: [&str; 7] = [
    "shaderc_combined.lib",
    "libshaderc.so",
    "libshaderc_shared.so",
    "libshaderc.dylib",
    "libshaderc_shared.dylib",
    "shaderc.dll",
    "shaderc_shared.dll",
];

/// The archives that a distribution's static shaderc may need in addition, in link order.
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

/// A static library smaller than this holds only shaderc, since glslang and SPIRV-Tools take over
/// 10 MiB.
const LEAST_COMPLETE_BYTES: u64 = 1 << 20;

/// The result of [`check`].
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// shaderc will be linked, or the check does not apply.
    Ready,
    /// shaderc will be built from source. The string is a one-line warning.
    FromSource(String),
    /// The build would fail. The string is the error message.
    Missing(String),
}

/// Checks the tools that the feature `glsl` of `vkarena-build` needs.
pub fn check(system: &System) -> Verdict {
    let is_cross = system.variable("TARGET") != system.variable("HOST");
    if is_cross || system.variable("DOCS_RS").is_some() || !system.text(SKIP).is_empty() {
        return Verdict::Ready;
    }
    let folder = folder(system);
    let has = |name: &str| folder.as_ref().is_some_and(|folder| folder.join(name).exists());
    let is_found = has(STATIC_LIBRARY) || OTHER_LIBRARIES.into_iter().any(has);
    let archive = folder.as_ref().and_then(|it| fs::metadata(it.join(STATIC_LIBRARY)).ok());
    let lacks_parts = system.os == "linux"
        && archive.is_some_and(|it| it.len() < LEAST_COMPLETE_BYTES)
        && !(has("libglslang.a") && has("libSPIRV-Tools-opt.a"));
    let lacks_cpp = !has_cpp_compiler(system);
    let for_source = lacking_for_source(system);

    let mut lacking = Vec::new();
    if lacks_cpp {
        lacking.push((Tool::CppCompiler, "a C++ compiler".to_owned()));
    }
    let place = folder.map(|it| format!(" (looked in {})", it.display())).unwrap_or_default();
    if lacks_parts {
        lacking.push((Tool::Shaderc, format!("the libraries of glslang and SPIRV-Tools{place}")));
    } else if !is_found && (lacks_cpp || !for_source.is_empty()) {
        lacking.push((Tool::Shaderc, format!("shaderc{place}")));
    }
    let (tools, names): (Vec<_>, Vec<_>) = lacking.into_iter().unzip();
    if tools.is_empty() {
        let install = advice(system, &[Tool::Shaderc]);
        let note = format!(
            "shaderc will be built from source, which takes about 40 minutes of CPU time. \
             This avoids it: {}",
            install.trim()
        );
        return if is_found { Verdict::Ready } else { Verdict::FromSource(note) };
    }

    let mut text = format!(
        "compiling GLSL needs {}. To install:\n{}\n",
        names.join(" and "),
        advice(system, &tools)
    );
    if !is_found {
        let chosen = ["SHADERC_LIB_DIR", "VULKAN_SDK"];
        if let Some(name) = chosen.into_iter().find(|name| system.variable(name).is_some()) {
            text +=
                &format!("{name} is set, so no other folder is searched; correct or unset it.\n");
        }
        let tools = lacks_cpp.then_some("a C++ compiler").into_iter().chain(for_source);
        text += &format!(
            "Or install {}, and Cargo builds shaderc from source, in about 40 minutes of CPU time.\n",
            tools.collect::<Vec<_>>().join(", ")
        );
    }
    text += "Kernels that ship compiled need none of this: their crate should depend on \
             vkarena-build with `default-features = false`.\n";
    Verdict::Missing(text + &format!("If this check is mistaken, set {SKIP}=1."))
}

/// The archives to link besides `libshaderc_combined.a`, if `shaderc-sys` will link that one.
///
/// Debian 12's shared shaderc does not link at all, and its "combined" archive holds only shaderc.
/// Linking these is harmless where the archive does hold everything.
pub fn archives(system: &System) -> Vec<&'static str> {
    let is_linux = system.text("CARGO_CFG_TARGET_OS") == "linux";
    let folder = folder(system).filter(|folder| is_linux && folder.join(STATIC_LIBRARY).exists());
    let has =
        |name: &&str| folder.as_ref().is_some_and(|it| it.join(format!("lib{name}.a")).exists());
    ARCHIVES.into_iter().filter(has).collect()
}

/// The arguments with which rustc links the system's shaderc, if there is one.
pub fn link_arguments(system: &System) -> Option<Vec<String>> {
    let folder = fs::canonicalize(folder(system)?).ok()?;
    let mut names = [STATIC_LIBRARY].into_iter().chain(OTHER_LIBRARIES);
    let (name, extension) = names.find(|name| folder.join(name).exists())?.split_once('.')?;
    let kind = if matches!(extension, "a" | "lib") { "static" } else { "dylib" };
    let mut arguments = vec![
        format!("-Lnative={}", folder.display()),
        format!("-l{kind}={}", name.trim_start_matches("lib")),
    ];
    arguments.extend(archives(system).iter().map(|name| format!("-lstatic={name}")));
    if system.os != "windows" {
        arguments.push(if system.os == "macos" { "-lc++" } else { "-lstdc++" }.into());
        arguments.push(format!("-Clink-arg=-Wl,-rpath,{}", folder.display()));
    }
    Some(arguments)
}

/// The one folder in which `shaderc-sys` looks.
fn folder(system: &System) -> Option<PathBuf> {
    let architecture = match system.text("CARGO_CFG_TARGET_ARCH") {
        "x86" => "i386",
        other => other,
    };
    let standard = match system.text("CARGO_CFG_TARGET_OS") {
        "macos" => vec!["usr/local/lib".into()],
        "linux" => {
            let wide = (architecture == "x86_64").then(|| "usr/lib64".into());
            let debian = format!("usr/lib/{architecture}-linux-gnu");
            [debian].into_iter().chain(wide).chain(["usr/lib".into()]).collect()
        }
        _ => Vec::new(),
    };
    (system.variable("SHADERC_LIB_DIR").map(PathBuf::from))
        .or_else(|| Some(PathBuf::from(system.variable("VULKAN_SDK")?).join("lib")))
        .or_else(|| from_pkg_config(system))
        .or_else(|| standard.iter().map(|it| system.root.join(it)).find(|it| it.exists()))
}

fn from_pkg_config(system: &System) -> Option<PathBuf> {
    if system.variable("TARGET") != system.variable("HOST") {
        return None;
    }
    let program = system.variable("PKG_CONFIG").map(PathBuf::from);
    let program = program.or_else(|| system.program(&["pkg-config", "pkgconf"]))?;
    let output = Command::new(program).args(["--variable=libdir", "shaderc"]).output().ok()?;
    let folder = String::from_utf8(output.stdout).ok()?;
    (output.status.success() && !folder.trim().is_empty()).then(|| folder.trim().into())
}

/// Looks for a C++ compiler as the `cc` crate does. On MSVC, Rust's linker comes with one.
fn has_cpp_compiler(system: &System) -> bool {
    let names_one = |name: &str| matches!(name, "CXX" | "HOST_CXX") || name.starts_with("CXX_");
    system.text("CARGO_CFG_TARGET_ENV") == "msvc"
        || system.variables.keys().filter_map(|name| name.to_str()).any(names_one)
        || system.program(&["c++", "g++", "clang++"]).is_some()
}

/// The missing programs that a build from source needs, apart from the C++ compiler.
fn lacking_for_source(system: &System) -> Vec<&'static str> {
    let make: &[_] = match system.text("CARGO_CFG_TARGET_ENV") {
        "msvc" => &["ninja"],
        _ => &["make", "ninja", "gmake", "mingw32-make"],
    };
    let needed = [&["cmake"][..], &["git"], &["python3", "python"], make];
    needed.into_iter().filter(|names| system.program(names).is_none()).map(|it| it[0]).collect()
}
