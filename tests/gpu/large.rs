//! Buffers that are larger than one allocation of the driver's. Lowered limits bring them within
//! reach of any device that has sparse buffers; any other must refuse them cleanly.

use vkarena::{Context, ContextBuilder, ops};

use crate::assert_fails;
use crate::support::executor::block_on;
use crate::support::{Gpu, gpu, gpu_with};

const ALLOCATION: usize = 256 << 10;
/// Three allocations and a part.
const LEN: usize = ALLOCATION * 3 / 4 + 5001;

/// `None` if the device has no sparse buffers.
fn lowered(adjust: impl FnOnce(ContextBuilder) -> ContextBuilder) -> Option<Gpu> {
    let gpu = gpu_with(|builder, quirks| {
        quirks.allocation_bytes = Some(ALLOCATION as u64);
        quirks.limits = Some(|limits| limits.binding_bytes = 192 << 10);
        adjust(builder)
    });
    if gpu.device().limits.buffer_bytes > ALLOCATION as u64 {
        return Some(gpu);
    }
    assert_fails!(gpu.alloc::<u32>(LEN), TooLarge, ALLOCATION.to_string(), gpu.device().name);
    None
}

fn values() -> Vec<u32> {
    (0..LEN as u32).map(|index| index.wrapping_mul(2_654_435_761)).collect()
}

fn assert_all_is_given_back(gpu: &Context) {
    gpu.trim().unwrap();
    assert_eq!((gpu.holders(), gpu.memory().reserved), (vec![], 0));
}

#[test]
fn transfers_copies_and_fills_take_a_sparse_buffer_whole() {
    let Some(gpu) = lowered(|builder| builder) else { return };
    let (mut expected, frame) = (values(), gpu.frame());
    let (mut x, mut host) = (gpu.upload(&expected).unwrap(), gpu.host_buffer(LEN).unwrap());
    assert!(gpu.memory().driver_allocations >= 8);
    frame.fill(&mut x.view_mut(7..LEN - 9).unwrap().cast_mut().unwrap(), [1u8, 2, 3, 4]).unwrap();
    expected[7..LEN - 9].fill(0x0403_0201);
    let mut temporary = frame.alloc(LEN).unwrap();
    frame.copy(&x, &mut temporary).unwrap();
    frame.copy(&temporary, &mut host).unwrap();
    host.map_mut(|values| values[LEN - 1] = 5).unwrap();
    let download = x.download().unwrap();
    assert_eq!(gpu.holders().iter().map(|holder| holder.count).sum::<usize>(), 4);
    assert!(block_on(download).unwrap() == expected);
    expected[LEN - 1] = 5;
    assert!(host.to_vec().unwrap() == expected);
    drop((x, host, frame));
    assert_all_is_given_back(&gpu);
}

#[test]
fn a_fill_past_one_allocation_runs_in_pieces_and_writes_exactly_its_range() {
    let Some(gpu) = lowered(|builder| builder.check_access(false)) else { return };
    let mut expected = vec![9u8; 4 * LEN];
    let mut x = gpu.upload(&expected).unwrap();
    // Each takes six pieces of 128 KiB, and more commands for the words and bytes at its ends.
    let fills = [(1, 0..4 * LEN, 7), (2, 3..4 * LEN - 2, 10), (3, 256..256 + 3 * ALLOCATION, 6)];
    for (value, range, commands) in fills {
        let before = gpu.activity().copies;
        gpu.frame().fill(&mut x.view_mut(range.clone()).unwrap(), value).unwrap();
        assert_eq!(gpu.activity().copies - before, commands);
        expected[range].fill(value);
        assert!(x.to_vec().unwrap() == expected);
    }
}

#[test]
fn operations_take_it_whole_in_arenas_and_graphs_too() {
    let Some(gpu) = lowered(|builder| builder) else { return };
    let (x, mut last) = (gpu.upload(&values()).unwrap(), gpu.zeros::<u32>(2).unwrap());
    let mut work = |frame: &vkarena::Frame<'_>| {
        let mut sums = frame.alloc(LEN)?;
        ops::inclusive_scan(frame, &x, &mut sums)?;
        frame.copy(&*sums.view(LEN - 1..)?, &mut *last.view_mut(..1)?)?;
        frame.copy(&*ops::sum(frame, &x)?, &mut *last.view_mut(1..)?)
    };
    work(&gpu.arena(8 * LEN as u64).unwrap().frame()).unwrap();
    let (graph, total) =
        (gpu.record(work).unwrap(), values().into_iter().fold(0, u32::wrapping_add));
    assert_eq!(last.to_vec().unwrap(), [total; 2]);
    last.write(&[0; 2]).unwrap();
    graph.replay(1).unwrap();
    assert_eq!(last.to_vec().unwrap(), [total; 2]);
    drop((x, last, graph));
    assert_all_is_given_back(&gpu);
}

#[test]
fn a_sparse_chunk_shrinks_around_its_temporaries_and_a_refusal_takes_nothing() {
    let limit = 16 * ALLOCATION;
    let Some(gpu) = lowered(|builder| builder.memory_limit(limit as u64)) else { return };
    for kept in [1000, LEN] {
        let frame = gpu.frame();
        frame.nested().alloc::<u8>(limit / 4 * 3).unwrap();
        let x = frame.upload(&values()[..kept]).unwrap();
        let _large = gpu.alloc::<u8>(limit / 2).unwrap();
        assert!(x.to_vec().unwrap() == values()[..kept]);
        let before = gpu.memory().driver_allocations;
        assert_fails!(gpu.alloc::<u8>(limit / 2), OutOfMemory, "limit in use");
        assert_eq!(gpu.memory().driver_allocations, before);
    }
    assert!(gpu.memory().peak_reserved <= limit as u64 && vkarena::testing::moves(&gpu) >= 2);
    assert_all_is_given_back(&gpu);
}

/// On a card with the memory for it, this passes both 4 GiB and 2³² elements.
#[test]
fn a_buffer_of_a_quarter_of_the_card_is_right_at_its_last_element() {
    let gpu = gpu();
    let has_room = gpu.device().limits.buffer_bytes > 60 << 30
        && gpu.device().kind == vkarena::DeviceKind::Discrete;
    let len = if has_room { (1 << 32) + 70_001 } else { 70_001 };
    let (mut x, mut sums, frame) =
        (gpu.alloc::<u32>(len).unwrap(), gpu.alloc(len).unwrap(), gpu.frame());
    let last = |x: &vkarena::Slice<u32>| x.view(len - 2..).unwrap().to_vec().unwrap();
    frame.fill(&mut x, 3).unwrap();
    x.view_mut(len - 1..).unwrap().write(&[10]).unwrap();
    let total = (3 * (len - 1) + 10) as u32;
    ops::inclusive_scan(&frame, &x, &mut sums).unwrap();
    assert_eq!(
        (ops::sum(&frame, &x).unwrap().item().unwrap(), last(&sums)),
        (total, vec![total - 10, total])
    );
    frame.copy(&x, &mut sums).unwrap();
    ops::scale_in_place(&frame, 2, &mut sums).unwrap();
    assert_eq!((ops::max(&frame, &sums).unwrap().item().unwrap(), last(&sums)), (20, vec![6, 20]));
    match has_room {
        true => assert_fails!(ops::argmax(&frame, &x), TooLarge, "32 bits"),
        false => assert_eq!(ops::argmax(&frame, &x).unwrap().item().unwrap() as usize, len - 1),
    }
    drop((x, sums, frame));
    assert_all_is_given_back(&gpu);
}
