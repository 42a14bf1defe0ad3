//! The code by which a kernel reports a failed check, and the layout of its report.
//!
//! A check has no branch. It keeps the invocation's first failure in private variables, and only
//! the end of `main` touches the report buffer. In GLSL:
//!
//! ```glsl
//! buffer Report { uint words[]; };
//! uint first[3] = { 0, 0, 0 };
//! void check(uint number, uint index, uint len) {
//!     if (first[0] == 0 && index >= len) first = uint[](number, index, len);
//! }
//! void write_report() {
//!     if (first[0] != 0 && atomicLoad(words[0]) == 0 && atomicCompSwap(words[0], 0, first[0]) == 0) {
//!         // Writes the rest of `Report`.
//!     }
//! }
//! ```

use spirv::{
    BuiltIn, Decoration, FunctionControl, MemoryModel, MemorySemantics, Op, Scope,
    SelectionControl, StorageClass,
};

use super::{Bound, Check};
use crate::{Editor, SPIRV_1_3};

/// What the first failing invocation wrote.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    /// The position of the check in the module's list.
    pub check: usize,
    pub index: u32,
    pub len: u32,
    /// Its `gl_GlobalInvocationID`.
    pub invocation: [u32; 3],
    /// The number of words in the report buffer, as it was bound for that dispatch.
    pub binding_words: u32,
}

impl Report {
    pub const WORDS: usize = 7;

    /// `None` if nothing has failed. The first word is zero then, and zeroing it clears a report.
    pub fn decode(words: [u32; Self::WORDS]) -> Option<Self> {
        let [number, index, len, x, y, z, binding_words] = words;
        let check = number.checked_sub(1)? as usize;
        Some(Self { check, index, len, invocation: [x, y, z], binding_words })
    }
}

pub(super) struct Reporter {
    pub checks: Vec<Check>,
    /// The ids of the type `void` and of the two functions.
    void: u32,
    check: u32,
    write_report: u32,
}

impl Reporter {
    /// Adds the variables and the functions to the module.
    pub fn new(editor: &mut Editor<'_>, binding: u32) -> Self {
        let (uint, zero) = (editor.uint_type(), editor.uint(0));
        let first = [(); 3].map(|()| editor.variable(StorageClass::Private, uint, Some(zero)));
        let check = define_check(editor, first);
        let write_report = define_write_report(editor, first, binding);
        editor.append_code();
        Self { checks: Vec::new(), void: editor.declare(Op::TypeVoid, &[]), check, write_report }
    }

    pub fn check(&mut self, editor: &mut Editor<'_>, bound: &Bound) {
        let known = self.checks.iter().position(|check| *check == bound.check);
        let position = known.unwrap_or_else(|| {
            self.checks.push(bound.check.clone());
            self.checks.len() - 1
        });
        let number = editor.uint(position as u32 + 1);
        let [index, len] = [bound.index, bound.len].map(|id| as_unsigned(editor, id));
        editor.emit(Op::FunctionCall, self.void, &[self.check, number, index, len]);
    }

    pub fn write_report(&self, editor: &mut Editor<'_>) {
        editor.emit(Op::FunctionCall, self.void, &[self.write_report]);
    }
}

/// Declares the block `{ uint words[]; }` for a storage buffer of this class.
pub(super) fn word_array_block(editor: &mut Editor<'_>, class: StorageClass) -> u32 {
    let uint = editor.uint_type();
    let array = editor.declare_new(Op::TypeRuntimeArray, &[uint]);
    let block = editor.declare_new(Op::TypeStruct, &[array]);
    let kind =
        if class == StorageClass::Uniform { Decoration::BufferBlock } else { Decoration::Block };
    editor.decorate(array, Decoration::ArrayStride, &[4]);
    editor.decorate(block, kind, &[]);
    editor.decorate_member(block, 0, Decoration::Offset, &[0]);
    block
}

/// Emits a function that takes `N` unsigned integers and returns nothing.
fn define<const N: usize>(
    editor: &mut Editor<'_>,
    body: impl FnOnce(&mut Editor<'_>, [u32; N]),
) -> u32 {
    let (void, uint) = (editor.declare(Op::TypeVoid, &[]), editor.uint_type());
    let ty = editor.declare(Op::TypeFunction, &[&[void], &[uint; N][..]].concat());
    let function = editor.emit(Op::Function, void, &[FunctionControl::INLINE.bits(), ty]);
    let parameters = [(); N].map(|()| editor.emit_uint(Op::FunctionParameter, &[]));
    let label = editor.new_id();
    editor.statement(Op::Label, &[label]);
    body(editor, parameters);
    editor.statement(Op::Return, &[]);
    editor.statement(Op::FunctionEnd, &[]);
    function
}

/// Emits `if (!(a op b)) return;`.
fn return_unless(editor: &mut Editor<'_>, op: Op, operands: [u32; 2]) {
    let condition = editor.emit_bool(op, &operands);
    let (leave, stay) = (editor.new_id(), editor.new_id());
    editor.statement(Op::SelectionMerge, &[stay, SelectionControl::NONE.bits()]);
    editor.statement(Op::BranchConditional, &[condition, stay, leave]);
    editor.statement(Op::Label, &[leave]);
    editor.statement(Op::Return, &[]);
    editor.statement(Op::Label, &[stay]);
}

fn define_check(editor: &mut Editor<'_>, first: [u32; 3]) -> u32 {
    define(editor, |editor, new @ [_, index, len]| {
        let (zero, old) = (editor.uint(0), first.map(|it| editor.emit_uint(Op::Load, &[it])));
        let none_yet = editor.emit_bool(Op::IEqual, &[old[0], zero]);
        let fails = editor.emit_bool(Op::UGreaterThanEqual, &[index, len]);
        let is_first = editor.emit_bool(Op::LogicalAnd, &[none_yet, fails]);
        for ((variable, new), old) in first.into_iter().zip(new).zip(old) {
            let value = editor.emit_uint(Op::Select, &[is_first, new, old]);
            editor.statement(Op::Store, &[variable, value]);
        }
    })
}

fn define_write_report(editor: &mut Editor<'_>, first: [u32; 3], binding: u32) -> u32 {
    let module = editor.module;
    let class = if module.header[1] >= SPIRV_1_3 {
        StorageClass::StorageBuffer
    } else {
        StorageClass::Uniform
    };
    let block = word_array_block(editor, class);
    let buffer = editor.variable(class, block, None);
    editor.bind(buffer, binding);
    // Under the Vulkan memory model, the scope `Device` would need another capability.
    let scope = match module.all(Op::MemoryModel).any(|it| it.word(2) == MemoryModel::Vulkan as u32)
    {
        true => Scope::QueueFamily,
        false => Scope::Device,
    };
    let [zero, scope, relaxed] =
        [0, scope as u32, MemorySemantics::NONE.bits()].map(|it| editor.uint(it));
    let word = |editor: &mut Editor<'_>, at| {
        let uint = editor.uint_type();
        let (pointer, at) = (editor.pointer_type(class, uint), editor.uint(at));
        editor.emit(Op::AccessChain, pointer, &[buffer, zero, at])
    };
    define(editor, |editor, []| {
        let [number, index, len] = first.map(|it| editor.emit_uint(Op::Load, &[it]));
        return_unless(editor, Op::INotEqual, [number, zero]);
        // The buffer is in host memory, where atomics are slow. Loading first avoids most exchanges
        // when many invocations fail.
        let head = word(editor, 0);
        let seen = editor.emit_uint(Op::AtomicLoad, &[head, scope, relaxed]);
        return_unless(editor, Op::IEqual, [seen, zero]);
        let seen = editor
            .emit_uint(Op::AtomicCompareExchange, &[head, scope, relaxed, relaxed, number, zero]);
        return_unless(editor, Op::IEqual, [seen, zero]);
        let [x, y, z] = invocation(editor);
        let binding_words = editor.emit_uint(Op::ArrayLength, &[buffer, 0]);
        for (at, value) in (1..).zip([index, len, x, y, z, binding_words]) {
            let pointer = word(editor, at);
            editor.statement(Op::Store, &[pointer, value]);
        }
    })
}

/// Emits a load of `gl_GlobalInvocationID`, which a module may declare only once.
fn invocation(editor: &mut Editor<'_>) -> [u32; 3] {
    let (module, built_in) = (editor.module, BuiltIn::GlobalInvocationId as u32);
    let uint = editor.uint_type();
    let uvec3 = editor.lanes_type(uint, 3);
    let declared = module.all(Op::Variable).map(|it| it.word(2));
    let mut declared =
        declared.filter(|&id| module.decoration(id, Decoration::BuiltIn) == Some(built_in));
    let (variable, ty) = match declared.find_map(|id| Some((id, module.pointee(id)?.1.word(1)))) {
        Some(found) => {
            editor.use_input(found.0);
            found
        }
        None => {
            let variable = editor.variable(StorageClass::Input, uvec3, None);
            editor.decorate(variable, Decoration::BuiltIn, &[built_in]);
            (variable, uvec3)
        }
    };
    let loaded = editor.emit(Op::Load, ty, &[variable]);
    let scalar = module.scalar(ty).map_or(uint, |scalar| scalar.word(1));
    [0, 1, 2].map(|lane| {
        let part = editor.emit(Op::CompositeExtract, scalar, &[loaded, lane]);
        as_unsigned(editor, part)
    })
}

/// Adds zero, which takes a signed or an unsigned operand. `OpBitcast` must change the type.
fn as_unsigned(editor: &mut Editor<'_>, value: u32) -> u32 {
    let zero = editor.uint(0);
    editor.emit_uint(Op::IAdd, &[value, zero])
}
