//! What a SPIR-V module needs of a device, once its specialization constants have values.
#![forbid(unsafe_code)]

mod calls;
mod evaluate;
mod lengths;
mod numbers;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use calls::Calls;
use evaluate::{Integer, Value};
pub(crate) use lengths::{asks_a_length, with_known_lengths};
use numbers::*;

/// For comparison with a device's features and limits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Needs {
    pub version: (u32, u32),
    pub capabilities: Vec<u32>,
    pub extensions: Vec<String>,
    pub group_size: [u32; 3],
    /// By std430's rules, which Vulkan sets as the most that a driver may use.
    pub shared_bytes: u64,
    /// The local and private arrays and structs of one invocation, with every call inlined, or
    /// the largest value that it loads whole. A number takes a register: four bytes at least.
    pub private_bytes: u64,
}

/// Never panics, whatever the words are; sizes saturate. `constants` holds ids and their bits.
pub(crate) fn inspect(words: &[u32], constants: &[(u32, u64)]) -> Result<Needs, String> {
    let &[0x0723_0203, version, _, _, _, ref rest @ ..] = words else {
        return Err("its module is not SPIR-V".into());
    };
    let mut scan = Scan { given: constants, ..Scan::default() };
    scan.needs.version = (version >> 16 & 0xff, version >> 8 & 0xff);
    let mut rest = rest;
    while let Some(&first) = rest.first() {
        let Some([_, operands @ ..]) = rest.split_off(..(first >> 16) as usize) else {
            return Err("its module is cut short or damaged".into());
        };
        scan.instruction(first & 0xffff, operands)?;
    }
    scan.needs.private_bytes = scan.calls.inlined_bytes().max(scan.largest_load);
    scan.needs.group_size = scan.group_size()?;
    Ok(scan.needs)
}

#[derive(Clone, Copy)]
struct Type {
    bytes: u64,
    alignment: u64,
    numbers: u64,
    /// Of an integer or a bool, or of a vector of them: zero, with the width and the sign.
    integer: Option<Integer>,
    /// Of a vector; else 1.
    lanes: u32,
}

impl Type {
    fn scalar(bits: u32, integer: Option<Integer>) -> Self {
        let bytes = u64::from(bits.div_ceil(8).max(1));
        Self { bytes, alignment: bytes, numbers: 1, integer, lanes: 1 }
    }

    fn aggregate(bytes: u64, alignment: u64, numbers: u64) -> Self {
        Self { bytes: round_up(bytes, alignment), alignment, numbers, integer: None, lanes: 1 }
    }

    fn repeated(self, count: u64) -> Self {
        let bytes = round_up(self.bytes, self.alignment).saturating_mul(count);
        Self::aggregate(bytes, self.alignment, self.numbers.saturating_mul(count))
    }

    fn private_bytes(self) -> u64 {
        // Code that is not optimized has a variable for every temporary; those cost nothing.
        if self.numbers <= 4 { 0 } else { self.bytes.max(self.numbers.saturating_mul(4)) }
    }

    /// Where it ends if it is placed after `end`.
    fn after(self, end: u64) -> u64 {
        round_up(end, self.alignment).saturating_add(self.bytes)
    }
}

fn round_up(bytes: u64, alignment: u64) -> u64 {
    bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

#[derive(Default)]
struct Scan<'a> {
    given: &'a [(u32, u64)],
    needs: Needs,
    /// By result id, as are the next three.
    overrides: HashMap<u32, u64>,
    types: HashMap<u32, Type>,
    pointees: HashMap<u32, u32>,
    values: HashMap<u32, Value>,
    calls: Calls,
    largest_load: u64,
    size_literals: Option<[u32; 3]>,
    size_ids: Option<[u32; 3]>,
    size_built_in: Option<u32>,
}

impl Scan<'_> {
    fn instruction(&mut self, opcode: u32, operands: &[u32]) -> Result<(), String> {
        match (opcode, operands) {
            (CAPABILITY, &[capability]) => self.needs.capabilities.push(capability),
            (EXTENSION, _) => {
                let bytes = operands.iter().flat_map(|word| word.to_le_bytes());
                self.needs.extensions.push(bytes.take_while(|&b| b != 0).map(char::from).collect());
            }
            (EXECUTION_MODE, &[_, LOCAL_SIZE, x, y, z]) => self.size_literals = Some([x, y, z]),
            (EXECUTION_MODE_ID, &[_, LOCAL_SIZE_ID, x, y, z]) => self.size_ids = Some([x, y, z]),
            (DECORATE, &[id, BUILT_IN, WORKGROUP_SIZE]) => self.size_built_in = Some(id),
            (DECORATE, &[id, SPEC_ID, constant]) => {
                let given = self.given.iter().find(|(given, _)| *given == constant);
                self.overrides.extend(given.map(|&(_, bits)| (id, bits)));
            }
            (TYPE_BOOL..=TYPE_POINTER, &[id, ref rest @ ..]) => {
                let ty = self.new_type(opcode, id, rest)?;
                self.types.insert(id, ty);
            }
            (CONSTANT_TRUE..=SPEC_CONSTANT_OP, &[ty, id, ref rest @ ..]) => {
                let value = self.new_value(opcode, self.ty(ty), id, rest)?;
                self.values.extend(value.map(|value| (id, value)));
            }
            (DEFINE_FUNCTION, &[_, id, ..]) => self.calls.start_function(id),
            (FUNCTION_CALL, &[_, _, callee, ..]) => self.calls.add_call(callee),
            (LOAD, &[ty, ..]) => {
                self.largest_load = self.largest_load.max(self.ty(ty).private_bytes())
            }
            (VARIABLE, &[pointer, _, class, ..]) => {
                let ty = self.ty(self.pointees.get(&pointer).copied().unwrap_or(0));
                match class {
                    WORKGROUP => self.needs.shared_bytes = ty.after(self.needs.shared_bytes),
                    PRIVATE | FUNCTION => self.calls.add_variable(ty.private_bytes()),
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A handle, or a type from an extension, counts as eight bytes.
    fn ty(&self, id: u32) -> Type {
        self.types.get(&id).copied().unwrap_or(Type::scalar(64, None))
    }

    fn new_type(&mut self, opcode: u32, id: u32, operands: &[u32]) -> Result<Type, String> {
        Ok(match (opcode, operands) {
            (TYPE_BOOL, _) => Type::scalar(32, Integer::zero(1, false)),
            (TYPE_INT, &[bits, signed]) => Type::scalar(bits, Integer::zero(bits, signed != 0)),
            (TYPE_FLOAT, &[bits, ..]) => Type::scalar(bits, None),
            (TYPE_VECTOR, &[part, lanes]) => {
                let part = self.ty(part);
                let times = |count: u32| part.bytes.saturating_mul(count.into());
                let alignment = times(lanes.clamp(1, 4).next_power_of_two()).max(1);
                Type { bytes: times(lanes), alignment, numbers: lanes.into(), lanes, ..part }
            }
            (TYPE_MATRIX, &[column, count]) => self.ty(column).repeated(count.into()),
            (TYPE_ARRAY, &[element, len]) => {
                let len = positive(self.scalar(len), "the length of one of its arrays")?;
                self.ty(element).repeated(len)
            }
            (TYPE_STRUCT, members) => {
                let members = members.iter().map(|&member| self.ty(member));
                let alignment = members.clone().map(|it| it.alignment).max().unwrap_or(1);
                let numbers = members.clone().map(|it| it.numbers).fold(0, u64::saturating_add);
                Type::aggregate(
                    members.fold(0, |end, member| member.after(end)),
                    alignment,
                    numbers,
                )
            }
            (TYPE_POINTER, &[_, pointee]) => {
                self.pointees.insert(id, pointee);
                self.ty(0)
            }
            _ => self.ty(0),
        })
    }

    /// `None` for a value that is not made of integers or bools.
    fn new_value(
        &self,
        opcode: u32,
        ty: Type,
        id: u32,
        operands: &[u32],
    ) -> Result<Option<Value>, String> {
        let Some(zero) = ty.integer.filter(|_| ty.lanes <= 4) else { return Ok(None) };
        let given = self.overrides.get(&id).copied();
        let word = |at: usize| u64::from(operands.get(at).copied().unwrap_or(0));
        let bits = match opcode {
            CONSTANT_TRUE => 1,
            CONSTANT_FALSE | CONSTANT_NULL => 0,
            CONSTANT => word(0) | word(1) << 32,
            SPEC_CONSTANT => given.unwrap_or(word(0) | word(1) << 32),
            SPEC_CONSTANT_TRUE | SPEC_CONSTANT_FALSE => {
                given.map_or(opcode == SPEC_CONSTANT_TRUE, |bits| bits != 0).into()
            }
            CONSTANT_COMPOSITE | SPEC_CONSTANT_COMPOSITE => {
                return Ok(operands.iter().take(4).map(|&part| self.scalar(part)).collect());
            }
            SPEC_CONSTANT_OP => return evaluate::operation(zero, operands, &self.values),
            _ => return Ok(None),
        };
        Ok(Some(vec![zero.with(bits); ty.lanes as usize]))
    }

    fn scalar(&self, id: u32) -> Option<Integer> {
        self.values.get(&id)?.first().copied()
    }

    fn group_size(&self) -> Result<[u32; 3], String> {
        let mut size = [0; 3];
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            // The built-in constant overrides the execution mode.
            let value = match (self.size_built_in, self.size_ids, self.size_literals) {
                (Some(id), ..) => self.values.get(&id).and_then(|it| it.get(axis).copied()),
                (_, Some(ids), _) => self.scalar(ids[axis]),
                (.., Some(it)) => Integer::zero(32, false).map(|zero| zero.with(it[axis].into())),
                _ => None,
            };
            let value = positive(value, &format!("its local_size_{name}"))?;
            size[axis] = value.try_into().unwrap_or(u32::MAX);
        }
        Ok(size)
    }
}

fn positive(value: Option<Integer>, what: &str) -> Result<u64, String> {
    match value.map(Integer::number) {
        Some(number) if number > 0 => Ok(number as u64),
        Some(number) => Err(format!("{what} is {number}, and must be at least 1")),
        None => Err(format!(
            "{what} cannot be worked out; compute it from integer constants, with no division by \
             zero and no shift past their width"
        )),
    }
}
