//! Translates a kernel's instructions, one at a time.

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Capability, GLOp, Op, Word};

use super::arguments::{Arguments, Collector};
use super::library::Library;
use super::memory::Buffers;
use super::module::Module;
use super::team::Shared;
use crate::graph::Fold;
use crate::kernel::{Form, Id, Inst, Kernel, Reg, Terms};
use crate::plan::Device;
use crate::types::DType;

/// A factor or a distance up to this comes from a short axis or a lane, and is part of the code.
const SMALL: i64 = 4;

/// Up to this many loads are issued before any arithmetic, so that they wait together.
const MOST_EARLY_LOADS: usize = 48;

pub(super) struct Emitter<'a> {
    pub kernel: &'a Kernel,
    pub device: &'a Device,
    pub module: Module,
    pub buffers: Buffers,
    pub shared: Shared,
    /// The result of each instruction; several for a team's or a complex function's.
    pub results: Vec<Vec<Word>>,
    /// The place of the invocation in its group.
    pub invocation: Word,
    arguments: Collector,
    sums: FxHashMap<Terms, Word>,
    quotients: FxHashMap<(Id, i64), Word>,
    /// The constants of forms that are arguments: for each scope, with the terms and the id.
    offsets: FxHashMap<Scope, Vec<(i64, Terms, Word)>>,
}

/// The window and the vector width of an address; `None` for any other form.
pub(super) type Scope = Option<(usize, usize)>;

/// The module, and the arguments that make it this kernel.
pub fn emit(kernel: &Kernel, device: &Device) -> (Vec<Word>, Arguments) {
    let called = kernel.code.iter().flatten().filter_map(|(inst, reg)| match inst {
        Inst::Call(..) => Some(reg.is_wide()),
        Inst::Team { fold: Fold::Product, dtype, .. } if dtype.is_complex() => Some(reg.is_wide()),
        _ => None,
    });
    let mut module = Module::new(called.max().map(Library::get));
    let has_teams = kernel.code.iter().flatten().any(|(inst, _)| matches!(inst, Inst::Team { .. }));
    let invocation = invocation(&mut module, if has_teams { device.subgroup } else { 1 });
    let mut emitter = Emitter {
        kernel,
        device,
        module,
        buffers: Buffers::new(kernel),
        shared: Shared::default(),
        results: vec![Vec::new(); kernel.code.len()],
        invocation,
        arguments: Collector::default(),
        sums: FxHashMap::default(),
        quotients: FxHashMap::default(),
        offsets: FxHashMap::default(),
    };
    for id in schedule(kernel) {
        if let Some((inst, reg)) = &kernel.code[id] {
            emitter.results[id] = emitter.instruction(id, inst, *reg);
        }
    }
    emitter.stores();
    let Emitter { mut module, arguments, shared, .. } = emitter;
    shared.declare(&mut module, device);
    let arguments = arguments.finish(&mut module, device.push_bytes, kernel.windows.len());
    (module.finish(device.group), arguments)
}

/// Vulkan does not say which invocations form a subgroup, so a kernel that shuffles numbers them
/// by their subgroups.
fn invocation(module: &mut Module, subgroup: usize) -> Word {
    if subgroup == 1 {
        return module.builtin(BuiltIn::LocalInvocationIndex, 1);
    }
    module.require(Capability::GroupNonUniform);
    let [outer, inner] =
        [BuiltIn::SubgroupId, BuiltIn::SubgroupLocalInvocationId].map(|it| module.builtin(it, 1));
    let size = module.word(subgroup as Word);
    let first = module.on(Reg::U32, Op::IMul, &[outer, size]);
    module.on(Reg::U32, Op::IAdd, &[first, inner])
}

/// The order of the instructions: first the loads whose addresses need no data.
fn schedule(kernel: &Kernel) -> impl Iterator<Item = Id> {
    let code = || kernel.code.iter().enumerate().filter_map(|(id, it)| Some((id, &it.as_ref()?.0)));
    let (mut needs_data, mut is_early) =
        (vec![false; kernel.code.len()], vec![false; kernel.code.len()]);
    let mut early_loads = 0;
    for (id, inst) in code() {
        let is_late = inst.operands().iter().any(|&operand| needs_data[operand]);
        is_early[id] = matches!(inst, Inst::Load(_)) && !is_late && early_loads < MOST_EARLY_LOADS;
        early_loads += usize::from(is_early[id]);
        needs_data[id] =
            is_late || matches!(inst, Inst::Load(_) | Inst::Team { .. } | Inst::Call(..));
    }
    for (id, inst) in code().rev() {
        if is_early[id] {
            inst.operands().into_iter().for_each(|operand| is_early[operand] = true);
        }
    }
    let (early, late): (Vec<_>, Vec<_>) = (0..kernel.code.len()).partition(|&id| is_early[id]);
    early.into_iter().chain(late)
}

impl Emitter<'_> {
    pub fn result(&self, id: Id) -> Word {
        self.results[id][0]
    }

    fn instruction(&mut self, id: Id, inst: &Inst, reg: Reg) -> Vec<Word> {
        let operands: Vec<_> = inst.operands().into_iter().map(|id| self.result(id)).collect();
        let module = &mut self.module;
        vec![match *inst {
            Inst::Constant(bits) => module.constant(reg, bits),
            Inst::Argument { value, .. } => self.arguments.add(module, value),
            Inst::Number { slot, part } => {
                let word = |is_high| self.arguments.add_number(module, slot, part, is_high);
                let words: Vec<_> = [false, true]
                    .into_iter()
                    .take(1 + usize::from(reg.is_wide()))
                    .map(word)
                    .collect();
                module.join_words(reg, &words)
            }
            Inst::Invocation => self.invocation,
            Inst::Group => {
                let place = module.builtin(BuiltIn::WorkgroupId, 3);
                let [x, y] =
                    [0, 1].map(|axis| module.on(reg, Op::CompositeExtract, &[place, axis]));
                let width = self.arguments.add(module, self.kernel.groups[0] as u32);
                let rows = module.on(reg, Op::IMul, &[y, width]);
                module.on(reg, Op::IAdd, &[rows, x])
            }
            Inst::Index(ref form) => self.form(form, None),
            Inst::Quotient(dividend, divisor) => self.quotient(dividend, divisor),
            Inst::Remainder(dividend, divisor) => {
                let quotient = self.quotient(dividend, divisor);
                let divisor = self.arguments.add(&mut self.module, divisor as u32);
                let whole = self.module.on(reg, Op::IMul, &[quotient, divisor]);
                self.module.on(reg, Op::ISub, &[operands[0], whole])
            }
            Inst::Core(op, _) => module.on(reg, op, &operands),
            Inst::Glsl(op, _) => module.glsl(reg, op, &operands),
            Inst::Call(name @ ("divide" | "sqrt" | "exp"), DType::F32, _)
                if self.device.is_nvidia =>
            {
                return module.function(&format!("nvidia_{name}"), DType::F32, &operands);
            }
            Inst::Call(name, dtype, _) => return module.function(name, dtype, &operands),
            Inst::Part(of, part) => self.results[of][part],
            Inst::Magnitude(x) => {
                let (_, reg) = self.kernel.code[x].as_ref().expect("an operand is live");
                module.magnitude(*reg, operands[0])
            }
            Inst::Fold(fold, dtype, _) => module.fold(fold, dtype, &operands),
            Inst::Team { fold, dtype, exchange, .. } => {
                return self.team(
                    fold,
                    dtype,
                    exchange,
                    [operands[0], operands[1]],
                    &operands[2..],
                );
            }
            Inst::Load(ref address) => self.load(id, address),
        }]
    }

    /// Divides a number below 2³¹ with a product and a shift (Granlund and Montgomery).
    fn quotient(&mut self, dividend: Id, divisor: i64) -> Word {
        if let Some(&known) = self.quotients.get(&(dividend, divisor)) {
            return known;
        }
        let (x, module) = (self.results[dividend][0], &mut self.module);
        let power = (divisor as u64).next_power_of_two();
        let factor = ((power - divisor as u64) << 32) / divisor as u64 + 1;
        let [factor, shift] =
            [factor as u32, power.ilog2()].map(|it| self.arguments.add(module, it));
        let uint = module.reg(Reg::U32);
        let pair = module.global(Op::TypeStruct, &[uint, uint]);
        let product = module.op(Op::UMulExtended, pair, &[x, factor]);
        let high = module.op(Op::CompositeExtract, uint, &[product, 1]);
        let sum = module.op(Op::IAdd, uint, &[high, x]);
        let quotient = module.op(Op::ShiftRightLogical, uint, &[sum, shift]);
        self.quotients.insert((dividend, divisor), quotient);
        quotient
    }

    /// The value of a form, modulo 2³².
    pub fn form(&mut self, form: &Form, scope: Scope) -> Word {
        let sum = self.sum(&form.terms);
        if scope.is_none() && form.constant == 0 {
            return sum;
        }
        // Lanes and near neighbours share an argument.
        let (module, known) = (&mut self.module, self.offsets.entry(scope).or_default());
        let is_near = |(constant, terms, _): &&(i64, Terms, Word)| match *terms == form.terms {
            true => (constant - form.constant).abs() <= SMALL,
            false => scope.is_some() && *constant == form.constant,
        };
        let (constant, argument) = match known.iter().find(is_near) {
            Some(&(constant, _, argument)) => (constant, argument),
            None => (form.constant, self.arguments.add(module, form.constant as u32)),
        };
        if constant == form.constant {
            known.push((constant, form.terms.clone(), argument));
        }
        let start = module.on(Reg::U32, Op::IAdd, &[sum, argument]);
        if constant == form.constant {
            return start;
        }
        let distance = module.word((form.constant - constant) as Word);
        module.on(Reg::U32, Op::IAdd, &[start, distance])
    }

    fn sum(&mut self, terms: &[(Id, i64)]) -> Word {
        if let Some(&known) = self.sums.get(terms) {
            return known;
        }
        let sum = match *terms {
            [] => self.module.word(0),
            [(atom, 1)] => self.result(atom),
            [(atom, factor)] => {
                let factor = match factor.abs() <= SMALL {
                    true => self.module.word(factor as Word),
                    false => self.arguments.add(&mut self.module, factor as u32),
                };
                self.module.on(Reg::U32, Op::IMul, &[self.results[atom][0], factor])
            }
            [ref rest @ .., last] => {
                let both = [self.sum(rest), self.sum(&[last])];
                self.module.on(Reg::U32, Op::IAdd, &both)
            }
        };
        self.sums.insert(terms.into(), sum);
        sum
    }
}

impl Module {
    /// A register's bits as one or two words, the low one first.
    pub fn split_words(&mut self, reg: Reg, value: Word) -> Vec<Word> {
        let uint = self.reg(Reg::U32);
        match reg {
            Reg::U32 => vec![value],
            _ if reg.is_wide() => {
                let pair = self.vector(uint, 2);
                let both = self.op(Op::Bitcast, pair, &[value]);
                (0..2).map(|i| self.op(Op::CompositeExtract, uint, &[both, i])).collect()
            }
            _ => vec![self.op(Op::Bitcast, uint, &[value])],
        }
    }

    pub fn join_words(&mut self, reg: Reg, words: &[Word]) -> Word {
        let uint = self.reg(Reg::U32);
        match reg {
            Reg::U32 => words[0],
            Reg::Bool => {
                let zero = self.word(0);
                self.on(reg, Op::INotEqual, &[words[0], zero])
            }
            Reg::F32 => self.on(reg, Op::Bitcast, words),
            Reg::U64 | Reg::F64 => {
                let pair = self.vector(uint, 2);
                let both = self.op(Op::CompositeConstruct, pair, words);
                self.on(reg, Op::Bitcast, &[both])
            }
        }
    }

    /// Calls a function of the library, and gives the parts of its result.
    pub fn function(&mut self, name: &str, dtype: DType, operands: &[Word]) -> Vec<Word> {
        let scalar = self.reg(Reg::of(dtype));
        let kind = if dtype.is_complex() { "complex" } else { "real" };
        let result = self.vector(scalar, dtype.parts());
        let value = self.call(&format!("{name}_{kind}_{}", dtype.scalar()), result, operands);
        match dtype.is_complex() {
            true => {
                (0..2).map(|part| self.op(Op::CompositeExtract, scalar, &[value, part])).collect()
            }
            false => vec![value],
        }
    }

    fn magnitude(&mut self, reg: Reg, x: Word) -> Word {
        let (words, mask) = (self.split_words(reg, x), self.word(0x7fff_ffff));
        let high = self.on(Reg::U32, Op::BitwiseAnd, &[words[words.len() - 1], mask]);
        if !reg.is_wide() {
            return high;
        }
        let one = self.word(1);
        let sticky = self.glsl(Reg::U32, GLOp::UMin, &[words[0], one]);
        self.on(Reg::U32, Op::BitwiseOr, &[high, sticky])
    }

    fn tree(&mut self, values: &[Word], combine: &impl Fn(&mut Self, &[Word]) -> Word) -> Word {
        if let [value] = values {
            return *value;
        }
        let (left, right) = values.split_at(values.len() / 2);
        let both = [self.tree(left, combine), self.tree(right, combine)];
        combine(self, &both)
    }

    /// Combines real values pairwise. The least or greatest of floats is NaN if any is.
    pub fn fold(&mut self, fold: Fold, dtype: DType, values: &[Word]) -> Word {
        let (reg, is_float) = (Reg::of(dtype), dtype.is_float());
        let [float, signed, unsigned] = match fold {
            Fold::Sum | Fold::Product => {
                let ops = if is_float { [Op::FAdd, Op::FMul] } else { [Op::IAdd, Op::IMul] };
                return self.tree(values, &|it, both| {
                    it.on(reg, ops[usize::from(fold == Fold::Product)], both)
                });
            }
            Fold::Min => [GLOp::FMin, GLOp::SMin, GLOp::UMin],
            Fold::Max => [GLOp::FMax, GLOp::SMax, GLOp::UMax],
        };
        let op = if is_float {
            float
        } else if dtype.is_signed() {
            signed
        } else {
            unsigned
        };
        let extreme = self.tree(values, &|it, both| it.glsl(reg, op, both));
        if !is_float {
            return extreme;
        }
        // A sum of sizes is NaN only if one of them is.
        let sizes: Vec<_> =
            values.iter().map(|&value| self.glsl(reg, GLOp::FAbs, &[value])).collect();
        let sum = self.fold(Fold::Sum, dtype, &sizes);
        let (magnitude, infinite) = (self.magnitude(reg, sum), self.word(reg.infinite_magnitude()));
        let is_nan = self.on(Reg::Bool, Op::UGreaterThan, &[magnitude, infinite]);
        // With these signs, the NaN also wins where a team compares the floats' bits.
        let sign = u64::from(fold == Fold::Min) << if reg.is_wide() { 63 } else { 31 };
        let nan =
            self.constant(reg, sign | if reg.is_wide() { 0x7ff8 << 48 } else { 0x7fc0 << 16 });
        self.on(reg, Op::Select, &[is_nan, nan, extreme])
    }
}
