//! The exact operations of every type, and conversions.

use vkarena::Context;
use vkarena::half::f16;
use vkarena_array::prelude::*;
use vkarena_array::{Element, Float, Real};

use crate::{gpu, has, run, run_all};

/// Every pair of the values: the first of each, and the second.
fn pairs<T: Element>(gpu: &Context, values: &[T]) -> ([Vec<T>; 2], [Array<T>; 2]) {
    let all = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
    let both = <[Vec<T>; 2]>::from(all.unzip());
    let arrays = both.each_ref().map(|it| Array::upload(gpu, [it.len()], it).unwrap());
    (both, arrays)
}

/// Equal, or both NaN.
fn is_same<T: PartialOrd>(a: T, b: T) -> bool {
    a == b || (a.partial_cmp(&a).is_none() && b.partial_cmp(&b).is_none())
}

type Case<'a, T> = (&'static str, Expr<'a, T>, fn(T, T) -> T);

fn check<T: Real>(gpu: &Context, [a, b]: &[Vec<T>; 2], cases: &[Case<'_, T>]) {
    for ((name, _, reference), found) in
        cases.iter().zip(run_all(gpu, cases.iter().map(|it| it.1.clone())))
    {
        for ((&a, &b), found) in a.iter().zip(b).zip(found) {
            let expected = reference(a, b);
            assert!(
                is_same(found, expected),
                "{name} of {a:?} and {b:?} is {expected:?}, not {found:?}"
            );
        }
    }
}

/// The comparisons as the bits of one number, so that they take one lane.
fn comparisons<'a, T: Real>(a: &'a Array<T>, b: &'a Array<T>) -> Expr<'a, T> {
    let all =
        [a.less(b), a.less_equal(b), a.greater(b), a.greater_equal(b), a.equal(b), a.not_equal(b)];
    all.iter().zip(0..).map(|(it, bit)| it.convert::<u32>() << bit).sum::<Expr<'_, u32>>().convert()
}

fn compared<T: PartialOrd>(a: T, b: T) -> u8 {
    [a < b, a <= b, a > b, a >= b, a == b, a != b]
        .iter()
        .zip(0..)
        .map(|(&it, bit)| u8::from(it) << bit)
        .sum()
}

macro_rules! integers {
    ($($name:ident: $type:ty),*) => {$(
        #[test]
        fn $name() {
            type T = $type;
            let gpu = gpu();
            if !has::<T>(&gpu) {
                return;
            }
            let values = [0, 1, 2, 7, 33, 100, T::MIN, T::MIN + 1, T::MAX, T::MAX / 3, !0, !6];
            let (both, [a, b]) = pairs::<T>(&gpu, &values);
            check(&gpu, &both, &[
                ("+", &a + &b, T::wrapping_add),
                ("-", &a - &b, T::wrapping_sub),
                ("*", &a * &b / 2, |a, b| a.wrapping_mul(b) / 2),
                ("/", &a / &b, |a, b| if b == 0 { 0 } else { a.wrapping_div(b) }),
                ("%", &a % &b, |a, b| if b == 0 { 0 } else { a.wrapping_rem(b) }),
                ("bits", (&a & &b) ^ (!&a | 5), |a, b| (a & b) ^ (!a | 5)),
                ("<<", &a << &b, |a, b| a.wrapping_shl(b as u32)),
                (">>", &a >> &b, |a, b| a.wrapping_shr(b as u32)),
                ("neg", -&a >> 1, |a, _| a.wrapping_neg() >> 1),
                ("abs", a.abs() >> 1, |a, _| (if a > 0 || T::MIN == 0 { a } else { a.wrapping_neg() }) >> 1),
                ("sign", a.sign(), |a, _| a.cmp(&0) as T),
                ("minimum", a.minimum(&b), T::min),
                ("maximum", a.maximum(&b), T::max),
                ("clip", a.clip(2, T::MAX - 1), |a, _| a.clamp(2, T::MAX - 1)),
                ("select", a.select(&b, T::MIN + 3), |a, b| if a != 0 { b } else { T::MIN + 3 }),
                ("comparisons", comparisons(&a, &b), |a, b| compared(a, b) as T),
            ]);
        }
    )*};
}
integers!(
    u8_wraps: u8, i8_wraps: i8, u16_wraps: u16, i16_wraps: i16,
    u32_wraps: u32, i32_wraps: i32, u64_wraps: u64, i64_wraps: i64
);

/// An operation of `f64` is exact or rounds as the narrower type's own would.
macro_rules! wide {
    (|$a:ident, $b:ident| $result:expr) => {
        |a: T, b: T| {
            let ($a, $b) = (a.to_f64(), b.to_f64());
            T::from_f64($result)
        }
    };
}

fn floats<T: Float>() {
    let gpu = gpu();
    if !has::<T>(&gpu) {
        return;
    }
    let values = [
        0.0,
        -0.0,
        0.5,
        -1.5,
        2.5,
        0.1,
        -7.3,
        49.0,
        3001.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let (both, [a, b]) = pairs(&gpu, &values.map(T::from_f64));
    let cases: [Case<'_, T>; _] = [
        ("+", &a + &b, |a, b| a + b),
        ("-", &a - &b, |a, b| a - b),
        ("two roundings", &a * &b - &a, |a, b| a * b - a),
        ("cancellation", (&a + &b) - &a, |a, b| (a + b) - a),
        ("%", &a % &b, wide!(|a, b| a % b)),
        ("a quotient that is exact", &a * T::from_f64(4.0) / &a, |a, _| a * T::from_f64(4.0) / a),
        ("neg and abs", -a.abs() + &b, wide!(|a, b| -a.abs() + b)),
        ("sign", a.sign(), wide!(|a, _b| if a == 0.0 { 0.0 } else { a.signum() })),
        ("floor", a.floor(), wide!(|a, _b| a.floor())),
        ("ceil", a.ceil(), wide!(|a, _b| a.ceil())),
        ("trunc", a.trunc(), wide!(|a, _b| a.trunc())),
        ("round", a.round_ties_even(), wide!(|a, _b| a.round_ties_even())),
        ("minimum", a.minimum(&b), wide!(|a, b| if a.is_nan() || a < b { a } else { b })),
        ("maximum", a.maximum(&b), wide!(|a, b| if a.is_nan() || a > b { a } else { b })),
        ("comparisons", comparisons(&a, &b), |a, b| T::from_f64(compared(a, b).into())),
        ("select", a.select(&b, T::from_f64(0.1)), wide!(|a, b| if a != 0.0 { b } else { 0.1 })),
        ("is_nan", a.is_nan().convert(), wide!(|a, _b| a.is_nan().into())),
        ("is_finite", a.is_finite().convert(), wide!(|a, _b| a.is_finite().into())),
        ("parts", a.re().conj() + b.im(), |a, _| a),
        ("modulus", a.modulus(), wide!(|a, _b| a.abs())),
    ];
    check(&gpu, &both, &cases);
}

#[test]
fn f16_rounds_after_each_operation() {
    floats::<f16>();
}

#[test]
fn f32_rounds_after_each_operation() {
    floats::<f32>();
}

#[test]
fn f64_rounds_after_each_operation() {
    floats::<f64>();
}

#[test]
fn truth_values_have_the_bit_operators() {
    let gpu = gpu();
    let (both, [a, b]) = pairs(&gpu, &[0u32, 9]);
    let (a, b) = (a.convert::<bool>(), b.convert::<bool>());
    check(
        &gpu,
        &both,
        &[
            ("&", (&a & &b).convert(), |a, b| (a > 0 && b > 0).into()),
            ("|", (&a | !&b).convert(), |a, b| (a > 0 || b == 0).into()),
            ("^", (&a ^ &b ^ true).convert(), |a, b| (a == b).into()),
            ("equal", a.equal(&b).convert(), |a, b| (a == b).into()),
            ("select", a.select::<bool>(&b, false).convert(), |a, b| (a > 0 && b > 0).into()),
        ],
    );
}

#[test]
fn assigning_operators_sums_and_numbers_on_the_left_work() {
    let gpu = gpu();
    let x = Array::upload(&gpu, [2], &[2.0f32, 8.0]).unwrap();
    let mut y = 16.0f32 / &x;
    y += &x;
    y -= 1.0;
    y *= 3.0f32 - &x.expr();
    y /= 2.0;
    let none = std::iter::empty().sum();
    assert_eq!(
        run(&gpu, [y, Expr::arange(2), none].into_iter().sum::<Expr<'_, f32>>()).data,
        [4.5, -21.5]
    );
}

/// Converts one type to each in the list, six in a kernel.
macro_rules! convert_to_each {
    ($gpu:ident, $values:ident, $array:ident: $([$($to:ident),*])*) => {$(
        if true $(&& has::<$to>(&$gpu))* {
            $(let mut $to = Array::<$to>::zeros(&$gpu, [$values.len()]).unwrap();)*
            update(&$gpu.frame(), ($(&mut $to,)*), |_| ($($array.convert::<$to>(),)*)).unwrap();
            $(for (value, found) in $values.into_iter().zip($to.to_vec().unwrap()) {
                assert!(is_same(found, value as $to), "{value:?} as {} is not {found:?}", stringify!($to));
            })*
        }
    )*};
}

#[test]
#[allow(clippy::unnecessary_cast, clippy::excessive_precision)]
fn conversions_are_those_of_rust() {
    let gpu = gpu();
    let integers = [
        0,
        1,
        -1,
        127,
        200,
        -129,
        40000,
        16777217,
        3441226406,
        -(1 << 31),
        i64::MAX,
        i64::MIN + 1025,
    ];
    let floats = [
        0.9,
        -0.9,
        -1.5,
        255.5,
        256.0,
        -129.0,
        70000.1,
        2147483648.0,
        4e9,
        1e19,
        -1e30,
        f64::INFINITY,
        f64::NAN,
    ];
    macro_rules! from {
        ($source:ident: $($from:ty),*) => {$(
            if has::<$from>(&gpu) {
                let values = $source.map(|it| it as $from);
                let array = Array::upload(&gpu, [values.len()], &values).unwrap();
                convert_to_each!(gpu, values, array: [u32, i32, f32] [u8, i8, u16, i16] [u64, i64, f64]);
            }
        )*};
    }
    from!(integers: u8, i8, u16, i16, u32, i32, u64, i64);
    from!(floats: f32, f64);
}

#[test]
fn f16_and_complex_numbers_convert() {
    let gpu = gpu();
    let values = [0.1f32, -2049.0, 2051.0, 1e9, 0.0];
    let x = Array::upload(&gpu, [5], &values).unwrap();
    let z = x.complex(1.0);
    assert_eq!(
        run(&gpu, x.convert::<i32>().convert::<Complex<f32>>()).data,
        values.map(|it| it.trunc().into())
    );
    assert_eq!(
        run(&gpu, (&z - Complex::I).convert::<bool>().convert::<u32>()).data,
        [1, 1, 1, 1, 0]
    );
    if has::<f64>(&gpu) {
        assert_eq!(
            run(&gpu, z.convert::<Complex<f64>>()).data,
            values.map(|it| Complex::new(f64::from(it), 1.0))
        );
    }
    if has::<f16>(&gpu) {
        let (half, expected) = (x.convert::<f16>(), values.map(f16::from_f32));
        assert_eq!(run(&gpu, &half).data, expected);
        assert_eq!(run(&gpu, half.convert::<i32>()).data, expected.map(|it| it.to_f32() as i32));
        assert_eq!(
            run(&gpu, x.convert::<i32>().convert::<f16>()).data,
            values.map(|it| f16::from_f32(it.trunc()))
        );
    }
}

#[test]
fn every_tie_between_two_f16_rounds_to_the_even_one() {
    let gpu = gpu();
    if has::<f16>(&gpu) {
        let above =
            |bits: u16| if bits == 0x7bff { 65536.0 } else { f16::from_bits(bits + 1).to_f32() };
        let ties = (0..0x7c00).map(|bits| (f16::from_bits(bits).to_f32() + above(bits)) / 2.0);
        let values = Vec::from_iter(ties.flat_map(|it| [it, -it, it.next_up(), it.next_down()]));
        let x = Array::upload(&gpu, [values.len()], &values).unwrap();
        let found = run(&gpu, x.convert::<f16>().convert::<f32>()).data;
        for (value, found) in values.into_iter().zip(found) {
            assert_eq!(found.to_bits(), f16::from_f32(value).to_f32().to_bits(), "{value:e}");
        }
    }
}

#[test]
fn narrow_integers_that_load_as_vectors_widen_as_in_rust() {
    let gpu = gpu();
    macro_rules! each {
        ($($type:ty),*) => {$(
            if has::<$type>(&gpu) {
                let values = Vec::from_iter((0..256).map(|it| (it * 257 + 3) as $type));
                let x = Array::upload(&gpu, [256], &values).unwrap();
                let wide = x.convert::<u32>();
                let cases: [(_, _, fn(u32) -> u32); _] =
                    [("itself", wide.clone(), |it| it), ("%", &wide % 13, |it| it % 13), ("/", &wide / 13, |it| it / 13)];
                for (name, expr, reference) in cases {
                    for (&value, found) in values.iter().zip(run(&gpu, expr).data) {
                        assert_eq!(found, reference(value as u32), "{name} of {value}{}", stringify!($type));
                    }
                }
            }
        )*};
    }
    each!(u8, u16, i16, i8);
}
