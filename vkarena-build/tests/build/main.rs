//! What the build accepts, refuses and writes. The kernels run in `vkarena`'s own tests.

mod files;
mod generic;
mod includes;
mod limits;
mod messages;
mod rebuilds;
mod refusals;
mod shipped;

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
        Builder::new(self.0.join("shaders"))
            .out_dir(self.0.join("out"))
            .env("CARGO_MANIFEST_DIR", &self.0)
            .env("CARGO_PKG_NAME", "my-crate")
            .env("VKARENA_REFRESH", "")
    }

    /// A builder for each compiler: the linked shaderc, and glslc if it is installed.
    fn builders(&self) -> [Builder; 2] {
        [self.builder(), self.builder().shipped().env("VKARENA_REFRESH", "my-crate")]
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
