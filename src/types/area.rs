//! Regions of an image, and the layout of their texels in a slice.

use std::ops::Range;

use crate::types::cuboid::Cuboid;
use crate::types::error::{Error, Result, refuse};
use crate::types::texture_desc::TextureDesc;

/// A box of texels in the first level of an [`Image`](crate::Image), over some or all of its
/// layers. For another level, take [`Image::level`](crate::Image::level) first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Area {
    origin: [usize; 3],
    size: Option<[usize; 3]>,
    layers: Option<(usize, usize)>,
}

impl Area {
    /// The whole level.
    pub fn all() -> Self {
        Self { origin: [0; 3], size: None, layers: None }
    }

    /// `size` texels, starting at `origin`. For an axis that the image does not have, the origin
    /// must be 0 and the size 1.
    pub fn new(origin: [usize; 3], size: [usize; 3]) -> Self {
        Self { origin, size: Some(size), layers: None }
    }

    /// Restricts the area to these layers. The default is all of them.
    #[must_use]
    pub fn with_layers(mut self, layers: Range<usize>) -> Self {
        self.layers = Some((layers.start, layers.end));
        self
    }

    /// Checks it against an image, whose sizes are known to fit 32 bits.
    pub(crate) fn within(&self, desc: &TextureDesc) -> Result<Cuboid> {
        let (whole, mut origin) = (desc.size(), self.origin);
        let mut size = self.size.unwrap_or(whole);
        if (0..3).any(|i| origin[i].checked_add(size[i]).is_none_or(|end| end > whole[i])) {
            refuse!("an area of {size:?} texels at {origin:?} leaves an image of size {whole:?}");
        }
        let (first, end) = self.layers.unwrap_or((0, desc.layers()));
        if first > end || end > desc.layers() {
            refuse!("layers {first}..{end} are not among the image's {}", desc.layers());
        }
        if desc.dimensions() < 3 {
            origin[2] = first;
        }
        size[2] *= end - first;
        Ok(Cuboid { origin: origin.map(|n| n as u32), size: size.map(|n| n as u32) })
    }
}

/// The layout of an [`Area`]'s rows in a slice. Depth slices, or layers, follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pitch {
    texels_per_row: Option<usize>,
    rows_per_slice: Option<usize>,
}

impl Pitch {
    /// Tightly packed rows and slices, with no gaps.
    pub fn packed() -> Self {
        Self { texels_per_row: None, rows_per_slice: None }
    }

    /// Each row starts this many texels after the one before.
    pub fn rows(texels_per_row: usize) -> Self {
        Self { texels_per_row: Some(texels_per_row), rows_per_slice: None }
    }

    /// Each depth slice, or layer, starts this many rows after the one before.
    #[must_use]
    pub fn with_rows_per_slice(mut self, rows: usize) -> Self {
        self.rows_per_slice = Some(rows);
        self
    }

    /// Returns the texels per row and the rows per slice, and the bytes from the start of the first
    /// texel to the end of the last.
    pub(crate) fn over(&self, area: &Cuboid, texel_bytes: usize) -> Result<([u32; 2], u64)> {
        let [width, height, depth] = area.size.map(u128::from);
        let row = self.texels_per_row.map_or(width, |texels| texels as u128);
        let rows = self.rows_per_slice.map_or(height, |rows| rows as u128);
        if row < width || rows < height {
            refuse!(
                "a pitch of {row} texels a row and {rows} rows a slice is less than the area's \
                 {width} × {height}"
            );
        }
        let texel = texel_bytes as u128;
        // Vulkan limits the row pitch. Drivers also store the slice pitch in 32 bits.
        if row * texel > i32::MAX as u128
            || rows > u32::MAX.into()
            || (depth > 1 && row * rows * texel > u32::MAX.into())
        {
            return Err(Error::too_large(format!(
                "a pitch of {row} texels a row and {rows} rows a slice is past what a device can \
                 copy: 2 GiB a row, 4 GiB a slice"
            )));
        }
        let texels = match area.texels() {
            0 => 0,
            _ => ((depth - 1) * rows + height - 1) * row + width,
        };
        Ok(([row as u32, rows as u32], (texels * texel) as u64))
    }
}
