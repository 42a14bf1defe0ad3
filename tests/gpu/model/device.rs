//! Runs a program on one or more streams, and holds each read against the model's.

use std::collections::{HashMap, VecDeque};

use vkarena::bytemuck::{cast_slice, pod_collect_to_vec};
use vkarena::{Context, Download, Error, Format, Frame, Graph, Result, TextureDesc};

use super::generate::ARENA_BYTES;
use super::objects::{Objects, area};
use super::pressure::Pressure;
use super::program::{Id, Part, Read, Scope, Start, Step, noise};
use crate::support::executor::block_on;

/// The values of a check that is not yet waited for.
enum Pending {
    Bytes(Download<u8>),
    Texels(Download<u32>),
}

struct Machine<'a> {
    /// Each step picks one at random.
    streams: &'a [&'a Context],
    random: fastrand::Rng,
    expected: std::vec::IntoIter<Vec<u8>>,
    graphs: HashMap<Id, Graph>,
    downloads: VecDeque<(Part, Pending, Vec<u8>)>,
    /// None while a graph is recorded, which allocates only at its end.
    pressure: Option<Pressure>,
}

/// A read that differs from `expected` is an [`Error::Other`].
pub fn run(
    streams: &[&Context],
    program: &[Step],
    expected: Vec<Vec<u8>>,
    pressure: Option<Pressure>,
) -> Result<()> {
    let (graphs, downloads) = Default::default();
    let mut machine = Machine {
        streams,
        random: fastrand::Rng::with_seed(program.len() as u64),
        expected: expected.into_iter(),
        graphs,
        downloads,
        pressure,
    };
    machine.steps(program, None, Objects::default())?;
    assert_eq!(machine.expected.len(), 0, "every check has run");
    (0..machine.downloads.len()).try_for_each(|_| machine.collect())
}

impl Machine<'_> {
    /// Outside any frame, each command gets one of its own.
    fn steps<'f>(
        &mut self,
        steps: &[Step],
        frame: Option<&'f Frame<'_>>,
        mut objects: Objects<'f>,
    ) -> Result<()> {
        for step in steps {
            let gpu = *self.random.choice(self.streams).unwrap();
            self.pressure.as_mut().map_or(Ok(()), |pressure| pressure.before(gpu, step))?;
            let mut scratch_bytes = 0;
            match *step {
                Step::Buffer { id, bytes, start, temporary: true } => {
                    let temporary = match start {
                        Start::Upload(seed) => frame.unwrap().upload(&noise(bytes, seed)),
                        Start::Unwritten => frame.unwrap().alloc(bytes),
                        Start::Zeros | Start::Host => frame.unwrap().zeros(bytes),
                    };
                    objects.slices.insert(id, Box::new(temporary?));
                }
                Step::Buffer { id, bytes, start, temporary: false } => {
                    let buffer = match start {
                        Start::Upload(seed) => gpu.upload(&noise(bytes, seed)),
                        Start::Unwritten => gpu.alloc(bytes),
                        Start::Zeros => gpu.zeros(bytes),
                        Start::Host => gpu.host_buffer(bytes),
                    };
                    objects.slices.insert(id, Box::new(buffer?));
                }
                Step::Texture { id, size, levels, temporary } => {
                    let desc = TextureDesc::d2(Format::R32Uint, size).with_levels(levels);
                    match temporary {
                        true => objects.images.insert(id, Box::new(frame.unwrap().texture(desc)?)),
                        false => objects.images.insert(id, Box::new(gpu.texture(desc)?)),
                    };
                }
                Step::Run(ref command) => {
                    // A frame's temporaries work on the other streams too.
                    let stays = self.streams.len() == 1 || self.random.bool();
                    let own = frame.filter(|frame| stays || frame.is_recording());
                    objects.issue(own.unwrap_or(&gpu.frame()), command)?
                }
                Step::Write(ref part, seed) => {
                    let data = noise(part.bytes(), seed);
                    match part {
                        Part::Span(span) => objects.span(span)?.write(&data)?,
                        Part::Patch(patch) => objects
                            .level(patch)?
                            .write_area(area(patch), &pod_collect_to_vec::<_, u32>(&data))?,
                    }
                }
                Step::Edit(ref span) => objects.span(span)?.map_mut(|bytes| {
                    bytes.iter_mut().for_each(|byte| *byte = byte.wrapping_add(1))
                })?,
                Step::Check(ref part, read) => self.check(&mut objects, part, read)?,
                Step::Collect => self.collect()?,
                Step::Drop(id) => {
                    drop((objects.slices.remove(&id), objects.images.remove(&id)));
                    self.graphs.remove(&id);
                }
                Step::Frame(scope, ref steps) => {
                    let mut arena;
                    let inner = match scope {
                        Scope::Growing => gpu.frame(),
                        Scope::Nested => frame.unwrap().nested(),
                        Scope::Fixed => {
                            arena = gpu.arena(ARENA_BYTES)?;
                            arena.frame()
                        }
                    };
                    self.steps(steps, Some(&inner), objects.borrowed())?;
                }
                Step::Record(id, ref steps) => {
                    let pressure = self.pressure.take();
                    let work =
                        |frame: &Frame<'_>| self.steps(steps, Some(frame), objects.borrowed());
                    let graph = gpu.record(work)?;
                    (self.pressure, scratch_bytes) = (pressure, graph.scratch_bytes());
                    self.graphs.insert(id, graph);
                }
                Step::Replay(id, times) => self.graphs[&id].replay(times)?,
                Step::Flush => gpu.flush()?,
                Step::Wait if self.awaits() => block_on(gpu.finished())?,
                Step::Wait => gpu.wait()?,
                Step::Trim => gpu.trim()?,
            }
            self.pressure.iter_mut().for_each(|pressure| pressure.after(step, scratch_bytes));
        }
        Ok(())
    }

    fn check(&mut self, objects: &mut Objects<'_>, part: &Part, read: Read) -> Result<()> {
        let expected = self.expected.next().unwrap();
        let pending = match (part, read) {
            (Part::Span(span), Read::Download) => Pending::Bytes(objects.span(span)?.download()?),
            (Part::Patch(patch), Read::Download) => {
                Pending::Texels(objects.level(patch)?.download_area(area(patch))?)
            }
            (Part::Span(span), Read::Map) => {
                return objects.span(span)?.map(|seen| compare(part, seen, &expected))?;
            }
            (Part::Span(span), Read::Copy) => {
                return compare(part, &objects.span(span)?.to_vec()?, &expected);
            }
            (Part::Patch(patch), _) => {
                let mut seen = vec![0u32; expected.len() / 4];
                objects.level(patch)?.read_area(area(patch), &mut seen)?;
                return compare(part, cast_slice(&seen), &expected);
            }
        };
        self.downloads.push_back((part.clone(), pending, expected));
        Ok(())
    }

    /// A program on several streams uses futures for half of its waits.
    fn awaits(&mut self) -> bool {
        self.streams.len() > 1 && self.random.bool()
    }

    fn collect(&mut self) -> Result<()> {
        match self.downloads.pop_front() {
            Some((part, Pending::Bytes(seen), expected)) if self.awaits() => {
                compare(&part, &block_on(seen)?, &expected)
            }
            Some((part, Pending::Bytes(seen), expected)) => {
                compare(&part, &seen.wait()?, &expected)
            }
            Some((part, Pending::Texels(seen), expected)) => {
                compare(&part, cast_slice(&seen.wait()?), &expected)
            }
            None => Ok(()),
        }
    }
}

fn compare(part: &Part, seen: &[u8], expected: &[u8]) -> Result<()> {
    if seen == expected {
        return Ok(());
    }
    let at = seen.iter().zip(expected).take_while(|(seen, expected)| seen == expected).count();
    Err(Error::other(format!("{part:?} differs from the model at byte {at}")))
}
