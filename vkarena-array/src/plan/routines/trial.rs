//! A routine for the tests of the planner: it adds `0, 1, 4, 9, …` to each row of a matrix of `i32`.

use vkarena::{Result, Slice, View};

use super::{Launcher, Routine, kernels};
use crate::plan::NodeId;
use crate::plan::expand::Expander;
use crate::types::{DType, Shape};

#[derive(Debug)]
struct Trial {
    shape: [u32; 2],
    offset: i32,
    strides: [i32; 2],
}

impl Expander<'_> {
    pub fn trial(&mut self, input: NodeId, shape: Shape) -> NodeId {
        let mut x = self.strided(input);
        // A kernel need not take every layout.
        if x.strides[1] < 0 {
            x = self.packed(input);
        }
        let len = shape[1] as i32;
        let squares = move || (0..len).map(|it| it * it).collect();
        let table = self.table(format!("{len} squares"), Shape::of(&shape[1..]), squares);
        let trial = Trial {
            shape: [0, 1].map(|axis| shape[axis] as u32),
            offset: x.offset as i32,
            strides: [0, 1].map(|axis| x.strides[axis] as i32),
        };
        self.routine(trial, DType::I32, shape, &[x.base, table])
    }
}

impl Routine for Trial {
    fn run(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        let &Self { shape: [rows, columns], offset, strides: [down, across] } = self;
        let (x, table, y) = (&*inputs[0].cast()?, &*inputs[1].cast()?, &mut *output.cast_mut()?);
        launcher.run(
            rows * columns,
            kernels::Trial { x, table, y, rows, columns, offset, down, across },
        )
    }
}
