//! What reaches the user through `log`, and from `debugPrintfEXT`.

use log::Level;
use vkarena::Context;

use crate::shaders::mapping::Printing;
use crate::support::{self, gpu, on_every_path_with};
use crate::{Turn, assert_fails, compute, is_child, rerun};

/// Prints 7 and 8 at once, then 9 from a replay.
fn print(gpu: &Context) {
    let mut count = gpu.upload(&[7]).unwrap();
    for _ in 0..2 {
        gpu.frame().run(1, Printing { count: &mut count }).unwrap();
    }
    gpu.wait().unwrap();
    let graph = gpu.record(|frame| frame.run(1, Printing { count: &mut count })).unwrap();
    graph.replay(1).unwrap();
    assert_eq!(count.item().unwrap(), 10);
}

fn lines(counts: std::ops::Range<u32>) -> Vec<String> {
    counts.map(|count| format!("the count is {count}")).collect()
}

#[test]
fn what_a_kernel_prints_is_logged_line_for_line_with_or_without_validation() {
    let turn = Turn::take();
    for validation in [true, false] {
        on_every_path_with(|builder| builder.validation(validation).shader_printf(true), print);
        assert_eq!(
            turn.logged("vkarena::printf", Level::Info),
            [lines(7..10), lines(7..10)].concat()
        );
    }
}

#[test]
fn every_one_of_many_replays_and_every_turn_of_a_loop_prints() {
    let turn = Turn::take();
    let gpu = support::gpu_with(|builder, _| builder.shader_printf(true));
    let mut count = gpu.zeros(1).unwrap();
    let graph = gpu.record(|frame| frame.run(1, Printing { count: &mut count })).unwrap();
    graph.replay(300).unwrap();
    for _ in 0..300 {
        gpu.frame().run(1, Printing { count: &mut count }).unwrap();
    }
    gpu.wait().unwrap();
    assert_eq!(turn.logged("vkarena::printf", Level::Info), lines(0..600));
}

#[test]
fn printing_more_than_the_layer_holds_loses_lines_but_not_the_context() {
    let turn = Turn::take();
    let gpu = support::gpu_with(|builder, _| builder.shader_printf(true));
    gpu.frame().run(5000, Printing { count: &mut gpu.zeros(1).unwrap() }).unwrap();
    compute(&gpu, 1);
    let printed = turn.logged("vkarena::printf", Level::Info);
    assert!(printed[0].starts_with("the count is"));
    assert!(printed.iter().any(|line| line.contains("truncated")), "{:?}", printed.last());
}

#[test]
fn a_kernel_that_prints_runs_silently_unless_asked() {
    let turn = Turn::take();
    print(&gpu());
    assert_eq!(turn.logged("vkarena::printf", Level::Info), [""; 0]);
}

#[test]
fn the_variable_alone_brings_printed_lines_to_standard_error() {
    if is_child() {
        // First with no logger, then with one that shows only warnings.
        print(&Context::new().unwrap());
        let _turn = Turn::take();
        log::set_max_level(log::LevelFilter::Warn);
        return print(&Context::new().unwrap());
    }
    let output = rerun(&[("VKARENA_PRINTF", "1".as_ref())]);
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    let printed: Vec<_> = err.lines().filter(|line| line.contains("the count")).collect();
    assert_eq!(printed, [lines(7..10), lines(7..10)].concat());
    assert!(!out.contains("the count"), "{out}");
}

#[test]
fn ordinary_work_logs_its_device_allocations_and_pipelines_and_nothing_louder() {
    let turn = Turn::take();
    compute(&gpu(), 3);
    let debug = turn.logged("vkarena", Level::Debug).join("\n");
    for words in ["from the driver", "built the pipeline of"] {
        assert!(debug.contains(words), "{debug}");
    }
    assert!(turn.logged("vkarena", Level::Info)[0].starts_with("opened "));
    let log = crate::LOGGER.0.lock().unwrap().clone();
    assert!(!log.iter().any(|entry| entry.0.starts_with("vkarena") && entry.1 <= Level::Info));
}

#[test]
fn a_finding_of_the_layer_is_logged_as_an_error_and_returned() {
    let turn = Turn::take();
    let builder = support::builder(|builder, quirks| {
        quirks.no_barriers = true;
        builder
    });
    let gpu = builder.build().unwrap();
    let (x, mut y) = (gpu.zeros::<u32>(1 << 16).unwrap(), gpu.alloc(1 << 16).unwrap());
    let mut z = gpu.alloc(1 << 16).unwrap();
    let copied = gpu.frame().copy(&x, &mut y).and_then(|()| gpu.frame().copy(&y, &mut z));
    assert_fails!(copied.and_then(|()| gpu.wait()), Validation, "SYNC-HAZARD");
    assert!(turn.logged("vkarena::validation", Level::Error)[0].contains("vkCmdCopyBuffer"));
}

#[test]
fn the_environment_turns_checked_mode_on_and_a_bad_access_is_never_lost() {
    if crate::is_child() {
        let overrun = |builder: vkarena::ContextBuilder| {
            let gpu = builder.validation(true).build().unwrap();
            let mut x = gpu.zeros(63).unwrap();
            gpu.frame().run(64, crate::shaders::wild::Overrun { x: &mut x }).unwrap();
            gpu
        };
        overrun(vkarena::Context::builder().check_access(false)).shutdown().unwrap();
        crate::assert_fails!(overrun(vkarena::Context::builder()).shutdown(), BadAccess, "Overrun");
        // Nothing waits for this one, and there is no logger.
        return drop(overrun(vkarena::Context::builder()));
    }
    let printed = crate::rerun(&[("VKARENA_CHECK", "1".as_ref())]).stderr;
    let printed = String::from_utf8_lossy(&printed);
    assert_eq!(
        printed.matches("never waited for: kernel Overrun read `x`").count(),
        1,
        "{printed}"
    );
}
