//! Owns the Vulkan instance, and sets up the validation layer.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{ext, khr, vk};

use super::device::failure;
use super::loader::{INSTALL, load};
use super::messages::ValidationErrors;
use super::{nvidia, process};
use crate::types::error::{Error, Result};
use crate::types::settings::Settings;

const VALIDATION: &CStr = c"VK_LAYER_KHRONOS_validation";

pub struct Instance {
    pub raw: ash::Instance,
    /// The loader, unless other code made the instance.
    pub entry: Option<ash::Entry>,
    /// The newest version that may be used.
    pub version: u32,
    pub has_debug_utils: bool,
    /// The Vulkan version that the validation layer was written for, if the layer is on.
    layer_version: Option<u32>,
    pub validation_errors: Arc<ValidationErrors>,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    owned: bool,
}

impl Instance {
    pub fn new(settings: &Settings) -> Result<Self> {
        let entry = load(settings)?;
        process::watch_fork();
        if settings.validation || settings.printf {
            process::use_debug_tools();
        }
        let mut instance = process::exclusively(|| Self::create(&entry, settings))?;
        if settings.validation || settings.printf {
            let utils = ext::debug_utils::Instance::new(&entry, &instance.raw);
            let info = instance.validation_errors.messenger(settings.printf);
            // SAFETY: the layer provides the extension, and `drop` destroys the messenger before
            // the validation errors that it points to are freed.
            let create = || unsafe { utils.create_debug_utils_messenger(&info, None) };
            let messenger = process::gate(|| create().map_err(failure("a debug messenger")))?;
            instance.messenger = Some((utils, messenger));
        }
        Ok(instance)
    }

    /// Wraps an instance that the user owns. The user keeps it alive and destroys it.
    #[cfg(feature = "interop")]
    pub fn borrowed(raw: ash::Instance, version: u32) -> Self {
        let validation_errors = Arc::default();
        Self {
            raw,
            entry: None,
            version,
            has_debug_utils: false,
            layer_version: None,
            validation_errors,
            messenger: None,
            owned: false,
        }
    }

    /// Whether a device extension is newer than the validation layer. The layer would report its
    /// structures as errors, so it must not be used.
    pub fn is_too_new(&self, extension: &vk::ExtensionProperties) -> bool {
        extension.extension_name_as_c_str() == Ok(khr::cooperative_matrix::NAME)
            && self.layer_version.is_some_and(|it| it < vk::make_api_version(0, 1, 3, 255))
    }

    /// Layers from before September 2023 take copies from a sparse buffer for copies that overlap
    /// themselves. So once there is such a buffer, those reports are only logged.
    pub(super) fn expect_sparse_buffers(&self) {
        if self.layer_version.is_some_and(|it| it < vk::make_api_version(0, 1, 3, 265)) {
            self.validation_errors
                .ignores_overlaps
                .store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }

    fn create(entry: &ash::Entry, settings: &Settings) -> Result<Self> {
        let listing = || failure("the list of Vulkan extensions");
        // SAFETY: these calls take no handle.
        let (version, offered) = unsafe {
            let version = entry.try_enumerate_instance_version().map_err(listing())?;
            (version, entry.enumerate_instance_extension_properties(None).map_err(listing())?)
        };
        let Some(version) = version.filter(|&version| version >= vk::API_VERSION_1_2) else {
            let message = format!("the Vulkan loader is older than 1.2. {INSTALL}");
            return Err(Error::NoDevice { message });
        };
        let has = |name: &CStr| offered.iter().any(|e| e.extension_name_as_c_str() == Ok(name));
        let layered = settings.validation || settings.printf;
        let (has_debug_utils, portable) =
            (layered || has(ext::debug_utils::NAME), has(khr::portability_enumeration::NAME));
        let wanted = [
            (ext::debug_utils::NAME, has_debug_utils),
            (khr::portability_enumeration::NAME, portable),
            (ext::validation_features::NAME, layered),
        ];
        let extensions: Vec<_> =
            wanted.iter().filter(|(_, on)| *on).map(|(name, _)| name.as_ptr()).collect();

        // The loader's version is a limit too: an old one lacks the functions of a newer driver.
        let version = version.min(vk::API_VERSION_1_3);
        let application =
            vk::ApplicationInfo::default().engine_name(c"vkarena").api_version(version);
        let mut info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&extensions);
        if portable {
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        let checks = [
            (vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION, settings.validation),
            (vk::ValidationFeatureEnableEXT::DEBUG_PRINTF, settings.printf),
        ];
        let checks: Vec<_> = checks.iter().filter(|(_, on)| *on).map(|&(check, _)| check).collect();
        let mut features =
            vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        // The layer's cache of valid shaders is one file, which concurrent processes corrupt.
        features = features.disabled_validation_features(&[
            vk::ValidationFeatureDisableEXT::SHADER_VALIDATION_CACHE,
        ]);
        let values = layer_values();
        let mut layer_settings = vk::LayerSettingsCreateInfoEXT::default().settings(&values);
        // With shader printing on and no messenger yet, the layer writes a banner to standard output.
        let validation_errors = Arc::<ValidationErrors>::default();
        let mut messenger = validation_errors.messenger(settings.printf);
        if settings.printf {
            info = info.push_next(&mut messenger);
        }
        let layers = [VALIDATION.as_ptr()];
        if layered {
            info = info.enabled_layer_names(&layers).push_next(&mut features);
            if layer_takes_settings(entry) {
                info = info.push_next(&mut layer_settings);
            }
        }

        // SAFETY: all that `info` points to lives through the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|code| match code {
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::unsupported(
                "validation and shader printing need the Khronos validation layer. Install the \
                 Vulkan SDK, or on Debian and Ubuntu `apt install vulkan-validationlayers`.",
            ),
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
                Error::NoDevice { message: format!("no Vulkan driver was found. {INSTALL}") }
            }
            code => failure("a Vulkan instance")(code),
        })?;
        nvidia::pin_tls_library();
        process::watch_exit();
        Ok(Self {
            raw,
            entry: Some(entry.clone()),
            version,
            has_debug_utils,
            layer_version: layered.then(|| layer_version(entry)).flatten(),
            validation_errors,
            messenger: None,
            owned: true,
        })
    }
}

/// Settings for validation layers that have `VK_EXT_layer_settings`. Older ones need none.
fn layer_values() -> [vk::LayerSettingEXT<'static>; 3] {
    use vk::LayerSettingTypeEXT as Type;
    let values: [(&CStr, Type, &'static u32); 3] = [
        // Without this, synchronization validation ignores what kernels read and write.
        (c"syncval_shader_accesses_heuristic", Type::BOOL32, &vk::TRUE),
        (c"printf_to_stdout", Type::BOOL32, &vk::FALSE),
        // The default buffer holds only about twenty lines.
        (c"printf_buffer_size", Type::UINT32, &(32 << 10)),
    ];
    values.map(|(name, kind, value)| vk::LayerSettingEXT {
        value_count: 1,
        p_values: std::ptr::from_ref(value).cast(),
        ..vk::LayerSettingEXT::default().layer_name(VALIDATION).setting_name(name).ty(kind)
    })
}

fn layer_version(entry: &ash::Entry) -> Option<u32> {
    // SAFETY: the call takes no handle.
    let layers = unsafe { entry.enumerate_instance_layer_properties() }.ok()?;
    Some(layers.iter().find(|it| it.layer_name_as_c_str() == Ok(VALIDATION))?.spec_version)
}

fn layer_takes_settings(entry: &ash::Entry) -> bool {
    // SAFETY: the call takes no handle.
    let offered = unsafe { entry.enumerate_instance_extension_properties(Some(VALIDATION)) };
    let is_it =
        |e: &vk::ExtensionProperties| e.extension_name_as_c_str() == Ok(ext::layer_settings::NAME);
    offered.is_ok_and(|offered| offered.iter().any(is_it))
}

impl Drop for Instance {
    fn drop(&mut self) {
        if !self.owned {
            return;
        }
        let destroyed = process::exclusively(|| {
            // SAFETY: a device holds its instance, so none is left.
            unsafe {
                if let Some((utils, messenger)) = &self.messenger {
                    utils.destroy_debug_utils_messenger(*messenger, None);
                }
                self.raw.destroy_instance(None);
            }
            Ok(())
        });
        if destroyed.is_err() {
            // The messenger was not destroyed, so what it points to must stay alive.
            std::mem::forget(self.validation_errors.clone());
        }
    }
}
