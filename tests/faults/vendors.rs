//! What other vendors' drivers do at the end of a batch, simulated by the shim.

use std::time::Duration;

use ash::vk;
use vkarena::{Buffer, Context, Format, Result, TextureDesc};

use crate::scenes::SCENES;
use crate::shaders::core::Count;
use crate::support::shim::{self, Device, LossReport};
use crate::support::simulated;
use crate::{assert_closed, assert_fails, builder};

fn card(driver: vk::DriverId) -> Device {
    let kind = Some(vk::PhysicalDeviceType::DISCRETE_GPU);
    Device { kind, driver_id: Some(driver), ..Device::default() }
}

fn count(gpu: &Context, x: &mut Buffer<u32>, times: usize) {
    (0..times).try_for_each(|_| gpu.frame().run(1, Count { x, step: 1 })).unwrap();
}

type Read = fn(&Context, &mut Buffer<u32>) -> Result<()>;

/// Each way in which the host learns a result.
const READS: [(&str, Read); 7] = [
    ("to_vec", |_, x| x.to_vec().map(drop)),
    ("map", |_, x| x.map(|_| ())),
    ("map_mut", |_, x| x.map_mut(|_| ())),
    ("download", |_, x| x.download()?.wait().map(drop)),
    ("polled download", |_, x| {
        let download = x.download()?;
        // A counter that stays behind never shows the end, so the polling is bounded.
        for _ in 0..20 {
            if !download.is_ready()? {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        download.wait().map(drop)
    }),
    ("texture", |gpu, _| {
        gpu.texture(TextureDesc::d1(Format::R32Uint, 4))?.to_vec::<u32>().map(drop)
    }),
    ("wait", |gpu, _| gpu.wait()),
];

#[test]
fn however_a_driver_reports_a_loss_no_read_returns_what_the_lost_batch_left() {
    use LossReport::*;
    use vk::DriverId as Driver;
    let drivers = [
        (Everywhere, Driver::MESA_RADV),
        (NextSubmit, Driver::MESA_RADV),
        (CounterError, Driver::NVIDIA_PROPRIETARY),
        (CounterMaximum, Driver::NVIDIA_PROPRIETARY),
        (CounterBehind, Driver::NVIDIA_PROPRIETARY),
    ];
    for (round, (loss_report, driver)) in drivers.into_iter().enumerate() {
        shim::simulate(Device { loss_report, ..card(driver) });
        // Each loss costs a context, so only the hardest kind meets every read.
        let reads = READS.iter().enumerate();
        for (index, (name, read)) in
            reads.filter(|it| loss_report == NextSubmit || it.0 % 3 == round % 3)
        {
            let (staged, spin) = (index % 2 == 1, (index + round) % 4 < 2);
            println!("{loss_report:?} in {name}; staged: {staged}, spinning: {spin}");
            let gpu = builder(staged).spin(spin).build().unwrap();
            let mut x = gpu.upload(&[1]).unwrap();
            gpu.wait().unwrap();
            count(&gpu, &mut x, 1);
            shim::lose_next_batch();
            assert_fails!(read(&gpu, &mut x), DeviceLost, "open a new one");
            drop(x);
            assert_fails!(gpu.shutdown(), DeviceLost);
            assert_closed();
        }
    }
}

#[test]
fn a_round_trip_takes_one_submit_and_one_more_only_where_a_loss_could_hide() {
    for (driver, submits) in [(vk::DriverId::NVIDIA_PROPRIETARY, 1), (vk::DriverId::MESA_RADV, 2)] {
        let gpu = simulated(card(driver));
        let mut x = gpu.host_buffer::<u32>(1).unwrap();
        gpu.wait().unwrap();
        let before = shim::calls("vkQueueSubmit");
        for expected in [1, 4, 13] {
            count(&gpu, &mut x, 1);
            assert_eq!([x.item().unwrap(), x.item().unwrap()], [expected; 2]);
        }
        assert_eq!(shim::calls("vkQueueSubmit") - before, 3 * submits, "{driver:?}");
    }
}

/// The shim fails the test if an object is destroyed while a handler could still use it.
#[test]
fn on_moltenvk_timestamps_are_waited_for_and_nothing_is_destroyed_under_a_completion_handler() {
    let gpu = simulated(Device { late_completion: true, ..card(vk::DriverId::MOLTENVK) });
    let mut x = gpu.zeros(1).unwrap();
    let profile = gpu.profile().unwrap();
    count(&gpu, &mut x, 3);
    let report = profile.finish().unwrap();
    assert!(
        report.has_device_times() && !report.to_string().contains("without a time"),
        "{report}"
    );

    let abandoned = gpu.profile().unwrap();
    count(&gpu, &mut x, 1);
    gpu.flush().unwrap();
    drop(abandoned);
    gpu.trim().unwrap();
    for (name, scene) in SCENES {
        scene(&gpu).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

/// Runs `work` with dispatches of 20 ms, after quick ones have let batches grow. Returns the number
/// of dispatches in each of its batches.
fn batches_of_slow_kernels(work: impl Fn(&Context, &mut Buffer<u32>)) -> Vec<u32> {
    let gpu = simulated(card(vk::DriverId::NVIDIA_PROPRIETARY));
    let mut x = gpu.zeros(1).unwrap();
    count(&gpu, &mut x, 300);
    gpu.wait().unwrap();
    shim::start_trace();
    shim::set_dispatch_time(Duration::from_millis(20));
    work(&gpu, &mut x);
    gpu.wait().unwrap();
    shim::take_trace().batches
}

/// 100 ms of those dispatches.
const SHORT: u32 = 5;

#[test]
fn no_batch_of_slow_kernels_is_longer_than_the_first_and_they_shrink_once_that_is_timed() {
    let batches = batches_of_slow_kernels(|gpu, x| count(gpu, x, 144));
    let (untimed, later) = batches.split_at(8);
    assert!(untimed.iter().all(|&dispatches| dispatches <= 16), "{batches:?}");
    assert!(later.iter().all(|&dispatches| dispatches <= SHORT), "{batches:?}");
    assert_eq!(batches.iter().sum::<u32>(), 144);
}

#[test]
fn a_long_replay_is_timed_by_its_first_batch_and_then_cut_to_size() {
    let batches = batches_of_slow_kernels(|gpu, x| {
        shim::set_dispatch_time(Duration::from_micros(250));
        let graph = gpu.record(|frame| frame.run(1, Count { x, step: 1 })).unwrap();
        graph.replay(6000).unwrap();
    });
    // The second batch is in flight by then. No later one takes over 100 ms.
    assert_eq!(batches[..2], [512; 2], "{batches:?}");
    assert!(batches[2..].iter().all(|&dispatches| dispatches <= 400), "{batches:?}");
    assert_eq!(batches.iter().sum::<u32>(), 6000);
}

#[test]
fn batches_shrink_in_a_loop_that_reads_back_or_polls() {
    let poll: Read = |_, x| {
        let download = x.download()?;
        while !download.is_ready()? {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    };
    for read in [READS[0].1, poll] {
        let batches = batches_of_slow_kernels(|gpu, x| {
            for _ in 0..2 {
                count(gpu, x, 12);
                read(gpu, x).unwrap();
            }
        });
        let second_turn = batches.iter().scan(0, |before, &dispatches| {
            Some((std::mem::replace(before, *before + dispatches), dispatches))
        });
        let longest = second_turn.filter(|&(before, _)| before >= 12).map(|it| it.1).max();
        // On a busy machine the first turn may be two batches and the read's, which are timed
        // together and so may each take half as long again.
        assert!(longest.is_some_and(|longest| longest <= SHORT * 3 / 2), "{batches:?}");
    }
}
