//! Runs the check. `src/lib.rs` says why it has a crate of its own.

#![allow(dead_code, reason = "the library uses the rest of these modules")]

#[path = "src/install.rs"]
mod install;
#[path = "src/shaderc.rs"]
mod shaderc;
#[path = "src/system.rs"]
mod system;

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    if !cfg!(feature = "shaderc") {
        return;
    }
    // Cargo always runs a failed build script again, so a newly installed tool is noticed.
    match shaderc::check(&system::System::of_build_script()) {
        shaderc::Verdict::Ready => {}
        shaderc::Verdict::FromSource(note) => println!("cargo::warning={note}"),
        shaderc::Verdict::Missing(text) => {
            text.lines().for_each(|line| println!("cargo::error={line}"));
        }
    }
}
