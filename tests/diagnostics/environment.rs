//! `VKARENA_PROFILE`, which profiles a program without any change to its code.

use std::fs::{self, File};

use vkarena::Context;

use crate::program::{Folder, assert_has};
use crate::shaders::core::Count;
use crate::support::gpu;
use crate::{assert_fails, compute, is_child, rerun};

fn rerun_into(folder: &Folder, name: &str) {
    rerun(&[("VKARENA_PROFILE", folder.path(name).as_ref())]);
}

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path(name)).unwrap()
}

#[test]
fn each_context_writes_a_file_of_its_own_when_its_device_closes() {
    if is_child() {
        let (first, second) = (gpu(), gpu());
        compute(&first, 3);
        // The program can take its own profile at the same time.
        let own = second.profile().unwrap();
        compute(&second, 4);
        assert_eq!(own.finish().unwrap().activity().dispatches, 4);
        compute(&second, 1);
        first.trim().unwrap();
        assert_eq!(first.memory().reserved, 0);
        drop((first, second));
        let file = std::env::var_os("VKARENA_PROFILE").unwrap();
        assert_has(&fs::read_to_string(file).unwrap(), "3 kernel runs");
        let third = Context::new().unwrap();
        compute(&third, 7);
        return third.shutdown().unwrap();
    }
    let folder = Folder::new();
    fs::write(folder.path("run.txt"), "an earlier, longer profile\n".repeat(1000)).unwrap();
    rerun_into(&folder, "run.txt");
    for (name, runs) in [("run.txt", 3), ("run-2.txt", 5), ("run-3.txt", 7)] {
        let table = read(&folder, name);
        assert_has(&table, &format!(" {runs} kernel runs"));
        assert!(!table.contains("earlier") && !table.contains("without a time"), "{table}");
    }
}

#[test]
fn a_program_that_exits_with_its_context_open_still_gets_its_profile() {
    if is_child() {
        let gpu = gpu();
        compute(&gpu, 6);
        let mut x = gpu.zeros(64).unwrap();
        gpu.frame().run(64, Count { x: &mut x, step: 1 }).unwrap();
        gpu.flush().unwrap();
        // Some drivers crash at exit if work is still running.
        std::thread::sleep(std::time::Duration::from_millis(500));
        std::process::exit(0);
    }
    let folder = Folder::new();
    rerun_into(&folder, "run.html");
    let page = read(&folder, "run.html");
    assert_has(&page, "<b>7</b>kernel runs");
    assert_has(&page, "Kernel runs without a time: 1.");
    assert!(page.ends_with("</html>\n"));
}

#[test]
fn a_file_that_another_process_is_filling_is_passed_over() {
    if is_child() {
        return compute(&gpu(), 2);
    }
    let folder = Folder::new();
    fs::write(folder.path("run.json"), "taken").unwrap();
    let taken = File::open(folder.path("run.json")).unwrap();
    taken.lock().unwrap();
    rerun_into(&folder, "run.json");
    taken.unlock().unwrap();
    assert_eq!(read(&folder, "run.json"), "taken");
    let trace: serde_json::Value = serde_json::from_str(&read(&folder, "run-2.json")).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().iter().any(|event| event["ph"] == "X"));
}

#[cfg(target_os = "linux")]
#[test]
fn standard_error_takes_the_table_of_each_context_in_turn() {
    if is_child() {
        return [2, 3].into_iter().for_each(|runs| compute(&gpu(), runs));
    }
    let printed = rerun(&[("VKARENA_PROFILE", "/dev/stderr".as_ref())]).stderr;
    let printed = String::from_utf8(printed).unwrap();
    assert!(printed.find(" 2 kernel runs").unwrap() < printed.find(" 3 kernel runs").unwrap());
}

#[test]
fn a_file_that_cannot_be_written_is_an_error_before_any_work() {
    if is_child() {
        return assert_fails!(Context::new(), Other, "VKARENA_PROFILE", "missing", "folder");
    }
    let folder = Folder::new();
    rerun_into(&folder, "missing/run.html");
    assert!(!folder.path("missing").exists());
}
