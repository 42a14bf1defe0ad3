//! What a build script calls.

mod cache;
mod cargo;
mod discover;
mod job;
mod offer;
mod run;
mod ship;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub use offer::offer_includes;

use crate::error::Error;

/// Compiles every `*.comp` file under `folder`, for `vkarena::include_kernels!()`.
///
/// # Errors
/// As [`Builder::compile`].
pub fn compile(folder: impl AsRef<Path>) -> Result<(), Error> {
    Builder::new(folder).compile()
}

/// [`compile`], with options.
///
/// ```no_run
/// # fn main() -> Result<(), vkarena_build::Error> {
/// vkarena_build::Builder::new("shaders")
///     .include("../common/glsl")
///     .define("TILE", "16")
///     .variant("blur.comp", "blur_wide", [("RADIUS", "8")])
///     .generic("Real", ["f32", "f64"], ["spmv.comp", "axpy.comp"])
///     .compile()
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    folder: PathBuf,
    name: String,
    include_paths: Vec<PathBuf>,
    defines: Vec<(String, String)>,
    variants: Vec<Variant>,
    generics: Vec<Generic>,
    extensions: Vec<String>,
    unclamped: Vec<PathBuf>,
    shipped: bool,
    refresh_command: Option<String>,
    strict_includes: bool,
    environment: Vec<(OsString, OsString)>,
}

#[derive(Clone, Debug)]
struct Variant {
    file: PathBuf,
    name: String,
    defines: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
struct Generic {
    bound: String,
    types: Vec<String>,
    files: Vec<PathBuf>,
}

impl Builder {
    /// For the `*.comp` files under `folder`, which is also the first include path. Relative
    /// paths start at the package's root.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: folder.as_ref().into(),
            name: "kernels".into(),
            include_paths: vec![folder.as_ref().into()],
            defines: Vec::new(),
            variants: Vec::new(),
            generics: Vec::new(),
            extensions: vec!["comp".into()],
            unclamped: Vec::new(),
            shipped: false,
            refresh_command: None,
            strict_includes: false,
            environment: Vec::new(),
        }
    }

    /// Names this set of kernels, for `vkarena::include_kernels!("name")`. A crate with several
    /// sets needs it. The default is `kernels`.
    pub fn name(mut self, name: &str) -> Self {
        self.name = name.into();
        self
    }

    /// Makes kernels of the files with this extension too, such as `comp.glsl`. The kernel's name
    /// leaves the whole extension out.
    pub fn extension(mut self, extension: &str) -> Self {
        self.extensions.push(extension.trim_start_matches(['*', '.']).into());
        self
    }

    /// Adds a folder in which `#include` looks.
    pub fn include(mut self, folder: impl AsRef<Path>) -> Self {
        self.include_paths.push(folder.as_ref().into());
        self
    }

    /// Defines a macro in every shader.
    pub fn define(mut self, name: &str, value: &str) -> Self {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Compiles `file`, a path within the folder, as if it were `name.comp` and had these macros
    /// defined. A file that has variants gives those kernels alone.
    ///
    /// A plain `name` stays in the folder of `file`. One with a `/` is a path within the builder's
    /// folder: `km/matmul_f32` gives `km::MatmulF32`, and the alias `KmMatmulF32` beside `file`'s
    /// other kernels.
    pub fn variant(
        mut self,
        file: impl AsRef<Path>,
        name: &str,
        defines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let defines =
            defines.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        self.variants.push(Variant { file: file.as_ref().into(), name: name.into(), defines });
        self
    }

    /// Compiles each of `files` once for each of `types`, with the macro `T` as the GLSL type, and
    /// generates one generic struct for it. `bound` names a generated trait that exactly these
    /// types implement, so that generic code needs one bound for all the kernels.
    ///
    /// `files` are files or folders within the builder's folder; `"."` is all of it. `types` are
    /// spelled as in Rust: `f16`, `f32`, `f64`, `i8` to `i64`, `u8` to `u64`, and arrays of two or
    /// four of them, which are GLSL's vectors.
    ///
    /// ```no_run
    /// # fn main() -> Result<(), vkarena_build::Error> {
    /// vkarena_build::Builder::new("shaders")
    ///     .generic("Real", ["f32", "f64"], ["spmv.comp", "axpy.comp"])
    ///     .compile()
    /// # }
    /// ```
    ///
    /// That gives `Spmv<'_, T>` and `Axpy<'_, T>` for any `T: kernels::Real`. The trait implies
    /// `Pod`. It also implies each arithmetic operator, and each trait of `vkarena::ops`, that all
    /// of its types implement.
    pub fn generic(
        mut self,
        bound: &str,
        types: impl IntoIterator<Item = impl Into<String>>,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Self {
        let types = types.into_iter().map(Into::into).collect();
        let files = files.into_iter().map(|file| file.as_ref().into()).collect();
        self.generics.push(Generic { bound: bound.into(), types, files });
        self
    }

    /// Turns off index clamping and division guards for `file`, a path within the folder.
    ///
    /// # Safety
    /// Whatever its arguments are, the shader must not index out of range into a shared, local,
    /// private or push-constant array, vector or matrix, or into an array of descriptors. It must
    /// never divide an integer by zero, or the minimum signed integer by -1.
    #[allow(unsafe_code)]
    pub unsafe fn unclamped(mut self, file: impl AsRef<Path>) -> Self {
        self.unclamped.push(file.as_ref().into());
        self
    }

    /// Keeps the kernels compiled in the subfolder `compiled`, so that this crate and its
    /// dependents build with no GLSL compiler. Commit and publish that folder. A set with another
    /// [name](Self::name) uses `compiled-NAME`.
    ///
    /// Depend on this crate with `default-features = false`, which leaves shaderc out. After a
    /// change to a shader the build fails, until you run this with `glslc` installed:
    ///
    /// ```sh
    /// VKARENA_REFRESH=my-crate cargo check -p my-crate
    /// ```
    ///
    /// A change to an include of `vkarena-build` or of another crate gives only a warning, since
    /// a dependent cannot refresh your kernels. They keep the code that they were compiled with.
    pub fn shipped(mut self) -> Self {
        self.shipped = true;
        self
    }

    /// Sets the command that the error about a stale [shipped](Self::shipped) kernel gives, such
    /// as a script of yours that pins the compiler.
    pub fn refresh_command(mut self, command: &str) -> Self {
        self.refresh_command = Some(command.into());
        self
    }

    /// Makes a [shipped](Self::shipped) kernel stale also when an include of another crate
    /// changes, for a workspace that holds both crates. It has no effect on a copy that Cargo
    /// has downloaded.
    pub fn strict_includes(mut self) -> Self {
        self.strict_includes = true;
        self
    }

    /// Overrides `OUT_DIR`, for tests.
    #[doc(hidden)]
    pub fn out_dir(self, folder: impl AsRef<Path>) -> Self {
        self.env("OUT_DIR", folder.as_ref())
    }

    /// Overrides an environment variable, for tests.
    #[doc(hidden)]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), value.as_ref().into()));
        self
    }

    /// Compiles the shaders, writes the Rust code, and tells Cargo when to do so again.
    ///
    /// # Errors
    /// If a file cannot be read or written, a shader does not compile or declares what `vkarena`
    /// cannot bind, a shipped kernel is stale, or two names would collide in Rust. The message
    /// names the file.
    pub fn compile(&self) -> Result<(), Error> {
        run::Run::new(self)?.finish()
    }
}
