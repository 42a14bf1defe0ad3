//! On NVIDIA's driver a small read ends when its bytes arrive, and often signals no timeline. These
//! tests take that path on any driver.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use ash::vk;
use vkarena::{Buffer, Context, ContextBuilder, Result};

use crate::frames::counted;
use crate::shaders::core::Count;
use crate::support::{self, Gpu, Quirks, shim};

const LEN: usize = 64;
const FULL: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;

/// Checked mode waits for the timeline before each read.
fn on_arrival(builder: ContextBuilder, quirks: &mut Quirks) -> ContextBuilder {
    (quirks.force_staging, quirks.reads_on_arrival) = (true, true);
    builder.check_access(false)
}

/// Behind the shim, the bytes of an unsignalled read always arrive in time.
fn traced(adjust: impl FnOnce(ContextBuilder) -> ContextBuilder) -> Gpu {
    shim::simulate(shim::Device::default());
    support::gpu_with(|builder, quirks| adjust(on_arrival(shim::install(builder, quirks), quirks)))
}

/// A buffer, and the value that each of its elements should have.
struct Counter {
    x: Buffer<u32>,
    expected: u32,
}

impl Counter {
    fn new(gpu: &Context) -> Self {
        let x = gpu.zeros(LEN).unwrap();
        gpu.wait().unwrap();
        Self { x, expected: 0 }
    }

    fn count(&mut self, gpu: &Context, step: u32) {
        gpu.frame().run(LEN, Count { x: &mut self.x, step }).unwrap();
        self.expected = counted(self.expected, [step]);
    }

    #[track_caller]
    fn check(&self, len: usize) {
        assert_eq!(self.x.view(..len).unwrap().to_vec().unwrap(), vec![self.expected; len]);
    }

    /// Reads one byte, which is far less likely to be the library's marker than one of four is.
    #[track_caller]
    fn check_byte(&self) {
        let byte = self.x.cast::<u8>().and_then(|bytes| bytes.view(..1)?.item()).unwrap();
        assert_eq!(byte, self.expected.to_ne_bytes()[0]);
    }
}

#[test]
fn a_small_read_is_right_whichever_bytes_it_holds() {
    for gpu in [support::gpu_with(on_arrival), traced(|builder| builder)] {
        let mut x = gpu.zeros::<u8>(65).unwrap();
        for value in 0..=255 {
            let len = [1, 4, 7, 64, 65][value as usize % 5];
            gpu.frame().fill(&mut x, value).unwrap();
            for _ in 0..2 {
                assert_eq!(x.view(..len).unwrap().to_vec().unwrap(), vec![value; len]);
            }
            let mixed = [1, value, 2, 3];
            x.view_mut(..4).unwrap().write(&mixed).unwrap();
            assert_eq!(x.view(..4).unwrap().to_vec().unwrap(), mixed);
        }
    }
}

#[test]
fn a_loop_with_a_read_in_each_turn_seldom_encodes_and_seldom_signals() {
    let gpu = traced(|builder| builder);
    let mut counter = Counter::new(&gpu);
    for period in [1, 2, 3] {
        shim::start_trace();
        for step in (0..period).cycle().take(600) {
            counter.count(&gpu, step);
            counter.check_byte();
        }
        let trace = shim::take_trace();
        assert_eq!(trace.batches.iter().sum::<u32>(), 600);
        let (encoded, signals) = (trace.dispatches.len(), trace.signals);
        assert!(encoded < 150 && signals < 60, "{encoded} and {signals} at period {period}");
    }
}

#[test]
fn a_loop_that_replays_and_reads_seldom_encodes() {
    let gpu = traced(|builder| builder);
    let mut counter = Counter::new(&gpu);
    let turn = |frame: &vkarena::Frame<'_>| {
        (0..3).try_for_each(|step| frame.run(LEN, Count { x: &mut counter.x, step }))
    };
    let graph = gpu.record(turn).unwrap();
    let before = shim::calls("vkEndCommandBuffer");
    for _ in 0..300 {
        graph.replay(1).unwrap();
        counter.expected = counted(counter.expected, 0..3);
        counter.check_byte();
    }
    let encoded = shim::calls("vkEndCommandBuffer") - before;
    assert!((1..100).contains(&encoded), "{encoded}");
}

#[test]
fn a_loop_that_needs_each_signal_does_not_submit_it_separately() {
    let gpu = traced(|builder| builder);
    let mut counter = Counter::new(&gpu);
    shim::start_trace();
    for _ in 0..200 {
        counter.count(&gpu, 1);
        counter.check_byte();
        gpu.wait().unwrap();
    }
    let trace = shim::take_trace();
    assert_eq!(trace.signals, 200);
    assert!(trace.batches.len() < 230, "{}", trace.batches.len());
}

#[test]
fn a_constant_that_holds_the_marker_needs_the_timeline_only_once() {
    let gpu = traced(|builder| builder);
    let mut x = gpu.zeros::<u8>(2).unwrap();
    for value in 0x80..0xc0 {
        x.write(&[0, value]).unwrap();
        shim::start_trace();
        (0..8).for_each(|_| assert_eq!(x.to_vec().unwrap(), [0, value]));
        // One more may close a batch that has grown long.
        assert!(shim::take_trace().signals <= 2, "{value:#x}");
    }
}

#[test]
fn memory_that_is_dropped_after_a_read_is_freed_with_no_further_work() {
    let gpu = traced(|builder| builder.idle_limit(0));
    Counter::new(&gpu).check_byte();
    let mut large = gpu.alloc::<u32>(4 << 20).unwrap();
    gpu.wait().unwrap();
    // The wait has paused the unsignalled reads.
    for value in 0..40 {
        gpu.frame().fill(&mut large.view_mut(..1).unwrap(), value).unwrap();
        assert_eq!(large.view(..1).unwrap().item().unwrap(), value);
    }
    let (before, start) = (gpu.memory().reserved, Instant::now());
    drop(large);
    while gpu.memory().reserved > before - (16 << 20) {
        assert!(start.elapsed() < Duration::from_secs(30), "{:?}", gpu.memory());
        std::thread::yield_now();
    }
}

#[test]
fn a_read_on_a_transfer_queue_follows_the_last_read_and_no_unrelated_kernel() {
    let gpu = support::on_several_queues(on_arrival);
    let (first, mut second) = (Counter::new(&gpu), Counter::new(&gpu));
    first.check(1);
    second.count(&gpu, 1);
    shim::start_trace();
    first.check(1);
    assert_eq!((shim::take_trace().waits, shim::held_dispatches()), (1, 1));
    second.check(1);
}

/// Another thread may recycle the batch just before the wait takes the lock. Here the wait does that
/// itself, when it makes room for a submit that has failed.
#[test]
fn a_wait_whose_batch_has_just_been_recycled_is_no_wait_for_the_unsignalled_one() {
    const SLOW: Duration = Duration::from_millis(300);
    let gpu = support::on_several_queues(on_arrival);
    let (other, mut source) = (gpu.stream().unwrap(), gpu.host_buffer::<u32>(LEN).unwrap());
    let (mut counter, mut copy) = (Counter::new(&gpu), Counter::new(&gpu));
    shim::set_dispatch_time(SLOW);
    gpu.frame().copy(&source, &mut counter.x).unwrap();
    counter.count(&gpu, 1);
    gpu.flush().unwrap();
    counter.x.view(..1).unwrap().item().unwrap();
    other.frame().copy(&source, &mut copy.x).unwrap();
    std::thread::sleep(SLOW);
    shim::inject(shim::Fault::After { skip: 0, times: 1, code: FULL });
    let (is_waiting, has_returned) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let gpu: &Context = &gpu;
        scope.spawn(move || {
            let ended = has_returned.recv_timeout(Duration::from_secs(20));
            gpu.flush().unwrap();
            assert_eq!(ended, Err(RecvTimeoutError::Disconnected), "the wait hung");
        });
        source.map_mut(|_| ()).unwrap();
        drop(is_waiting);
    });
    assert!(shim::heal().is_some());
}

#[test]
fn idle_memory_that_lacks_only_a_signal_makes_way_for_a_submit() {
    let gpu = traced(|builder| builder.idle_limit(64 << 20));
    let (counter, mut large) = (Counter::new(&gpu), gpu.alloc::<u32>(8 << 20).unwrap());
    gpu.frame().fill(&mut large.view_mut(..1).unwrap(), 1).unwrap();
    assert_eq!(large.view(..1).unwrap().item().unwrap(), 1);
    drop(large);
    shim::inject(shim::Fault::Above { bytes: 32 << 20, call: "vkEndCommandBuffer", code: FULL });
    // A software device may take longer over a signal than the library spins for it.
    let is_read = (0..10).any(|attempt| {
        std::thread::sleep(attempt * Duration::from_millis(50));
        counter.x.view(..1).unwrap().item().is_ok()
    });
    assert!(shim::heal().is_some() && is_read);
}

#[test]
fn calls_spin_only_once_for_a_signal_that_slow_work_holds_up() {
    let gpu = traced(|builder| builder.idle_limit(0));
    let mut counter = Counter::new(&gpu);
    shim::set_dispatch_time(Duration::from_millis(500));
    counter.count(&gpu, 1);
    gpu.flush().unwrap();
    counter.check_byte();
    drop(counter);
    let before = shim::calls("vkGetSemaphoreCounterValue");
    (0..100).for_each(|_| _ = gpu.memory());
    let polls = shim::calls("vkGetSemaphoreCounterValue") - before;
    assert!(polls <= 110, "{polls}");
}

#[test]
fn a_context_closes_cleanly_after_an_unsignalled_read() -> Result<()> {
    let gpu = support::builder(on_arrival).build()?;
    let mut counter = Counter::new(&gpu);
    counter.count(&gpu, 1);
    counter.check(1);
    drop(counter);
    gpu.shutdown()
}

/// Mostly the turns of a loop, since only those are submitted again.
fn mix_reads_with_all_else(gpu: &Context, seed: u64) {
    let (mut random, other) = (fastrand::Rng::with_seed(seed), gpu.stream().unwrap());
    let mut counters = [Counter::new(gpu), Counter::new(gpu)];
    for _ in 0..600 {
        let counter = &mut counters[usize::from(random.u8(..8) == 0)];
        match random.u8(..200) {
            0 => gpu.wait().unwrap(),
            1 => gpu.trim().unwrap(),
            2 => *counter = Counter::new(gpu),
            3 => counter.count(&other, 5),
            4 => (0..random.u32(..40)).for_each(|step| counter.count(gpu, step)),
            5 => {
                let values = counter.x.download().unwrap().wait().unwrap();
                assert_eq!(values, [counter.expected; LEN]);
            }
            6..10 => {
                counter.expected = random.u32(..);
                counter.x.write(&[counter.expected; LEN]).unwrap();
            }
            10..14 => counter.check(random.usize(1..20)),
            _ => counter.count(gpu, random.u32(..20) / 18),
        }
        counter.check(1);
    }
}

#[test]
fn reads_are_right_among_waits_transfers_drops_and_other_streams() {
    for seed in 0..support::short_or_long(2, 40) {
        mix_reads_with_all_else(&support::gpu_with(on_arrival), seed);
        mix_reads_with_all_else(&traced(|builder| builder.idle_limit(0)), seed);
        mix_reads_with_all_else(&support::on_several_queues(on_arrival), seed);
    }
}

#[test]
fn threads_that_share_a_queue_each_read_their_own_values() {
    let gpu = support::gpu_with(on_arrival);
    std::thread::scope(|scope| {
        // The longest reads wait for the timeline, while the others put off its signals.
        for (step, len) in [(1, 1), (2, 1), (3, LEN), (4, LEN)] {
            let gpu: &Context = &gpu;
            scope.spawn(move || {
                let mut counter = Counter::new(gpu);
                for _ in 0..300 {
                    counter.count(gpu, step);
                    counter.check(len);
                }
            });
        }
    });
}
