//! The Fourier transform along one axis, as passes over memory.
//!
//! A length that fits a group is one pass. A longer one is a pass for each of a few factors, with
//! twiddles between them: the four-step algorithm, in Stockham's order, which needs no transpose. A
//! length with a large prime factor becomes a convolution, by Bluestein's algorithm.

mod dispatch;
mod factors;
mod kernel;
mod pass;
mod product;
mod tables;
mod unrolled;

use kernel::{Kernels, Stages};
use num_complex::Complex32;
use pass::{Form, Oversized, Pass, flag};
use tables::Constants;

use crate::graph::Transform;
use crate::plan::NodeId;
use crate::plan::expand::Expander;
use crate::types::{DType, Shape};

impl Expander<'_> {
    pub fn fourier(&mut self, input: NodeId, axis: usize, kind: Transform, shape: Shape) -> NodeId {
        let from = &self.expanded.nodes[input];
        let (scalar, x_len, y_len) = (from.dtype.scalar(), from.shape[axis], shape[axis]);
        let (outer, inner) = (shape[..axis].iter().product(), shape.stride(axis));
        let len = if kind == Transform::RealInverse { y_len } else { x_len };
        let is_inverse = matches!(kind, Transform::Inverse | Transform::RealInverse);
        let (reads, writes) = match kind {
            Transform::RealInverse => (Form::Hermitian, Form::Real),
            _ if from.dtype.is_complex() => (Form::Complex, Form::Complex),
            _ => (Form::Real, Form::Complex),
        };
        let kernels = Kernels::new(self.device, scalar, from.shape.count().max(shape.count()));
        let mut whole = Pass {
            scalar,
            stages: Stages::Looped(kernels.tile),
            binding_bytes: self.device.binding_bytes,
            outer,
            inner,
            x_len,
            y_len,
            offset: 0,
            strides: [0; 3],
            factors: None,
            signal_len: len,
            len,
            size: 1,
            done: 1,
            reads,
            writes,
            flags: if is_inverse { flag::CONJUGATE_IN | flag::CONJUGATE_OUT } else { 0 },
            scale: if is_inverse { 1.0 / len as f64 } else { 1.0 },
        };

        let passes = |len| kernels.passes(len, inner, false);
        if len.is_multiple_of(2) && passes(len / 2).is_some_and(|sizes| sizes.len() == 1) {
            let halved = Pass { len: len / 2, signal_len: len / 2, ..whole };
            whole = match kind {
                Transform::RealForward => {
                    Pass { reads: Form::Pairs, writes: Form::Halved, ..halved }
                }
                Transform::RealInverse => {
                    Pass { reads: Form::Halved, writes: Form::Pairs, ..halved }
                }
                _ => whole,
            };
        }
        let is_bluestein = passes(whole.len).is_none();
        if is_bluestein {
            whole.len = factors::padded(len);
        }
        let sizes = kernels.passes(whole.len, inner, is_bluestein);
        let sizes = sizes.expect("a padded length has only small factors");
        let chirp = is_bluestein.then_some(Constants::Chirp { len, padded: whole.len });

        let between = if sizes.len() > 1 { whole.len.saturating_mul(inner) } else { 0 };
        let complex = between.max(chirp.map_or(0, Constants::count)).saturating_mul(2);
        let scalars =
            complex.max(x_len * inner * reads.parts()).max(y_len * inner * writes.parts());
        if scalars > whole.bindable(Form::Real) {
            let bytes = scalars.saturating_mul(scalar.bytes());
            let refusal = Oversized { len, bytes, binding_bytes: whole.binding_bytes };
            return self.routine(refusal, dtype_of(scalar, writes), shape, &[]);
        }

        let chirp = chirp.map(|constants| self.fourier_table(vec![constants], scalar));
        let result = match (chirp, sizes.len()) {
            (None, _) => self.fourier_passes(input, whole, kernels, &sizes, None),
            (_, 1) => {
                whole.flags |= flag::CHIRP_IN | flag::FILTER_AND_REPEAT | flag::CHIRP_OUT;
                self.fourier_passes(input, whole, kernels, &sizes, chirp)
            }
            _ => {
                let flags = whole.flags & flag::CONJUGATE_IN | flag::CHIRP_IN | flag::FILTER_OUT;
                let there = Pass { flags, ..whole.writing_all() };
                let spectrum = self.fourier_passes(input, there, kernels, &sizes, chirp);
                let flags = whole.flags & flag::CONJUGATE_OUT | flag::CHIRP_OUT;
                self.fourier_passes(
                    spectrum,
                    Pass { flags, ..whole.reading_all() },
                    kernels,
                    &sizes,
                    chirp,
                )
            }
        };
        self.reshape(result, shape)
    }

    /// A complex transform in a pass for each of `sizes`. The first reads as `whole` does, and the
    /// last writes as it does.
    fn fourier_passes(
        &mut self,
        mut node: NodeId,
        whole: Pass,
        kernels: Kernels,
        sizes: &[usize],
        chirp: Option<NodeId>,
    ) -> NodeId {
        let mut done = 1;
        for (i, &size) in sizes.iter().enumerate() {
            let mut pass = Pass { done, size, ..whole };
            if i > 0 {
                pass = pass.reading_all();
            }
            if i + 1 < sizes.len() {
                pass = pass.writing_all();
            }
            done *= size;

            // The chirp and the factors of a product share a binding.
            let mut factors = chirp;
            if chirp.is_none()
                && let Some([x, base]) = self.take_on_product(node, &mut pass)
            {
                (node, factors) = (x, Some(base));
            }

            let lines = self.reshape(node, Shape::of(&[pass.outer, pass.x_len, pass.inner]));
            let mut x = self.strided(lines);
            pass.strides.copy_from_slice(&x.strides);
            if pass.reach(1).iter().sum::<usize>() >= pass.bindable(pass.reads) {
                x = self.packed(lines);
                pass.strides.copy_from_slice(&x.strides);
            }
            pass.offset = x.offset;
            pass.stages = kernels.stages(&pass);

            let mut inputs = vec![x.base, self.fourier_table(pass.roots(), pass.scalar)];
            inputs.extend(factors);
            let shape = Shape::of(&[pass.outer, pass.y_len, pass.inner]);
            node = self.routine(pass, dtype_of(pass.scalar, pass.writes), shape, &inputs);
        }
        node
    }

    fn fourier_table(&mut self, parts: Vec<Constants>, scalar: DType) -> NodeId {
        let (key, shape) =
            (format!("FFT {parts:?}"), Shape::of(&[parts.iter().map(|it| it.count()).sum()]));
        let values = move || parts.iter().flat_map(|it| it.values()).collect::<Vec<_>>();
        if scalar == DType::F64 {
            return self.table(key, shape, values);
        }
        self.table(key, shape, move || {
            values().iter().map(|it| Complex32::new(it.re as f32, it.im as f32)).collect()
        })
    }
}

impl Pass {
    /// The same, reading what an earlier pass wrote.
    fn reading_all(self) -> Self {
        let flags = self.flags & !(flag::CONJUGATE_IN | flag::CHIRP_IN);
        Self { reads: Form::Complex, x_len: self.len, signal_len: self.len, flags, ..self }
    }

    /// The same, writing for a later pass.
    fn writing_all(self) -> Self {
        let flags = self.flags & !(flag::FILTER_OUT | flag::CHIRP_OUT | flag::CONJUGATE_OUT);
        Self { writes: Form::Complex, y_len: self.len, scale: 1.0, flags, ..self }
    }
}

fn dtype_of(scalar: DType, form: Form) -> DType {
    match (form.parts(), scalar) {
        (1, _) => scalar,
        (_, DType::F64) => DType::C64,
        _ => DType::C32,
    }
}
