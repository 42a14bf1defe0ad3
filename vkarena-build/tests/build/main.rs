//! What the build accepts, refuses and writes. The kernels run in `vkarena`'s own tests.

mod files;
mod limits;
mod rebuilds;
mod refusals;

use std::fs;
use std::path::{Path, PathBuf};

use vkarena_build::Builder;

/// A shader with these declarations and this body.
fn shader(declarations: &str, body: &str) -> String {
    format!(
        "#version 450\n{declarations}\nlayout(local_size_x = 1) in;\nvoid main() {{ {body} }}\n"
    )
}

/// An empty package, named after the test.
struct Project(PathBuf);

impl Project {
    fn new() -> Self {
        let test = std::thread::current().name().unwrap().replace("::", "-");
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
        _ = fs::remove_dir_all(&root);
        Self(root)
    }

    fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.0.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    fn builder(&self) -> Builder {
        Builder::new(self.0.join("shaders")).out_dir(self.0.join("out"))
    }

    /// The generated code, which names each module of SPIR-V by its hash.
    fn build_with(&self, builder: Builder) -> Result<String, String> {
        builder.compile().map_err(|error| error.to_string())?;
        Ok(fs::read_to_string(self.0.join("out/vkarena/kernels.rs")).unwrap())
    }

    fn build(&self) -> Result<String, String> {
        self.build_with(self.builder())
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
