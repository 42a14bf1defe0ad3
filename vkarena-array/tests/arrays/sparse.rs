//! Sparse products, with small integers whose sums are exact in every type.

use std::ops::{Add, Mul};

use vkarena::Context;
use vkarena::half::f16;
use vkarena_array::Element;
use vkarena_array::prelude::*;

use crate::cpu::Cpu;
use crate::{assert_fails, cost, gpu, gpu_with, has, poor_gpu, run};

const COLUMNS: usize = 53;

/// Rows of given lengths, whose columns are in no order and repeat.
struct Matrix<T> {
    width: usize,
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<T>,
}

impl<T: Element + Add<Output = T> + Mul<Output = T>> Matrix<T> {
    fn new(lengths: impl IntoIterator<Item = u32>, to: fn(i32) -> T) -> Self {
        let (mut rng, mut starts) = (fastrand::Rng::with_seed(1), vec![0]);
        lengths.into_iter().for_each(|len| starts.push(starts[starts.len() - 1] + len));
        let entries = 0..starts[starts.len() - 1];
        let columns = entries.clone().map(|_| rng.u32(..COLUMNS as u32)).collect();
        Self {
            width: COLUMNS,
            starts,
            columns,
            values: entries.map(|_| to(rng.i32(-3..=3))).collect(),
        }
    }

    fn upload(&self, gpu: &Context) -> Csr<T> {
        let shape = [self.starts.len() - 1, self.width];
        Csr::upload(gpu, shape, &self.starts, &self.columns, &self.values).unwrap()
    }

    fn times(&self, x: &Cpu<T>) -> Cpu<T> {
        let width: usize = x.shape[1..].iter().product();
        Cpu::from_fn(&[&[self.starts.len() - 1], &x.shape[1..]].concat(), |index| {
            let entries = self.starts[index[0]] as usize..self.starts[index[0] + 1] as usize;
            let column = index.get(1).unwrap_or(&0);
            let term =
                |i: usize| self.values[i] * x.data[self.columns[i] as usize * width + column];
            entries.map(term).fold(T::zeroed(), T::add)
        })
    }

    #[track_caller]
    fn check(&self, gpu: &Context, shape: &[usize], to: fn(i32) -> T) {
        let x = Cpu::random(shape, 2).map(|it| to(it % 4));
        assert_eq!(run(gpu, self.upload(gpu).matmul(&x.upload(gpu))), self.times(&x));
    }
}

#[test]
fn rows_of_any_lengths_multiply_vectors_and_matrices() {
    let edges = [0, 1, 31, 32, 33, 0, 900, 64, 1023, 1024, 1025, 2048, 5, 5000, 0];
    let power_law = (1..300).map(|i| 2000 / i);
    let lengths = edges.into_iter().chain([0; 2100]).chain(power_law).chain([1; 1100]);
    let matrix = Matrix::new(lengths, |it| it as f32);
    for gpu in [gpu, poor_gpu] {
        let gpu = gpu();
        for shape in [&[COLUMNS][..], &[COLUMNS, 3], &[COLUMNS, 5], &[COLUMNS, 0]] {
            matrix.check(&gpu, shape, |it| it as f32);
        }
    }
}

#[test]
fn columns_may_be_any_distance_apart_and_no_access_is_out_of_bounds() {
    let gpu = gpu_with(|builder, _| builder.check_access(true));
    // The first block has no entries, and the second has only the row of 1,024.
    let lengths = [0; 1024].into_iter().chain([1024, 3, 0, 1500, 2]);
    let mut matrix = Matrix::new(lengths, |it| it);
    matrix.width = 70_000;
    matrix.columns.iter_mut().for_each(|column| *column += 1000);
    for (distance, is_banded) in [(65_535, true), (65_536, false)] {
        matrix.columns[..2].copy_from_slice(&[900 + distance, 900]);
        assert_eq!(layout(&gpu, &matrix.upload(&gpu)).contains("is_banded: true"), is_banded);
        matrix.check(&gpu, &[matrix.width], |it| it);
        matrix.check(&gpu, &[matrix.width, 4], |it| it);
    }
}

/// Rows of 5 entries with a few shorter ones between them.
fn even_rows(rows: u32) -> impl Iterator<Item = u32> {
    (0..rows).map(|row| if row % 9 == 4 { row % 5 } else { 5 })
}

fn layout<T: Element>(gpu: &Context, a: &Csr<T>) -> String {
    a.matmul(&Array::zeros(gpu, [a.shape()[1]]).unwrap()).explain(gpu).unwrap()
}

#[test]
fn short_rows_of_about_one_length_are_padded_and_others_are_not() {
    for gpu in [gpu, poor_gpu] {
        let gpu = gpu();
        for (lengths, is_padded) in [
            (even_rows(1001).collect(), true),
            (vec![32; 3], true),
            (vec![33; 3], false),
            (vec![3, 3, 2], true),
            (vec![3, 2, 2], false),
        ] {
            let matrix = Matrix::new(lengths, |it| it as f32);
            assert_eq!(layout(&gpu, &matrix.upload(&gpu)).contains("Ellpack"), is_padded);
            for shape in [&[COLUMNS][..], &[COLUMNS, 7]] {
                matrix.check(&gpu, shape, |it| it as f32);
            }
        }
    }
}

#[test]
fn a_padded_rows_columns_may_be_any_distance_from_it_and_no_access_is_out_of_bounds() {
    let gpu = gpu_with(|builder, _| builder.check_access(true));
    let mut matrix = Matrix::new((0..40_001).map(|row| u32::from(row != 7)), |it| it);
    (matrix.width, matrix.columns) = (80_000, (0..40_000).collect());
    for (distance, is_banded) in [(32_767, true), (32_768, false)] {
        for (first, last) in [(distance, 40_000), (0, 40_000 - distance)] {
            (matrix.columns[0], matrix.columns[39_999]) = (first, last);
            let layout = layout(&gpu, &matrix.upload(&gpu));
            assert!(layout.contains("Ellpack"), "{layout}");
            assert_eq!(layout.contains("is_banded: true"), is_banded);
            matrix.check(&gpu, &[matrix.width], |it| it);
        }
    }
}

#[test]
fn padding_takes_no_part_of_an_infinite_element() {
    let gpu = gpu();
    let starts = [0, 3, 5, 8];
    let a = Csr::upload(&gpu, [3, 3], &starts, &[0, 1, 1, 2, 2, 2, 2, 2], &[1.0; 8]).unwrap();
    let x = Array::upload(&gpu, [3], &[f32::INFINITY, f32::INFINITY, 1.0]).unwrap();
    assert!(layout(&gpu, &a).contains("Ellpack"));
    assert_eq!(run(&gpu, a.matmul(&x)).data, [f32::INFINITY, 2.0, 3.0]);
    assert_eq!(format!("{a:?}"), "Csr<f32> { shape: [3, 3], entries: 8 }");
}

#[test]
fn a_row_of_a_million_entries_is_shared_among_groups_in_three_passes() {
    let (gpu, matrix) = (gpu(), Matrix::new([2, (1 << 20) + 1, 3], |it| it as f32));
    matrix.check(&gpu, &[COLUMNS], |it| it as f32);
    let x = Array::zeros(&gpu, [COLUMNS]).unwrap();
    assert_eq!(cost(&gpu, matrix.upload(&gpu).matmul(&x)).0, 3);
}

#[test]
fn every_kind_of_element_multiplies() {
    fn one<T: Element + Add<Output = T> + Mul<Output = T>>(gpu: &Context, to: fn(i32) -> T) {
        if has::<T>(gpu) {
            let long = if size_of::<T>() < 4 { 9 } else { 1100 };
            Matrix::new([3, 0, long, 7], to).check(gpu, &[COLUMNS], to);
            Matrix::new(even_rows(20), to).check(gpu, &[COLUMNS], to);
        }
    }
    let gpu = gpu();
    one(&gpu, |it| it as i8);
    one(&gpu, |it| it);
    one(&gpu, |it| i64::from(it) << 20);
    one(&gpu, |it| f16::from_f32(it as f32));
    one(&gpu, |it| f64::from(it * 100_001));
    one(&gpu, |it| Complex::new(it as f32, (it * it) as f32));
    one(&gpu, |it| Complex::new(f64::from(it * it), f64::from(it)));
}

#[test]
fn a_matrix_without_entries_gives_zeros() {
    let gpu = gpu();
    Matrix::new([0; 4], |it| it).check(&gpu, &[COLUMNS, 2], |it| it);
    Matrix::new([], |it| it).check(&gpu, &[COLUMNS], |it| it);
}

#[test]
fn a_product_reads_views_in_place_and_records_an_update() {
    let gpu = gpu();
    for length in [4, 40] {
        let matrix = Matrix::new([length; COLUMNS], |it| it);
        let (sparse, x) = (matrix.upload(&gpu), Cpu::random(&[2, COLUMNS], 3));
        let product = matrix.times(&x.permute(&[1, 0]).step(0, -1));
        let a = x.upload(&gpu);
        assert_eq!(run(&gpu, sparse.matmul(a.t().step_axis(0, -1))), product);
        assert_eq!(cost(&gpu, sparse.matmul(a.t().step_axis(0, -1))), (1, 0));

        let mut b = product.upload(&gpu);
        gpu.record(|frame| b.update(frame, |b| sparse.matmul(b))).unwrap().replay(2).unwrap();
        assert_eq!(Cpu::of(&b), matrix.times(&matrix.times(&product)));
    }
}

#[test]
fn a_malformed_structure_is_refused_by_its_row() {
    let gpu = gpu();
    for (starts, columns, words) in [
        (&[0, 1, 3][..], &[0, 1, 2][..], "3 rows need 4 row starts"),
        (&[0, 1, 2, 3], &[0, 1], "2 columns for 3 values"),
        (&[1, 1, 2, 3], &[0, 1, 2], "row 0 starts at entry 1"),
        (&[0, 2, 1, 3], &[0, 1, 2], "row 1 ends at entry 1, before"),
        (&[0, 1, 4, 4], &[0, 1, 2], "row 1 ends at entry 4"),
        (&[0, 1, 2, 2], &[0, 1, 2], "row 2, ends at entry 2 of 3"),
        (&[0, 1, 2, 3], &[0, 1, 4], "row 2 has the column 4"),
    ] {
        let refused = Csr::upload(&gpu, [3, 4], starts, columns, &[1; 3]);
        assert_fails!(refused, InvalidArgument, "sparse.rs", words);
    }
    let a = Csr::upload(&gpu, [1, 4], &[0, 1], &[3], &[1]).unwrap();
    assert_eq!(a.shape(), [1, 4]);
    for shape in [&[][..], &[3], &[4, 1, 1]] {
        let (product, given) = (a.matmul(Expr::full(shape, 1)), format!("{shape:?}"));
        assert_fails!(product.shape(), InvalidArgument, "sparse.rs", "[1, 4]", given);
    }
}

#[test]
fn a_matrix_past_the_largest_binding_is_refused() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.binding_bytes = 32 << 10);
        builder
    });
    let refused = Csr::upload(&gpu, [1, 1], &[0, 9000], &[0; 9000], &[1; 9000]);
    assert_fails!(refused, TooLarge, "32768", "bands of rows");
}
