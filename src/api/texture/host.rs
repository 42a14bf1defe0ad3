//! The host's reads and writes of an image.

use std::panic::Location;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::Image;
use crate::api::buffer::{Download, zeroed_vec};
use crate::engine::Target;
use crate::types::area::Area;
use crate::types::cuboid::Cuboid;
use crate::types::error::{Result, refuse};
use crate::types::texture_desc::TextureDesc;

/// These methods access the first mip level. Texels are tightly packed: x varies fastest, then y,
/// then depth or layer. `T` is one channel or a whole texel.
impl Image {
    /// Replaces the first level. `texels` has been copied when this returns.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `T` or the length does not suit the
    /// image, for a recording's temporary, and for a texture that an open recording has used.
    #[track_caller]
    pub fn write<T: Pod>(&mut self, texels: &[T]) -> Result<()> {
        self.write_area(Area::all(), texels)
    }

    /// Replaces part of the first level.
    ///
    /// # Errors
    /// As [`write`](Self::write), and if the area leaves the image.
    #[track_caller]
    pub fn write_area<T: Pod>(&mut self, area: Area, texels: &[T]) -> Result<()> {
        let target = self.target::<T>(area, Some(texels.len()))?;
        // SAFETY: `target` checked the area and the length, and the image is borrowed mutably.
        unsafe { self.levels.ptr.engine().write(&target, cast_slice(texels), Location::caller()) }
    }

    /// Copies the first level to the host.
    ///
    /// # Errors
    /// As [`write`](Self::write).
    #[track_caller]
    pub fn read<T: Pod>(&self, into: &mut [T]) -> Result<()> {
        self.read_area(Area::all(), into)
    }

    /// Copies part of the first level to the host.
    ///
    /// # Errors
    /// As [`write_area`](Self::write_area).
    #[track_caller]
    pub fn read_area<T: Pod>(&self, area: Area, into: &mut [T]) -> Result<()> {
        let target = self.target::<T>(area, Some(into.len()))?;
        // SAFETY: `target` checked the area and the length.
        unsafe { self.levels.ptr.engine().read(&target, cast_slice_mut(into), Location::caller()) }
    }

    /// Copies the first level into a new `Vec`.
    ///
    /// # Errors
    /// As [`write`](Self::write).
    #[track_caller]
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let len = self.target::<T>(Area::all(), None)?.bytes as usize / size_of::<T>();
        let mut texels = zeroed_vec(len, Location::caller())?;
        self.read(&mut texels)?;
        Ok(texels)
    }

    /// Starts a read of the first level as it is at this point of the stream, and returns at once.
    ///
    /// # Errors
    /// As [`write`](Self::write).
    #[track_caller]
    pub fn download<T: Pod>(&self) -> Result<Download<T>> {
        self.download_area(Area::all())
    }

    /// As [`download`](Self::download), for part of the first level.
    ///
    /// # Errors
    /// As [`write_area`](Self::write_area).
    #[track_caller]
    pub fn download_area<T: Pod>(&self, area: Area) -> Result<Download<T>> {
        let target = self.target::<T>(area, None)?;
        // SAFETY: `target` checked the area and `T`.
        unsafe { Download::start(self.levels.ptr.engine(), &target, Location::caller()) }
    }

    fn target<T>(&self, area: Area, len: Option<usize>) -> Result<Target> {
        let area = self.desc().host_area::<T>(area, len)?;
        let (block, texel) =
            (self.levels.ptr.block_for_host()?, self.desc().format().texel_bytes() as u64);
        Ok(Target {
            block,
            start: self.levels.first as u64,
            bytes: area.texels() * texel,
            texels: Some((area, texel)),
        })
    }
}

impl TextureDesc {
    /// Checks that `len` elements of `T` fill the area.
    pub(crate) fn host_area<T>(&self, area: Area, len: Option<usize>) -> Result<Cuboid> {
        let format = self.format();
        format.check_element(size_of::<T>())?;
        let area = area.within(self)?;
        let needed = area.texels() * (format.texel_bytes() / size_of::<T>()) as u64;
        if let Some(len) = len.filter(|&len| len as u64 != needed) {
            let [width, height, depth] = area.size;
            let remedy = if len as u64 == needed / 4 * 3 {
                "; `rgb_to_rgba` gives three-channel pixels a fourth"
            } else {
                ""
            };
            refuse!(
                "{width} × {height} × {depth} texels of {format:?} are {needed} elements of `{}`, not {len}{remedy}",
                std::any::type_name::<T>()
            );
        }
        Ok(area)
    }
}
