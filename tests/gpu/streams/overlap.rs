//! Which queue a copy takes, and what it waits for.

use vkarena::{Context, Format, TextureDesc};

use super::{LARGE, card, count};
use crate::frames::counted;
use crate::support::on_several_queues;
use crate::support::shim::{self, held_dispatches};

/// The queues that `work` uses, each with the number of its commands.
fn queues_of(gpu: &Context, work: impl FnOnce()) -> Vec<(String, u64)> {
    let profile = gpu.profile().unwrap();
    work();
    let report = profile.finish().unwrap();
    report.queues().iter().map(|queue| (queue.name.clone(), queue.count)).collect()
}

fn only(queue: &str, commands: u64) -> Vec<(String, u64)> {
    vec![(queue.into(), commands)]
}

#[test]
fn large_copies_take_a_transfer_queue_for_each_direction_and_small_ones_stay() {
    let gpu = card();
    let [compute, up, down] = ["compute queue 0", "transfer queue 0", "transfer queue 1"];
    for (len, up, down) in [(LARGE, up, down), (LARGE - 1, compute, compute)] {
        let (mut x, mut y) = (gpu.zeros::<u32>(len).unwrap(), gpu.zeros::<u32>(len).unwrap());
        let (mut host, frame) = (gpu.host_buffer::<u32>(len).unwrap(), gpu.frame());
        gpu.wait().unwrap();
        assert_eq!(queues_of(&gpu, || x.write(&vec![1; len]).unwrap()), only(up, 1));
        assert_eq!(queues_of(&gpu, || frame.copy(&x, &mut host).unwrap()), only(down, 1));
        assert_eq!(queues_of(&gpu, || frame.copy(&host, &mut y).unwrap()), only(up, 1));
        assert_eq!(queues_of(&gpu, || frame.copy(&y, &mut x).unwrap()), only(compute, 1));
        assert_eq!(queues_of(&gpu, || drop(x.download().unwrap())), only(down, 1));
        assert_eq!(queues_of(&gpu, || assert!(x.to_vec().unwrap() == vec![1; len])), only(down, 1));
    }
}

#[test]
fn textures_and_memory_whose_handle_was_taken_stay_with_the_compute_queue() {
    let gpu = card();
    let mut texture = gpu.texture(TextureDesc::d2(Format::R32Uint, [32, LARGE / 32])).unwrap();
    let mut x = gpu.zeros::<u32>(LARGE).unwrap();
    x.raw().unwrap();
    let used = queues_of(&gpu, || {
        texture.write(&[1u32; LARGE]).unwrap();
        x.write(&texture.to_vec().unwrap()).unwrap();
        assert!(x.download().unwrap().wait().unwrap() == [1; LARGE]);
    });
    assert_eq!(used, only("compute queue 0", 4));
}

#[test]
fn after_raw_a_context_uses_its_queue_alone_and_nothing_of_its_is_left_elsewhere() {
    let gpu = card();
    let (other, mut x) = (gpu.stream().unwrap(), gpu.upload(&[1; LARGE]).unwrap());
    let earlier = x.download().unwrap();
    gpu.raw().unwrap();
    assert!(earlier.is_ready().unwrap());
    let used = queues_of(&gpu, || {
        let values = x.to_vec().unwrap();
        x.write(&values).unwrap();
    });
    assert_eq!(used, only("compute queue 0", 2));
    assert_eq!(queues_of(&gpu, || drop(other.upload(&[1; LARGE]))), only("transfer queue 0", 1));
}

#[test]
fn a_read_waits_for_no_unrelated_work_even_in_the_same_batch() {
    for len in [1, LARGE] {
        let gpu = card();
        let (mut x, mut other) = (gpu.upload(&vec![1; len]).unwrap(), gpu.zeros(1).unwrap());
        count(&gpu, &mut x, 2);
        (0..3).for_each(|step| count(&gpu, &mut other, step));
        assert!(x.to_vec().unwrap() == vec![5; len]);
        assert_eq!(held_dispatches(), 3, "the read has started them, and not waited for them");
        assert!(x.download().unwrap().wait().unwrap() == vec![5; len]);
        assert_eq!(held_dispatches(), 3);
    }
}

#[test]
fn a_read_does_not_wait_for_room_in_a_ring_that_uploads_have_filled() {
    let gpu = on_several_queues(|builder, _| builder);
    let (x, mut long) = (gpu.upload(&[4u32]).unwrap(), gpu.zeros(1).unwrap());
    gpu.trim().unwrap();
    count(&gpu, &mut long, 1);
    // Each is small, so it queues behind the kernel. Together they fill the smallest ring.
    let _uploads: Vec<_> = (0..2).map(|_| gpu.upload(&[1u8; 128 << 10]).unwrap()).collect();
    assert_eq!((x.item().unwrap(), held_dispatches()), (4, 1));
}

#[test]
fn a_copy_does_not_queue_behind_another_streams_copy_that_waits_for_kernels() {
    let gpu = card();
    let (urgent, mut x) = (gpu.stream().unwrap(), gpu.zeros::<u32>(LARGE).unwrap());
    count(&gpu, &mut x, 1);
    let slow = x.download().unwrap();
    // This blocks the other transfer queue too.
    x.write(&[9; LARGE]).unwrap();
    let mut y = urgent.upload(&[2; LARGE]).unwrap();
    count(&urgent, &mut y, 1);
    assert!(y.download().unwrap().wait().unwrap() == [7; LARGE]);
    assert_eq!(held_dispatches(), 1);
    assert!(slow.wait().unwrap() == [1; LARGE]);
}

#[test]
fn a_download_returns_at_once_however_many_are_pending() {
    for len in [1, LARGE] {
        let gpu = card();
        let mut x = gpu.upload(&vec![1; len]).unwrap();
        shim::stall(true);
        let mut downloads = Vec::new();
        for step in 0..10 {
            count(&gpu, &mut x, step);
            downloads.extend((0..60).map(|_| (step, x.download().unwrap())));
        }
        assert!(!downloads[599].1.is_ready().unwrap());
        assert!(gpu.activity().submits < 100, "{:?}", gpu.activity());
        shim::stall(false);
        while !downloads[599].1.is_ready().unwrap() {}
        for (step, download) in downloads {
            assert!(download.wait().unwrap() == vec![counted(1, 0..=step); len]);
        }
    }
}

#[test]
fn a_profile_has_a_lane_for_each_queue_in_every_form() {
    let gpu = card();
    let (stream, profile) = (gpu.stream().unwrap(), gpu.profile().unwrap());
    let mut x = gpu.upload(&[1; LARGE]).unwrap();
    count(&gpu, &mut x, 1);
    count(&stream, &mut x, 1);
    let _download = x.download().unwrap();
    let report = profile.finish().unwrap();
    let names = ["compute queue 0", "compute queue 1", "transfer queue 0", "transfer queue 1"];
    assert!(
        report.queues().iter().map(|queue| (&*queue.name, queue.count)).eq(names.map(|it| (it, 1)))
    );
    for text in [report.to_string(), report.to_html(), report.to_trace()] {
        assert!(names.iter().all(|name| text.contains(name)), "{text}");
    }
}
