//! Misuse that must not compile, and generated code that must compile cleanly.
//!
//! rustc is run on each snippet against the library that Cargo has just built.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

/// A tool of the toolchain that built this test, set up to read `source`.
fn tool(name: &str, source: &str) -> Command {
    let test = std::thread::current().name().unwrap().to_owned();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("user.rs"), source).unwrap();

    let beside_cargo =
        Path::new(env!("CARGO")).with_file_name(name).with_extension(env::consts::EXE_EXTENSION);
    let mut command = Command::new(if beside_cargo.exists() { beside_cargo } else { name.into() });
    let library = library();
    command.current_dir(folder).env("OUT_DIR", test_kernels::OUT_DIR);
    command.args(["user.rs", "--crate-type=lib", "--extern"]);
    command.arg(format!("vkarena={}", library.display())).arg("-L").arg(library.parent().unwrap());
    command
}

/// The newest build of the library with every feature. The folder may hold others too.
fn library() -> PathBuf {
    let files = fs::read_dir(env::current_exe().unwrap().parent().unwrap()).unwrap();
    let builds = files.filter_map(|file| {
        let path = file.unwrap().path();
        let stem = path.file_name()?.to_str()?.strip_prefix("lib")?.strip_suffix(".rlib")?;
        let inputs = path.with_file_name(format!("{stem}.d"));
        let inputs = stem.starts_with("vkarena-").then(|| fs::read_to_string(inputs).ok())??;
        let has = |module| inputs.replace('\\', "/").contains(&format!("src/{module}/"));
        let is_complete = ["interop", "ops", "runtime"].into_iter().all(has);
        Some((is_complete, path.metadata().ok()?.modified().ok()?, path))
    });
    builds.max().expect("the library is beside the test").2
}

fn check(source: &str, edition: &str) -> Output {
    tool("rustc", source).args(["--emit=metadata", "--edition", edition]).output().unwrap()
}

#[track_caller]
fn assert_clean(output: &Output) {
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && messages.is_empty(), "{messages}");
}

fn program(body: &str) -> String {
    format!(
        "#![allow(unused)]
        mod kernels {{ vkarena::include_kernels!(\"tests\"); }}
        mod examples {{ vkarena::include_kernels!(\"examples\"); }}
        use {{examples::Axpy, kernels::mapping::*, vkarena::*}};
        fn user(gpu: &Context, mut x: Buffer<f32>, mut y: Buffer<f32>) -> Result<()> {{
            {body}
            Ok(())
        }}"
    )
}

/// `body` compiles, and fails with exactly the error `code` once `right` is replaced by `wrong`.
#[track_caller]
fn assert_refused(body: &str, [right, wrong]: [&str; 2], code: &str) {
    assert_eq!(body.matches(right).count(), 1);
    assert_clean(&check(&program(body), "2024"));
    let output = check(&program(&body.replace(right, wrong)), "2024");
    let messages = String::from_utf8_lossy(&output.stderr);
    let codes: Vec<_> = messages.split("error[").skip(1).map(|rest| &rest[..5]).collect();
    assert_eq!(codes, [code], "{messages}");
}

const AXPY: &str = "gpu.frame().run(8, Axpy { x: &x, y: &mut y, a: 2.0, n: 8 })?;";

#[test]
fn a_temporary_cannot_be_used_after_its_frame() {
    let body = "let frame = gpu.frame();
                let temporary = frame.zeros::<f32>(8)?;
                temporary.to_vec()?; drop(frame);";
    let order = ["temporary.to_vec()?; drop(frame);", "drop(frame); temporary.to_vec()?;"];
    assert_refused(body, order, "E0505");
}

#[test]
fn a_temporary_cannot_leave_the_scope_of_its_frame() {
    let body = "let kept = { let frame = gpu.frame(); frame.zeros::<f32>(8)?.download()? };
                drop(kept);";
    assert_refused(body, [".download()?", ""], "E0597");
}

#[test]
fn a_temporary_cannot_be_swapped_out_of_its_frame() {
    let body = "let frame = gpu.frame();
                let mut temporary = frame.zeros::<f32>(8)?;
                let (a, b): (&mut Slice<f32>, &mut Slice<f32>) = (&mut temporary, &mut x);
                frame.copy(a, b)?;";
    assert_refused(body, ["frame.copy(a, b)?", "std::mem::swap(a, b)"], "E0277");
}

#[test]
fn one_buffer_cannot_be_input_and_output() {
    assert_refused(AXPY, ["x: &x", "x: &y"], "E0502");
}

#[test]
fn a_buffer_of_another_element_type_does_not_fit() {
    let body = format!("let x = gpu.zeros::<f32>(8)?; {AXPY}");
    assert_refused(&body, ["<f32>", "<u32>"], "E0308");
}

#[test]
fn an_argument_cannot_be_left_out() {
    assert_refused(AXPY, [", n: 8", ""], "E0063");
}

#[test]
fn a_shared_borrow_does_not_fit_a_written_binding() {
    assert_refused(AXPY, ["&mut y", "&y"], "E0308");
}

#[test]
fn packed_vectors_do_not_fit_an_array_of_vec3() {
    let body = "let (all, time_step) = (gpu.zeros::<spawn::Particle>(8)?, Default::default());
                let mut out = gpu.zeros::<Padded<[f32; 3]>>(8)?;
                gpu.frame().run(8, Advance { particles: &all, positions: &mut out, time_step })?;";
    assert_refused(body, ["Padded<[f32; 3]>", "[f32; 3]"], "E0308");
}

#[test]
fn a_kernel_with_device_addresses_cannot_run_in_safe_code() {
    let body = format!("let kernel = Addresses {{ head: 0 }}; {AXPY}");
    assert_refused(&body, ["Axpy { x: &x, y: &mut y, a: 2.0, n: 8 }", "kernel"], "E0277");
}

#[test]
fn a_generic_kernel_takes_only_its_listed_types() {
    let body = "let mut y = gpu.zeros::<u32>(8)?;
                gpu.frame().run(8, kernels::generic::Double { y: &mut y })?;";
    let source = program(&body.replace("u32", "u64"));
    assert_clean(&check(&program(body), "2024"));
    let messages = String::from_utf8(check(&source, "2024").stderr).unwrap();
    assert!(messages.contains("the kernels of `Lane` are not compiled for `u64`"), "{messages}");
}

#[test]
fn the_trait_of_generic_kernels_is_sealed() {
    let body = "fn sealed<T: kernels::Only>() {}";
    assert_refused(body, ["kernels::Only", "kernels::__sealed_only::Sealed"], "E0603");
}

#[test]
fn the_wrong_macro_or_number_of_inputs_is_named_without_hidden_fields() {
    let body = "ops::reduce!(&gpu.frame(), [&x], examples::Moments {})?;";
    assert_clean(&check(&program(body), "2024"));
    let cases = [
        ("reduce!(&gpu.frame(), [&x, &y], examples::Moments {})", "run `Moments<'_>` on 2 input"),
        ("map!(&gpu.frame(), [&x], &mut y, examples::Moments {})", "<vkarena/map.glsl>"),
        ("inclusive_scan!(&gpu.frame(), [&x], &mut y, examples::Moments {})", "a scan cannot run"),
        ("reduce!(&gpu.frame(), [&x], examples::Payoff {})", "`ops::reduce!` cannot run `Payoff"),
        ("reduce!(&gpu.frame(), [&x], Axpy {})", "`ops::reduce!` cannot run `Axpy"),
    ];
    for (call, expected) in cases {
        let output = check(&program(&format!("ops::{call}?;")), "2024");
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(messages.contains(expected) && !messages.contains("vka_"), "{messages}");
    }
}

/// Public and private, used by nothing, in a crate that is as strict as can be.
const STRICT: &str = "//! A crate.
    #![forbid(unsafe_code, missing_docs, missing_debug_implementations)]
    #![warn(unused, nonstandard_style, rust_2018_idioms, unreachable_pub)]
    /// Public.
    pub mod public { vkarena::include_kernels!(\"tests\"); }
    mod private { vkarena::include_kernels!(\"tests\"); }";

#[test]
fn generated_code_is_free_of_warnings_in_every_edition() {
    for edition in ["2018", "2021", "2024"] {
        assert_clean(&check(STRICT, edition));
    }
}

#[test]
fn comments_in_shaders_make_no_doctests_and_no_broken_markup() {
    assert_clean(&tool("rustdoc", STRICT).arg("--edition=2024").output().unwrap());
    let listed = tool("rustdoc", STRICT).args(["--edition=2024", "--test"]).output().unwrap();
    assert_clean(&listed);
    assert!(String::from_utf8_lossy(&listed.stdout).contains("running 0 tests"));
}
