//! Tests of the check. Each simulates a machine with a folder of empty files.

use std::path::PathBuf;
use std::{env, fs, process};

use crate::{System, Verdict, archives, check};

const DEBIAN: &str = "ID=debian\nVERSION_CODENAME=bookworm\n";
const LIB: &str = "usr/lib/x86_64-linux-gnu";

struct Machine(System);

impl Machine {
    fn new(release: &str, programs: &[&str], libraries: &[&str]) -> Self {
        let test = std::thread::current().name().unwrap().replace("::", "-");
        let root = env::temp_dir().join(format!("vkarena-{test}-{}", process::id()));
        _ = fs::remove_dir_all(&root);
        for (folder, files) in [("bin", programs), (LIB, libraries), ("etc", &[])] {
            fs::create_dir_all(root.join(folder)).unwrap();
            files.iter().for_each(|file| fs::write(root.join(folder).join(file), "").unwrap());
        }
        fs::write(root.join("etc/os-release"), release).unwrap();
        let variables = [("PATH".into(), root.join("bin").into())].into();
        Self(System { variables, root, os: "linux" })
            .with("CARGO_CFG_TARGET_OS", "linux")
            .with("CARGO_CFG_TARGET_ARCH", "x86_64")
    }

    fn with(mut self, name: &str, value: impl Into<PathBuf>) -> Self {
        self.0.variables.insert(name.into(), value.into().into());
        self
    }

    #[track_caller]
    fn assert_lacks(self, parts: &[&str]) {
        let Verdict::Missing(text) = check(&self.0) else { panic!("{:?}", check(&self.0)) };
        for part in parts {
            assert!(text.contains(part), "{part:?} is not in:\n{text}");
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0.root);
    }
}

#[test]
fn one_message_lists_all_to_install_on_that_system() {
    let cases = [
        (DEBIAN, "apt install g++ libshaderc-dev glslang-dev spirv-tools\n"),
        ("ID=pop\nID_LIKE=\"ubuntu debian\"", "apt install g++ libshaderc-dev"),
        ("ID=ubuntu\nUBUNTU_CODENAME=jammy", "apt install g++\n    the Vulkan SDK"),
        ("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"", "dnf install gcc-c++ libshaderc-devel\n"),
        ("ID=manjaro\nID_LIKE=arch", "pacman -S gcc shaderc\n"),
        ("", "a C++ compiler\n    the Vulkan SDK"),
    ];
    for (release, install) in cases {
        let from_source = "Or install a C++ compiler, cmake, python3, make,";
        Machine::new(release, &["git"], &[]).assert_lacks(&[install, from_source]);
    }
}

#[test]
fn only_what_is_missing_is_listed() {
    Machine::new(DEBIAN, &[], &["libshaderc.so"]).assert_lacks(&["apt install g++\nKernels"]);
    Machine::new(DEBIAN, &["c++"], &["libshaderc_combined.a", "libglslang.a"])
        .assert_lacks(&["SPIRV-Tools", "apt install libshaderc-dev"]);
}

#[test]
fn a_variable_that_leads_nowhere_is_named() {
    Machine::new(DEBIAN, &["c++"], &["libshaderc.so"])
        .with("SHADERC_LIB_DIR", "nowhere")
        .assert_lacks(&["looked in nowhere", "SHADERC_LIB_DIR is set"]);
}

#[test]
fn a_build_that_can_work_is_let_through() {
    let whole = ["libshaderc_combined.a", "libSPIRV-Tools-opt.a", "libglslang.a"];
    let verdict = |machine: Machine| check(&machine.0);
    assert_eq!(verdict(Machine::new(DEBIAN, &["c++"], &whole)), Verdict::Ready);
    assert_eq!(archives(&Machine::new(DEBIAN, &[], &whole).0), ["glslang", "SPIRV-Tools-opt"]);
    assert_eq!(verdict(Machine::new(DEBIAN, &[], &whole).with("CXX", "icpx")), Verdict::Ready);
    for name in ["VKARENA_SKIP_PREFLIGHT", "DOCS_RS", "TARGET"] {
        assert_eq!(verdict(Machine::new(DEBIAN, &[], &[]).with(name, "1")), Verdict::Ready);
    }
    let tools = ["c++", "cmake", "git", "python", "ninja"];
    assert!(matches!(verdict(Machine::new(DEBIAN, &tools, &[])), Verdict::FromSource(_)));
}

#[test]
fn windows_needs_the_sdk_or_ninja() {
    let mut machine = Machine::new("", &["cmake.exe", "git.exe", "python.exe", "make.exe"], &[])
        .with("CARGO_CFG_TARGET_OS", "windows")
        .with("CARGO_CFG_TARGET_ENV", "msvc");
    machine.0.os = "windows";
    machine.assert_lacks(&["needs shaderc. To install:\n    the Vulkan SDK", "Or install ninja,"]);
}
