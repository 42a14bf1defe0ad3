//! Compiles every shipped kernel with RADV, the Mesa driver for AMD's GPUs.
//!
//! With `RADV_FORCE_FAMILY` set, RADV needs no card. It then builds pipelines with its real
//! compiler, but cannot run them or create a timeline semaphore, so the library cannot open it.

use ash::khr::pipeline_executable_properties as statistics;
use ash::vk;
use vkarena::__private::Shader;

use crate::pipeline::Pipeline;

/// What is printed for each kernel, by RADV's names.
const COLUMNS: [&str; 6] =
    ["SGPRs", "VGPRs", "Spilled SGPRs", "Spilled VGPRs", "Scratch size", "LDS size"];

fn shipped_shaders() -> Vec<&'static Shader> {
    vkarena::testing::shipped_shaders().collect()
}

/// The sort's group size has no useful default, so it gets the tiles of a long sort on AMD.
fn constants(shader: &Shader) -> &'static [(u32, u32)] {
    const LOCAL_SIZE_X: u32 = 2;
    const ITEMS: u32 = 3;
    if shader.name == "RadixScatter" { &[(LOCAL_SIZE_X, 256), (ITEMS, 32)] } else { &[] }
}

/// Opens the first device with all of its features of Vulkan 1.2, robust buffer access among them.
unsafe fn open(instance: &ash::Instance) -> ash::Device {
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut robust = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
    let mut info = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
    let mut features = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut v11)
        .push_next(&mut v12)
        .push_next(&mut robust)
        .push_next(&mut info);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let extensions = [statistics::NAME.as_ptr(), ash::ext::robustness2::NAME.as_ptr()];
    unsafe {
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        instance.get_physical_device_properties2(physical, &mut properties);
        println!("{:?}", properties.properties.device_name_as_c_str().unwrap());
        assert_eq!(driver.driver_id, vk::DriverId::MESA_RADV, "run `scripts/test --radv`");
        instance.get_physical_device_features2(physical, &mut features);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        instance.create_device(physical, &info, None).unwrap()
    }
}

/// The value of each column.
unsafe fn measure(queries: &statistics::Device, pipeline: &Pipeline<'_>) -> [u64; COLUMNS.len()] {
    let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.raw);
    let all = unsafe { queries.get_pipeline_executable_statistics(&info) }.unwrap();
    COLUMNS.map(|column| {
        let found = all.iter().find(|it| it.name_as_c_str().unwrap().to_str() == Ok(column));
        let found = found.unwrap_or_else(|| panic!("RADV reports no {column:?}"));
        assert_eq!(found.format, vk::PipelineExecutableStatisticFormatKHR::UINT64);
        unsafe { found.value.u64 }
    })
}

#[test]
#[ignore = "needs RADV: run `scripts/test --radv`"]
fn every_shipped_kernel_compiles_for_amd() {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    let shaders = shipped_shaders();
    assert!(!shaders.is_empty());
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let instance = entry.create_instance(&info, None).unwrap();
        let device = open(&instance);
        let queries = statistics::Device::new(&instance, &device);
        println!("{:24}{}", "kernel", COLUMNS.map(|name| format!("{name:>15}")).concat());
        for shader in shaders {
            let flags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
            let values =
                measure(&queries, &Pipeline::new(&device, shader, constants(shader), flags));
            println!("{:24}{}", shader.name, values.map(|value| format!("{value:15}")).concat());
            assert!(values[1] > 0, "every kernel uses registers");
        }
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
}
