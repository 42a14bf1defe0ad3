//! Tests at the Vulkan call: what the library holds there, and what it does when a call fails.

#[path = "../support/mod.rs"]
mod support;

use test_kernels::tests as shaders;

mod census;
mod driver;
mod failures;
mod scenes;
mod sweeps;

use std::sync::{Mutex, Once};

use vkarena::{Context, ContextBuilder};

/// A lost device hides the layer's findings, and a drop cannot return one. The log has them all.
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

/// A context over the driver's stand-in: as the device is, or with every fallback.
fn builder(fallbacks: bool) -> ContextBuilder {
    static LOGGER: Once = Once::new();
    LOGGER.call_once(|| {
        log::set_logger(&FINDINGS).unwrap();
        log::set_max_level(log::LevelFilter::Error);
    });
    support::builder(|builder, quirks| {
        if fallbacks {
            support::all_fallbacks(quirks);
        }
        driver::beneath(builder, quirks)
    })
}

fn open(fallbacks: bool) -> Context {
    builder(fallbacks).build().unwrap()
}

/// Nothing is left at the driver, and the layer has had nothing to say.
#[track_caller]
fn assert_closed() {
    let census = driver::census();
    assert!(census.objects.is_empty() && census.bytes == 0, "{census:?}");
    let findings = std::mem::take(&mut *FINDINGS.0.lock().unwrap());
    assert!(findings.is_empty(), "{findings:#?}");
}
