//! Chooses the kernel of a product, the size of its tiles, and the chunks of its depth.

use super::problem::Problem;
use crate::plan::Device;
use crate::types::DType;

/// A large GPU needs about this many groups to be busy.
const BUSY: usize = 256;
/// The most steps in a chunk, since lavapipe ends a kernel's loops after 65,535 turns.
const MOST_STEPS: usize = 1 << 15;

/// Each pair is for the rows and for the columns.
#[derive(Clone, Copy, Debug)]
pub enum Tiling {
    /// `lanes` invocations compute `each` elements, through `step` of depth at a time.
    Registers { lanes: [usize; 2], each: [usize; 2], step: usize },
    /// One of the variants of `cooperative.comp` that `build.rs` lists.
    Cooperative { side: usize, subgroup: usize, is_large: bool },
}

impl Tiling {
    /// `dtype` is that of the operands. It is `f16` only if the device has cooperative matrices.
    pub fn choose(problem: &Problem, dtype: DType, device: &Device) -> Self {
        match (dtype, device.matrix_unit) {
            (DType::F16, Some(unit)) => Self::cooperative(problem, unit, device),
            _ => Self::registers(problem, dtype, device),
        }
    }

    fn cooperative(problem: &Problem, [side, subgroup]: [usize; 2], device: &Device) -> Self {
        let [small, large] =
            [false, true].map(|is_large| Self::Cooperative { side, subgroup, is_large });
        let [rows, columns] = large.tile();
        // A step of the large tile of 16×16×16 takes 30 KiB.
        let fits = large.group() <= device.group && (side == 8 || device.shared_bytes >= 30 << 10);
        let is_filled = 2 * problem.rows > rows && 2 * problem.columns > columns;
        if fits && is_filled && problem.tiles(large.tile()) >= BUSY / 4 { large } else { small }
    }

    fn registers(problem: &Problem, dtype: DType, device: &Device) -> Self {
        // A tile is cut down to a short side, and is wide only if there are then enough of them.
        let sides = [problem.rows, problem.columns];
        let within =
            |most: [usize; 2]| [0, 1].map(|i| sides[i].next_power_of_two().clamp(16, most[i]));
        let is_wide = dtype.bytes() == 4 && problem.tiles(within([64, 128])) >= BUSY;
        let tile = within([64, if is_wide { 128 } else { 64 }]);

        // An invocation's sums take at most 64 registers of 32 bits.
        let each = match tile[0] * tile[1] {
            8192.. => [8, 8],
            4096.. if dtype.bytes() <= 8 => [8, 4],
            _ => [4, 4],
        };
        let mut lanes = [0, 1].map(|i| tile[i] / each[i]);
        while lanes[0] * lanes[1] > device.group {
            lanes[usize::from(lanes[1] > lanes[0])] /= 2;
        }

        // Two steps must fit in shared memory, and an invocation loads at most four packets of each
        // operand for a step.
        let packets = [0, 1].map(|i| lanes[i] * each[i] * dtype.bytes() / 16);
        let by_memory = device.shared_bytes as usize / (2 * 16 * (packets[0] + packets[1] + 2));
        let by_loads = 4 * lanes[0] * lanes[1] / packets[0].max(packets[1]);
        Self::Registers { lanes, each, step: 1 << by_memory.min(by_loads).min(8).ilog2() }
    }

    pub fn tile(self) -> [usize; 2] {
        match self {
            Self::Registers { lanes, each, .. } => [0, 1].map(|i| lanes[i] * each[i]),
            Self::Cooperative { side, is_large: false, .. } => [4 * side; 2],
            Self::Cooperative { side: 8, .. } => [32, 64],
            Self::Cooperative { .. } => [128, 256],
        }
    }

    /// The invocations in a group.
    pub fn group(self) -> usize {
        match self {
            Self::Registers { lanes, .. } => lanes[0] * lanes[1],
            Self::Cooperative { subgroup, is_large, .. } => subgroup * if is_large { 8 } else { 4 },
        }
    }

    /// The depth that a turn of the kernel's loop takes, at least.
    fn step(self) -> usize {
        match self {
            Self::Registers { step, .. } => step,
            Self::Cooperative { side, .. } => 2 * side,
        }
    }

    /// The depth of a chunk. A product of few tiles is cut, so that it still fills the device.
    pub fn chunk(self, problem: &Problem) -> usize {
        let tiles = problem.tiles(self.tile());
        let chunks = if tiles < BUSY / 2 { (4 * BUSY / tiles).min(problem.depth / 256) } else { 1 };
        // A whole number of steps keeps the chunks aligned.
        problem.depth.div_ceil(chunks.max(1)).next_multiple_of(32).min(MOST_STEPS * self.step())
    }
}
