//! What a kernel takes, as plain data: the result of reflection, and the input of code generation.
//! Names are spelled as in the shader.

#![allow(missing_docs)]

use std::fmt;

use crate::names;

#[derive(Clone, Debug)]
pub struct Interface {
    /// In binding order.
    pub descriptors: Vec<Descriptor>,
    pub push: Vec<Member>,
    pub push_bytes: u32,
    pub constants: Vec<Constant>,
}

#[derive(Clone, Debug)]
pub struct Descriptor {
    pub name: String,
    /// The length, if it is an array.
    pub count: Option<u32>,
    pub resource: Resource,
    /// The SPIR-V variables that use this binding: more than one if they are aliases.
    pub(crate) variables: Vec<Slot>,
}

/// A variable, and where the shader bound it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    pub id: u32,
    pub set: u32,
    pub binding: u32,
}

#[derive(Clone, Debug)]
pub enum Resource {
    Storage { contents: Contents, writes: bool, min_bytes: u32 },
    Uniform(Struct),
    Sampled { shape: Shape, number: Number, plain: bool },
    Image { shape: Shape, number: Number, format: u32, writes: bool },
    Texels { number: Number },
}

/// What a `buffer` block holds.
#[derive(Clone, Debug)]
pub enum Contents {
    /// Only a runtime array.
    Array(Type),
    /// Only members of fixed size.
    Block(Struct),
    /// A header, padded to where the runtime array starts.
    Headed { header: Struct, element: Type },
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    D1,
    D1Array,
    D2,
    D2Array,
    D3,
}

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Float,
    Int,
    Uint,
}

/// A specialization constant.
#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub id: u32,
    pub scalar: Scalar,
    /// The bits of the value that the shader gives it.
    pub default: u64,
}

/// A type whose size in Rust is its size or stride in the shader.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    /// Also a vector or a matrix.
    Array(Box<Type>, u32),
    /// A vector of three components that is padded to the size of four.
    Padded(Scalar),
    Struct(Struct),
}

/// Each variant holds its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// Four bytes on the device. Only a push constant or a specialization constant has this type.
    Bool,
    Float(u32),
    Int(u32),
    Uint(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Struct {
    pub name: String,
    /// In the order of their offsets.
    pub members: Vec<Member>,
    pub bytes: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: String,
    pub offset: u32,
    pub ty: Type,
}

/// The name that an argument goes by in Rust.
pub fn field_name(name: &str) -> String {
    names::snake(name)
}

impl Scalar {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool => 4,
            Self::Float(bytes) | Self::Int(bytes) | Self::Uint(bytes) => bytes,
        }
    }
}

impl Type {
    /// Its size. Reflection refuses a type whose size does not fit in a `u32`.
    pub fn bytes(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.bytes(),
            Self::Array(element, len) => element.bytes().saturating_mul(*len),
            Self::Padded(scalar) => 4 * scalar.bytes(),
            Self::Struct(inner) => inner.bytes,
        }
    }
}

impl Resource {
    /// What messages and documentation call it.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Storage { .. } => "buffer",
            Self::Uniform(_) => "uniform block",
            Self::Sampled { .. } => "sampler",
            Self::Image { .. } => "image",
            Self::Texels { .. } => "texel buffer",
        }
    }
}

impl Contents {
    /// The element of the slice that it takes.
    pub fn element(&self) -> Type {
        match self {
            Self::Array(element) => element.clone(),
            Self::Block(block) => Type::Struct(block.clone()),
            Self::Headed { .. } => Type::Scalar(Scalar::Uint(4)),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Float(bytes) => write!(f, "f{}", 8 * bytes),
            Self::Int(bytes) => write!(f, "i{}", 8 * bytes),
            Self::Uint(bytes) => write!(f, "u{}", 8 * bytes),
        }
    }
}

/// As Rust would spell it, without paths.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Padded(scalar) => write!(f, "Padded<[{scalar}; 3]>"),
            Self::Struct(inner) => write!(f, "{}", inner.name),
        }
    }
}
