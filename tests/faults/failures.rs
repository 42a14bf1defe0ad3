//! Particular failures of the driver, and how the library handles each.

use ash::vk;
use vkarena::{Context, Error, Result};

use crate::scenes::SCENES;
use crate::shaders::core::Count;
use crate::support::shim::{self, Fault, census};
use crate::{assert_closed, assert_fails, open};

const FULL: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;

fn count_in_a_graph(gpu: &Context) -> Result<u32> {
    let mut x = gpu.upload(&[1])?;
    gpu.record(|frame| frame.run(1, Count { x: &mut x, step: 1 }))?.replay(1)?;
    x.item()
}

/// Pipelines and command buffers need device memory too, so the pool must give up its idle blocks.
#[test]
fn idle_memory_makes_way_for_the_drivers_own_needs_and_live_memory_is_named() {
    let gpu = open(false);
    for call in
        ["vkAllocateMemory", "vkCreateComputePipelines", "vkEndCommandBuffer", "vkQueueSubmit"]
    {
        let (large, line) = (gpu.alloc::<u8>(32 << 20).unwrap(), line!());
        shim::inject(Fault::Above { bytes: 16 << 20, call, code: FULL });
        let refusal = count_in_a_graph(&gpu);
        assert!(
            matches!(&refusal, Err(Error::OutOfMemory { holders, .. }) if !holders.is_empty()),
            "{call}: {refusal:?}"
        );
        assert_fails!(refusal, OutOfMemory, format!("32.0 MiB    1 buffer    {}:{line}", file!()));
        drop(large);
        assert_eq!(count_in_a_graph(&gpu).unwrap_or_else(|error| panic!("{call}: {error}")), 4);
        gpu.trim().unwrap();
    }
    shim::heal();
    gpu.shutdown().unwrap();
    assert_closed();
}

#[test]
fn a_submit_that_fails_for_any_other_reason_is_sticky_and_drops_still_free() {
    let gpu = open(false);
    let mut x = gpu.zeros::<u32>(1 << 20).unwrap();
    let download = x.download().unwrap();
    gpu.frame().fill(&mut x, 1).unwrap();
    let code = vk::Result::ERROR_UNKNOWN;
    shim::inject(Fault::Call { call: "vkQueueSubmit", code });
    assert_fails!(gpu.flush(), DeviceLost, "ERROR_UNKNOWN", "a submit");
    shim::heal();
    assert_fails!(gpu.wait(), DeviceLost, "ERROR_UNKNOWN");
    assert_fails!(x.map(|_| ()), DeviceLost);
    assert_fails!(download.wait(), DeviceLost);
    drop(x);
    assert_eq!(census().bytes, 0);
    assert_fails!(gpu.shutdown(), DeviceLost);
    assert_closed();
}

#[test]
fn a_pipeline_that_the_driver_cannot_build_fails_that_run_alone() {
    let gpu = open(false);
    let code = vk::Result::ERROR_UNKNOWN;
    shim::inject(Fault::Call { call: "vkCreateComputePipelines", code });
    assert_fails!(count_in_a_graph(&gpu), Unsupported, "ERROR_UNKNOWN", "kernel Count");
    shim::heal();
    assert_eq!(count_in_a_graph(&gpu).unwrap(), 4);
    gpu.shutdown().unwrap();
    assert_closed();
}

#[test]
fn every_feature_works_through_a_loader_of_vulkan_1_2() {
    shim::simulate(shim::Device { old_loader: true, ..Default::default() });
    let gpu = open(false);
    for (name, scene) in SCENES {
        scene(&gpu).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
    gpu.shutdown().unwrap();
    assert_closed();
}
