//! Adds bounds checks to a module when its pipeline is built.
//!
//! Every access to a buffer, an image or an array has a list of *bounds*, each of the form
//! `index < len`. Two things can be done with them, separately or together:
//!
//! - A **guard** runs the access only if its bounds hold. A stray load then gives zero, and a
//!   stray store or atomic is skipped. This stands in for robust access where a driver lacks it.
//! - A **check** remembers the first bound that failed in each invocation. When the invocation
//!   ends, it writes that into a report buffer. This is the library's checked mode.

mod branch;
mod images;
mod pointers;
mod report;

pub use report::Report;
use spirv::{GLOp, Op};

use crate::{Editor, Instruction, Mark, MatrixAccess, Module, Result, bail};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    pub guard_buffers: bool,
    pub guard_images: bool,
    /// The binding of the report buffer, in set 0, if accesses are checked.
    pub report_binding: Option<u32>,
    /// For each binding, the least size in bytes that the caller guarantees.
    pub min_bytes: &'a [u32],
    /// Bindings with their sizes in bytes, where the driver's `OpArrayLength` cannot be trusted.
    pub known_sizes: &'a [(u32, u64)],
}

/// Describes one bound, for the error message. A [`Report`] refers to a check by its position in the module's list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub target: Target,
    pub writes: bool,
    /// Whether the shader's index is a signed integer.
    pub signed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A buffer or an image. Its binding is unknown if a function is called with several images.
    Binding(Option<u32>, Part),
    /// Any other array, vector or matrix, with the names that it may have.
    Array(Vec<String>),
    /// An axis of an indirect grid. The index is that of its last group.
    Groups(u32),
}

/// What an index into a binding counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The elements of a runtime array, or the texels of a `samplerBuffer`.
    Element,
    /// The elements of an array, vector or matrix of fixed length within a block.
    Inner,
    /// The 32-bit words of a buffer.
    Word,
    /// The descriptors of an array of them.
    Descriptor,
    Axis(u32),
    Layer,
    Level,
}

/// The condition `index < len`, on the ids of two 32-bit integers.
struct Bound {
    index: u32,
    len: u32,
    check: Check,
    /// Whether the access must not run if this fails.
    guarded: bool,
}

/// Emits the code that computes the bounds of one instruction.
struct Bounds<'e, 'm> {
    editor: &'e mut Editor<'m>,
    options: Options<'e>,
    /// The bounds of the current instruction, outermost first.
    found: Vec<Bound>,
    word_views: pointers::WordViews,
}

/// Returns the new module, and its checks. The checks depend on nothing but the module, the
/// presence of a report and `min_bytes`.
pub fn instrument(module: &Module<'_>, options: Options<'_>) -> Result<(Vec<u32>, Vec<Check>)> {
    let mut editor = Editor::new(module);
    let mut reporter = options.report_binding.map(|it| report::Reporter::new(&mut editor, it));
    let mut branches = branch::Branches::default();
    let mut bounds =
        Bounds { editor: &mut editor, options, found: Vec::new(), word_views: Default::default() };
    let entry = module.all(Op::EntryPoint).next().map(|it| it.word(2));
    let mut in_entry = false;
    for (index, it) in module.code() {
        if it.op == Op::Function {
            in_entry = Some(it.word(2)) == entry;
        }
        if bounds.collect(it).is_none() {
            bail!("its bounds checks cannot be added: an Op{:?} is malformed", it.op);
        }
        let Bounds { editor, found, .. } = &mut bounds;
        if let Some(reporter) = &mut reporter {
            found.iter().for_each(|bound| reporter.check(editor, bound));
            if in_entry && it.op == Op::Return {
                reporter.write_report(editor);
            }
        }
        let mut condition = None;
        for bound in found.drain(..).filter(|bound| bound.guarded) {
            let holds = editor.emit_bool(Op::ULessThan, &[bound.index, bound.len]);
            condition = Some(match condition {
                Some(before) => editor.emit_bool(Op::LogicalAnd, &[before, holds]),
                None => holds,
            });
        }
        branches.place(editor, index, condition);
    }
    branches.repair_phis(&mut editor);
    Ok((editor.finish(), reporter.map_or(Vec::new(), |reporter| reporter.checks)))
}

// These return `None` where they meet invalid SPIR-V.
impl Bounds<'_, '_> {
    fn is_checking(&self) -> bool {
        self.options.report_binding.is_some()
    }

    fn collect(&mut self, it: &Instruction<'_>) -> Option<()> {
        let module = self.editor.module;
        if let Some(pointer) = it.atomic_pointer() {
            return self.pointer(pointer, it.op != Op::AtomicLoad, None);
        }
        match it.op {
            Op::Load | Op::ArrayLength => self.pointer(it.word(3), false, None),
            Op::Store => self.pointer(it.word(1), true, None),
            Op::CopyMemory => {
                self.pointer(it.word(2), false, None)?;
                self.pointer(it.word(1), true, None)
            }
            Op::ExtInst if module.is_glsl(it, GLOp::Modf) || module.is_glsl(it, GLOp::Frexp) => {
                self.pointer(it.word(6), true, None)
            }
            // An element of an array of images is passed to a function by pointer.
            Op::FunctionCall => (it.words_from(4).iter())
                .filter(|&&argument| module.pointee(argument).is_some())
                .try_for_each(|&argument| self.pointer(argument, false, None)),
            Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR => {
                let access = MatrixAccess::decode(module, it)?;
                self.pointer(access.pointer, it.op == Op::CooperativeMatrixStoreKHR, Some(access))
            }
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => self.component(it),
            Op::ImageFetch | Op::ImageRead | Op::ImageWrite | Op::ImageQuerySizeLod => {
                self.image(it)
            }
            Op::ExtInst if self.is_checking() => self.groups(it),
            _ => Some(()),
        }
    }

    fn component(&mut self, it: &Instruction<'_>) -> Option<()> {
        if let Some(marked) = self.marked(*it.words.last()?) {
            let len = self.editor.uint(self.editor.module.type_of(it.word(3))?.word(3));
            let writes = it.op == Op::VectorInsertDynamic;
            self.add(marked.index, len, Target::Array(marked.names), writes, !marked.clamped)?;
        }
        Some(())
    }

    /// The library's own kernel marks where it limits an indirect grid.
    fn groups(&mut self, it: &Instruction<'_>) -> Option<()> {
        if let Some(Mark::Groups { axis }) = Mark::read(self.editor.module, it.word(2)) {
            let (uint, one) = (self.editor.uint_type(), self.editor.uint(1));
            let count = self.editor.emit_glsl(GLOp::UMax, uint, &[it.word(5), one]);
            let index = self.editor.emit_uint(Op::ISub, &[count, one]);
            let check = Check { target: Target::Groups(axis), writes: false, signed: false };
            self.found.push(Bound { index, len: it.word(6), check, guarded: false });
        }
        Some(())
    }

    /// In checked mode, finds the value that an index had before the build clamped it.
    fn marked(&self, mut index: u32) -> Option<Marked> {
        let (module, mut marked) = (self.editor.module, None);
        // A module that the build has seen twice may have two clamps.
        while let Some(Mark::Index { names }) =
            Mark::read(module, index).filter(|_| self.is_checking())
        {
            let clamp = module.get(index)?;
            let clamped = module.is_glsl(&clamp, GLOp::UMin);
            // The build numbers a clamp after its operand, so this loop ends.
            index = Some(clamp.word(if clamped { 5 } else { 3 })).filter(|&raw| raw < index)?;
            marked = Some(Marked { index, names, clamped });
        }
        marked
    }

    /// Adds a bound on one of the module's own integers.
    fn add(
        &mut self,
        index: u32,
        len: u32,
        target: Target,
        writes: bool,
        guarded: bool,
    ) -> Option<()> {
        let ty = self.editor.module.type_of(index)?;
        let check = Check { target, writes, signed: ty.word(3) != 0 && ty.word(2) <= 32 };
        let index = self.editor.emit_as_index(index)?;
        self.found.push(Bound { index, len, check, guarded });
        Some(())
    }
}

/// An index as the shader computed it, before the build's clamp.
struct Marked {
    index: u32,
    names: Vec<String>,
    /// False in a kernel that was built without clamps.
    clamped: bool,
}
