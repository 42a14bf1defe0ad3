//! Lays a pass out for `fft_unrolled.comp`: its radices, and what each invocation and group holds.

use crate::plan::Device;
use crate::types::DType;

const MOST_STAGES: usize = 4;
/// The largest radix, and the most complex numbers that an invocation holds.
const MOST_VALUES: usize = 32;
/// A group takes as many lines as have this many invocations.
const USUAL_GROUP: usize = 128;
/// The bytes that shared memory gives in one step, and those of a line of the cache.
const WIDTH: usize = 128;

/// About the instructions for a value's twiddle, and for its way through shared memory.
const EXCHANGE_COST: usize = 14;

/// The roots that the table has for the butterflies of all stages.
pub const BUTTERFLY_ROOTS: [usize; 2] = [MOST_STAGES, MOST_VALUES];

/// The radix of each stage, then ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Radices(pub [usize; MOST_STAGES]);

#[derive(Clone, Copy)]
pub struct Layout {
    pub radices: Radices,
    /// The invocations that share a line.
    pub team: usize,
    /// The lines of a group.
    pub lines: usize,
    /// The complex numbers that an invocation holds.
    pub values: usize,
    /// The distance between lines in shared memory.
    pub pitch: usize,
    /// Whether the real and the imaginary parts take turns in shared memory, to need half as much.
    pub in_parts: bool,
}

/// What a group of a device can hold.
#[derive(Clone, Copy)]
pub struct Capacity {
    invocations: usize,
    shared_bytes: usize,
    scalar_bytes: usize,
}

impl Radices {
    pub fn stages(self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.0.into_iter().filter(|&radix| radix > 1)
    }

    pub fn size(self) -> usize {
        self.0.iter().product()
    }

    pub fn reversed(mut self) -> Self {
        let count = self.stages().count();
        self.0[..count].reverse();
        self
    }

    /// Every way to write `size` as a product of radices, from the largest down.
    fn all(size: usize) -> Vec<Self> {
        let mut found = vec![Self([1; MOST_STAGES])];
        for stage in 0..MOST_STAGES {
            let choices = |earlier: Self| {
                let most = if stage == 0 { MOST_VALUES } else { earlier.0[stage - 1] };
                // 24 is 4 × 6, and the kernel has no butterfly for 6.
                let divides = move |&radix: &usize| size.is_multiple_of(earlier.size() * radix);
                (1..=most).filter(|&radix| radix != 24).filter(divides).map(move |radix| {
                    let mut radices = earlier;
                    radices.0[stage] = radix;
                    radices
                })
            };
            found = found.into_iter().flat_map(choices).collect();
        }
        found.retain(|it| it.size() == size && size > 1);
        found
    }

    /// The room that a line needs in shared memory. A stage that would store to only some of the
    /// banks puts padding after each transform that it has joined.
    fn padded_size(self) -> usize {
        let (mut span, mut room) = (1usize, self.size());
        for radix in self.stages().take(self.stages().count() - 1) {
            let joined = span * radix;
            let padding = if span == 1 { !radix & 1 } else { span.wrapping_sub(joined) & 15 };
            room = room.max(self.size() + self.size() / joined * padding);
            span = joined;
        }
        room
    }
}

/// About the instructions of a butterfly, for each of its values.
fn butterfly_cost(radix: usize) -> usize {
    let small = |n: usize| match n {
        1 => 0,
        2 | 4 => n,
        8 => 7,
        _ => n + 2,
    };
    let rows = [4, 2, 3, 5].into_iter().find(|&it| radix != 8 && radix.is_multiple_of(it));
    let (rows, columns) = (rows.unwrap_or(1), radix / rows.unwrap_or(1));
    small(rows) + small(columns) + if rows > 1 && columns > 1 { 2 } else { 0 }
}

impl Capacity {
    pub fn new(device: &Device, scalar: DType) -> Self {
        let (shared_bytes, scalar_bytes) = (device.shared_bytes as usize, scalar.bytes());
        Self { invocations: device.largest_group.min(512), shared_bytes, scalar_bytes }
    }

    /// The neighbouring lines that fill this many bytes.
    fn lines_in(self, bytes: usize) -> usize {
        bytes / (2 * self.scalar_bytes)
    }

    /// The layouts of a size that fit a group. `is_across` says that lines are read or written side
    /// by side, and `repeats` that the radices also run in reverse.
    pub fn layouts(self, size: usize, is_across: bool, repeats: bool) -> Vec<Layout> {
        let mut found = Vec::new();
        if size > self.invocations * MOST_VALUES {
            return found;
        }
        for radices in Radices::all(size) {
            let back = if repeats { radices.reversed() } else { radices };
            let room = radices.padded_size().max(back.padded_size());
            for butterflies in radices.stages().map(|radix| size / radix) {
                // One stage takes a single turn, or else as few as a group allows.
                let team = butterflies.div_ceil(butterflies.div_ceil(self.invocations));
                let values = radices.stages().map(|it| held(radices, it, team)).fold(0, usize::max);
                let usual = (USUAL_GROUP / team).max(1);
                let most = if is_across { usual.max(self.lines_in(WIDTH)) } else { usual };
                let counts =
                    (1..=most).rev().filter(|it| it.is_power_of_two() || *it == most && !is_across);
                for (lines, in_parts) in counts.flat_map(|lines| [(lines, false), (lines, true)]) {
                    let bytes = self.scalar_bytes * if in_parts { 1 } else { 2 };
                    // Invocations that access shared memory together must meet different banks.
                    let banks = WIDTH / bytes;
                    let offset = if is_across { (banks / lines).max(1) } else { team };
                    let skew = (offset % banks + banks - room % banks) % banks;
                    let pitch = if lines > 1 { room + skew } else { room };
                    // The tile that is not in use still has one element.
                    let fits = lines * pitch * bytes + 4 * self.scalar_bytes <= self.shared_bytes;
                    if fits && values <= MOST_VALUES && lines * team <= self.invocations {
                        found.push(Layout { radices, team, lines, values, pitch, in_parts });
                    }
                }
            }
        }
        found
    }

    /// A guess at the time for a line, by which to compare layouts of one size. The factors follow
    /// measurements on an H200.
    pub fn cost(self, layout: &Layout, is_across: bool) -> u64 {
        let &Layout { radices, team, lines, values, in_parts, .. } = layout;
        let stage =
            |radix| held(radices, radix, team) * team * (butterfly_cost(radix) + EXCHANGE_COST);
        let work: usize = radices.stages().map(stage).sum();
        // Memory is moved best in long runs of neighbours.
        let run = 2 * self.scalar_bytes * if is_across { lines } else { team };
        let percentages = [
            match run {
                ..16 => 400,
                16..32 => 200,
                32..64 => 125,
                64..WIDTH => 110,
                _ => 100,
            },
            // Many registers, or a large group, leave room for few groups to hide each other's
            // waits.
            75 + 25 * (values * self.scalar_bytes).max(64) / 64,
            match (lines * team, is_across) {
                (..=USUAL_GROUP, _) | (..=256, true) => 100,
                (_, true) => 115,
                (..=256, false) => 130,
                (_, false) => 150,
            },
            // With few registers, so many groups run that their shared memory crowds out the cache.
            match in_parts {
                true if !is_across && values * self.scalar_bytes <= 40 => 99,
                true => 115,
                false => 100,
            },
        ];
        percentages.into_iter().fold(work as u64, |cost, it| cost * it as u64)
    }
}

/// The values that each invocation holds in a stage.
fn held(radices: Radices, radix: usize, team: usize) -> usize {
    (radices.size() / radix).div_ceil(team) * radix
}
