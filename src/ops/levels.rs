//! Makes mip levels with a kernel, since a compute queue cannot blit. Not every format can be a
//! storage image, so the texels are copied to a scratch buffer and back.

use std::array;

use super::drive::Operation;
use super::kernels;
use crate::{Area, Encoding, Error, Format, Frame, Image, Pitch, Result};

/// The most bytes of a level that are copied to scratch at once.
const SCRATCH_BYTES: u64 = 64 << 20;

/// Width, height, depth and layers.
type Extent = [usize; 4];

/// Makes each level after the first from the one before it, in every layer.
///
/// A texel is the mean of those it covers, weighted by area, so odd sizes keep their brightness.
/// sRGB colours are averaged in linear light. Integers round to the nearest, and halves upward.
///
/// # Errors
/// [`TooLarge`](Error::TooLarge) for a layer of 2³² texels or more.
#[track_caller]
pub fn generate_levels(frame: &Frame<'_>, image: &mut Image) -> Result<()> {
    let operation = Operation::new(frame, "generate_levels");
    frame.check_image(image, format_args!("`image` of {operation}"))?;
    let desc = image.desc();
    let (format, [width, height, depth]) = (desc.format(), desc.size());
    if desc.levels() == 1 {
        return Ok(());
    }
    if u32::try_from(width as u64 * height as u64 * depth as u64).is_err() {
        return Err(Error::too_large(format!(
            "{operation} weighs texels in 32 bits, which {width}×{height}×{depth} of them \
             exceed; split the texture"
        )));
    }
    let texel_bytes = format.texel_bytes();
    let room = frame.context().device().limits.binding_bytes.min(SCRATCH_BYTES) as usize / 4 * 4;
    let first_level = [width, height, depth, desc.layers()];
    let step = box_size(first_level, room / texel_bytes);

    // A level is made one box at a time. The first box is the largest, so scratch memory of its
    // size is enough for all of them.
    let scratch = frame.nested();
    let bytes = |size: Extent| size.iter().product::<usize>() * texel_bytes;
    let mut source = scratch.alloc::<u32>(bytes(most_covered(step, first_level)).div_ceil(4))?;
    let mut target = scratch.alloc::<u32>(bytes(step).div_ceil(4))?;

    let mut level_size = first_level;
    for level in 1..desc.levels() {
        let (before, mut after) = image.split_levels_mut(level)?;
        let before = before.level(level - 1)?;
        for (origin, size) in boxes(halved(level_size), step) {
            let source_origin = [2 * origin[0], 2 * origin[1], 2 * origin[2], origin[3]];
            let source_size = covered(size, level_size);
            frame.copy_from_image(
                &before,
                area(source_origin, source_size),
                &mut source,
                Pitch::packed(),
            )?;
            let narrow = |extent: Extent| extent.map(|n| n as u32);
            let kernel = kernels::Downsample {
                source: &source,
                target: &mut target,
                level_size: narrow(level_size),
                source_size: narrow(source_size),
                origin: narrow(origin),
                size: narrow(size),
                channels: format.channels() as u32,
                bits: (8 * texel_bytes / format.channels()) as u32,
                encoding: encoding(format),
            };
            operation.run(bytes(size).div_ceil(4), kernel)?;
            frame.copy_to_image(&target, Pitch::packed(), &mut after, area(origin, size))?;
        }
        level_size = halved(level_size);
    }
    Ok(())
}

/// The values are those of `shaders/downsample.comp`.
fn encoding(format: Format) -> u32 {
    match format.encoding() {
        Encoding::Uint | Encoding::Unorm => 0,
        Encoding::Sint => 1,
        Encoding::Snorm => 2,
        Encoding::Float => 3,
        Encoding::Srgb => 4,
    }
}

fn halved([width, height, depth, layers]: Extent) -> Extent {
    [(width / 2).max(1), (height / 2).max(1), (depth / 2).max(1), layers]
}

/// The size of the box in a level that a box of `size` in the next level is made from.
fn covered(size: Extent, level_size: Extent) -> Extent {
    array::from_fn(|axis| match (axis, level_size[axis]) {
        (3, _) | (_, 1) => size[axis],
        (_, extent) => 2 * size[axis] + extent % 2,
    })
}

/// The size of box to work in: as large as possible, but made from at most `texels` source texels.
fn box_size(first_level: Extent, texels: usize) -> Extent {
    let mut size = halved(first_level);
    // Outermost first, so that rows stay whole where they can.
    for axis in (0..4).rev() {
        while size[axis] > 1 && most_covered(size, first_level).iter().product::<usize>() > texels {
            size[axis] = size[axis].div_ceil(2);
        }
    }
    size
}

/// The largest value that `covered` has for this size at any level.
fn most_covered(size: Extent, first_level: Extent) -> Extent {
    let most = [2 * size[0] + 1, 2 * size[1] + 1, 2 * size[2] + 1, size[3]];
    array::from_fn(|axis| most[axis].min(first_level[axis]))
}

/// The origins and sizes of the boxes that tile `whole`.
fn boxes(whole: Extent, step: Extent) -> impl Iterator<Item = (Extent, Extent)> {
    let counts: Extent = array::from_fn(|axis| whole[axis].div_ceil(step[axis]));
    (0..counts.iter().product()).map(move |mut rest: usize| {
        let origin: Extent = array::from_fn(|axis| {
            let at = rest % counts[axis];
            rest /= counts[axis];
            at * step[axis]
        });
        (origin, array::from_fn(|axis| step[axis].min(whole[axis] - origin[axis])))
    })
}

fn area([x, y, z, layer]: Extent, [width, height, depth, layers]: Extent) -> Area {
    Area::new([x, y, z], [width, height, depth]).with_layers(layer..layer + layers)
}
