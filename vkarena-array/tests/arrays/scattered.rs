//! Random views for the routines that read their inputs in place.

use fastrand::Rng;
use vkarena::Context;
use vkarena_array::Element;
use vkarena_array::prelude::*;

use crate::cpu::Cpu;
use crate::gpu_with;
use crate::support::Gpu;

/// A device on which small arrays go in pieces and on folded grids, and a stray access is an error.
pub fn strict_gpu() -> Gpu {
    gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| {
            (limits.binding_bytes, limits.binding_alignment) = (32 << 10, 256);
            (limits.group_invocations, limits.groups) = (16, [7, 5000, 1]);
        });
        builder.check_access(true)
    })
}

/// The same shape, with a few axes of length one that are to be broadcast.
pub fn thinned(shape: &[usize], rng: &mut Rng) -> Vec<usize> {
    shape.iter().map(|&len| if rng.u8(..8) == 0 { 1 } else { len }).collect()
}

/// Values that lie in a larger array, with their axes in any order, reversed, and with gaps.
pub struct Scattered<T> {
    array: Array<T>,
    /// For each axis: its place in the array, its start, its span and its step.
    axes: Vec<(usize, usize, usize, isize)>,
}

impl<T: Element> Scattered<T> {
    /// All other elements of the array are `filler`.
    pub fn new(gpu: &Context, values: &Cpu<T>, filler: T, rng: &mut Rng) -> Self {
        let mut places: Vec<_> = (0..values.shape.len()).collect();
        if rng.bool() {
            rng.shuffle(&mut places);
        }
        let (mut shape, mut axes) = (values.shape.clone(), Vec::new());
        for (&len, place) in values.shape.iter().zip(places) {
            let (start, step) =
                ([0, 0, 0, 1, 8][rng.usize(..5)], [1, 1, 1, 1, -1, -2][rng.usize(..6)]);
            let start = if len < 8 { start % 8 } else { start };
            let span = (len - 1) * isize::unsigned_abs(step) + 1;
            shape[place] =
                (start + span).next_multiple_of(if len > 4 && rng.bool() { 8 } else { 1 });
            axes.push((place, start, span, step));
        }
        let mut all = Cpu { data: vec![filler; shape.iter().product()], shape };
        let position = |index: &[usize]| -> usize {
            let along =
                |(&i, &(place, start, span, step)): (&usize, &(usize, usize, usize, isize))| {
                    let first = if step < 0 { start + span - 1 } else { start };
                    first.wrapping_add_signed(i as isize * step)
                        * all.shape[place + 1..].iter().product::<usize>()
                };
            index.iter().zip(&axes).map(along).sum()
        };
        for (at, &value) in Cpu::from_fn(&values.shape, position).data.into_iter().zip(&values.data)
        {
            all.data[at] = value;
        }
        Self { array: all.upload(gpu), axes }
    }

    /// The values, broadcast to a shape.
    pub fn view(&self, shape: &[usize]) -> Expr<'_, T> {
        let mut view = self.array.permute(self.axes.iter().map(|it| it.0).collect::<Vec<_>>());
        for (axis, &(_, start, span, step)) in (0..).zip(&self.axes) {
            view = view.slice_axis(axis, start..start + span).step_axis(axis, step);
        }
        view.broadcast(shape)
    }
}

/// The result, unless the expression is refused as too large.
#[track_caller]
pub fn run_if_it_fits<T: Element>(gpu: &Context, expr: Expr<'_, T>) -> Option<Cpu<T>> {
    match expr.eval(&gpu.frame()) {
        Err(vkarena::Error::TooLarge { .. }) => None,
        result => Some(Cpu::of(&result.unwrap())),
    }
}
