//! One pass of a transform over memory: what it reads, computes and writes.

use std::fmt;

use vkarena::{Error, Result, Slice, View};

use super::factors::radices;
use super::kernel::Stages;
use super::tables::Constants;
use super::unrolled::Layout;
use crate::plan::routines::{Launcher, Routine};
use crate::types::DType;

/// How the values in memory relate to those of the complex transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Complex,
    /// Only the real parts.
    Real,
    /// Two real values make a complex one, which halves the length.
    Pairs,
    /// The first half of the spectrum of real values. The rest is its conjugate mirror image.
    Hermitian,
    /// The same half, where the real values are transformed as [`Pairs`](Self::Pairs).
    Halved,
}

/// What a pass does besides its transform, in this order.
pub mod flag {
    /// An inverse transform is the forward one between two conjugations.
    pub const CONJUGATE_IN: u32 = 1;
    /// Multiplies by Bluestein's chirp.
    pub const CHIRP_IN: u32 = 2;
    /// Does what `FILTER_OUT` does, in shared memory, and transforms again.
    pub const FILTER_AND_REPEAT: u32 = 4;
    /// Multiplies by the spectrum of Bluestein's filter, and conjugates for the way back.
    pub const FILTER_OUT: u32 = 8;
    /// Conjugates, and multiplies by the chirp.
    pub const CHIRP_OUT: u32 = 16;
    pub const CONJUGATE_OUT: u32 = 32;
    /// Neighbouring invocations read, or write, neighbouring lines.
    pub(super) const ACROSS_IN: u32 = 64;
    pub(super) const ACROSS_OUT: u32 = 128;
    /// The elements of a line are neighbours in the input, or in the output.
    pub(super) const CONTIGUOUS_IN: u32 = 256;
    pub(super) const CONTIGUOUS_OUT: u32 = 512;
    /// Each pair of real values in the input can be loaded as one complex value.
    pub(super) const ALIGNED_PAIRS: u32 = 1024;
    /// The last results are not stored.
    pub(super) const CUT_SHORT: u32 = 2048;
    /// Each value is multiplied by its element of [`Factors`](super::Factors) as it is loaded.
    pub(super) const TIMES_FACTORS: u32 = 4096;
    pub(super) const CONJUGATE_FACTORS: u32 = 8192;
}

/// Where a second input lies, which has the shape and the type of the first. It fits a binding.
#[derive(Clone, Copy)]
pub struct Factors {
    pub offset: usize,
    pub strides: [isize; 3],
    pub is_conjugated: bool,
}

/// It reads `[outer, x_len, inner]` with any strides, and writes `[outer, y_len, inner]`.
#[derive(Clone, Copy)]
pub struct Pass {
    pub scalar: DType,
    pub stages: Stages,
    pub binding_bytes: u64,
    pub outer: usize,
    pub inner: usize,
    pub x_len: usize,
    pub y_len: usize,
    pub offset: usize,
    pub strides: [isize; 3],
    pub factors: Option<Factors>,
    /// The values from here to `len` are taken as zeros.
    pub signal_len: usize,
    /// The length of the complex transform that it is a part of.
    pub len: usize,
    /// The factor of `len` that it takes.
    pub size: usize,
    /// The product of the sizes of earlier passes.
    pub done: usize,
    pub reads: Form,
    pub writes: Form,
    pub flags: u32,
    pub scale: f64,
}

impl Form {
    /// The scalars in an element.
    pub fn parts(self) -> usize {
        if matches!(self, Self::Real | Self::Pairs) { 1 } else { 2 }
    }
}

impl Pass {
    /// Whether neighbouring lines lie closer in the input than the elements of one do.
    fn reads_across(&self) -> bool {
        let ([outer_stride, stride, inner_stride], starts) = (self.strides, self.len / self.size);
        let next_line = match (self.inner, starts) {
            (1, 1) => outer_stride,
            (1, _) => stride,
            _ => inner_stride,
        };
        next_line != 0 && next_line.unsigned_abs() < stride.unsigned_abs() * starts
    }

    fn writes_across(&self) -> bool {
        self.inner * self.done > 1
    }

    pub fn is_across(&self) -> bool {
        self.reads_across() || self.writes_across()
    }

    pub fn repeats(&self) -> bool {
        self.flags & flag::FILTER_AND_REPEAT != 0
    }

    /// Each stride of the input, with that of the factors.
    pub fn both_strides(&self) -> [[i32; 2]; 3] {
        let second = self.factors.map_or(self.strides, |it| it.strides);
        [0, 1, 2].map(|axis| [self.strides[axis] as i32, second[axis] as i32])
    }

    /// Its flags, with those that follow from where its values lie.
    pub fn all_flags(&self) -> u32 {
        let [outer_stride, stride, inner_stride] = self.both_strides();
        let offset = [self.offset, self.factors.map_or(0, |it| it.offset)].map(|it| it as i32);
        let is_even =
            [offset, outer_stride, inner_stride].as_flattened().iter().all(|it| it % 2 == 0);
        let is_contiguous = stride == [1, 1];
        let found = [
            (flag::ACROSS_IN, self.reads_across()),
            (flag::ACROSS_OUT, self.writes_across()),
            (flag::CONTIGUOUS_IN, is_contiguous),
            (flag::CONTIGUOUS_OUT, self.inner == 1),
            (flag::ALIGNED_PAIRS, self.reads == Form::Pairs && is_contiguous && is_even),
            (flag::CUT_SHORT, self.y_len < self.len),
            (flag::TIMES_FACTORS, self.factors.is_some()),
            (flag::CONJUGATE_FACTORS, self.factors.is_some_and(|it| it.is_conjugated)),
        ];
        found.into_iter().filter(|it| it.1).fold(self.flags, |flags, it| flags | it.0)
    }

    /// The parts of its table of roots.
    pub fn roots(&self) -> Vec<Constants> {
        let mut parts = match self.stages {
            Stages::Looped(_) => vec![Constants::Roots(self.size)],
            Stages::Unrolled(Layout { radices, .. }) if self.repeats() => {
                vec![Constants::Stages(radices), Constants::Stages(radices.reversed())]
            }
            Stages::Unrolled(layout) => vec![Constants::Stages(layout.radices)],
        };
        if self.reads == Form::Halved || self.writes == Form::Halved {
            parts.push(Constants::RealRoots(self.size));
        } else if self.done > 1 {
            parts.push(Constants::Twiddles(self.len));
        }
        parts
    }

    /// The most elements in a binding.
    pub fn bindable(&self, form: Form) -> usize {
        self.binding_bytes.min(u32::MAX.into()) as usize / (form.parts() * self.scalar.bytes())
    }

    /// How far the elements of `rows` outer positions lie before and after their first one.
    pub fn reach(&self, rows: usize) -> [usize; 2] {
        let mut reach = [0, 0];
        for (len, stride) in [rows, self.x_len, self.inner].into_iter().zip(self.strides) {
            reach[usize::from(stride > 0)] += (len - 1) * stride.unsigned_abs();
        }
        reach
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FFT of length {}, ", self.len)?;
        match self.stages {
            Stages::Looped(_) => {
                let radices = radices(self.size);
                let radices: Vec<_> = radices.iter().filter(|&&radix| radix > 0).collect();
                write!(f, "a pass with the radices {radices:?}")
            }
            Stages::Unrolled(Layout { radices, team, lines, in_parts, .. }) => {
                let radices: Vec<_> = radices.stages().collect();
                write!(f, "an unrolled pass with the radices {radices:?}, ")?;
                write!(f, "{lines} × {team} invocations in a group")?;
                f.write_str(if in_parts { ", exchanging in two parts" } else { "" })
            }
        }
    }
}

/// Takes the place of a transform that the device cannot bind, so that its tables are never made.
#[derive(Debug)]
pub struct Oversized {
    pub len: usize,
    pub bytes: usize,
    pub binding_bytes: u64,
}

impl Routine for Oversized {
    fn run(&self, _: Launcher<'_>, _: &[View<'_, u8>], _: &mut Slice<u8>) -> Result<()> {
        let Self { len, bytes, binding_bytes } = self;
        Err(Error::too_large(format!(
            "an FFT of length {len}, with the axes after it, needs {bytes} bytes at once, \
             and the device binds at most {binding_bytes}"
        )))
    }
}
