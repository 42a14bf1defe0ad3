//! Tests of log messages, shader printing, debug names, and the files that the library writes.
//! A process has one logger, so these tests have their own program, and run one at a time.

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code, reason = "only its temporary folder is used")]
#[path = "../examples/program.rs"]
mod program;

use test_kernels::tests as shaders;

mod environment;
mod loggers;
mod messages;
mod names;
mod pipelines;
mod retries;

use std::cell::RefCell;
use std::ffi::OsStr;
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, PoisonError};

use log::{Level, LevelFilter, Log, Metadata, Record};
use support::shim;
use vkarena::{Context, ContextBuilder};

struct Logger(Mutex<Vec<(String, Level, String)>>);

static LOGGER: Logger = Logger(Mutex::new(Vec::new()));

thread_local! {
    /// What the logger does besides, when it is called on this thread.
    static HOOK: RefCell<Option<Box<dyn Fn()>>> = RefCell::default();
}

impl Log for Logger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        let entry = (record.target().into(), record.level(), record.args().to_string());
        self.0.lock().unwrap().push(entry);
        HOOK.with_borrow(|hook| hook.as_ref().map(|hook| hook()));
    }

    fn flush(&self) {}
}

/// Gives one test the log to itself, starting empty.
struct Turn {
    _alone: MutexGuard<'static, ()>,
}

impl Turn {
    fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let alone = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        _ = log::set_logger(&LOGGER);
        log::set_max_level(LevelFilter::Debug);
        LOGGER.0.lock().unwrap().clear();
        Self { _alone: alone }
    }

    /// Takes the messages of one target and level out of the log.
    fn logged(&self, target: &str, level: Level) -> Vec<String> {
        let mut log = LOGGER.0.lock().unwrap();
        log.extract_if(.., |entry| entry.0 == target && entry.1 == level).map(|it| it.2).collect()
    }
}

/// Whether this process is the one that `rerun` started.
fn is_child() -> bool {
    std::env::var_os("VKARENA_TEST_CHILD").is_some()
}

/// Runs the calling test again, in a process of its own with these variables.
fn rerun(variables: &[(&str, &OsStr)]) -> Output {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    let output = command.env("VKARENA_TEST_CHILD", "1").envs(variables.iter().copied()).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    output
}

/// A context whose Vulkan calls are traced.
fn traced(adjust: impl FnOnce(ContextBuilder) -> ContextBuilder) -> support::Gpu {
    shim::start_trace();
    support::gpu_with(|builder, quirks| adjust(shim::install(builder, quirks)))
}

/// Runs a kernel that many times, and checks its result.
fn compute(gpu: &Context, times: u32) {
    let mut x = gpu.zeros::<u32>(64).unwrap();
    for _ in 0..times {
        gpu.frame().run(64, shaders::core::Count { x: &mut x, step: 2 }).unwrap();
    }
    assert_eq!(x.to_vec().unwrap(), [3u32.wrapping_pow(times).wrapping_sub(1); 64]);
}
