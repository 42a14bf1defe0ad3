//! Arrays against a reference on the CPU.
//!
//! Most of the time goes into the driver's compiler, so the tests put many results in one kernel
//! where they can.

#[path = "../../../tests/support/mod.rs"]
mod support;

mod correlate;
mod cpu;
mod elementwise;
mod errors;
mod fft;
mod functions;
mod host;
mod matmul;
mod memory;
mod plans;
mod random;
mod reductions;
mod routines;
mod scattered;
mod sizes;
mod sparse;
mod updates;
mod views;

use std::cell::Cell;
use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

use cpu::Cpu;
use support::{Gpu, Quirks};
use vkarena::{Context, ContextBuilder, Limits};
use vkarena_array::prelude::*;
use vkarena_array::{Element, testing};

fn gpu() -> Gpu {
    gpu_with(|builder, _| builder)
}

fn gpu_with(adjust: impl FnOnce(ContextBuilder, &mut Quirks) -> ContextBuilder) -> Gpu {
    testing::set_inspector(validate);
    support::gpu_with(adjust)
}

/// A device with groups of 16, on which small arrays take the paths of large ones, and with none
/// of the features that kernels can do without.
fn poor_gpu() -> Gpu {
    poor_gpu_with(lower_limits)
}

fn poor_gpu_with(limits: fn(&mut Limits)) -> Gpu {
    gpu_with(|builder, quirks| {
        support::all_fallbacks(quirks);
        quirks.limits = Some(limits);
        quirks.features = Some(|features| {
            features.subgroup_shuffle = false;
            features.f32_atomic_add = false;
            features.i64_atomics = false;
        });
        builder
    })
}

fn lower_limits(limits: &mut Limits) {
    limits.group_invocations = 16;
    limits.groups = [7, 500, 1];
    limits.kernel_buffers = 4;
    limits.push_bytes = 64;
    limits.binding_alignment = 256;
}

thread_local! {
    /// The number of modules that this thread has generated.
    static MODULES: Cell<usize> = const { Cell::new(0) };
}

/// Runs `spirv-val` on a generated module. A machine that only runs packed tests may lack it, and
/// there the validation layer's own copy of it has to do.
fn validate(module: &[u8]) {
    MODULES.set(MODULES.get() + 1);
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.2", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = match command.spawn() {
        Err(error)
            if error.kind() == ErrorKind::NotFound && std::env::var_os("CARGO").is_none() =>
        {
            return eprintln!(
                "there is no spirv-val, so only the validation layer checks a module"
            );
        }
        child => child.expect("the tests need spirv-val"),
    };
    child.stdin.take().unwrap().write_all(module).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Runs an expression, and reads its result.
#[track_caller]
fn run<'a, T: Element>(gpu: &Context, expr: impl Into<Expr<'a, T>>) -> Cpu<T> {
    let frame = gpu.frame();
    Cpu::of(&expr.into().eval(&frame).unwrap())
}

/// Runs expressions of one shape together, and reads the result of each.
#[track_caller]
fn run_all<'a, T: Element>(
    gpu: &Context,
    all: impl IntoIterator<Item = Expr<'a, T>>,
) -> Vec<Vec<T>> {
    // Along a short last axis each lane computes only its own part.
    let all: Vec<_> = all.into_iter().collect();
    let mut results = Vec::new();
    for some in all.chunks(8) {
        let data = run(gpu, Expr::stack(-1, some.iter().cloned())).data;
        results.extend(
            (0..some.len()).map(|i| data[i..].iter().step_by(some.len()).copied().collect()),
        );
    }
    results
}

/// Whether the device has a type. If it does not, an expression of that type must be refused.
fn has<T: Element>(gpu: &Context) -> bool {
    let (features, name) = (&gpu.device().features, std::any::type_name::<T>());
    let present = match () {
        () if name.contains("f16") => features.f16,
        () if name.contains("f64") => features.f64,
        () if name.contains("32") => true,
        () if name.contains("64") => features.i64,
        () if name.contains("16") => features.i16,
        () => features.i8,
    };
    support::if_supported(gpu, present, Expr::full([0], T::zeroed()).explain(gpu)).is_some()
}

/// The number of kernels that an expression takes, and the bytes of its hidden temporaries.
#[track_caller]
fn cost<'a, T: Element>(gpu: &Context, expr: impl Into<Expr<'a, T>>) -> (usize, usize) {
    let text = expr.into().explain(gpu).unwrap();
    let words: Vec<_> = text.split(' ').collect();
    (words[0].parse().unwrap(), words[2].parse().unwrap())
}
