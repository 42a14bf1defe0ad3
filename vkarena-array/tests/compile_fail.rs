//! Misuse that must not compile, each beside the nearest use that must.
//!
//! rustc is run on each snippet against the library that Cargo has just built.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The newest build of the library, beside this test.
fn library() -> PathBuf {
    let files = fs::read_dir(env::current_exe().unwrap().parent().unwrap()).unwrap();
    let is_ours = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libvkarena_array-") && name.ends_with(".rlib")
    };
    let builds = files.map(|file| file.unwrap().path()).filter(is_ours);
    builds.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap()
}

/// The codes of the errors in a function's body, and the compiler's messages.
fn errors(body: &str) -> (Vec<String>, String) {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(std::thread::current().name().unwrap());
    fs::create_dir_all(&folder).unwrap();
    // The snippets name no type of `vkarena`, of which the folder may hold several builds.
    let program = format!(
        "#![allow(unused)]
        use vkarena_array::prelude::*;
        fn user(mut x: Array<f32>, mut y: Array<f32>) -> Result<(), Box<dyn std::error::Error>> {{
            let gpu = None.unwrap();
            Array::<f32>::zeros(gpu, [1])?;
            let frame = gpu.frame();
            {body}
            Ok(())
        }}"
    );
    fs::write(folder.join("user.rs"), program).unwrap();
    let beside_cargo =
        Path::new(env!("CARGO")).with_file_name("rustc").with_extension(env::consts::EXE_EXTENSION);
    let mut rustc = Command::new(if beside_cargo.exists() { beside_cargo } else { "rustc".into() });
    let library = library();
    rustc.current_dir(folder).args([
        "user.rs",
        "--crate-type=lib",
        "--emit=metadata",
        "--edition=2024",
    ]);
    rustc
        .arg(format!("--extern=vkarena_array={}", library.display()))
        .arg("-L")
        .arg(library.parent().unwrap());
    let messages = String::from_utf8(rustc.output().unwrap().stderr).unwrap();
    (messages.split("error[").skip(1).map(|rest| rest[..5].into()).collect(), messages)
}

/// `body` compiles, and fails with only the error `code` once `right` is replaced by `wrong`.
#[track_caller]
fn assert_refused(body: &str, [right, wrong]: [&str; 2], code: &str) {
    assert_eq!(body.matches(right).count(), 1);
    assert_eq!(errors(body).1, "");
    let (codes, messages) = errors(&body.replace(right, wrong));
    assert!(!codes.is_empty() && codes.iter().all(|it| it == code), "{messages}");
}

/// The first form also shows that the borrow ends at the last use, and not at the drop.
#[test]
fn an_array_cannot_change_under_a_pending_expression() {
    let body = "let e = &x + 1.0; e.eval(&frame)?; x.write(&[0.0])?;";
    assert_refused(
        body,
        ["e.eval(&frame)?; x.write(&[0.0])?;", "x.write(&[0.0])?; e.eval(&frame)?;"],
        "E0502",
    );
}

#[test]
fn an_array_cannot_be_dropped_under_a_pending_expression() {
    let body = "let e = x.t().exp().sum(); drop(y); e.eval(&frame)?;";
    assert_refused(body, ["drop(y)", "drop(x)"], "E0505");
}

#[test]
fn an_assignment_cannot_read_its_target() {
    assert_refused("x.assign(&frame, &y * 2.0)?;", ["&y", "&x"], "E0502");
}

#[test]
fn a_step_reaches_its_target_only_through_its_argument() {
    assert_refused("x.update(&frame, |old| old + &y)?;", ["&y", "&x"], "E0502");
}

#[test]
fn one_array_cannot_be_two_targets() {
    assert_refused(
        "update(&frame, (&mut x, &mut y), |(a, b)| (b, a))?;",
        ["&mut y", "&mut x"],
        "E0499",
    );
}

#[test]
fn a_temporary_cannot_outlive_its_frame() {
    let body = "let t = x.exp().to_array(&frame)?; drop(frame); t.to_vec()?;";
    assert_refused(body, ["to_array", "eval"], "E0505");
}

#[test]
fn types_never_change_by_themselves() {
    assert_refused("let z = x.complex(0.0) * y.convert();", ["y.convert()", "&y"], "E0277");
}

#[test]
fn truth_values_are_not_stored() {
    assert_refused(
        "x.less(&y).convert::<u32>().eval(&frame)?;",
        [".convert::<u32>()", ""],
        "E0277",
    );
}
