//! Writes a valid random program. Objects are few, so that their uses collide.

use fastrand::Rng;

use super::program::{Command, Id, Part, Patch, Read, Scope, Span, Start, Step, level_size};

const MOST_IN_A_SCOPE: usize = 6;
const MOST_GRAPHS: usize = 3;
const DEEPEST: usize = 3;
const LARGEST: usize = 70_000;
/// No frame's temporaries, with those of its nested frames, need more.
pub const ARENA_BYTES: u64 = ((DEEPEST * MOST_IN_A_SCOPE + 1) * (LARGEST + 256)) as u64;

#[derive(Clone, Copy)]
enum Shape {
    Bytes(usize),
    Texels { size: [usize; 2], levels: usize },
}

#[derive(Clone, Copy)]
struct Object {
    id: Id,
    shape: Shape,
    temporary: bool,
}

struct Writer {
    random: Rng,
    /// Those in reach, the innermost scope's last.
    objects: Vec<Object>,
    graphs: Vec<Id>,
    ids: Id,
    depth: usize,
    recording: bool,
}

/// It ends by checking all that is still alive.
pub fn program(seed: u64, length: usize) -> Vec<Step> {
    let (objects, graphs, random) = (Vec::new(), Vec::new(), Rng::with_seed(seed));
    Writer { random, objects, graphs, ids: 0, depth: 0, recording: false }.scope(length)
}

impl Writer {
    fn scope(&mut self, length: usize) -> Vec<Step> {
        let (outer, mut steps) = (self.objects.len(), Vec::new());
        for _ in 0..length {
            let own = self.objects.len() - outer;
            match self.random.u8(..100) {
                0..14 if own < MOST_IN_A_SCOPE => steps.extend(self.create()),
                0..16 if own > 0 => {
                    steps.push(Step::Drop(self.objects.remove(outer + self.random.usize(..own)).id))
                }
                16..22 if self.depth < DEEPEST => steps.push(self.frame()),
                22..44 if !self.recording => steps.extend(self.host_step()),
                _ => steps.extend(self.command().map(Step::Run)),
            }
        }
        // A read waits, and waits hide faults: most frames end with their work in flight.
        let checked = self.depth == 0 || (!self.recording && self.random.u8(..4) == 0);
        for Object { id, shape, .. } in self.objects.drain(outer..).filter(|_| checked) {
            let parts = match shape {
                Shape::Bytes(bytes) => vec![Part::Span(Span { id, bytes: 0..bytes })],
                Shape::Texels { size, levels } => {
                    (0..levels).map(|level| Part::Patch(whole(id, size, level))).collect()
                }
            };
            steps.extend(parts.into_iter().map(|part| Step::Check(part, Read::Copy)));
        }
        steps
    }

    fn inner_scope(&mut self, length: usize) -> Vec<Step> {
        self.depth += 1;
        let steps = self.scope(length);
        self.depth -= 1;
        steps
    }

    fn frame(&mut self) -> Step {
        let scope = match self.random.u8(..4) {
            _ if self.recording => Scope::Nested,
            0 if self.depth == 0 => Scope::Fixed,
            1.. if self.depth > 0 => Scope::Nested,
            _ => Scope::Growing,
        };
        let length = self.random.usize(2..16);
        Step::Frame(scope, self.inner_scope(length))
    }

    fn record(&mut self) -> Step {
        // A few are long enough to be cut into several command buffers.
        let length = if self.random.u8(..10) == 0 { 130 } else { self.random.usize(0..16) };
        let all = self.objects.clone();
        self.objects.retain(|object| !object.temporary);
        self.recording = true;
        let depth = std::mem::replace(&mut self.depth, 1);
        let steps = self.scope(length);
        (self.objects, self.recording, self.depth) = (all, false, depth);
        self.ids += 1;
        self.graphs.push(self.ids);
        Step::Record(self.ids, steps)
    }

    fn create(&mut self) -> Vec<Step> {
        self.ids += 1;
        let (id, random) = (self.ids, &mut self.random);
        let temporary = self.recording || (self.depth > 0 && random.u8(..4) > 0);
        if random.u8(..3) == 0 {
            // Few layouts, so that images are reused.
            let (size, levels) =
                [([1, 1], 1), ([5, 3], 3), ([16, 9], 2), ([33, 20], 4)][random.usize(..4)];
            self.objects.push(Object { id, shape: Shape::Texels { size, levels }, temporary });
            let mut steps = vec![Step::Texture { id, size, levels, temporary }];
            let clear = Command::Clear { id, levels: 0..levels, texel: random.u32(..) };
            steps.extend(temporary.then_some(Step::Run(clear)));
            return steps;
        }
        let bytes = match random.u8(..10) {
            0 => random.usize(0..8),
            1 => random.usize(..=LARGEST),
            2..6 => 1024 - random.usize(..8),
            _ => random.usize(..4000),
        };
        let start = match random.u8(..6) {
            0 => Start::Zeros,
            1 if !temporary => Start::Host,
            2 | 3 => Start::Unwritten,
            _ => Start::Upload(random.u64(..)),
        };
        self.objects.push(Object { id, shape: Shape::Bytes(bytes), temporary });
        let (mut steps, all) =
            (vec![Step::Buffer { id, bytes, start, temporary }], Span { id, bytes: 0..bytes });
        steps.extend((start == Start::Unwritten).then(|| match self.recording || random.bool() {
            true => Step::Run(Command::Fill(all, vec![random.u8(..)])),
            false => Step::Write(Part::Span(all), random.u64(..)),
        }));
        steps
    }

    fn host_step(&mut self) -> Option<Step> {
        Some(match self.random.u8(..40) {
            0..7 => Step::Write(self.part()?, self.random.u64(..)),
            7..9 => Step::Edit(self.span(1)?),
            9..13 => Step::Check(self.part()?, Read::Copy),
            13..16 => Step::Check(Part::Span(self.span(1)?), Read::Map),
            16..20 => Step::Check(self.part()?, Read::Download),
            20..24 => Step::Collect,
            24..28 if self.graphs.len() < MOST_GRAPHS => self.record(),
            24..28 => Step::Drop(self.graphs.swap_remove(self.random.usize(..MOST_GRAPHS))),
            28..36 => {
                let times = self.random.choice([0, 1, 1, 1, 2, 2, 3, 19])?;
                Step::Replay(*self.random.choice(&self.graphs)?, times)
            }
            36..38 => Step::Flush,
            38 => Step::Wait,
            _ => Step::Trim,
        })
    }

    fn command(&mut self) -> Option<Command> {
        let number = self.random.u32(..);
        Some(match self.random.u8(..20) {
            0..2 => {
                let size = self.random.choice([1, 3, 4, 8])?;
                Command::Fill(self.span(size)?, (0..size).map(|_| self.random.u8(..)).collect())
            }
            2..5 => self.spans(1).map(|(from, to)| Command::Copy(from, to))?,
            5..9 => Command::Count { x: self.span(4)?, step: number, indirect: number & 3 == 0 },
            9..11 => self.spans(4).map(|(from, to)| Command::Mix(from, to, number))?,
            11 => self.spans(4).map(|(from, to)| Command::Fetch(from, to))?,
            12 => {
                let Patch { id, level, .. } = self.level()?;
                let first = self.random.usize(..=level);
                Command::Clear { id, levels: first..level + 1, texel: number * (number & 1) }
            }
            which @ 13..17 => {
                let patch = self.patch()?;
                let ([width, height], gap) = (patch.size, self.random.usize(..3));
                let span = self.span_of(4 * ((height - 1) * (width + gap) + width))?;
                match which & 1 {
                    0 => Command::ToImage(span, patch, width + gap),
                    _ => Command::FromImage(patch, span, width + gap),
                }
            }
            17 => {
                let (from, to) = apart(self.patch()?, self.patch()?)?;
                let size = [0, 1].map(|axis| from.size[axis].min(to.size[axis]));
                Command::CopyImage(Patch { size, ..from }, Patch { size, ..to })
            }
            _ => apart(self.level()?, self.level()?).map(|(from, to)| Command::Blend(from, to))?,
        })
    }

    /// A buffer of at least that many bytes, with its size.
    fn buffer(&mut self, least: usize) -> Option<(Id, usize)> {
        let buffers = self.objects.iter().filter_map(|object| match object.shape {
            Shape::Bytes(bytes) if bytes >= least => Some((object.id, bytes)),
            _ => None,
        });
        self.random.choice(buffers.collect::<Vec<_>>())
    }

    /// Half start where any device can bind them, and the rest at any byte.
    fn place(&mut self, id: Id, bytes: usize, room: usize) -> Span {
        let start = self.random.usize(..=room - bytes);
        let start = if self.random.bool() { start / 256 * 256 } else { start };
        Span { id, bytes: start..start + bytes }
    }

    fn span_of(&mut self, bytes: usize) -> Option<Span> {
        self.buffer(bytes).map(|(id, room)| self.place(id, bytes, room))
    }

    /// A whole number of elements of that size.
    fn span(&mut self, element: usize) -> Option<Span> {
        let (id, room) = self.buffer(0)?;
        let bytes = if self.random.u8(..3) == 0 { room } else { self.random.usize(..=room) };
        Some(self.place(id, bytes / element * element, room))
    }

    /// Two of one length, which may be parts of one buffer.
    fn spans(&mut self, element: usize) -> Option<(Span, Span)> {
        let (mut from, mut to) = (self.span(element)?, self.span(element)?);
        let mut bytes = from.bytes.len().min(to.bytes.len());
        if from.id == to.id {
            bytes = bytes.min(from.bytes.start.abs_diff(to.bytes.start)) / element * element;
        }
        (from.bytes.end, to.bytes.end) = (from.bytes.start + bytes, to.bytes.start + bytes);
        Some((from, to))
    }

    fn level(&mut self) -> Option<Patch> {
        let textures = self.objects.iter().filter_map(|object| match object.shape {
            Shape::Texels { size, levels } => Some((object.id, size, levels)),
            Shape::Bytes(_) => None,
        });
        let (id, size, levels) = self.random.choice(textures.collect::<Vec<_>>())?;
        Some(whole(id, size, self.random.usize(..levels)))
    }

    fn patch(&mut self) -> Option<Patch> {
        let level = self.level()?;
        let size = level.size.map(|side| self.random.usize(1..=side));
        let origin = [0, 1].map(|axis| self.random.usize(..=level.size[axis] - size[axis]));
        Some(Patch { origin, size, ..level })
    }

    fn part(&mut self) -> Option<Part> {
        match self.random.u8(..3) {
            0 => self.patch().map(Part::Patch),
            _ => self.span(1).map(Part::Span),
        }
    }
}

fn whole(id: Id, size: [usize; 2], level: usize) -> Patch {
    Patch { id, level, origin: [0; 2], size: level_size(size, level) }
}

fn apart(a: Patch, b: Patch) -> Option<(Patch, Patch)> {
    ((a.id, a.level) != (b.id, b.level)).then_some((a, b))
}
