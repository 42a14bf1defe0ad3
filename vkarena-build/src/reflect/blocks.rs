//! Asks spirq for the members of a block.
//!
//! spirq rejects a whole module if it meets a type or a constant expression that it does not know,
//! and it expands shared types into trees. So it is given a small module with only the one block,
//! in which device addresses are integers and specialized arrays are runtime arrays.

use std::collections::HashSet;

use spirq::spirv::{AddressingModel, ExecutionModel, MemoryModel};
use spirq::ty::{StructType, Type};
use spirq::{ReflectConfig, var::Variable};

use crate::error::{Error, Result, bail};
use crate::spirv::{Decoration, Instruction, Module, Op, StorageClass, encode, encode_string};

const MAX_DEPTH: usize = 32;
const MAX_MEMBERS: usize = 4096;

pub(super) fn reflect(module: &Module<'_>, block: Instruction<'_>) -> Result<StructType> {
    let mut extract = Extract {
        module,
        next_id: module.header[3],
        copied: HashSet::new(),
        visits: 0,
        annotations: Vec::new(),
        types: Vec::new(),
    };
    let [main, pointer, variable, uint] = [(); 4].map(|()| extract.new_id());
    encode(&mut extract.types, Op::TypeInt, &[uint, 32, 0]);
    extract.copy(block.word(1), uint, 0)?;

    let mut words = module.header.to_vec();
    words[3] = extract.next_id;
    let model = [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32];
    encode(&mut words, Op::MemoryModel, &model);
    let entry = [vec![ExecutionModel::GLCompute as u32, main], encode_string("main")];
    encode(&mut words, Op::EntryPoint, &entry.concat());
    let mut named = HashSet::new();
    for it in module.globals().iter().filter(|it| matches!(it.op, Op::Name | Op::MemberName)) {
        let start = if it.op == Op::Name { 2 } else { 3 };
        if let Some(target) = it.words.get(1..start)
            && extract.copied.contains(&it.word(1))
            && named.insert(target)
        {
            let name: String = it.string(start).chars().take(1024).collect();
            encode(&mut words, it.op, &[target, &encode_string(&name)].concat());
        }
    }
    words.extend(extract.annotations);
    words.extend(extract.types);
    let class = StorageClass::PushConstant as u32;
    encode(&mut words, Op::TypePointer, &[pointer, class, block.word(1)]);
    encode(&mut words, Op::Variable, &[pointer, variable, class]);

    let entries = ReflectConfig::new().spv(words).ref_all_rscs(true).reflect();
    let entries =
        entries.map_err(|error| Error::new(format!("it cannot be reflected: {error}")))?;
    match entries.into_iter().flat_map(|entry| entry.vars).next() {
        Some(Variable::PushConstant { ty: Type::Struct(block), .. }) => Ok(block),
        _ => bail!("it is not a block"),
    }
}

struct Extract<'m> {
    module: &'m Module<'m>,
    next_id: u32,
    copied: HashSet<u32>,
    /// The size of the tree that spirq will build.
    visits: usize,
    annotations: Vec<u32>,
    types: Vec<u32>,
}

impl Extract<'_> {
    fn new_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Copies a type, after those that it is made of.
    fn copy(&mut self, id: u32, uint: u32, depth: usize) -> Result<()> {
        self.visits += 1;
        if depth > MAX_DEPTH || self.visits > MAX_MEMBERS {
            bail!(
                "its types nest deeper than {MAX_DEPTH}, or have over {MAX_MEMBERS} parts in all"
            );
        }
        let Some(ty) = self.module.get(id) else { bail!("type {id} is not defined") };
        let parts = match ty.op {
            Op::TypeInt | Op::TypeBool | Op::TypePointer => &[],
            // A further operand names an encoding other than IEEE's.
            Op::TypeFloat if ty.words.len() == 3 => &[],
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => {
                &[ty.word(2)][..]
            }
            Op::TypeStruct => ty.words_from(2),
            other => bail!("it holds an Op{other:?}, which has no Rust counterpart"),
        };
        for &part in parts {
            self.copy(part, uint, depth + 1)?;
        }
        if !self.copied.insert(id) {
            return Ok(());
        }
        match (ty.op, self.module.constant(ty.word(3))) {
            (Op::TypePointer, _) => encode(&mut self.types, Op::TypeInt, &[id, 64, 0]),
            (Op::TypeArray, Some(len)) => {
                let constant = self.new_id();
                let len = len.try_into().unwrap_or(u32::MAX);
                encode(&mut self.types, Op::Constant, &[uint, constant, len]);
                encode(&mut self.types, Op::TypeArray, &[id, ty.word(2), constant]);
            }
            (Op::TypeArray, None) => {
                encode(&mut self.types, Op::TypeRuntimeArray, &[id, ty.word(2)]);
            }
            _ => self.types.extend_from_slice(ty.words),
        }
        self.copy_layout(id, parts.len() as u32);
        Ok(())
    }

    fn copy_layout(&mut self, id: u32, members: u32) {
        let out = &mut self.annotations;
        if let Some(stride) = self.module.decoration(id, Decoration::ArrayStride) {
            encode(out, Op::Decorate, &[id, Decoration::ArrayStride as u32, stride]);
        }
        for member in 0..members {
            for kind in [Decoration::Offset, Decoration::MatrixStride, Decoration::RowMajor] {
                if let Some(value) = self.module.member_decoration(id, member, kind) {
                    encode(out, Op::MemberDecorate, &[id, member, kind as u32, value]);
                }
            }
        }
    }
}
