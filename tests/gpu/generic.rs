//! Kernels that are compiled for a list of types, run from generic code.

use std::marker::PhantomData;

use vkarena::half::f16;
use vkarena::{Context, Padded, Result, bytemuck, ops};

use crate::shaders::generic::real::{self, Axpby, Spmv, layouts, precision};
use crate::shaders::{Lane, Real, generic};
use crate::{assert_fails, support};

/// Runs a generic test for `f32`, and for `f64` if the device has it.
macro_rules! for_each_real {
    ($test:ident) => {{
        let gpu = support::gpu();
        support::if_supported(&gpu, gpu.device().features.f64, $test::<f64>(&gpu));
        $test::<f32>(&gpu)
    }};
}

/// Solves a tridiagonal system by conjugate gradients, to within a few roundings of `T`.
fn solve<T: Real>(gpu: &Context) -> Result<()> {
    const N: u32 = 100;
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in 0..N {
        for column in row.saturating_sub(1)..N.min(row + 2) {
            columns.push(column);
            values.push(T::from_f64(if column == row { 4.0 } else { -1.0 }));
        }
        starts.push(columns.len() as u32);
    }
    let known: Vec<_> = (0..N).map(|i| f64::from(i).sin()).collect();
    let at = |i: usize| known.get(i).copied().unwrap_or(0.0);
    let b = (0..N as usize).map(|i| T::from_f64(4.0 * at(i) - at(i + 1) - at(i.wrapping_sub(1))));
    let b: Vec<_> = b.collect();

    let frame = gpu.frame();
    let (starts, columns) = (&frame.upload(&starts)?, &frame.upload(&columns)?);
    let values = &frame.upload(&values)?;
    let (mut x, mut ap) = (frame.zeros(b.len())?, frame.alloc(b.len())?);
    let (mut r, mut p) = (frame.upload(&b)?, frame.upload(&b)?);
    let (one, tolerance) = (T::from_f64(1.0), if size_of::<T>() == 8 { 1e-14 } else { 1e-6 });
    let mut rr = ops::dot(&frame, &r, &r)?.item()?;
    for _ in 0..N {
        frame.run(N, Spmv { starts, columns, values, x: &p, y: &mut ap, rows: N })?;
        let alpha = rr / ops::dot(&frame, &p, &ap)?.item()?;
        frame.run(N, Axpby { x: &p, y: &mut x, n: N, a: alpha, b: one })?;
        frame.run(N, Axpby { x: &ap, y: &mut r, n: N, a: -alpha, b: one })?;
        if ops::norm(&frame, &r)?.item()?.to_f64() < tolerance {
            break;
        }
        let previous = std::mem::replace(&mut rr, ops::dot(&frame, &r, &r)?.item()?);
        frame.run(N, Axpby { x: &r, y: &mut p, n: N, a: one, b: rr / previous })?;
    }
    for (x, known) in x.to_vec()?.into_iter().zip(known) {
        assert!((x.to_f64() - known).abs() < 4.0 * tolerance, "{x} is not {known}");
    }
    Ok(())
}

#[test]
fn one_bound_serves_a_whole_solver() -> Result<()> {
    for_each_real!(solve)
}

fn check_layouts<T: Real>(gpu: &Context) -> Result<()> {
    let (frame, t) = (gpu.frame(), T::from_f64);
    let (mut bodies, mut points) = (frame.zeros(2)?, frame.zeros(2)?);
    let (mut bits, mut list) = (frame.zeros::<layouts::Bits<T>>(1)?, frame.zeros(4)?);
    let kernel = real::Layouts {
        bodies: &mut bodies,
        points: &mut points,
        bits: &mut bits,
        list: &mut list,
        table: layouts::Table::new(10, [t(100.0), t(0.5)].map(layouts::PaddedT::new)),
        negate: true,
        first: layouts::Body::new(5, t(4.0), [t(1.0), t(2.0)]),
    };
    assert_eq!(layouts::Constants::<T>::default().gain, t(2.0));
    frame.run(1, kernel.specialize(layouts::Constants { gain: t(3.0) }))?;

    let mass = t(3.0 * -4.0 + 0.5);
    assert_eq!(
        bodies.to_vec()?,
        [Default::default(), layouts::Body::new(15, mass, [t(2.0), t(1.0)])]
    );
    assert_eq!(points.to_vec()?[1], Padded::new([t(1.0), t(2.0), mass]));
    assert_eq!(bytemuck::bytes_of(&bits.item()?), bytemuck::bytes_of(&mass));
    let list = list.to_vec()?;
    let items = &bytemuck::cast_slice::<u32, u8>(&list)[layouts::list_array_offset::<T>()..];
    assert_eq!((list[0], &items[..size_of::<T>()]), (1, bytemuck::bytes_of(&mass)));

    // The struct is one type in both kernels.
    let indices = frame.upload(&[1, 0, 1])?;
    let total = ops::reduce!(&frame, [&indices], real::Weigh::<T> { bodies: &bodies })?;
    assert_eq!(total.item()?, mass + mass);
    Ok(())
}

#[test]
fn structs_blocks_and_constants_have_the_layout_of_each_type() -> Result<()> {
    for_each_real!(check_layouts)
}

fn check_precision<T: Real>(gpu: &Context) -> Result<()> {
    let bytes = size_of::<T>() as u32;
    assert_eq!(precision::Constants::<T>::default().bytes, bytes);
    gpu.prepare::<real::Precision<'_, T>>(Default::default())?;
    let mut y = gpu.upload(&[0])?;
    gpu.frame().run(1, real::Precision::<T> { y: &mut y, element_type: PhantomData })?;
    assert_eq!(y.item()?, bytes + 1);
    gpu.frame().run(1, real::Plain { y: &mut y })?;
    assert_eq!(y.item()?, 7);
    Ok(())
}

#[test]
fn a_kernel_is_generic_if_its_code_depends_on_the_type() -> Result<()> {
    for_each_real!(check_precision)
}

#[test]
fn narrow_wide_and_vector_types_need_no_extension_in_the_shader() -> Result<()> {
    fn double<T: Lane>(gpu: &Context, from: T, to: T) -> Result<()> {
        let mut y = gpu.upload(&[from; 4])?;
        gpu.frame().run(4, generic::Double { y: &mut y })?;
        assert_eq!(y.to_vec()?, [to; 4]);
        Ok(())
    }
    let gpu = support::gpu();
    let results = [
        ("u8", double(&gpu, 200u8, 144)),
        ("i16", double(&gpu, -300i16, -600)),
        ("f16", double(&gpu, f16::from_f32(1.5), f16::from_f32(3.0))),
        ("i64", double(&gpu, 1i64 << 40, 1 << 41)),
    ];
    for (name, result) in results.into_iter().filter(|(_, result)| result.is_err()) {
        assert_fails!(result, Unsupported, format!("Double<{name}>"), gpu.device().name);
    }
    double(&gpu, 21u32, 42)?;
    double(&gpu, [1.0f32, -2.0], [2.0, -4.0])?;

    let mut y = gpu.upload(&[1.0; 4])?;
    gpu.frame().run(4, generic::Single::<f32> { y: &mut y })?;
    assert_eq!(y.to_vec()?, [2.0; 4]);
    Ok(())
}

#[test]
fn a_variant_named_by_a_path_also_has_the_joined_name() -> Result<()> {
    let gpu = support::gpu();
    let mut y = gpu.zeros(1)?;
    let kernel: generic::sized::By8<'_> = generic::GenericSizedBy8 { y: &mut y };
    gpu.frame().run(1, kernel)?;
    assert_eq!(y.item()?, 8);
    Ok(())
}

#[test]
fn an_error_about_a_reduction_names_its_input_as_the_macro_does() -> Result<()> {
    let (gpu, other) = (support::gpu(), support::gpu());
    let (frame, foreign, bodies) = (gpu.frame(), other.zeros(1)?, gpu.zeros(1)?);
    let result = ops::reduce!(&frame, [&foreign], real::Weigh::<f32> { bodies: &bodies });
    assert!(!result.unwrap_err().to_string().contains("vka_"));
    Ok(())
}
