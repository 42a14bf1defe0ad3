//! Replaces local arrays of numbers and vectors by the values of their elements. NVIDIA's driver can
//! do that too, but its time grows with the square of the number of accesses.

use std::collections::HashMap;

use spirv::Op;

use super::Unroller;
use crate::Instruction;

const MOST_ELEMENTS: usize = 4096;

#[derive(Default)]
pub struct Arrays {
    /// The type and the present value of each element of each array.
    pub elements: Vec<(u32, u32)>,
    /// Where each pointer of the original leads now.
    pointers: HashMap<u32, Pointer>,
}

#[derive(Clone)]
enum Pointer {
    Array {
        first: usize,
        len: usize,
    },
    /// An element, and the indices of a part of it.
    Element(usize, Vec<u32>),
}

impl Arrays {
    pub fn has_pointer(&self, id: u32) -> bool {
        self.pointers.contains_key(&id)
    }
}

impl Unroller<'_> {
    /// Carries out an instruction on a local array. False if it is any other.
    pub(super) fn array_instruction(&mut self, it: &Instruction<'_>) -> Option<bool> {
        let pointer = match it.op {
            Op::Variable => return self.declare_array(it),
            Op::AccessChain | Op::InBoundsAccessChain | Op::Load => it.word(3),
            Op::Store => it.word(1),
            _ => return Some(false),
        };
        let Some(pointer) = self.arrays.pointers.get(&pointer).cloned() else { return Some(false) };
        match (it.op, pointer) {
            (Op::Load, Pointer::Element(at, path)) => {
                let (_, whole) = self.arrays.elements[at];
                *self.copies.get_mut(it.word(2) as usize)? = match path.is_empty() {
                    true => whole,
                    false => self.editor.emit(
                        Op::CompositeExtract,
                        it.word(1),
                        &[vec![whole], path].concat(),
                    ),
                };
            }
            (Op::Store, Pointer::Element(at, path)) => {
                let ((ty, whole), value) = (self.arrays.elements[at], self.copy_of(it.word(2)));
                self.arrays.elements[at].1 = match path.is_empty() {
                    true => value,
                    false => self.editor.emit(
                        Op::CompositeInsert,
                        ty,
                        &[vec![value, whole], path].concat(),
                    ),
                };
            }
            (Op::Load | Op::Store, Pointer::Array { .. }) => return None,
            (_, pointer) => {
                let index = |&id: &u32| u32::try_from(self.known(id)?).ok();
                let indices = it.words_from(4).iter().map(index).collect::<Option<Vec<_>>>()?;
                let pointer = match pointer {
                    Pointer::Element(at, path) => Pointer::Element(at, [path, indices].concat()),
                    Pointer::Array { first, len } => {
                        let (&index, path) = indices.split_first()?;
                        let index = Some(index as usize).filter(|&index| index < len)?;
                        Pointer::Element(first + index, path.to_vec())
                    }
                };
                // An index past a vector is valid in a pointer that is not used, but not in a literal.
                if let Pointer::Element(at, path) = &pointer {
                    let (_, lanes) = self.editor.module.numeric(self.arrays.elements[*at].0)?;
                    path.iter().all(|&lane| lane < lanes).then_some(())?;
                }
                self.arrays.pointers.insert(it.word(2), pointer);
            }
        }
        Some(true)
    }

    fn declare_array(&mut self, variable: &Instruction<'_>) -> Option<bool> {
        let (_, array) = self.editor.module.pointee(variable.word(2))?;
        let has_initializer = variable.words.len() > 4;
        let holds_numbers = || self.editor.module.numeric(array.word(2)).is_some();
        if array.op != Op::TypeArray || has_initializer || !holds_numbers() {
            return Some(false);
        }
        let (ty, len) = (array.word(2), usize::try_from(self.known(array.word(3))?).ok()?);
        let first = self.arrays.elements.len();
        let end = first.checked_add(len).filter(|&end| end <= MOST_ELEMENTS)?;
        self.arrays.elements.resize(end, (ty, self.editor.constant(Op::ConstantNull, ty, &[])));
        self.arrays.pointers.insert(variable.word(2), Pointer::Array { first, len });
        Some(true)
    }
}
