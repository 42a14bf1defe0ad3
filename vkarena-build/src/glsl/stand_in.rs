//! Builds a stand-in for glslc, on a system that has the shaderc library and not the program.
//!
//! A build script can compile GLSL even with `default-features = false`. That worked in 0.1.0,
//! because `vkarena` turned the feature `glsl` on, so it must keep working. Such a system is only
//! known to have the library.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use vkarena_preflight::{System, link_arguments};

use crate::error::{Error, Result, bail};

/// Lets rustfmt and clippy see the program.
#[cfg(all(test, feature = "glsl"))]
#[path = "stand_in_main.rs"]
#[allow(dead_code, unsafe_code)]
mod program;

/// The path of the program, which is kept in `folder`. `None` if there is no shaderc library.
pub(crate) fn build(rustc: &OsStr, folder: &Path) -> Result<Option<PathBuf>> {
    let Some(link) = link_arguments(&System::of_host()) else { return Ok(None) };
    let program = folder.join(format!("glslc-stand-in{}", std::env::consts::EXE_SUFFIX));
    if program.exists() {
        return Ok(Some(program));
    }
    let (source, partial) = (folder.join("stand_in.rs"), program.with_file_name("partial"));
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&source, include_str!("stand_in_main.rs")))
        .map_err(|error| Error::io("write", &source, error))?;
    let mut command = Command::new(rustc);
    command.arg(&source).args(["--edition=2024", "-o"]).arg(&partial).args(link);
    let output = command.output().map_err(|error| Error::io("run", rustc.as_ref(), error))?;
    if !output.status.success() {
        bail!("cannot link the system's shaderc: {}", String::from_utf8_lossy(&output.stderr));
    }
    fs::rename(&partial, &program).map_err(|error| Error::io("write", &program, error))?;
    Ok(Some(program))
}
