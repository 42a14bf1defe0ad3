//! Decodes the loads and stores of `SPV_KHR_cooperative_matrix`, which robust access does not cover.

use spirv::{CooperativeMatrixLayout, Op};

use crate::{Instruction, Module};

/// A load or store of `lines` rows or columns, each `stride` array elements after the last.
#[derive(Clone, Copy, Debug)]
pub struct MatrixAccess {
    /// The id of the pointer to the first array element.
    pub pointer: u32,
    /// The ids of three integers, which may be specialization constants.
    pub stride: u32,
    pub lines: u32,
    pub line_length: u32,
    /// The size of one component of the matrix.
    pub component_bytes: u32,
    /// The size of one element of the array.
    pub element_bytes: u32,
}

impl MatrixAccess {
    pub fn is_one(it: &Instruction<'_>) -> bool {
        matches!(it.op, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR)
    }

    /// `None` for any other instruction, and for a layout that is not plainly by rows or columns.
    pub fn decode(module: &Module<'_>, it: &Instruction<'_>) -> Option<Self> {
        let (matrix, pointer, layout, stride) = match (it.op, it.words_from(1)) {
            (Op::CooperativeMatrixLoadKHR, &[ty, _, pointer, layout, stride, ..]) => {
                (module.get(ty)?, pointer, layout, stride)
            }
            (Op::CooperativeMatrixStoreKHR, &[pointer, value, layout, stride, ..]) => {
                (module.type_of(value)?, pointer, layout, stride)
            }
            _ => return None,
        };
        let &[component, _, rows, columns, _] = matrix.words_from(2) else { return None };
        let layout = CooperativeMatrixLayout::from_u32(module.constant(layout)?.try_into().ok()?)?;
        let (lines, line_length) = match layout {
            CooperativeMatrixLayout::RowMajorKHR => (rows, columns),
            CooperativeMatrixLayout::ColumnMajorKHR => (columns, rows),
        };
        let (element_bits, lanes) = module.numeric(module.pointee(pointer)?.1.word(1))?;
        Some(Self {
            pointer,
            stride,
            lines,
            line_length,
            component_bytes: module.numeric(component)?.0 / 8,
            element_bytes: element_bits / 8 * lanes,
        })
    }
}
