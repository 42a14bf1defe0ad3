//! Matches named arguments with a program's parameters.

use std::fmt;

use smallvec::SmallVec;

use super::argument::{Argument, Given, ValueBytes};
use super::program::Program;
use super::reflected::{Interface, Resource, Type, field_name};
use super::rust_type::describe;
use crate::__private::{Arguments, Bind, Shader};
use crate::api::buffer::Region;
use crate::types::error::refuse;
use crate::{Image, Kernel, Result, Texels};

/// A [`Program`] with its arguments bound. It is a [`Kernel`], so [`Frame::run`](crate::Frame::run)
/// can run it.
pub struct Call<'a> {
    program: &'a Program,
    /// The first descriptors in binding order, and the rest. A `SmallVec` would make the lifetime
    /// invariant.
    descriptors: ([Option<Descriptor<'a>>; INLINE], Vec<Option<Descriptor<'a>>>),
    push: ValueBytes,
    /// The contents of all uniform blocks.
    uniforms: ValueBytes,
}

/// The descriptors that a call holds without the heap.
const INLINE: usize = 16;

#[derive(Clone, Copy)]
enum Descriptor<'a> {
    Buffer(&'a Region),
    Image(&'a Image),
    Texels(Texels<'a>),
    /// A range of the call's `uniforms`.
    Uniform {
        start: usize,
        end: usize,
    },
}

/// One named parameter of a program.
pub(super) struct Parameter {
    name: String,
    field: String,
    count: usize,
    /// The index of its first descriptor, unless it is a push constant.
    first: usize,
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
        first: 0,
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
    let place = |next: &mut usize, parameter: Parameter| {
        let first = std::mem::replace(next, *next + parameter.count);
        Some(Parameter { first, ..parameter })
    };
    descriptors.scan(0, place).chain(push).collect()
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
        let (descriptors, push, uniforms) = Default::default();
        let mut call = Self { program, descriptors, push, uniforms };
        let mut counts = SmallVec::<[usize; 64]>::from_elem(0, parameters.len());
        for argument in given {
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
            if counts[at] < parameters[at].count {
                call.set(parameters[at].first + counts[at], wants, &argument.given);
            }
            counts[at] += 1;
        }
        for (Parameter { name, count, wants, .. }, given) in parameters.iter().zip(counts) {
            if given != *count {
                let wanted = wants.describe();
                refuse!(
                    "kernel {kernel} takes {count} of `{name}`, {wanted}, and was given {given}"
                );
            }
        }
        Ok(call)
    }

    /// Keeps an argument that `wants` accepts, as a push constant or as the descriptor `index`.
    fn set(&mut self, index: usize, wants: &Wants, given: &Given<'a>) {
        let descriptor = match (given, wants) {
            (Given::Value { bytes, .. }, Wants::Value { push_offset: Some(at), .. }) => {
                let (start, end) = (*at as usize, *at as usize + bytes.len());
                self.push.resize(self.push.len().max(end), 0);
                return self.push[start..end].copy_from_slice(bytes);
            }
            (Given::Value { bytes, .. }, Wants::Value { ty, .. }) => {
                let start = self.uniforms.len();
                self.uniforms.extend_from_slice(bytes);
                self.uniforms.resize(start + ty.bytes() as usize, 0);
                Descriptor::Uniform { start, end: self.uniforms.len() }
            }
            (Given::Value { .. }, _) => unreachable!("only a value accepts a value"),
            (Given::Buffer { region, .. }, _) => Descriptor::Buffer(region),
            (Given::Image { image, .. }, _) => Descriptor::Image(image),
            (Given::Texels(texels), _) => Descriptor::Texels(*texels),
        };
        let (first, rest) = &mut self.descriptors;
        match index.checked_sub(INLINE) {
            None => first[index] = Some(descriptor),
            Some(index) => {
                rest.resize(rest.len().max(index + 1), None);
                rest[index] = Some(descriptor);
            }
        }
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("program", self.program).finish_non_exhaustive()
    }
}

// SAFETY: `new` checked the arguments against the reflection that the shader was made from.
unsafe impl Bind for Call<'_> {
    fn shader(&self) -> &Shader {
        self.program.shader()
    }

    fn bind<'a>(&'a self, arguments: &mut Arguments<'a>) {
        let (first, rest) = &self.descriptors;
        for descriptor in first.iter().chain(rest).map_while(Option::as_ref) {
            match *descriptor {
                Descriptor::Buffer(region) => arguments.region(region),
                Descriptor::Image(image) => arguments.image(image),
                Descriptor::Texels(texels) => arguments.texels(&texels),
                Descriptor::Uniform { start, end } => {
                    arguments.uniform_bytes(&self.uniforms[start..end]);
                }
            }
        }
        arguments.push_bytes(0, &self.push);
        self.program.bind_constants(arguments);
    }
}

// SAFETY: the module is clamped. A module from GLSL was validated, and accesses only its bindings.
// For one from SPIR-V, the caller of `Program::from_spirv` guarantees both.
unsafe impl Kernel for Call<'_> {}
