//! Collects changes to a module, and writes the changed module out.

use std::collections::{BTreeMap, HashMap};

use spirv::{Capability, Decoration, GLOp, Op, StorageClass};

use crate::module::GLSL;
use crate::{Instruction, Module, SPIRV_1_4};

/// Appends one instruction.
pub fn encode(out: &mut Vec<u32>, op: Op, operands: &[u32]) {
    out.push((operands.len() as u32 + 1) << 16 | op as u32);
    out.extend_from_slice(operands);
}

/// The words of a literal string.
pub fn encode_string(text: &str) -> Vec<u32> {
    let mut words = vec![0; text.len() / 4 + 1];
    for (at, byte) in text.bytes().enumerate() {
        words[at / 4] |= u32::from(byte) << (8 * (at % 4));
    }
    words
}

/// The words to add to each section of a module.
#[derive(Debug, Default)]
struct Additions {
    capabilities: Vec<u32>,
    imports: Vec<u32>,
    /// The ids of variables, for the entry point's list.
    interface: Vec<u32>,
    names: Vec<u32>,
    annotations: Vec<u32>,
    globals: Vec<u32>,
    functions: Vec<u32>,
}

#[derive(Debug)]
pub struct Editor<'m> {
    pub module: &'m Module<'m>,
    /// Instructions that have been emitted and not yet placed in the module.
    pub code: Vec<u32>,
    next_id: u32,
    /// The words that replace an instruction, keyed by its index.
    replaced: BTreeMap<usize, Vec<u32>>,
    added: Additions,
    /// The ids of the types, constants and imports asked for so far.
    declared: HashMap<(Op, Vec<u32>), u32>,
}

impl<'m> Editor<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            code: Vec::new(),
            next_id: module.header[3],
            replaced: BTreeMap::new(),
            added: Additions::default(),
            declared: HashMap::new(),
        }
    }

    pub fn new_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Replaces one instruction with any number of others.
    pub fn replace(&mut self, index: usize, words: Vec<u32>) {
        self.replaced.insert(index, words);
    }

    /// Replaces one instruction with the emitted code.
    pub fn replace_with_code(&mut self, index: usize) {
        let code = std::mem::take(&mut self.code);
        self.replace(index, code);
    }

    /// Puts the emitted code, which is whole functions, at the end of the module.
    pub fn append_code(&mut self) {
        self.added.functions.append(&mut self.code);
    }

    pub fn require(&mut self, capability: Capability) {
        let key = (Op::Capability, vec![capability as u32]);
        if self.declared.insert(key, 0).is_none() && !self.module.has_capability(capability) {
            encode(&mut self.added.capabilities, Op::Capability, &[capability as u32]);
        }
    }

    pub fn name(&mut self, id: u32, name: &str) {
        // An instruction has at most 65,535 words, and no reader needs a name this long.
        let name = &name[..name.floor_char_boundary(1024)];
        encode(&mut self.added.names, Op::Name, &[&[id], &encode_string(name)[..]].concat());
    }

    pub fn decorate(&mut self, id: u32, kind: Decoration, operands: &[u32]) {
        encode(&mut self.added.annotations, Op::Decorate, &[&[id, kind as u32], operands].concat());
    }

    pub fn decorate_member(&mut self, id: u32, member: u32, kind: Decoration, operands: &[u32]) {
        let operands = [&[id, member, kind as u32], operands].concat();
        encode(&mut self.added.annotations, Op::MemberDecorate, &operands);
    }

    /// The id of a type or an import, which is added if the module lacks it. SPIR-V forbids
    /// declaring a simple type twice.
    pub fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        let key = (op, operands.to_vec());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let same = |it: &&Instruction<'_>| it.op == op && it.words_from(2) == operands;
        let id = match self.module.globals().iter().find(same) {
            Some(existing) => existing.word(1),
            None => self.declare_new(op, operands),
        };
        self.declared.insert(key, id);
        id
    }

    /// Adds a type that is distinct from all others, such as one that will be decorated.
    pub fn declare_new(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.new_id();
        let Additions { imports, globals, .. } = &mut self.added;
        let section = if op == Op::ExtInstImport { imports } else { globals };
        encode(section, op, &[&[id], operands].concat());
        id
    }

    pub fn uint_type(&mut self) -> u32 {
        self.declare(Op::TypeInt, &[32, 0])
    }

    pub fn bool_type(&mut self) -> u32 {
        self.declare(Op::TypeBool, &[])
    }

    /// The type of `lanes` scalars: the scalar itself for one, and else a vector.
    pub fn lanes_type(&mut self, scalar: u32, lanes: u32) -> u32 {
        if lanes == 1 { scalar } else { self.declare(Op::TypeVector, &[scalar, lanes]) }
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: u32) -> u32 {
        self.declare(Op::TypePointer, &[class as u32, pointee])
    }

    /// Adds a value outside all functions.
    pub fn global(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        encode(&mut self.added.globals, op, &[&[ty, id], operands].concat());
        id
    }

    /// Adds a global variable.
    pub fn variable(&mut self, class: StorageClass, ty: u32, initializer: Option<u32>) -> u32 {
        let pointer = self.pointer_type(class, ty);
        let operands = [&[class as u32], initializer.as_slice()].concat();
        let id = self.global(Op::Variable, pointer, &operands);
        if class == StorageClass::Input || self.module.header[1] >= SPIRV_1_4 {
            self.added.interface.push(id);
        }
        id
    }

    /// Adds a block and its variable. Each member starts four bytes after the one before.
    pub fn block(&mut self, class: StorageClass, members: &[u32]) -> u32 {
        let block = self.declare_new(Op::TypeStruct, members);
        self.decorate(block, Decoration::Block, &[]);
        for member in 0..members.len() as u32 {
            self.decorate_member(block, member, Decoration::Offset, &[4 * member]);
        }
        self.variable(class, block, None)
    }

    /// Gives a variable a binding in set 0.
    pub fn bind(&mut self, variable: u32, binding: u32) {
        self.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.decorate(variable, Decoration::Binding, &[binding]);
    }

    /// Adds a variable to the entry point's list, unless it is there already.
    pub fn use_input(&mut self, variable: u32) {
        let listed = |entry: Instruction<'_>| entry.interface().contains(&variable);
        if !self.module.all(Op::EntryPoint).any(listed) {
            self.added.interface.push(variable);
        }
    }

    /// The id of a scalar or composite constant.
    pub fn constant(&mut self, op: Op, ty: u32, value: &[u32]) -> u32 {
        let key = (op, [&[ty], value].concat());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.global(op, ty, value);
        self.declared.insert(key, id);
        id
    }

    pub fn uint(&mut self, value: u32) -> u32 {
        let uint = self.uint_type();
        self.constant(Op::Constant, uint, &[value])
    }

    /// Emits an instruction that has no result.
    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        encode(&mut self.code, op, operands);
    }

    /// Emits an instruction, and returns the id of its result.
    pub fn emit(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.statement(op, &[&[ty, id], operands].concat());
        id
    }

    /// Emits an instruction whose result is a 32-bit unsigned integer.
    pub fn emit_uint(&mut self, op: Op, operands: &[u32]) -> u32 {
        let uint = self.uint_type();
        self.emit(op, uint, operands)
    }

    pub fn emit_bool(&mut self, op: Op, operands: &[u32]) -> u32 {
        let boolean = self.bool_type();
        self.emit(op, boolean, operands)
    }

    /// Emits a call to GLSL's standard library.
    pub fn emit_glsl(&mut self, function: GLOp, ty: u32, operands: &[u32]) -> u32 {
        let glsl = self.declare(Op::ExtInstImport, &encode_string(GLSL));
        self.emit(Op::ExtInst, ty, &[&[glsl, function as u32], operands].concat())
    }

    pub fn emit_min(&mut self, a: u32, b: u32) -> u32 {
        let uint = self.uint_type();
        self.emit_glsl(GLOp::UMin, uint, &[a, b])
    }

    /// Converts one of the module's integers to 32 bits. If it was out of range as an index, it
    /// still is: a negative one stays negative, and a 64-bit one saturates.
    pub fn emit_as_index(&mut self, value: u32) -> Option<u32> {
        let ty = self.module.type_of(value).filter(|ty| ty.op == Op::TypeInt)?;
        Some(match (ty.word(2), ty.word(3)) {
            (32, _) => value,
            (64, _) => {
                let largest = self.constant(Op::Constant, ty.word(1), &[u32::MAX, 0]);
                let saturated = self.emit_glsl(GLOp::UMin, ty.word(1), &[value, largest]);
                self.emit_uint(Op::UConvert, &[saturated])
            }
            (_, 0) => self.emit_uint(Op::UConvert, &[value]),
            _ => self.emit_uint(Op::SConvert, &[value]),
        })
    }

    pub fn finish(self) -> Vec<u32> {
        let Self { module, next_id, mut replaced, mut added, .. } = self;
        let mut words = module.header.to_vec();
        words[3] = next_id;
        words.append(&mut added.capabilities);
        for (index, it) in module.instructions.iter().enumerate() {
            // Each addition goes before the first instruction of a later section.
            let is_type = it.is_type() || matches!(it.op, Op::TypeForwardPointer | Op::Line);
            if it.op == Op::MemoryModel {
                words.append(&mut added.imports);
            }
            if is_type || it.is_annotation() || it.op == Op::ModuleProcessed {
                words.append(&mut added.names);
            }
            if is_type {
                words.append(&mut added.annotations);
            }
            if index == module.code_start {
                words.append(&mut added.globals);
            }
            let start = words.len();
            words.extend_from_slice(replaced.remove(&index).as_deref().unwrap_or(it.words));
            if it.op == Op::EntryPoint {
                words[start] += (added.interface.len() as u32) << 16;
                words.append(&mut added.interface);
            }
        }
        words.append(&mut added.functions);
        words
    }
}
