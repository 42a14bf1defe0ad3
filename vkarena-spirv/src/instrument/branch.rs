//! Puts an instruction under a condition, and keeps the control flow structured.
//!
//! The instruction's block is split in three: what comes before, the instruction, and the rest. So
//! a later `OpPhi` must name the last piece, and a loop header must keep its `OpLoopMerge` in the
//! first piece, where the back edge arrives.

use std::collections::HashMap;

use spirv::{Capability, Op, SelectionControl};

use crate::{Editor, Instruction};

#[derive(Default)]
pub(super) struct Branches {
    /// The label of the original block that is being read, and of its latest piece.
    block: u32,
    piece: u32,
    /// The last piece of each block that was split.
    last_pieces: HashMap<u32, u32>,
    /// For a loop of one block that was split, the label of its new continue target.
    continue_target: Option<u32>,
    /// A merge block that must follow the current block, and is never reached.
    unreachable: Option<u32>,
}

impl Branches {
    /// Places the instruction at `index` after the emitted code, under the condition if there is
    /// one. Every instruction of the module's code comes through here, in order.
    pub fn place(&mut self, editor: &mut Editor<'_>, index: usize, condition: Option<u32>) {
        let it = editor.module.instructions[index];
        match (it.op, condition) {
            (Op::Label, _) => (self.block, self.piece) = (it.word(1), it.word(1)),
            (Op::LoopMerge, _) if self.piece != self.block => self.end_loop_header(editor, index),
            (Op::BranchConditional, _) if let Some(label) = self.unreachable.take() => {
                editor.code.extend(it.words);
                editor.statement(Op::Label, &[label]);
                editor.statement(Op::Unreachable, &[]);
                editor.replace_with_code(index);
            }
            (_, Some(condition)) => {
                if self.piece == self.block {
                    self.start_loop_header(editor, index);
                }
                self.conditional(editor, &it, condition);
                editor.replace_with_code(index);
            }
            _ if editor.code.is_empty() => {}
            _ => {
                editor.code.extend(it.words);
                editor.replace_with_code(index);
            }
        }
    }

    pub fn repair_phis(&self, editor: &mut Editor<'_>) {
        for (index, phi) in editor.module.code().filter(|(_, it)| it.op == Op::Phi) {
            let mut words = phi.words.to_vec();
            for parent in words.iter_mut().skip(4).step_by(2) {
                *parent = self.last_pieces.get(parent).copied().unwrap_or(*parent);
            }
            editor.replace(index, words);
        }
    }

    /// Ends the current piece with a branch to a new one.
    fn continue_at(&mut self, editor: &mut Editor<'_>, label: u32) {
        editor.statement(Op::Branch, &[label]);
        editor.statement(Op::Label, &[label]);
        self.piece = label;
        self.last_pieces.insert(self.block, label);
    }

    /// If the block is a loop header, moves its `OpLoopMerge` here, before the first split.
    fn start_loop_header(&mut self, editor: &mut Editor<'_>, index: usize) {
        let rest = editor.module.instructions[index..].iter();
        let mut rest = rest.take_while(|it| !matches!(it.op, Op::Label | Op::FunctionEnd));
        let Some(merge) = rest.find(|it| it.op == Op::LoopMerge) else { return };
        let mut words = merge.words.to_vec();
        if merge.word(2) == self.block {
            words[2] = *self.continue_target.insert(editor.new_id());
        }
        editor.code.extend(words);
        let body = editor.new_id();
        self.continue_at(editor, body);
    }

    /// Replaces the `OpLoopMerge` that was moved.
    fn end_loop_header(&mut self, editor: &mut Editor<'_>, index: usize) {
        let instructions = &editor.module.instructions;
        let exits = [instructions[index].word(1), instructions[index].word(2)];
        if let Some(label) = self.continue_target.take() {
            self.continue_at(editor, label);
        } else if let Some(branch) = instructions.get(index + 1)
            && branch.op == Op::BranchConditional
            && !exits.contains(&branch.word(2))
            && !exits.contains(&branch.word(3))
        {
            // Only a header may branch two ways within its loop without a selection of its own.
            let label = *self.unreachable.insert(editor.new_id());
            editor.statement(Op::SelectionMerge, &[label, SelectionControl::NONE.bits()]);
        }
        editor.replace_with_code(index);
    }

    /// Emits `result = condition ? instruction : zero`.
    fn conditional(&mut self, editor: &mut Editor<'_>, it: &Instruction<'_>, condition: u32) {
        let (before, taken, merge) = (self.piece, editor.new_id(), editor.new_id());
        editor.statement(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        editor.statement(Op::BranchConditional, &[condition, taken, merge]);
        editor.statement(Op::Label, &[taken]);
        let ty = it.word(1);
        if editor.module.get(ty).is_none_or(|ty| !ty.is_type() || ty.op == Op::TypeVoid) {
            editor.code.extend(it.words);
            return self.continue_at(editor, merge);
        }
        let mut value = editor.emit(it.op, ty, it.words_from(3));
        let widened = widened(editor, ty);
        if let Some((convert, wide)) = widened {
            value = editor.emit(convert, wide, &[value]);
        }
        self.continue_at(editor, merge);
        let phi_type = widened.map_or(ty, |(_, wide)| wide);
        let parents = [value, taken, editor.constant(Op::ConstantNull, phi_type, &[]), before];
        match widened {
            None => editor.statement(Op::Phi, &[&[ty, it.word(2)], &parents[..]].concat()),
            Some((convert, wide)) => {
                let phi = editor.emit(Op::Phi, wide, &parents);
                editor.statement(convert, &[ty, it.word(2), phi]);
            }
        }
    }
}

/// A module may load and convert an 8- or 16-bit type, and yet lack the capability to do anything
/// else with it, such as an `OpPhi`. For such a type, returns a conversion and the 32-bit type.
fn widened(editor: &mut Editor<'_>, ty: u32) -> Option<(Op, u32)> {
    let module = editor.module;
    let (scalar, (bits, lanes)) = (module.scalar(ty)?, module.numeric(ty)?);
    let capability = match (scalar.op, bits) {
        (Op::TypeInt, 8) => Capability::Int8,
        (Op::TypeInt, 16) => Capability::Int16,
        (Op::TypeFloat, 16) => Capability::Float16,
        _ => return None,
    };
    if module.has_capability(capability) {
        return None;
    }
    let (convert, wide) = match scalar.op {
        Op::TypeFloat => (Op::FConvert, editor.declare(Op::TypeFloat, &[32])),
        _ => (Op::SConvert, editor.uint_type()),
    };
    Some((convert, editor.lanes_type(wide, lanes)))
}
