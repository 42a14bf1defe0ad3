//! Turns a module's push constants into a uniform block with the same layout.

use spirv::{Capability, Op, StorageClass};

use crate::{Editor, Module};

/// The block gets `binding` in set 0, and the device must allow the standard layout of storage
/// buffers there. `None` if the module has no push constants, or has some of under 32 bits, which
/// need other features in a uniform block.
pub fn push_constants_as_uniform(module: &Module<'_>, binding: u32) -> Option<Vec<u32>> {
    let narrow = [Capability::StoragePushConstant8, Capability::StoragePushConstant16];
    if narrow.into_iter().any(|capability| module.has_capability(capability)) {
        return None;
    }
    let (mut editor, mut variables) = (Editor::new(module), Vec::new());
    for (index, it) in module.globals().iter().enumerate() {
        let class = match it.op {
            Op::TypePointer => 2,
            Op::Variable => 3,
            _ => continue,
        };
        if it.word(class) == StorageClass::PushConstant as u32 {
            let mut words = it.words.to_vec();
            words[class] = StorageClass::Uniform as u32;
            editor.replace(index, words);
            variables.extend((it.op == Op::Variable).then(|| it.word(2)));
        }
    }
    let [variable] = variables[..] else { return None };
    editor.bind(variable, binding);
    Some(editor.finish())
}
