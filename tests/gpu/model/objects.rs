//! The buffers and textures that a step can reach, and the commands on them.

use std::collections::BTreeMap;
use std::ops::DerefMut;

use vkarena::{Area, Format, Frame, Grid, Image, ImageViewMut, Pitch, Result, Slice, ViewMut};

use super::program::{Command, Id, Patch, Span};
use crate::shaders::contract::{Blend, Fetch};
use crate::shaders::core::{Count, Mix, mix};

/// Each is an owner, a temporary, or a borrow of an outer scope's.
#[derive(Default)]
pub struct Objects<'a> {
    pub slices: BTreeMap<Id, Box<dyn DerefMut<Target = Slice<u8>> + 'a>>,
    pub images: BTreeMap<Id, Box<dyn DerefMut<Target = Image> + 'a>>,
}

impl Objects<'_> {
    pub fn borrowed(&mut self) -> Objects<'_> {
        let mut inner = Objects::default();
        for (&id, slice) in &mut self.slices {
            inner.slices.insert(id, Box::new(&mut ***slice));
        }
        for (&id, image) in &mut self.images {
            inner.images.insert(id, Box::new(&mut ***image));
        }
        inner
    }

    pub fn span(&mut self, span: &Span) -> Result<ViewMut<'_, u8>> {
        self.slices.get_mut(&span.id).unwrap().view_mut(span.bytes.clone())
    }

    pub fn level(&mut self, patch: &Patch) -> Result<ImageViewMut<'_>> {
        self.images.get_mut(&patch.id).unwrap().level_mut(patch.level)
    }

    fn spans(&mut self, from: &Span, to: &Span) -> Result<(ViewMut<'_, u8>, ViewMut<'_, u8>)> {
        if from.id != to.id {
            let (source, target) = two(&mut self.slices, from.id, to.id);
            return Ok((source.view_mut(from.bytes.clone())?, target.view_mut(to.bytes.clone())?));
        }
        let (starts, bytes) = ([from.bytes.start, to.bytes.start], from.bytes.len());
        let (low, high) = (starts[0].min(starts[1]), starts[0].max(starts[1]));
        let (before, rest) = self.slices.get_mut(&to.id).unwrap().split_at_mut(high)?;
        let (first, second) = (before.into_view(low..low + bytes)?, rest.into_view(..bytes)?);
        Ok(if starts[0] == low { (first, second) } else { (second, first) })
    }

    fn with_levels(
        &mut self,
        (from, to): (&Patch, &Patch),
        work: impl FnOnce(&Image, &mut Image) -> Result<()>,
    ) -> Result<()> {
        if from.id != to.id {
            let (source, target) = two(&mut self.images, from.id, to.id);
            let source = source.levels(from.level..source.desc().levels())?;
            return work(&source, &mut target.level_mut(to.level)?);
        }
        let image = self.images.get_mut(&to.id).unwrap();
        let (mut before, mut rest) = image.split_levels_mut(from.level.max(to.level))?;
        match from.level < to.level {
            true => work(&before.level(from.level)?, &mut rest),
            false => work(&rest, &mut before.level_mut(to.level)?),
        }
    }

    pub fn issue(&mut self, frame: &Frame<'_>, command: &Command) -> Result<()> {
        match command {
            Command::Fill(to, value) => match value[..] {
                [byte] => frame.fill(&mut *self.span(to)?, byte),
                [_, _, _] => fill::<3>(frame, self.span(to)?, value),
                [_, _, _, _] => fill::<4>(frame, self.span(to)?, value),
                _ => fill::<8>(frame, self.span(to)?, value),
            },
            Command::Copy(from, to) => {
                let (from, mut to) = self.spans(from, to)?;
                frame.copy(&from, &mut to)
            }
            &Command::Count { ref x, step, indirect } => {
                let x = &mut *self.span(x)?.into_cast::<u32>()?;
                if !indirect {
                    return frame.run(x.len(), Count { x, step });
                }
                let inner = frame.nested();
                let mut groups = inner.alloc(3)?;
                inner.fill(&mut groups, 1)?;
                inner.fill(&mut *groups.view_mut(..1)?, x.len().div_ceil(64) as u32)?;
                inner.run(Grid::indirect(&groups), Count { x, step })
            }
            Command::Mix(from, to, add) => {
                let (from, mut to) = self.spans(from, to)?;
                let (from, to) = (&*from.cast()?, &mut *to.cast_mut()?);
                frame.run(to.len(), Mix { from, to, params: mix::Params::new(*add) })
            }
            Command::Fetch(from, to) => {
                let (from, to) = self.spans(from, to)?;
                let (from, to) = (from.cast::<u32>()?, &mut *to.into_cast()?);
                frame.run(to.len(), Fetch { from: from.texels(Format::R32Uint), to })
            }
            Command::Clear { id, levels, texel } => {
                let image = self.images.get_mut(id).unwrap();
                frame.clear(&mut image.levels_mut(levels.clone())?, *texel)
            }
            Command::ToImage(from, to, pitch) => {
                let from = self.slices[&from.id].view(from.bytes.clone())?;
                let mut level = self.images.get_mut(&to.id).unwrap().level_mut(to.level)?;
                frame.copy_to_image(&from, Pitch::rows(*pitch), &mut level, area(to))
            }
            Command::FromImage(from, to, pitch) => {
                let level = self.images[&from.id].level(from.level)?;
                let mut to = self.slices.get_mut(&to.id).unwrap().view_mut(to.bytes.clone())?;
                frame.copy_from_image(&level, area(from), &mut to, Pitch::rows(*pitch))
            }
            Command::CopyImage(from, to) => self.with_levels((from, to), |source, target| {
                frame.copy_image(source, area(from), target, area(to))
            }),
            Command::Blend(from, to) => self.with_levels((from, to), |source, target| {
                // SwiftShader fetches from the wrong level of a longer view: see docs/drivers.md.
                let is_faulty = frame.context().device().driver.contains("SwiftShader");
                let from = if is_faulty { &source.level(0)? } else { source };
                frame.run(to.size, Blend { from, to: target })
            }),
        }
    }
}

pub fn area(&Patch { origin: [x, y], size: [width, height], .. }: &Patch) -> Area {
    Area::new([x, y, 0], [width, height, 1])
}

fn fill<const N: usize>(frame: &Frame<'_>, to: ViewMut<'_, u8>, value: &[u8]) -> Result<()> {
    frame.fill(&mut *to.into_cast()?, <[u8; N]>::try_from(value).unwrap())
}

fn two<T>(all: &mut BTreeMap<Id, T>, a: Id, b: Id) -> (&mut T, &mut T) {
    let mut both = all.iter_mut().filter(|(id, _)| [a, b].contains(id)).map(|(_, object)| object);
    let (low, high) = (both.next().unwrap(), both.next().unwrap());
    if a < b { (low, high) } else { (high, low) }
}
