//! Collects changes to a module, and writes the changed module out.

use std::collections::{BTreeMap, HashMap};

use super::{Decoration, Instruction, Module, Op};

/// Appends one instruction.
pub(crate) fn encode(out: &mut Vec<u32>, op: Op, operands: &[u32]) {
    out.push((operands.len() as u32 + 1) << 16 | op as u32);
    out.extend_from_slice(operands);
}

/// The words of a literal string.
pub(crate) fn encode_string(text: &str) -> Vec<u32> {
    let mut words = vec![0; text.len() / 4 + 1];
    for (at, byte) in text.bytes().enumerate() {
        words[at / 4] |= u32::from(byte) << (8 * (at % 4));
    }
    words
}

pub(crate) struct Editor<'m> {
    pub module: &'m Module<'m>,
    next_id: u32,
    /// By the index of an instruction: what stands in its place.
    replaced: BTreeMap<usize, Vec<u32>>,
    imports: Vec<u32>,
    annotations: Vec<u32>,
    globals: Vec<u32>,
    /// The ids of the types, constants and imports asked for so far.
    declared: HashMap<(Op, Vec<u32>), u32>,
}

impl<'m> Editor<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            next_id: module.header[3],
            replaced: BTreeMap::new(),
            imports: Vec::new(),
            annotations: Vec::new(),
            globals: Vec::new(),
            declared: HashMap::new(),
        }
    }

    pub fn new_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Puts any number of instructions in the place of one.
    pub fn replace(&mut self, index: usize, words: Vec<u32>) {
        self.replaced.insert(index, words);
    }

    pub fn decorate(&mut self, id: u32, kind: Decoration, operands: &[u32]) {
        encode(&mut self.annotations, Op::Decorate, &[&[id, kind as u32], operands].concat());
    }

    /// The id of a type or an import. SPIR-V forbids declaring a simple type twice.
    pub fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        let key = (op, operands.to_vec());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let same = |it: &&Instruction<'_>| it.op == op && it.words_from(2) == operands;
        let id =
            self.module.globals().iter().find(same).map(|it| it.word(1)).unwrap_or_else(|| {
                let id = self.new_id();
                let out =
                    if op == Op::ExtInstImport { &mut self.imports } else { &mut self.globals };
                encode(out, op, &[&[id], operands].concat());
                id
            });
        self.declared.insert(key, id);
        id
    }

    /// The id of a scalar or composite constant.
    pub fn constant(&mut self, op: Op, ty: u32, value: &[u32]) -> u32 {
        let key = (op, [&[ty], value].concat());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.new_id();
        encode(&mut self.globals, op, &[&[ty, id], value].concat());
        self.declared.insert(key, id);
        id
    }

    pub fn finish(mut self) -> Vec<u32> {
        let Module { header, instructions, code_start, .. } = self.module;
        let types_start = instructions
            .iter()
            .position(|it| it.is_type() || matches!(it.op, Op::TypeForwardPointer | Op::Line));
        let mut words = header.to_vec();
        words[3] = self.next_id;
        let mut replaced = self.replaced.into_iter().peekable();
        for (index, it) in instructions.iter().enumerate() {
            if matches!(it.op, Op::MemoryModel) {
                words.append(&mut self.imports);
            }
            if types_start.is_some_and(|start| start == index) {
                words.append(&mut self.annotations);
            }
            if index == *code_start {
                words.append(&mut self.globals);
            }
            match replaced.next_if(|(at, _)| *at == index) {
                Some((_, instead)) => words.extend(instead),
                None => words.extend_from_slice(it.words),
            }
        }
        words
    }
}
