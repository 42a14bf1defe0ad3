//! The integer and logical operations of `OpSpecConstantOp`.

use std::collections::HashMap;

/// An integer of up to 64 bits. A bool has one.
#[derive(Clone, Copy)]
pub(super) struct Integer {
    bits: u64,
    width: u32,
    signed: bool,
}

/// The lanes of a vector, or one scalar.
pub(super) type Value = Vec<Integer>;

impl Integer {
    pub fn zero(width: u32, signed: bool) -> Option<Self> {
        (1..=64).contains(&width).then_some(Self { bits: 0, width, signed })
    }

    /// Another value of the same type, wrapped to its width.
    pub fn with(self, bits: u64) -> Self {
        Self { bits: bits & u64::MAX >> (64 - self.width), ..self }
    }

    /// As its type reads it.
    pub fn number(self) -> i128 {
        if self.signed { self.extended().into() } else { self.bits.into() }
    }

    fn extended(self) -> i64 {
        (self.bits << (64 - self.width)) as i64 >> (64 - self.width)
    }
}

const VECTOR_SHUFFLE: u32 = 79;
const COMPOSITE_EXTRACT: u32 = 81;
const COMPOSITE_INSERT: u32 = 82;
const S_DIV: u32 = 135;
const S_REM: u32 = 138;
const S_MOD: u32 = 139;

/// The value of an opcode with its operands, of the type of `zero`; `None` if it is undefined or
/// an operand is unknown.
pub(super) fn operation(
    zero: Integer,
    operands: &[u32],
    values: &HashMap<u32, Value>,
) -> Result<Option<Value>, String> {
    let lane = |id: u32, at: usize| values.get(&id)?.get(at).copied();
    // A driver works these out on the host, where the overflow is a trap.
    if let &[S_DIV | S_REM | S_MOD, a, b] = operands {
        for (a, b) in (0..4).filter_map(|at| lane(a, at).zip(lane(b, at))) {
            if a.bits == 1 << (a.width - 1) && b.extended() == -1 {
                return Err(format!(
                    "its constants divide {} by -1, which overflows",
                    a.extended()
                ));
            }
        }
    }
    Ok(match *operands {
        [COMPOSITE_EXTRACT, vector, at] => lane(vector, at as usize).map(|it| vec![it]),
        [COMPOSITE_INSERT, part, vector, at] => values.get(&vector).and_then(|vector| {
            let mut vector = vector.clone();
            *vector.get_mut(at as usize)? = lane(part, 0)?;
            Some(vector)
        }),
        [VECTOR_SHUFFLE, a, b, ref picks @ ..] => {
            let split = values.get(&a).map(Vec::len);
            let pick = |at: usize| lane(a, at).or_else(|| lane(b, at.checked_sub(split?)?));
            picks.iter().take(4).map(|&at| pick(at as usize)).collect()
        }
        [opcode, ref ids @ ..] => {
            let inputs: Option<Vec<_>> = ids.iter().map(|id| values.get(id)).collect();
            inputs.and_then(|inputs| {
                let lanes = inputs.iter().map(|input| input.len()).max()?;
                let result = |at: usize| {
                    // The condition of a select may be one bool for all lanes.
                    let parts = inputs.iter().map(|input| input.get(at).or(input.first()).copied());
                    Some(zero.with(scalar(opcode, &parts.collect::<Option<Vec<_>>>()?)?))
                };
                (0..lanes).map(result).collect()
            })
        }
        [] => None,
    })
}

fn scalar(opcode: u32, inputs: &[Integer]) -> Option<u64> {
    Some(match (opcode, inputs) {
        (113, [a]) => a.bits,                                           // UConvert
        (114, [a]) => a.extended() as u64,                              // SConvert
        (126, [a]) => a.bits.wrapping_neg(),                            // SNegate
        (168 | 200, [a]) => !a.bits,                                    // LogicalNot, Not
        (169, [pick, a, b]) => if pick.bits != 0 { a } else { b }.bits, // Select
        (_, &[a, b]) => binary(opcode, a, b)?,
        _ => return None,
    })
}

fn binary(opcode: u32, left: Integer, right: Integer) -> Option<u64> {
    let (a, b) = (left.bits, right.bits);
    let (signed_a, signed_b) = (left.extended(), right.extended());
    let shift = || (b < left.width.into()).then_some(b);
    Some(match opcode {
        128 => a.wrapping_add(b), // IAdd
        130 => a.wrapping_sub(b), // ISub
        132 => a.wrapping_mul(b), // IMul
        134 => a.checked_div(b)?, // UDiv
        137 => a.checked_rem(b)?, // UMod
        S_DIV => signed_a.checked_div(signed_b)? as u64,
        S_REM => signed_a.checked_rem(signed_b)? as u64,
        // Takes the sign of the divisor.
        S_MOD => match signed_a.checked_rem(signed_b)? {
            rest if rest != 0 && (rest < 0) != (signed_b < 0) => (rest + signed_b) as u64,
            rest => rest as u64,
        },
        164 | 170 => (a == b).into(),         // LogicalEqual, IEqual
        165 | 171 => (a != b).into(),         // LogicalNotEqual, INotEqual
        172 => (a > b).into(),                // UGreaterThan
        173 => (signed_a > signed_b).into(),  // SGreaterThan
        174 => (a >= b).into(),               // UGreaterThanEqual
        175 => (signed_a >= signed_b).into(), // SGreaterThanEqual
        176 => (a < b).into(),                // ULessThan
        177 => (signed_a < signed_b).into(),  // SLessThan
        178 => (a <= b).into(),               // ULessThanEqual
        179 => (signed_a <= signed_b).into(), // SLessThanEqual
        194 => a >> shift()?,                 // ShiftRightLogical
        195 => (signed_a >> shift()?) as u64, // ShiftRightArithmetic
        196 => a << shift()?,                 // ShiftLeftLogical
        166 | 197 => a | b,                   // LogicalOr, BitwiseOr
        198 => a ^ b,                         // BitwiseXor
        167 | 199 => a & b,                   // LogicalAnd, BitwiseAnd
        _ => return None,
    })
}
