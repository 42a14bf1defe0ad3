//! Mistakes are clear, name the user's line, and change nothing.

use vkarena::half::f16;
use vkarena_array::prelude::*;

use crate::{assert_fails, gpu, gpu_with};

/// The expression is refused, with these words and the line that it is on.
macro_rules! refused {
    ($expr:expr, $($words:expr),*) => {
        assert_fails!($expr.shape(), InvalidArgument, format!("errors.rs:{}:", line!()), $($words),*)
    };
}

#[test]
fn a_mistake_is_kept_until_the_expression_would_run() {
    let gpu = gpu();
    let (a, mut b) = (Array::<f32>::zeros(&gpu, [2, 3]).unwrap(), Array::zeros(&gpu, [4]).unwrap());
    let (wrong, line) = (&a + Expr::arange(4), line!());
    let later = Expr::stack(0, [(2.0 * wrong).exp().less(1.0).select(1.0, 0.0f32)]).sum();
    let words = format!("`+` at {}:{line}: the shapes [2, 3] and [4] cannot be broadcast", file!());
    let frame = gpu.frame();
    assert_fails!(later.eval(&frame), InvalidArgument, words);
    assert_fails!(later.to_array(&frame), InvalidArgument, words);
    assert_fails!(later.explain(&gpu), InvalidArgument, words);
    assert_fails!(b.assign(&frame, &later), InvalidArgument, words);
    assert_fails!(b.update(&frame, |b| b + &later), InvalidArgument, words);
    assert!(format!("{later:?}").contains("[2, 3] and [4]"));
}

#[test]
#[rustfmt::skip]
fn each_mistake_names_its_shapes_and_its_line() {
    let (a, b) = (Expr::full([2, 3], 1.0f32), Expr::full([4], 1.0f32));
    refused!(a.greater(&b), "`greater`", "[2, 3] and [4]");
    refused!(a.clip(0.0, &b), "`clip`", "[2, 3] and [4]");
    refused!(a.select::<f32>(&b, 0.0), "`select`", "[2, 3] and [4]");
    refused!(a.clone() * &b, "`*`", "[2, 3] and [4]");
    refused!(a.reshape([4]), "[2, 3] and [4]");
    refused!(a.reshape([1; 9]), "more than 8 axes");
    refused!(a.broadcast([3]), "[2, 3] cannot be broadcast to [3]");
    refused!(a.permute([1, 1]), "[1, 1]", "[2, 3]");
    refused!(a.sum_axis(2), "[2, 3] has no axis 2");
    refused!(a.cumsum_axis(-3), "[2, 3] has no axis -3");
    refused!(a.var_axis(usize::MAX), "[2, 3] has no axis");
    refused!(a.insert_axis(-4), "new axis -4");
    refused!(a.index_axis(1, 3), "index 3", "[2, 3]");
    refused!(a.slice([0..2, 1..4]), "1..4", "[2, 3]");
    refused!(a.slice([0..1, 0..1, 0..1]), "3 ranges");
    refused!(a.slice_axis(0, ..=usize::MAX), "axis 0");
    refused!(a.step_axis(0, 0), "step is zero");
    refused!(a.pad([[1, 1]; 3], Edge::Zero), "3 widths");
    refused!(a.slice_axis(0, ..0).pad([[1, 1]], Edge::Wrap), "no values to repeat");
    refused!(a.slice_axis(0, ..0).argmin(), "[0, 3] leaves no values");
    refused!(a.take_along_axis(0, Expr::full([2, 2], 0)), "[2, 2]", "[2, 3]");
    refused!(a.sum_by(Expr::arange(3), 2), "[3]", "[2, 3]");
    refused!(a.sum().sum_by(0, 2), "labels of the shape []");
    refused!(a.complex(0.0).convert::<f32>(), "Complex<f32> does not convert to f32");
    refused!(Expr::concatenate(0, [a.clone(), b.clone()]), "[2, 3] and [4]");
    refused!(Expr::stack(0, [a.clone(), b.clone()]), "[2, 3] and [4]");
    refused!(Expr::<f32>::stack(0, []), "nothing to join");
}

#[test]
fn sizes_that_overflow_are_too_large() {
    let (gpu, huge) = (gpu(), Expr::full([1 << 40], 1u32));
    assert_fails!(Expr::full([usize::MAX, 0], 1).shape(), TooLarge);
    assert_fails!((huge.insert_axis(1) + &huge).shape(), TooLarge);
    assert_fails!(huge.pad([[usize::MAX, 1]], Edge::Zero).shape(), TooLarge);
    assert_fails!(huge.argmax().shape(), TooLarge, "u32");
    assert_fails!(Expr::full([1 << 50], 1).eval(&gpu.frame()), TooLarge);
    assert_fails!(Array::<f32>::zeros(&gpu, [1 << 40, 1 << 40]), TooLarge);
}

#[test]
fn data_and_values_must_fit_an_array() {
    let gpu = gpu();
    assert_fails!(Array::upload(&gpu, [2, 3], &[0; 5]), InvalidArgument, "[2, 3] has 6", "has 5");
    let mut a = Array::<i32>::zeros(&gpu, [2, 3]).unwrap();
    assert_fails!(Expr::from_slice([7], &a).shape(), InvalidArgument, "[7] has 7", "has 6");
    let frame = gpu.frame();
    assert_fails!(
        a.assign(&frame, Expr::arange(2)),
        InvalidArgument,
        "`assign` at",
        "errors.rs",
        "[2]",
        "[2, 3]"
    );
    assert_fails!(a.assign_slice(&frame, [0..3, 0..1], 1), InvalidArgument, "0..3");
    assert_fails!(
        a.update(&frame, |a| a.t()),
        InvalidArgument,
        "`update` at",
        "errors.rs",
        "[3, 2]",
        "[2, 3]"
    );
}

#[test]
fn a_type_that_the_device_lacks_is_unsupported() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.features = Some(|it| {
            (it.f16, it.f64, it.i8, it.i16, it.i64) = (false, false, false, false, false)
        });
        builder
    });
    let (one, frame) = (Expr::from(1), gpu.frame());
    assert_fails!(one.convert::<f16>().convert::<f32>().eval(&frame), Unsupported, "`f16`");
    assert_fails!(one.convert::<Complex<f64>>().eval(&frame), Unsupported, "`f64`");
    assert_fails!(one.convert::<u8>().eval(&frame), Unsupported, "`i8`");
    assert_fails!(one.convert::<u16>().eval(&frame), Unsupported, "`i16`");
    assert_fails!(one.convert::<u64>().eval(&frame), Unsupported, "`i64`");
}

#[test]
fn an_update_that_is_refused_at_its_last_kernel_changes_no_target() {
    let (gpu, other) = (gpu(), gpu());
    let (mut a, mut b) =
        (Array::<i32>::zeros(&gpu, [2]).unwrap(), Array::<i32>::zeros(&gpu, [3]).unwrap());
    let foreign = Array::zeros(&other, [3]).unwrap();
    let result = update(&gpu.frame(), (&mut a, &mut b), |(a, b)| (a + 1, b + &foreign));
    assert_fails!(result, InvalidArgument, "another Context", "errors.rs");
    assert_eq!(a.to_vec().unwrap(), [0; 2]);
}

#[test]
fn an_update_with_no_room_for_its_temporaries_changes_no_target() {
    let gpu = gpu();
    let (mut a, mut b) =
        (Array::<i32>::zeros(&gpu, [2]).unwrap(), Array::<i32>::zeros(&gpu, [999]).unwrap());
    let mut arena = gpu.arena(1024).unwrap();
    let result = update(&arena.frame(), (&mut a, &mut b), |(a, b)| (a + 1, b.step_axis(0, -1)));
    assert_fails!(result, OutOfMemory, "errors.rs");
    assert_eq!(a.to_vec().unwrap(), [0; 2]);
}

/// The call of `vkarena` that generated kernels are run with.
#[test]
fn arguments_by_position_must_fit_their_program() {
    use vkarena::runtime::{Bytes, Program};

    let source = "#version 450
        layout(local_size_x = 1) in;
        buffer Y { uint y[]; };
        layout(push_constant) uniform Args { uint value; };
        void main() { y[0] = value; }";
    let (gpu, program) = (gpu(), Program::from_glsl("set", source).unwrap());
    let (mut y, seven) = (gpu.zeros::<u32>(1).unwrap(), 7u32.to_ne_bytes());
    assert_fails!(program.bind_bytes(&mut [], &seven), InvalidArgument, "1 bindings and 4 bytes");
    for wrong in [Bytes::Buffer(y.cast().unwrap()), Bytes::Uniform(&seven)] {
        assert_fails!(
            program.bind_bytes(&mut [wrong], &seven),
            InvalidArgument,
            "`y` of kernel set"
        );
    }
    let mut bindings = [Bytes::BufferMut(y.cast_mut().unwrap())];
    assert_fails!(program.bind_bytes(&mut bindings, &[]), InvalidArgument, "not 1 and 0");
    gpu.frame().run(1, program.bind_bytes(&mut bindings, &seven).unwrap()).unwrap();
    assert_eq!(y.item().unwrap(), 7);
}
