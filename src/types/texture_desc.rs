//! The description of a texture: its shape, and how it is sampled.

use std::ops::Range;

use crate::types::error::{Result, refuse};
use crate::types::format::Format;
use crate::types::shader::{Number, Shape};

/// How a sampler reads between texels, and between levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest texel of the nearest level.
    Nearest,
    /// A blend of the texels, and the levels, on either side.
    Linear,
}

/// What a sampler reads outside the texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Address {
    /// The texel at the edge.
    Clamp,
    /// The texture again.
    Repeat,
    /// The texture again, mirrored each time.
    Mirror,
    /// Zero.
    Border,
}

/// The unit of the coordinates that a kernel samples with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Coordinates {
    /// The texture spans 0 to 1.
    Normalized,
    /// Texel `i` spans `i` to `i + 1`. Vulkan allows this for a 1D or 2D texture with one level,
    /// no layers, and [`Address::Clamp`] or [`Address::Border`].
    Texel,
}

/// The properties that a Vulkan image is created with. Images with equal layouts are
/// interchangeable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Layout {
    pub format: Format,
    pub dimensions: u8,
    pub size: [usize; 3],
    pub layers: Option<usize>,
    pub levels: usize,
}

/// The properties that a Vulkan sampler is created with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sampling {
    pub filter: Filter,
    pub address: Address,
    pub coordinates: Coordinates,
    /// An integer format needs an integer border colour.
    pub integer: bool,
}

/// Describes a texture. Defaults: one level, no layers, nearest filter, clamp to edge,
/// normalized coordinates. It is checked when the texture is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureDesc {
    pub(crate) layout: Layout,
    pub(crate) sampling: Sampling,
}

impl TextureDesc {
    /// A 1D texture.
    pub fn d1(format: Format, width: usize) -> Self {
        Self::new(format, 1, [width, 1, 1])
    }

    /// A 2D texture of `[width, height]`.
    pub fn d2(format: Format, size: [usize; 2]) -> Self {
        Self::new(format, 2, [size[0], size[1], 1])
    }

    /// A 3D texture of `[width, height, depth]`.
    pub fn d3(format: Format, size: [usize; 3]) -> Self {
        Self::new(format, 3, size)
    }

    fn new(format: Format, dimensions: u8, size: [usize; 3]) -> Self {
        Self::of_layout(Layout { format, dimensions, size, layers: None, levels: 1 })
    }

    pub(crate) fn of_layout(layout: Layout) -> Self {
        Self {
            layout,
            sampling: Sampling {
                filter: Filter::Nearest,
                address: Address::Clamp,
                coordinates: Coordinates::Normalized,
                integer: layout.format.number() != Number::Float,
            },
        }
    }

    /// Makes a 1D or 2D texture an array, even of one layer: kernels then take it as
    /// `sampler2DArray` and the like.
    #[must_use]
    pub fn with_layers(mut self, count: usize) -> Self {
        self.layout.layers = Some(count);
        self
    }

    /// Gives it mip levels, each half the size of the one before, rounded down.
    #[must_use]
    pub fn with_levels(mut self, count: usize) -> Self {
        self.layout.levels = count;
        self
    }

    /// Gives it every mip level, down to one texel.
    #[must_use]
    pub fn with_all_levels(self) -> Self {
        self.with_levels(self.most_levels())
    }

    /// Sets how samplers read between texels.
    #[must_use]
    pub fn with_filter(mut self, filter: Filter) -> Self {
        self.sampling.filter = filter;
        self
    }

    /// Sets what samplers read outside the texture.
    #[must_use]
    pub fn with_address(mut self, address: Address) -> Self {
        self.sampling.address = address;
        self
    }

    /// Sets the unit of the coordinates that kernels sample with.
    #[must_use]
    pub fn with_coordinates(mut self, coordinates: Coordinates) -> Self {
        self.sampling.coordinates = coordinates;
        self
    }

    /// The format of its texels.
    pub fn format(&self) -> Format {
        self.layout.format
    }

    /// 1, 2 or 3.
    pub fn dimensions(&self) -> usize {
        self.layout.dimensions.into()
    }

    /// The size of its first level, with 1 for each axis that it does not have.
    pub fn size(&self) -> [usize; 3] {
        self.layout.size
    }

    /// The size of any level.
    pub fn level_size(&self, level: usize) -> [usize; 3] {
        let shift = u32::try_from(level).unwrap_or(u32::MAX);
        self.size().map(|side| side.checked_shr(shift).unwrap_or(0).max(side.min(1)))
    }

    /// The number of layers, or 1 if it is not an array.
    pub fn layers(&self) -> usize {
        self.layout.layers.unwrap_or(1)
    }

    /// Whether it is an array.
    pub fn is_layered(&self) -> bool {
        self.layout.layers.is_some()
    }

    /// The number of mip levels.
    pub fn levels(&self) -> usize {
        self.layout.levels
    }

    /// How samplers read between texels.
    pub fn filter(&self) -> Filter {
        self.sampling.filter
    }

    /// What samplers read outside the texture.
    pub fn address(&self) -> Address {
        self.sampling.address
    }

    /// The unit of the coordinates that kernels sample with.
    pub fn coordinates(&self) -> Coordinates {
        self.sampling.coordinates
    }

    /// The bytes of its texels, over all levels and layers. The driver may pad them.
    pub fn bytes(&self) -> u64 {
        let layer = (self.format().texel_bytes() as u64).saturating_mul(self.layers() as u64);
        (0..self.levels().min(self.most_levels()))
            .map(|level| self.level_size(level))
            .map(|size| size.iter().fold(layer, |bytes, &side| bytes.saturating_mul(side as u64)))
            .fold(0, u64::saturating_add)
    }

    fn most_levels(&self) -> usize {
        let longest = self.size().into_iter().max().unwrap_or(1);
        longest.checked_ilog2().unwrap_or(0) as usize + 1
    }

    /// Describes some of its levels.
    pub(crate) fn of_levels(mut self, levels: Range<usize>) -> Self {
        self.layout.size = self.level_size(levels.start);
        self.with_levels(levels.len())
    }

    /// Refuses a description that no device could support.
    pub(crate) fn check(&self) -> Result<()> {
        let (size, layers, levels) = (self.size(), self.layers(), self.levels());
        if size.contains(&0) || layers == 0 || levels == 0 {
            refuse!(
                "a texture cannot be empty: its size is {size:?}, with {layers} layers and \
                 {levels} levels"
            );
        }
        if levels > self.most_levels() {
            let most = self.most_levels();
            refuse!("a texture of size {size:?} has at most {most} levels, not {levels}");
        }
        if self.dimensions() == 3 && self.is_layered() {
            refuse!("a 3D texture cannot have layers: leave out `with_layers`");
        }
        let plain = self.dimensions() < 3 && !self.is_layered() && levels == 1;
        let clamped = matches!(self.address(), Address::Clamp | Address::Border);
        if self.coordinates() == Coordinates::Texel && !(plain && clamped) {
            refuse!(
                "texel coordinates need a 1D or 2D texture with one level, no layers, and \
                 Address::Clamp or Address::Border; this is a {} with {levels} levels and \
                 Address::{:?}: use normalized coordinates, or texelFetch",
                self.layout.shape().name(),
                self.address()
            );
        }
        Ok(())
    }
}

impl Layout {
    pub fn shape(&self) -> Shape {
        match (self.dimensions, self.layers.is_some()) {
            (1, false) => Shape::D1,
            (1, true) => Shape::D1Array,
            (2, false) => Shape::D2,
            (2, true) => Shape::D2Array,
            _ => Shape::D3,
        }
    }
}

impl Shape {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::D1 => "1D texture",
            Self::D1Array => "1D array texture",
            Self::D2 => "2D texture",
            Self::D2Array => "2D array texture",
            Self::D3 => "3D texture",
        }
    }
}
