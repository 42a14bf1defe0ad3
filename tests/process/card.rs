//! What the system sees of the process: its resident size and, on NVIDIA, `nvidia-smi`.
//!
//! Where a size is measured, validation is off: the layer's own memory grows.

use std::process::Command;
use std::time::{Duration, Instant};

use vkarena::{Context, DeviceKind};

use crate::shaders::core::{Count, Length};
use crate::support::shim::{self, census};
use crate::support::{builder, gpu, short_or_long};
use crate::{alone, assert_fails, compute, report};

const MIB: u64 = 1 << 20;

fn counted_context() -> Context {
    builder(|builder, quirks| shim::install(builder, quirks).validation(false)).build().unwrap()
}

fn resident_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

/// Asks `nvidia-smi` about the GPUs.
struct Smi;

impl Smi {
    fn of(gpu: &Context) -> Option<Self> {
        gpu.device().driver.contains("NVIDIA").then_some(Self)
    }

    fn ask(&self, arguments: &[&str]) -> String {
        let output = Command::new("nvidia-smi").args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn used_mib(&self) -> u64 {
        let cards = self.ask(&["--query-gpu=memory.used", "--format=csv,noheader,nounits"]);
        cards.lines().map(|card| card.trim().parse::<u64>().unwrap()).sum()
    }

    /// In a container it may list other ids, or none.
    fn processes(&self) -> Vec<u32> {
        let all = self.ask(&["--query", "--display=PIDS"]);
        let ids = all.lines().filter(|line| line.trim().starts_with("Process ID"));
        ids.filter_map(|line| line.split(':').nth(1)?.trim().parse().ok()).collect()
    }

    /// The driver frees lazily. This waits up to 10 s for usage to fall to `mib`, and returns the usage.
    fn settled(&self, mib: u64) -> u64 {
        let start = Instant::now();
        loop {
            match self.used_mib() {
                used if used <= mib || start.elapsed().as_secs() > 10 => return used,
                _ => std::thread::sleep(Duration::from_millis(100)),
            }
        }
    }
}

#[test]
fn after_shutdown_the_process_holds_nothing_on_the_card() {
    let _alone = alone();
    let smi = Smi::of(&Context::new().unwrap());
    let before = smi.as_ref().map(|smi| (smi.used_mib(), smi.processes()));
    let gpu = counted_context();
    compute(&gpu, 1).unwrap();
    drop(gpu.zeros::<u8>(200 << 20).unwrap());
    gpu.wait().unwrap();
    let (held, resident) = (census().bytes, resident_mib());
    let during = smi.as_ref().map(|smi| (smi.used_mib(), smi.processes()));
    let software = gpu.device().kind == DeviceKind::Software;
    gpu.shutdown().unwrap();
    assert!(held >= 200 * MIB && census().objects.is_empty(), "{:?}", census());
    report(format_args!("resident: {resident:.0} MiB open, {:.0} after shutdown", resident_mib()));
    assert!(!software || resident_mib() < resident - 190.0);
    if let Some(((smi, before), during)) = smi.zip(before).zip(during) {
        let (after, id) = ((smi.settled(before.0), smi.processes()), std::process::id());
        report(format_args!(
            "nvidia-smi, MiB used and processes (this is {id}): {before:?} before, {during:?} \
             open, {after:?} after shutdown"
        ));
        assert!(during.0 >= before.0 + 200 && after.0 <= before.0);
        assert!(!after.1.contains(&id) && after.1.len() <= before.1.len());
    }
}

/// Without the library's workaround, NVIDIA's driver fails the thirtieth instance, so even the short
/// run makes more than thirty.
#[test]
fn a_context_opens_runs_and_closes_again_and_again() {
    let _alone = alone();
    let (cycles, start, mut warm) = (short_or_long(32, 200), Instant::now(), None);
    let open_files = || {
        let files = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        let targets = files.filter_map(|file| std::fs::read_link(file.path()).ok());
        // SwiftShader leaks this one each time that it is loaded: see docs/drivers.md.
        targets.filter(|target| !target.to_string_lossy().contains("memfd:swiftshader_jit")).count()
    };
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    for cycle in 0..cycles {
        let gpu = counted_context();
        compute(&gpu, cycle).unwrap();
        gpu.shutdown().unwrap();
        assert!(census().objects.is_empty(), "{:?}", census());
        warm.get_or_insert_with(|| (open_files(), threads(), resident_mib()));
    }
    let (warm, end) = (warm.unwrap(), (open_files(), threads(), resident_mib()));
    report(format_args!(
        "{cycles} cycles, {:.0?} each; files, threads and resident MiB: {warm:.1?}, then {end:.1?}",
        start.elapsed() / cycles
    ));
    // The harness may start the next test's thread meanwhile.
    assert!(end.0 < warm.0 + 10 && end.1 < warm.1 + 10);
}

#[test]
fn a_full_card_gives_an_error_that_names_the_line_and_trim_gives_all_back() {
    let _alone = alone();
    let gpu = counted_context();
    compute(&gpu, 1).and_then(|()| gpu.trim()).unwrap();
    // NVIDIA's driver keeps some memory after the first fill, in proportion to what was mapped.
    fill_the_card_and_trim(&gpu, 8 + gpu.device().memory_bytes / MIB / 2048);
    fill_the_card_and_trim(&gpu, 8);
    compute(&gpu, 2).unwrap();
}

fn fill_the_card_and_trim(gpu: &vkarena::Context, driver_keeps_mib: u64) {
    let (smi, device) = (Smi::of(gpu), gpu.device());
    let before = smi.as_ref().map(Smi::used_mib);
    let earlier = gpu.upload(&[7u32; 1000]).unwrap();
    let bytes = (device.memory_bytes / 40).min(device.limits.buffer_bytes) as usize;

    // Nothing is written to them, so a software device does not fill the machine.
    let mut held = Vec::new();
    let (refusal, line) = loop {
        match (gpu.alloc::<u8>(bytes), line!()) {
            (Ok(buffer), _) => held.push(buffer),
            refused => break refused,
        }
    };
    let (full, during) = (census().bytes, smi.as_ref().map(Smi::used_mib));
    report(format_args!("{}", refusal.as_ref().unwrap_err()));
    let site = format!("{}:{line}", file!());
    let row = format!("{} buffers   {site}", held.len());
    assert_fails!(refusal, OutOfMemory, format!("at {site}"), row);
    assert!(full == gpu.memory().reserved && full > device.memory_bytes / 2, "{full}");
    assert_eq!(earlier.to_vec().unwrap(), [7; 1000]);

    drop((held, earlier));
    gpu.trim().unwrap();
    assert_eq!((census().bytes, gpu.memory().reserved), (0, 0));
    if let Some(((smi, before), during)) = smi.zip(before).zip(during) {
        let after = smi.settled(before + driver_keeps_mib);
        report(format_args!("nvidia-smi, MiB: {before} before, {during} full, {after} trimmed"));
        assert!(during >= full / MIB && after <= before + driver_keeps_mib);
    }
}

#[test]
fn frames_without_a_wait_leave_resident_and_reserved_memory_flat() {
    let _alone = alone();
    let gpu = counted_context();
    let frames = match gpu.device().kind {
        DeviceKind::Software => short_or_long(30_000, 1_000_000),
        _ => short_or_long(100_000, 1_000_000),
    };
    let (mut x, mut expected, start) = (gpu.zeros::<u32>(64).unwrap(), 0u32, Instant::now());
    let mut run = |steps: std::ops::Range<u32>| {
        for step in steps {
            let frame = gpu.frame();
            let mut next = frame.alloc(64).unwrap();
            frame.copy(&x, &mut next).unwrap();
            frame.run(64, Count { x: &mut next, step }).unwrap();
            frame.copy(&next, &mut x).unwrap();
            expected = expected.wrapping_mul(3).wrapping_add(step);
        }
        (resident_mib(), gpu.memory(), census().bytes)
    };
    let (warm, end) = (run(0..frames / 4), run(frames / 4..frames));
    assert_eq!(x.to_vec().unwrap(), [expected; 64]);
    report(format_args!(
        "{frames} frames in {:.1?}: resident {:.1} MiB after a quarter, {:.1} at the end; \
         reserved {} MiB",
        start.elapsed(),
        warm.0,
        end.0,
        end.2 / MIB
    ));
    assert_eq!((warm.1, warm.2), (end.1, end.2));
    assert!(end.0 < warm.0 + 4.0);
}

/// Without the library's workaround, NVIDIA's driver gives such a binding a length of zero.
#[test]
fn a_binding_of_3_gib_or_the_largest_there_is_is_right_at_its_last_element() {
    let _alone = alone();
    let gpu = gpu();
    let (most, frame) = (gpu.device().limits.binding_bytes, gpu.frame());
    // The buffer is one element longer than the binding.
    let room = (gpu.device().memory_bytes / 2).min(gpu.device().limits.buffer_bytes - 4);
    let len = (most.min(3 << 30).min(room) / 4) as usize;
    let (mut x, mut seen) = (gpu.zeros::<u32>(len + 1).unwrap(), gpu.zeros::<u32>(2).unwrap());
    let mut bound = x.view_mut(..len).unwrap();
    bound.view_mut(len - 1..).unwrap().write(&[5]).unwrap();
    frame.run(len, Count { x: &mut bound, step: 1 }).unwrap();
    frame.run(1, Length { x: &bound, seen: &mut seen }).unwrap();
    assert_eq!(seen.to_vec().unwrap(), [len as u32, 16]);
    assert_eq!(x.view(len - 2..).unwrap().to_vec().unwrap(), [1, 16, 0]);
    // An address that wrapped would have counted one of these twice, or never.
    for at in [0, len / 3 - 1, len / 3 * 2 - 1, len / 3 * 2] {
        assert_eq!(x.view(at..=at).unwrap().item().unwrap(), 1, "element {at}");
    }
    if 4 * (len as u64 + 1) > most {
        assert_fails!(frame.run(1, Length { x: &x, seen: &mut seen }), TooLarge, most.to_string());
    }
    report(format_args!("a binding of {} MiB is right at its last element", len >> 18));
}

#[test]
fn thousands_of_graphs_take_little_host_memory() {
    let _alone = alone();
    let gpu = counted_context();
    let mut x = gpu.zeros::<u32>(1).unwrap();
    // The batches in flight take the driver's memory too, whatever the number of graphs.
    (0..5000).try_for_each(|_| gpu.frame().run(1, Count { x: &mut x, step: 0 })).unwrap();
    gpu.wait().unwrap();
    for (steps, replays) in [(1, 1), (4, 1), (1, 64)] {
        let before = resident_mib();
        let mut record = |_| {
            let step = |frame: &vkarena::Frame<'_>| {
                (0..steps).try_for_each(|_| frame.run(1, Count { x: &mut x, step: 0 }))
            };
            gpu.record(step).unwrap()
        };
        let count = if replays == 1 { 5000 } else { 500 };
        let graphs: Vec<_> = (0..count).map(&mut record).collect();
        graphs.iter().for_each(|graph| graph.replay(replays).unwrap());
        assert_eq!(x.item().unwrap(), 0);
        let grown = resident_mib() - before;
        report(format_args!(
            "{count} graphs of {steps} steps, replayed {replays} times: {grown:.1} MiB resident"
        ));
        // The smallest command buffer takes NVIDIA's driver 43 KiB, and a short graph has none.
        let most_kib =
            if steps * replays == 1 { 8.0 } else { 64.0 + steps as f64 * replays as f64 * 2.0 };
        assert!(grown * 1024.0 < most_kib * f64::from(count));
    }
    drop(x);
    gpu.shutdown().unwrap();
}
