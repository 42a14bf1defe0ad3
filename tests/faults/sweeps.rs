//! Fails the Nth fallible Vulkan call, for every N.
//!
//! Each lost device needs a new context, which is slow. So by default the sweeps skip some N, and
//! more on a real GPU. `VKARENA_TEST_LONG=1` tries every N.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ash::vk;
use vkarena::{Context, DeviceKind, Error, Result};

use crate::scenes::{SCENES, SPILL_LIMIT, expect, small_reads, spills};
use crate::shaders::core::Count;
use crate::support::shim::{self, Fault, census};
use crate::support::{self, short_or_long};
use crate::{assert_closed, assert_fails, builder};

const NO_DEVICE_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
const NO_HOST_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;
/// More consecutive failures than any call retries. It must be finite, because a drop retries its
/// wait for the device until that succeeds.
const PERSISTENTLY: usize = 100;

/// With `fallbacks` the device also has several queues, and all but the smallest copies use them.
fn open(fallbacks: bool) -> Context {
    shim::simulate(if fallbacks { support::several_queues() } else { Default::default() });
    crate::builder_with(fallbacks, |quirks| quirks.large_copy_bytes = fallbacks.then_some(12))
        .build()
        .unwrap()
}

/// The sweeps that open hundreds of contexts take turns, since each opening pauses the other threads.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stride(software: usize, hardware: usize) -> usize {
    let is_software = |device: &vkarena::DeviceInfo| device.kind == DeviceKind::Software;
    static SOFTWARE: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    let on_software = *SOFTWARE.get_or_init(|| is_software(Context::new().unwrap().device()));
    short_or_long(if on_software { software } else { hardware }, 1)
}

/// Calls `trial` with ever later faults, until one comes too late to fail a call. Adds the calls
/// that failed to `failed`.
fn sweep(
    name: &str,
    (first, stride): (usize, usize),
    failed: &mut BTreeSet<&str>,
    mut trial: impl FnMut(usize) -> Option<&'static str>,
) {
    for skip in (first % stride..).step_by(stride) {
        println!("{name}: failing call {skip}");
        let Some(call) = trial(skip) else { return };
        failed.insert(call);
    }
}

/// Checks that a sweep which skipped no call made each of these Vulkan functions fail.
fn assert_reached(failed: &BTreeSet<&str>, stride: usize, calls: &str) {
    assert!(!failed.is_empty());
    for call in calls.split_whitespace().filter(|_| stride == 1) {
        assert!(failed.contains(&*format!("vk{call}")), "vk{call} never failed: {failed:?}");
    }
}

const IN_SCENES: &str = "AllocateMemory MapMemory CreateBuffer BindBufferMemory CreateBufferView
    CreateImage BindImageMemory CreateImageView CreateSampler CreateShaderModule
    CreateComputePipelines CreateCommandPool BeginCommandBuffer EndCommandBuffer ResetCommandPool
    CreateQueryPool GetQueryPoolResults QueueSubmit WaitSemaphores";

fn out_of_memory(fallbacks: bool, times: usize, code: vk::Result) {
    let (gpu, stride, mut failed) = (open(fallbacks), stride(1, 3), BTreeSet::new());
    let empty = census().objects;
    for (first, (name, scene)) in SCENES.iter().enumerate() {
        sweep(name, (first + times, stride), &mut failed, |skip| {
            // This buffer's fill is still unsubmitted when the fault comes, and must not be lost.
            // It is large enough to have a dedicated allocation.
            let mut earlier = gpu.host_buffer::<u32>(1 << 17).unwrap();
            gpu.frame().fill(&mut earlier, 7).unwrap();
            shim::inject(Fault::After { skip, times, code });
            scene(&gpu).unwrap();
            let call = shim::heal();
            expect(&earlier.view(..2).unwrap(), &[7; 2]).unwrap();
            assert_eq!(gpu.memory().reserved, census().bytes);
            drop(earlier);
            gpu.trim().unwrap();
            assert_eq!((gpu.holders(), gpu.memory().reserved), (vec![], 0));
            assert_eq!(census().objects, empty);
            call
        });
    }
    assert_reached(&failed, stride, IN_SCENES);
    if fallbacks {
        assert_reached(&failed, stride, "CreateDescriptorPool AllocateDescriptorSets");
    }
    gpu.shutdown().unwrap();
    assert_closed();
}

#[test]
fn out_of_memory_in_any_one_call_loses_nothing() {
    out_of_memory(false, 1, NO_DEVICE_MEMORY);
    out_of_memory(true, 1, NO_HOST_MEMORY);
}

#[test]
fn out_of_memory_in_every_call_from_any_one_on_loses_nothing() {
    out_of_memory(false, PERSISTENTLY, NO_HOST_MEMORY);
    out_of_memory(true, PERSISTENTLY, NO_DEVICE_MEMORY);
}

#[test]
fn a_fault_in_any_call_of_reads_that_end_on_arrival_gives_no_wrong_value() {
    let _turn = take_turn();
    let open = || {
        shim::simulate(Default::default());
        let gpu = crate::builder_with(true, |quirks| quirks.reads_on_arrival = true);
        gpu.check_access(false).build().unwrap()
    };
    for (times, code, stride) in [
        (1, NO_DEVICE_MEMORY, stride(1, 7)),
        (PERSISTENTLY, NO_HOST_MEMORY, stride(1, 7)),
        (1, LOST, stride(5, 61)),
    ] {
        let mut failed = BTreeSet::new();
        sweep("small reads", (0, stride), &mut failed, |skip| {
            // A new context has not paused its unsignalled reads.
            let gpu = open();
            shim::inject(Fault::After { skip, times, code });
            let (result, call) = (small_reads(&gpu), shim::heal());
            match result {
                Err(Error::DeviceLost { .. }) => assert_eq!(code, LOST),
                result => result.unwrap(),
            }
            drop(gpu);
            assert_closed();
            call
        });
        assert_reached(&failed, stride, "BeginCommandBuffer EndCommandBuffer QueueSubmit");
    }
}

#[test]
fn a_fault_in_any_call_of_a_move_through_host_memory_loses_nothing() {
    let _turn = take_turn();
    let open = || builder(true).memory_limit(SPILL_LIMIT).build().unwrap();
    for (times, code, stride) in [
        (1, NO_DEVICE_MEMORY, stride(1, 3)),
        (PERSISTENTLY, NO_HOST_MEMORY, stride(1, 3)),
        (1, LOST, stride(7, 61)),
    ] {
        let (mut gpu, mut failed) = (open(), BTreeSet::new());
        sweep("spills", (0, stride), &mut failed, |skip| {
            shim::inject(Fault::After { skip, times, code });
            let (result, call) = (spills(&gpu), shim::heal());
            assert!(gpu.memory().peak_reserved <= SPILL_LIMIT);
            if code == LOST && call.is_some() {
                assert!(matches!(result, Ok(()) | Err(Error::DeviceLost { .. })), "{result:?}");
                assert_eq!((gpu.memory().reserved, census().bytes), (0, 0), "drops still free");
                gpu = open();
            } else {
                result.and_then(|()| gpu.trim()).unwrap();
                assert_eq!((gpu.holders(), gpu.memory().reserved, census().bytes), (vec![], 0, 0));
            }
            call
        });
        assert_reached(
            &failed,
            stride,
            "AllocateMemory BindBufferMemory QueueSubmit WaitSemaphores",
        );
        assert!(vkarena::testing::moves(&gpu) > 0);
        gpu.shutdown().unwrap();
        assert_closed();
    }
}

fn device_loss(fallbacks: bool) {
    let _turn = take_turn();
    let (stride, mut failed, mut unharmed) = (stride(3, 43), BTreeSet::new(), None);
    for (first, (name, scene)) in SCENES.iter().enumerate() {
        sweep(name, (5 * first + usize::from(fallbacks), stride), &mut failed, |skip| {
            let gpu = unharmed.take().unwrap_or_else(|| open(fallbacks));
            let mut earlier = gpu.host_buffer::<u32>(1 << 17).unwrap();
            shim::inject(Fault::After { skip, times: 1, code: LOST });
            let result = scene(&gpu);
            let Some(call) = shim::heal() else {
                drop(earlier);
                result.and_then(|()| gpu.trim()).unwrap();
                unharmed = Some(gpu);
                return None;
            };
            assert!(matches!(result, Ok(()) | Err(Error::DeviceLost { .. })), "{call}: {result:?}");
            assert_fails!(gpu.alloc::<u8>(1), DeviceLost, "open a new one");
            assert_fails!(gpu.frame().fill(&mut earlier, 1), DeviceLost);
            assert_fails!(earlier.to_vec(), DeviceLost);
            drop(earlier);
            assert_eq!((census().bytes, gpu.memory().reserved), (0, 0), "drops still free");
            assert_fails!(gpu.shutdown(), DeviceLost);
            assert_closed();
            Some(call)
        });
    }
    assert_reached(&failed, stride, IN_SCENES);
    drop(unharmed);
    assert_closed();
}

#[test]
fn a_device_lost_in_any_call_stays_lost_and_all_is_freed() {
    device_loss(false);
}

#[test]
fn a_device_lost_in_any_call_of_the_fallbacks_stays_lost_and_all_is_freed() {
    device_loss(true);
}

#[test]
fn a_fault_in_any_call_of_opening_and_closing_leaves_nothing_open() {
    let _turn = take_turn();
    let file = std::env::temp_dir().join(format!("vkarena-faults-{}.cache", std::process::id()));
    let life = || -> Result<()> {
        let gpu = builder(false).pipeline_cache(&file).build()?;
        let mut x = gpu.alloc(1)?;
        gpu.frame().run(1, Count { x: &mut x, step: 1 })?;
        // `x` outlives the context, and is dropped with its work not yet submitted.
        drop(gpu);
        Ok(())
    };
    let (stride, mut failed) = (stride(1, 11), BTreeSet::new());
    let faults = [(1, NO_HOST_MEMORY), (PERSISTENTLY, NO_DEVICE_MEMORY), (1, LOST)];
    for (first, (times, code)) in faults.into_iter().enumerate() {
        sweep("life", (2 * first, stride), &mut failed, |skip| {
            shim::inject(Fault::After { skip, times, code });
            let (result, call) = (life(), shim::heal());
            match result {
                Ok(()) => {}
                Err(Error::DeviceLost { .. }) if code == LOST && call.is_some() => {}
                Err(Error::OutOfMemory { .. }) if code != LOST && call.is_some() => {}
                Err(error) => panic!("{code:?} in {call:?} gave {error:?}"),
            }
            assert_closed();
            call
        });
    }
    std::fs::remove_file(&file).unwrap();
    let calls = "CreateInstance CreateDevice CreateSemaphore CreatePipelineCache QueueWaitIdle
        GetPipelineCacheData";
    assert_reached(&failed, stride, calls);
}
