//! Kernels that ship compiled: when they are used, refreshed and refused.

use std::collections::BTreeMap;
use std::fs;
use std::time::SystemTime;

use vkarena_build::Builder;

use crate::{Project, assert_has, shader};

const COMMAND: &str = "cargo check -p my-crate";

impl Project {
    /// A package in `crate/` with two kernels, which include a file of each origin.
    fn shipping() -> Self {
        let project = Self(Self::new().0.join("crate"));
        let includes = "#include \"own.glsl\"\n#include <near.glsl>\n#include <other/far.glsl>
            #include <vkarena.glsl>\nbuffer Y { T y[]; }; shared T s[4];";
        project.write("shaders/a.comp", shader(includes, "y[vka_index()] = s[int(y[1])] * OWN;"));
        project.write("shaders/sub/b.comp", shader("buffer Y { int y[]; };", "y[0] = N;"));
        project.write("shaders/own.glsl", "// own\n#define OWN 2\n");
        project.write("../near/near.glsl", "// near\n").write("../other/far.glsl", "// far\n");
        project.refresh().unwrap();
        project
    }

    /// It would fail if it tried to compile.
    fn shipped(&self) -> Builder {
        let offer = format!("other\t{}", self.0.with_file_name("other").display());
        (self.builder().shipped().include(self.0.join("../near")).define("N", "1"))
            .generic("Real", ["f32", "f64"], ["a.comp"])
            .env("DEP_OTHER_VKARENA_INCLUDES", offer)
            .env("VKARENA_GLSLC", "no-such-compiler")
    }

    fn refreshing(&self) -> Builder {
        self.shipped().env("VKARENA_GLSLC", "").env("VKARENA_REFRESH", "other, my_crate")
    }

    fn refresh(&self) -> Result<String, String> {
        self.build_with(self.refreshing())
    }

    fn load(&self) -> Result<String, String> {
        self.build_with(self.shipped())
    }

    fn stored(&self) -> BTreeMap<String, (String, SystemTime)> {
        let entries = fs::read_dir(self.0.join("shaders/compiled")).unwrap().flatten();
        let read = |entry: fs::DirEntry| {
            let contents = fs::read_to_string(entry.path()).unwrap();
            let modified = entry.metadata().unwrap().modified().unwrap();
            (entry.file_name().into_string().unwrap(), (contents, modified))
        };
        entries.map(read).collect()
    }

    fn edit(&self, file: &str, change: impl Fn(String) -> String) -> &Self {
        self.write(file, change(fs::read_to_string(self.0.join(file)).unwrap()))
    }
}

#[test]
fn stored_kernels_give_the_same_code_with_no_compiler_and_hold_no_path() {
    let project = Project::shipping();
    let (code, stored) = (project.refresh().unwrap(), project.stored());
    assert_eq!(stored.keys().collect::<Vec<_>>(), ["a.f32.vka", "a.f64.vka", "sub.b.vka"]);
    fs::remove_dir_all(project.0.join("out")).unwrap();
    assert_eq!(project.load().unwrap(), code);
    assert_eq!(project.stored(), stored);

    let root = project.0.parent().unwrap();
    let moved = Project(root.with_extension("moved").join("crate"));
    _ = fs::remove_dir_all(moved.0.parent().unwrap());
    fs::rename(root, moved.0.parent().unwrap()).unwrap();
    fs::remove_dir_all(moved.0.join("shaders/compiled")).unwrap();
    moved.refresh().unwrap();
    assert!(moved.stored().values().map(|it| &it.0).eq(stored.values().map(|it| &it.0)));
}

#[test]
fn guards_are_added_by_the_build_that_reads_the_file() {
    let project = Project::shipping();
    // SAFETY: the kernel is never run.
    let unclamped = unsafe { project.shipped().unclamped("a.comp") };
    assert_ne!(project.build_with(unclamped).unwrap(), project.load().unwrap());
}

#[test]
fn a_stale_kernel_is_an_error_that_gives_the_command() {
    type Change = fn(&Project);
    let cases: [(Change, &str); 7] = [
        (|it| _ = it.edit("shaders/a.comp", |text| text.replace('*', "+")), "it has changed"),
        (|it| _ = it.write("shaders/own.glsl", "#define OWN 3"), "own.glsl has changed"),
        (|it| _ = it.write("../near/near.glsl", "// new"), "near.glsl has changed"),
        (|it| _ = it.write("shaders/near.glsl", "// found first"), "near.glsl has changed"),
        (|it| _ = it.write("shaders/new.comp", shader("", "")), "new.vka is missing"),
        (
            |it| _ = it.edit("shaders/compiled/a.f64.vka", |text| text.replacen('A', "B", 1)),
            "damaged",
        ),
        (
            |it| _ = it.edit("shaders/compiled/sub.b.vka", |text| format!("<<<<<<<\n{text}")),
            "damaged",
        ),
    ];
    let project = Project::shipping();
    for (change, reason) in cases {
        change(&project);
        let stored = project.stored();
        assert_has(&project.load().unwrap_err(), &[".comp is stale", reason, COMMAND]);
        // Refreshing another crate is not refreshing this one.
        project.build_with(project.refreshing().env("VKARENA_REFRESH", "my")).unwrap_err();
        assert_eq!(project.stored(), stored);
        assert_eq!(project.refresh().unwrap(), project.load().unwrap());
    }
    let error = project.build_with(project.shipped().define("N", "2").refresh_command("make it"));
    assert_has(&error.unwrap_err(), &["defines have changed", "run: make it"]);
    fs::remove_file(project.0.join("shaders/own.glsl")).unwrap();
    assert_has(&project.load().unwrap_err(), &["own.glsl is gone"]);
}

#[test]
fn line_ends_and_byte_order_marks_make_nothing_stale() {
    let project = Project::shipping();
    let code = project.load().unwrap();
    for file in ["a.comp", "own.glsl", "compiled/a.f32.vka", "../../near/near.glsl"] {
        let crlf = |text: String| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
        project.edit(&format!("shaders/{file}"), crlf);
    }
    assert_eq!(project.load().unwrap(), code);
}

#[test]
fn a_dependent_keeps_the_stored_code_when_other_crates_change() {
    let project = Project::shipping();
    let code = project.load().unwrap();
    project.write("../other/far.glsl", "#include <other/new.glsl>\n#error a later release");
    project.write("../other/new.glsl", "");
    assert_eq!(project.load().unwrap(), code);
    let strict = project.shipped().strict_includes();
    assert_has(&project.build_with(strict.clone()).unwrap_err(), &["other/far.glsl has changed"]);

    // As Cargo unpacks it: without what lay outside the package, and beside other packages.
    project.write(".cargo-ok", "");
    fs::remove_dir_all(project.0.join("../near")).unwrap();
    assert_eq!(project.build_with(strict).unwrap(), code);
    project.write("../near/near.glsl", "#error another package");
    assert_eq!(project.load().unwrap(), code);
}

#[test]
fn a_downloaded_crate_is_never_written_to() {
    let project = Project::shipping();
    project.write(".cargo-checksum.json", "").write("shaders/own.glsl", "#define OWN 3");
    let stored = project.stored();
    assert_has(&project.refresh().unwrap_err(), &["another version of my-crate", COMMAND]);
    assert_eq!(project.stored(), stored);
}

#[test]
fn a_refresh_touches_only_what_changed_and_deletes_only_its_own_files() {
    let project = Project::shipping();
    project.write("shaders/compiled/notes.vka", "mine");
    let before = project.stored();
    project.write("../other/far.glsl", "// only a comment\n").refresh().unwrap();
    let after = project.stored();
    assert_eq!(after["sub.b.vka"], before["sub.b.vka"]);
    assert_ne!(after["a.f32.vka"], before["a.f32.vka"]);
    // The build's cache has an entry for each module that the last run compiled.
    let cache = fs::read_dir(project.0.join("out/vkarena/kernels")).unwrap().flatten();
    assert!(cache.into_iter().all(|entry| entry.path().extension().unwrap() == "spv"));

    fs::remove_file(project.0.join("shaders/a.comp")).unwrap();
    let builder = project.builder().shipped().define("N", "1");
    project.build_with(builder.clone()).unwrap();
    assert_eq!(project.stored(), after);
    project.build_with(builder.env("VKARENA_REFRESH", "my-crate")).unwrap();
    assert_eq!(project.stored().keys().collect::<Vec<_>>(), ["notes.vka", "sub.b.vka"]);
}

#[test]
fn a_failed_refresh_keeps_the_old_file() {
    let project = Project::shipping();
    let stored = project.stored();
    project.write("shaders/own.glsl", "#define OWN 2\n\nfloat a = −1.0;");
    assert_has(&project.refresh().unwrap_err(), &["own.glsl", "not ASCII"]);
    let error = project.build_with(project.shipped().env("VKARENA_REFRESH", "my-crate"));
    assert_has(&error.unwrap_err(), &["cannot run no-such-compiler"]);
    assert_eq!(project.stored(), stored);
}

#[test]
fn a_file_of_a_later_format_asks_for_a_later_release() {
    let project = Project::shipping();
    project.write("shaders/compiled/sub.b.vka", "vkarena kernel 2\nanything\n");
    assert_has(&project.load().unwrap_err(), &["format 2", "cargo update"]);
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_refused() {
    let project = Project::shipping();
    let (whole, _) = &project.stored()["sub.b.vka"];
    for len in (0..whole.len() - 1).rev().step_by(41) {
        project.write("shaders/compiled/sub.b.vka", &whole[..len]);
        assert_has(&project.load().unwrap_err(), &["sub.b.vka is damaged"]);
    }
}

#[test]
fn glslc_and_the_linked_shaderc_reflect_alike() {
    let declarations = "uniform U { vec3 u; }; buffer Unused { int a[]; }; buffer B { int b[]; };
        uniform sampler2D s; layout(r32f) uniform image2D i;
        layout(push_constant) uniform P { bool flag; };";
    let project = Project::new();
    project.write("shaders/a.comp", shader(declarations, "b[0] = int(flag);"));
    let [linked, glslc] = project.builders().map(|builder| {
        let code = project.build_with(builder).unwrap();
        let lines = code.lines().take_while(|line| !line.contains("as (),"));
        lines.filter(|line| !line.contains("[u32;") && !line.contains(".spv")).collect::<String>()
    });
    assert_has(&linked, &["pub a:", "pub flag: bool"]);
    assert_eq!(linked, glslc);
}
