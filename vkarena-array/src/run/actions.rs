//! A finished plan: the commands of one call, with the memory that each of them uses.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use vkarena::runtime::Program;

use crate::plan::{Routine, Table};
use crate::spirv::Arguments;
use crate::types::Shape;

#[derive(Default)]
pub struct Plan {
    pub actions: Vec<Action>,
    /// The bytes of each hidden temporary.
    pub slots: Vec<usize>,
    pub tables: Vec<Table>,
    /// The position of the first action that changes a target.
    pub first_write: usize,
    pub code_bytes: usize,
}

pub enum Action {
    Zero {
        slot: usize,
        bytes: usize,
    },
    Launch(Launch),
    /// Its last binding is its output.
    Routine {
        routine: Arc<dyn Routine>,
        bindings: Vec<Binding>,
    },
    /// Copies the start of a slot to all of a target.
    Copy {
        slot: usize,
        target: usize,
    },
}

pub struct Launch {
    pub program: Program,
    pub groups: [usize; 2],
    pub bindings: Vec<Binding>,
    pub arguments: Arguments,
    /// The shape that its group computes.
    pub shape: Shape,
}

pub struct Binding {
    pub place: Place,
    pub bytes: Range<usize>,
    pub writes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Input(usize),
    Target(usize),
    Table(usize),
    Slot(usize),
}

impl Plan {
    /// About what it keeps alive on the host.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + 2 * size_of::<Action>() * self.actions.len() + self.code_bytes
    }
}

impl Action {
    pub fn writes_a_target(&self) -> bool {
        match self {
            Self::Launch(Launch { bindings, .. }) | Self::Routine { bindings, .. } => {
                bindings.iter().any(|it| it.writes && matches!(it.place, Place::Target(_)))
            }
            Self::Copy { .. } => true,
            Self::Zero { .. } => false,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Zero { bytes, .. } => write!(f, "fill {bytes} bytes with zeros"),
            Self::Routine { routine, .. } => write!(f, "{routine:?}"),
            Self::Copy { target, .. } => write!(f, "copy a temporary to target {target}"),
            Self::Launch(Launch { program, groups: [x, y], bindings, shape, .. }) => {
                let (name, groups, buffers) = (program.name(), x * y, bindings.len());
                write!(f, "{name}: shape {shape:?}, groups: {groups}, buffers: {buffers}")
            }
        }
    }
}
