//! The reference: arrays on the CPU, with each operation written by its definition.

use std::ops::Deref;

use vkarena::{Context, Slice};
use vkarena_array::{Array, Edge, Element};

#[derive(Clone, Debug, PartialEq)]
pub struct Cpu<T> {
    pub shape: Vec<usize>,
    pub data: Vec<T>,
}

fn replaced(index: &[usize], axis: usize, value: usize) -> Vec<usize> {
    let mut index = index.to_vec();
    index[axis] = value;
    index
}

impl Cpu<i32> {
    /// Small numbers of both signs, with many repeats.
    pub fn random(shape: &[usize], seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self::from_fn(shape, |_| rng.i32(-50..=50))
    }
}

impl<T: Element> Cpu<T> {
    pub fn of<S: Deref<Target = Slice<T>>>(array: &Array<T, S>) -> Self {
        Self { shape: array.shape().to_vec(), data: array.to_vec().unwrap() }
    }

    #[track_caller]
    pub fn upload(&self, gpu: &Context) -> Array<T> {
        Array::upload(gpu, &self.shape, &self.data).unwrap()
    }

    pub fn shift(&self, axis: usize, by: isize, edge: Edge) -> Self {
        self.beyond(axis, by, self.shape[axis], edge)
    }

    pub fn pad(&self, widths: &[[usize; 2]], edge: Edge) -> Self {
        widths.iter().enumerate().fold(self.clone(), |it, (axis, &[before, after])| {
            it.beyond(axis, before as isize, before + it.shape[axis] + after, edge)
        })
    }

    fn beyond(&self, axis: usize, before: isize, len: usize, edge: Edge) -> Self {
        let old = self.shape[axis] as i128;
        Self::from_fn(&replaced(&self.shape, axis, len), |index| {
            let i = index[axis] as i128 - before as i128;
            let i = match edge {
                Edge::Zero if !(0..old).contains(&i) => return T::zeroed(),
                Edge::Wrap => i.rem_euclid(old),
                Edge::Mirror if i.div_euclid(old) % 2 == 0 => i.rem_euclid(old),
                Edge::Mirror => old - 1 - i.rem_euclid(old),
                _ => i.clamp(0, old - 1),
            };
            self.at(&replaced(index, axis, i as usize))
        })
    }

    fn at_or_zero(&self, index: &[usize], axis: usize) -> T {
        if index[axis] < self.shape[axis] { self.at(index) } else { T::zeroed() }
    }

    pub fn take(&self, axis: usize, indices: &Cpu<u32>) -> Self {
        let end = axis + indices.shape.len();
        let shape = [&self.shape[..axis], &indices.shape, &self.shape[axis + 1..]].concat();
        Self::from_fn(&shape, |index| {
            let chosen = [indices.at(&index[axis..end]) as usize];
            self.at_or_zero(&[&index[..axis], &chosen, &index[end..]].concat(), axis)
        })
    }

    pub fn take_along(&self, axis: usize, indices: &Cpu<u32>) -> Self {
        let shape = broadcast(&replaced(&self.shape, axis, 1), &indices.shape);
        Self::from_fn(&shape, |index| {
            self.at_or_zero(&replaced(index, axis, indices.at(index) as usize), axis)
        })
    }

    pub fn sum_by(&self, labels: &[u32], groups: usize, add: impl Fn(T, T) -> T) -> Self {
        Self::from_fn(&replaced(&self.shape, 0, groups), |index| {
            let rows = (0..labels.len()).filter(|&row| labels[row] as usize == index[0]);
            rows.map(|row| self.at(&replaced(index, 0, row))).fold(T::zeroed(), &add)
        })
    }
}

pub fn broadcast(a: &[usize], b: &[usize]) -> Vec<usize> {
    let from_end =
        |shape: &[usize], i: usize| shape.len().checked_sub(i + 1).map_or(1, |i| shape[i]);
    let len = |i| if from_end(a, i) == 1 { from_end(b, i) } else { from_end(a, i) };
    (0..a.len().max(b.len())).rev().map(len).collect()
}

impl<T: Copy> Cpu<T> {
    pub fn from_fn(shape: &[usize], mut element: impl FnMut(&[usize]) -> T) -> Self {
        let mut index = vec![0; shape.len()];
        let at = |mut flat: usize| {
            for axis in (0..shape.len()).rev() {
                (flat, index[axis]) = (flat / shape[axis], flat % shape[axis]);
            }
            element(&index)
        };
        Self { shape: shape.to_vec(), data: (0..shape.iter().product()).map(at).collect() }
    }

    /// The element at an index of any shape that it can be broadcast to.
    pub fn at(&self, index: &[usize]) -> T {
        let index = &index[index.len() - self.shape.len()..];
        let next = |flat, (&i, &len): (&usize, &usize)| flat * len + if len == 1 { 0 } else { i };
        self.data[index.iter().zip(&self.shape).fold(0, next)]
    }

    pub fn map<U>(&self, function: impl Fn(T) -> U) -> Cpu<U> {
        Cpu { shape: self.shape.clone(), data: self.data.iter().map(|&it| function(it)).collect() }
    }

    pub fn zip<U: Copy, V: Copy>(&self, other: &Cpu<U>, function: impl Fn(T, U) -> V) -> Cpu<V> {
        Cpu::from_fn(&broadcast(&self.shape, &other.shape), |index| {
            function(self.at(index), other.at(index))
        })
    }

    pub fn reshape(&self, shape: &[usize]) -> Self {
        Self { shape: shape.to_vec(), data: self.data.clone() }
    }

    pub fn flat(&self) -> Self {
        self.reshape(&[self.data.len()])
    }

    pub fn insert_axis(&self, axis: usize) -> Self {
        self.reshape(&[&self.shape[..axis], &[1], &self.shape[axis..]].concat())
    }

    pub fn broadcast(&self, shape: &[usize]) -> Self {
        Self::from_fn(shape, |index| self.at(index))
    }

    pub fn permute(&self, axes: &[usize]) -> Self {
        Self::from_fn(&axes.iter().map(|&axis| self.shape[axis]).collect::<Vec<_>>(), |index| {
            let mut old = index.to_vec();
            axes.iter().zip(index).for_each(|(&axis, &i)| old[axis] = i);
            self.at(&old)
        })
    }

    /// The elements at these positions along an axis.
    pub fn pick(&self, axis: usize, positions: impl IntoIterator<Item = usize>) -> Self {
        let positions: Vec<_> = positions.into_iter().collect();
        let shape = replaced(&self.shape, axis, positions.len());
        Self::from_fn(&shape, |index| self.at(&replaced(index, axis, positions[index[axis]])))
    }

    pub fn step(&self, axis: usize, step: isize) -> Self {
        match 0..self.shape[axis] {
            all if step > 0 => self.pick(axis, all.step_by(step.unsigned_abs())),
            all => self.pick(axis, all.rev().step_by(step.unsigned_abs())),
        }
    }

    pub fn concatenate(&self, axis: usize, other: &Self) -> Self {
        let len = self.shape[axis];
        Self::from_fn(&replaced(&self.shape, axis, len + other.shape[axis]), |index| {
            match index[axis] {
                i if i < len => self.at(index),
                i => other.at(&replaced(index, axis, i - len)),
            }
        })
    }

    /// Applies a function to each line along an axis.
    pub fn reduce<U: Copy>(&self, axis: usize, mut function: impl FnMut(Vec<T>) -> U) -> Cpu<U> {
        let inner: usize = self.shape[axis + 1..].iter().product();
        let (len, shape) =
            (self.shape[axis], [&self.shape[..axis], &self.shape[axis + 1..]].concat());
        let line = |i: usize| {
            (0..len).map(|k| self.data[(i / inner * len + k) * inner + i % inner]).collect()
        };
        Cpu { data: (0..shape.iter().product()).map(|i| function(line(i))).collect(), shape }
    }

    pub fn cumsum(&self, axis: usize, add: impl Fn(T, T) -> T) -> Self {
        let (mut sums, inner) = (self.clone(), self.shape[axis + 1..].iter().product::<usize>());
        for i in (0..self.data.len()).filter(|i| i / inner % self.shape[axis] > 0) {
            sums.data[i] = add(sums.data[i - inner], sums.data[i]);
        }
        sums
    }
}

/// The first position of a NaN, or else of the least value, or with `greatest` of the greatest.
pub fn locate<T: PartialOrd>(line: &[T], greatest: bool) -> u32 {
    let beats = |a: &T, b: &T| if greatest { a > b } else { a < b };
    let best =
        || (0..line.len()).reduce(|best, i| if beats(&line[i], &line[best]) { i } else { best });
    line.iter().position(|it| it.partial_cmp(it).is_none()).or_else(best).unwrap() as u32
}

pub fn wrapping_sum(line: Vec<i32>) -> i32 {
    line.into_iter().fold(0, i32::wrapping_add)
}
