//! Combines values across a team, as a butterfly: at each step an invocation exchanges its total
//! with the one whose place differs in one bit. Every member ends with the same bits.
//!
//! Steps within a subgroup are shuffles, and the others go through shared memory. The size of the
//! team is an argument, so the steps are loops, or are taken and then dropped.

use spirv::{Capability, GLOp, MemorySemantics, Op, Scope, StorageClass, Word};

use super::emit::Emitter;
use super::module::Module;
use crate::graph::Fold;
use crate::kernel::{Exchange, Reg};
use crate::plan::Device;
use crate::types::DType;

/// The group's shared array of words, which is declared once its length is known.
#[derive(Default)]
pub(super) struct Shared {
    variable: Option<Word>,
    /// The most words that an invocation exchanges at once.
    words: usize,
}

impl Shared {
    pub fn declare(self, module: &mut Module, device: &Device) {
        let Some(variable) = self.variable else { return };
        let operands = [module.reg(Reg::U32), module.word((self.words * device.group) as Word)];
        let array = module.declare(Op::TypeArray, &operands);
        module.variable(variable, StorageClass::Workgroup, array);
        module.name(variable, "exchange");
    }

    /// The words of the invocation `stride` away. There is a row of `group` for each word.
    fn exchange(
        &mut self,
        module: &mut Module,
        group: usize,
        [own, stride]: [Word; 2],
        words: &[Word],
    ) -> Vec<Word> {
        let variable = *self.variable.get_or_insert_with(|| module.id());
        self.words = self.words.max(words.len());
        let uint = module.reg(Reg::U32);
        let pointer = |module: &mut Module, row: usize, place: Word| {
            let start = module.word((row * group) as Word);
            let index = module.op(Op::IAdd, uint, &[start, place]);
            module.pointer(StorageClass::Workgroup, uint, &[variable, index])
        };
        for (row, &word) in words.iter().enumerate() {
            let to = pointer(module, row, own);
            module.statement(Op::Store, &[to, word]);
        }
        barrier(module);
        let other = module.op(Op::BitwiseXor, uint, &[own, stride]);
        let load = |row| {
            let from = pointer(module, row, other);
            module.op(Op::Load, uint, &[from])
        };
        let found = (0..words.len()).map(load).collect();
        barrier(module);
        found
    }
}

fn barrier(module: &mut Module) {
    let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    let [group, semantics] = [Scope::Workgroup as Word, semantics.bits()].map(|it| module.word(it));
    module.statement(Op::ControlBarrier, &[group, group, semantics]);
}

fn shuffle(module: &mut Module, stride: Word, words: &[Word]) -> Vec<Word> {
    module.require(Capability::GroupNonUniformShuffle);
    let subgroup = module.word(Scope::Subgroup as Word);
    words
        .iter()
        .map(|&word| module.on(Reg::U32, Op::GroupNonUniformShuffleXor, &[subgroup, word, stride]))
        .collect()
}

/// Combines two lists of elements, each of which has `dtype.parts()` registers.
fn combine(module: &mut Module, fold: Fold, dtype: DType, a: &[Word], b: &[Word]) -> Vec<Word> {
    if dtype.is_complex() && fold == Fold::Product {
        let product =
            |(a, b): (&[Word], &[Word])| module.function("multiply", dtype, &[a, b].concat());
        return a.chunks(2).zip(b.chunks(2)).flat_map(product).collect();
    }
    a.iter().zip(b).map(|(&a, &b)| module.fold(fold, dtype.scalar(), &[a, b])).collect()
}

/// The values of another invocation, given how to get its words.
fn fetch(
    module: &mut Module,
    reg: Reg,
    values: &[Word],
    get: impl FnOnce(&mut Module, &[Word]) -> Vec<Word>,
) -> Vec<Word> {
    let words: Vec<_> = values.iter().flat_map(|&it| module.split_words(reg, it)).collect();
    let words = get(module, &words);
    words.chunks(words.len() / values.len()).map(|it| module.join_words(reg, it)).collect()
}

/// Maps the bits of an `f32` to an `i32` with the same order, and back.
fn order_bits(module: &mut Module, bits: Word) -> Word {
    let [last, size] = [31, 0x7fff_ffff].map(|it| module.word(it));
    let sign = module.on(Reg::U32, Op::ShiftRightArithmetic, &[bits, last]);
    let flips = module.on(Reg::U32, Op::BitwiseAnd, &[sign, size]);
    module.on(Reg::U32, Op::BitwiseXor, &[bits, flips])
}

impl Emitter<'_> {
    /// See `Inst::Team`.
    pub fn team(
        &mut self,
        fold: Fold,
        dtype: DType,
        exchange: Exchange,
        strides: [Word; 2],
        values: &[Word],
    ) -> Vec<Word> {
        if dtype == DType::F32 && matches!(fold, Fold::Min | Fold::Max) {
            // Integers need no test for NaN at each step.
            let key = |&value: &Word| {
                let bits = self.module.on(Reg::U32, Op::Bitcast, &[value]);
                order_bits(&mut self.module, bits)
            };
            let keys: Vec<_> = values.iter().map(key).collect();
            let keys = self.team(fold, DType::I32, exchange, strides, &keys);
            let value = |key| {
                let bits = order_bits(&mut self.module, key);
                self.module.on(Reg::F32, Op::Bitcast, &[bits])
            };
            return keys.into_iter().map(value).collect();
        }
        match exchange {
            Exchange::Rows if self.device.subgroup > 1 => {
                self.neighbours(fold, dtype, strides[1], values)
            }
            _ => self.step_by_step(fold, dtype, exchange == Exchange::Scan, strides, values),
        }
    }

    /// For a team of `size` neighbours. Once each subgroup has its total, its invocations each get
    /// that of another subgroup, so that one pass through shared memory serves several steps.
    fn neighbours(&mut self, fold: Fold, dtype: DType, size: Word, values: &[Word]) -> Vec<Word> {
        let Self { module, shared, device, invocation, .. } = self;
        let reg = Reg::of(dtype);
        // Combines `width` neighbours, whose values are those of members `stride` apart.
        let steps = |module: &mut Module, mut values: Vec<Word>, width: usize, stride: Word| {
            for bit in 0..width.ilog2() {
                let bit = module.word(1 << bit);
                let others =
                    fetch(module, reg, &values, |module, words| shuffle(module, bit, words));
                let distance = module.on(Reg::U32, Op::IMul, &[bit, stride]);
                let is_member = module.on(Reg::Bool, Op::ULessThan, &[distance, size]);
                let totals = combine(module, fold, dtype, &values, &others);
                for (value, total) in values.iter_mut().zip(totals) {
                    *value = module.on(reg, Op::Select, &[is_member, total, *value]);
                }
            }
            values
        };
        let [one, subgroup] = [1, device.subgroup as Word].map(|it| module.word(it));
        let values = steps(module, values.to_vec(), device.subgroup, one);
        let width = device.subgroup.min(device.group / device.subgroup);
        if width == 1 {
            return values;
        }
        let start: Vec<_> = [(Reg::U32, subgroup)]
            .into_iter()
            .chain(values.into_iter().map(|it| (reg, it)))
            .collect();
        let goes_on = |module: &mut Module, state: &[Word]| {
            module.on(Reg::Bool, Op::ULessThan, &[state[0], size])
        };
        let mut state = module.repeat(&start, goes_on, |module, state| {
            let [lanes, factor] = [width - 1, width].map(|it| module.word(it as Word));
            let lane = module.on(Reg::U32, Op::BitwiseAnd, &[*invocation, lanes]);
            let distance = module.on(Reg::U32, Op::IMul, &[lane, state[0]]);
            let last = module.on(Reg::U32, Op::ISub, &[size, one]);
            let distance = module.on(Reg::U32, Op::BitwiseAnd, &[distance, last]);
            let others = fetch(module, reg, &state[1..], |module, words| {
                shared.exchange(module, device.group, [*invocation, distance], words)
            });
            let mut next = steps(module, others, width, state[0]);
            next.insert(0, module.on(Reg::U32, Op::IMul, &[state[0], factor]));
            next
        });
        state.split_off(1)
    }

    fn step_by_step(
        &mut self,
        fold: Fold,
        dtype: DType,
        scans: bool,
        [first, end]: [Word; 2],
        values: &[Word],
    ) -> Vec<Word> {
        let Self { module, shared, device, invocation, .. } = self;
        let (reg, len) = (Reg::of(dtype), values.len());
        // The stride, then the totals, and for a scan the sums of the members before this one.
        let mut state = [&[first], values].concat();
        state.extend(std::iter::repeat_n(module.constant(reg, 0), if scans { len } else { 0 }));

        let subgroup = module.word(device.subgroup as Word);
        let near_end = module.glsl(Reg::U32, GLOp::UMin, &[end, subgroup]);
        let phases =
            [(near_end, true, device.subgroup > 1), (end, false, device.subgroup < device.group)];
        for (end, shuffles, _) in phases.into_iter().filter(|&(.., is_possible)| is_possible) {
            let regs = [Reg::U32].into_iter().chain(std::iter::repeat(reg));
            let start: Vec<_> = regs.zip(state).collect();
            let goes_on = |module: &mut Module, state: &[Word]| {
                module.on(Reg::Bool, Op::ULessThan, &[state[0], end])
            };
            state = module.repeat(&start, goes_on, |module, state| {
                let (stride, (totals, befores)) = (state[0], state[1..].split_at(len));
                let others = fetch(module, reg, totals, |module, words| match shuffles {
                    true => shuffle(module, stride, words),
                    false => shared.exchange(module, device.group, [*invocation, stride], words),
                });
                let mut next = vec![module.on(Reg::U32, Op::IAdd, &[stride, stride])];
                next.extend(combine(module, fold, dtype, totals, &others));
                if scans {
                    let bit = module.on(Reg::U32, Op::BitwiseAnd, &[*invocation, stride]);
                    let is_later = module.join_words(Reg::Bool, &[bit]);
                    for (sum, &before) in
                        combine(module, fold, dtype, &others, befores).into_iter().zip(befores)
                    {
                        next.push(module.on(reg, Op::Select, &[is_later, sum, before]));
                    }
                }
                next
            });
        }
        state.split_off(state.len() - len)
    }
}
