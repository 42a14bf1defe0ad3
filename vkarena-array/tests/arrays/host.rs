//! Arrays as the host sees them: text, `ndarray`, and the library's own calls.

use ndarray::{Array3, s};
use vkarena::{Context, ops};
use vkarena_array::prelude::*;
use vkarena_array::{Element, Temporary};

use crate::gpu;

fn text<T: Element>(gpu: &Context, shape: &[usize], data: &[T]) -> String {
    Array::upload(gpu, shape, data).unwrap().to_string()
}

/// The expected texts are what NumPy 2 prints.
#[test]
fn display_prints_as_numpy_does() {
    let gpu = gpu();
    assert_eq!(text(&gpu, &[2, 2], &[1, -20, 300, 4]), "[[  1 -20]\n [300   4]]");
    assert_eq!(text(&gpu, &[2, 1, 2], &[1u8, 2, 3, 4]), "[[[1 2]]\n\n [[3 4]]]");
    assert_eq!(text(&gpu, &[4], &[0.1f32, -2.0, 10.25, f32::NAN]), "[ 0.1  -2.   10.25   nan]");
    assert_eq!(text(&gpu, &[2], &[1.0 / 3.0, f64::NEG_INFINITY]), "[0.33333333       -inf]");
    assert_eq!(text(&gpu, &[3], &[1e-5, 1.5, 0.0]), "[1.0e-05 1.5e+00 0.0e+00]");
    assert_eq!(
        text(&gpu, &[2], &[Complex::new(1.0f32, -2.5), Complex::new(-3.0, 4.0)]),
        "[ 1.-2.5j -3.+4.j ]"
    );
    assert_eq!(text(&gpu, &[], &[2.0f32]), "2.0");
    assert_eq!(text::<f32>(&gpu, &[2, 0], &[]), "[]");
    let wrapped =
        "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]";
    assert_eq!(text(&gpu, &[26], &Vec::from_iter(0..26)), wrapped);
    assert_eq!(format!("{:.2}", Array::upload(&gpu, [2], &[0.666, 1.0]).unwrap()), "[0.67 1.  ]");
}

#[test]
fn display_cuts_a_long_array_short() {
    let expected = "\
[[   0    1    2 ...  197  198  199]
 [ 200  201  202 ...  397  398  399]
 [ 400  401  402 ...  597  598  599]
 ...
 [ 800  801  802 ...  997  998  999]
 [1000 1001 1002 ... 1197 1198 1199]
 [1200 1201 1202 ... 1397 1398 1399]]";
    assert_eq!(text(&gpu(), &[7, 200], &Vec::from_iter(0..1400)), expected);
}

#[test]
fn debug_gives_the_type_and_the_shape_even_where_nothing_can_be_read() {
    let gpu = gpu();
    let graph = gpu.record(|frame| {
        let a = Expr::full([2, 3], 1.0f32).eval(frame)?;
        assert_eq!(format!("{a:?}"), "Array<f32> { shape: [2, 3] }");
        assert_eq!(format!("{:?}", a.complex(0.0).t()), "Expr<Complex<f32>> { shape: [3, 2] }");
        assert!(a.to_string().starts_with("Array<f32> { shape: [2, 3] } (cannot be read: "));
        Ok(())
    });
    graph.unwrap();
}

#[test]
fn ndarray_converts_both_ways_from_any_layout() {
    let gpu = gpu();
    let x = Array3::from_shape_fn((3, 4, 5), |(i, j, k)| (100 * i + 10 * j + k) as i32);
    let row = x.slice(s![1..2, 2..3, ..]);
    let views = [
        x.view(),
        x.t(),
        x.slice(s![..;-1, 1..;2, ..3]),
        row.broadcast((2, 3, 5)).unwrap(),
        x.slice(s![.., ..0, ..]),
    ];
    for view in views {
        let a = Array::from_ndarray(&gpu, &view).unwrap();
        assert_eq!(a.to_vec().unwrap(), Vec::from_iter(view.iter().copied()));
        assert_eq!(a.to_ndarray().unwrap(), view.into_dyn());
    }
    assert_eq!(Array::from_ndarray(&gpu, &x).unwrap().shape(), [3, 4, 5]);
}

#[test]
fn an_array_is_a_slice_to_the_rest_of_the_library() {
    let gpu = gpu();
    let frame = gpu.frame();
    let mut a = Array::new([2, 2], gpu.upload(&[1u32, 2, 3, 4]).unwrap()).unwrap();
    let doubled = (&a * 2).eval(&frame).unwrap();
    ops::add_in_place(&frame, &mut a, &doubled).unwrap();
    assert_eq!(a.into_inner().to_vec().unwrap(), [3, 6, 9, 12]);
}

#[test]
fn every_type_is_send_and_sync() {
    fn threads<T: Send + Sync>() -> usize {
        size_of::<T>()
    }
    let sizes = [
        threads::<Array<f32>>(),
        threads::<Temporary<'_, u8>>(),
        threads::<Expr<'_, bool>>(),
        threads::<Edge>(),
    ];
    // An expression is a pointer and a tag, so it is cheap to pass and to clone.
    assert!(sizes[2] <= 2 * size_of::<usize>());
}
