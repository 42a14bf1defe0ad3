//! One pass of a transform over memory: the arguments of `fft.comp`, and its dispatches.

use std::fmt;

use vkarena::{Error, Result, Slice, View};

use super::{factors, tables};
use crate::plan::Device;
use crate::plan::routines::{Launcher, Routine, kernels};
use crate::types::DType;

/// The complex numbers in a tile, for each invocation of its group.
const PER_INVOCATION: usize = 8;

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
}

/// The shared memory of a group. The kernel has two tiles, and each stage goes from one to the other.
#[derive(Clone, Copy)]
pub struct Tile {
    group: usize,
    /// The complex numbers that it transforms at most: a power of two.
    pub len: usize,
    /// The same, with any room for padding between lines.
    room: usize,
}

impl Tile {
    pub fn new(device: &Device, scalar: DType) -> Self {
        let (group, fits) = (device.group, device.shared_bytes as usize / (4 * scalar.bytes()));
        let len = (PER_INVOCATION * group).max(32).min(1 << fits.ilog2());
        Self { group, len, room: fits.min(len + group) }
    }
}

/// It reads `[outer, x_len, inner]` with any strides, and writes `[outer, y_len, inner]`.
#[derive(Clone, Copy)]
pub struct Pass {
    pub scalar: DType,
    pub tile: Tile,
    pub binding_bytes: u64,
    pub outer: usize,
    pub inner: usize,
    pub x_len: usize,
    pub y_len: usize,
    pub offset: usize,
    pub strides: [isize; 3],
    /// The values from here to `len` are taken as zeros.
    pub signal_len: usize,
    /// The length of the complex transform that it is a part of.
    pub len: usize,
    /// The factor of `len` that it takes.
    pub size: usize,
    /// The product of the sizes of earlier passes.
    pub done: usize,
    pub radices: [u8; 8],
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
    pub fn with_size(self, size: usize) -> Self {
        Self { size, radices: factors::radices(size), ..self }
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

    /// The outer positions that one dispatch can take.
    fn rows_at_once(&self) -> usize {
        let [before, after] = self.reach(1);
        let spare = self.bindable(self.reads) - (before + after + 1);
        let read =
            spare.checked_div(self.strides[0].unsigned_abs()).map_or(usize::MAX, |it| it + 1);
        let rows = read.min(self.bindable(self.writes) / (self.y_len * self.inner));
        // A multiple of 64 keeps each piece aligned, so that it binds with no copy.
        if (64..self.outer).contains(&rows) { rows / 64 * 64 } else { rows }
    }

    #[track_caller]
    fn dispatch<T: kernels::Fourier>(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        let (x, mut y) = (inputs[0].cast::<T>()?, output.cast_mut::<T>()?);
        let (roots, chirp) = (&*inputs[1].cast()?, &*inputs[inputs.len() - 1].cast()?);
        let Self { tile, size, strides: [outer_stride, stride, inner_stride], .. } = *self;
        let (x_parts, y_row) = (self.reads.parts(), self.y_len * self.inner * self.writes.parts());

        let starts = self.len / size;
        let next_line = match (self.inner, starts) {
            (1, 1) => outer_stride,
            (1, _) => stride,
            _ => inner_stride,
        };
        let mut flags = self.flags;
        if next_line != 0 && next_line.unsigned_abs() < stride.unsigned_abs() * starts {
            flags |= flag::ACROSS_IN;
        }
        if self.inner * self.done > 1 {
            flags |= flag::ACROSS_OUT;
        }

        let at_once = self.rows_at_once();
        for first in (0..self.outer).step_by(at_once) {
            let rows = at_once.min(self.outer - first);
            let origin = self.offset.wrapping_add_signed(first as isize * outer_stride);
            let [before, after] = self.reach(rows);
            let end = origin + after + 1;
            let start = if end <= self.bindable(self.reads) { 0 } else { origin - before };

            let line_count = rows * starts * self.inner;
            let line_bits =
                (tile.len / size).min(tile.group).min(line_count.next_power_of_two()).ilog2();
            // With an odd pitch, neighbouring lines start in different banks.
            let pitch = if (size | 1) << line_bits <= tile.room { size | 1 } else { size };
            let kernel = kernels::Fft::<T> {
                x: &*x.view(start * x_parts..end * x_parts)?,
                roots,
                chirp,
                y: &mut *y.view_mut(first * y_row..(first + rows) * y_row)?,
                scale: T::from_f64(self.scale),
                batch_strides: [outer_stride as i32, inner_stride as i32],
                radices: [0, 1].map(|word| u32::from_le_bytes(self.radices.as_chunks().0[word])),
                offset: (origin - start) as i32,
                stride: stride as i32,
                inner: self.inner as u32,
                x_len: self.x_len as u32,
                y_len: self.y_len as u32,
                signal_len: self.signal_len as u32,
                len: self.len as u32,
                size: size as u32,
                done: self.done as u32,
                fine_bits: tables::fine_bits(self.len),
                line_count: line_count as u32,
                line_bits,
                pitch: pitch as u32,
                reads: self.reads as u32,
                writes: self.writes as u32,
                flags,
            };
            let constants =
                kernels::fft::Constants { local_size_x: tile.group as u32, tile: tile.room as u32 };
            let invocations = line_count.div_ceil(1 << line_bits) * tile.group;
            launcher.run(invocations, kernel.specialize(constants))?;
        }
        Ok(())
    }
}

impl Routine for Pass {
    fn run(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        match self.scalar {
            DType::F64 => self.dispatch::<f64>(launcher, inputs, output),
            _ => self.dispatch::<f32>(launcher, inputs, output),
        }
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let radices: Vec<_> = self.radices.iter().filter(|&&radix| radix > 0).collect();
        write!(f, "FFT of length {}, a pass with the radices {radices:?}", self.len)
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
