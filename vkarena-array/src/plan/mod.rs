//! Decides which nodes share a kernel, and in what order the kernels run. It is all plain data,
//! and takes time in proportion to the size of the graph.
//!
//! [`expand`](fn@expand) rewrites the graph into nodes that kernels can compute, and
//! [`fuse`](fn@fuse) groups them. A group becomes generated code, unless it is one of the
//! [`routines`], whose kernels are written in GLSL.

mod device;
mod expand;
mod fuse;
mod routines;
mod slots;
mod team;

pub use device::Device;
pub use expand::{Expanded, expand};
pub use fuse::{Group, Output, fuse};
pub use routines::{Launcher, Routine, Table};
pub use slots::Slots;
use smallvec::SmallVec;
pub use team::Team;

use crate::graph::{Fold, Op};
use crate::types::{DType, Shape};

/// An axis of at most this length is unrolled in one invocation.
pub const SHORT_AXIS: usize = 8;

/// A position in the list of nodes. Inputs come before their users.
pub type NodeId = usize;

/// A step of the graph, after [`expand`]: elementwise inputs have the shape of their result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub work: Work,
    pub dtype: DType,
    pub shape: Shape,
    pub inputs: SmallVec<[NodeId; 3]>,
    /// The axis along which the arrays under it are contiguous, if it reads any of its own size.
    pub contiguous: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// What one invocation does alone. A reduction here is along a short axis.
    Plain(Op),
    /// Reduces each chunk of an axis, so that the axis keeps one element for each chunk.
    Reduce { fold: Fold, axis: usize, team: Team },
    /// The last pass of a reduction to one value, if that has no more elements than a group has
    /// invocations. Each group that uses the value can compute it, which saves a dispatch.
    Total(Fold),
    /// The running sums within each chunk. A second input has the sum of all earlier chunks.
    Scan { axis: usize, team: Team },
    /// `sum_by` into several copies of the result, along a new first axis. It needs zeros there.
    Scatter,
    /// A [`Routine`], by its place in the list. It is a group of its own, and its inputs are stored.
    Routine(usize),
}

impl Work {
    pub fn team(self) -> Option<(usize, Team)> {
        match self {
            Self::Reduce { axis, team, .. } | Self::Scan { axis, team } => Some((axis, team)),
            Self::Plain(_) | Self::Total(_) | Self::Scatter | Self::Routine(_) => None,
        }
    }
}

/// The axis along which an array of this shape counts as contiguous. The few channels of a pixel
/// lie together whichever way the pixels are read, so such axes do not count.
pub fn contiguous_axis(shape: &Shape) -> Option<usize> {
    shape.iter().rposition(|&len| len > 4)
}

impl Node {
    /// Its contiguous axis, if that is not the one that its result will have.
    pub fn transposed_axis(&self) -> Option<usize> {
        self.contiguous.filter(|&axis| Some(axis) != contiguous_axis(&self.shape))
    }
}
