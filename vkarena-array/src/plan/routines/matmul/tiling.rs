//! Chooses the kernel of a product, the size of its tiles, and the chunks of its depth.

use super::problem::Problem;
use crate::plan::Device;
use crate::types::DType;

/// A large GPU needs about this many groups to be busy.
const BUSY: usize = 256;

/// Each pair is for the rows and for the columns.
#[derive(Clone, Copy, Debug)]
pub enum Tiling {
    /// `lanes` invocations each compute `quads` runs of four, through `step` of depth at a time.
    Registers { lanes: [usize; 2], quads: [usize; 2], step: usize },
    /// Two by two subgroups each compute `fragments` cooperative matrices of this side.
    Cooperative { side: usize, subgroup: usize, fragments: [usize; 2] },
}

impl Tiling {
    /// `dtype` is that of the operands. It is `f16` only if the device has cooperative matrices.
    pub fn choose(problem: &Problem, dtype: DType, device: &Device) -> Self {
        let sides = [problem.rows, problem.columns];
        if let (DType::F16, Some([side, subgroup])) = (dtype, device.matrix_unit) {
            let most = if problem.tiles([8 * side; 2]) < BUSY / 2 { 2 } else { 4 };
            let fragments = sides.map(|len| len.div_ceil(2 * side).next_power_of_two().min(most));
            return Self::Cooperative { side, subgroup, fragments };
        }
        let mut lanes = sides.map(|len| len.div_ceil(4).next_power_of_two().clamp(4, 16));
        while lanes[0] * lanes[1] > device.group {
            lanes[usize::from(lanes[1] > lanes[0])] /= 2;
        }
        // An invocation's sums take at most 64 registers of 32 bits.
        let most = [1 + usize::from(dtype.bytes() <= 8), 1 + usize::from(dtype.bytes() <= 4)];
        let mut quads = [0, 1].map(|i| if sides[i] > 4 * lanes[i] { most[i] } else { 1 });
        if problem.tiles([0, 1].map(|i| 4 * lanes[i] * quads[i])) < BUSY / 2 {
            quads = [1, 1];
        }
        let line_bytes = 4 * (lanes[0] * quads[0] + lanes[1] * quads[1] + 2) * dtype.bytes();
        let step = 1 << (device.shared_bytes as usize / (2 * line_bytes)).clamp(1, 8).ilog2();
        Self::Registers { lanes, quads, step }
    }

    pub fn tile(self) -> [usize; 2] {
        match self {
            Self::Registers { lanes, quads, .. } => [0, 1].map(|i| 4 * lanes[i] * quads[i]),
            Self::Cooperative { side, fragments, .. } => fragments.map(|it| 2 * side * it),
        }
    }

    /// The invocations in a group.
    pub fn group(self) -> usize {
        match self {
            Self::Registers { lanes, .. } => lanes[0] * lanes[1],
            Self::Cooperative { subgroup, .. } => 4 * subgroup,
        }
    }

    /// The depth of a chunk. A product of few tiles is cut, so that it still fills the device.
    pub fn chunk(self, problem: &Problem) -> usize {
        let tiles = problem.tiles(self.tile());
        let chunks = if tiles < BUSY / 2 { (4 * BUSY / tiles).min(problem.depth / 256) } else { 1 };
        // A whole number of steps keeps the chunks aligned. The kernels count depth in 32 bits.
        problem.depth.div_ceil(chunks.max(1)).next_multiple_of(32).min(1 << 30)
    }
}
