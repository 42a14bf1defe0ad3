//! What a profile writes: the table, the trace and the page.

use std::collections::BTreeMap;

use serde_json::Value;
use vkarena::profile::Report;
use vkarena::runtime::Program;

use super::{MIB, count, leaky, named};
use crate::assert_fails;
use crate::program::Folder;
use crate::support::gpu;

/// Ends whatever element, attribute, string or line it is put in, unless it is escaped.
pub const MARKUP: &str =
    "</title></text></code></style>\"'><img src=x><script>1</script>&lt;\\\n\x1b[2J";

fn events(report: &Report) -> Vec<Value> {
    let mut trace: Value = serde_json::from_str(&report.to_trace()).unwrap();
    serde_json::from_value(trace["traceEvents"].take()).unwrap()
}

fn nanoseconds(microseconds: &Value) -> u128 {
    (microseconds.as_f64().unwrap() * 1000.0).round() as u128
}

#[test]
fn the_trace_holds_each_run_and_each_step_of_the_leak() {
    let (report, line) = leaky(&gpu());
    let (events, kernel) = (events(&report), named(report.kernels(), "count"));
    let runs: Vec<_> = events.iter().filter(|event| event["name"] == *kernel.name).collect();
    assert_eq!(runs.len(), 40);
    let total: u128 = runs.iter().map(|run| nanoseconds(&run["dur"])).sum();
    assert_eq!(total, kernel.total.as_nanos());

    // Each run lies between the start of its submit and the end of the read that follows it.
    let starting = |name: &str| -> Vec<_> {
        events.iter().filter(|event| event["name"].as_str().unwrap().starts_with(name)).collect()
    };
    let end = |event: &Value| nanoseconds(&event["ts"]) + nanoseconds(&event["dur"]);
    let (submits, reads) = (starting("submit"), starting("read at"));
    let [submits, reads] =
        [submits, reads].map(|calls| calls.into_iter().filter(|it| it["ph"] == "X"));
    for ((run, submit), read) in runs.iter().zip(submits).zip(reads) {
        assert!(nanoseconds(&submit["ts"]) <= nanoseconds(&run["ts"]) && end(run) <= end(read));
    }

    let leak = starting(&format!("{}:{line} buffer", report.lines()[0].site.file()));
    let sizes: Vec<_> = leak.iter().map(|event| event["args"]["bytes"].as_u64().unwrap()).collect();
    assert_eq!(sizes, Vec::from_iter((0..=40).chain([40]).map(|step| step * MIB)));
}

#[test]
fn slices_on_one_track_never_overlap_however_many_threads_call() {
    let gpu = gpu();
    let profile = gpu.profile().unwrap();
    let work = || {
        let mut x = gpu.zeros::<u32>(4096).unwrap();
        for _ in 0..10 {
            count(&gpu, &mut x, 3);
            x.to_vec().unwrap();
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    let (mut ends, mut reads) = (BTreeMap::new(), 0);
    for event in events(&profile.finish().unwrap()).iter().filter(|event| event["ph"] == "X") {
        let start = nanoseconds(&event["ts"]);
        let before = ends.insert(event["tid"].as_u64(), start + nanoseconds(&event["dur"]));
        assert!(before.unwrap_or(0) <= start, "{event}");
        reads += usize::from(event["name"].as_str().unwrap().starts_with("read at"));
    }
    assert_eq!(reads, 40);
}

#[test]
fn labels_stay_text_in_the_table_the_trace_and_the_page() {
    let (plain, _) = leaky(&gpu());
    let mut marked = plain.clone();
    vkarena::testing::relabel(&mut marked, MARKUP);

    let table = marked.to_string();
    assert_eq!(table.lines().count(), plain.to_string().lines().count());
    assert!(!table.contains('\x1b'));
    let kernel = format!("{}{MARKUP}", plain.kernels()[0].name);
    assert_eq!(events(&marked).iter().filter(|event| event["name"] == *kernel).count(), 40);
    let syntax = |page: String| page.matches(['<', '>', '"', '\'']).collect::<String>();
    assert_eq!(syntax(marked.to_html()), syntax(plain.to_html()));
}

#[test]
fn a_run_time_kernel_is_timed_under_whatever_name_it_was_given() {
    let source = "#version 450\nlayout(local_size_x = 1) in;\nvoid main() {}";
    let (gpu, program) = (gpu(), Program::from_glsl(MARKUP, source).unwrap());
    let profile = gpu.profile().unwrap();
    gpu.frame().run(1, program.bind([]).unwrap()).unwrap();
    let report = profile.finish().unwrap();
    assert_eq!((&*report.kernels()[0].name, report.kernels()[0].count), (program.name(), 1));
    assert_eq!(named(report.calls(), "pipeline build").count, 1);
    assert!(program.name().contains("<img") && !report.to_html().contains("<img"));
}

#[test]
fn the_extension_picks_the_format_even_for_a_profile_of_nothing() {
    let (report, folder) = (gpu().profile().unwrap().finish().unwrap(), Folder::new());
    let saved = |name| {
        report.save(folder.path(name)).unwrap();
        std::fs::read_to_string(folder.path(name)).unwrap()
    };
    assert_eq!(saved("a.HTML"), report.to_html());
    assert_eq!(saved("a.json"), report.to_trace());
    assert_eq!(saved("a"), format!("{report}\n"));
    assert!(!events(&report).is_empty() && !report.to_html().contains("NaN"));
    assert_fails!(report.save(folder.path("no/a.html")), Other, "a.html", "folder that exists");
}
