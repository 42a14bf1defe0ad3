//! Texel formats, and their numbers in Vulkan and SPIR-V.

use ash::vk;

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
    ($($name:ident: $channels:literal x $bytes:literal $encoding:ident, $vulkan:ident, $spirv:literal;)*) => {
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

            const fn row(self) -> (usize, usize, Encoding, vk::Format, u32) {
                match self {
                    $(Self::$name => ($channels, $bytes, Encoding::$encoding, vk::Format::$vulkan, $spirv),)*
                }
            }
        }
    };
}

// The last column is the SPIR-V `ImageFormat`; 0 where there is none.
formats! {
    R8Unorm: 1 x 1 Unorm, R8_UNORM, 15;
    R8Snorm: 1 x 1 Snorm, R8_SNORM, 20;
    R8Uint: 1 x 1 Uint, R8_UINT, 39;
    R8Sint: 1 x 1 Sint, R8_SINT, 29;
    R8Srgb: 1 x 1 Srgb, R8_SRGB, 0;
    Rg8Unorm: 2 x 1 Unorm, R8G8_UNORM, 13;
    Rg8Snorm: 2 x 1 Snorm, R8G8_SNORM, 18;
    Rg8Uint: 2 x 1 Uint, R8G8_UINT, 37;
    Rg8Sint: 2 x 1 Sint, R8G8_SINT, 27;
    Rg8Srgb: 2 x 1 Srgb, R8G8_SRGB, 0;
    Rgba8Unorm: 4 x 1 Unorm, R8G8B8A8_UNORM, 4;
    Rgba8Snorm: 4 x 1 Snorm, R8G8B8A8_SNORM, 5;
    Rgba8Uint: 4 x 1 Uint, R8G8B8A8_UINT, 32;
    Rgba8Sint: 4 x 1 Sint, R8G8B8A8_SINT, 23;
    Rgba8Srgb: 4 x 1 Srgb, R8G8B8A8_SRGB, 0;
    R16Unorm: 1 x 2 Unorm, R16_UNORM, 14;
    R16Snorm: 1 x 2 Snorm, R16_SNORM, 19;
    R16Uint: 1 x 2 Uint, R16_UINT, 38;
    R16Sint: 1 x 2 Sint, R16_SINT, 28;
    R16Float: 1 x 2 Float, R16_SFLOAT, 9;
    Rg16Unorm: 2 x 2 Unorm, R16G16_UNORM, 12;
    Rg16Snorm: 2 x 2 Snorm, R16G16_SNORM, 17;
    Rg16Uint: 2 x 2 Uint, R16G16_UINT, 36;
    Rg16Sint: 2 x 2 Sint, R16G16_SINT, 26;
    Rg16Float: 2 x 2 Float, R16G16_SFLOAT, 7;
    Rgba16Unorm: 4 x 2 Unorm, R16G16B16A16_UNORM, 10;
    Rgba16Snorm: 4 x 2 Snorm, R16G16B16A16_SNORM, 16;
    Rgba16Uint: 4 x 2 Uint, R16G16B16A16_UINT, 31;
    Rgba16Sint: 4 x 2 Sint, R16G16B16A16_SINT, 22;
    Rgba16Float: 4 x 2 Float, R16G16B16A16_SFLOAT, 2;
    R32Uint: 1 x 4 Uint, R32_UINT, 33;
    R32Sint: 1 x 4 Sint, R32_SINT, 24;
    R32Float: 1 x 4 Float, R32_SFLOAT, 3;
    Rg32Uint: 2 x 4 Uint, R32G32_UINT, 35;
    Rg32Sint: 2 x 4 Sint, R32G32_SINT, 25;
    Rg32Float: 2 x 4 Float, R32G32_SFLOAT, 6;
    Rgba32Uint: 4 x 4 Uint, R32G32B32A32_UINT, 30;
    Rgba32Sint: 4 x 4 Sint, R32G32B32A32_SINT, 21;
    Rgba32Float: 4 x 4 Float, R32G32B32A32_SFLOAT, 1;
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
        Self::ALL.iter().copied().find(|format| code != 0 && format.row().4 == code)
    }

    pub(crate) fn number(self) -> Number {
        match self.encoding() {
            Encoding::Uint => Number::Uint,
            Encoding::Sint => Number::Int,
            _ => Number::Float,
        }
    }

    /// Host data comes as channels or as whole texels; any other size is likely a mistake.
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
    /// A texture can have it, and kernels can sample that texture.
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
/// [`Error::InvalidArgument`] if the length is no multiple of three.
pub fn rgb_to_rgba<T: Copy>(channels: &[T], alpha: T) -> Result<Vec<[T; 4]>> {
    match channels.as_chunks::<3>() {
        (pixels, []) => Ok(pixels.iter().map(|&[r, g, b]| [r, g, b, alpha]).collect()),
        _ => Err(Error::invalid_argument(format!(
            "{} channels are no whole number of three-channel pixels",
            channels.len()
        ))),
    }
}
