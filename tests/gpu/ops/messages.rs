//! Errors of operations speak of the caller's call: its name, its line and its arguments.

use vkarena::ops::{self, Random};
use vkarena::{Context, Error, Format, Frame, Result, Slice, TextureDesc};

use super::{BINDING, cramped, native};
use crate::assert_fails;
use crate::shaders::ops::{MatrixProduct, Spiral, Spread};
use crate::support;

type Call = fn(&Frame<'_>, &mut Slice<u32>, &mut Slice<u32>, &mut Slice<u32>) -> Result<()>;

/// An operation on up to three slices of four elements.
struct Case {
    name: &'static str,
    /// What its errors call the slices.
    arguments: &'static [&'static str],
    line: u32,
    call: Call,
}

macro_rules! case {
    ($name:literal, $arguments:expr, $call:expr) => {
        Case { name: $name, arguments: &$arguments, line: line!(), call: $call }
    };
}

#[rustfmt::skip]
#[expect(deprecated, reason = "it is an operation too")]
const CASES: &[Case] = &[
    case!("add", ["`a`", "`b`", "`out`"], |f, a, b, c| ops::add(f, a, b, c)),
    case!("divide_in_place", ["`a`", "`b`"], |f, a, b, _| ops::divide_in_place(f, a, b)),
    case!("scale", ["`x`", "`out`"], |f, a, b, _| ops::scale(f, 2, a, b)),
    case!("scale_in_place", ["`x`"], |f, a, _, _| ops::scale_in_place(f, 2, a)),
    case!("axpy", ["`x`", "`y`"], |f, a, b, _| ops::axpy(f, 2, a, b)),
    case!("iota", ["`out`"], |f, a, _, _| ops::iota(f, 0, 1, a)),
    case!("convert", ["`x`", "`out`"], |f, a, b, _| ops::convert(f, a, b)),
    case!("sum", ["`x`"], |f, a, _, _| ops::sum(f, a).map(drop)),
    case!("dot", ["`x`", "`y`"], |f, a, b, _| ops::dot(f, a, b).map(drop)),
    case!("min", ["`x`"], |f, a, _, _| ops::min(f, a).map(drop)),
    case!("max", ["`x`"], |f, a, _, _| ops::max(f, a).map(drop)),
    case!("argmin", ["`x`"], |f, a, _, _| ops::argmin(f, a).map(drop)),
    case!("argmax", ["`x`"], |f, a, _, _| ops::argmax(f, a).map(drop)),
    case!("norm", ["`x`"], |f, a, _, _| ops::norm(f, &*a.cast::<f32>()?).map(drop)),
    case!("inclusive_scan", ["`x`", "`out`"], |f, a, b, _| ops::inclusive_scan(f, a, b)),
    case!("exclusive_scan", ["`x`", "`out`"], |f, a, b, _| ops::exclusive_scan(f, a, b)),
    case!("histogram", ["`x`", "`counts`"], |f, a, b, _| ops::histogram(f, a, 0..=9, b)),
    case!("histogram_even", ["`x`", "`counts`"], |f, a, b, _| ops::histogram_even(f, a, 0..=9, b)),
    case!("gather", ["`x`", "`indices`", "`out`"], |f, a, b, c| ops::gather(f, a, b, c)),
    case!("gather", ["`x`", "`indices`", "`out`"], |f, a, b, c| ops::gather(f, &*a.cast::<u8>()?, b, &mut *c.cast_mut()?.view_mut(..4)?)),
    case!("scatter", ["`x`", "`indices`", "`out`"], |f, a, b, c| ops::scatter(f, a, b, c)),
    case!("select", ["`x`", "`flags`", "`out`"], |f, a, b, c| ops::select(f, a, b, c).map(drop)),
    case!("select", ["`x`", "`flags`", "`out`"], |f, a, b, c| ops::select(f, &*a.cast::<u8>()?.view(..4)?, b, &mut *c.cast_mut()?).map(drop)),
    case!("matvec", ["`matrix`", "`x`", "`y`"], |f, a, b, c| ops::matvec(f, a, b, &mut *c.view_mut(..1)?)),
    case!("transpose", ["`x`", "`out`"], |f, a, b, _| ops::transpose(f, a, [2, 2], b)),
    case!("sort", ["`keys`"], |f, a, _, _| ops::sort(f, a)),
    case!("sort_pairs", ["`keys`", "`values`"], |f, a, b, _| ops::sort_pairs(f, a, b)),
    case!("sort_pairs", ["`keys`", "`values`"], |f, a, b, _| ops::sort_pairs(f, a, &mut *b.cast_mut::<u8>()?.view_mut(..4)?)),
    case!("Random::bits", ["`out`"], |f, a, _, _| Random::new(f.context(), 1)?.bits(f, a)),
    case!("Random::uniform", ["`out`"], |f, a, _, _| Random::new(f.context(), 1)?.uniform(f, &mut *a.cast_mut::<f32>()?)),
    case!("Random::normal", ["`out`"], |f, a, _, _| Random::new(f.context(), 1)?.normal(f, &mut *a.cast_mut::<f32>()?)),
    case!("map!", ["the output"], |f, a, _, _| ops::map!(f, [], &mut *a.view_mut(..3)?.cast_mut()?, Spiral {})),
    case!("reduce!", ["the first input", "the second input"], |f, a, b, _| ops::reduce!(f, [&*a.cast()?, &*b.cast()?], Spread { threshold: 0 }).map(drop)),
    case!("exclusive_scan!", ["the first input", "the output"], |f, a, b, _| ops::exclusive_scan!(f, [&*a.view(..1)?], &mut *b.cast_mut()?, MatrixProduct {})),
];

impl Case {
    fn site(&self) -> String {
        format!("{}:{}", file!(), self.line)
    }

    fn title(&self) -> String {
        format!("`{}` at {}", self.name, self.site())
    }

    /// Runs it on views that start one element into buffers of these contexts.
    fn run(&self, frame: &Frame<'_>, owners: [&Context; 3]) -> Result<()> {
        let [a, b, c] = owners.map(|gpu| gpu.upload(&[0, 3, 2, 1, 0]));
        let (mut a, mut b, mut c) = (a?, b?, c?);
        (self.call)(frame, &mut a.view_mut(1..)?, &mut b.view_mut(1..)?, &mut c.view_mut(1..)?)
    }
}

#[track_caller]
fn assert_hides_our_insides(result: &Result<()>) {
    let message = result.as_ref().unwrap_err().to_string();
    assert!(["vka_", "kernel", "src/ops"].iter().all(|word| !message.contains(word)), "{message}");
}

#[test]
fn an_argument_of_another_context_is_named_before_any_work() {
    let gpu = support::gpu();
    for case in CASES {
        for (i, argument) in case.arguments.iter().enumerate() {
            let owners = [0, 1, 2].map(|j| if i == j { native() } else { &*gpu });
            let result = case.run(&gpu.frame(), owners);
            assert_hides_our_insides(&result);
            let words = format!("{argument} of {} belongs to another Context", case.title());
            assert_fails!(result, InvalidArgument, words);
        }
    }
    gpu.wait().unwrap();
    assert_eq!(gpu.activity().dispatches, 0);
}

#[test]
fn a_generator_or_an_image_of_another_context_is_named() -> Result<()> {
    let (frame, mut random) = (cramped().frame(), Random::new(native(), 1)?);
    assert_fails!(random.seek(&frame, 1), InvalidArgument, "the generator of `Random::seek` at");
    let refused = random.bits(&frame, &mut frame.alloc(1)?);
    assert_fails!(refused, InvalidArgument, "the generator of `Random::bits` at");
    let mut texture = native().texture(TextureDesc::d1(Format::R32Uint, 8).with_all_levels())?;
    let refused = ops::generate_levels(&frame, &mut texture);
    assert_fails!(refused, InvalidArgument, "`image` of `generate_levels` at", file!());
    Ok(())
}

#[test]
fn a_temporary_from_outside_a_recording_is_named() -> Result<()> {
    let outer = native().frame();
    let x = outer.zeros::<f32>(4)?;
    let refused = native().record(|frame| ops::sum(frame, &x).map(drop));
    assert_fails!(refused, InvalidArgument, "`x` of `sum` at", "outside this recording");
    Ok(())
}

#[test]
fn a_device_that_is_too_small_is_blamed_on_the_call() {
    let gpu = support::gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.group_invocations = 32);
        builder
    });
    // The kernel of a macro is the caller's own, and is named.
    for case in CASES.iter().filter(|case| !case.name.ends_with('!')) {
        let result = case.run(&gpu.frame(), [&gpu; 3]);
        assert_hides_our_insides(&result);
        assert_fails!(result, TooLarge, case.title(), "invocations in a group");
    }
}

#[test]
fn an_argument_past_the_largest_binding_is_named() -> Result<()> {
    let (frame, len) = (cramped().frame(), BINDING / 4 + 2);
    let (mut a, mut b, c) = (frame.zeros::<u32>(len)?, frame.zeros(len)?, frame.zeros(len)?);
    let (mut one, other) = (frame.zeros::<u32>(1)?, frame.zeros(1)?);
    let (bytes, mut kept) = (frame.zeros::<u8>(len)?, frame.zeros(len)?);
    let (mut keys, mut pairs) = (frame.zeros::<u32>(len / 2)?, frame.zeros::<[u32; 2]>(len / 2)?);
    for (result, words) in [
        (ops::sort(&frame, &mut a), "`keys` of `sort`"),
        (ops::sort_pairs(&frame, &mut a, &mut b), "`keys` of `sort_pairs`"),
        (ops::sort_pairs(&frame, &mut keys, &mut pairs), "`values` of `sort_pairs`"),
        (ops::gather(&frame, &a, &other, &mut one), "`x` of `gather`"),
        (ops::scatter(&frame, &one, &other, &mut a), "`out` of `scatter`"),
        (ops::select(&frame, &a, &c, &mut b).map(drop), "`x` of `select`"),
        (ops::select(&frame, &bytes, &c, &mut kept).map(drop), "`out` of `select`"),
        (ops::transpose(&frame, &a, [2, len / 2], &mut b), "`x` of `transpose`"),
        (ops::matvec(&frame, &a, &b, &mut one), "`x` of `matvec`"),
        (ops::histogram_even(&frame, &one, 0..=9, &mut a), "`counts` of `histogram_even`"),
    ] {
        assert_hides_our_insides(&result);
        assert_fails!(result, TooLarge, words, file!(), "binds at most");
    }
    Ok(())
}

/// A context whose views must be copied unless they start at a multiple of 256 bytes.
fn limited(bytes: u64) -> support::Gpu {
    support::gpu_with(|builder, quirks| {
        support::all_fallbacks(quirks);
        builder.memory_limit(bytes)
    })
}

#[test]
fn running_out_of_memory_names_the_callers_line() -> Result<()> {
    let gpu = limited(16 << 20);
    let mut slices = [gpu.zeros::<u32>(5)?, gpu.zeros(5)?, gpu.zeros(5)?];
    let _ballast = fill_up(&gpu);
    for case in CASES {
        let [a, b, c] = slices.each_mut().map(|slice| slice.view_mut(1..));
        let result = (case.call)(&gpu.frame(), &mut a?, &mut b?, &mut c?);
        assert_hides_our_insides(&result);
        assert_fails!(result, OutOfMemory, format!(" at {}", case.site()));
    }
    Ok(())
}

/// Takes all the memory that the context has left.
fn fill_up(gpu: &Context) -> Vec<vkarena::Buffer<u8>> {
    let mut ballast = Vec::new();
    for bytes in (0..24).rev().map(|bits| 1 << bits) {
        loop {
            match gpu.alloc(bytes) {
                Ok(buffer) => ballast.push(buffer),
                Err(Error::OutOfMemory { .. }) => break,
                Err(error) => panic!("{error}"),
            }
        }
    }
    ballast
}

#[test]
fn holders_and_profiles_name_only_the_callers_lines() -> Result<()> {
    let gpu = limited(1 << 30);
    let profile = gpu.profile()?;
    for case in CASES {
        let frame = gpu.frame();
        case.run(&frame, [&gpu; 3])?;
        gpu.holders()
            .iter()
            .for_each(|holder| assert_eq!(holder.site.file(), file!(), "{}", case.name));
    }
    let report = profile.finish()?;
    assert!(!report.lines().is_empty());
    report.lines().iter().for_each(|line| assert_eq!(line.site.file(), file!()));
    assert!(!report.to_trace().contains("src/ops"));
    Ok(())
}
