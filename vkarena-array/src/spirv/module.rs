//! A SPIR-V 1.3 module with one entry point, under construction.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, GLOp, MemoryModel, Op,
    StorageClass, Word,
};

use super::library::Library;
use crate::kernel::Reg;

/// The capabilities that SPIR-V 1.3 has only through an extension.
const EXTENSIONS: [(Capability, &str); 2] = [
    (Capability::StorageBuffer8BitAccess, "SPV_KHR_8bit_storage"),
    (Capability::AtomicFloat32AddEXT, "SPV_EXT_shader_atomic_float_add"),
];

#[derive(Default)]
pub struct Module {
    library: Option<&'static Library>,
    called: Vec<Word>,
    bound: Word,
    glsl: Word,
    capabilities: BTreeSet<Word>,
    builtins: Vec<Word>,
    names: Vec<Word>,
    decorations: Vec<Word>,
    globals: Vec<Word>,
    /// Types and constants, by their opcode and all operands but the result.
    known: FxHashMap<Vec<Word>, Word>,
    /// The instructions of `main`, after its first label.
    pub code: Vec<Word>,
}

fn encode(out: &mut Vec<Word>, op: Op, operands: &[&[Word]]) {
    let len: usize = operands.iter().map(|part| part.len()).sum();
    out.push((len as Word + 1) << 16 | op as Word);
    operands.iter().for_each(|part| out.extend(*part));
}

fn text(text: &str) -> Vec<Word> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| Word::from_le_bytes(word)).collect()
}

/// Where a declaration has its result: a type has it first, and a constant after its type.
fn result_position(opcode: Word) -> usize {
    usize::from(!(Op::TypeVoid as Word..Op::ConstantTrue as Word).contains(&opcode))
}

impl Module {
    pub fn new(library: Option<&'static Library>) -> Self {
        let mut module = Self { library, bound: 2, glsl: 1, ..Self::default() };
        module.require(Capability::Shader);
        let Some(library) = library else { return module };
        (module.bound, module.glsl) = (library.bound, library.glsl);
        module.capabilities.extend(&library.capabilities);
        for global in &library.globals {
            module.globals.extend(global);
            let mut key = global.clone();
            key[0] &= 0xffff;
            let id = key.remove(1 + result_position(key[0]));
            module.known.insert(key, id);
        }
        module
    }

    pub fn id(&mut self) -> Word {
        self.bound += 1;
        self.bound - 1
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability as Word);
    }

    pub fn name(&mut self, id: Word, name: &str) {
        encode(&mut self.names, Op::Name, &[&[id], &text(name)]);
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, values: &[Word]) {
        encode(&mut self.decorations, Op::Decorate, &[&[id, decoration as Word], values]);
    }

    /// A type or a constant of its own, which may be decorated.
    pub fn declare(&mut self, op: Op, operands: &[Word]) -> Word {
        let (id, (before, after)) = (self.id(), operands.split_at(result_position(op as Word)));
        encode(&mut self.globals, op, &[before, &[id], after]);
        id
    }

    /// A type or a constant that is declared once.
    pub fn global(&mut self, op: Op, operands: &[Word]) -> Word {
        let key = [&[op as Word], operands].concat();
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let id = self.declare(op, operands);
        self.known.insert(key, id);
        id
    }

    pub fn reg(&mut self, reg: Reg) -> Word {
        match reg {
            Reg::Bool => self.global(Op::TypeBool, &[]),
            Reg::U32 => self.integer(32),
            Reg::U64 => self.integer(64),
            Reg::F32 => self.float(32),
            Reg::F64 => self.float(64),
        }
    }

    pub fn integer(&mut self, bits: Word) -> Word {
        match bits {
            8 => self.require(Capability::Int8),
            16 => self.require(Capability::Int16),
            64 => self.require(Capability::Int64),
            _ => {}
        }
        self.global(Op::TypeInt, &[bits, 0])
    }

    pub fn float(&mut self, bits: Word) -> Word {
        match bits {
            16 => self.require(Capability::Float16),
            64 => self.require(Capability::Float64),
            _ => {}
        }
        self.global(Op::TypeFloat, &[bits])
    }

    /// A vector, or for a width of one the scalar itself.
    pub fn vector(&mut self, scalar: Word, width: usize) -> Word {
        if width == 1 { scalar } else { self.global(Op::TypeVector, &[scalar, width as Word]) }
    }

    pub fn constant(&mut self, reg: Reg, bits: u64) -> Word {
        let words = [self.reg(reg), bits as Word, (bits >> 32) as Word];
        match reg {
            Reg::Bool if bits == 0 => self.global(Op::ConstantFalse, &words[..1]),
            Reg::Bool => self.global(Op::ConstantTrue, &words[..1]),
            _ => self.global(Op::Constant, &words[..2 + usize::from(reg.is_wide())]),
        }
    }

    pub fn word(&mut self, value: Word) -> Word {
        self.constant(Reg::U32, value.into())
    }

    /// Declares the variable `id`, which may have been used already.
    pub fn variable(&mut self, id: Word, class: StorageClass, contents: Word) {
        let pointer = self.global(Op::TypePointer, &[class as Word, contents]);
        encode(&mut self.globals, Op::Variable, &[&[pointer, id, class as Word]]);
    }

    /// A block that holds one array, of no fixed length if none is given.
    pub fn block(
        &mut self,
        element: Word,
        stride: usize,
        len: Option<usize>,
        is_read_only: bool,
    ) -> Word {
        let array = match len.map(|len| self.word(len as Word)) {
            Some(len) => self.declare(Op::TypeArray, &[element, len]),
            None => self.declare(Op::TypeRuntimeArray, &[element]),
        };
        self.decorate(array, Decoration::ArrayStride, &[stride as Word]);
        let block = self.declare(Op::TypeStruct, &[array]);
        self.decorate(block, Decoration::Block, &[]);
        let mut member = |words: &[Word]| {
            encode(&mut self.decorations, Op::MemberDecorate, &[&[block, 0], words])
        };
        member(&[Decoration::Offset as Word, 0]);
        if is_read_only {
            member(&[Decoration::NonWritable as Word]);
        }
        block
    }

    pub fn bind(&mut self, variable: Word, binding: usize) {
        self.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.decorate(variable, Decoration::Binding, &[binding as Word]);
    }

    /// Loads a built-in variable of `width` words.
    pub fn builtin(&mut self, builtin: BuiltIn, width: usize) -> Word {
        let uint = self.integer(32);
        let (contents, variable) = (self.vector(uint, width), self.id());
        self.variable(variable, StorageClass::Input, contents);
        self.decorate(variable, Decoration::BuiltIn, &[builtin as Word]);
        self.builtins.push(variable);
        self.op(Op::Load, contents, &[variable])
    }

    /// An instruction with no result, or one whose operands include its result.
    pub fn statement(&mut self, op: Op, operands: &[Word]) {
        encode(&mut self.code, op, &[operands]);
    }

    /// An instruction with a result. Float arithmetic is kept from being fused or reordered, so
    /// that a result does not depend on what shares its kernel.
    pub fn op(&mut self, op: Op, result: Word, operands: &[Word]) -> Word {
        let id = self.id();
        encode(&mut self.code, op, &[&[result, id], operands]);
        if matches!(op, Op::FAdd | Op::FSub | Op::FMul) {
            self.decorate(id, Decoration::NoContraction, &[]);
        }
        id
    }

    /// As `op`, with a register as its result.
    pub fn on(&mut self, reg: Reg, op: Op, operands: &[Word]) -> Word {
        let result = self.reg(reg);
        self.op(op, result, operands)
    }

    pub fn glsl(&mut self, reg: Reg, op: GLOp, operands: &[Word]) -> Word {
        self.on(reg, Op::ExtInst, &[&[self.glsl, op as Word], operands].concat())
    }

    pub fn call(&mut self, name: &str, result: Word, operands: &[Word]) -> Word {
        let function = self.library.expect("a kernel that calls has the library").function(name);
        self.called.push(function);
        self.op(Op::FunctionCall, result, &[&[function], operands].concat())
    }

    /// A pointer to a part of a variable.
    pub fn pointer(&mut self, class: StorageClass, part: Word, path: &[Word]) -> Word {
        let pointer = self.global(Op::TypePointer, &[class as Word, part]);
        self.op(Op::AccessChain, pointer, path)
    }

    /// `if (condition) body`. Nothing that `body` computes may be used after it.
    pub fn when(&mut self, condition: Word, body: impl FnOnce(&mut Self)) {
        let [inside, after] = [self.id(), self.id()];
        self.statement(Op::SelectionMerge, &[after, 0]);
        self.statement(Op::BranchConditional, &[condition, inside, after]);
        self.statement(Op::Label, &[inside]);
        body(self);
        self.statement(Op::Branch, &[after]);
        self.statement(Op::Label, &[after]);
    }

    /// `while (condition(state)) state = body(state)`, which gives the last state.
    pub fn repeat(
        &mut self,
        start: &[(Reg, Word)],
        condition: impl FnOnce(&mut Self, &[Word]) -> Word,
        body: impl FnOnce(&mut Self, &[Word]) -> Vec<Word>,
    ) -> Vec<Word> {
        let [before, header, test, inside, again, after] = [(); 6].map(|()| self.id());
        let jump = |module: &mut Self, label| {
            module.statement(Op::Branch, &[label]);
            module.statement(Op::Label, &[label]);
        };
        jump(self, before);
        jump(self, header);
        let next: Vec<_> = start.iter().map(|_| self.id()).collect();
        let phi = |(&(reg, first), &next)| self.on(reg, Op::Phi, &[first, before, next, again]);
        let state: Vec<_> = start.iter().zip(&next).map(phi).collect();
        self.statement(Op::LoopMerge, &[after, again, 0]);
        jump(self, test);
        let goes_on = condition(self, &state);
        self.statement(Op::BranchConditional, &[goes_on, inside, after]);
        self.statement(Op::Label, &[inside]);
        for ((value, next), &(reg, _)) in body(self, &state).into_iter().zip(next).zip(start) {
            let result = self.reg(reg);
            self.statement(Op::CopyObject, &[result, next, value]);
        }
        jump(self, again);
        self.statement(Op::Branch, &[header]);
        self.statement(Op::Label, &[after]);
        state
    }

    pub fn finish(mut self, group_size: usize) -> Vec<Word> {
        let void = self.global(Op::TypeVoid, &[]);
        let (signature, main, label) =
            (self.global(Op::TypeFunction, &[void]), self.id(), self.id());
        let (precise, functions) = self.library.map(|it| it.link(self.called)).unwrap_or_default();

        let mut out = vec![spirv::MAGIC_NUMBER, 0x0001_0300, 0, self.bound, 0];
        self.capabilities.iter().for_each(|&it| encode(&mut out, Op::Capability, &[&[it]]));
        for (capability, extension) in EXTENSIONS {
            if self.capabilities.contains(&(capability as Word)) {
                encode(&mut out, Op::Extension, &[&text(extension)]);
            }
        }
        encode(&mut out, Op::ExtInstImport, &[&[self.glsl], &text("GLSL.std.450")]);
        encode(&mut out, Op::MemoryModel, &[&[0, MemoryModel::GLSL450 as Word]]);
        let entry = [ExecutionModel::GLCompute as Word, main];
        encode(&mut out, Op::EntryPoint, &[&entry, &text("main"), &self.builtins]);
        let size = [main, ExecutionMode::LocalSize as Word, group_size as Word, 1, 1];
        encode(&mut out, Op::ExecutionMode, &[&size]);
        out.extend([self.names, self.decorations, precise, self.globals, functions].concat());
        encode(&mut out, Op::Function, &[&[void, main, 0, signature]]);
        encode(&mut out, Op::Label, &[&[label]]);
        out.extend(self.code);
        encode(&mut out, Op::Return, &[]);
        encode(&mut out, Op::FunctionEnd, &[]);
        out
    }
}
