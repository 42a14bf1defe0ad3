//! The integer and logical operations of `OpSpecConstantOp`.

use std::collections::HashMap;

use spirv::Op;

use crate::{Result, bail};

/// An integer of up to 64 bits. A bool is an integer of one bit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Integer {
    bits: u64,
    width: u32,
    signed: bool,
}

/// The components of a vector, or one scalar.
pub(crate) type Value = Vec<Integer>;

impl Integer {
    pub fn zero(width: u32, signed: bool) -> Option<Self> {
        (1..=64).contains(&width).then_some(Self { bits: 0, width, signed })
    }

    /// Another value of the same type, wrapped to its width.
    pub fn with(self, bits: u64) -> Self {
        Self { bits: bits & u64::MAX >> (64 - self.width), ..self }
    }

    /// Its value, which is negative only if its type is signed.
    pub fn number(self) -> i128 {
        if self.signed { self.extended().into() } else { self.bits.into() }
    }

    /// Its value as an unsigned number, whatever its type.
    pub fn unsigned(self) -> u64 {
        self.bits
    }

    /// Its words in an `OpConstant`.
    pub fn literal(self) -> Vec<u32> {
        let bits = self.number() as u64;
        [bits as u32, (bits >> 32) as u32][..self.width.div_ceil(32) as usize].to_vec()
    }

    fn extended(self) -> i64 {
        (self.bits << (64 - self.width)) as i64 >> (64 - self.width)
    }
}

pub(super) fn is_division(op: Op) -> bool {
    matches!(op, Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod)
}

/// The result of an operation, with the type of `zero`. It is `None` if it is undefined, or if an
/// operand is unknown. A divisor of zero counts as one.
pub(super) fn operation(
    zero: Integer,
    op: Op,
    operands: &[u32],
    values: &HashMap<u32, Value>,
) -> Result<Option<Value>> {
    let lane = |id: u32, at: usize| values.get(&id)?.get(at).copied();
    // A driver evaluates these on the CPU, where a division that overflows raises a signal.
    if let (Op::SDiv | Op::SRem | Op::SMod, &[a, b]) = (op, operands) {
        for (a, b) in (0..4).filter_map(|at| lane(a, at).zip(lane(b, at))) {
            if a.bits == 1 << (a.width - 1) && b.extended() == -1 {
                bail!("its constants divide {} by -1, which overflows", a.extended());
            }
        }
    }
    Ok(match (op, operands) {
        (Op::CompositeExtract, &[vector, at]) => lane(vector, at as usize).map(|it| vec![it]),
        (Op::CompositeInsert, &[part, vector, at]) => values.get(&vector).and_then(|vector| {
            let mut vector = vector.clone();
            *vector.get_mut(at as usize)? = lane(part, 0)?;
            Some(vector)
        }),
        (Op::VectorShuffle, &[a, b, ref picks @ ..]) => {
            let split = values.get(&a).map(Vec::len);
            let pick = |at: usize| lane(a, at).or_else(|| lane(b, at.checked_sub(split?)?));
            picks.iter().take(4).map(|&at| pick(at as usize)).collect()
        }
        (_, ids) => {
            let inputs: Option<Vec<_>> = ids.iter().map(|id| values.get(id)).collect();
            inputs.and_then(|inputs| {
                let lanes = inputs.iter().map(|input| input.len()).max()?;
                let result = |at: usize| {
                    // The condition of a select may be one bool for all components.
                    let parts = inputs.iter().map(|input| input.get(at).or(input.first()).copied());
                    Some(zero.with(scalar(op, &parts.collect::<Option<Vec<_>>>()?)?))
                };
                (0..lanes).map(result).collect()
            })
        }
    })
}

fn scalar(op: Op, inputs: &[Integer]) -> Option<u64> {
    Some(match (op, inputs) {
        (Op::UConvert, [a]) => a.bits,
        (Op::SConvert, [a]) => a.extended() as u64,
        (Op::SNegate, [a]) => a.bits.wrapping_neg(),
        (Op::LogicalNot | Op::Not, [a]) => !a.bits,
        (Op::Select, [pick, a, b]) => if pick.bits != 0 { a } else { b }.bits,
        (_, &[a, b]) if is_division(op) && b.bits == 0 => binary(op, a, b.with(1))?,
        (_, &[a, b]) => binary(op, a, b)?,
        _ => return None,
    })
}

fn binary(op: Op, left: Integer, right: Integer) -> Option<u64> {
    let (a, b) = (left.bits, right.bits);
    let (signed_a, signed_b) = (left.extended(), right.extended());
    let shift = || (b < left.width.into()).then_some(b);
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::SRem => signed_a.checked_rem(signed_b)? as u64,
        // The result takes the sign of the divisor.
        Op::SMod => match signed_a.checked_rem(signed_b)? {
            rest if rest != 0 && (rest < 0) != (signed_b < 0) => (rest + signed_b) as u64,
            rest => rest as u64,
        },
        Op::LogicalEqual | Op::IEqual => (a == b).into(),
        Op::LogicalNotEqual | Op::INotEqual => (a != b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::SGreaterThan => (signed_a > signed_b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        Op::ULessThan => (a < b).into(),
        Op::SLessThan => (signed_a < signed_b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::SLessThanEqual => (signed_a <= signed_b).into(),
        Op::ShiftRightLogical => a >> shift()?,
        Op::ShiftRightArithmetic => (signed_a >> shift()?) as u64,
        Op::ShiftLeftLogical => a << shift()?,
        Op::LogicalOr | Op::BitwiseOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::LogicalAnd | Op::BitwiseAnd => a & b,
        _ => return None,
    })
}
