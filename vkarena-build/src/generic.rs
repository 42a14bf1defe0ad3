//! The types that a generic kernel is compiled for, and the macros that each gives its shader.

use crate::error::{Result, bail};
use crate::interface::{Scalar, Type};

/// The trait that the element types of a set of generic kernels implement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Bound {
    pub name: String,
    pub elements: Vec<Element>,
}

/// One value of a generic kernel's `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub scalar: Scalar,
    /// 1 for a scalar; 2 or 4 for a vector.
    pub lanes: u32,
}

/// Each scalar, its GLSL name, and the start of the names of its vectors.
const SCALARS: [(Scalar, &str, &str); 11] = [
    (Scalar::Float(2), "float16_t", "f16vec"),
    (Scalar::Float(4), "float", "vec"),
    (Scalar::Float(8), "double", "dvec"),
    (Scalar::Int(1), "int8_t", "i8vec"),
    (Scalar::Int(2), "int16_t", "i16vec"),
    (Scalar::Int(4), "int", "ivec"),
    (Scalar::Int(8), "int64_t", "i64vec"),
    (Scalar::Uint(1), "uint8_t", "u8vec"),
    (Scalar::Uint(2), "uint16_t", "u16vec"),
    (Scalar::Uint(4), "uint", "uvec"),
    (Scalar::Uint(8), "uint64_t", "u64vec"),
];

impl Bound {
    pub fn new(name: &str, types: &[String]) -> Result<Self> {
        let plain = |c: char| c.is_ascii_alphanumeric();
        if !name.starts_with(|c: char| c.is_ascii_uppercase())
            || !name.chars().all(plain)
            || matches!(name, "Self" | "T")
        {
            bail!("{name:?} cannot name a trait of generic kernels: write a name such as `Real`");
        }
        let mut elements = Vec::new();
        for text in types {
            let element = Element::parse(text).map_err(|error| error.within(name))?;
            if elements.contains(&element) {
                bail!("{name}: the type {text} is listed twice");
            }
            elements.push(element);
        }
        if elements.is_empty() {
            bail!("{name}: its list of types is empty");
        }
        Ok(Self { name: name.into(), elements })
    }
}

impl Element {
    /// From its name in Rust.
    fn parse(text: &str) -> Result<Self> {
        let all = SCALARS.iter().flat_map(|it| [1, 2, 4].map(|lanes| Self { scalar: it.0, lanes }));
        let squeeze = |text: &str| text.replace(' ', "");
        if let Some(found) = all.clone().find(|it| squeeze(&it.ty().to_string()) == squeeze(text)) {
            return Ok(found);
        }
        if let Some(meant) = all.clone().find(|it| it.glsl() == text) {
            bail!("{text:?} is a GLSL type; write its Rust name, \"{}\"", meant.ty());
        }
        bail!(
            "a kernel cannot be generic over {text:?}; the types are f16, f32, f64, i8 to i64, u8 \
             to u64, and arrays of two or four of them, such as \"[f32; 2]\""
        )
    }

    pub fn ty(self) -> Type {
        match self.lanes {
            1 => Type::Scalar(self.scalar),
            lanes => Type::Array(Box::new(Type::Scalar(self.scalar)), lanes),
        }
    }

    /// A name that fits in a file name or a macro, such as `f32` or `f32x2`.
    pub fn tag(self) -> String {
        match self.lanes {
            1 => self.scalar.to_string(),
            lanes => format!("{}x{lanes}", self.scalar),
        }
    }

    fn glsl(self) -> String {
        let (_, scalar, vector) = SCALARS.iter().find(|it| it.0 == self.scalar).expect("is listed");
        if self.lanes == 1 { (*scalar).into() } else { format!("{vector}{}", self.lanes) }
    }

    /// The macro `T`. Shipped kernels store a hash of it, so it is the same in every release.
    pub fn define(self) -> (String, String) {
        ("T".into(), self.glsl())
    }

    /// The macros that follow from `T`.
    pub fn derived_defines(self) -> Vec<(String, String)> {
        let glsl = |lanes| Self { lanes, ..self }.glsl();
        let mut defines = vec![
            (format!("T_IS_{}", self.tag().to_uppercase()), "1".into()),
            ("T_SCALAR".into(), glsl(1)),
        ];
        defines.extend((2..=4).map(|lanes| (format!("T_VEC{lanes}"), glsl(lanes))));
        if matches!(self.scalar, Scalar::Float(_)) {
            defines.push(("T_IS_FLOAT".into(), "1".into()));
        }
        defines
    }

    /// The GLSL extension that declares this type, if it needs one.
    pub fn extension(self) -> Option<String> {
        let kind = match self.scalar {
            Scalar::Float(2) => "float",
            Scalar::Int(1 | 2 | 8) | Scalar::Uint(1 | 2 | 8) => "int",
            _ => return None,
        };
        Some(format!("GL_EXT_shader_explicit_arithmetic_types_{kind}{}", 8 * self.scalar.bytes()))
    }
}
