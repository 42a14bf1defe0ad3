//! Compares a caller's type with the shader's, using what Rust reveals about a type at run time.

use std::any::{TypeId, type_name};
use std::fmt;

use bytemuck::Pod;

use super::reflected::{Scalar, Type};
use crate::Padded;

#[derive(Clone, Copy)]
pub(super) struct RustType {
    name: &'static str,
    bytes: usize,
    /// The component type, which is known only for numbers, vectors and square matrices.
    scalar: Option<Scalar>,
}

impl RustType {
    pub fn of<T: Pod>() -> Self {
        macro_rules! scalar {
            ($($kind:ident: $($ty:ty),*;)*) => {
                None$($(.or(is_made_of::<T, $ty>().then_some(Scalar::$kind(size_of::<$ty>() as u32))))*)*
            };
        }
        let scalar = scalar! {
            Float: half::f16, f32, f64;
            Int: i8, i16, i32, i64;
            Uint: u8, u16, u32, u64;
        };
        Self { name: type_name::<T>(), bytes: size_of::<T>(), scalar }
    }

    /// Whether it fits as the element of a buffer.
    pub fn is_element(&self, wanted: &Type) -> bool {
        self.bytes == wanted.bytes() as usize && self.has_scalars_of(wanted)
    }

    /// Whether it fits as a single value, which may lack the padding at the end of a struct.
    pub fn is_value(&self, wanted: &Type) -> bool {
        let end = match wanted {
            Type::Struct(it) => it.members.last().map_or(0, |last| last.offset + last.ty.bytes()),
            _ => wanted.bytes(),
        };
        (end as usize..=wanted.bytes() as usize).contains(&self.bytes)
            && self.has_scalars_of(wanted)
    }

    fn has_scalars_of(&self, wanted: &Type) -> bool {
        match wanted {
            Type::Scalar(Scalar::Bool) => self.has_scalars_of(&Type::Scalar(Scalar::Uint(4))),
            Type::Scalar(it) | Type::Padded(it) => self.scalar.is_none_or(|ours| ours == *it),
            Type::Array(element, _) => self.has_scalars_of(element),
            // A Rust array may be passed for a struct, if the struct has a member of the same
            // scalar type. So an integer is refused for a struct that holds one float.
            Type::Struct(it) => it.members.iter().any(|member| self.has_scalars_of(&member.ty)),
        }
    }
}

fn is_made_of<T: Pod, S: Pod>() -> bool {
    macro_rules! ids {
        ($($ty:ty),*) => { [$(TypeId::of::<$ty>()),*] };
    }
    let vectors = ids![S, [S; 1], [S; 2], [S; 3], [S; 4], Padded<[S; 3]>];
    let matrices = ids![[[S; 2]; 2], [[S; 3]; 3], [Padded<[S; 3]>; 3], [[S; 4]; 4]];
    vectors.contains(&TypeId::of::<T>()) || matrices.contains(&TypeId::of::<T>())
}

impl fmt::Display for RustType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes)", self.name, self.bytes)
    }
}

/// Describes the shader's type in the form that `RustType` is displayed in.
pub(super) fn describe(ty: &Type) -> String {
    match ty {
        Type::Scalar(Scalar::Bool) => "a bool, given as u32 (4 bytes)".into(),
        _ => format!("{ty} ({} bytes)", ty.bytes()),
    }
}
