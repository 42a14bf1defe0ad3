//! Runs a pass: cuts it into pieces that the device can bind, and gives each to its kernel.

use vkarena::{Result, Slice, View};

use super::factors::radices;
use super::kernel::{Stages, Tile};
use super::pass::Pass;
use super::tables;
use super::unrolled::Layout;
use crate::plan::routines::{Launcher, Routine, kernels};
use crate::types::DType;

impl Pass {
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
        let (roots, factors) = (inputs[1].cast()?, inputs[inputs.len() - 1].cast()?);
        let (x_parts, y_row) = (self.reads.parts(), self.y_len * self.inner * self.writes.parts());
        let at_once = self.rows_at_once();
        for first in (0..self.outer).step_by(at_once) {
            let rows = at_once.min(self.outer - first);
            let origin = self.offset.wrapping_add_signed(first as isize * self.strides[0]);
            let [before, after] = self.reach(rows);
            let end = origin + after + 1;
            let start = if end <= self.bindable(self.reads) { 0 } else { origin - before };
            let factors_origin =
                self.factors.map_or(0, |it| it.offset as isize + first as isize * it.strides[0]);
            let piece = Piece {
                x: &*x.view(start * x_parts..end * x_parts)?,
                roots: &roots,
                factors: &factors,
                y: &mut *y.view_mut(first * y_row..(first + rows) * y_row)?,
                offset: [(origin - start) as i32, factors_origin as i32],
                line_count: rows * (self.len / self.size) * self.inner,
            };
            match self.stages {
                Stages::Looped(tile) => self.run_looped(launcher, piece, tile)?,
                Stages::Unrolled(layout) => self.run_unrolled(launcher, piece, layout)?,
            }
        }
        Ok(())
    }

    #[track_caller]
    fn run_looped<T: kernels::Fourier>(
        &self,
        launcher: Launcher<'_>,
        Piece { x, roots, factors, y, offset, line_count }: Piece<'_, T>,
        tile: Tile,
    ) -> Result<()> {
        let (size, [outer_stride, stride, inner_stride]) = (self.size, self.both_strides());
        let radices = radices(size);
        let line_bits =
            (tile.len / size).min(tile.group).min(line_count.next_power_of_two()).ilog2();
        // With an odd pitch, neighbouring lines start in different banks.
        let pitch = if (size | 1) << line_bits <= tile.room { size | 1 } else { size };
        let kernel = kernels::Fft::<T> {
            x,
            roots,
            factors,
            y,
            scale: T::from_f64(self.scale),
            outer_stride,
            inner_stride,
            radices: [0, 1].map(|word| u32::from_le_bytes(radices.as_chunks().0[word])),
            offset,
            stride,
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
            flags: self.all_flags(),
        };
        let constants =
            kernels::fft::Constants { local_size_x: tile.group as u32, tile: tile.room as u32 };
        launcher.run(line_count.div_ceil(1 << line_bits) * tile.group, kernel.specialize(constants))
    }

    #[track_caller]
    fn run_unrolled<T: kernels::Fourier>(
        &self,
        launcher: Launcher<'_>,
        Piece { x, roots, factors, y, offset, line_count }: Piece<'_, T>,
        layout: Layout,
    ) -> Result<()> {
        let [outer_stride, stride, inner_stride] = self.both_strides();
        let kernel = kernels::FftUnrolled::<T> {
            x,
            roots,
            factors,
            y,
            scale: T::from_f64(self.scale),
            outer_stride,
            inner_stride,
            offset,
            stride,
            inner: self.inner as u32,
            x_len: self.x_len as u32,
            y_len: self.y_len as u32,
            signal_len: self.signal_len as u32,
            fine_bits: tables::fine_bits(self.len),
            line_count: line_count as u32,
        };
        let group = layout.team * layout.lines;
        let [radix_0, radix_1, radix_2, radix_3] = layout.radices.0.map(|it| it as u32);
        let constants = kernels::fft_unrolled::Constants {
            local_size_x: group as u32,
            radix_0,
            radix_1,
            radix_2,
            radix_3,
            team: layout.team as u32,
            lines: layout.lines as u32,
            values: layout.values as u32,
            pitch: layout.pitch as u32,
            in_parts: layout.in_parts,
            starts: (self.len / self.size) as u32,
            done: self.done as u32,
            reads: self.reads as u32,
            writes: self.writes as u32,
            flags: self.all_flags(),
        };
        launcher.run(line_count.div_ceil(layout.lines) * group, kernel.specialize(constants))
    }
}

/// What one dispatch of a pass works on.
struct Piece<'a, T: kernels::Fourier> {
    x: &'a Slice<T>,
    roots: &'a Slice<[T; 2]>,
    factors: &'a Slice<T>,
    y: &'a mut Slice<T>,
    offset: [i32; 2],
    line_count: usize,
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
