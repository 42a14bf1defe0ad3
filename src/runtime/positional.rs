//! Arguments by position and as bytes, for a library that generates its own kernels.

use super::program::Program;
use crate::__private::{Arguments, Bind, BindingKind, Shader};
use crate::types::error::refuse;
use crate::{Kernel, Result, View, ViewMut};

/// What one binding is given by [`Program::bind_bytes`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Bytes<'a> {
    /// For a `readonly buffer` block.
    Buffer(View<'a, u8>),
    /// For any `buffer` block.
    BufferMut(ViewMut<'a, u8>),
    /// The contents of a `uniform` block.
    Uniform(&'a [u8]),
}

/// A [`Program`] with the arguments from [`Program::bind_bytes`]: a [`Kernel`].
#[derive(Debug)]
pub struct BytesCall<'a> {
    program: &'a Program,
    bindings: &'a [Bytes<'a>],
    push: &'a [u8],
}

impl Program {
    /// Gives it one argument for each binding, in the order of their numbers, and its whole block
    /// of push constants. This is for a library that generated the program and so knows its
    /// layout: unlike [`bind`](Self::bind), it checks no names or types.
    ///
    /// # Errors
    /// `InvalidArgument` if the number of bindings or of bytes is wrong, or if an argument is of
    /// the wrong kind. It cannot bind images, texels or arrays of blocks.
    pub fn bind_bytes<'a>(
        &'a self,
        bindings: &'a mut [Bytes<'_>],
        push: &'a [u8],
    ) -> Result<BytesCall<'a>> {
        let (kernel, shader) = (self.name(), self.shader());
        let wanted = (shader.bindings.len(), shader.push_bytes as usize);
        if (bindings.len(), push.len()) != wanted {
            refuse!(
                "kernel {kernel} takes {} bindings and {} bytes of push constants, not {} and {}",
                wanted.0,
                wanted.1,
                bindings.len(),
                push.len()
            );
        }
        for (binding, given) in shader.bindings.iter().zip(&*bindings) {
            let fits = match (binding.kind, given) {
                (BindingKind::Storage { writes, .. }, Bytes::Buffer(_)) => !writes,
                (BindingKind::Storage { .. }, Bytes::BufferMut(_)) => true,
                (BindingKind::Uniform { bytes }, Bytes::Uniform(value)) => {
                    value.len() >= bytes as usize
                }
                _ => false,
            };
            if !fits || binding.count != 1 {
                refuse!("`{}` of kernel {kernel} cannot take {given:?}", binding.name);
            }
        }
        Ok(BytesCall { program: self, bindings, push })
    }
}

// SAFETY: `bind_bytes` checked that each binding that the shader writes has a `ViewMut`, and it
// borrowed all of the arguments mutably.
unsafe impl Bind for BytesCall<'_> {
    fn shader(&self) -> &Shader {
        self.program.shader()
    }

    fn bind<'a>(&'a self, arguments: &mut Arguments<'a>) {
        for binding in self.bindings {
            match binding {
                Bytes::Buffer(view) => arguments.buffer(view),
                Bytes::BufferMut(view) => arguments.buffer(view),
                Bytes::Uniform(value) => arguments.uniform_bytes(value),
            }
        }
        arguments.push_bytes(0, self.push);
        self.program.bind_constants(arguments);
    }
}

// SAFETY: as for `Call`: the module is clamped, and whoever made the program vouched for it.
unsafe impl Kernel for BytesCall<'_> {}
