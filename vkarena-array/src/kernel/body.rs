//! The instructions of a kernel. Equal ones are made once, which shares work between lanes.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{GLOp, Op};

use super::{Address, Form};
use crate::graph::Fold;
use crate::types::DType;

/// The place of an instruction in the code, and so its result.
pub type Id = usize;

pub type Ids = SmallVec<[Id; 4]>;

/// The type of a register. Narrow integers and `f16` are held in 32 bits, a complex number in two
/// registers, and signs belong to operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reg {
    Bool,
    U32,
    U64,
    F32,
    F64,
}

impl Reg {
    pub fn of(dtype: DType) -> Self {
        match dtype.scalar() {
            DType::Bool => Self::Bool,
            DType::F16 | DType::F32 => Self::F32,
            DType::F64 => Self::F64,
            DType::U64 | DType::I64 => Self::U64,
            _ => Self::U32,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::F64)
    }

    /// The [`Inst::Magnitude`] of an infinite float. That of a NaN is greater.
    pub fn infinite_magnitude(self) -> u32 {
        if self == Self::F64 { 0x7ff0_0000 } else { 0x7f80_0000 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    /// Bits that are part of the code.
    Constant(u64),
    /// A length or an offset. The role keeps two apart that are equal only by chance, so that the
    /// code does not depend on that chance.
    Argument {
        value: u32,
        role: usize,
    },
    /// A part of one of the user's numbers.
    Number {
        slot: u32,
        part: usize,
    },
    /// The place of the invocation in its group.
    Invocation,
    /// The place of the group in the grid.
    Group,
    /// The value of a form, which fits an `i32`.
    Index(Form),
    /// An index that is not negative, divided by a length.
    Quotient(Id, i64),
    Remainder(Id, i64),
    Core(Op, Ids),
    Glsl(GLOp, Ids),
    /// A function of the library for a type. One of a complex type has two parts.
    Call(&'static str, DType, Ids),
    /// One of the results of an instruction that has several.
    Part(Id, usize),
    /// An integer that orders as the size of a float does. Drivers may assume that no float is
    /// NaN, so tests for NaN use this.
    Magnitude(Id),

    /// Combines real values of one type, pairwise.
    Fold(Fold, DType, Ids),
    /// Combines each value with those of the invocations whose places differ only in the bits from
    /// the first stride up to the second.
    Team {
        fold: Fold,
        dtype: DType,
        exchange: Exchange,
        strides: [Id; 2],
        values: Ids,
    },
    Load(Address),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exchange {
    /// Each member gets the total. The first stride is one, so the members are neighbours.
    Rows,
    /// Each member gets the total.
    Columns,
    /// Each member gets the sum of those before it.
    Scan,
}

impl Inst {
    pub fn operands(&self) -> Ids {
        match self {
            Self::Constant(_) | Self::Argument { .. } | Self::Number { .. } => Ids::new(),
            Self::Invocation | Self::Group => Ids::new(),
            Self::Index(index) | Self::Load(Address { index, .. }) => index.atoms().collect(),
            Self::Quotient(id, _) | Self::Remainder(id, _) | Self::Part(id, _) => [*id][..].into(),
            Self::Magnitude(id) => [*id][..].into(),
            Self::Core(_, ids) | Self::Glsl(_, ids) => ids.clone(),
            Self::Call(.., ids) | Self::Fold(.., ids) => ids.clone(),
            Self::Team { strides, values, .. } => strides.iter().chain(values).copied().collect(),
        }
    }
}

#[derive(Default)]
pub struct Body {
    pub code: Vec<(Inst, Reg)>,
    /// The least and the greatest value of each instruction that is used as an index.
    pub ranges: FxHashMap<Id, [i64; 2]>,
    known: FxHashMap<(Inst, Reg), Id>,
}

impl Body {
    pub fn add(&mut self, reg: Reg, inst: Inst) -> Id {
        *self.known.entry((inst, reg)).or_insert_with_key(|entry| {
            self.code.push(entry.clone());
            self.code.len() - 1
        })
    }

    pub fn find(&self, reg: Reg, inst: Inst) -> Option<Id> {
        self.known.get(&(inst, reg)).copied()
    }

    pub fn reg(&self, id: Id) -> Reg {
        self.code[id].1
    }

    pub fn constant(&mut self, reg: Reg, bits: u64) -> Id {
        self.add(reg, Inst::Constant(if reg.is_wide() { bits } else { bits & 0xffff_ffff }))
    }

    pub fn argument(&mut self, value: u32, role: usize) -> Id {
        self.add(Reg::U32, Inst::Argument { value, role })
    }

    /// An operation whose result has the type of its last operand.
    pub fn core(&mut self, op: Op, operands: &[Id]) -> Id {
        self.add(self.reg(operands[operands.len() - 1]), Inst::Core(op, operands.into()))
    }

    pub fn glsl(&mut self, op: GLOp, operands: &[Id]) -> Id {
        self.add(self.reg(operands[0]), Inst::Glsl(op, operands.into()))
    }

    /// An operation with a constant of the operand's type on its right.
    pub fn core_with(&mut self, op: Op, a: Id, bits: u64) -> Id {
        let b = self.constant(self.reg(a), bits);
        self.core(op, &[a, b])
    }

    pub fn compare(&mut self, op: Op, a: Id, b: Id) -> Id {
        self.add(Reg::Bool, Inst::Core(op, [a, b][..].into()))
    }

    pub fn compare_with(&mut self, op: Op, a: Id, bits: u64) -> Id {
        let b = self.constant(self.reg(a), bits);
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Id, yes: Id, no: Id) -> Id {
        self.core(Op::Select, &[condition, yes, no])
    }

    /// `bits` where the condition holds, and `no` elsewhere.
    pub fn replace(&mut self, condition: Id, bits: u64, no: Id) -> Id {
        let yes = self.constant(self.reg(no), bits);
        self.select(condition, yes, no)
    }
}
