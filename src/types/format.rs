//! Texel formats, and their numbers in Vulkan and SPIR-V.

use ash::vk;
use vkarena_spirv::spirv::ImageFormat;

use crate::types::error::{Error, Result, refuse};
use crate::types::shader::Number;

/// How the bits of a channel are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// An unsigned integer that kernels see as a float in [0, 1].
    Unorm,
    /// A signed integer that kernels see as a float in [−1, 1].
    Snorm,
    /// An unsigned integer, for `usampler*` and `uimage*`.
    Uint,
    /// A signed integer, for `isampler*` and `iimage*`.
    Sint,
    /// A half or a float.
    Float,
    /// Like `Unorm`, with the sRGB curve on each channel but alpha. Kernels see linear light.
    Srgb,
}

macro_rules! formats {
    ($($name:ident: $channels:literal x $bytes:literal $encoding:ident, $vulkan:ident, $spirv:ident;)*) => {
        /// The channels of a texel, their width in bits, and their [`Encoding`].
        ///
        /// There is no format with three channels, as few devices have one:
        /// [`rgb_to_rgba`](crate::rgb_to_rgba) adds the fourth.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Format {
            $(
                #[doc = concat!($channels, " × ", $bytes, "-byte [`Encoding::", stringify!($encoding), "`].")]
                $name,
            )*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Format] = &[$(Self::$name),*];

            const fn row(self) -> (usize, usize, Encoding, vk::Format, ImageFormat) {
                match self {
                    $(Self::$name => ($channels, $bytes, Encoding::$encoding, vk::Format::$vulkan, ImageFormat::$spirv),)*
                }
            }
        }
    };
}

// The last column is the SPIR-V `ImageFormat`, which is `Unknown` where there is none.
formats! {
    R8Unorm: 1 x 1 Unorm, R8_UNORM, R8;
    R8Snorm: 1 x 1 Snorm, R8_SNORM, R8Snorm;
    R8Uint: 1 x 1 Uint, R8_UINT, R8ui;
    R8Sint: 1 x 1 Sint, R8_SINT, R8i;
    R8Srgb: 1 x 1 Srgb, R8_SRGB, Unknown;
    Rg8Unorm: 2 x 1 Unorm, R8G8_UNORM, Rg8;
    Rg8Snorm: 2 x 1 Snorm, R8G8_SNORM, Rg8Snorm;
    Rg8Uint: 2 x 1 Uint, R8G8_UINT, Rg8ui;
    Rg8Sint: 2 x 1 Sint, R8G8_SINT, Rg8i;
    Rg8Srgb: 2 x 1 Srgb, R8G8_SRGB, Unknown;
    Rgba8Unorm: 4 x 1 Unorm, R8G8B8A8_UNORM, Rgba8;
    Rgba8Snorm: 4 x 1 Snorm, R8G8B8A8_SNORM, Rgba8Snorm;
    Rgba8Uint: 4 x 1 Uint, R8G8B8A8_UINT, Rgba8ui;
    Rgba8Sint: 4 x 1 Sint, R8G8B8A8_SINT, Rgba8i;
    Rgba8Srgb: 4 x 1 Srgb, R8G8B8A8_SRGB, Unknown;
    R16Unorm: 1 x 2 Unorm, R16_UNORM, R16;
    R16Snorm: 1 x 2 Snorm, R16_SNORM, R16Snorm;
    R16Uint: 1 x 2 Uint, R16_UINT, R16ui;
    R16Sint: 1 x 2 Sint, R16_SINT, R16i;
    R16Float: 1 x 2 Float, R16_SFLOAT, R16f;
    Rg16Unorm: 2 x 2 Unorm, R16G16_UNORM, Rg16;
    Rg16Snorm: 2 x 2 Snorm, R16G16_SNORM, Rg16Snorm;
    Rg16Uint: 2 x 2 Uint, R16G16_UINT, Rg16ui;
    Rg16Sint: 2 x 2 Sint, R16G16_SINT, Rg16i;
    Rg16Float: 2 x 2 Float, R16G16_SFLOAT, Rg16f;
    Rgba16Unorm: 4 x 2 Unorm, R16G16B16A16_UNORM, Rgba16;
    Rgba16Snorm: 4 x 2 Snorm, R16G16B16A16_SNORM, Rgba16Snorm;
    Rgba16Uint: 4 x 2 Uint, R16G16B16A16_UINT, Rgba16ui;
    Rgba16Sint: 4 x 2 Sint, R16G16B16A16_SINT, Rgba16i;
    Rgba16Float: 4 x 2 Float, R16G16B16A16_SFLOAT, Rgba16f;
    R32Uint: 1 x 4 Uint, R32_UINT, R32ui;
    R32Sint: 1 x 4 Sint, R32_SINT, R32i;
    R32Float: 1 x 4 Float, R32_SFLOAT, R32f;
    Rg32Uint: 2 x 4 Uint, R32G32_UINT, Rg32ui;
    Rg32Sint: 2 x 4 Sint, R32G32_SINT, Rg32i;
    Rg32Float: 2 x 4 Float, R32G32_SFLOAT, Rg32f;
    Rgba32Uint: 4 x 4 Uint, R32G32B32A32_UINT, Rgba32ui;
    Rgba32Sint: 4 x 4 Sint, R32G32B32A32_SINT, Rgba32i;
    Rgba32Float: 4 x 4 Float, R32G32B32A32_SFLOAT, Rgba32f;
}

impl Format {
    /// 1, 2 or 4.
    pub const fn channels(self) -> usize {
        self.row().0
    }

    /// The size of one texel.
    pub const fn texel_bytes(self) -> usize {
        self.row().0 * self.row().1
    }

    /// How its channels are read.
    pub const fn encoding(self) -> Encoding {
        self.row().2
    }

    pub(crate) fn vulkan(self) -> vk::Format {
        self.row().3
    }

    pub(crate) fn from_spirv(code: u32) -> Option<Self> {
        let declared = ImageFormat::from_u32(code).filter(|&it| it != ImageFormat::Unknown)?;
        Self::ALL.iter().copied().find(|format| format.row().4 == declared)
    }

    pub(crate) fn number(self) -> Number {
        match self.encoding() {
            Encoding::Uint => Number::Uint,
            Encoding::Sint => Number::Int,
            _ => Number::Float,
        }
    }

    /// Checks that host data is given as channels or as whole texels. Any other element size is
    /// probably a mistake.
    pub(crate) fn check_element(self, element_bytes: usize) -> Result<()> {
        let (channel, texel) = (self.row().1, self.texel_bytes());
        if element_bytes != channel && element_bytes != texel {
            let remedy =
                if element_bytes == 3 * channel { "; `rgb_to_rgba` adds a fourth" } else { "" };
            refuse!(
                "elements of {element_bytes} bytes do not suit {self:?}, which has channels of \
                 {channel} and texels of {texel}: pass channels or whole texels{remedy}"
            );
        }
        Ok(())
    }
}

/// What a device can do with one [`Format`], from
/// [`Context::supports`](crate::Context::supports).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FormatSupport {
    /// Textures can have this format, and kernels can sample them.
    pub texture: bool,
    /// Such a texture can have [`Filter::Linear`](crate::Filter::Linear).
    pub linear_filter: bool,
    /// Kernels can take such a texture as a storage image.
    pub storage: bool,
    /// Kernels can take a slice of it as a `samplerBuffer`.
    pub texels: bool,
}

/// Gives packed three-channel pixels a fourth channel, so that they fit an `Rgba` format.
///
/// ```
/// let rgba = vkarena::rgb_to_rgba(&[1u8, 2, 3, 4, 5, 6], 255)?;
/// assert_eq!(rgba, [[1, 2, 3, 255], [4, 5, 6, 255]]);
/// # Ok::<(), vkarena::Error>(())
/// ```
///
/// # Errors
/// [`Error::InvalidArgument`] if the length is not a multiple of three.
pub fn rgb_to_rgba<T: Copy>(channels: &[T], alpha: T) -> Result<Vec<[T; 4]>> {
    match channels.as_chunks::<3>() {
        (pixels, []) => Ok(pixels.iter().map(|&[r, g, b]| [r, g, b, alpha]).collect()),
        _ => Err(Error::invalid_argument(format!(
            "{} channels are no whole number of three-channel pixels",
            channels.len()
        ))),
    }
}
