//! What is known of 32-bit integers at build time: an upper bound, read as unsigned, and a power of
//! two that divides them. An index that is plainly in range then needs no clamp.

use vkarena_spirv::spirv::{BuiltIn, ExecutionMode, GLOp};

use super::{Decoration, Instruction, Module, Op};

const ANY: u32 = u32::MAX;

pub(super) struct Ranges<'m> {
    module: &'m Module<'m>,
    /// The workgroup's size, or `None` if it can be specialized.
    group: Option<[u32; 3]>,
    /// The upper bound of each id.
    most: Vec<u32>,
    /// How many of the low bits of each id are known to be zero.
    zeros: Vec<u32>,
}

impl<'m> Ranges<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        let most = vec![ANY; module.header[3] as usize];
        let zeros = vec![0; most.len()];
        let mut ranges = Self { module, group: fixed_group_size(module), most, zeros };
        // A definition comes before its uses, except in a phi, which gets no bound.
        for it in &module.instructions {
            let id = it.word(2);
            if ranges.is_word(it.word(1))
                && module.get(id).is_some_and(|defined| std::ptr::eq(defined.words, it.words))
            {
                ranges.most[id as usize] = ranges.bound(it).unwrap_or(ANY);
                ranges.zeros[id as usize] = ranges.low_zeros(it).unwrap_or(0).min(u32::BITS);
            }
        }
        ranges
    }

    /// The largest value that `id` can have, if it is a 32-bit integer.
    pub fn most(&self, id: u32) -> u32 {
        self.most.get(id as usize).copied().unwrap_or(ANY)
    }

    /// How many low bits of `id` are zero, at least.
    pub fn zeros(&self, id: u32) -> u32 {
        self.zeros.get(id as usize).copied().unwrap_or(0)
    }

    fn low_zeros(&self, it: &Instruction<'_>) -> Option<u32> {
        let zeros = |word| self.zeros(it.word(word));
        match it.op {
            Op::Constant => Some(it.word(3).trailing_zeros()),
            Op::Bitcast | Op::CopyObject => Some(zeros(3)),
            Op::IAdd | Op::BitwiseOr | Op::BitwiseXor => Some(zeros(3).min(zeros(4))),
            Op::IMul => Some(zeros(3) + zeros(4)),
            Op::BitwiseAnd => Some(zeros(3).max(zeros(4))),
            Op::ShiftLeftLogical => {
                let shift = self.module.constant(it.word(4)).filter(|&shift| shift < 32)?;
                Some(zeros(3) + shift as u32)
            }
            Op::Select => Some(zeros(4).min(zeros(5))),
            _ => None,
        }
    }

    fn is_word(&self, ty: u32) -> bool {
        self.module.get(ty).is_some_and(|ty| ty.op == Op::TypeInt && ty.word(2) == 32)
    }

    fn bound(&self, it: &Instruction<'_>) -> Option<u32> {
        let most = |word| self.most(it.word(word));
        let constant = || self.module.constant(it.word(4)).and_then(|c| u32::try_from(c).ok());
        match it.op {
            Op::Constant => Some(it.word(3)),
            Op::Bitcast | Op::CopyObject => Some(most(3)),
            Op::IAdd => most(3).checked_add(most(4)),
            Op::IMul => most(3).checked_mul(most(4)),
            Op::UDiv => most(3).checked_div(constant()?),
            Op::UMod => constant()?.checked_sub(1),
            Op::BitwiseAnd => Some(most(3).min(most(4))),
            Op::BitwiseOr | Op::BitwiseXor => ANY.checked_shr((most(3) | most(4)).leading_zeros()),
            Op::ShiftRightLogical => most(3).checked_shr(constant()?),
            Op::ShiftLeftLogical => most(3).checked_mul(1u32.checked_shl(constant()?)?),
            Op::Select => Some(most(4).max(most(5))),
            Op::ExtInst if self.module.is_glsl(it, GLOp::UMin) => Some(most(5).min(most(6))),
            Op::Load => self.loaded(it.word(3)),
            Op::CompositeExtract => {
                let load = self.module.get(it.word(3)).filter(|load| load.op == Op::Load)?;
                self.local_id(load.word(3), it.word(4).into())
            }
            _ => None,
        }
    }

    fn loaded(&self, pointer: u32) -> Option<u32> {
        let chain = self.module.get(pointer)?;
        if chain.op == Op::AccessChain {
            return self.local_id(chain.word(3), self.module.constant(chain.word(4))?);
        }
        let [x, y, z] = self.group.filter(|_| self.is(pointer, BuiltIn::LocalInvocationIndex))?;
        x.checked_mul(y)?.checked_mul(z)?.checked_sub(1)
    }

    fn local_id(&self, variable: u32, axis: u64) -> Option<u32> {
        let group = self.group.filter(|_| self.is(variable, BuiltIn::LocalInvocationId))?;
        group.get(usize::try_from(axis).ok()?)?.checked_sub(1)
    }

    fn is(&self, id: u32, built_in: BuiltIn) -> bool {
        self.module.decoration(id, Decoration::BuiltIn) == Some(built_in as u32)
    }
}

fn fixed_group_size(module: &Module<'_>) -> Option<[u32; 3]> {
    let mut size = None;
    for it in module.globals() {
        match (it.op, it.words_from(2)) {
            (Op::ExecutionMode, &[mode, x, y, z]) if mode == ExecutionMode::LocalSize as u32 => {
                size = Some([x, y, z]);
            }
            // The built-in constant overrides the mode.
            (Op::Decorate, &[kind, built_in])
                if kind == Decoration::BuiltIn as u32
                    && built_in == BuiltIn::WorkgroupSize as u32 =>
            {
                let vector = module.get(it.word(1))?;
                let axis = |word| module.constant(vector.word(word))?.try_into().ok();
                return Some([axis(3)?, axis(4)?, axis(5)?]);
            }
            _ => {}
        }
    }
    size
}
