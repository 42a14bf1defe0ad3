//! Fourier transforms and correlation. A transform of several axes is a node for each.

use super::{Binary, Built, Node, Op, Transform};
use crate::types::{DType, Edge, Mistake, mistake};

/// The kernel of `correlate` adds a position among the weights to one in the array, in 32 bits.
const MOST_WEIGHTS: usize = 1 << 29;

impl Node {
    fn complex_dtype(&self) -> DType {
        if self.dtype().scalar() == DType::F64 { DType::C64 } else { DType::C32 }
    }

    fn axis_len(&self, axis: usize) -> Result<usize, Mistake> {
        match self.shape().get(axis) {
            Some(&len) => Ok(len),
            None => mistake!("the shape {:?} has no axis {axis}", self.shape()),
        }
    }

    /// The length of an axis that can be transformed.
    fn signal_len(&self, axis: usize) -> Result<usize, Mistake> {
        match self.axis_len(axis)? {
            0 => mistake!("axis {axis} of the shape {:?} has no values", self.shape()),
            len => Ok(len),
        }
    }

    /// `kind` is `Forward` or `Inverse`.
    pub fn fft(mut self, axes: &[usize], kind: Transform) -> Built {
        let dtype = self.complex_dtype();
        for &axis in axes.iter().rev() {
            self.signal_len(axis)?;
            self = Self::new(Op::Fourier { axis, kind }, dtype, *self.shape(), [self]);
        }
        self.convert(dtype)
    }

    pub fn rfft(self, axes: &[usize]) -> Built {
        let Some((&axis, others)) = axes.split_last() else { mistake!("there are no axes") };
        // Checked now, so that a mistake names the user's shape.
        others.iter().try_for_each(|&other| self.signal_len(other).map(drop))?;
        let shape = self.shape().with(axis, self.signal_len(axis)? / 2 + 1);
        let op = Op::Fourier { axis, kind: Transform::RealForward };
        Self::new(op, self.complex_dtype(), shape, [self]).fft(others, Transform::Forward)
    }

    pub fn irfft(self, axes: &[usize], len: usize) -> Built {
        let Some((&axis, others)) = axes.split_last() else { mistake!("there are no axes") };
        self.axis_len(axis)?;
        if len == 0 {
            mistake!("the length is zero");
        }
        let (dtype, shape) = (self.dtype().scalar(), self.shape().with(axis, len).checked()?);
        let spectrum = self.fft(others, Transform::Inverse)?;
        Ok(match spectrum.shape().count() {
            0 => Self::zeros(dtype, shape),
            _ => {
                let op = Op::Fourier { axis, kind: Transform::RealInverse };
                Self::new(op, dtype, shape, [spectrum])
            }
        })
    }

    pub fn correlate(self, weights: Self, edge: Edge) -> Built {
        let (shape, taps) = (*self.shape(), *weights.shape());
        if shape.len() != taps.len() {
            mistake!("weights of the shape {taps:?} need as many axes as the shape {shape:?}");
        }
        match taps.count() {
            0 => mistake!("the weights of the shape {taps:?} are empty"),
            _ if shape.is_empty() => self.binary(Binary::Mul, weights),
            1..=MOST_WEIGHTS => {
                Ok(Self::new(Op::Correlate { edge }, self.dtype(), shape, [self, weights]))
            }
            _ => Err(Mistake::too_large(format!("the weights of the shape {taps:?} are too many"))),
        }
    }
}
