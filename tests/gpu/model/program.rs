//! Programs as plain data, so that the device and the model can both run them.

use std::ops::Range;

/// Names a buffer, a texture or a graph. None is used twice.
pub type Id = usize;

/// Bytes of a buffer.
#[derive(Clone, Debug)]
pub struct Span {
    pub id: Id,
    pub bytes: Range<usize>,
}

/// A rectangle in one level of a texture. Every texture is 2D, of `R32Uint`.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    pub id: Id,
    pub level: usize,
    pub origin: [usize; 2],
    pub size: [usize; 2],
}

/// What the host reads or writes.
#[derive(Clone, Debug)]
pub enum Part {
    Span(Span),
    Patch(Patch),
}

/// Work for the device. The source comes first. Two parts of one object never overlap.
#[derive(Debug)]
pub enum Command {
    /// With a value of 1, 3, 4 or 8 bytes.
    Fill(Span, Vec<u8>),
    Copy(Span, Span),
    Count {
        x: Span,
        step: u32,
        indirect: bool,
    },
    Mix(Span, Span, u32),
    Fetch(Span, Span),
    Clear {
        id: Id,
        levels: Range<usize>,
        texel: u32,
    },
    /// With the texels from one row of the span to the next.
    ToImage(Span, Patch, usize),
    FromImage(Patch, Span, usize),
    CopyImage(Patch, Patch),
    /// From one whole level to another.
    Blend(Patch, Patch),
}

/// How a buffer is made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Zeros,
    /// With the noise of this seed.
    Upload(u64),
    Host,
    /// The next step writes all of it.
    Unwritten,
}

#[derive(Clone, Copy, Debug)]
pub enum Read {
    Copy,
    Map,
    /// It is checked at a later `Collect`.
    Download,
}

#[derive(Clone, Copy, Debug)]
pub enum Scope {
    Growing,
    Fixed,
    Nested,
}

#[derive(Debug)]
pub enum Step {
    Buffer {
        id: Id,
        bytes: usize,
        start: Start,
        temporary: bool,
    },
    /// A temporary one is cleared by the next step.
    Texture {
        id: Id,
        size: [usize; 2],
        levels: usize,
        temporary: bool,
    },
    Run(Command),
    /// With the noise of this seed.
    Write(Part, u64),
    /// Adds one to each byte, through `map_mut`.
    Edit(Span),
    Check(Part, Read),
    /// Checks the oldest download.
    Collect,
    Drop(Id),
    /// What the steps make goes with the frame.
    Frame(Scope, Vec<Step>),
    Record(Id, Vec<Step>),
    Replay(Id, usize),
    Flush,
    Wait,
    Trim,
}

impl Part {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Span(span) => span.bytes.len(),
            Self::Patch(patch) => 4 * patch.size[0] * patch.size[1],
        }
    }
}

pub fn level_size(size: [usize; 2], level: usize) -> [usize; 2] {
    size.map(|side| (side >> level).max(1))
}

pub fn noise(bytes: usize, seed: u64) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    noise
}
