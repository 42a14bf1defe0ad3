//! When Cargo runs the build again, and what it then does again.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use vkarena_build::Builder;

use crate::{Project, assert_has, shader};

/// A build script that runs this very test in its stead, which spares a second build of shaderc.
const BUILD_SCRIPT: &str = r#"fn main() {
    let var = |name| std::env::var(name).unwrap();
    let status = std::process::Command::new(var("STAND_IN"))
        .args(["--exact", &var("STAND_IN_TEST"), "--nocapture", "--quiet"])
        .status();
    assert!(status.unwrap().success());
}"#;

#[test]
fn a_changed_shader_or_include_or_a_new_file_rebuilds_and_nothing_else_does() {
    if env::var_os("STAND_IN").is_some() {
        return Builder::new("shaders").include("common").compile().unwrap();
    }
    let project = Project::new();
    project.write("Cargo.toml", "[package]\nname = \"user\"\nedition = \"2024\"\n[workspace]\n");
    project.write("build.rs", BUILD_SCRIPT).write("src/lib.rs", "");
    project.write("shaders/a.comp", shader("#include <used.glsl>", ""));
    project.write("common/used.glsl", "").write("common/unused.glsl", "");
    let reruns = || {
        let output = Command::new(env!("CARGO"))
            .args(["check", "--offline", "--verbose", "--color=never", "--target-dir=target"])
            .current_dir(&project.0)
            .env("STAND_IN", env::current_exe().unwrap())
            .env("STAND_IN_TEST", std::thread::current().name().unwrap())
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{log}");
        log.lines().any(|line| line.contains("Running") && line.ends_with("build-script-build`"))
    };
    assert!(reruns());
    assert!(!reruns());
    let changes = [
        ("README.md", "words".into(), false),
        ("src/lib.rs", "// code".into(), false),
        ("common/unused.glsl", "// unused".into(), false),
        ("common/used.glsl", "const int N = 1;".into(), true),
        ("shaders/a.comp", shader("#include <used.glsl>", "barrier();"), true),
        ("shaders/sub/new.comp", shader("", ""), true),
    ];
    for (file, contents, expected) in changes {
        project.write(file, contents);
        assert_eq!(reruns(), expected, "after a change to {file}");
    }
    assert!(!reruns());
}

#[test]
fn only_what_changed_is_compiled_again_and_a_damaged_cache_is_replaced() {
    let project = Project::new();
    project.write("shaders/a.comp", shader("buffer Y { int y[]; };", "y[0] = 1;"));
    project.write("shaders/b.comp", shader("#include \"t.glsl\"\nbuffer Y { T y[]; };", "y[0]++;"));
    project.write("shaders/t.glsl", "#define T uint\n");
    let files = || -> Vec<(PathBuf, _)> {
        let entries = fs::read_dir(project.0.join("out/vkarena/kernels")).unwrap().flatten();
        entries.map(|entry| (entry.path(), entry.metadata().unwrap().modified().unwrap())).collect()
    };
    project.build().unwrap();
    let before = files();

    let code = project.write("shaders/t.glsl", "#define T float\n").build().unwrap();
    assert_has(&code, &["Slice<f32>"]);
    let after = files();
    assert_eq!(after.len(), before.len());
    assert_eq!(after.iter().filter(|file| before.contains(file)).count(), before.len() / 2);

    let contents = || after.iter().map(|(path, _)| fs::read(path).unwrap()).collect::<Vec<_>>();
    let whole = contents();
    for ((path, _), bytes) in after.iter().zip(&whole) {
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(project.build().unwrap(), code);
    assert_eq!(contents(), whole);
}
