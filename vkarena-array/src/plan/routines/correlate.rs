//! Correlation with weights of any shape, by the definition.

use std::fmt;
use std::ops::Range;

use vkarena::half::f16;
use vkarena::{Error, Result, Slice, View};

use super::{Launcher, Routine, kernels};
use crate::graph::Op;
use crate::plan::NodeId;
use crate::plan::expand::Expander;
use crate::types::{DType, Edge, MAX_AXES, Shape};

/// The most taps that the kernel holds in registers at a time.
const MOST_IN_CHUNK: usize = 24;

/// The most turns of its loops that an invocation takes in one dispatch. More weights take several
/// dispatches, since lavapipe ends a kernel's loops after 65,535 turns.
const TURNS: usize = 8192;

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    stride: isize,
    taps: usize,
    tap_stride: isize,
}

struct Correlation {
    dtype: DType,
    edge: Edge,
    axes: Vec<Axis>,
    x_offset: usize,
    weights_offset: usize,
    group: usize,
    /// Whether the kernel is compiled for the number of taps.
    is_large: bool,
    /// The most elements in a binding.
    bindable: usize,
    /// Whether it runs on pieces of the first axis. The input is then in row-major order, and
    /// padded along that axis already.
    is_in_pieces: bool,
}

impl Expander<'_> {
    pub fn correlate(&mut self, input: NodeId, weights: NodeId, edge: Edge) -> NodeId {
        let nodes = &self.expanded.nodes;
        let (dtype, shape, taps) = (nodes[input].dtype, nodes[input].shape, nodes[weights].shape);
        let (x, w) = (self.strided(input), self.strided(weights));
        let bindable = self.device.binding_bytes.min(1 << 30 << dtype.bytes().ilog2()) as usize;
        let bindable = bindable / dtype.bytes();
        let is_in_pieces = shape.count().max(nodes[x.base].shape.count()) > bindable;

        let mut axes: Vec<Axis> = Vec::new();
        for i in (0..shape.len()).filter(|&i| shape[i] > 1 || taps[i] > 1) {
            let stride = if is_in_pieces { shape.stride(i) as isize } else { x.strides[i] };
            let axis = Axis { len: shape[i], stride, taps: taps[i], tap_stride: w.strides[i] };
            match axes.last_mut() {
                // Evenly spaced axes that are not filtered count as one.
                Some(last)
                    if last.taps * axis.taps == 1 && last.stride == stride * axis.len as isize =>
                {
                    *last = Axis { len: last.len * axis.len, ..axis };
                }
                _ => axes.push(axis),
            }
        }
        if axes.is_empty() {
            axes.push(Axis { len: 1, stride: 1, taps: 1, tap_stride: 0 });
        }
        let mut routine = Correlation {
            dtype,
            edge,
            axes,
            x_offset: x.offset,
            weights_offset: w.offset,
            group: self.device.group,
            is_large: self.device.is_large(shape.count()),
            bindable,
            is_in_pieces,
        };

        // Dispatches hand on their sums in the result, and those of `f16` must stay `f32`.
        if dtype == DType::F16 && routine.parts().nth(1).is_some() {
            let input = self.plain(Op::Convert, DType::F32, shape, &[input]);
            let weights = self.plain(Op::Convert, DType::F32, taps, &[weights]);
            let sums = self.correlate(input, weights, edge);
            return self.plain(Op::Convert, dtype, shape, &[sums]);
        }

        let mut base = x.base;
        if is_in_pieces {
            let Axis { len, taps, .. } = routine.axes[0];
            let row = shape.count() / len;
            let mut rows = self.reshape(input, Shape::of(&[len, row]));
            if taps > 1 && taps.saturating_mul(row) <= bindable {
                let pad = Op::Pad { axis: 0, before: taps as isize / 2, edge };
                rows = self.view(pad, rows, Shape::of(&[len + taps - 1, row]));
            }
            let packed = self.packed(rows);
            (base, routine.x_offset) = (packed.base, packed.offset);
        }
        self.routine(routine, dtype, shape, &[base, w.base])
    }
}

impl Correlation {
    /// The axis along which an invocation's results lie: that with the most taps.
    fn along(&self) -> usize {
        (0..self.axes.len()).rev().max_by_key(|&i| self.axes[i].taps).unwrap_or(0)
    }

    /// The kernel's constants, for an input that starts at `x_offset`.
    fn constants(&self, x_offset: usize) -> kernels::correlate::Constants {
        let (along, last) = (self.along(), self.axes.len() - 1);
        let Axis { len, stride, taps, .. } = self.axes[along];
        let chunk = match taps.div_ceil(MOST_IN_CHUNK) {
            1 if self.is_large => taps,
            _ if self.is_large => 16,
            _ => 4,
        };
        let is_aligned = self.axes[..last].iter().all(|axis| axis.stride % 4 == 0)
            && (x_offset | len).is_multiple_of(4)
            && !(self.is_in_pieces && along == 0);
        let by_fours = self.is_large && along == last && stride == 1 && is_aligned;
        // Where few elements lie side by side, a long run spreads a subgroup's loads too widely.
        let side_by_side: usize = self.axes[along + 1..].iter().map(|axis| axis.len).product();
        let run = match () {
            () if by_fours => 8,
            () if self.is_large && side_by_side >= 16 && len > 8 => 16,
            () => 4,
        };
        kernels::correlate::Constants {
            local_size_x: self.group as u32,
            run,
            chunk: chunk as i32,
            axes: self.axes.len() as i32,
            along: along as i32,
            by_fours,
            lead: if by_fours { (taps / 2).wrapping_neg() as i32 & 3 } else { 0 },
        }
    }

    /// For each dispatch, its rows of the weights and its taps in each.
    fn parts(&self) -> impl Iterator<Item = [Range<usize>; 2]> {
        let taps = self.axes[self.along()].taps;
        let rows = self.axes.iter().map(|axis| axis.taps).product::<usize>() / taps;
        let cut = |len: usize, step| (0..len).step_by(step).map(move |i| i..len.min(i + step));
        cut(rows, (TURNS / (taps + self.axes.len())).max(1))
            .flat_map(move |rows| cut(taps, TURNS).map(move |taps| [rows.clone(), taps]))
    }

    #[track_caller]
    fn pieces<T: kernels::Correlated>(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        let (x, weights) = (inputs[0].cast::<T>()?, inputs[1].cast::<T>()?);
        let mut y = output.cast_mut::<T>()?;
        let Axis { len, taps, .. } = self.axes[0];
        if !self.is_in_pieces {
            return self.dispatch(launcher, &x, &weights, &mut y, len);
        }
        let row = y.len() / len;
        let at_once = (self.bindable / row).saturating_sub(taps - 1);
        if at_once == 0 {
            return Err(Error::too_large(format!(
                "`correlate` needs {taps} × {row} elements at once, and the device binds at most {}",
                self.bindable
            )));
        }
        for first in (0..len).step_by(at_once) {
            let (rows, start) = (at_once.min(len - first), self.x_offset + first * row);
            let x = x.view(start..start + (rows + taps - 1) * row)?;
            let mut y = y.view_mut(first * row..(first + rows) * row)?;
            self.dispatch(launcher, &x, &weights, &mut y, rows)?;
        }
        Ok(())
    }

    /// `y` has `rows` positions along the first axis.
    #[track_caller]
    fn dispatch<T: kernels::Correlated>(
        &self,
        launcher: Launcher<'_>,
        x: &Slice<T>,
        weights: &Slice<T>,
        y: &mut Slice<T>,
        rows: usize,
    ) -> Result<()> {
        let x_offset = if self.is_in_pieces { 0 } else { self.x_offset };
        let (along, constants) = (self.along(), self.constants(x_offset));
        let mut axes = [kernels::correlate::Axis::default(); MAX_AXES];
        let (mut y_stride, mut count) = (1, 1);
        for (i, axis) in self.axes.iter().enumerate().rev() {
            let y_len = if i == 0 { rows } else { axis.len };
            let is_padded = i == 0 && self.is_in_pieces;
            let invocations =
                if i == along { y_len.div_ceil(constants.run as usize) } else { y_len };
            axes[i] = kernels::correlate::Axis {
                x_len: if is_padded { rows + axis.taps - 1 } else { axis.len } as i32,
                x_stride: axis.stride as i32,
                y_len: y_len as i32,
                y_stride: y_stride as i32,
                taps: axis.taps as i32,
                tap_stride: axis.tap_stride as i32,
                centre: if is_padded { 0 } else { axis.taps as i32 / 2 },
                invocations: invocations as i32,
            };
            (y_stride, count) = (y_stride * y_len, count * invocations);
        }
        for part in self.parts() {
            let [rows, taps] = part.map(|range| [range.start as i32, range.end as i32]);
            let kernel = kernels::Correlate {
                x,
                weights,
                y: &mut *y,
                shape: kernels::correlate::Layout { axes },
                rows,
                taps,
                count: count as u32,
                x_offset: x_offset as i32,
                weights_offset: self.weights_offset as i32,
                edge: match self.edge {
                    Edge::Zero => 0,
                    Edge::Clamp => 1,
                    Edge::Wrap => 2,
                    Edge::Mirror => 3,
                },
            };
            launcher.run(count, kernel.specialize(constants))?;
        }
        Ok(())
    }
}

impl Routine for Correlation {
    fn run(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        match self.dtype {
            DType::F16 => self.pieces::<f16>(launcher, inputs, output),
            DType::F64 => self.pieces::<f64>(launcher, inputs, output),
            _ => self.pieces::<f32>(launcher, inputs, output),
        }
    }
}

impl fmt::Debug for Correlation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let taps: Vec<_> = self.axes.iter().map(|axis| axis.taps).collect();
        write!(f, "correlation with {taps:?} weights")
    }
}
