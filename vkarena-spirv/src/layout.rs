//! The explicit layout of blocks, and which of Vulkan's layout rules a block obeys. The rules are
//! those of "Offset and Stride Assignment" in the Vulkan specification.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, Op};

use crate::{Instruction, Module};

/// The deepest that types can nest in a valid module.
const MAX_DEPTH: u32 = 255;

/// A type within a block, with the decorations that its struct member gives to matrices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Member {
    pub ty: u32,
    matrix_stride: u32,
    row_major: bool,
}

impl Member {
    pub fn block(ty: u32) -> Self {
        Self { ty, matrix_stride: 0, row_major: false }
    }

    /// One member of a struct, and its offset.
    pub fn of(module: &Module<'_>, parent: Instruction<'_>, index: u32) -> (u64, Self) {
        let decoration = |kind| module.member_decoration(parent.word(1), index, kind);
        let member = Self {
            ty: parent.word(2 + index as usize),
            matrix_stride: decoration(Decoration::MatrixStride).unwrap_or(0),
            row_major: decoration(Decoration::RowMajor).is_some(),
        };
        (decoration(Decoration::Offset).unwrap_or(0).into(), member)
    }

    /// The element of an array, and the array's stride.
    pub fn element(self, module: &Module<'_>, array: Instruction<'_>) -> (u64, Self) {
        let stride = module.decoration(self.ty, Decoration::ArrayStride).unwrap_or(0);
        (stride.into(), Self { ty: array.word(2), ..self })
    }

    /// The members of a struct, in the order of their offsets.
    fn members(module: &Module<'_>, parent: Instruction<'_>) -> Vec<(u64, Self)> {
        let indices = 0..parent.words_from(2).len() as u32;
        let mut members: Vec<_> = indices.map(|index| Self::of(module, parent, index)).collect();
        members.sort_by_key(|(offset, _)| *offset);
        members
    }

    /// How a matrix lies in memory: its number of vectors, their length, and a component's bytes.
    fn vectors(self, module: &Module<'_>, matrix: Instruction<'_>) -> (u64, u64, u64) {
        let (bits, rows) = module.numeric(matrix.word(2)).unwrap_or((32, 1));
        let (rows, columns) = (u64::from(rows), u64::from(matrix.word(3)).clamp(1, 4));
        let (count, length) = if self.row_major { (rows, columns) } else { (columns, rows) };
        (count, length, u64::from(bits / 8))
    }

    /// Its size, without padding at the end. An array whose length is not a plain constant counts as empty.
    pub fn size(mut self, module: &Module<'_>) -> u64 {
        let mut start = 0u64;
        for _ in 0..MAX_DEPTH {
            let Some(ty) = module.get(self.ty) else { break };
            let offset;
            (offset, self) = match ty.op {
                Op::TypeStruct => match Self::members(module, ty).pop() {
                    Some(last) => last,
                    None => break,
                },
                Op::TypeArray | Op::TypeRuntimeArray => match module.constant(ty.word(3)) {
                    Some(len @ 1..) => {
                        let (stride, element) = self.element(module, ty);
                        (stride.saturating_mul(len - 1), element)
                    }
                    _ => break,
                },
                Op::TypeMatrix => {
                    let (count, length, bytes) = self.vectors(module, ty);
                    let last = u64::from(self.matrix_stride) * (count - 1);
                    return start.saturating_add(last + length * bytes);
                }
                _ => {
                    let (bytes, lanes) = scalar_or_vector(module, self.ty);
                    return start.saturating_add(bytes * lanes);
                }
            };
            start = start.saturating_add(offset);
        }
        start
    }
}

/// The bytes of a component, and the number of components. A pointer is a 64-bit scalar.
fn scalar_or_vector(module: &Module<'_>, ty: u32) -> (u64, u64) {
    let (bits, lanes) = module.numeric(ty).unwrap_or((64, 1));
    ((bits / 8).into(), lanes.into())
}

/// The alignment rules that a block can obey, other than the scalar ones, which allow anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rules {
    /// Vulkan's "base alignment", which std430 obeys.
    Base,
    /// Vulkan's "extended alignment", which std140 obeys.
    Extended,
}

pub(crate) fn obeys(module: &Module<'_>, block: u32, rules: Rules) -> bool {
    let mut checker =
        Checker { module, rules, visited: HashSet::new(), alignments: HashMap::new() };
    checker.is_well_placed(Member::block(block), 0, 0)
}

struct Checker<'m> {
    module: &'m Module<'m>,
    rules: Rules,
    /// The members that have been checked, each with its offset modulo 16.
    visited: HashSet<(Member, u64)>,
    alignments: HashMap<Member, u64>,
}

impl Checker<'_> {
    fn alignment(&mut self, member: Member, depth: u32) -> u64 {
        let module = self.module;
        let Some(ty) = module.get(member.ty).filter(|_| depth < MAX_DEPTH) else { return 1 };
        if let Some(&known) = self.alignments.get(&member) {
            return known;
        }
        // This ends the recursion if a damaged module has a type that contains itself.
        self.alignments.insert(member, 1);
        let least = if self.rules == Rules::Extended { 16 } else { 1 };
        let alignment = match ty.op {
            Op::TypeStruct => (Member::members(module, ty).into_iter())
                .map(|(_, member)| self.alignment(member, depth + 1))
                .fold(least, u64::max),
            Op::TypeArray | Op::TypeRuntimeArray => {
                self.alignment(member.element(module, ty).1, depth + 1).max(least)
            }
            Op::TypeMatrix => {
                let (_, length, bytes) = member.vectors(module, ty);
                (bytes * length.next_power_of_two()).max(least)
            }
            _ => {
                let (bytes, lanes) = scalar_or_vector(module, member.ty);
                bytes * lanes.next_power_of_two()
            }
        };
        self.alignments.insert(member, alignment);
        alignment
    }

    /// Whether the inside of `member` obeys the rules, when it starts at byte `at` of its block.
    fn is_well_placed(&mut self, member: Member, at: u64, depth: u32) -> bool {
        let (module, at) = (self.module, at % 16);
        let Some(ty) = module.get(member.ty).filter(|_| depth < MAX_DEPTH) else { return true };
        if !self.visited.insert((member, at)) {
            return true;
        }
        match ty.op {
            Op::TypeStruct => self.members_are_well_placed(ty, at, depth),
            Op::TypeArray | Op::TypeRuntimeArray => {
                let (stride, element) = member.element(module, ty);
                // After sixteen elements, the offsets repeat modulo 16.
                let count = module.constant(ty.word(3)).unwrap_or(16).min(16);
                stride.is_multiple_of(self.alignment(member, 0))
                    && (0..count).all(|i| self.is_well_placed(element, at + i * stride, depth + 1))
            }
            Op::TypeMatrix => {
                u64::from(member.matrix_stride).is_multiple_of(self.alignment(member, 0))
            }
            // A vector must not straddle a multiple of 16 bytes, unless it starts at one.
            _ => at == 0 || at + member.size(module) <= 16,
        }
    }

    fn members_are_well_placed(&mut self, parent: Instruction<'_>, at: u64, depth: u32) -> bool {
        let (module, mut free_from) = (self.module, 0);
        Member::members(module, parent).into_iter().all(|(offset, member)| {
            // A vector needs only the alignment of its components, and has no padding after it.
            let alignment = match module.numeric(member.ty) {
                Some((bits, _)) => (bits / 8).into(),
                None => self.alignment(member, 0),
            };
            let fits = offset >= free_from && offset.is_multiple_of(alignment);
            let end = offset.saturating_add(member.size(module));
            free_from = end.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
            fits && self.is_well_placed(member, at + offset, depth + 1)
        })
    }
}
