//! `<vkarena/math.glsl>` against the CPU. With `--nocapture`, it prints each function's worst error.

mod arguments;
mod complex;
mod functions;

use vkarena::{Context, Pod, Result, Slice};

use self::functions::{FUNCTIONS, Function, Measure};
use super::native;
use crate::assert_fails;
use crate::shaders::ops::{MathF32, MathF64, math_f32, math_f64};
use crate::support::{self, short_or_long};

trait Real: Pod + Into<f64> {
    const DIGITS: i32;
    const MAX_EXPONENT: i32;
    /// The 4 ulp that are promised, less what the reference may itself be wrong by.
    const ALLOWED: f64;
    fn of(value: f64) -> Self;
    fn run(
        gpu: &Context,
        which: u32,
        skew: i32,
        given: &Slice<[Self; 4]>,
    ) -> Result<Vec<[Self; 2]>>;
}

macro_rules! real {
    ($real:ident, $kernel:ident, $module:ident, $allowed:literal) => {
        impl Real for $real {
            const DIGITS: i32 = $real::MANTISSA_DIGITS as i32;
            const MAX_EXPONENT: i32 = $real::MAX_EXP - 1;
            const ALLOWED: f64 = $allowed;
            fn of(value: f64) -> Self {
                value as Self
            }
            fn run(
                gpu: &Context,
                function: u32,
                skew: i32,
                arguments: &Slice<[Self; 4]>,
            ) -> Result<Vec<[Self; 2]>> {
                let frame = gpu.frame();
                let mut results = frame.alloc(arguments.len())?;
                let kernel = $kernel { arguments, results: &mut results, skew };
                frame.run(arguments.len(), kernel.specialize($module::Constants { function }))?;
                results.to_vec()
            }
        }
    };
}
real!(f32, MathF32, math_f32, 4.0);
real!(f64, MathF64, math_f64, 3.0);

/// How far `found` is from `expected`, in ulp of `size`. A special value must be exactly right.
fn ulps<T: Real>(found: f64, expected: f64, size: f64) -> f64 {
    let least_normal = libm::scalbn(1.0, 1 - T::MAX_EXPONENT);
    let rounded: f64 = T::of(expected).into();
    let same_sign = found.is_sign_negative() == expected.is_sign_negative();
    let flushed = found == 0.0 && same_sign && expected.abs() < least_normal;
    if found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()) || flushed {
        return 0.0;
    }
    if rounded.is_infinite() && found == rounded {
        return 0.0;
    }
    if !found.is_finite() || !expected.is_finite() || size == 0.0 {
        return f64::INFINITY;
    }
    let ulp = libm::scalbn(1.0, libm::ilogb(size.abs().max(least_normal)) + 1 - T::DIGITS);
    (found - expected).abs() / ulp
}

fn error<T: Real>(function: &Function, given: [f64; 4], found: [f64; 2]) -> f64 {
    let expected = (function.reference)(given);
    let size = |part: usize| match function.measure {
        Measure::EachPart => expected[part],
        Measure::Modulus => expected[0].hypot(expected[1]),
    };
    ulps::<T>(found[0], expected[0], size(0)).max(ulps::<T>(found[1], expected[1], size(1)))
}

fn apply<T: Real>(
    gpu: &Context,
    name: &str,
    skew: i32,
    given: &[[f64; 4]],
) -> Result<Vec<[f64; 2]>> {
    let which = FUNCTIONS.iter().position(|function| function.name == name).unwrap();
    let given: Vec<_> = given.iter().map(|given| given.map(T::of)).collect();
    let found = T::run(gpu, which as u32, skew, &gpu.upload(&given)?)?;
    Ok(found.into_iter().map(|found| found.map(T::into)).collect())
}

fn check_accuracy<T: Real>(gpu: &Context) -> Result<()> {
    let mut failures = Vec::new();
    for function in &FUNCTIONS {
        let given = arguments::of::<T>(function, short_or_long(6_000, 300_000));
        let mut worst = (0.0, String::new());
        // Vulkan allows a quotient 2.5 ulp of error and an inverse root 2, on top of no rounding.
        for skew in [0, -2, 2] {
            for (&given, found) in given.iter().zip(apply::<T>(gpu, function.name, skew, &given)?) {
                let error = error::<T>(function, given, found);
                if error > worst.0 {
                    let (given, expected) =
                        (&given[..function.ranges.len()], (function.reference)(given));
                    worst =
                        (error, format!("{given:?} gives {found:?} for {expected:?}, skew {skew}"));
                }
            }
        }
        let line =
            format!("{} {:<9} {:.2} ulp", std::any::type_name::<T>(), function.name, worst.0);
        println!("{line}");
        if worst.0 > T::ALLOWED {
            failures.push(format!("{line}: {}", worst.1));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

#[test]
fn float_functions_are_within_4_ulp_on_a_device_with_no_64_bit_types() -> Result<()> {
    check_accuracy::<f32>(&support::gpu_with(|builder, quirks| {
        quirks.features = Some(|features| (features.f64, features.i64) = (false, false));
        builder
    }))
}

#[test]
fn double_functions_are_within_4_ulp() -> Result<()> {
    if !native().device().features.f64 {
        assert_fails!(apply::<f64>(native(), "exp", 0, &[[0.0; 4]]), Unsupported, "shaderFloat64");
        return Ok(());
    }
    check_accuracy::<f64>(native())
}

fn check_cases<T: Real>(cases: &[(&str, [f64; 4], [f64; 2])]) -> Result<()> {
    for cases in cases.chunk_by(|a, b| a.0 == b.0) {
        let given: Vec<_> = cases.iter().map(|case| case.1).collect();
        for (case, found) in cases.iter().zip(apply::<T>(native(), cases[0].0, 0, &given)?) {
            let same =
                |i: usize| found[i] == case.2[i] || (found[i].is_nan() && case.2[i].is_nan());
            assert!(same(0) && same(1), "{case:?} gives {found:?}");
        }
    }
    Ok(())
}

fn check_cases_in_both_types(cases: &[(&str, [f64; 4], [f64; 2])]) -> Result<()> {
    check_cases::<f32>(cases)?;
    if native().device().features.f64 { check_cases::<f64>(cases) } else { Ok(()) }
}

#[test]
fn small_whole_results_are_exact() -> Result<()> {
    let case = |name, x: f64, y: f64, result: f64| (name, [x, y, 0.0, 0.0], [result, 0.0]);
    let upto = |end: i32| (1..end).map(f64::from);
    let mut cases = Vec::new();
    cases.extend(upto(100).map(|n| case("exp2", n - 50.0, 0.0, (n - 50.0).exp2())));
    cases.extend(upto(100).map(|n| case("log2", (n - 50.0).exp2(), 0.0, n - 50.0)));
    cases.extend(upto(11).map(|n| case("log10", 10f64.powf(n), 0.0, n)));
    cases.extend(upto(4000).map(|n| case("sqrt", n * n, 0.0, n)));
    cases.extend(upto(4000).map(|n| case("div", n * 49.0, n, 49.0)));
    cases.extend(upto(500).map(|n| case("hypot", 3.0 * n, 4.0 * n, 5.0 * n)));
    cases.extend(upto(250).map(|n| case("pow", -n, 3.0, -n * n * n)));
    cases.extend(upto(4000).map(|n| case("pow", n, 2.0, n * n)));
    cases.push(("cdiv", [-5.0, 10.0, 3.0, 4.0], [1.0, 2.0]));
    cases.push(("csqrt", [-7.0, -24.0, 0.0, 0.0], [3.0, -4.0]));
    check_cases_in_both_types(&cases)
}

#[test]
fn complex_division_takes_zeros_and_infinities() -> Result<()> {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    check_cases_in_both_types(&[
        ("cdiv", [1.0, -2.0, 0.0, 0.0], [inf, -inf]),
        ("cdiv", [1.0, -2.0, inf, 3.0], [0.0, 0.0]),
        ("cdiv", [inf, 1.0, 1.0, 1.0], [inf, -inf]),
        ("cdiv", [0.0, 0.0, 1.0, 1.0], [0.0, 0.0]),
        ("cdiv", [0.0, 0.0, 0.0, 0.0], [nan, nan]),
        ("cdiv", [inf, 0.0, 0.0, inf], [nan, nan]),
        ("cdiv", [1.0, nan, 1.0, 1.0], [nan, nan]),
    ])
}
