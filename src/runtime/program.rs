//! A shader that was compiled or loaded at run time.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::call::{Parameter, parameters};
use super::reflected::{self, Resource, Scalar, Type, field_name};
use super::rust_type::{RustType, describe};
use super::{Argument, Call};
use crate::__private::{
    Arguments, Binding, BindingKind, Constant, Number, Shader, ShaderId, Shape,
};
use crate::types::error::refuse;
use crate::{Context, Error, Result};

/// A compute shader with values for its specialization constants. It belongs to no [`Context`],
/// and clones share it.
#[derive(Clone)]
pub struct Program {
    code: Arc<Code>,
    /// The bits of each constant, in the shader's order.
    values: Vec<u64>,
}

struct Code {
    shader: Shader,
    parameters: Vec<Parameter>,
    constants: Vec<reflected::Constant>,
}

impl Program {
    /// Compiles GLSL, which may use the built-in includes such as `<vkarena.glsl>`. `name`
    /// identifies the kernel in errors and profiles.
    ///
    /// # Errors
    /// `InvalidArgument`, with the compiler's message, if it does not compile; also if it is too
    /// large, declares what cannot be bound, or uses buffer device addresses.
    #[cfg(feature = "runtime")]
    pub fn from_glsl(name: &str, source: &str) -> Result<Self> {
        let kernel = reflected::compile_string(name, source);
        Ok(Self::new(name, kernel.map_err(|error| Error::invalid_argument(error.to_string()))?))
    }

    /// Loads a SPIR-V module in either byte order. It must have one compute entry point, which may
    /// have any name. `name` identifies the kernel in errors and profiles.
    ///
    /// In a module without names the arguments are `binding_3`, `set_1_binding_0` and, for push
    /// constants, `offset_8`; the constants are `constant_2` and `local_size_x`.
    ///
    /// # Errors
    /// `InvalidArgument` if it is not SPIR-V, is truncated or too large, or declares a resource
    /// that cannot be bound.
    ///
    /// # Safety
    /// The checks made here are not full validation, so if this returns `Ok`:
    ///
    /// - The module must be valid for Vulkan 1.2: it must pass `spirv-val --target-env vulkan1.2`.
    /// - It must not write to a resource that it declares `NonWritable`.
    /// - Its device addresses and pointer arithmetic are not bounds-checked. Whenever it runs, they
    ///   must access only live memory that no other work is using.
    pub unsafe fn from_spirv(name: &str, bytes: &[u8]) -> Result<Self> {
        let (words, []) = bytes.as_chunks::<4>() else {
            refuse!(
                "{name}: this is not SPIR-V: its {} bytes are not a whole number of words",
                bytes.len()
            );
        };
        let read =
            if bytes.first() == Some(&0x07) { u32::from_be_bytes } else { u32::from_le_bytes };
        let words: Vec<_> = words.iter().map(|&word| read(word)).collect();
        let kernel = reflected::Kernel::from_spirv(&words);
        Ok(Self::new(name, kernel.map_err(|e| Error::invalid_argument(format!("{name}: {e}")))?))
    }

    fn new(name: &str, kernel: reflected::Kernel) -> Self {
        let interface = kernel.interface;
        let constant = |it: &reflected::Constant| Constant { id: it.id, bytes: it.scalar.bytes() };
        let shader = Shader {
            name: name.to_owned().into(),
            spirv: kernel.spirv.into(),
            bindings: interface.descriptors.iter().map(binding).collect(),
            push_bytes: interface.push_bytes,
            constants: interface.constants.iter().map(constant).collect(),
            folds: kernel.folds,
            id: ShaderId::new(),
        };
        let values = interface.constants.iter().map(|it| it.default).collect();
        let code =
            Code { shader, parameters: parameters(&interface), constants: interface.constants };
        Self { code: Arc::new(code), values }
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.code.shader.name
    }

    /// The same program with another value for one specialization constant. A `bool` is given as
    /// a `u32`.
    ///
    /// # Errors
    /// `InvalidArgument` if it has no constant of that name and type.
    pub fn specialize<T: Pod>(&self, name: &str, value: T) -> Result<Self> {
        let (kernel, constants) = (self.name(), &self.code.constants);
        let named = |it: &reflected::Constant| it.name == name || field_name(&it.name) == name;
        let Some(at) = constants.iter().position(named) else {
            let names: Vec<_> = constants.iter().map(|it| &*it.name).collect();
            refuse!("kernel {kernel} has no constant `{name}`; it has ({})", names.join(", "));
        };
        let (wanted, given) = (Type::Scalar(constants[at].scalar), RustType::of::<T>());
        if !given.is_value(&wanted) {
            let wanted = describe(&wanted);
            refuse!("kernel {kernel} has the constant `{name}` as {wanted}, and was given {given}");
        }
        let mut bits = Arguments::new();
        bits.constant(value);
        let mut program = self.clone();
        program.values[at] = match constants[at].scalar {
            Scalar::Bool => bits.constants[0].min(1),
            _ => bits.constants[0],
        };
        Ok(program)
    }

    /// Builds its pipeline now, so that the first run does not wait for the driver's compiler.
    ///
    /// # Errors
    /// As [`Context::prepare`].
    pub fn prepare(&self, gpu: &Context) -> Result<()> {
        // SAFETY: a program is made only from valid SPIR-V, and its own reflection describes it.
        unsafe { gpu.engine.pipeline(self.shader(), &self.values) }.map(drop)
    }

    /// Binds all its arguments, which may come in any order.
    ///
    /// Numbers and vectors are checked by type. For a type of your own, only the size is checked.
    /// Neither this nor the run uses the heap, up to 16 bindings, 48 push constants, and 256
    /// bytes each of push constants and of uniform blocks.
    ///
    /// # Errors
    /// `InvalidArgument` if an argument is unknown, missing, repeated, or of the wrong kind or
    /// type, or if a shared borrow is given for something that the shader may write. The message
    /// says what the shader expects and what it was given.
    pub fn bind<'a>(
        &'a self,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<Call<'a>> {
        Call::new(self, &self.code.parameters, arguments)
    }

    pub(super) fn shader(&self) -> &Shader {
        &self.code.shader
    }

    pub(super) fn bind_constants(&self, arguments: &mut Arguments<'_>) {
        arguments.constants.extend_from_slice(&self.values);
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("name", &self.name()).finish_non_exhaustive()
    }
}

fn binding(descriptor: &reflected::Descriptor) -> Binding {
    let to_shape = |shape| match shape {
        reflected::Shape::D1 => Shape::D1,
        reflected::Shape::D1Array => Shape::D1Array,
        reflected::Shape::D2 => Shape::D2,
        reflected::Shape::D2Array => Shape::D2Array,
        reflected::Shape::D3 => Shape::D3,
    };
    let to_number = |number| match number {
        reflected::Number::Float => Number::Float,
        reflected::Number::Int => Number::Int,
        reflected::Number::Uint => Number::Uint,
    };
    let kind = match descriptor.resource {
        Resource::Storage { writes, min_bytes, .. } => BindingKind::Storage { writes, min_bytes },
        Resource::Uniform(ref block) => BindingKind::Uniform { bytes: block.bytes },
        Resource::Sampled { shape, number, plain } => {
            BindingKind::Sampled { shape: to_shape(shape), number: to_number(number), plain }
        }
        Resource::Image { shape, number, format, writes } => {
            BindingKind::Image { shape: to_shape(shape), number: to_number(number), format, writes }
        }
        Resource::Texels { number } => BindingKind::Texels { number: to_number(number) },
    };
    Binding { name: descriptor.name.clone().into(), count: descriptor.count.unwrap_or(1), kind }
}
