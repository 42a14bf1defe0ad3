//! Tells a user how to install missing tools on their system. `build.rs` uses this file too.

use std::fs;

/// Something that compiling GLSL needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code, reason = "the library and its build script each ask for only some")]
pub(crate) enum Tool {
    /// The shaderc library.
    Shaderc,
    /// The archives of glslang and SPIRV-Tools, which Debian's static shaderc needs.
    ShadercParts,
    /// shaderc as a program.
    Glslc,
    /// A C++ compiler, with the C++ standard library.
    CppCompiler,
}

/// A sentence or two that say how to install `tools` here.
pub(crate) fn advice(tools: &[Tool]) -> String {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    advice_for(std::env::consts::OS, &release, tools)
}

/// `release` is the text of `/etc/os-release`.
pub(crate) fn advice_for(os: &str, release: &str, tools: &[Tool]) -> String {
    let says = |keys: &[&str], words: &[&str]| {
        let lines = release.lines().filter_map(|line| line.split_once('='));
        let values = lines.filter(|(key, _)| keys.contains(key)).map(|(_, value)| value);
        values.flat_map(|value| value.split(['"', '\'', ' '])).any(|word| words.contains(&word))
    };
    let is = |ids: &[&str]| says(&["ID", "ID_LIKE"], ids);
    let lacks_shaderc =
        says(&["VERSION_CODENAME", "UBUNTU_CODENAME"], &["focal", "jammy", "bullseye"]);
    // The packages of each `Tool`, in order. `None` stands for the Vulkan SDK.
    let (command, packages) = match os {
        "macos" => ("", [None, None, None, Some("xcode-select --install")]),
        "windows" => ("", [None, None, None, Some("the C++ build tools of Visual Studio")]),
        _ if lacks_shaderc => ("sudo apt install ", [None, None, None, Some("g++")]),
        _ if is(&["debian", "ubuntu"]) => (
            "sudo apt install ",
            ["libshaderc-dev", "glslang-dev spirv-tools", "glslc", "g++"].map(Some),
        ),
        _ if is(&["fedora", "rhel"]) => {
            ("sudo dnf install ", ["libshaderc-devel", "", "glslc", "gcc-c++"].map(Some))
        }
        _ if is(&["arch"]) => ("sudo pacman -S ", ["shaderc", "", "shaderc", "gcc"].map(Some)),
        _ if is(&["suse", "opensuse"]) => {
            ("sudo zypper install ", ["shaderc-devel", "", "shaderc", "gcc-c++"].map(Some))
        }
        _ if is(&["alpine"]) => ("apk add ", ["shaderc-dev", "", "shaderc", "g++"].map(Some)),
        _ => ("", [None, None, None, Some("a C++ compiler")]),
    };
    let wanted = tools.iter().map(|&tool| packages[tool as usize]);
    let listed: Vec<_> = wanted.clone().flatten().filter(|names| !names.is_empty()).collect();
    let mut steps = Vec::new();
    if !listed.is_empty() {
        steps.push(format!("{command}{}", listed.join(" ")));
    }
    if wanted.clone().any(|names| names.is_none()) {
        steps.push("the Vulkan SDK, from https://vulkan.lunarg.com, with VULKAN_SDK set".into());
    }
    format!("To install:\n    {}", steps.join("\n    "))
}
