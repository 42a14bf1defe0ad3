//! The dense matrix product. It reads strided views in place.

mod operands;
mod problem;
mod tiling;

use operands::PACKET;
use problem::{Layout, Problem};
use tiling::Tiling;
use vkarena::{Error, Result, Slice, View};

use super::products::{self, Summand, with_summand};
use super::{Launcher, Routine};
use crate::graph::{Fold, Op};
use crate::plan::NodeId;
use crate::plan::expand::Expander;
use crate::types::{DType, Shape};

#[derive(Debug)]
struct MatMul {
    /// That of the operands.
    dtype: DType,
    /// The same, except that the parts of a split depth are widened.
    result: DType,
    tiling: Tiling,
    problem: Problem,
}

impl Expander<'_> {
    pub fn matmul(&mut self, inputs: [NodeId; 2], shape: Shape) -> NodeId {
        let given = self.expanded.nodes[inputs[0]].dtype;
        let dtype = if self.device.matrix_unit.is_some() { given } else { given.widened() };
        let inputs = inputs.map(|it| self.converted(it, dtype));
        let (mut problem, bases) = match dtype {
            DType::F16 => self.problem_in_packets(inputs, &shape),
            _ => self.problem(inputs, &shape),
        };
        let tiling = Tiling::choose(&problem, dtype, self.device);
        problem.chunk = tiling.chunk(&problem);

        let result = if problem.chunks() == 1 { dtype } else { dtype.widened() };
        let routine = MatMul { dtype, result, tiling, problem };
        let product = if problem.chunks() == 1 {
            self.routine(routine, result, shape, &bases)
        } else {
            let Problem { batch: [outer, inner], rows, columns, .. } = problem;
            let parts = Shape::of(&[outer * inner, problem.chunks(), rows * columns]);
            let parts = self.routine(routine, result, parts, &bases);
            let sums = self.passes(Fold::Sum, 1, vec![parts], true);
            self.reshape(sums, shape)
        };
        self.converted(product, given)
    }

    fn converted(&mut self, input: NodeId, dtype: DType) -> NodeId {
        let node = &self.expanded.nodes[input];
        if node.dtype == dtype {
            input
        } else {
            self.plain(Op::Convert, dtype, node.shape, &[input])
        }
    }
}

/// One dispatch: a part of the product, with offsets that count from the start of these bytes.
struct Piece<'a> {
    problem: Problem,
    a: &'a Slice<u8>,
    b: &'a Slice<u8>,
    c: &'a mut Slice<u8>,
}

/// Runs a kernel that has the arguments of `place.glsl`.
macro_rules! launch {
    ($launcher:ident, $grid:expr, $kernel:ident $(<$type:ty>)?, $piece:ident, $constants:expr) => {{
        let (problem, a, b) = (&$piece.problem, &$piece.problem.a, &$piece.problem.b);
        let kernel = products::$kernel $(::<$type>)? {
            a: &*$piece.a.cast()?,
            b: &*$piece.b.cast()?,
            c: &mut *$piece.c.cast_mut()?,
            a_strides: a.strides.map(|it| it as u32),
            b_strides: b.strides.map(|it| it as u32),
            a_start: a.offset as u32,
            b_start: b.offset as u32,
            c_start: problem.c_offset as u32,
            outer: problem.batch[0] as u32,
            inner: problem.batch[1] as u32,
            rows: problem.rows as u32,
            columns: problem.columns as u32,
            depth: problem.depth as u32,
            chunk: problem.chunk as u32,
        };
        $launcher.run($grid, kernel.specialize($constants))
    }};
}

impl Routine for MatMul {
    fn run(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        self.run_part(self.problem, launcher, inputs, output)
    }
}

impl MatMul {
    /// Runs a part of the product, in halves if it is too large for one dispatch.
    #[track_caller]
    fn run_part(
        &self,
        mut problem: Problem,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        let limits = &launcher.frame.context().device().limits;
        let (size, c_size) = (self.dtype.bytes(), self.result.bytes());
        let [mut a, mut b, c] =
            problem.windows((limits.binding_alignment as usize / size).max(PACKET));
        let mut grain = 1;
        if let Tiling::Cooperative { .. } = self.tiling {
            // Its packets must stay aligned, and may reach past the last element that it needs.
            grain = if problem.a.is_along_depth() { 1 } else { PACKET };
            (a.end, b.end) = (a.end.next_multiple_of(PACKET), b.end.next_multiple_of(PACKET));
        }
        let bytes = (a.len().max(b.len()) * size).max(c.len() * c_size);
        let counts = self.invocations(&problem).max(problem.depth);
        if bytes as u64 > limits.binding_bytes || counts > 1 << 31 {
            let Some([first, second]) = problem.halves(grain) else {
                let site = std::panic::Location::caller();
                return Err(Error::too_large(format!(
                    "a row of the matrix product at {}:{} uses {bytes} bytes of an array, and the \
                     device binds at most {}: run it on slices",
                    site.file(),
                    site.line(),
                    limits.binding_bytes
                )));
            };
            self.run_part(first, launcher, inputs, output)?;
            return self.run_part(second, launcher, inputs, output);
        }
        problem.a.offset -= a.start;
        problem.b.offset -= b.start;
        problem.c_offset -= c.start;
        let piece = Piece {
            problem,
            a: &inputs[0].view(a.start * size..a.end * size)?,
            b: &inputs[1].view(b.start * size..b.end * size)?,
            c: &mut output.view_mut(c.start * c_size..c.end * c_size)?,
        };
        match self.tiling {
            Tiling::Registers { lanes, each, step } => {
                let width = 16 / size;
                let has_packets = |layout: Layout, side: usize| {
                    !layout.is_along_depth()
                        && layout.is_aligned(width)
                        && side.is_multiple_of(width)
                };
                let constants = products::tiled::Constants {
                    local_size_x: self.tiling.group() as u32,
                    row_lanes: lanes[0] as u32,
                    column_lanes: lanes[1] as u32,
                    row_packets: (each[0] / width) as u32,
                    column_packets: (each[1] / width) as u32,
                    step: step as u32,
                    a_along_depth: problem.a.is_along_depth(),
                    b_along_depth: problem.b.is_along_depth(),
                    a_has_packets: has_packets(problem.a, problem.rows),
                    b_has_packets: has_packets(problem.b, problem.columns),
                    c_has_packets: problem.is_result_aligned(width),
                };
                with_summand!(self.dtype, self.tiled(launcher, piece, constants))
            }
            Tiling::Cooperative { side, subgroup, is_large } => {
                let c_is_rounded = self.result == DType::F16;
                macro_rules! run {
                    ($kernel:ident, $module:ident) => {{
                        let constants = products::$module::Constants {
                            local_size_x: self.tiling.group() as u32,
                            vka_subgroup_size: subgroup as u32,
                            a_along_depth: problem.a.is_along_depth(),
                            b_along_depth: problem.b.is_along_depth(),
                            c_is_rounded,
                            c_has_packets: c_is_rounded && problem.is_result_aligned(PACKET),
                        };
                        let grid = self.invocations(&problem);
                        launch!(launcher, grid, $kernel, piece, constants)
                    }};
                }
                match (side, is_large) {
                    (8, false) => run!(CooperativeSmall8, cooperative_small8),
                    (8, true) => run!(CooperativeLarge8, cooperative_large8),
                    (_, false) => run!(CooperativeSmall16, cooperative_small16),
                    (_, true) => run!(CooperativeLarge16, cooperative_large16),
                }
            }
        }
    }

    fn invocations(&self, problem: &Problem) -> usize {
        problem.tiles(self.tiling.tile()).saturating_mul(self.tiling.group())
    }

    #[track_caller]
    fn tiled<T: Summand>(
        &self,
        launcher: Launcher<'_>,
        piece: Piece<'_>,
        constants: products::tiled::Constants,
    ) -> Result<()> {
        let grid = self.invocations(&piece.problem);
        launch!(launcher, grid, Tiled<T>, piece, constants)
    }
}
