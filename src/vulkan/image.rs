//! Images with their views, and the samplers that they share. An image stays in the `GENERAL`
//! layout for life.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use ash::vk;
use vk::ImageUsageFlags as Usage;

use super::{Device, Owned};
use crate::types::error::{Error, Result};
use crate::types::shader::Shape;
use crate::types::stats::Bytes;
use crate::types::texture_desc::{Address, Coordinates, Filter, Layout, Sampling, TextureDesc};

impl Device {
    /// Checks that this device can make and sample such a texture.
    pub fn check_texture(&self, desc: &TextureDesc) -> Result<()> {
        desc.check()?;
        let (format, limits, name) = (desc.format(), self.limits(), &self.abilities.info.name);
        let support = self.supports(format);
        if !support.texture {
            return Err(Error::unsupported(format!(
                "{name} has no textures of {format:?}; `Context::supports` tells which it has"
            )));
        }
        if desc.filter() == Filter::Linear && !support.linear_filter {
            return Err(Error::unsupported(format!(
                "{name} cannot filter {format:?} linearly: use Filter::Nearest, or another format"
            )));
        }
        let longest =
            [limits.texture_1d, limits.texture_2d, limits.texture_3d][desc.dimensions() - 1];
        let most_layers = limits.texture_layers;
        if desc.size().iter().any(|&side| side > longest as usize)
            || desc.layers() > most_layers as usize
        {
            return Err(Error::too_large(format!(
                "a {} of size {:?} with {} layers is past the limits of {name}: {longest} texels \
                 a side, and {most_layers} layers",
                desc.layout.shape().name(),
                desc.size(),
                desc.layers(),
            )));
        }
        if desc.bytes() > self.abilities.allocation_bytes {
            return Err(self.texture_too_large(desc.bytes(), self.abilities.allocation_bytes));
        }
        Ok(())
    }

    /// Asks the driver whether it supports this layout. The texture must have passed
    /// `check_texture`.
    pub fn check_layout(&self, layout: &Layout) -> Result<u64> {
        let info = self.image_info(layout);
        let ask = |_: &ash::Device| {
            // SAFETY: the call takes any combination, and answers whether it is supported.
            let answer = unsafe {
                self.instance.raw.get_physical_device_image_format_properties(
                    self.physical,
                    info.format,
                    info.image_type,
                    info.tiling,
                    info.usage,
                    info.flags,
                )
            };
            match answer {
                Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED) => Ok(None),
                other => other.map(Some),
            }
        };
        let fits = |most: &vk::ImageFormatProperties| {
            let (want, can) = (info.extent, most.max_extent);
            want.width <= can.width
                && want.height <= can.height
                && want.depth <= can.depth
                && info.mip_levels <= most.max_mip_levels
                && info.array_layers <= most.max_array_layers
        };
        match self.call("a format's limits", ask)?.filter(fits) {
            Some(most) => Ok(most.max_resource_size.min(self.abilities.allocation_bytes)),
            None => Err(Error::unsupported(format!(
                "{} has no {} of {:?} with size {:?} and {} levels",
                self.abilities.info.name,
                layout.shape().name(),
                layout.format,
                layout.size,
                layout.levels,
            ))),
        }
    }

    fn texture_too_large(&self, bytes: u64, most: u64) -> Error {
        Error::too_large(format!(
            "a texture of {} is past the {} that {} allows for one: split it",
            Bytes(bytes),
            Bytes(most),
            self.abilities.info.name
        ))
    }

    fn image_info(&self, layout: &Layout) -> vk::ImageCreateInfo<'static> {
        let [width, height, depth] = layout.size.map(|side| side as u32);
        let storage =
            if self.supports(layout.format).storage { Usage::STORAGE } else { Usage::empty() };
        vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::from_raw(i32::from(layout.dimensions) - 1))
            .format(layout.format.vulkan())
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(layout.levels as u32)
            .array_layers(layout.layers.unwrap_or(1) as u32)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | storage)
    }
}

/// An image, the views of it that kernels have used, and references to the samplers they use.
pub struct Image {
    views: Vec<(Range<u64>, Owned<vk::ImageView>)>,
    samplers: Vec<(Sampling, Arc<Sampler>)>,
    pub owned: Owned<vk::Image>,
    pub layout: Layout,
}

impl Image {
    /// An image with no memory yet, for a texture that `check_texture` passed.
    pub fn new(device: &Arc<Device>, layout: Layout) -> Result<(Self, vk::MemoryRequirements)> {
        let most = device.check_layout(&layout)?;
        let info = device.image_info(&layout);
        // SAFETY: `check_layout` has just checked it against the device's limits.
        let owned = device.create("an image", |raw| unsafe { raw.create_image(&info, None) })?;
        let needs = device.call("an image", |raw| {
            // SAFETY: the image was just made.
            Ok(unsafe { raw.get_image_memory_requirements(owned.raw()) })
        })?;
        if needs.size > most {
            return Err(device.texture_too_large(needs.size, most));
        }
        Ok((Self { views: Vec::new(), samplers: Vec::new(), owned, layout }, needs))
    }

    /// # Safety
    /// The image must have no memory bound yet. The memory at `offset` must meet its requirements,
    /// and must outlive it.
    pub unsafe fn bind(&mut self, memory: vk::DeviceMemory, offset: u64) -> Result<()> {
        // SAFETY: the caller's promise.
        self.owned.device().call("an image", |raw| unsafe {
            raw.bind_image_memory(self.owned.raw(), memory, offset)
        })
    }

    pub(super) fn levels(levels: &Range<u64>) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .base_mip_level(levels.start as u32)
            .level_count((levels.end - levels.start) as u32)
            .layer_count(vk::REMAINING_ARRAY_LAYERS)
    }

    /// A view of some levels, which lives as long as the image.
    ///
    /// # Safety
    /// The image must have memory bound, and must have those levels.
    pub unsafe fn view(&mut self, levels: Range<u64>) -> Result<vk::ImageView> {
        if let Some((_, view)) = self.views.iter().find(|(its, _)| *its == levels) {
            return Ok(view.raw());
        }
        let info = vk::ImageViewCreateInfo::default()
            .image(self.owned.raw())
            .format(self.layout.format.vulkan())
            .subresource_range(
                Self::levels(&levels).layer_count(self.layout.layers.unwrap_or(1) as u32),
            )
            .view_type(match self.layout.shape() {
                Shape::D1 => vk::ImageViewType::TYPE_1D,
                Shape::D1Array => vk::ImageViewType::TYPE_1D_ARRAY,
                Shape::D2 => vk::ImageViewType::TYPE_2D,
                Shape::D2Array => vk::ImageViewType::TYPE_2D_ARRAY,
                Shape::D3 => vk::ImageViewType::TYPE_3D,
            });
        // SAFETY: the caller's promise; the type and the format are the image's own.
        let view = self
            .owned
            .device()
            .create("an image view", |raw| unsafe { raw.create_image_view(&info, None) })?;
        Ok(self.views.push_mut((levels, view)).1.raw())
    }

    /// A sampler that lives at least as long as the image.
    pub fn sampler(&mut self, sampling: Sampling, shared: &mut Samplers) -> Result<vk::Sampler> {
        if let Some((_, sampler)) = self.samplers.iter().find(|(its, _)| *its == sampling) {
            return Ok(sampler.raw());
        }
        let sampler = shared.get(self.owned.device(), sampling)?;
        Ok(self.samplers.push_mut((sampling, sampler)).1.raw())
    }
}

pub type Sampler = Owned<vk::Sampler>;

/// One shared sampler for each sampler configuration, since some devices allow only 4,000 samplers.
#[derive(Default)]
pub struct Samplers(HashMap<Sampling, Weak<Sampler>>);

impl Samplers {
    fn get(&mut self, device: &Arc<Device>, sampling: Sampling) -> Result<Arc<Sampler>> {
        if let Some(sampler) = self.0.get(&sampling).and_then(Weak::upgrade) {
            return Ok(sampler);
        }
        let texel = sampling.coordinates == Coordinates::Texel;
        let linear = sampling.filter == Filter::Linear;
        let filter = if linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let address = match sampling.address {
            Address::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            Address::Repeat => vk::SamplerAddressMode::REPEAT,
            Address::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            Address::Border => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        };
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .mipmap_mode(match linear && !texel {
                true => vk::SamplerMipmapMode::LINEAR,
                false => vk::SamplerMipmapMode::NEAREST,
            })
            .address_mode_u(address)
            .address_mode_v(address)
            .address_mode_w(address)
            .max_lod(if texel { 0.0 } else { vk::LOD_CLAMP_NONE })
            .unnormalized_coordinates(texel)
            .border_color(match sampling.integer {
                true => vk::BorderColor::INT_TRANSPARENT_BLACK,
                false => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
            });
        // SAFETY: `TextureDesc::check` keeps texel coordinates to the address modes they allow.
        let sampler =
            Arc::new(device.create("a sampler", |raw| unsafe { raw.create_sampler(&info, None) })?);
        self.0.insert(sampling, Arc::downgrade(&sampler));
        Ok(sampler)
    }
}
