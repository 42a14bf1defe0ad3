//! Very large expressions, and arrays past the largest binding.

use vkarena_array::prelude::*;

use crate::cpu::{Cpu, locate, wrapping_sum};
use crate::{assert_fails, cost, gpu, gpu_with, run};

/// Runs a test on a stack that a recursion over its graph would overflow.
fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(512 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn an_expression_of_ten_thousand_nodes_runs_in_several_kernels() {
    on_a_small_stack(|| {
        let gpu = gpu();
        let a = Array::upload(&gpu, [3], &[1u32, 2, 3]).unwrap();
        let chain = (0..3400).fold(a.expr(), |it, i| it * &a + i);
        let expected =
            [1, 2, 3].map(|a: u32| (0..3400).fold(a, |it, i| it.wrapping_mul(a).wrapping_add(i)));
        assert_eq!(run(&gpu, &chain).data, expected);
        assert!((2..40).contains(&cost(&gpu, chain).0));
    });
}

#[test]
fn a_chain_of_a_million_nodes_is_dropped_in_a_loop() {
    on_a_small_stack(|| {
        let chain = (0..1_000_000).fold(Expr::from(1), |it, _| -it);
        assert_eq!(chain.shape().unwrap(), [0; 0]);
    });
}

#[test]
fn a_shared_part_that_doubles_sixty_times_is_computed_once() {
    let gpu = gpu();
    let x = Cpu::random(&[21], 1);
    let a = x.upload(&gpu);
    let doubled = (0..60).fold(a.expr(), |it, _| &it * &it + 1);
    assert_eq!(
        run(&gpu, &doubled),
        x.map(|x| (0..60).fold(x, |it, _| it.wrapping_mul(it).wrapping_add(1)))
    );
    assert_eq!(cost(&gpu, doubled), (1, 0));

    // Through views each turn doubles the places too, so this one has to be cut.
    let spread =
        (0..60).fold(a.expr(), |it, _| it.shift(0, 1, Edge::Wrap) + it.shift(0, -1, Edge::Clamp));
    let turn = |it: Cpu<i32>, _| {
        it.shift(0, 1, Edge::Wrap).zip(&it.shift(0, -1, Edge::Clamp), i32::wrapping_add)
    };
    assert_eq!(run(&gpu, spread), (0..60).fold(x, turn));
}

#[test]
fn a_long_chain_of_views_is_cut() {
    on_a_small_stack(|| {
        let (gpu, x) = (gpu(), Cpu::random(&[7], 2));
        let a = x.upload(&gpu);
        let chain = (0..1000)
            .fold(a.expr(), |it, _| it.step_axis(0, -1).step_axis(0, -1).shift(0, 1, Edge::Wrap));
        assert_eq!(run(&gpu, chain), x.shift(0, 1000, Edge::Wrap));
    });
}

#[test]
fn more_arrays_than_a_kernel_can_bind_are_summed_and_joined() {
    let gpu = gpu();
    let arrays: Vec<_> = (0..100).map(|i| Array::upload(&gpu, [1], &[i]).unwrap()).collect();
    assert_eq!(run(&gpu, arrays.iter().map(Array::expr).sum::<Expr<'_, i32>>()).data, [4950]);
    assert_eq!(
        run(&gpu, Expr::concatenate(0, arrays.iter().map(Array::expr))).data,
        Vec::from_iter(0..100)
    );
}

#[test]
fn work_past_the_largest_binding_goes_in_pieces() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.binding_bytes = 32 << 10);
        builder
    });
    let x = Cpu::random(&[200, 100], 3);
    let mut a = x.upload(&gpu);
    assert_eq!(run(&gpu, a.t()), x.permute(&[1, 0]));
    assert_eq!(
        run(&gpu, &a - a.shift(0, 1, Edge::Wrap)),
        x.zip(&x.shift(0, 1, Edge::Wrap), |a, b| a - b)
    );
    assert_eq!(run(&gpu, a.argmax()).data, [locate(&x.data, true)]);
    assert_eq!(run(&gpu, a.reshape([20_000]).cumsum_axis(0)), x.flat().cumsum(0, |a, b| a + b));
    a.update(&gpu.frame(), |a| &a * a.sum_axis(1).insert_axis(1)).unwrap();
    assert_eq!(Cpu::of(&a), x.zip(&x.reduce(1, wrapping_sum).insert_axis(1), |a, b| a * b));
    assert_eq!(gpu.activity().realigned, 0);

    let anywhere = a.take_axis(0, Expr::arange(3));
    assert_fails!(anywhere.eval(&gpu.frame()), TooLarge, "sizes.rs", "32768 bytes");
}

#[test]
fn indices_past_32_bits_work_where_no_array_is_that_large() {
    let gpu = gpu();
    let far = Expr::<u32>::arange(1 << 32).shift(0, -2, Edge::Clamp).slice_axis(0, (1 << 32) - 5..);
    assert_eq!(run(&gpu, far).data, [2, 1, 0, 0, 0].map(|it| u32::MAX - it));
    let table = Expr::<u32>::arange(1 << 20).insert_axis(1) ^ Expr::arange(1 << 20);
    let part = table.reshape([1 << 40]).slice_axis(0, (7 << 36) - 2..(7 << 36) + 2);
    let expected = ((7u64 << 36) - 2..(7 << 36) + 2).map(|i| (i >> 20 ^ i & 0xfffff) as u32);
    assert_eq!(run(&gpu, part).data, Vec::from_iter(expected));
}
