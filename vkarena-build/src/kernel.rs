//! From SPIR-V to a kernel that the library can bind: the steps that the build and run-time
//! loading share.

use crate::error::{Error, Result};
use crate::interface::Interface;
use crate::reflect::{Hints, reflect};
use crate::spirv::{self, Editor, Module, Op, check_weight, guard, normalize, unguarded_access};

/// The limit on instructions after inlining. A driver takes minutes to compile this many.
pub(crate) const MAX_INSTRUCTIONS: u64 = 2_000_000;

/// A module whose entry point is `main` and whose descriptors are bindings `0..n` of set 0.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The rewritten module.
    pub spirv: Vec<u32>,
    /// What it takes.
    pub interface: Interface,
    /// Whether it uses `vka_index()` or `vka_group_index()`.
    pub folds: bool,
    /// A description of what it uses that can access memory without a bounds check, if anything.
    pub unchecked: Option<&'static str>,
}

impl Kernel {
    /// Reflects and clamps a module from any compiler.
    ///
    /// # Errors
    /// If it is malformed, or declares what the library cannot bind.
    pub fn from_spirv(words: &[u32]) -> std::result::Result<Self, Error> {
        let module = spirv::parse(words)?;
        check_weight(&module, MAX_INSTRUCTIONS)?;
        Self::new(&module, &module, &Hints::default(), true)
    }

    /// `declared` has the names, and every declaration. `code` is what will run: the same module,
    /// or its optimized form. Clamping comes last, so that no optimizer can undo it.
    pub(crate) fn new(
        declared: &Module<'_>,
        code: &Module<'_>,
        hints: &Hints,
        clamp: bool,
    ) -> Result<Self> {
        let interface = reflect(declared, hints)?;
        let mut editor = Editor::new(code);
        normalize(&mut editor, &interface)?;
        guard(&mut editor, declared, clamp);
        // The compiler leaves out functions that `main` never reaches.
        let folds = declared
            .all(Op::Function)
            .any(|function| declared.name(function.word(2)) == Some("vka_group_index("));
        let unchecked =
            unguarded_access(code).or(hints.intrinsics.then_some("GL_EXT_spirv_intrinsics"));
        Ok(Self { spirv: editor.finish(), interface, folds, unchecked })
    }
}
