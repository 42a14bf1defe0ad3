//! Guards the operations by which a shader can crash a process when it runs on the CPU, or fault a
//! GPU: indices that robust access does not cover, and signed division.

use spirq::spirv::GLOp;

use super::range::Ranges;
use super::{Decoration, Editor, Instruction, Op, StorageClass, encode, encode_string};

pub(crate) fn guard(editor: &mut Editor<'_>) {
    let module = editor.module;
    let mut guard = Guard { ranges: Ranges::new(module), editor, code: Vec::new() };
    for (index, it) in module.instructions.iter().enumerate().skip(module.code_start) {
        let rewrite = match it.op {
            Op::AccessChain | Op::InBoundsAccessChain => Guard::access_chain,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => Guard::component,
            Op::SDiv | Op::SRem | Op::SMod => Guard::division,
            _ => continue,
        };
        let mut words = it.words.to_vec();
        rewrite(&mut guard, it, &mut words);
        if words != it.words {
            guard.code.extend(words);
            guard.editor.replace(index, std::mem::take(&mut guard.code));
        }
        guard.code.clear();
    }
}

/// The length of an array, vector or matrix.
#[derive(Clone, Copy)]
enum Length {
    Fixed(u32),
    /// The id of a specialization constant. The library refuses a value below one.
    Specialized(u32),
}

struct Guard<'e, 'm> {
    editor: &'e mut Editor<'m>,
    ranges: Ranges<'m>,
    /// What goes before the instruction at hand.
    code: Vec<u32>,
}

// A rewrite gives up, with `None`, where it meets what is not valid SPIR-V.
impl Guard<'_, '_> {
    fn access_chain(&mut self, it: &Instruction<'_>, words: &mut [u32]) -> Option<()> {
        let module = self.editor.module;
        let (class, mut ty) = module.pointee(it.word(3))?;
        let indices = match class {
            StorageClass::PhysicalStorageBuffer => 0,
            // Robust access covers the inside of a block, but not the choice among blocks.
            StorageClass::StorageBuffer | StorageClass::Uniform => {
                usize::from(ty.op == Op::TypeArray && module.get(it.word(3))?.op == Op::Variable)
            }
            _ => usize::MAX,
        };
        for index in words.iter_mut().skip(4).take(indices) {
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
                _ => return None,
            };
            *index = self.clamp(*index, length)?;
            ty = module.get(ty.word(2))?;
        }
        Some(())
    }

    fn component(&mut self, it: &Instruction<'_>, words: &mut [u32]) -> Option<()> {
        let vector = self.editor.module.type_of(it.word(3))?;
        let index = words.last_mut()?;
        *index = self.clamp(*index, Length::Fixed(vector.word(3)))?;
        Some(())
    }

    /// An unsigned minimum, which also catches a negative index.
    fn clamp(&mut self, index: u32, length: Length) -> Option<u32> {
        let most = self.ranges.most(index);
        if most == 0 || matches!(length, Length::Fixed(len) if most < len) {
            return Some(index);
        }
        let uint = self.editor.declare(Op::TypeInt, &[32, 0]);
        let last = match length {
            Length::Fixed(len) => self.editor.constant(Op::Constant, uint, &[len.checked_sub(1)?]),
            Length::Specialized(len) => {
                let len = self.as_word(len, uint)?;
                let one = self.editor.constant(Op::Constant, uint, &[1]);
                self.emit(Op::ISub, uint, &[len, one])
            }
        };
        let word = self.as_word(index, uint)?;
        let glsl = self.editor.declare(Op::ExtInstImport, &encode_string("GLSL.std.450"));
        let clamped = self.emit(Op::ExtInst, uint, &[glsl, GLOp::UMin as u32, word, last]);
        if self.editor.module.decoration(index, Decoration::NonUniform).is_some() {
            self.editor.decorate(clamped, Decoration::NonUniform, &[]);
        }
        Some(clamped)
    }

    fn as_word(&mut self, value: u32, uint: u32) -> Option<u32> {
        let bits = self.editor.module.type_of(value)?.word(2);
        Some(if bits == 32 { value } else { self.emit(Op::UConvert, uint, &[value]) })
    }

    /// SPIR-V leaves undefined a divisor of zero, and the least integer over -1, on which a CPU
    /// traps. Both divide by one here, which wraps the quotient and gives the right remainder.
    fn division(&mut self, it: &Instruction<'_>, words: &mut [u32]) -> Option<()> {
        let module = self.editor.module;
        let (dividend, divisor) = (it.word(3), *words.get(4)?);
        let ty = module.type_of(divisor)?;
        let lanes = (ty.op == Op::TypeVector).then(|| ty.word(3)).filter(|&lanes| lanes <= 16);
        let scalar = if lanes.is_some() { module.get(ty.word(2))? } else { ty };
        let bits = Some(scalar.word(2)).filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
        let ones = u64::MAX >> (64 - bits);
        let harmless = |id| module.constant(id).is_some_and(|c| c & ones != 0 && c & ones != ones);
        let parts = module.get(divisor).filter(|it| it.op == Op::ConstantComposite);
        if harmless(divisor)
            || parts.is_some_and(|it| it.words_from(3).iter().all(|&c| harmless(c)))
        {
            return Some(());
        }

        let mut boolean = self.editor.declare(Op::TypeBool, &[]);
        if let Some(lanes) = lanes {
            boolean = self.editor.declare(Op::TypeVector, &[boolean, lanes]);
        }
        let [least, minus_one, zero, one] = [i64::MIN >> (64 - bits), -1, 0, 1].map(|value| {
            // A narrow literal is sign-extended only if its type is signed.
            let value = if scalar.word(3) == 1 { value as u64 } else { value as u64 & ones };
            let literal = &[value as u32, (value >> 32) as u32][..bits.div_ceil(32) as usize];
            let id = self.editor.constant(Op::Constant, scalar.word(1), literal);
            lanes.map_or(id, |lanes| {
                self.editor.constant(Op::ConstantComposite, ty.word(1), &vec![id; lanes as usize])
            })
        });
        let is_least = self.emit(Op::IEqual, boolean, &[dividend, least]);
        let by_minus_one = self.emit(Op::IEqual, boolean, &[divisor, minus_one]);
        let overflows = self.emit(Op::LogicalAnd, boolean, &[is_least, by_minus_one]);
        let by_zero = self.emit(Op::IEqual, boolean, &[divisor, zero]);
        let traps = self.emit(Op::LogicalOr, boolean, &[overflows, by_zero]);
        words[4] = self.emit(Op::Select, ty.word(1), &[traps, one, divisor]);
        Some(())
    }

    fn emit(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.editor.new_id();
        encode(&mut self.code, op, &[&[ty, id], operands].concat());
        id
    }
}
