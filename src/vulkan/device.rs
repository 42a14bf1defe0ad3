//! The open device: the one way to call the driver, and the owner of any object made on it.

use std::ffi::CStr;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use ash::{ext, khr, vk};

use super::{Abilities, Families, Instance, process};
use crate::types::error::{Error, Result};
use crate::types::format::{Format, FormatSupport};
use crate::types::info::Limits;
use crate::types::settings::{Quirks, Settings};

pub struct Device {
    pub raw: ash::Device,
    pub physical: vk::PhysicalDevice,
    pub families: Families,
    pub abilities: Abilities,
    pub quirks: Quirks,
    pub(super) push: Option<khr::push_descriptor::Device>,
    pub(super) barrier2: Option<vk::PFN_vkCmdPipelineBarrier2>,
    /// Present if objects and dispatches get names.
    pub(super) names: Option<ext::debug_utils::Device>,
    formats: Vec<FormatSupport>,
    /// Why no call can succeed any more.
    lost: OnceLock<String>,
    owned: bool,
    pub instance: Instance,
}

impl Device {
    /// # Safety
    /// `raw` was made on `physical` of `instance`, with the queues of `families` and all that
    /// `abilities` lists. If it is `owned`, nothing else destroys it; if not, it outlives this.
    pub unsafe fn new(
        instance: Instance,
        physical: vk::PhysicalDevice,
        raw: ash::Device,
        families: Families,
        abilities: Abilities,
        settings: &Settings,
        owned: bool,
    ) -> Arc<Self> {
        let barrier2 = abilities.sync2.then(|| match abilities.version >= vk::API_VERSION_1_3 {
            true => raw.fp_v1_3().cmd_pipeline_barrier2,
            false => {
                khr::synchronization2::Device::new(&instance.raw, &raw)
                    .fp()
                    .cmd_pipeline_barrier2_khr
            }
        });
        let push = (abilities.push_descriptors > 0)
            .then(|| khr::push_descriptor::Device::new(&instance.raw, &raw));
        let ask = |format: &Format| {
            // SAFETY: the caller's promise.
            let raw = unsafe {
                instance.raw.get_physical_device_format_properties(physical, format.vulkan())
            };
            support(raw)
        };
        let formats =
            process::gate(|| Ok(Format::ALL.iter().map(ask).collect())).unwrap_or_default();
        let tool_is_attached = || {
            let mut tools = 0;
            if abilities.version >= vk::API_VERSION_1_3 {
                let count = instance.raw.fp_v1_3().get_physical_device_tool_properties;
                _ = process::gate(|| {
                    // SAFETY: the caller's promise; with a null list, the call only counts.
                    Ok(unsafe { count(physical, &mut tools, std::ptr::null_mut()) })
                });
            }
            tools > 0 || settings.validation
        };
        let named =
            instance.has_debug_utils && settings.debug_names.unwrap_or_else(tool_is_attached);
        if named {
            process::use_debug_tools();
        }
        let names = named.then(|| ext::debug_utils::Device::new(&instance.raw, &raw));
        let (quirks, lost) = (settings.quirks, OnceLock::new());
        Arc::new(Self {
            raw,
            physical,
            families,
            abilities,
            quirks,
            push,
            barrier2,
            names,
            formats,
            lost,
            owned,
            instance,
        })
    }

    #[inline]
    pub fn limits(&self) -> &Limits {
        &self.abilities.info.limits
    }

    #[inline]
    pub fn has_debug_names(&self) -> bool {
        self.names.is_some()
    }

    pub fn supports(&self, format: Format) -> FormatSupport {
        self.formats.get(format as usize).copied().unwrap_or_default()
    }

    /// Fails if the device is lost, or validation has found something.
    #[inline]
    pub fn check(&self) -> Result<()> {
        match self.lost.get() {
            Some(message) => Err(Error::DeviceLost { message: message.clone() }),
            None => self.instance.validation_errors.check(),
        }
    }

    #[inline]
    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    /// Gives up on the device for good.
    #[cold]
    pub fn lose(&self, what: &str, code: vk::Result) -> Error {
        let message = self.lost.get_or_init(|| {
            format!(
                "the device is lost: the driver gave {code:?} for {what}. A kernel may have run \
                 too long, or the driver was reset. Drop this context and open a new one."
            )
        });
        Error::DeviceLost { message: message.clone() }
    }

    /// Calls the driver. `what` names the thing that is made or done, for an error.
    #[inline]
    pub fn call<T>(
        &self,
        what: &'static str,
        call: impl FnOnce(&ash::Device) -> Result<T, vk::Result>,
    ) -> Result<T> {
        process::gate(|| {
            call(&self.raw).map_err(|code| match code {
                vk::Result::ERROR_DEVICE_LOST => self.lose(what, code),
                _ => failure(what)(code),
            })
        })
    }

    /// Makes an object, and its owner.
    pub fn create<H: Destroy>(
        self: &Arc<Self>,
        what: &'static str,
        create: impl FnOnce(&ash::Device) -> Result<H, vk::Result>,
    ) -> Result<Owned<H>> {
        Ok(Owned { raw: self.call(what, create)?, device: self.clone() })
    }
}

fn support(raw: vk::FormatProperties) -> FormatSupport {
    use vk::FormatFeatureFlags as Can;
    let can = |flags| raw.optimal_tiling_features.contains(flags);
    let texture = can(Can::SAMPLED_IMAGE | Can::TRANSFER_SRC | Can::TRANSFER_DST);
    FormatSupport {
        texture,
        linear_filter: texture && can(Can::SAMPLED_IMAGE_FILTER_LINEAR),
        storage: texture && can(Can::STORAGE_IMAGE),
        texels: raw.buffer_features.contains(Can::UNIFORM_TEXEL_BUFFER),
    }
}

/// Turns the driver's code into the error for `what`.
pub fn failure(what: &'static str) -> impl FnOnce(vk::Result) -> Error {
    move |code| match code {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
            Error::exhausted(0, format!("the driver ran out of host memory for {what}"))
        }
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_TOO_MANY_OBJECTS => {
            Error::exhausted(0, format!("the driver ran out of device memory for {what}"))
        }
        vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost {
            message: format!("the device is lost: the driver gave {code:?} for {what}"),
        },
        _ => Error::other(format!("the Vulkan driver gave {code:?} for {what}")),
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if self.owned {
            _ = process::exclusively(|| {
                // SAFETY: each object holds its device, so none is left, and each queue's owner
                // waited for it.
                unsafe { self.raw.destroy_device(None) };
                Ok(())
            });
        }
    }
}

/// Runs `with` on `text` as a C string, cut short if need be, with no heap allocation.
pub(super) fn with_c_str<T>(text: std::fmt::Arguments<'_>, with: impl FnOnce(&CStr) -> T) -> T {
    let mut bytes = [0; 192];
    _ = (&mut bytes[..191]).write_fmt(text);
    let whole = std::str::from_utf8(&bytes).map_or_else(|cut| cut.valid_up_to(), |_| 191);
    bytes[whole] = 0;
    with(CStr::from_bytes_until_nul(&bytes).unwrap_or_default())
}

/// A handle that the device can destroy.
pub trait Destroy: vk::Handle + Copy {
    /// # Safety
    /// `device` made it, and nothing uses it any more.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! destroyed_by {
    ($($handle:ident: $destroy:ident,)*) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

destroyed_by! {
    Buffer: destroy_buffer,
    BufferView: destroy_buffer_view,
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_descriptor_set_layout,
    DeviceMemory: free_memory,
    Fence: destroy_fence,
    Image: destroy_image,
    ImageView: destroy_image_view,
    Pipeline: destroy_pipeline,
    PipelineCache: destroy_pipeline_cache,
    PipelineLayout: destroy_pipeline_layout,
    QueryPool: destroy_query_pool,
    Sampler: destroy_sampler,
    Semaphore: destroy_semaphore,
    ShaderModule: destroy_shader_module,
}

/// The one owner of a raw object.
pub struct Owned<H: Destroy> {
    raw: H,
    device: Arc<Device>,
}

impl<H: Destroy> Owned<H> {
    #[inline]
    pub fn raw(&self) -> H {
        self.raw
    }

    #[inline]
    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// Names it for debuggers and the validation layer, if one is attached.
    #[inline]
    pub fn name(&mut self, name: std::fmt::Arguments<'_>) {
        let Some(names) = &self.device.names else { return };
        with_c_str(name, |name| {
            let info = vk::DebugUtilsObjectNameInfoEXT::default()
                .object_handle(self.raw)
                .object_name(name);
            // SAFETY: `&mut self` keeps other threads off the object. A missing name is no error.
            _ = self
                .device
                .call("a debug name", |_| unsafe { names.set_debug_utils_object_name(&info) });
        });
    }
}

impl<H: Destroy> Drop for Owned<H> {
    fn drop(&mut self) {
        _ = process::gate(|| {
            // SAFETY: this is its one owner, which is kept until the device is done with it.
            unsafe { self.raw.destroy(&self.device.raw) };
            Ok(())
        });
    }
}
