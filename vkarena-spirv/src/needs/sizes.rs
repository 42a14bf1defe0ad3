//! Adds up the shared and private memory that a module uses. Sizes saturate.

use std::collections::HashMap;

use spirv::{Op, StorageClass};

use super::calls::Calls;
use crate::{Constants, Instruction, Module, Result};

/// The bytes of shared memory in a workgroup, and of private memory in an invocation.
pub(super) fn measure(module: &Module<'_>, constants: &Constants) -> Result<(u64, u64)> {
    let (mut sizes, mut calls) = (Sizes::default(), Calls::default());
    let (mut shared, mut largest_load) = (0, 0);
    for it in &module.instructions {
        match it.op {
            Op::Function => calls.start_function(it.word(2)),
            Op::FunctionCall => calls.add_call(it.word(3)),
            Op::Load => largest_load = sizes.of(it.word(1)).private_bytes().max(largest_load),
            Op::Variable => match module.pointee(it.word(2)) {
                Some((StorageClass::Workgroup, ty)) => shared = sizes.of(ty.word(1)).after(shared),
                Some((StorageClass::Private | StorageClass::Function, ty)) => {
                    calls.add_variable(sizes.of(ty.word(1)).private_bytes());
                }
                _ => {}
            },
            _ if it.is_type() => sizes.add(it, constants)?,
            _ => {}
        }
    }
    Ok((shared, calls.inlined_bytes().max(largest_load)))
}

/// The size of a type by std430's rules.
#[derive(Clone, Copy)]
struct Size {
    bytes: u64,
    alignment: u64,
    scalars: u64,
}

impl Size {
    /// A handle, or a type from an extension, counts as a 64-bit scalar.
    const OPAQUE: Self = Self { bytes: 8, alignment: 8, scalars: 1 };

    fn scalar(bits: u32) -> Self {
        let bytes = u64::from(bits.div_ceil(8).max(1));
        Self { bytes, alignment: bytes, scalars: 1 }
    }

    fn aggregate(bytes: u64, alignment: u64, scalars: u64) -> Self {
        Self { bytes: round_up(bytes, alignment), alignment, scalars }
    }

    fn repeated(self, count: u64) -> Self {
        let bytes = round_up(self.bytes, self.alignment).saturating_mul(count);
        Self::aggregate(bytes, self.alignment, self.scalars.saturating_mul(count))
    }

    fn private_bytes(self) -> u64 {
        // Code that is not optimized has a variable for every temporary, and those cost nothing.
        if self.scalars <= 4 { 0 } else { self.bytes.max(self.scalars.saturating_mul(4)) }
    }

    /// The offset at which it ends, if it is aligned and placed after byte `end`.
    fn after(self, end: u64) -> u64 {
        round_up(end, self.alignment).saturating_add(self.bytes)
    }
}

fn round_up(bytes: u64, alignment: u64) -> u64 {
    bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

/// The size of each type, by its id.
#[derive(Default)]
struct Sizes(HashMap<u32, Size>);

impl Sizes {
    fn of(&self, ty: u32) -> Size {
        self.0.get(&ty).copied().unwrap_or(Size::OPAQUE)
    }

    fn add(&mut self, ty: &Instruction<'_>, constants: &Constants) -> Result<()> {
        let size = match (ty.op, ty.words_from(2)) {
            (Op::TypeBool, _) => Size::scalar(32),
            (Op::TypeInt | Op::TypeFloat, &[bits, ..]) => Size::scalar(bits),
            (Op::TypeVector, &[part, lanes]) => {
                let times = |count: u32| self.of(part).bytes.saturating_mul(count.into());
                let alignment = times(lanes.clamp(1, 4).next_power_of_two()).max(1);
                Size { bytes: times(lanes), alignment, scalars: lanes.into() }
            }
            (Op::TypeMatrix, &[column, count]) => self.of(column).repeated(count.into()),
            (Op::TypeArray, &[element, len]) => {
                let len = constants.positive(len, 0, "the length of one of its arrays")?;
                self.of(element).repeated(len)
            }
            (Op::TypeStruct, members) => {
                let members = members.iter().map(|&member| self.of(member));
                let alignment = members.clone().map(|it| it.alignment).max().unwrap_or(1);
                let scalars = members.clone().map(|it| it.scalars).fold(0, u64::saturating_add);
                Size::aggregate(members.fold(0, |end, it| it.after(end)), alignment, scalars)
            }
            _ => Size::OPAQUE,
        };
        self.0.insert(ty.word(1), size);
        Ok(())
    }
}
