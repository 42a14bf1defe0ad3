//! Reads the type of a block as a tree, with the names, offsets and strides that its module declares.
//! `layout` then checks those, and turns the tree into Rust types.

use crate::error::{Result, bail};
use crate::interface::Scalar;
use crate::spirv::{Decoration, Instruction, Module, Op};

const MAX_DEPTH: usize = 32;
/// The most nodes in a tree. A type counts once for each use, so a small module can ask for many.
const MAX_PARTS: usize = 4096;
const MAX_NAME_CHARS: usize = 1024;

pub(super) struct Struct {
    pub name: Option<String>,
    pub members: Vec<Member>,
}

pub(super) struct Member {
    pub name: Option<String>,
    pub offset: Option<u32>,
    pub ty: Type,
}

pub(super) enum Type {
    /// A number, or a device address, which is a `u64`.
    Scalar(Scalar),
    Vector(Scalar, u32),
    /// `count` vectors of `lanes` components: the columns, or the rows if it is row-major.
    Matrix {
        scalar: Scalar,
        lanes: u32,
        count: u32,
        stride: Option<u32>,
    },
    /// `len` is `None` for a runtime array, and for a length that can be specialized.
    Array {
        element: Box<Type>,
        len: Option<u32>,
        stride: Option<u32>,
    },
    Struct(Struct),
}

pub(super) fn reflect(module: &Module<'_>, block: Instruction<'_>) -> Result<Struct> {
    match (Reader { module, parts: 0 }).read(block.word(1), MatrixLayout::default(), 0)? {
        Type::Struct(block) => Ok(block),
        _ => bail!("it is not a block"),
    }
}

/// The scalar that a numeric type stands for.
pub(super) fn scalar(ty: Instruction<'_>) -> Result<Scalar> {
    match (ty.op, ty.words_from(2)) {
        // A further operand would name an encoding other than IEEE's.
        (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => Ok(Scalar::Float(bits / 8)),
        (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), 0]) => Ok(Scalar::Uint(bits / 8)),
        (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) => Ok(Scalar::Int(bits / 8)),
        (Op::TypeFloat | Op::TypeInt, &[bits, ..]) => {
            bail!("it holds an Op{:?} of {bits} bits, which has no Rust counterpart", ty.op)
        }
        (other, _) => bail!("it holds an Op{other:?}, which has no Rust counterpart"),
    }
}

/// SPIR-V decorates the struct member with these, even if the matrix is within an array.
#[derive(Clone, Copy, Default)]
struct MatrixLayout {
    stride: Option<u32>,
    is_row_major: bool,
}

struct Reader<'m> {
    module: &'m Module<'m>,
    parts: usize,
}

impl Reader<'_> {
    fn read(&mut self, id: u32, matrices: MatrixLayout, depth: usize) -> Result<Type> {
        self.parts += 1;
        if depth > MAX_DEPTH || self.parts > MAX_PARTS {
            bail!("its types nest deeper than {MAX_DEPTH}, or have over {MAX_PARTS} parts in all");
        }
        let module = self.module;
        let Some(ty) = module.get(id) else { bail!("type {id} is not defined") };
        let mut element = || self.read(ty.word(2), matrices, depth + 1);
        Ok(match ty.op {
            Op::TypePointer => Type::Scalar(Scalar::Uint(8)),
            Op::TypeVector => match element()? {
                Type::Scalar(scalar) => Type::Vector(scalar, ty.word(3)),
                _ => bail!("the components of vector type {id} are not scalars"),
            },
            Op::TypeMatrix => {
                let Type::Vector(scalar, rows) = element()? else {
                    bail!("the columns of matrix type {id} are not vectors");
                };
                let (lanes, count) = match matrices.is_row_major {
                    true => (ty.word(3), rows),
                    false => (rows, ty.word(3)),
                };
                Type::Matrix { scalar, lanes, count, stride: matrices.stride }
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let len = match module.constant(ty.word(3)).filter(|_| ty.op == Op::TypeArray) {
                    Some(0) => bail!("it holds an array of length zero"),
                    len => len.map(|len| len.try_into().unwrap_or(u32::MAX)),
                };
                let stride = module.decoration(id, Decoration::ArrayStride);
                Type::Array { element: Box::new(element()?), len, stride }
            }
            Op::TypeStruct => {
                let members = (0..).zip(ty.words_from(2));
                let members = members.map(|(index, &ty)| self.member(id, index, ty, depth + 1));
                let members = members.collect::<Result<_>>()?;
                Type::Struct(Struct { name: name(module.name(id)), members })
            }
            _ => Type::Scalar(scalar(ty)?),
        })
    }

    fn member(&mut self, parent: u32, index: u32, ty: u32, depth: usize) -> Result<Member> {
        let module = self.module;
        let decoration = |kind| module.member_decoration(parent, index, kind);
        let matrices = MatrixLayout {
            stride: decoration(Decoration::MatrixStride),
            is_row_major: decoration(Decoration::RowMajor).is_some(),
        };
        Ok(Member {
            name: name(module.member_name(parent, index)),
            offset: decoration(Decoration::Offset),
            ty: self.read(ty, matrices, depth)?,
        })
    }
}

fn name(declared: Option<&str>) -> Option<String> {
    declared.filter(|it| !it.is_empty()).map(|it| it.chars().take(MAX_NAME_CHARS).collect())
}
