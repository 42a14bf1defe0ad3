//! Finds an example's program, and runs it in a folder of its own.

use image::DynamicImage;
use std::path::PathBuf;
use std::process::{self, Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs};

pub struct Folder {
    path: PathBuf,
    /// Shell commands that set limits for the program.
    limits: Option<&'static str>,
}

impl Folder {
    pub fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("vkarena-example-{}-{}", process::id(), NEXT.fetch_add(1, Relaxed));
        let path = env::temp_dir().join(name);
        fs::create_dir_all(&path).unwrap();
        Self { path, limits: None }
    }

    pub fn with_limits(mut self, commands: &'static str) -> Self {
        self.limits = Some(commands);
        self
    }

    /// The names of the files in it, in order.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.path).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn picture(&self, name: &str) -> DynamicImage {
        image::load_from_memory(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// Gives what the program printed.
    #[track_caller]
    pub fn succeeds(&self, example: &str, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.run(example, arguments);
        let printed = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
        assert!(status.success(), "{example} {arguments:?}: {status}\n{printed}");
        let findings = ["VUID", "SYNC-HAZARD", "a bad access"];
        assert!(!findings.iter().any(|finding| printed.contains(finding)), "{printed}");
        printed
    }

    /// Gives the one line that the program printed.
    #[track_caller]
    pub fn fails(&self, example: &str, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.run(example, arguments);
        let printed = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
        assert_eq!(status.code(), Some(1), "{example} {arguments:?}\n{printed}");
        assert_eq!(printed.lines().count(), 1, "{printed}");
        printed
    }

    fn run(&self, example: &str, arguments: &[&str]) -> Output {
        // Cargo, and `scripts/pack-tests`, put tests in `deps` and examples beside it.
        let mut program = env::current_exe().unwrap();
        program.pop();
        program.set_file_name(format!("examples/{example}{}", env::consts::EXE_SUFFIX));
        assert!(program.exists(), "there is no {program:?}: run `cargo build --examples` first");
        let mut command = Command::new(&program);
        if let Some(limits) = self.limits {
            command = Command::new("sh");
            command.arg("-c").arg(format!("{limits}; exec \"$0\" \"$@\"")).arg(program);
        }
        command.args(arguments).current_dir(&self.path).env("VKARENA_VALIDATION", "1");
        command.output().unwrap()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

#[track_caller]
pub fn assert_has(printed: &str, part: &str) {
    assert!(printed.contains(part), "{part:?} is not in:\n{printed}");
}
