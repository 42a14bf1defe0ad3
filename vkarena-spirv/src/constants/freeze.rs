//! Replaces specialization constants by their values, where a driver would get them wrong.

use spirv::Op;

use super::Constants;
use crate::{Editor, Module};

impl Constants {
    /// Replaces each constant that divides by zero, which is undefined, with the result of
    /// dividing by one. `None` if there is no such constant.
    pub fn freeze_zero_divisions(&self, module: &Module<'_>) -> Option<Vec<u32>> {
        if self.zero_divisions.is_empty() {
            return None;
        }
        let mut editor = Editor::new(module);
        for (index, it) in module.globals().iter().enumerate() {
            let (ty, id) = (it.word(1), it.word(2));
            if it.op == Op::SpecConstantOp
                && self.zero_divisions.contains(&id)
                && let (Some(value), Some(scalar)) = (self.values.get(&id), module.scalar(ty))
            {
                let (op, operands) = match value[..] {
                    [only] => (Op::Constant, only.literal()),
                    _ => {
                        let parts = value.iter().map(|part| part.literal());
                        let parts = parts.map(|it| editor.emit(Op::Constant, scalar.word(1), &it));
                        (Op::ConstantComposite, parts.collect())
                    }
                };
                editor.statement(op, &[&[ty, id], &operands[..]].concat());
                editor.replace_with_code(index);
            }
        }
        Some(editor.finish())
    }

    /// Gives each array that is sized by a specialization constant a plain constant as its length.
    /// `None` if there is no such array.
    pub fn freeze_array_lengths(&self, module: &Module<'_>) -> Option<Vec<u32>> {
        let (mut editor, mut changed) = (Editor::new(module), false);
        for (index, it) in module.globals().iter().enumerate() {
            if let (Op::TypeArray, &[id, element, length]) = (it.op, it.words_from(1))
                && module.constant(length).is_none()
                && let Some([value]) = self.values.get(&length).map(Vec::as_slice)
                && let Some(ty) = module.type_of(length)
            {
                let length = editor.emit(Op::Constant, ty.word(1), &value.literal());
                editor.statement(Op::TypeArray, &[id, element, length]);
                editor.replace_with_code(index);
                changed = true;
            }
        }
        changed.then(|| editor.finish())
    }
}
