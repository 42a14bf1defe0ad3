//! Makes integer division defined for all operands.
//!
//! SPIR-V leaves two cases undefined, and a CPU traps on both: a divisor of zero, and the least
//! signed integer divided by -1. Both divide by one here. For the second case, that wraps the
//! quotient and gives the right remainder.

use vkarena_spirv::spirv::GLOp;

use super::{Editor, Instruction, Module, Op};

/// Emits what is needed before a division or a remainder, and returns the divisor to use.
pub(super) fn safe_divisor(editor: &mut Editor<'_>, it: &Instruction<'_>) -> Option<u32> {
    let module = editor.module;
    let (dividend, divisor) = (it.word(3), it.word(4));
    let ty = module.type_of(divisor)?.word(1);
    let (scalar, (bits, lanes)) = (module.scalar(ty)?, module.numeric(ty)?);
    let ones = u64::MAX >> (64 - bits);
    let constant = |editor: &mut Editor<'_>, value: i64| {
        // A narrow literal is sign-extended only if its type is signed.
        let value = if scalar.word(3) == 1 { value as u64 } else { value as u64 & ones };
        let literal = &[value as u32, (value >> 32) as u32][..bits.div_ceil(32) as usize];
        let id = editor.constant(Op::Constant, scalar.word(1), literal);
        match lanes {
            1 => id,
            _ => editor.constant(Op::ConstantComposite, ty, &vec![id; lanes as usize]),
        }
    };

    if matches!(it.op, Op::UDiv | Op::UMod) {
        let is_nonzero = |id| is_constant_where(module, id, |value| value & ones != 0);
        let is_raised = module.get(divisor).is_some_and(|it| {
            module.is_glsl(&it, GLOp::UMax) && it.words_from(5).iter().any(|&id| is_nonzero(id))
        });
        if is_nonzero(divisor) || is_raised {
            return Some(divisor);
        }
        // This is one instruction, and a driver folds it away if the divisor is specialized.
        let one = constant(editor, 1);
        return Some(editor.emit_glsl(GLOp::UMax, ty, &[divisor, one]));
    }

    if is_constant_where(module, divisor, |value| value & ones != 0 && value & ones != ones) {
        return Some(divisor);
    }
    let boolean = editor.bool_type();
    let boolean = editor.lanes_type(boolean, lanes);
    let [least, minus_one, zero, one] =
        [i64::MIN >> (64 - bits), -1, 0, 1].map(|value| constant(editor, value));
    let is_least = editor.emit(Op::IEqual, boolean, &[dividend, least]);
    let by_minus_one = editor.emit(Op::IEqual, boolean, &[divisor, minus_one]);
    let overflows = editor.emit(Op::LogicalAnd, boolean, &[is_least, by_minus_one]);
    let by_zero = editor.emit(Op::IEqual, boolean, &[divisor, zero]);
    let traps = editor.emit(Op::LogicalOr, boolean, &[overflows, by_zero]);
    Some(editor.emit(Op::Select, ty, &[traps, one, divisor]))
}

/// Whether `id` is a constant scalar or vector whose components all pass the test.
fn is_constant_where(module: &Module<'_>, id: u32, test: impl Fn(u64) -> bool) -> bool {
    let passes = |id| module.constant(id).is_some_and(&test);
    match module.get(id) {
        Some(it) if it.op == Op::ConstantComposite => it.words_from(3).iter().all(|&id| passes(id)),
        _ => passes(id),
    }
}
