//! `Context::prepare`, and the pipeline cache file.

use std::fs;
use std::path::Path;

use log::Level;
use vkarena::Specialized;

use crate::program::Folder;
use crate::shaders::core::Count;
use crate::shaders::mapping::{Constants, constants};
use crate::support::shim::take_trace;
use crate::{Turn, assert_fails, compute, traced};

/// Computes with that cache. Returns how many of its bytes were given to the driver.
fn run_with(cache: &Path) -> usize {
    compute(&traced(|builder| builder.pipeline_cache(cache)), 2);
    let seen = take_trace();
    assert_eq!(seen.pipelines, [true]);
    seen.caches[0]
}

fn was_logged(turn: &Turn, level: Level, words: &str) -> bool {
    turn.logged("vkarena", level).iter().any(|message| message.contains(words))
}

#[test]
fn the_cache_is_written_at_the_close_and_handed_to_the_next_context() {
    let (turn, folder) = (Turn::take(), Folder::new());
    let cache = folder.path("new/folder/cache");
    assert_eq!(run_with(&cache), 0);
    // The header of Vulkan's cache data alone has 32 bytes.
    assert!(run_with(&cache) >= 32);
    assert!(!was_logged(&turn, Level::Info, "cache") && !was_logged(&turn, Level::Warn, ""));
    assert_eq!(fs::read_dir(folder.path("new/folder")).unwrap().count(), 1);
}

#[test]
fn a_stale_damaged_or_truncated_cache_never_reaches_the_driver_and_is_replaced() {
    let (turn, folder) = (Turn::take(), Folder::new());
    let cache = folder.path("cache");
    run_with(&cache);
    let good = fs::read(&cache).unwrap();
    let magic = good.iter().position(|&byte| byte == b'\n').unwrap() + 1;
    let flipped = |at: usize| [&good[..at], &[good[at] ^ 3], &good[at + 1..]].concat();
    let cut = |len: usize| good[..len].to_vec();
    let cases = [
        ("another driver's", flipped(magic)),
        ("another version's", flipped(magic - 2)),
        ("damaged in its magic line", flipped(0)),
        ("damaged in its data", flipped(good.len() - 1)),
        ("too long", [&good[..], b"more"].concat()),
        ("cut in its data", cut(good.len() - 1)),
        ("cut in its header", cut(magic + 3)),
        ("cut in its magic line", cut(9)),
        ("empty", cut(0)),
    ];
    for (what, bytes) in cases {
        fs::write(&cache, &bytes).unwrap();
        assert_eq!(run_with(&cache), 0, "{what}");
        assert_eq!(was_logged(&turn, Level::Info, "stale or damaged"), !bytes.is_empty(), "{what}");
        drop(traced(|builder| builder.pipeline_cache(&cache)));
        assert!(take_trace().caches[0] > 0, "{what}");
    }
}

#[test]
fn a_file_that_is_no_cache_is_left_alone_with_a_warning() {
    let (turn, folder) = (Turn::take(), Folder::new());
    let file = folder.path("precious");
    let contents: [&[u8]; 4] =
        [b"x", b"vkarena pipeline cache notes\n", b"\x89PNG\r\n\x1a\n\0\0", &[0; 999]];
    for bytes in contents {
        fs::write(&file, bytes).unwrap();
        assert_eq!(run_with(&file), 0);
        assert_eq!(fs::read(&file).unwrap(), bytes);
        assert!(was_logged(&turn, Level::Warn, "something other than a cache"));
    }
    let gpu = traced(|builder| builder.pipeline_cache(folder.path("late")));
    fs::write(folder.path("late"), "written while the context was open").unwrap();
    drop(gpu);
    assert!(fs::read(folder.path("late")).unwrap().starts_with(b"written"));
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_a_warning() {
    let (turn, folder) = (Turn::take(), Folder::new());
    fs::create_dir(folder.path("folder")).unwrap();
    fs::write(folder.path("read-only"), "").unwrap();
    let mut permissions = folder.path("read-only").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(folder.path("read-only"), permissions).unwrap();
    for name in ["folder", "read-only", "read-only/beneath"] {
        assert_eq!(run_with(&folder.path(name)), 0);
        assert!(was_logged(&turn, Level::Warn, "was not saved"), "{name}");
    }
    assert!(
        folder.path("folder").is_dir() && fs::read(folder.path("read-only")).unwrap().is_empty()
    );
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2, "a draft was left behind");
}

#[cfg(unix)]
#[test]
fn a_link_to_the_cache_stays_a_link() {
    let (_turn, folder) = (Turn::take(), Folder::new());
    fs::write(folder.path("cache"), "").unwrap();
    std::os::unix::fs::symlink("cache", folder.path("link")).unwrap();
    run_with(&folder.path("link"));
    assert!(folder.path("link").is_symlink() && run_with(&folder.path("cache")) > 0);
}

#[test]
fn a_prepared_kernel_builds_nothing_at_its_first_run() {
    let _turn = Turn::take();
    let gpu = traced(|builder| builder);
    let wide = constants::Constants { width: 8, ..Default::default() };
    gpu.prepare::<Count>(()).unwrap();
    gpu.prepare::<Constants>(Default::default()).unwrap();
    gpu.prepare::<Constants>(wide).unwrap();
    assert!(take_trace().pipelines.len() >= 3);

    compute(&gpu, 1);
    let (frame, mut seen) = (gpu.frame(), gpu.zeros::<f32>(8).unwrap());
    frame.run(4, Constants { seen: &mut seen }).unwrap();
    frame.run(4, Specialized::new(Constants { seen: &mut seen }, Default::default())).unwrap();
    frame.run(8, Specialized::new(Constants { seen: &mut seen }, wide)).unwrap();
    assert_eq!(seen.to_vec().unwrap(), Vec::from_iter((0..8).map(|i| (i - 3) as f32 * 1.5)));
    assert_eq!(take_trace().pipelines, [false; 0]);
}

#[test]
fn prepare_refuses_what_a_run_would() {
    let _turn = Turn::take();
    let huge = constants::Constants { width: 1 << 20, ..Default::default() };
    assert_fails!(traced(|builder| builder).prepare::<Constants>(huge), TooLarge, "1048576");
    assert_eq!(take_trace().pipelines, [false; 0]);
}
