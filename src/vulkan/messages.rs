//! Receives messages from layers and drivers. Validation errors are kept, and the rest is logged.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ash::vk;
use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type};

use crate::types::error::{Error, Result};
use crate::types::log::{Level, log};

/// Warnings of newer layers about what the library does not do.
const HARMLESS_WARNINGS: &[&str] = &[
    // To support shader printing, the layer changes limits and features.
    "WARNING-Setting-Limit-Adjusted",
    "VALIDATION-SETTINGS",
    // With NVIDIA's driver, the device is asked for a function of the instance while it is opened.
    "WARNING-vkGetDeviceProcAddr-device",
];

/// The first validation error. Later ones usually follow from it, so they are only logged.
#[derive(Debug, Default)]
pub struct ValidationErrors {
    first: OnceLock<String>,
    /// The layer's reports of a copy that overlaps itself can no longer be trusted.
    pub(super) ignores_overlaps: AtomicBool,
}

impl ValidationErrors {
    #[inline]
    pub fn check(&self) -> Result<()> {
        match self.first.get() {
            None => Ok(()),
            Some(message) => Err(Error::Validation { message: message.clone() }),
        }
    }

    /// The messenger that this makes must be destroyed before `self` is.
    pub fn messenger(&self, printf: bool) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
        let chatter = if printf { Severity::INFO } else { Severity::empty() };
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::ERROR | Severity::WARNING | chatter)
            .message_type(Type::GENERAL | Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(hear))
            .user_data(std::ptr::from_ref(self).cast_mut().cast())
    }
}

unsafe extern "system" fn hear(
    severity: Severity,
    kind: Type,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    validation_errors: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid data with C strings in it, and the pointer that `messenger`
    // gave it, whose target outlives the messenger.
    let (id, text, validation_errors) = unsafe {
        let data = &*data;
        (
            data.message_id_name_as_c_str(),
            data.message_as_c_str(),
            &*validation_errors.cast::<ValidationErrors>(),
        )
    };
    let [id, text] = [id, text].map(|text| text.unwrap_or_default().to_string_lossy());
    let is_harmless = severity == Severity::WARNING && HARMLESS_WARNINGS.contains(&&*id);
    if id.contains("DEBUG-PRINTF") {
        print(&text);
    } else if kind == Type::PERFORMANCE && id.ends_with("InvalidImageLayout") {
        // Images stay in the `GENERAL` layout by design, and older layers warn about that at each
        // copy.
    } else if id == "VUID-vkCmdCopyBuffer-pRegions-00117"
        && validation_errors.ignores_overlaps.load(Relaxed)
    {
        log(Level::Debug, "vkarena::vulkan", format_args!("{text}"));
    } else if kind == Type::GENERAL || severity == Severity::INFO || is_harmless {
        // These are mostly the loader's remarks about the machine's other drivers.
        log(Level::Debug, "vkarena::vulkan", format_args!("{text}"));
    } else {
        log(Level::Error, "vkarena::validation", format_args!("{text}"));
        validation_errors
            .first
            .get_or_init(|| format!("the validation layer reports {id}: {text}"));
    }
    vk::FALSE
}

/// A line from `debugPrintfEXT`, without the layer's preamble.
fn print(text: &str) {
    let after_id = text.split_once("MessageID = ").and_then(|(_, rest)| rest.split_once("| "));
    let text = after_id.map_or(text, |(_, rest)| rest);
    let text = text.split_once("DebugPrintf:\n").map_or(text, |(_, rest)| rest).trim_end();
    crate::types::log::show("vkarena::printf", text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_is_kept_unless_it_is_about_the_layer_or_the_driver() {
        for (id, is_kept) in [
            (c"WARNING-Setting-Limit-Adjusted", false),
            (c"WARNING-vkGetDeviceProcAddr-device", false),
            (c"WARNING-of-another-kind", true),
        ] {
            let mut errors = ValidationErrors::default();
            let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message_id_name(id);
            // SAFETY: both pointers are valid for the call.
            unsafe { hear(Severity::WARNING, Type::VALIDATION, &data, (&raw mut errors).cast()) };
            assert_eq!(errors.check().is_err(), is_kept, "{id:?}");
        }
    }
}
