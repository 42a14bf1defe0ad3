//! Rewrites `modf` and `frexp` where they write their second result through a pointer into memory.
//! Drivers rarely meet those forms. Afterwards the write is a plain `OpStore`, which every driver
//! compiles and robust access covers.

use spirv::{GLOp, Op, StorageClass};

use crate::{Editor, Instruction};

/// If the instruction at `index` is such a call, replaces it with the form that returns a struct.
pub fn store_explicitly(editor: &mut Editor<'_>, index: usize, it: &Instruction<'_>) -> Option<()> {
    let module = editor.module;
    let forms = [(GLOp::Modf, GLOp::ModfStruct), (GLOp::Frexp, GLOp::FrexpStruct)];
    let (_, function) = forms.into_iter().find(|&(old, _)| module.is_glsl(it, old))?;
    let (ty, result, argument, pointer) = (it.word(1), it.word(2), it.word(5), it.word(6));
    let (_, pointee) = module.pointee(pointer).filter(|it| it.0 != StorageClass::Function)?;
    let pair_type = editor.declare_new(Op::TypeStruct, &[ty, pointee.word(1)]);
    let pair = editor.emit_glsl(function, pair_type, &[argument]);
    editor.statement(Op::CompositeExtract, &[ty, result, pair, 0]);
    let second = editor.emit(Op::CompositeExtract, pointee.word(1), &[pair, 1]);
    editor.statement(Op::Store, &[pointer, second]);
    editor.replace_with_code(index);
    Some(())
}
