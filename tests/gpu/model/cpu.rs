//! The model: plain vectors, and each step done at once.

use std::collections::HashMap;

use vkarena::bytemuck::{cast_slice, pod_collect_to_vec};

use super::program::{Command, Id, Part, Patch, Span, Start, Step, level_size, noise};

/// Nothing is ever freed, as a graph may still use it.
#[derive(Default)]
struct Model<'p> {
    buffers: HashMap<Id, Vec<u8>>,
    /// For each level, its width and its bytes.
    textures: HashMap<Id, Vec<(usize, Vec<u8>)>>,
    graphs: HashMap<Id, &'p [Step]>,
    seen: Vec<Vec<u8>>,
}

/// What each `Check` of the program must see, in order.
pub fn expected(program: &[Step]) -> Vec<Vec<u8>> {
    let mut model = Model::default();
    model.steps(program);
    model.seen
}

impl<'p> Model<'p> {
    fn steps(&mut self, steps: &'p [Step]) {
        for step in steps {
            match *step {
                Step::Buffer { id, bytes, start: Start::Upload(seed), .. } => {
                    self.buffers.insert(id, noise(bytes, seed));
                }
                Step::Buffer { id, bytes, .. } => _ = self.buffers.insert(id, vec![0; bytes]),
                Step::Texture { id, size, levels, .. } => {
                    let sizes = (0..levels).map(|level| level_size(size, level));
                    let levels = sizes.map(|[width, height]| (width, vec![0; 4 * width * height]));
                    self.textures.insert(id, levels.collect());
                }
                Step::Run(ref command) => self.command(command),
                Step::Write(ref part, seed) => {
                    let data = noise(part.bytes(), seed);
                    match part {
                        Part::Span(span) => self.span(span).copy_from_slice(&data),
                        Part::Patch(patch) => self.write_patch(patch, &data, patch.size[0]),
                    }
                }
                Step::Edit(ref span) => {
                    self.span(span).iter_mut().for_each(|byte| *byte = byte.wrapping_add(1))
                }
                Step::Check(ref part, _) => {
                    let bytes = match part {
                        Part::Span(span) => self.span(span).to_vec(),
                        Part::Patch(patch) => self.read_patch(patch),
                    };
                    self.seen.push(bytes);
                }
                Step::Frame(_, ref steps) => self.steps(steps),
                Step::Record(id, ref steps) => _ = self.graphs.insert(id, steps),
                Step::Replay(id, times) => (0..times).for_each(|_| self.steps(self.graphs[&id])),
                Step::Collect | Step::Drop(_) | Step::Flush | Step::Wait | Step::Trim => {}
            }
        }
    }

    fn command(&mut self, command: &Command) {
        let count = |old: u32, step: u32| old.wrapping_mul(3).wrapping_add(step);
        match command {
            Command::Fill(to, value) => {
                self.span(to).copy_from_slice(&value.repeat(to.bytes.len() / value.len()))
            }
            Command::Copy(from, to) => {
                let bytes = self.span(from).to_vec();
                self.span(to).copy_from_slice(&bytes);
            }
            Command::Count { x, step, .. } => map_words(self.span(x), |_, old| count(old, *step)),
            Command::Mix(from, to, add) => {
                let from = words(self.span(from));
                map_words(self.span(to), |i, _| from[from.len() - 1 - i].wrapping_add(*add));
            }
            Command::Fetch(from, to) => {
                let from = words(self.span(from));
                map_words(self.span(to), |i, old| count(old, from[i]));
            }
            Command::Clear { id, levels, texel } => {
                for (_, bytes) in &mut self.textures.get_mut(id).unwrap()[levels.clone()] {
                    map_words(bytes, |_, _| *texel);
                }
            }
            Command::ToImage(from, to, pitch) => {
                let bytes = self.span(from).to_vec();
                self.write_patch(to, &bytes, *pitch);
            }
            Command::FromImage(from, to, pitch) => {
                let texels = self.read_patch(from);
                let rows = texels.chunks(4 * from.size[0]);
                for (room, row) in self.span(to).chunks_mut(4 * pitch).zip(rows) {
                    room[..row.len()].copy_from_slice(row);
                }
            }
            Command::CopyImage(from, to) => {
                let texels = self.read_patch(from);
                self.write_patch(to, &texels, to.size[0]);
            }
            Command::Blend(from, to) => {
                let (tile, mut texels) = (words(&self.read_patch(from)), self.read_patch(to));
                let ([across, down], width) = (from.size, to.size[0]);
                map_words(&mut texels, |i, old| {
                    count(old, tile[i / width % down * across + i % width % across])
                });
                self.write_patch(to, &texels, width);
            }
        }
    }

    fn span(&mut self, span: &Span) -> &mut [u8] {
        &mut self.buffers.get_mut(&span.id).unwrap()[span.bytes.clone()]
    }

    fn rows(&mut self, patch: &Patch) -> impl Iterator<Item = &mut [u8]> {
        let (width, bytes) = &mut self.textures.get_mut(&patch.id).unwrap()[patch.level];
        let ([x, y], [across, down]) = (patch.origin, patch.size);
        let rows = bytes.chunks_mut(4 * *width).skip(y).take(down);
        rows.map(move |row| &mut row[4 * x..4 * (x + across)])
    }

    fn read_patch(&mut self, patch: &Patch) -> Vec<u8> {
        self.rows(patch).flat_map(|row| row.to_vec()).collect()
    }

    fn write_patch(&mut self, patch: &Patch, bytes: &[u8], pitch: usize) {
        for (row, from) in self.rows(patch).zip(bytes.chunks(4 * pitch)) {
            row.copy_from_slice(&from[..row.len()]);
        }
    }
}

fn words(bytes: &[u8]) -> Vec<u32> {
    pod_collect_to_vec(bytes)
}

fn map_words(bytes: &mut [u8], new: impl Fn(usize, u32) -> u32) {
    let new: Vec<_> = words(bytes).into_iter().enumerate().map(|(i, old)| new(i, old)).collect();
    bytes.copy_from_slice(cast_slice(&new));
}
