use vkarena::{Context, Result, ops};

use super::sample::{Sample, many, noise};
use super::{BINDING, assert_same, cramped, each_number, native};
use crate::assert_fails;

fn matvec<T: Sample>(gpu: &Context, shapes: &[[usize; 2]]) -> Result<()> {
    for &[rows, columns] in shapes {
        let (matrix, x) = (many(rows * columns + 1, 1, T::exact), many(columns, 2, T::exact));
        let row = |row: usize| {
            let products = x.iter().zip(&matrix[1 + row * columns..]).map(|(&x, &m)| m.times(x));
            products.fold(T::zeroed(), T::plus)
        };
        let frame = gpu.frame();
        let mut y = frame.upload(&noise::<T>(rows, 3))?;
        ops::matvec(&frame, &*frame.upload(&matrix)?.into_view(1..)?, &*frame.upload(&x)?, &mut y)?;
        assert_eq!(y.to_vec()?, (0..rows).map(row).collect::<Vec<_>>(), "{rows} × {columns}");
    }
    Ok(())
}

#[test]
fn matvec_matches_the_cpu_for_tall_wide_and_empty_matrices() -> Result<()> {
    let shapes =
        [[0, 0], [0, 5], [5, 0], [1, 1], [1009, 3], [67, 9], [33, 257], [2, 16384], [3, 16385]];
    each_number!(matvec(native(), &shapes))?;
    matvec::<i32>(cramped(), &[[501, 301], [3, BINDING / 4]])
}

fn transpose<T: Sample>(gpu: &Context) -> Result<()> {
    for [rows, columns] in
        [[0, 0], [0, 3], [1, 9], [2, 2], [32, 32], [31, 33], [2, 1009], [131, 97]]
    {
        let (x, frame) = (noise::<T>(rows * columns, 4), gpu.frame());
        let mut out = frame.alloc(x.len())?;
        ops::transpose(&frame, &*frame.upload(&x)?, [rows, columns], &mut out)?;
        let expected: Vec<T> = (0..x.len()).map(|i| x[i % rows * columns + i / rows]).collect();
        assert_same(&out.to_vec()?, &expected, [rows, columns]);
    }
    Ok(())
}

#[test]
fn transpose_matches_the_cpu() -> Result<()> {
    transpose::<f32>(native())?;
    transpose::<u64>(cramped())
}

#[test]
fn a_shape_that_does_not_fit_is_refused() -> Result<()> {
    let frame = native().frame();
    let (six, two, mut out) = (frame.zeros::<f32>(6)?, frame.zeros(2)?, frame.zeros(6)?);
    assert_fails!(
        ops::matvec(&frame, &six, &two, &mut out),
        InvalidArgument,
        "6 rows × 2 columns",
        "got 6"
    );
    assert_fails!(
        ops::transpose(&frame, &six, [usize::MAX, 2], &mut out),
        InvalidArgument,
        "`transpose`"
    );
    assert_fails!(ops::transpose(&frame, &two, [1, 2], &mut out), InvalidArgument, "2 and 6");
    Ok(())
}
