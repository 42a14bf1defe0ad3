//! What streams share, and what belongs to each.

use super::{LARGE, card, count};
use crate::assert_fails;
use crate::frames::counted;
use crate::shaders::core::Count;
use crate::support::shim::held_dispatches;
use crate::support::{builder, gpu, on_several_queues};

#[test]
fn calls_on_the_same_bytes_take_effect_in_call_order_whatever_their_streams() {
    for gpu in [gpu(), card()] {
        let streams = [(); 6].map(|()| gpu.stream().unwrap());
        let mut x = streams[0].upload(&[1; LARGE]).unwrap();
        let mut downloads = Vec::new();
        for step in 0..60 {
            count(&streams[step as usize * 5 % 6], &mut x, step);
            downloads.push(x.download().unwrap());
        }
        for (steps, download) in (1..61).zip(downloads).collect::<Vec<_>>().into_iter().rev() {
            assert!(download.wait().unwrap() == [counted(1, 0..steps); LARGE]);
        }
    }
}

#[test]
fn a_stream_waits_for_its_own_work_and_what_that_needs_and_for_nothing_else() {
    let gpu = card();
    let urgent = gpu.stream().unwrap();
    let (mut long, mut shared) = (gpu.zeros::<u32>(1).unwrap(), gpu.zeros::<u32>(1).unwrap());
    count(&gpu, &mut shared, 5);
    gpu.flush().unwrap();
    (0..40).for_each(|step| count(&gpu, &mut long, step));
    gpu.flush().unwrap();

    let frame = urgent.frame();
    let mut x = frame.upload(&[2u32]).unwrap();
    count(&urgent, &mut x, 1);
    assert_eq!((x.item().unwrap(), held_dispatches()), (7, 41));
    count(&urgent, &mut shared, 1);
    urgent.clone().wait().unwrap();
    assert_eq!(held_dispatches(), 40);
    assert_eq!((shared.item().unwrap(), long.item().unwrap()), (16, counted(0, 0..40)));
}

#[test]
fn a_stream_prefers_a_new_block_to_one_that_another_stream_still_uses() {
    let gpu = card();
    let urgent = gpu.stream().unwrap();
    count(&gpu, &mut gpu.zeros(100).unwrap(), 1);
    count(&gpu, &mut gpu.frame().zeros(100).unwrap(), 1);
    gpu.flush().unwrap();
    assert_eq!(urgent.zeros::<u32>(100).unwrap().to_vec().unwrap(), [0; 100]);
    assert_eq!(urgent.frame().zeros::<u32>(100).unwrap().to_vec().unwrap(), [0; 100]);
    assert_eq!(held_dispatches(), 2);
}

#[test]
fn a_graph_replays_on_the_stream_that_recorded_it_even_after_that_is_dropped() {
    let gpu = card();
    let (stream, mut x) = (gpu.stream().unwrap(), gpu.upload(&[1u32]).unwrap());
    let graph = stream.record(|frame| frame.run(1, Count { x: &mut x, step: 1 })).unwrap();
    graph.replay(2).unwrap();
    stream.flush().unwrap();
    gpu.wait().unwrap();
    assert_eq!(held_dispatches(), 2);
    stream.wait().unwrap();
    assert_eq!(held_dispatches(), 0);
    drop(stream);
    graph.replay(1).unwrap();
    assert_eq!(x.item().unwrap(), counted(1, [1; 3]));
}

#[test]
fn a_wait_covers_the_transfers_of_memory_that_was_made_on_its_stream() {
    let gpu = card();
    let stream = gpu.stream().unwrap();
    let mut x = stream.upload(&[1; LARGE]).unwrap();
    count(&gpu, &mut x, 0);
    let download = x.download().unwrap();
    assert!(!download.is_ready().unwrap());
    stream.wait().unwrap();
    assert!(download.is_ready().unwrap() && download.wait().unwrap() == [3; LARGE]);
}

#[test]
fn memory_holders_and_trim_cover_every_stream() {
    let gpu = card();
    let stream = gpu.stream().unwrap();
    let mut x = stream.upload(&[1; LARGE]).unwrap();
    count(&stream, &mut x, 0);
    assert_eq!((gpu.memory().used, gpu.holders().len()), (4 * LARGE as u64, 1));
    assert_eq!(gpu.activity().dispatches, 1);
    drop(x);
    gpu.trim().unwrap();
    assert_eq!((stream.memory().reserved, held_dispatches()), (0, 0));
}

#[test]
fn every_stream_of_a_full_context_can_read_its_results() {
    let gpu = on_several_queues(|builder, _| builder.memory_limit(8 << 20));
    let streams = [(); 3].map(|()| gpu.stream().unwrap());
    let results = streams.each_ref().map(|stream| stream.upload(&[7u32; 500_000]).unwrap());
    let mut held = Vec::new();
    for bytes in [1 << 18, 1 << 12, 256] {
        held.extend(std::iter::from_fn(|| gpu.alloc::<u8>(bytes).ok()));
    }
    assert!(results.iter().all(|x| x.to_vec().unwrap() == [7; 500_000]));
    assert!(gpu.memory().peak_reserved <= 8 << 20);
}

#[test]
fn shutdown_names_a_live_stream_which_goes_on_working() {
    let gpu = builder(|builder, _| builder).build().unwrap();
    let (stream, line) = (gpu.stream().unwrap(), line!());
    assert_fails!(gpu.shutdown(), StillInUse, format!("{}:{line}", file!()));
    assert_eq!(stream.upload(&[4u8]).unwrap().item().unwrap(), 4);
    stream.shutdown().unwrap();
}

#[test]
fn a_thread_that_is_recording_cannot_issue_work_on_another_stream() {
    let gpu = card();
    let (stream, host) = (gpu.stream().unwrap(), gpu.host_buffer::<u32>(LARGE).unwrap());
    let mut x = gpu.alloc(LARGE).unwrap();
    assert_fails!(gpu.record(|_| stream.frame().fill(&mut x, 1)), InvalidArgument, "recording");
    assert_fails!(gpu.record(|_| stream.frame().copy(&host, &mut x)), InvalidArgument, "recording");
}
