//! Runs each example's program as a user would, with small settings and under validation.

mod deconvolve;
mod denoise;
mod files;
mod products;
mod program;
mod warp;

use program::{Folder, assert_has};

#[test]
fn feedback_agrees_with_the_cpu_in_flat_memory_all_four_ways() {
    let printed = Folder::new().succeeds("feedback", &["200"]);
    assert_eq!(printed.matches("the CPU agrees").count(), 4, "{printed}");
}

#[test]
fn reuse_multiplies_refills_maps_and_reads_twice() {
    let printed = Folder::new().succeeds("reuse", &[]);
    assert_has(&printed, "[85.0, 1360.0, 147.0, 285.0]");
    assert_eq!(printed.matches("[15.0, 4.0, 147.0, 100.0]").count(), 3, "{printed}");
}

#[test]
fn shutdown_names_a_forgotten_buffer_and_reopens() {
    let printed = Folder::new().succeeds("shutdown", &["3", "0"]);
    assert_has(&printed, "shutdown.rs:");
    assert_has(&printed, "cycle 3: computed");
}

#[test]
fn profile_finds_its_leak_and_its_page_names_the_line() {
    let folder = Folder::new();
    let printed = folder.succeeds("profile", &[]);
    let leak = printed.lines().find_map(|line| line.split_once(" kept growing")).unwrap().0;
    assert_has(leak, "profile.rs:");
    let page = std::fs::read_to_string(folder.path("profile.html")).unwrap();
    assert_has(&page, &format!("<code>{leak}</code> kept growing"));
    assert!(folder.path("profile.json").exists());
}

#[test]
fn textures_leave_nothing_behind() {
    let printed = Folder::new().succeeds("textures", &["4"]);
    assert_eq!(printed.matches(" 0 after the drop").count(), 4, "{printed}");
    assert_has(&printed, "after trim: 0 bytes reserved");
}

#[test]
fn conjugate_gradient_reaches_the_known_solution() {
    // The smaller is solved within the first burst, and must survive the steps after that.
    for side in ["2", "50"] {
        assert_has(&Folder::new().succeeds("conjugate_gradient", &[side]), "the largest error is");
    }
}

#[test]
fn runtime_kernel_checks_itself_and_applies_an_expression() {
    assert_has(&Folder::new().succeeds("runtime_kernel", &[]), "agrees with the CPU");
    assert_has(&Folder::new().succeeds("runtime_kernel", &["x * x - 1", "-3.5"]), "11.25");
}

#[test]
fn monte_carlo_agrees_with_the_closed_form() {
    assert_has(&Folder::new().succeeds("monte_carlo", &[]), "standard errors away");
}

#[test]
fn foreign_memory_is_freed_once_and_only_after_its_last_use() {
    let printed = Folder::new().succeeds("foreign_memory", &[]);
    assert_has(&printed, "while a graph still uses it: 0");
    assert_has(&printed, "frees after shutdown: 1");
}

#[test]
fn pipeline_agrees_with_the_cpu_with_one_frame_in_flight_and_with_three() {
    let printed = Folder::new().succeeds("pipeline", &["7"]);
    assert_eq!(printed.matches("the CPU agrees").count(), 2, "{printed}");
}

#[test]
fn service_answers_every_request_and_shuts_down() {
    assert_has(&Folder::new().succeeds("service", &["40"]), "40 answers");
}
