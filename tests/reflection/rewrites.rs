//! `spirv-val` judges every kernel of this repository after each of our rewrites.

use std::io::Write;
use std::process::{Command, Stdio};

use vkarena_runtime::__private::Kernel;
use vkarena_spirv::instrument::{Options, instrument};
use vkarena_spirv::needs::Needs;
use vkarena_spirv::{Constants, Module, with_known_lengths};

use super::{Built, every_kernel, values};

/// Gives the validator's complaint, if it has one.
fn validate(words: &[u32], scalar_layout: bool) -> Result<(), String> {
    let mut child = Command::new("spirv-val")
        .args(["--target-env", "vulkan1.2", "--uniform-buffer-standard-layout"])
        .args(scalar_layout.then_some("--scalar-block-layout"))
        .arg("-")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("this test needs spirv-val, from SPIRV-Tools");
    child.stdin.take().unwrap().write_all(bytemuck::cast_slice(words)).unwrap();
    let output = child.wait_with_output().unwrap();
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
}

/// The defaults, or 32 for every constant if the kernel cannot run with those.
fn usable_constants(module: &Module<'_>) -> Constants {
    let all_32: Vec<_> = (0..64).map(|id| (id, 32)).collect();
    let tries = [&[], &all_32[..]].map(|given| Constants::evaluate(module, given).unwrap());
    tries.into_iter().find(|constants| Needs::of(module, constants).is_ok()).unwrap()
}

/// The module after each rewrite that the build or the library can make of it.
fn rewrites(words: &[u32]) -> Vec<(&'static str, Vec<u32>)> {
    let module = Module::parse(words).unwrap();
    let instrumented = |options| instrument(&module, options).unwrap().0;
    // With no sizes made sure of, every block of fixed size gets a guard too.
    let guards = Options { guard_buffers: true, guard_images: true, ..Options::default() };
    let checks =
        Options { report_binding: Some(1000), known_sizes: &[(0, 1 << 31)], ..Options::default() };
    let mut all = vec![
        ("guards", instrumented(guards)),
        ("checks", instrumented(checks)),
        ("guards and checks", instrumented(Options { report_binding: Some(1000), ..guards })),
        ("a second clamping", Kernel::from_spirv(words).unwrap().spirv),
    ];
    let frozen = usable_constants(&module).freeze_array_lengths(&module);
    all.extend(frozen.map(|words| ("frozen lengths", words)));
    let with_zero = Constants::evaluate(&module, &[(1, 0)]).unwrap();
    if Needs::of(&module, &with_zero).is_ok() {
        all.extend(with_zero.freeze_zero_divisions(&module).map(|it| ("frozen divisions", it)));
    }
    all.extend(
        with_known_lengths(&module, &[(0, 1 << 31)])
            .ok()
            .filter(|it| it != words)
            .map(|it| ("known lengths", it)),
    );
    all
}

#[test]
fn every_rewrite_of_every_kernel_is_valid() {
    let mut kinds = std::collections::BTreeSet::new();
    for Built { code, words } in every_kernel() {
        let name = *values(&code, "name: __vka::Cow::Borrowed(").last().unwrap();
        let module = Module::parse(&words).unwrap();
        let needs = Needs::of(&module, &usable_constants(&module)).unwrap();
        let scalar_layout = needs.features.iter().any(|it| it.name == "scalarBlockLayout");
        // The validator and the library must also agree on which kernels need that feature.
        assert_eq!(validate(&words, false).is_err(), scalar_layout, "{name}");
        for (what, words) in [("the build", words.clone())].into_iter().chain(rewrites(&words)) {
            validate(&words, scalar_layout)
                .unwrap_or_else(|error| panic!("{name}, after {what}: {error}"));
            kinds.insert(what);
        }
    }
    assert_eq!(kinds.len(), 8, "only these were tried: {kinds:?}");
}
