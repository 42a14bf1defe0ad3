//! Runs `planted.comp`, which makes one access of a chosen kind at a chosen index.

use std::sync::LazyLock;

use test_kernels::tests::wild::{self, planted};
use vkarena::runtime::{Argument, Program};
use vkarena::{Buffer, Context, Format, Frame, Result, Texture, TextureDesc};

/// One kind of access. Its position in [`KINDS`] is the shader's `kind`.
pub struct Kind {
    /// How a report names what is accessed.
    pub target: &'static str,
    pub writes: bool,
    /// The first index that is out of range.
    pub end: i32,
}

const fn kind(target: &'static str, writes: bool, end: i32) -> Kind {
    Kind { target, writes, end }
}

/// The kinds before this one are those that robust access should cover. The build clamps the rest.
pub const FIRST_CLAMPED: usize = 17;

pub const KINDS: [Kind; 26] = [
    kind("source", false, 10),
    kind("source", false, 2),
    kind("source", false, 10),
    kind("target", true, 6),
    kind("target", true, 6),
    kind("target", true, 2),
    kind("parts", false, 3),
    kind("table", false, 3),
    kind("plane", false, 8),
    kind("plane", false, 4),
    kind("plane", false, 2),
    kind("plane", false, 3),
    kind("layers", false, 3),
    kind("texels", false, 5),
    kind("picture", false, 4),
    kind("picture", true, 2),
    kind("picture", true, 4),
    kind("parts", false, 2),
    kind("tile", false, 6),
    kind("sized", true, 5),
    kind("grid.cells", true, 3),
    kind("in_private", false, 7),
    kind("local", false, 4),
    kind("scratch", false, 9),
    kind("pushed", false, 5),
    kind("", false, 3),
];

impl Kind {
    /// What an access in range returns: nothing for a plain store, and else the 7 that was there.
    pub fn value(number: usize) -> u32 {
        if [3, 5, 15, 19].contains(&number) { 0 } else { 7 }
    }
}

/// The kernel's arguments. The buffers are views of the start of longer ones, whose rest holds 9.
pub struct Scene {
    source: Buffer<u32>,
    pub target: Buffer<u32>,
    pub seen: Buffer<u32>,
    plane: Texture,
    layers: Texture,
    pub picture: Texture,
}

impl Scene {
    pub fn new(gpu: &Context) -> Result<Self> {
        let sevens =
            |len| gpu.upload(&(0..100).map(|at| if at < len { 7 } else { 9 }).collect::<Vec<_>>());
        let texture = |desc| {
            let mut texture = gpu.texture(desc)?;
            gpu.frame().clear(&mut texture, 7u32).map(|()| texture)
        };
        let plane = TextureDesc::d2(Format::R32Uint, [8, 4]);
        Ok(Self {
            source: sevens(10)?,
            target: sevens(8)?,
            seen: gpu.upload(&[99])?,
            plane: texture(plane.with_levels(2))?,
            layers: texture(plane.with_layers(3))?,
            picture: texture(TextureDesc::d2(Format::R32Uint, [4, 2]))?,
        })
    }

    /// Runs the kernel as the build compiled and optimized it.
    #[track_caller]
    pub fn run(&mut self, frame: &Frame<'_>, kind: usize, i: i32) -> Result<()> {
        let (part, texels) = (self.source.view(..3)?, self.source.view(..5)?);
        let kernel = wild::Planted {
            source: &self.source.view(..10)?,
            target: &mut self.target.view_mut(..8)?,
            seen: &mut self.seen,
            parts: [&part, &part],
            table: planted::Table::new([[7; 4]; 3]),
            plane: &self.plane,
            layers: &self.layers,
            texels: texels.texels(Format::R32Uint),
            picture: &mut self.picture,
            kind: kind as u32,
            i,
            pushed: [7; 5],
        };
        frame.run(8, kernel)
    }

    /// Runs the same source as a run-time program, which is not optimized.
    #[track_caller]
    pub fn run_program(&mut self, frame: &Frame<'_>, kind: usize, i: i32) -> Result<()> {
        static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
            Program::from_glsl("Planted", include_str!("../shaders/wild/planted.comp")).unwrap()
        });
        let (source, part, texels) =
            (self.source.view(..10)?, self.source.view(..3)?, self.source.view(..5)?);
        let mut target = self.target.view_mut(..8)?;
        let call = PROGRAM.bind([
            Argument::buffer("source", &source),
            Argument::buffer_mut("target", &mut target),
            Argument::buffer_mut("seen", &mut self.seen),
            Argument::buffer("parts", &part),
            Argument::buffer("parts", &part),
            Argument::value("table", [[7u32; 4]; 3]),
            Argument::image("plane", &self.plane),
            Argument::image("layers", &self.layers),
            Argument::texels("texels", texels.texels(Format::R32Uint)),
            Argument::image_mut("picture", &mut self.picture),
            Argument::value("kind", kind as u32),
            Argument::value("i", i),
            Argument::value("pushed", [7u32; 5]),
        ])?;
        frame.run(8, call)
    }
}
