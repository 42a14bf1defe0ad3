//! Seeded random programs give the same bytes on the device as in a plain model on the CPU, with
//! no word from synchronization validation. `VKARENA_TEST_LONG=1` runs forty times as many, and
//! a larger number that many times.

mod cpu;
mod device;
mod generate;
mod objects;
mod pressure;
mod program;

use vkarena::{Context, ContextBuilder, Result};

use crate::assert_fails;
use crate::frames::mix;
use crate::shaders::core::Count;
use crate::support::{
    Quirks, all_fallbacks, builder, gpu_with, on_several_queues, several_queues, shim,
    short_or_long,
};

const STEPS: usize = 200;

fn run(gpu: &Context, seed: u64) -> Result<()> {
    run_on(&[gpu], seed)
}

fn run_on(streams: &[&Context], seed: u64) -> Result<()> {
    let program = generate::program(seed, STEPS);
    device::run(streams, &program, cpu::expected(&program), None)
}

/// `count` seeds, or more in a long run. Each `series` has seeds of its own.
fn seeds(series: u64, count: u64) -> impl Iterator<Item = u64> {
    let asked = std::env::var("VKARENA_TEST_LONG").ok().and_then(|times| times.parse().ok());
    let times: u64 = short_or_long(1, asked.filter(|&times| times > 1).unwrap_or(40));
    (series << 32..).take((times * count) as usize)
}

pub fn agrees(gpu: &Context, series: u64, count: u64) {
    agrees_on(&[gpu], series, count);
}

pub fn agrees_on(streams: &[&Context], series: u64, count: u64) {
    for seed in seeds(series, count) {
        run_on(streams, seed).unwrap_or_else(|error| panic!("the program of seed {seed}: {error}"));
    }
}

fn agrees_with(
    series: u64,
    count: u64,
    adjust: impl FnOnce(ContextBuilder, &mut Quirks) -> ContextBuilder,
) {
    let gpu = gpu_with(adjust);
    agrees(&gpu, series, count);
    let activity = gpu.activity();
    assert!(activity.dispatches > 20 * count && activity.realigned > count, "{activity:?}");
    gpu.trim().unwrap();
    assert_eq!((gpu.holders(), gpu.memory().used, gpu.memory().reserved), (vec![], 0, 0));
}

#[test]
fn random_programs_agree_with_the_model() {
    agrees_with(0, 8, |builder, _| builder);
}

#[test]
fn random_programs_agree_with_every_fallback_at_once() {
    agrees_with(1, 8, |builder, quirks| (all_fallbacks(quirks), builder).1);
}

#[test]
fn random_programs_agree_with_each_fallback_alone() {
    let fallbacks: [fn(&mut Quirks); 6] = [
        |quirks| quirks.no_push_descriptors = true,
        |quirks| quirks.no_sync2 = true,
        |quirks| quirks.no_robustness2 = true,
        |quirks| quirks.no_budget = true,
        |quirks| quirks.force_staging = true,
        |quirks| quirks.limits = Some(|limits| limits.binding_alignment = 256),
    ];
    for (series, fallback) in (2..).zip(fallbacks) {
        agrees_with(series, 2, |builder, quirks| (fallback(quirks), builder).1);
    }
}

#[test]
fn random_programs_agree_with_push_constants_in_descriptor_sets_and_out_of_them() {
    for inline in [true, false] {
        agrees_with(40, 2, |builder, quirks| {
            (quirks.inline_push_constants = Some(inline), builder).1
        });
    }
}

#[test]
fn random_programs_agree_when_small_reads_end_on_arrival() {
    agrees_with(41, 3, |builder, quirks| {
        (quirks.force_staging, quirks.reads_on_arrival) = (true, true);
        builder
    });
}

#[test]
fn random_programs_agree_when_every_drop_goes_back_to_the_driver() {
    agrees_with(8, 3, |builder, _| builder.idle_limit(0));
}

#[test]
fn random_programs_agree_under_a_limit_that_idle_memory_must_make_way_for() {
    agrees_with(9, 3, |builder, quirks| {
        quirks.force_staging = true;
        builder.memory_limit(generate::ARENA_BYTES + (2 << 20))
    });
}

#[test]
fn every_call_succeeds_and_every_value_survives_with_four_fifths_of_a_limit_alive() {
    for (series, fallbacks) in [(20, false), (21, true)] {
        let gpu = gpu_with(|builder, quirks| {
            if fallbacks {
                all_fallbacks(quirks);
            }
            builder.memory_limit(pressure::LIMIT)
        });
        for seed in seeds(series, 2) {
            let program = generate::program(seed, STEPS / 2);
            device::run(
                &[&gpu],
                &program,
                cpu::expected(&program),
                Some(pressure::Pressure::new(seed)),
            )
            .unwrap_or_else(|error| panic!("the program of seed {seed}: {error}"));
        }
        let (memory, moves) = (gpu.memory(), vkarena::testing::moves(&gpu));
        assert!(
            moves > 100 && memory.peak_reserved <= pressure::LIMIT,
            "{moves} moves, {memory:?}"
        );
    }
}

/// Makes most of the programs' copies count as large.
fn many_large_copies(builder: ContextBuilder, quirks: &mut Quirks) -> ContextBuilder {
    (quirks.large_copy_bytes, quirks.compute_queues) = (Some(256), None);
    builder
}

/// There are more streams than compute queues, so some share one.
fn with_streams<T>(gpu: &Context, work: impl FnOnce(&[&Context]) -> T) -> T {
    let others = [(); 4].map(|()| gpu.stream().unwrap());
    work(&Vec::from_iter(others.iter().chain([gpu])))
}

#[test]
fn random_programs_agree_on_five_streams() {
    for (series, count, gpu) in
        [(30, 3, gpu_with(many_large_copies)), (31, 6, on_several_queues(many_large_copies))]
    {
        with_streams(&gpu, |streams| agrees_on(streams, series, count));
        gpu.trim().unwrap();
        assert_eq!((gpu.holders(), gpu.memory().reserved), (vec![], 0));
    }
}

#[test]
fn streams_keep_every_value_and_the_contract_with_four_fifths_of_a_limit_alive() {
    let limited =
        |builder, quirks: &mut _| many_large_copies(builder, quirks).memory_limit(pressure::LIMIT);
    for (series, gpu) in [(32, gpu_with(limited)), (33, on_several_queues(limited))] {
        for seed in seeds(series, 2) {
            let (program, pressure) =
                (generate::program(seed, STEPS / 2), pressure::Pressure::new(seed));
            with_streams(&gpu, |streams| {
                device::run(streams, &program, cpu::expected(&program), Some(pressure))
            })
            .unwrap_or_else(|error| panic!("the program of seed {seed}: {error}"));
        }
        assert!(
            vkarena::testing::moves(&gpu) > 100 && gpu.memory().peak_reserved <= pressure::LIMIT
        );
    }
}

/// The simulated queues run in the worst order, so this does not depend on timing.
#[test]
fn the_model_test_fails_without_the_waits_between_queues() {
    shim::simulate(several_queues());
    let gpu = builder(|builder, quirks| {
        (quirks.no_queue_waits, quirks.force_staging) = (true, true);
        // Newer layers would find the hazard first, and this is about the model.
        many_large_copies(shim::install(builder, quirks), quirks).validation(false)
    });
    let failure = with_streams(&gpu.build().unwrap(), |streams| {
        (0..4).try_for_each(|seed| run_on(streams, seed))
    });
    assert_fails!(failure, Other, "differs from the model");
}

/// The hazards lie within one command buffer, so the layer finds them whatever the timing.
#[test]
fn the_model_test_fails_without_barriers() {
    let gpu = builder(|builder, quirks| (quirks.no_barriers = true, builder).1).build().unwrap();
    assert_fails!((0..4).try_for_each(|seed| run(&gpu, seed)), Validation, "SYNC-HAZARD");
}

/// A read that does not wait does not submit either, so it is stale whatever the timing.
#[test]
fn the_model_test_fails_without_the_hosts_waits() {
    let gpu = gpu_with(|builder, quirks| (quirks.no_host_waits = true, builder).1);
    assert_fails!((0..4).try_for_each(|seed| run(&gpu, seed)), Other, "differs from the model");
}

/// Newer layers ignore a kernel's accesses unless they are asked not to. They let two kernels
/// that write the same bytes pass, so that barrier is tested by counting, and on a real GPU.
#[test]
fn the_validation_layer_sees_a_kernel_read_what_another_wrote() {
    for no_push_descriptors in [false, true] {
        let gpu = builder(|builder, quirks| {
            (quirks.no_barriers, quirks.no_push_descriptors) = (true, no_push_descriptors);
            builder
        });
        let gpu = gpu.build().unwrap();
        let (mut x, mut y) = (gpu.alloc(64).unwrap(), gpu.alloc(64).unwrap());
        gpu.frame().run(64, Count { x: &mut x, step: 1 }).unwrap();
        mix(&gpu.frame(), &x, &mut y, 1).unwrap();
        assert_fails!(gpu.wait(), Validation, "SYNC-HAZARD-READ-AFTER-WRITE", "vkCmdDispatch");
    }
}
