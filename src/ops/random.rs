//! Random numbers from Philox4x32-10, with the position in the sequence kept on the device.

use super::drive::{Operands, Operation};
use super::kernels;
use super::number::{Float, Number, typed};
use crate::{Buffer, Context, Frame, Result, Slice};

/// A Philox4x32-10 generator. A seed gives the same values on every device.
///
/// The key is the seed. The counter is the position in its low half and the stream in its high
/// half. Each counter makes a block of 16 bytes, and a call advances the position past every
/// block that it used, even in part. That happens on the device, so every replay of a graph draws new numbers.
#[derive(Debug)]
pub struct Random {
    seed: u64,
    stream: u64,
    position: Buffer<[u32; 2]>,
}

/// The values are those of `shaders/random.comp`.
#[derive(Clone, Copy)]
enum Distribution {
    Bits = 0,
    Uniform = 1,
    Normal = 2,
}

impl Random {
    /// A generator at position 0 of stream 0.
    ///
    /// # Errors
    /// As [`Context::zeros`].
    #[track_caller]
    pub fn new(gpu: &Context, seed: u64) -> Result<Self> {
        Ok(Self { seed, stream: 0, position: gpu.zeros(1)? })
    }

    /// Picks one of the seed's 2⁶⁴ independent sequences.
    #[must_use]
    pub fn with_stream(self, stream: u64) -> Self {
        Self { stream, ..self }
    }

    /// Moves to a position, counted in blocks of 16 bytes.
    ///
    /// # Errors
    /// As [`Frame::fill`].
    #[track_caller]
    pub fn seek(&mut self, frame: &Frame<'_>, position: u64) -> Result<()> {
        self.check(Operation::new(frame, "Random::seek"))?;
        frame.fill(&mut self.position, halves(position))
    }

    /// Fills `out` with raw bits. For 64-bit integers, pass `cast_mut()` of them.
    ///
    /// # Errors
    /// Only [those of every operation](super#errors).
    #[track_caller]
    pub fn bits(&mut self, frame: &Frame<'_>, out: &mut Slice<u32>) -> Result<()> {
        self.draw(Operation::new(frame, "Random::bits"), Distribution::Bits, out)
    }

    /// Fills `out` evenly from [0, 1), with 24 random bits in an `f32` and 53 in an `f64`.
    ///
    /// # Errors
    /// Only [those of every operation](super#errors).
    #[track_caller]
    pub fn uniform<T: Float>(&mut self, frame: &Frame<'_>, out: &mut Slice<T>) -> Result<()> {
        self.draw(Operation::new(frame, "Random::uniform"), Distribution::Uniform, out)
    }

    /// Fills `out` from the normal distribution of mean 0 and variance 1, by Box and Muller's
    /// transform. An `f32` reaches ±6.7, and an `f64` ±9.4.
    ///
    /// # Errors
    /// Only [those of every operation](super#errors).
    #[track_caller]
    pub fn normal<T: Float>(&mut self, frame: &Frame<'_>, out: &mut Slice<T>) -> Result<()> {
        self.draw(Operation::new(frame, "Random::normal"), Distribution::Normal, out)
    }

    fn check(&self, operation: Operation<'_>) -> Result<()> {
        operation.check("the generator", &self.position)
    }

    #[track_caller]
    fn draw<T: Number>(
        &mut self,
        operation: Operation<'_>,
        distribution: Distribution,
        out: &mut Slice<T>,
    ) -> Result<()> {
        self.check(operation)?;
        operation.check("`out`", out)?;
        let mut words = out.cast_mut::<u32>()?;
        // Kernels count words in 32 bits, so the generator advances after each part of this size.
        let (len, step) = (words.len(), 1 << 31);
        for start in (0..len.max(1)).step_by(step) {
            let mut part = words.view_mut(start..len.min(start.saturating_add(step)))?;
            self.draw_words::<T>(operation, distribution, &mut part)?;
        }
        Ok(())
    }

    #[track_caller]
    fn draw_words<T: Number>(
        &mut self,
        operation: Operation<'_>,
        distribution: Distribution,
        words: &mut Slice<u32>,
    ) -> Result<()> {
        // Several blocks for each invocation share the work on the key, but a short draw ends sooner
        // with one.
        let items = if words.len() < 1 << 22 { 1 } else { 4 };
        for dispatch in Operands::new(operation, "`out`", words)?.dispatches(1024 * items as usize)
        {
            typed!(T, [Random32, RandomF64, RandomF64], {
                let kernel = Typed {
                    position: &self.position,
                    words: &mut dispatch.part_mut(words)?,
                    key: halves(self.seed),
                    stream: halves(self.stream),
                    first_block: dispatch.first / 4,
                    len: dispatch.len,
                };
                let constants =
                    Constants { kind: T::KIND as u32, distribution: distribution as u32, items };
                operation.run(dispatch.grid(), kernel.specialize(constants))?;
            });
        }
        let blocks = words.len().div_ceil(4) as u32;
        operation.run(1, kernels::Advance { position: &mut self.position, blocks })
    }
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}
