//! Reflects samplers and images.

use vkarena_spirv::spirv::{Dim, ImageFormat, ImageOperands};

use crate::error::{Result, bail};
use crate::interface::{Number, Resource, Shape};
use crate::spirv::{Instruction, Module, Op};

pub(super) fn reflect(
    module: &Module<'_>,
    variable: u32,
    ty: Instruction<'_>,
    writes: bool,
) -> Result<Resource> {
    const COMBINED: &str = "separate textures and samplers are not supported: a texture brings \
                            its own sampler, so declare a sampler1D, sampler2D or sampler3D";
    let image = match ty.op {
        Op::TypeSampledImage => module.get(ty.word(2)).filter(|it| it.op == Op::TypeImage),
        Op::TypeImage => Some(ty),
        Op::TypeSampler => bail!("{COMBINED}"),
        other => bail!("a resource of Op{other:?} is not supported"),
    };
    let Some(&[channel, dim, depth, arrayed, multisampled, _, format, ..]) =
        image.map(|image| image.words_from(2))
    else {
        bail!("its image type is malformed");
    };
    let storage = image.is_some_and(|image| image.is_storage_image());
    let number = match module.get(channel).map(|ty| (ty.op, ty.words_from(2))) {
        Some((Op::TypeFloat, [32])) => Number::Float,
        Some((Op::TypeInt, [32, 1])) => Number::Int,
        Some((Op::TypeInt, [32, 0])) => Number::Uint,
        _ => bail!("an image must give 32-bit floats or integers; use a buffer for other types"),
    };
    if depth == 1 {
        bail!("shadow samplers are not supported; sample the value and compare it in the shader");
    }
    if multisampled != 0 {
        bail!("multisampled images are not supported; use a layer for each sample");
    }
    let shape = match (Dim::from_u32(dim), arrayed != 0) {
        (Some(Dim::Dim1D), false) => Shape::D1,
        (Some(Dim::Dim1D), true) => Shape::D1Array,
        (Some(Dim::Dim2D), false) => Shape::D2,
        (Some(Dim::Dim2D), true) => Shape::D2Array,
        (Some(Dim::Dim3D), false) => Shape::D3,
        (Some(Dim::DimBuffer), false) if storage => {
            bail!("imageBuffer is not supported; write to a buffer block, or read a samplerBuffer")
        }
        (Some(Dim::DimBuffer), false) => return Ok(Resource::Texels { number }),
        (Some(Dim::DimCube), _) => bail!("cube maps are not supported; use a 2D array of 6 layers"),
        _ => bail!("only 1D, 2D and 3D images, and arrays of 1D and 2D ones, are supported"),
    };
    match (ty.op, storage) {
        (Op::TypeSampledImage, false) => {
            Ok(Resource::Sampled { shape, number, plain: is_plain(module, variable) })
        }
        (Op::TypeImage, true) => {
            check_format(format)?;
            Ok(Resource::Image { shape, number, format, writes })
        }
        _ => bail!("{COMBINED}"),
    }
}

fn check_format(format: u32) -> Result<()> {
    use ImageFormat::{R11fG11fB10f, R64i, R64ui, Rgb10A2, Rgb10a2ui};
    match ImageFormat::from_u32(format) {
        Some(packed @ (R11fG11fB10f | Rgb10A2 | Rgb10a2ui | R64i | R64ui)) => {
            bail!("no texture has the format {packed:?}; use channels of 8, 16 or 32 bits")
        }
        Some(_) => Ok(()),
        None => bail!("{format} is no image format"),
    }
}

/// Whether every lookup that may use this sampler is allowed with texel coordinates.
fn is_plain(module: &Module<'_>, sampler: u32) -> bool {
    let offsets = ImageOperands::CONST_OFFSET | ImageOperands::OFFSET;
    !module.instructions[module.code_start..].iter().any(|it| {
        let forbidden = match it.op {
            Op::ImageSampleExplicitLod | Op::ImageSparseSampleExplicitLod => {
                it.word(5) & offsets.bits() != 0
            }
            Op::ImageSampleImplicitLod
            | Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjExplicitLod
            | Op::ImageSparseSampleImplicitLod
            | Op::ImageGather
            | Op::ImageSparseGather
            | Op::ImageQueryLod => true,
            _ => false,
        };
        forbidden && origin(module, it.word(3)).is_none_or(|variable| variable == sampler)
    })
}

/// The variable that a value was loaded from, or `None` if it came through a function parameter.
fn origin(module: &Module<'_>, mut id: u32) -> Option<u32> {
    for _ in 0..8 {
        let it = module.get(id)?;
        match it.op {
            Op::Variable => return Some(id),
            Op::Load | Op::AccessChain | Op::CopyObject => id = it.word(3),
            _ => break,
        }
    }
    None
}
