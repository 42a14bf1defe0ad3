//! Keeps a context at 80% of its memory limit, where every call must still succeed.
//!
//! It counts the live bytes as the contract does, from the program alone. Before each step it
//! fills the room that the step leaves with ballast: buffers that come and go at random, and so
//! scatter the program's objects over pages that are mostly empty.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Mutex;

use vkarena::{Buffer, Context, Error, Format, Result, TextureDesc};

use super::generate::ARENA_BYTES;
use super::program::{Command, Id, Read, Scope, Start, Step, noise};
use crate::support::{Gpu, gpu};

pub const LIMIT: u64 = 4 << 20;

fn rounded(bytes: usize) -> u64 {
    bytes.next_multiple_of(256) as u64
}

pub struct Pressure {
    random: fastrand::Rng,
    /// Each with the seed of its contents.
    ballast: Vec<(Buffer<u8>, u64)>,
    /// The bytes of each buffer, texture and graph, for as long as it or a graph of it lives.
    objects: HashMap<Id, u64>,
    dropped: HashSet<Id>,
    /// The objects that each graph keeps alive.
    graphs: HashMap<Id, Vec<Id>>,
    /// For each open frame, the bytes that it holds and the objects that end with it.
    frames: Vec<(u64, Vec<Id>)>,
    /// Whether each of those draws on a fixed arena, which counts whole.
    is_fixed: Vec<bool>,
    downloads: VecDeque<u64>,
    /// Measures textures. It is opened only once, since a GPU takes a fifth of a second to open.
    empty: Option<Gpu>,
}

impl Pressure {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            ballast: Vec::new(),
            objects: HashMap::new(),
            dropped: HashSet::new(),
            graphs: HashMap::new(),
            frames: Vec::new(),
            is_fixed: Vec::new(),
            downloads: Default::default(),
            empty: None,
        }
    }

    /// As the driver sizes it, which a context that holds nothing else shows.
    fn texture_bytes(&mut self, size: [usize; 2], levels: usize) -> u64 {
        static SIZES: Mutex<BTreeMap<([usize; 2], usize), u64>> = Mutex::new(BTreeMap::new());
        *SIZES.lock().unwrap().entry((size, levels)).or_insert_with(|| {
            let gpu = self.empty.get_or_insert_with(gpu);
            let _texture = gpu.texture(TextureDesc::d2(Format::R32Uint, size).with_levels(levels));
            gpu.trim().unwrap();
            rounded(gpu.memory().reserved as usize)
        })
    }

    /// The most that a step asks for, besides the steps inside it.
    fn request(&mut self, step: &Step) -> u64 {
        let in_arena = self.is_fixed.last() == Some(&true);
        match step {
            Step::Buffer { temporary: true, .. } if in_arena => 0,
            Step::Buffer { bytes, .. } => rounded(*bytes),
            Step::Texture { size, levels, .. } => self.texture_bytes(*size, *levels),
            Step::Run(command) => scratch(command),
            Step::Check(part, Read::Download) => rounded(part.bytes()),
            Step::Frame(Scope::Fixed, _) => rounded(ARENA_BYTES as usize),
            Step::Record(_, steps) => self.graph_bound(steps),
            _ => 0,
        }
    }

    /// What a graph would hold if none of its temporaries shared memory.
    fn graph_bound(&mut self, steps: &[Step]) -> u64 {
        let bound = |step: &Step| match step {
            Step::Frame(_, steps) => self.graph_bound(steps),
            Step::Buffer { bytes, .. } => 2 * rounded(*bytes) + 256,
            Step::Run(command) => scratch(command) + 1280,
            step => self.request(step),
        };
        steps.iter().map(bound).sum()
    }

    fn alive(&self) -> u64 {
        let frames = self.frames.iter().map(|(bytes, _)| bytes);
        self.objects.values().chain(frames).chain(&self.downloads).sum()
    }

    /// Leaves exactly the room that the step may ask for, and counts what it makes.
    pub fn before(&mut self, gpu: &Context, step: &Step) -> Result<()> {
        let request = self.request(step);
        let room = (LIMIT / 5 * 4).saturating_sub(self.alive() + request);
        let scatters = self.random.u8(..16) == 0;
        let mut held: u64 = self.ballast.iter().map(|(buffer, _)| rounded(buffer.len())).sum();
        while held > if scatters { room / 4 } else { room } {
            let (buffer, seed) = self.ballast.swap_remove(self.random.usize(..self.ballast.len()));
            if buffer.to_vec()? != noise(buffer.len(), seed) {
                return Err(Error::other("the ballast differs from the model"));
            }
            held -= rounded(buffer.len());
        }
        // Holes suit small buffers, so a scattering is followed by large ones every other time.
        let largest = if scatters && self.random.bool() { 1 << 20 } else { 16 << 10 };
        while room - held >= 256 {
            let bytes =
                self.random.u64(largest / 2..=largest).min((room - held) / 256 * 256) as usize;
            let seed = self.random.u64(..);
            self.ballast.push((gpu.upload(&noise(bytes, seed))?, seed));
            held += rounded(bytes);
        }
        self.count(step, request);
        Ok(())
    }

    fn count(&mut self, step: &Step, request: u64) {
        match *step {
            Step::Buffer { temporary: true, .. } | Step::Texture { temporary: true, .. } => {
                self.frames.last_mut().unwrap().0 += request
            }
            Step::Buffer { id, .. } | Step::Texture { id, .. } => {
                self.objects.insert(id, request);
                self.frames.last_mut().into_iter().for_each(|(_, ids)| ids.push(id));
            }
            Step::Check(_, Read::Download) => self.downloads.push_back(request),
            Step::Frame(scope, _) => {
                let in_arena =
                    matches!(scope, Scope::Nested) && self.is_fixed.last() == Some(&true);
                self.is_fixed.push(in_arena || matches!(scope, Scope::Fixed));
                self.frames.push((request, Vec::new()));
            }
            _ => {}
        }
    }

    /// Counts what a step has let go of. `scratch_bytes` is that of a graph that it recorded.
    pub fn after(&mut self, step: &Step, scratch_bytes: u64) {
        match step {
            Step::Collect => _ = self.downloads.pop_front(),
            Step::Drop(id) => _ = self.dropped.insert(*id),
            Step::Frame(..) => {
                self.is_fixed.pop();
                self.dropped.extend(self.frames.pop().unwrap().1);
            }
            Step::Record(id, steps) => {
                let (mut used, mut bytes) = (Vec::new(), scratch_bytes + 1024);
                self.walk(steps, &mut used, &mut bytes);
                self.objects.insert(*id, bytes);
                self.graphs.insert(*id, used);
            }
            _ => {}
        }
        self.graphs.retain(|id, _| !self.dropped.contains(id));
        let is_kept = |id: &Id| self.graphs.values().any(|used| used.contains(id));
        self.objects.retain(|id, _| !self.dropped.contains(id) || is_kept(id));
    }

    /// Finds the objects that a graph uses, and adds what its `scratch_bytes` leave out: its host
    /// data, and the driver's padding of its textures.
    fn walk(&mut self, steps: &[Step], used: &mut Vec<Id>, bytes: &mut u64) {
        for step in steps {
            match step {
                Step::Frame(_, steps) => self.walk(steps, used, bytes),
                Step::Buffer { bytes: data, start: Start::Upload(_), .. } => {
                    *bytes += rounded(*data)
                }
                Step::Buffer { .. } => *bytes += 256,
                Step::Texture { size, levels, .. } => *bytes += self.texture_bytes(*size, *levels),
                Step::Run(command) => {
                    used.extend(ids(command));
                    *bytes += if matches!(command, Command::Fill(..)) { 1280 } else { 256 };
                }
                _ => {}
            }
        }
    }
}

/// The most scratch that a command needs: a copy of each view, and an indirect grid.
fn scratch(command: &Command) -> u64 {
    match command {
        Command::Count { x, .. } => rounded(x.bytes.len().max(1)) + 512,
        Command::Mix(from, _, _) | Command::Fetch(from, _) => 2 * rounded(from.bytes.len().max(1)),
        Command::ToImage(span, ..) | Command::FromImage(_, span, _) => rounded(span.bytes.len()),
        Command::Clear { .. } => rounded(4 * 33 * 20),
        _ => 0,
    }
}

fn ids(command: &Command) -> [Id; 2] {
    match command {
        Command::Fill(span, _) | Command::Count { x: span, .. } => [span.id; 2],
        Command::Clear { id, .. } => [*id; 2],
        Command::Copy(a, b) | Command::Mix(a, b, _) | Command::Fetch(a, b) => [a.id, b.id],
        Command::ToImage(span, patch, _) | Command::FromImage(patch, span, _) => {
            [span.id, patch.id]
        }
        Command::CopyImage(a, b) | Command::Blend(a, b) => [a.id, b.id],
    }
}
