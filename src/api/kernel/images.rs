//! Checks an image or texel argument against its binding. Each error says what the shader declares
//! and what it was given.

use std::fmt::Display;

use vkarena_spirv::spirv::ImageFormat;

use crate::api::buffer::Texels;
use crate::types::error::{Error, Result, refuse};
use crate::types::format::Format;
use crate::types::shader::{Number, Shape};
use crate::types::texture_desc::{Coordinates, TextureDesc};
use crate::vulkan::Device;

fn check_number(what: &impl Display, wanted: Number, format: Format) -> Result<()> {
    let name = |number| match number {
        Number::Float => "floats",
        Number::Int => "signed integers (the `i` forms in GLSL)",
        Number::Uint => "unsigned integers (the `u` forms in GLSL)",
    };
    if wanted != format.number() {
        refuse!("{what} takes {}, but {format:?} gives {}", name(wanted), name(format.number()));
    }
    Ok(())
}

fn check_kind(what: &impl Display, shape: Shape, number: Number, desc: &TextureDesc) -> Result<()> {
    if shape != desc.layout.shape() {
        refuse!("{what} takes a {}, but was given a {}", shape.name(), desc.layout.shape().name());
    }
    check_number(what, number, desc.format())
}

pub fn check_sampled(
    what: &impl Display,
    (shape, number): (Shape, Number),
    plain: bool,
    desc: &TextureDesc,
) -> Result<()> {
    check_kind(what, shape, number, desc)?;
    if !plain && desc.coordinates() == Coordinates::Texel {
        refuse!(
            "{what} is gathered, projected or sampled at an offset, which Vulkan forbids for a \
             texture with Coordinates::Texel: use normalized coordinates"
        );
    }
    Ok(())
}

pub fn check_storage(
    what: &impl Display,
    (shape, number): (Shape, Number),
    spirv_format: u32,
    desc: &TextureDesc,
    device: &Device,
) -> Result<()> {
    check_kind(what, shape, number, desc)?;
    let format = desc.format();
    match Format::from_spirv(spirv_format) {
        Some(declared) if declared != format => {
            refuse!("{what} is declared as {declared:?}, but the texture is {format:?}")
        }
        None if spirv_format != ImageFormat::Unknown as u32 => refuse!(
            "{what} is declared with a format that no texture has, and the texture is {format:?}"
        ),
        _ => {}
    }
    if !device.supports(format).storage {
        return Err(Error::unsupported(format!(
            "{what} is a storage image, and {} has none of {format:?}; `Context::supports` tells \
             which it has",
            device.abilities.info.name
        )));
    }
    Ok(())
}

pub fn check_texels(
    what: &impl Display,
    number: Number,
    texels: &Texels<'_>,
    device: &Device,
) -> Result<()> {
    let (format, bytes, name) = (texels.format, texels.region.bytes, &device.abilities.info.name);
    check_number(what, number, format)?;
    format
        .check_element(texels.element_bytes)
        .map_err(|flaw| Error::invalid_argument(format!("{what}: {flaw}")))?;
    let (texel, most) = (format.texel_bytes() as u64, device.limits().texel_elements);
    if !bytes.is_multiple_of(texel) {
        refuse!("{what} has {bytes} bytes, which are no whole number of {format:?} texels");
    }
    if !device.supports(format).texels {
        return Err(Error::unsupported(format!(
            "{what} is a samplerBuffer, and {name} has none of {format:?}; `Context::supports` tells which it has"
        )));
    }
    if bytes / texel > most.into() {
        return Err(Error::too_large(format!(
            "{what} has {} texels, and {name} allows {most}: bind a view, or use a buffer block",
            bytes / texel
        )));
    }
    Ok(())
}
