//! Contexts for tests: validation is on, and any message fails the test that caused it.
#![allow(dead_code, reason = "each test program uses a part")]

pub mod executor;
pub mod shim;

use std::ops::Deref;

use ash::vk;
pub use vkarena::testing::Quirks;
use vkarena::{Context, ContextBuilder, Error};

/// A context whose drop fails the test if a handle has leaked or a rule of Vulkan was broken.
pub struct Gpu(Option<Context>);

pub fn gpu() -> Gpu {
    gpu_with(|builder, _| builder)
}

pub fn gpu_with(adjust: impl FnOnce(ContextBuilder, &mut Quirks) -> ContextBuilder) -> Gpu {
    Gpu(Some(builder(adjust).build().expect("tests need a Vulkan device and the validation layer")))
}

/// A context on a device that the shim simulates.
pub fn simulated(device: shim::Device) -> Gpu {
    shim::simulate(device);
    gpu_with(shim::install)
}

/// A device with three compute queues and two transfer queues, which run in the worst order.
pub fn several_queues() -> shim::Device {
    let family = |(queue_flags, queue_count)| vk::QueueFamilyProperties {
        queue_flags,
        queue_count,
        timestamp_valid_bits: 64,
        ..Default::default()
    };
    let families = [(vk::QueueFlags::TRANSFER, 2), (vk::QueueFlags::COMPUTE, 3)];
    shim::Device {
        queue_families: families.map(family).into(),
        defers_batches: true,
        ..Default::default()
    }
}

/// A context on `several_queues`, with memory that the host cannot reach, as on a discrete GPU.
pub fn on_several_queues(
    adjust: impl FnOnce(ContextBuilder, &mut Quirks) -> ContextBuilder,
) -> Gpu {
    shim::simulate(several_queues());
    gpu_with(|builder, quirks| {
        quirks.force_staging = true;
        adjust(shim::install(builder, quirks), quirks)
    })
}

pub fn builder(
    adjust: impl FnOnce(ContextBuilder, &mut Quirks) -> ContextBuilder,
) -> ContextBuilder {
    // Each queue makes a GPU slower to open, and the suite opens it a thousand times.
    let mut quirks = Quirks { compute_queues: Some(2), ..Quirks::default() };
    let builder = adjust(Context::builder().validation(true), &mut quirks);
    // SAFETY: only the tests that expect a race set the quirks that remove guards.
    unsafe { vkarena::testing::with_quirks(builder, quirks) }
}

/// Turns off every optional extension that has a fallback, and makes device memory unmappable.
pub fn all_fallbacks(quirks: &mut Quirks) {
    quirks.no_push_descriptors = true;
    quirks.no_sync2 = true;
    quirks.no_robustness2 = true;
    quirks.no_budget = true;
    quirks.force_staging = true;
    quirks.limits = Some(|limits| limits.binding_alignment = 256);
}

/// Runs a test on the device as it is, and again with every fallback.
pub fn on_every_path(test: impl Fn(&Context)) {
    on_every_path_with(|builder| builder, test);
}

pub fn on_every_path_with(
    adjust: impl Fn(ContextBuilder) -> ContextBuilder,
    test: impl Fn(&Context),
) {
    test(&gpu_with(|builder, _| adjust(builder)));
    test(&gpu_with(|builder, quirks| {
        all_fallbacks(quirks);
        adjust(builder)
    }));
}

impl Gpu {
    /// Ends a test that leaks on purpose, and checks that exactly `leaks` source lines hold memory.
    pub fn close_with_leaks(mut self, leaks: usize) {
        match self.0.take().unwrap().shutdown() {
            Err(Error::StillInUse { holders, .. }) => assert_eq!(holders.len(), leaks),
            other => panic!("expected StillInUse, not {other:?}"),
        }
    }
}

/// For a call that needs an optional feature. If the device has the feature, the call must succeed.
/// If not, it must be refused with an error that names the device, and this returns `None`.
#[track_caller]
pub fn if_supported<T>(gpu: &Context, has_feature: bool, result: Result<T, Error>) -> Option<T> {
    if has_feature {
        return Some(result.unwrap());
    }
    crate::assert_fails!(result, Unsupported, gpu.device().name);
    None
}

impl Deref for Gpu {
    type Target = Context;
    fn deref(&self) -> &Context {
        self.0.as_ref().unwrap()
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if let Some(context) = self.0.take()
            && !std::thread::panicking()
        {
            context.wait().unwrap();
            // This fails if the test has leaked a handle, and names the line that made it.
            context.shutdown().unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(shim::take_violations(), [""; 0]);
        }
    }
}

/// Checks that a call fails with that variant, and that its message holds each of the words.
#[macro_export]
macro_rules! assert_fails {
    ($result:expr, $variant:ident $(, $words:expr)* $(,)?) => {
        match $result {
            Err(error @ vkarena::Error::$variant { .. }) => {
                let _message = error.to_string();
                $(assert!(_message.contains(&*$words), "{:?} is not in: {_message}", $words);)*
            }
            Err(other) => panic!("expected {}, not {other:?}", stringify!($variant)),
            Ok(_) => panic!("expected {}, but the call succeeded", stringify!($variant)),
        }
    };
}

/// Returns `long` if `VKARENA_TEST_LONG=1` is set, and otherwise `short`.
pub fn short_or_long<T>(short: T, long: T) -> T {
    if std::env::var_os("VKARENA_TEST_LONG").is_some_and(|value| value != "0") {
        long
    } else {
        short
    }
}
