//! Tests that need another process: a different environment, a fork, or an exit.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier, mpsc};
use std::time::{Duration, Instant};

use ash::vk::BufferUsageFlags as Usage;
use vkarena::interop::ForeignBuffer;
use vkarena::{Context, Error, Format, TextureDesc};

use crate::shaders::core::{Count, Slow};
use crate::support::executor::{block_on, poll};
use crate::support::shim::{self, census};
use crate::support::{builder, short_or_long};
use crate::{alone, assert_fails, compute};

const ROLE: &str = "VKARENA_TEST_CHILD";

/// What the parent passed, if this is a child.
fn role() -> Option<String> {
    std::env::var(ROLE).ok()
}

/// Runs the calling test again in a child, which must end with that status.
fn run_child(role: &str, environment: &[(&str, &str)], status: i32) {
    output_of_child(role, environment, status);
}

/// As `run_child`, and returns the child's standard output.
fn output_of_child(role: &str, environment: &[(&str, &str)], status: i32) -> String {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(ROLE, role)
        .envs(environment.iter().copied())
        .output()
        .unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    let ran = out.contains("running 1 test");
    assert!(
        ran && output.status.code() == Some(status),
        "{role}: {}\n{out}{errors}",
        output.status
    );
    out.into()
}

#[test]
fn with_no_loader_no_driver_or_no_layer_the_error_says_what_to_install() {
    match role().as_deref() {
        Some("layer") => {
            let refusal = Context::builder().validation(true).build();
            return assert_fails!(refusal, Unsupported, "apt install vulkan-validationlayers");
        }
        Some(missing) => {
            assert_fails!(Context::new(), NoDevice, missing, "libvulkan1 mesa-vulkan-drivers");
            return assert_fails!(vkarena::devices(), NoDevice, missing);
        }
        None => {}
    }
    let _alone = alone();
    // An empty file with the loader's name comes first on the library path.
    let folder = std::env::temp_dir().join(format!("vkarena-loader-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("libvulkan.so.1"), "").unwrap();
    let (path, nothing) = (folder.to_str().unwrap(), folder.join("none.json"));
    let libraries = format!("{path}:{}", std::env::var("LD_LIBRARY_PATH").unwrap_or_default());
    run_child("loader could not be loaded", &[("LD_LIBRARY_PATH", &libraries)], 0);
    let drivers =
        ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, nothing.to_str().unwrap()));
    run_child("no Vulkan driver", &drivers, 0);
    run_child("layer", &[("VK_LAYER_PATH", path)], 0);
    std::fs::remove_dir_all(&folder).unwrap();
}

#[test]
fn the_environment_picks_a_device_by_part_of_its_name_and_the_builder_wins() {
    let Some(name) = role() else {
        let _alone = alone();
        let name = Context::new().unwrap().device().name.clone();
        for choice in [&name[1..name.len() - 1].to_uppercase(), "no such card"] {
            run_child(&name, &[("VKARENA_DEVICE", choice)], 0);
        }
        return;
    };
    if std::env::var("VKARENA_DEVICE").unwrap() != "no such card" {
        return assert_eq!(Context::new().unwrap().device().name, name);
    }
    assert_fails!(Context::new(), NoDevice, "\"no such card\"", name);
    let devices = vkarena::devices().unwrap();
    let index = devices.iter().position(|device| device.name == name).unwrap();
    assert_eq!(Context::builder().device_index(index).build().unwrap().device().name, name);
    assert_fails!(Context::builder().device_index(devices.len()).build(), NoDevice, "index", name);
}

#[test]
fn a_forked_child_gets_errors_and_makes_no_driver_call_and_its_parent_goes_on() {
    if role().is_none() {
        // The fork happens in a new process, where no other test's thread can be holding a lock.
        return (alone(), run_child("fork", &[], 0)).1;
    }
    let gpu = builder(shim::install).build().unwrap();
    let (mut x, mut arena) = (gpu.upload(&[1u32]).unwrap(), gpu.arena(256).unwrap());
    let texture = gpu.texture(TextureDesc::d1(Format::R8Uint, 1)).unwrap();
    let graph = gpu.record(|frame| frame.run(1, Count { x: &mut x, step: 1 })).unwrap();
    let download = x.download().unwrap();
    graph.replay(1).unwrap();
    let (stream, mut finished) = (gpu.stream().unwrap(), Box::pin(gpu.finished()));
    let is_pending = poll(finished.as_mut(), std::task::Waker::noop()).is_pending();
    let lent = gpu.alloc::<u8>(4).unwrap();
    let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let (foreign, owner) = (ForeignBuffer::new(lent.raw().unwrap().buffer, usage, 4), Arc::new(()));
    // SAFETY: `lent` outlives it, and neither is used.
    let wrapped = unsafe { gpu.wrap_buffer::<u8, _>(foreign, owner.clone()) }.unwrap();

    // SAFETY: the child takes no lock that another thread may hold, and ends with `_exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let before = census();
        let mut results = vec![
            gpu.alloc::<u8>(1).map(drop),
            gpu.frame().run(1, Count { x: &mut x, step: 1 }),
            gpu.record(|_| Ok(())).map(drop),
            gpu.trim(),
            arena.frame().alloc::<u8>(1).map(drop),
            x.map(|_| ()),
            x.write(&[2]),
            texture.to_vec::<u8>().map(drop),
            graph.replay(1),
            download.wait().map(drop),
            Context::new().map(drop),
            gpu.stream().map(drop),
            block_on(stream.ready()),
        ];
        results.extend(is_pending.then(|| block_on(finished)));
        drop((x, arena, texture, graph, wrapped, lent, stream, gpu.clone()));
        results.push(gpu.shutdown());
        let is_refusal = |result: &Result<(), Error>| matches!(result, Err(error @ Error::DeviceLost { .. }) if error.to_string().contains("forked"));
        let wrong = results.iter().position(|result| !is_refusal(result));
        // The drop of a foreign buffer's owner would call the driver too.
        let called = census() != before || Arc::strong_count(&owner) == 1;
        let status = wrong.map_or(i32::from(called), |index| 10 + index as i32);
        // SAFETY: it has no preconditions.
        unsafe { libc::_exit(status) }
    }
    assert_eq!(signal_and_status(child), (0, 0));
    assert_eq!((download.wait().unwrap(), x.item().unwrap()), (vec![1], 4));
}

/// On NVIDIA's driver the crash is real. Elsewhere the shim gives the device NVIDIA's vendor id, and
/// an exit hook stands in for the driver's.
#[cfg(target_env = "gnu")]
#[test]
fn a_forked_child_exits_with_its_status_and_all_its_output() {
    static IS_FORKED: AtomicBool = AtomicBool::new(false);
    extern "C" fn hook_of_the_driver() {
        if IS_FORKED.load(SeqCst) {
            std::process::abort();
        }
    }
    extern "C" fn hook_of_the_child() {
        // SAFETY: the format has no arguments.
        unsafe { libc::printf(c"[from its exit hook]".as_ptr()) };
    }
    if role().is_none() {
        let _alone = alone();
        let printed = output_of_child("fork and exit", &[], 0);
        assert!(printed.contains("[from Rust][from C][from its exit hook]"), "{printed}");
        return;
    }
    // SAFETY: the hook may run at any exit.
    unsafe { libc::atexit(hook_of_the_driver) };
    shim::simulate(shim::Device {
        properties: Some(|core, _| core.vendor_id = 0x10de),
        ..Default::default()
    });
    let gpu = builder(shim::install).validation(false).build().unwrap();
    compute(&gpu, 1).unwrap();
    let x = gpu.upload(&[1u32]).unwrap();

    // SAFETY: no other thread of this process holds a lock that the child takes.
    let child = unsafe { libc::fork() };
    if child == 0 {
        IS_FORKED.store(true, SeqCst);
        drop((x, gpu));
        // With no line break, each text stays in its buffer until the exit.
        print!("[from Rust]");
        // SAFETY: the format has no arguments, and the hook may run at any exit.
        unsafe {
            libc::printf(c"[from C]".as_ptr());
            libc::atexit(hook_of_the_child);
        }
        std::process::exit(7);
    }
    assert_eq!(signal_and_status(child), (0, 7));
    assert_eq!(x.item().unwrap(), 1);
}

/// Waits for a forked child.
fn signal_and_status(child: libc::pid_t) -> (i32, i32) {
    let mut status = -1;
    // SAFETY: `status` is valid for a write.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    (status & 0x7f, status >> 8)
}

#[test]
fn a_waiter_thread_starts_only_for_a_future_that_must_wait_and_ends_at_shutdown() {
    if role().is_none() {
        return (alone(), run_child("waiter", &[], 0)).1;
    }
    let waiters = || {
        let name = |task: std::fs::DirEntry| std::fs::read_to_string(task.path().join("comm")).ok();
        let names = std::fs::read_dir("/proc/self/task").unwrap().flatten().filter_map(name);
        names.filter(|name| name.trim() == "vkarena waiter").count()
    };
    shim::simulate(crate::support::several_queues());
    let gpu = builder(shim::install).build().unwrap();
    compute(&gpu.stream().unwrap(), 1).unwrap();
    let x = gpu.zeros::<u32>(1).unwrap();
    x.download().unwrap().wait().unwrap();
    block_on(gpu.finished()).unwrap();
    assert_eq!(waiters(), 0);
    assert_eq!((block_on(x.download().unwrap()).unwrap(), waiters()), (vec![0], 1));
    drop(x);
    gpu.shutdown().unwrap();
    // The system may list a thread for a moment after it has been joined.
    assert!(
        (0..100)
            .any(|_| waiters() == 0 || (std::thread::sleep(Duration::from_millis(10)), false).1)
    );
}

/// SwiftShader needs this. The shim makes the work seem to take a known time.
#[test]
fn an_exit_waits_for_submitted_work_where_the_driver_needs_that() {
    const WORK: Duration = Duration::from_secs(2);
    if role().is_none() {
        let (_alone, start) = (alone(), Instant::now());
        run_child("exit", &[], 42);
        return assert!(start.elapsed() >= WORK);
    }
    let gpu = builder(|builder, quirks| {
        quirks.finish_before_exit = true;
        shim::install(builder, quirks).validation(false).check_access(false)
    });
    let gpu = gpu.build().unwrap();
    let mut x = gpu.zeros(1).unwrap();
    shim::set_dispatch_time(WORK);
    gpu.frame().run(1, Count { x: &mut x, step: 1 }).unwrap();
    gpu.flush().unwrap();
    std::process::exit(42);
}

/// The exit is a race, so it is run many times, at different moments.
#[test]
fn a_process_exits_cleanly_while_workers_compute_and_drop_their_last_handles() {
    let Some(role) = role() else {
        let _alone = alone();
        return (0..short_or_long(6, 320)).for_each(|seed| run_child(&seed.to_string(), &[], 42));
    };
    let mut random = fastrand::Rng::with_seed(role.parse().unwrap());
    let (validation, (ready, all_ready)) = (random.bool(), mpsc::channel());
    let together = Arc::new(Barrier::new(3));
    for works_on in [false, true] {
        let (ready, together) = (ready.clone(), together.clone());
        let delay = Duration::from_micros(random.u64(..2000));
        std::thread::spawn(move || {
            let gpu = Context::builder().validation(validation).build().unwrap();
            if validation {
                // The layer creates globals on first use, and an exit at that moment cannot be guarded.
                compute(&gpu, 1).unwrap();
            }
            let mut x = gpu.zeros(1).unwrap();
            gpu.frame().run(1, Slow { x: &mut x }).unwrap();
            ready.send(()).unwrap();
            together.wait();
            std::thread::sleep(delay);
            // The waiter thread is in the driver when the exit comes, or is about to be.
            let mut awaited = |stream: Context| {
                stream.frame().run(1, Count { x: &mut x, step: 1 })?;
                block_on(stream.finished())
            };
            while works_on && compute(&gpu, 1).and_then(|()| awaited(gpu.stream()?)).is_ok() {}
        });
    }
    drop(ready);
    assert_eq!(all_ready.iter().take(2).count(), 2);
    together.wait();
    std::thread::sleep(Duration::from_micros(random.u64(..2000) << random.u8(..5)));
    std::process::exit(42);
}
