//! Lists the devices, picks one and opens it.

use std::fmt::Write;
use std::sync::Arc;

use ash::vk;

use super::device::failure;
use super::loader::INSTALL;
use super::{Abilities, Device, Families, FeatureSet, Instance, Queue, nvidia, process};
use crate::types::error::{Error, Result};
use crate::types::info::DeviceInfo;
use crate::types::log::{Level, log};
use crate::types::settings::{Choice, Settings};
use crate::types::sync_point::MOST_QUEUES;

struct Candidate {
    physical: vk::PhysicalDevice,
    set: FeatureSet,
    abilities: Abilities,
    /// The queues to open, or why it cannot be used.
    families: Result<Families, &'static str>,
}

/// Every device, usable or not, in the loader's order.
pub fn devices(settings: &Settings) -> Result<Vec<DeviceInfo>> {
    let instance = Instance::new(settings)?;
    let found = candidates(&instance, settings)?;
    Ok(found.into_iter().map(|candidate| candidate.abilities.info).collect())
}

pub fn open(settings: &Settings) -> Result<(Arc<Device>, Vec<Queue>)> {
    let instance = Instance::new(settings)?;
    let (Candidate { physical, mut set, abilities, .. }, families) =
        pick(candidates(&instance, settings)?, &settings.choice)?;
    let priorities = [1.0; MOST_QUEUES];
    let queues = families.to_open().map(|family| {
        vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family.index)
            .queue_priorities(&priorities[..family.count as usize])
    });
    let queues: Vec<_> = queues.collect();
    let extensions: Vec<_> = set.extensions.iter().map(|name| name.as_ptr()).collect();
    let raw = process::exclusively(|| {
        let raw = set.chained(|features| {
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(features);
            // SAFETY: the device offered each feature, extension and queue that is asked for.
            unsafe { instance.raw.create_device(physical, &info, None) }
        });
        let raw = raw.map_err(failure("a device"))?;
        process::watch_exit();
        Ok(raw)
    })?;
    log(
        Level::Info,
        "vkarena",
        format_args!("opened {} ({})", abilities.info.name, abilities.info.driver),
    );
    // SAFETY: the device was just created with these features, and nothing else uses it or its
    // queue.
    process::exclusively(|| unsafe {
        let device = Device::new(instance, physical, raw, families, abilities, settings, true);
        Queue::take_all(&device, families.queues()).map(|queues| (device, queues))
    })
}

fn candidates(instance: &Instance, settings: &Settings) -> Result<Vec<Candidate>> {
    let raw = &instance.raw;
    let describe = |physical| {
        // SAFETY: the instance has just listed this device.
        let (properties, offered, families) = unsafe {
            (
                raw.get_physical_device_properties(physical),
                raw.enumerate_device_extension_properties(physical),
                raw.get_physical_device_queue_family_properties(physical),
            )
        };
        if properties.vendor_id == nvidia::VENDOR_ID {
            nvidia::guard_forked_exits();
        }
        let mut offered = offered.map_err(failure("a device's extensions"))?;
        offered.retain(|extension| !instance.is_too_new(extension));
        let version = properties.api_version.min(instance.version);
        let modern = version >= vk::API_VERSION_1_2;
        let mut set = match modern {
            // SAFETY: as above.
            true => unsafe {
                FeatureSet::wanted(raw, physical, version, &offered, &settings.quirks)
            },
            false => FeatureSet::default(),
        };
        let families = Families::choose(&families, settings.quirks.compute_queues);
        set.core.sparse_binding &= u32::from(families.is_some_and(|it| it.sparse.is_some()));
        // SAFETY: as above, and the set is what it offered.
        let abilities =
            unsafe { Abilities::new(instance.entry.as_ref(), raw, physical, &set, settings) };
        let families = if !modern {
            Err("needs Vulkan 1.2")
        } else if set.core.robust_buffer_access & set.v12.timeline_semaphore == vk::FALSE {
            Err("lacks robust buffer access or timeline semaphores")
        } else {
            families.ok_or("has no compute queue")
        };
        Ok(Candidate { physical, set, abilities, families })
    };
    process::exclusively(|| {
        // SAFETY: the instance is alive.
        let listed = match unsafe { raw.enumerate_physical_devices() } {
            // The loader returns this when none of its drivers has found hardware.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
            listed => listed.map_err(failure("the list of devices"))?,
        };
        listed.into_iter().map(describe).collect()
    })
}

fn pick(mut found: Vec<Candidate>, choice: &Choice) -> Result<(Candidate, Families)> {
    let infos = found.iter().map(|candidate| (&candidate.abilities.info, candidate.families));
    let (index, families) = best(&infos.collect::<Vec<_>>(), choice)?;
    Ok((found.swap_remove(index), families))
}

fn best<T: Copy>(found: &[(&DeviceInfo, Result<T, &str>)], choice: &Choice) -> Result<(usize, T)> {
    let chosen = |index: usize, info: &DeviceInfo| match choice {
        Choice::Best => true,
        Choice::Name(part) => info.name.to_lowercase().contains(&part.to_lowercase()),
        Choice::Index(wanted) => index == *wanted,
    };
    let usable = found.iter().enumerate().filter(|(index, (info, _))| chosen(*index, info));
    let usable =
        usable.filter_map(|(index, (info, family))| Some((info.kind, index, family.ok()?)));
    if let Some((_, index, family)) = usable.min_by_key(|&(kind, index, _)| (kind, index)) {
        return Ok((index, family));
    }
    let mut message = match choice {
        Choice::Best => "no usable Vulkan device was found".to_owned(),
        Choice::Name(part) => format!("no usable Vulkan device has {part:?} in its name"),
        Choice::Index(index) => format!("no usable Vulkan device has the index {index}"),
    };
    for (index, (info, family)) in found.iter().enumerate() {
        let flaw = family.err().map_or(String::new(), |flaw| format!(": {flaw}"));
        let (major, minor) = info.vulkan;
        _ = write!(message, "\n  {index}: {} (Vulkan {major}.{minor}){flaw}", info.name);
    }
    message += if found.is_empty() { ". " } else { "\n" };
    Err(Error::NoDevice { message: message + INSTALL })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::info::DeviceKind::{self, *};

    fn info(name: &str, kind: DeviceKind) -> DeviceInfo {
        let (limits, features, cooperative_matrices) = Default::default();
        let (name, driver) = (name.into(), String::new());
        DeviceInfo {
            name,
            kind,
            driver,
            vulkan: (1, 1),
            memory_bytes: 0,
            limits,
            features,
            cooperative_matrices,
        }
    }

    #[test]
    fn the_best_usable_device_wins_unless_another_is_named() {
        let infos = [
            ("Soft", Software),
            ("Chip", Integrated),
            ("Old Card", Discrete),
            ("New Card", Discrete),
        ];
        let infos = infos.map(|(name, kind)| info(name, kind));
        let families = [Ok(0), Ok(0), Err("needs Vulkan 1.2"), Ok(2)];
        let found: Vec<_> = infos.iter().zip(families).collect();
        assert_eq!(best(&found, &Choice::Best).unwrap(), (3, 2));
        assert_eq!(best(&found[..3], &Choice::Best).unwrap(), (1, 0));
        assert_eq!(best(&found, &Choice::Name("sOFT".into())).unwrap(), (0, 0));
        let refusal = best(&found, &Choice::Index(2)).unwrap_err().to_string();
        assert!(refusal.contains("2: Old Card (Vulkan 1.1): needs Vulkan 1.2"), "{refusal}");
    }
}
