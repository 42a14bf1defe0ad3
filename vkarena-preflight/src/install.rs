//! Says how to install missing tools on the user's system.

use super::system::System;

/// Something that compiling GLSL needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// A C++ compiler, with the C++ standard library.
    CppCompiler,
    /// The shaderc library, with all that it links.
    Shaderc,
    /// shaderc's command-line compiler, `glslc`.
    Glslc,
}

const SDK: &str =
    "the Vulkan SDK from https://vulkan.lunarg.com, with VULKAN_SDK set to its folder";

/// Indented lines that say what to run or to install, so that `system` has all of `tools`.
pub fn advice(system: &System, tools: &[Tool]) -> String {
    let is = |ids: &[&str]| system.release_says(&["ID", "ID_LIKE"], ids);
    let codenames = ["VERSION_CODENAME", "UBUNTU_CODENAME"];
    let has_no_shaderc = system.release_says(&codenames, &["focal", "jammy", "bullseye"]);
    // The install command, and the packages for each `Tool` in order. `SDK` marks a tool that has
    // no package, and comes with the Vulkan SDK.
    let (command, packages) = match system.os {
        "macos" => ("", ["xcode-select --install", SDK, SDK]),
        "windows" => ("", ["the C++ build tools of Visual Studio", SDK, SDK]),
        _ if has_no_shaderc => ("sudo apt install ", ["g++", SDK, SDK]),
        _ if is(&["debian", "ubuntu"]) => {
            ("sudo apt install ", ["g++", "libshaderc-dev glslang-dev spirv-tools", "glslc"])
        }
        _ if is(&["fedora", "rhel"]) => {
            ("sudo dnf install ", ["gcc-c++", "libshaderc-devel", "glslc"])
        }
        _ if is(&["arch"]) => ("sudo pacman -S ", ["gcc", "shaderc", "shaderc"]),
        _ if is(&["suse"]) => ("sudo zypper install ", ["gcc-c++", "shaderc-devel", "shaderc"]),
        _ if is(&["alpine"]) => ("apk add ", ["g++", "shaderc-dev", "shaderc"]),
        _ => ("", ["a C++ compiler", SDK, SDK]),
    };
    let wanted = tools.iter().map(|&tool| packages[tool as usize]);
    let (from_sdk, listed): (Vec<_>, Vec<_>) = wanted.partition(|names| *names == SDK);
    let install = (!listed.is_empty()).then(|| format!("    {command}{}", listed.join(" ")));
    let sdk = (!from_sdk.is_empty()).then(|| format!("    {SDK}"));
    install.into_iter().chain(sdk).collect::<Vec<_>>().join("\n")
}
