//! Writes the length of a runtime array into the module. NVIDIA's driver works `x.length()` out
//! in signed 32-bit bytes, so for a binding of 2 GiB or more it gives 0.

use spirv::{Decoration, Op};

use crate::{Editor, Instruction, Module};

/// Whether a valid module has an `OpArrayLength`. It is called for every run with a large
/// binding, so it only scans the opcodes.
pub fn asks_a_length(words: &[u32]) -> bool {
    let mut at = 5;
    while let Some(&first) = words.get(at) {
        if first & 0xffff == Op::ArrayLength as u32 {
            return true;
        }
        at += (first as usize >> 16).max(1);
    }
    false
}

/// Replaces each `OpArrayLength` on a binding in `sizes` with a constant. `sizes` pairs bindings
/// with their sizes in bytes. It fails, with the binding's number, for an array of blocks, since
/// its elements may differ in size.
pub fn with_known_lengths(module: &Module<'_>, sizes: &[(u32, u64)]) -> Result<Vec<u32>, u32> {
    let mut editor = Editor::new(module);
    for (index, it) in module.code() {
        if let (Op::ArrayLength, &[ty, id, pointer, member]) = (it.op, it.words_from(1))
            && let Some((variable, _)) = module.access_path(pointer)
            && let binding = module.decoration(variable.word(2), Decoration::Binding)
            && let Some(&(binding, bytes)) = sizes.iter().find(|size| Some(size.0) == binding)
        {
            let block = module.pointee(variable.word(2)).ok_or(binding)?.1;
            let length = known_length(module, block, member, bytes).ok_or(binding)?;
            let length = editor.constant(Op::Constant, ty, &[length]);
            editor.statement(Op::CopyObject, &[ty, id, length]);
            editor.replace_with_code(index);
        }
    }
    Ok(editor.finish())
}

/// The length of a block's runtime array in a binding of `bytes` bytes. `None` if it is no block.
pub(crate) fn known_length(
    module: &Module<'_>,
    block: Instruction<'_>,
    member: u32,
    bytes: u64,
) -> Option<u32> {
    let offset = module.member_decoration(block.word(1), member, Decoration::Offset)?;
    let stride = module.decoration(block.word(2 + member as usize), Decoration::ArrayStride)?;
    bytes.saturating_sub(offset.into()).checked_div(stride.into())?.try_into().ok()
}
