//! Matches named arguments with a program's parameters.

use super::argument::{Argument, Given};
use super::program::Program;
use super::reflected::{Interface, Resource, Type, field_name};
use super::rust_type::describe;
use crate::__private::{Arguments, Bind, Shader};
use crate::types::error::refuse;
use crate::{Kernel, Result};

/// A [`Program`] with its arguments bound. It is a [`Kernel`], so [`Frame::run`](crate::Frame::run)
/// can run it.
#[derive(Debug)]
pub struct Call<'a> {
    program: &'a Program,
    /// Descriptors in binding order, and then push constants with their offsets.
    arguments: Vec<(Argument<'a>, Option<u32>)>,
}

/// One named parameter of a program.
pub(super) struct Parameter {
    name: String,
    field: String,
    count: usize,
    wants: Wants,
}

enum Wants {
    Buffer { element: Type, writes: bool },
    Image { writes: bool },
    Texels,
    Value { ty: Type, push_offset: Option<u32> },
}

pub(super) fn parameters(interface: &Interface) -> Vec<Parameter> {
    let parameter = |name: &str, count: Option<u32>, wants| Parameter {
        name: name.into(),
        field: field_name(name),
        count: count.unwrap_or(1) as usize,
        wants,
    };
    let descriptors = interface.descriptors.iter().map(|it| {
        let wants = match &it.resource {
            Resource::Storage { contents, writes, .. } => {
                Wants::Buffer { element: contents.element(), writes: *writes }
            }
            Resource::Uniform(block) => {
                Wants::Value { ty: Type::Struct(block.clone()), push_offset: None }
            }
            Resource::Sampled { .. } => Wants::Image { writes: false },
            Resource::Image { writes, .. } => Wants::Image { writes: *writes },
            Resource::Texels { .. } => Wants::Texels,
        };
        parameter(&it.name, it.count, wants)
    });
    let push = interface.push.iter().map(|it| {
        parameter(&it.name, None, Wants::Value { ty: it.ty.clone(), push_offset: Some(it.offset) })
    });
    descriptors.chain(push).collect()
}

impl Wants {
    fn accepts(&self, given: &Given<'_>) -> bool {
        match (self, given) {
            (Self::Buffer { element, writes }, Given::Buffer { element: ours, writable, .. }) => {
                ours.is_element(element) && (*writable || !writes)
            }
            (Self::Image { writes }, Given::Image { writable, .. }) => *writable || !writes,
            (Self::Texels, Given::Texels(_)) => true,
            (Self::Value { ty, .. }, Given::Value { ty: ours, .. }) => ours.is_value(ty),
            _ => false,
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Buffer { element, writes: true } => {
                format!("a buffer_mut of {}", describe(element))
            }
            Self::Buffer { element, .. } => format!("a buffer of {}", describe(element)),
            Self::Image { writes: true } => "an image_mut".into(),
            Self::Image { .. } => "an image".into(),
            Self::Texels => "texels".into(),
            Self::Value { ty, .. } => format!("a value of {}", describe(ty)),
        }
    }
}

impl<'a> Call<'a> {
    pub(super) fn new(
        program: &'a Program,
        parameters: &[Parameter],
        given: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<Self> {
        let kernel = program.name();
        let mut slots: Vec<Vec<_>> = parameters.iter().map(|_| Vec::new()).collect();
        for mut argument in given {
            let name = argument.name;
            let Some(at) = parameters.iter().position(|it| it.name == name || it.field == name)
            else {
                let names: Vec<_> = parameters.iter().map(|it| &*it.name).collect();
                refuse!(
                    "kernel {kernel} has no argument `{name}`; it takes ({})",
                    names.join(", ")
                );
            };
            let wants = &parameters[at].wants;
            if !wants.accepts(&argument.given) {
                let (wanted, given) = (wants.describe(), &argument.given);
                refuse!("kernel {kernel} takes `{name}` as {wanted}, and was given {given}");
            }
            let mut offset = None;
            if let (Wants::Value { ty, push_offset }, Given::Value { bytes, .. }) =
                (wants, &mut argument.given)
            {
                bytes.resize(ty.bytes() as usize, 0);
                offset = *push_offset;
            }
            slots[at].push((argument, offset));
        }
        for (Parameter { name, count, wants, .. }, slot) in parameters.iter().zip(&slots) {
            if slot.len() != *count {
                let (wanted, given) = (wants.describe(), slot.len());
                refuse!(
                    "kernel {kernel} takes {count} of `{name}`, {wanted}, and was given {given}"
                );
            }
        }
        Ok(Self { program, arguments: slots.into_iter().flatten().collect() })
    }
}

// SAFETY: `new` checked the arguments against the reflection that the shader was made from.
unsafe impl Bind for Call<'_> {
    fn shader(&self) -> &Shader {
        self.program.shader()
    }

    fn bind<'a>(&'a self, arguments: &mut Arguments<'a>) {
        for (argument, push_offset) in &self.arguments {
            match (&argument.given, push_offset) {
                (Given::Buffer { slice, .. }, _) => slice.bind(arguments),
                (Given::Image { image, .. }, _) => arguments.image(image),
                (Given::Texels(texels), _) => arguments.texels(texels),
                (Given::Value { bytes, .. }, Some(at)) => arguments.push_bytes(*at as usize, bytes),
                (Given::Value { bytes, .. }, None) => arguments.uniform_bytes(bytes),
            }
        }
        self.program.bind_constants(arguments);
    }
}

// SAFETY: the module is clamped. A module from GLSL was validated, and accesses only its bindings.
// For one from SPIR-V, the caller of `Program::from_spirv` guarantees both.
unsafe impl Kernel for Call<'_> {}
