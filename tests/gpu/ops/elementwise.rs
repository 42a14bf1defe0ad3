use std::cmp::{max_by, min_by};

use vkarena::{Context, Frame, Result, Slice, ops};

use super::sample::{Sample, edgy, many};
use super::{BINDING, assert_same, computes, cramped, each_number, if_device_has, lengths, native};
use crate::assert_fails;

type Binary<T> = fn(&Frame<'_>, &Slice<T>, &Slice<T>, &mut Slice<T>) -> Result<()>;
type InPlace<T> = fn(&Frame<'_>, &mut Slice<T>, &Slice<T>) -> Result<()>;
type Case<T> = (&'static str, Binary<T>, InPlace<T>, fn(T, T) -> T);

fn binary<T: Sample>(gpu: &Context) -> Result<()> {
    let cases: [Case<T>; 6] = [
        ("add", ops::add, ops::add_in_place, T::plus),
        ("subtract", ops::subtract, ops::subtract_in_place, T::minus),
        ("multiply", ops::multiply, ops::multiply_in_place, T::times),
        ("divide", ops::divide, ops::divide_in_place, T::over),
        ("minimum", ops::minimum, ops::minimum_in_place, |a, b| min_by(a, b, T::order)),
        ("maximum", ops::maximum, ops::maximum_in_place, |a, b| max_by(a, b, T::order)),
    ];
    for (name, run, run_in_place, reference) in cases {
        let draw = if T::IS_FLOAT && !name.ends_with("imum") { T::any } else { edgy };
        let (a, b) = (many(2053, 1, draw), many(2053, 2, draw));
        let expected: Vec<T> = a.iter().zip(&b).map(|(&a, &b)| reference(a, b)).collect();
        let frame = gpu.frame();
        let (mut a, b, mut out) = (frame.upload(&a)?, frame.upload(&b)?, frame.alloc(a.len())?);
        run(&frame, &a, &b, &mut out)?;
        let found = out.to_vec()?;
        // The two forms share their arithmetic, so the narrow types are enough.
        if size_of::<T>() == 4 {
            run_in_place(&frame, &mut a, &b)?;
            assert_same(&a.to_vec()?, &found, (name, "in place"));
        }
        if T::IS_FLOAT && name == "divide" {
            let close = |(a, b): (&T, &T)| (a.real() / b.real() - 1.0).abs() < 4e-7;
            assert!(found.iter().zip(&expected).all(close));
        } else {
            assert_same(&found, &expected, name);
        }
    }
    Ok(())
}

#[test]
fn binary_operations_and_their_in_place_forms_match_the_cpu() -> Result<()> {
    each_number!(binary(native()))
}

fn with_scalars<T: Sample>(gpu: &Context) -> Result<()> {
    let (x, y, a) = (many(1031, 3, T::any), many(1031, 4, T::any), T::of(3.3));
    let frame = gpu.frame();
    let (mut xs, mut ys, mut out) = (frame.upload(&x)?, frame.upload(&y)?, frame.alloc(x.len())?);
    ops::axpy(&frame, a, &xs, &mut ys)?;
    let expected: Vec<T> = x.iter().zip(y).map(|(&x, y)| a.times(x).plus(y)).collect();
    assert_same(&ys.to_vec()?, &expected, "axpy");

    ops::scale(&frame, a, &xs, &mut out)?;
    ops::scale_in_place(&frame, a, &mut xs)?;
    let expected: Vec<T> = x.iter().map(|&x| a.times(x)).collect();
    assert_same(&out.to_vec()?, &expected, "scale");
    assert_same(&xs.to_vec()?, &expected, "scale in place");

    ops::iota(&frame, x[0], x[1], &mut out)?;
    let expected: Vec<T> = (0..1031).map(|i| x[0].plus(x[1].times(T::of(i.into())))).collect();
    assert_same(&out.to_vec()?, &expected, "iota");
    Ok(())
}

#[test]
fn axpy_scale_and_iota_match_the_cpu_bit_for_bit() -> Result<()> {
    each_number!(with_scalars(native()))
}

#[test]
fn any_length_at_any_offset_works_and_spares_its_neighbours() -> Result<()> {
    for gpu in [native(), cramped()] {
        for (i, len) in lengths(&[1024, 7 * 1024, BINDING]).into_iter().enumerate() {
            let (from, to) = (i % 3, i % 5);
            let (x, mut y) = (many(len + 8, 5, u32::any), many(len + 8, 6, u32::any));
            let (xs, mut ys) = (gpu.upload(&x)?, gpu.upload(&y)?);
            let (frame, mut part) = (gpu.frame(), ys.view_mut(to..to + len)?);
            ops::iota(&frame, 5, 1, &mut part)?;
            ops::axpy(&frame, 3, &*xs.view(from..from + len)?, &mut part)?;
            (0..len).for_each(|i| y[to + i] = x[from + i].times(3).plus(5 + i as u32));
            assert_same(&ys.to_vec()?, &y, (from, to));
        }
    }
    Ok(())
}

#[test]
fn minimum_and_maximum_give_nan_if_either_side_is() -> Result<()> {
    let frame = native().frame();
    let a = frame.upload(&[f32::NAN, 1.0, -f32::NAN, f32::INFINITY])?;
    let b = frame.upload(&[1.0, f32::NAN, f32::NEG_INFINITY, -f32::NAN])?;
    let mut out = frame.alloc(4)?;
    for run in [ops::minimum, ops::maximum] {
        run(&frame, &a, &b, &mut out)?;
        assert!(out.to_vec()?.iter().all(|x| x.is_nan()));
    }
    Ok(())
}

#[test]
fn convert_is_rusts_as_between_every_pair_of_types() -> Result<()> {
    let frame = native().frame();
    let powers = [31, 32, 63, 64].map(|e| 2f64.powi(e));
    let hard = powers.into_iter().flat_map(|x| [x, -x, x - 1.0, x - 0.5, x * 0.999_999_9]);
    let hard: Vec<f64> = hard.chain([-0.9, 0.9, -1.0, f64::NAN]).collect();
    macro_rules! check {
        ($($from:ty),*) => {$( check!($from => u32, i32, f32, u64, i64, f64); )*};
        ($from:ty => $($to:ty),*) => {
            let mut x = many(1100, 7, edgy::<$from>);
            x.extend(hard.iter().map(|&x| <$from>::of(x)));
            let xs = frame.upload(&x)?;
            $(
                let mut out = frame.alloc::<$to>(x.len())?;
                let checked = ops::convert(&frame, &xs, &mut out).and_then(|()| {
                    for (found, &x) in out.to_vec()?.into_iter().zip(&x) {
                        let both_nan = found.real().is_nan() && x.real().is_nan();
                        assert!(found == x as $to || both_nan, "{x:?} as {} gave {found:?}", stringify!($to));
                    }
                    Ok(())
                });
                if_device_has(computes::<$from>() && computes::<$to>(), checked)?;
            )*
        };
    }
    check!(u32, i32, f32, u64, i64, f64);
    Ok(())
}

#[test]
fn an_integer_becomes_the_nearest_float_in_one_rounding() -> Result<()> {
    fn check<T: Sample>(x: &[T], nearest: fn(T) -> f32) -> Result<()> {
        let frame = native().frame();
        let mut out = frame.alloc(x.len())?;
        let checked = ops::convert(&frame, &*frame.upload(x)?, &mut out).and_then(|()| {
            assert_same(&out.to_vec()?, &x.iter().copied().map(nearest).collect::<Vec<_>>(), "f32");
            Ok(())
        });
        if_device_has(computes::<T>(), checked)
    }
    // Halfway between two floats, and just to either side, where rounding twice goes wrong.
    let around_ties = |bits: u32| {
        let ties = (25..=bits).flat_map(|top| [1, 3].map(|odd| ((1u64 << 24) + odd) << (top - 25)));
        ties.flat_map(|tie| [tie - 1, tie, tie + 1])
    };
    let narrow: Vec<_> = around_ties(32).map(|x| x as u32).chain([3_441_226_406]).collect();
    check(&narrow, |x| x as f32)?;
    check(&around_ties(31).map(|x| -(x as i32)).collect::<Vec<_>>(), |x| x as f32)?;
    check(&around_ties(64).collect::<Vec<_>>(), |x| x as f32)?;
    check(&around_ties(63).map(|x| -(x as i64)).collect::<Vec<_>>(), |x| x as f32)
}

#[test]
fn convert_goes_in_parts_sized_for_its_wider_side() -> Result<()> {
    let (frame, x) = (cramped().frame(), many(BINDING / 3, 8, i32::any));
    let mut out = frame.alloc::<i64>(x.len())?;
    let checked = ops::convert(&frame, &*frame.upload(&x)?, &mut out).and_then(|()| {
        assert_same(&out.to_vec()?, &x.into_iter().map(i64::from).collect::<Vec<_>>(), "convert");
        Ok(())
    });
    if_device_has(computes::<i64>(), checked)
}

#[test]
fn lengths_that_differ_are_refused_and_change_nothing() -> Result<()> {
    let frame = native().frame();
    let (a, mut out) = (frame.upload(&[1, 2, 3])?, frame.upload(&[7, 8])?);
    assert_fails!(ops::add(&frame, &a, &a, &mut out), InvalidArgument, "`add`", "2", "3");
    assert_fails!(ops::axpy(&frame, 2, &a, &mut out), InvalidArgument, "`axpy`");
    assert_fails!(ops::convert(&frame, &a, &mut out), InvalidArgument, "`convert`");
    assert_fails!(ops::dot(&frame, &a, &out), InvalidArgument, "`dot`");
    assert_fails!(ops::inclusive_scan(&frame, &a, &mut out), InvalidArgument, "`inclusive_scan`");
    assert_fails!(
        ops::sort_pairs(&frame, &mut out, &mut *frame.zeros::<u8>(3)?),
        InvalidArgument,
        "`sort_pairs`"
    );
    assert_eq!(out.to_vec()?, [7, 8]);
    Ok(())
}

#[test]
fn a_wide_type_is_refused_only_where_the_device_lacks_what_it_needs() -> Result<()> {
    let gpu = crate::support::gpu_with(|builder, quirks| {
        quirks.features = Some(|features| features.f64 = false);
        builder
    });
    let frame = gpu.frame();
    assert_fails!(
        ops::scale_in_place(&frame, 2.0, &mut *frame.upload(&[1f64])?),
        Unsupported,
        "`scale_in_place` at",
        "needs 64-bit"
    );
    let mut integers = frame.upload(&[1u64 << 40])?;
    let doubled = ops::scale_in_place(&frame, 2, &mut integers).and_then(|()| integers.item());
    if_device_has(computes::<u64>(), doubled.map(|doubled| assert_eq!(doubled, 1 << 41)))
}
