//! Tests through the loader shim: which objects the library holds, what it does when a Vulkan call
//! fails, and how it behaves on simulated devices.

#[path = "../support/mod.rs"]
mod support;

use test_kernels::tests as shaders;

mod census;
mod failures;
mod heaps;
mod scenes;
mod simulation;
mod sweeps;
mod vendors;

use std::sync::{Mutex, Once};

use support::shim;
use vkarena::{Context, ContextBuilder};

/// The validation messages in the log. Errors alone would miss some: a drop returns none, and a lost
/// device reports only its loss.
struct Findings(Mutex<Vec<String>>);

static FINDINGS: Findings = Findings(Mutex::new(Vec::new()));

impl log::Log for Findings {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target() == "vkarena::validation"
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            let thread = std::thread::current();
            self.0.lock().unwrap().push(format!("{:?}: {}", thread.name(), record.args()));
        }
    }

    fn flush(&self) {}
}

/// A context with the shim below it, on the device as it is or with every fallback.
fn builder(fallbacks: bool) -> ContextBuilder {
    builder_with(fallbacks, |_| ())
}

fn builder_with(fallbacks: bool, adjust: impl FnOnce(&mut support::Quirks)) -> ContextBuilder {
    static LOGGER: Once = Once::new();
    LOGGER.call_once(|| {
        log::set_logger(&FINDINGS).unwrap();
        log::set_max_level(log::LevelFilter::Error);
    });
    support::builder(|builder, quirks| {
        if fallbacks {
            support::all_fallbacks(quirks);
        }
        adjust(quirks);
        shim::install(builder, quirks)
    })
}

fn open(fallbacks: bool) -> Context {
    builder(fallbacks).build().unwrap()
}

/// Checks that no Vulkan object is left, and that no rule was broken.
#[track_caller]
fn assert_closed() {
    let census = shim::census();
    assert!(census.objects.is_empty() && census.bytes == 0, "{census:?}");
    let findings = std::mem::take(&mut *FINDINGS.0.lock().unwrap());
    assert!(findings.is_empty(), "{findings:#?}");
    assert_eq!(shim::take_violations(), [""; 0]);
}
