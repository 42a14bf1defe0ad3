//! The values of a module's integer and boolean constants, once it is specialized.

mod evaluate;
mod freeze;
mod unroll;

use std::collections::{HashMap, HashSet};

use evaluate::{Integer, Value};
use spirv::{Decoration, Op};

use crate::{Instruction, Module, Result, bail};

#[derive(Debug, Default)]
pub struct Constants {
    values: HashMap<u32, Value>,
    /// The ids of the `OpSpecConstantOp` instructions that divide by zero.
    zero_divisions: HashSet<u32>,
    /// The ids of those divisions, and of every constant that is computed from one.
    undefined: HashSet<u32>,
}

impl Constants {
    /// `given` holds `constant_id`s with the bits of their values. The others keep their defaults.
    pub fn evaluate(module: &Module<'_>, given: &[(u32, u64)]) -> Result<Self> {
        let mut constants = Self::default();
        for it in module.globals() {
            if let Some(value) = constants.value_of(module, it, given)? {
                constants.values.insert(it.word(2), value);
            }
        }
        Ok(constants)
    }

    /// The components of a constant. There are none if it is not known, or is undefined.
    pub(crate) fn components(&self, id: u32) -> impl Iterator<Item = i128> {
        let value = self.values.get(&id).filter(|_| !self.undefined.contains(&id));
        value.into_iter().flatten().map(|part| part.number())
    }

    /// A component of a constant that must be at least one. `what` names it in the error.
    pub(crate) fn positive(&self, id: u32, component: usize, what: &str) -> Result<u64> {
        match self.components(id).nth(component) {
            Some(number) if number > 0 => Ok(number as u64),
            Some(number) => bail!("{what} is {number}, and must be at least 1"),
            None => bail!(
                "{what} cannot be worked out; compute it from integer constants, with no division \
                 by zero and no shift past their width"
            ),
        }
    }

    /// `None` for an instruction that is not a constant made of integers or bools.
    fn value_of(
        &mut self,
        module: &Module<'_>,
        it: &Instruction<'_>,
        given: &[(u32, u64)],
    ) -> Result<Option<Value>> {
        let Some((zero, lanes)) = integer_type(module, it.word(1)) else { return Ok(None) };
        let (id, operands) = (it.word(2), it.words_from(3));
        let given = || {
            let constant_id = module.decoration(id, Decoration::SpecId)?;
            given.iter().find(|(given, _)| *given == constant_id).map(|&(_, bits)| bits)
        };
        let bits = match it.op {
            Op::ConstantTrue => 1,
            Op::ConstantFalse | Op::ConstantNull => 0,
            Op::Constant => it.literal(),
            Op::SpecConstant => given().unwrap_or(it.literal()),
            Op::SpecConstantTrue | Op::SpecConstantFalse => {
                given().map_or(it.op == Op::SpecConstantTrue, |bits| bits != 0).into()
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                self.inherit_undefined(id, operands);
                let part = |id| self.values.get(id)?.first().copied();
                return Ok(operands.iter().take(4).map(part).collect());
            }
            Op::SpecConstantOp => {
                let (op, operands) =
                    (Op::from_u32(it.word(3)).unwrap_or(Op::Nop), it.words_from(4));
                let ids = match op {
                    Op::CompositeExtract => 1,
                    Op::CompositeInsert | Op::VectorShuffle => 2,
                    _ => usize::MAX,
                };
                self.inherit_undefined(id, &operands[..ids.min(operands.len())]);
                let mut divisors = self.values.get(&it.word(5)).into_iter().flatten();
                if evaluate::is_division(op) && divisors.any(|part| part.number() == 0) {
                    self.zero_divisions.insert(id);
                    self.undefined.insert(id);
                }
                return evaluate::operation(zero, op, operands, &self.values);
            }
            _ => return Ok(None),
        };
        Ok(Some(vec![zero.with(bits); lanes]))
    }

    fn inherit_undefined(&mut self, id: u32, operands: &[u32]) {
        if operands.iter().any(|operand| self.undefined.contains(operand)) {
            self.undefined.insert(id);
        }
    }
}

/// For an integer or bool type, or a vector of them: its zero, and the number of components.
fn integer_type(module: &Module<'_>, ty: u32) -> Option<(Integer, usize)> {
    let scalar = module.scalar(ty)?;
    let zero = match scalar.op {
        Op::TypeBool => Integer::zero(1, false),
        Op::TypeInt => Integer::zero(scalar.word(2), scalar.word(3) != 0),
        _ => None,
    };
    let lanes = if scalar.word(1) == ty { 1 } else { module.get(ty)?.word(3) as usize };
    Some((zero?, lanes)).filter(|_| lanes <= 4)
}
