//! Guards the operations by which a shader can crash a process when it runs on the CPU, or fault a
//! GPU: indices that robust access does not cover, and integer division.

use vkarena_spirv::Mark;
use vkarena_spirv::loops::without_assertions;
use vkarena_spirv::out_parameters::store_explicitly;

use super::names::ArrayNames;
use super::range::Ranges;
use super::{Decoration, Editor, Instruction, Module, Op, StorageClass, divide};

/// `declared` is the module before optimization, which has the names. Without `clamp`, indices are
/// only marked for checked mode, and the kernel computes exactly what it did.
pub(crate) fn guard<'m>(editor: &mut Editor<'m>, declared: &'m Module<'m>, clamp: bool) {
    let module = editor.module;
    let mut guard =
        Guard { ranges: Ranges::new(module), names: ArrayNames::new(declared), editor, clamp };
    for (index, it) in module.code() {
        if clamp && let Some(words) = without_assertions(it) {
            guard.editor.replace(index, words);
        }
        store_explicitly(guard.editor, index, it);
        let rewrite = match it.op {
            Op::AccessChain | Op::InBoundsAccessChain => Guard::access_chain,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => Guard::component,
            Op::SDiv | Op::SRem | Op::SMod | Op::UDiv | Op::UMod if clamp => Guard::division,
            _ => continue,
        };
        let mut words = it.words.to_vec();
        rewrite(&mut guard, it, &mut words);
        if words != it.words {
            guard.editor.code.extend(words);
            guard.editor.replace_with_code(index);
        }
        guard.editor.code.clear();
    }
}

/// The length of an array, vector or matrix.
#[derive(Clone, Copy)]
enum Length {
    Fixed(u32),
    /// The id of a specialization constant. The library refuses a value less than one.
    Specialized(u32),
    /// The id of a cooperative matrix type. The driver chooses how much each invocation holds.
    OfMatrix(u32),
}

struct Guard<'e, 'm> {
    editor: &'e mut Editor<'m>,
    ranges: Ranges<'m>,
    names: ArrayNames<'m>,
    clamp: bool,
}

// Each rewrite returns `None` if it meets invalid SPIR-V, and leaves that instruction unchanged.
impl Guard<'_, '_> {
    fn access_chain(&mut self, it: &Instruction<'_>, words: &mut [u32]) -> Option<()> {
        let module = self.editor.module;
        let (class, mut ty) = module.pointee(it.word(3))?;
        let indices = match class {
            StorageClass::PhysicalStorageBuffer => 0,
            // Robust access covers indices within a block, but not the index into an array of
            // blocks.
            StorageClass::StorageBuffer | StorageClass::Uniform => {
                usize::from(ty.op == Op::TypeArray && module.get(it.word(3))?.op == Op::Variable)
            }
            _ => usize::MAX,
        };
        for (depth, index) in words.iter_mut().skip(4).take(indices).enumerate() {
            let length = match ty.op {
                Op::TypeStruct => {
                    let member = usize::try_from(module.constant(*index)?).ok()?;
                    ty = module.get(*ty.words_from(2).get(member)?)?;
                    continue;
                }
                Op::TypeVector | Op::TypeMatrix => Length::Fixed(ty.word(3)),
                Op::TypeArray => match module.constant(ty.word(3)) {
                    Some(len) => Length::Fixed(len.try_into().ok()?),
                    None => Length::Specialized(ty.word(3)),
                },
                Op::TypeCooperativeMatrixKHR => Length::OfMatrix(ty.word(1)),
                _ => return None,
            };
            if self.may_stray(*index, length) {
                let names = self.names.of(module, it.word(3), &it.words_from(4)[..depth]);
                *index = self.clamp(*index, length, names)?;
            }
            ty = module.get(ty.word(2))?;
        }
        Some(())
    }

    fn component(&mut self, it: &Instruction<'_>, words: &mut [u32]) -> Option<()> {
        let length = Length::Fixed(self.editor.module.type_of(it.word(3))?.word(3));
        let index = words.last_mut()?;
        if self.may_stray(*index, length) {
            *index = self.clamp(*index, length, Vec::new())?;
        }
        Some(())
    }

    fn division(&mut self, it: &Instruction<'_>, words: &mut [u32]) -> Option<()> {
        *words.get_mut(4)? = divide::safe_divisor(self.editor, it)?;
        Some(())
    }

    fn may_stray(&self, index: u32, length: Length) -> bool {
        let most = self.ranges.most(index);
        most > 0 && !matches!(length, Length::Fixed(len) if most < len)
    }

    /// The clamp is an unsigned minimum, which also catches a negative index.
    fn clamp(&mut self, index: u32, length: Length, names: Vec<String>) -> Option<u32> {
        let editor = &mut *self.editor;
        let word = editor.emit_as_index(index)?;
        let minus_one = |editor: &mut Editor<'_>, len| {
            let one = editor.uint(1);
            editor.emit_uint(Op::ISub, &[len, one])
        };
        let clamped = if self.clamp {
            let last = match length {
                Length::Fixed(len) => editor.uint(len.checked_sub(1)?),
                Length::Specialized(len) => {
                    let len = editor.emit_as_index(len)?;
                    minus_one(editor, len)
                }
                Length::OfMatrix(ty) => {
                    let len = editor.emit_uint(Op::CooperativeMatrixLengthKHR, &[ty]);
                    minus_one(editor, len)
                }
            };
            editor.emit_min(word, last)
        } else {
            editor.emit(Op::CopyObject, editor.module.type_of(index)?.word(1), &[index])
        };
        Mark::Index { names }.write(editor, clamped);
        if editor.module.decoration(index, Decoration::NonUniform).is_some() {
            editor.decorate(clamped, Decoration::NonUniform, &[]);
        }
        Some(clamped)
    }
}
