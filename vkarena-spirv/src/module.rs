//! An index over the words of a module. No lookup panics, whatever the words are.

use std::collections::HashMap;

use spirv::{Decoration, ExecutionModel, MAGIC_NUMBER, Op, StorageClass};

use crate::{Result, bail};

/// The name under which a module imports GLSL's standard library.
pub(crate) const GLSL: &str = "GLSL.std.450";
/// The bound on ids that the specification sets for portable modules.
const MAX_IDS: u32 = 0x3f_ffff;
/// A limit on a module's size, far above what a driver compiles in reasonable time.
const MAX_WORDS: usize = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    /// `Nop` if the opcode is unknown.
    pub op: Op,
    /// All its words, including the first, which holds the opcode and the length.
    pub words: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// The word at `index`. Past the end it gives zero, which is never a valid id.
    pub fn word(&self, index: usize) -> u32 {
        if index < self.words.len() { self.words[index] } else { 0 }
    }

    pub fn words_from(&self, index: usize) -> &'a [u32] {
        self.words.get(index..).unwrap_or_default()
    }

    /// The literal string that starts at this word.
    pub fn string(&self, index: usize) -> String {
        let bytes = self.words_from(index).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
    }

    /// The value of a scalar constant.
    pub fn literal(&self) -> u64 {
        u64::from(self.word(3)) | u64::from(self.word(4)) << 32
    }

    /// The variables that an `OpEntryPoint` lists after its name.
    pub fn interface(&self) -> &'a [u32] {
        let name_words = self.words_from(3).iter().take_while(|&&word| word >> 24 != 0).count() + 1;
        self.words_from(3 + name_words)
    }

    /// The pointer of an atomic operation.
    pub fn atomic_pointer(&self) -> Option<u32> {
        match self.op {
            Op::AtomicStore => Some(self.word(1)),
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => Some(self.word(3)),
            op if (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32)) => {
                Some(self.word(3))
            }
            _ => None,
        }
    }

    /// Whether an `OpTypeImage` is used without a sampler. SPIR-V gives this value no name.
    pub fn is_storage_image(&self) -> bool {
        const WITHOUT_SAMPLER: u32 = 2;
        self.word(7) == WITHOUT_SAMPLER
    }

    pub fn is_annotation(&self) -> bool {
        matches!(
            self.op,
            Op::Decorate
                | Op::DecorateId
                | Op::DecorateString
                | Op::MemberDecorate
                | Op::MemberDecorateString
        )
    }

    pub fn is_type(&self) -> bool {
        (Op::TypeVoid as u32..=Op::TypePipe as u32).contains(&(self.op as u32))
            || matches!(
                self.op,
                Op::TypeRayQueryKHR
                    | Op::TypeAccelerationStructureKHR
                    | Op::TypeCooperativeMatrixKHR
                    | Op::TypeCooperativeMatrixNV
            )
    }
}

#[derive(Debug)]
pub struct Module<'a> {
    pub header: &'a [u32],
    pub instructions: Vec<Instruction<'a>>,
    /// The index of the first function's first instruction.
    pub code_start: usize,
    /// For each id, the index of the instruction that defines that type or value.
    definitions: Vec<Option<u32>>,
    /// The id of the import of GLSL's standard library.
    glsl: Option<u32>,
    names: HashMap<u32, String>,
    member_names: HashMap<(u32, u32), String>,
    /// The first operand of each decoration (or zero), keyed by target, member and kind.
    decorations: HashMap<(u32, Option<u32>, u32), u32>,
}

impl<'a> Module<'a> {
    /// Checks the framing, and that the module is one compute shader. This is not validation.
    pub fn parse(words: &'a [u32]) -> Result<Self> {
        let (header, mut rest) = split_header(words)?;
        let mut module = Self {
            header,
            instructions: Vec::new(),
            code_start: 0,
            definitions: vec![None; header[3] as usize],
            glsl: None,
            names: HashMap::new(),
            member_names: HashMap::new(),
            decorations: HashMap::new(),
        };
        while let Some(&first) = rest.first() {
            let (at, len) = (words.len() - rest.len(), (first >> 16) as usize);
            if len == 0 || len > rest.len() {
                bail!(
                    "the SPIR-V is cut short or damaged: the instruction at word {at} has a \
                     length of {len}, with {} left",
                    rest.len()
                );
            }
            let op = Op::from_u32(first & 0xffff).unwrap_or(Op::Nop);
            module.add(Instruction { op, words: &rest[..len] })?;
            rest = &rest[len..];
        }
        module.code_start =
            module.instructions.iter().take_while(|it| !matches!(it.op, Op::Function)).count();
        module.check_outline()?;
        Ok(module)
    }

    fn add(&mut self, it: Instruction<'a>) -> Result<()> {
        let mut result = None;
        match it.op {
            Op::ExtInstImport if it.string(2) == GLSL => self.glsl = Some(it.word(1)),
            Op::Name => _ = self.names.insert(it.word(1), it.string(2)),
            Op::MemberName => _ = self.member_names.insert((it.word(1), it.word(2)), it.string(3)),
            Op::Decorate => _ = self.decorations.insert((it.word(1), None, it.word(2)), it.word(3)),
            Op::MemberDecorate => {
                self.decorations.insert((it.word(1), Some(it.word(2)), it.word(3)), it.word(4));
            }
            Op::DecorationGroup => {
                bail!("the SPIR-V has decoration groups; run spirv-opt --flatten-decorations on it")
            }
            _ if it.is_type() => result = Some(it.word(1)),
            // After the annotations, an instruction whose first operand is a type has a result.
            _ if self.get(it.word(1)).is_some_and(|ty| ty.is_type()) => result = Some(it.word(2)),
            _ => {}
        }
        if let Some(id) = result {
            match self.definitions.get_mut(id as usize) {
                Some(slot @ None) if id != 0 => *slot = Some(self.instructions.len() as u32),
                _ => bail!("the SPIR-V is damaged: id {id} is out of range, or defined twice"),
            }
        }
        self.instructions.push(it);
        Ok(())
    }

    fn check_outline(&self) -> Result<()> {
        let code = &self.instructions[self.code_start..];
        let last = code.iter().rfind(|it| !matches!(it.op, Op::Line | Op::NoLine | Op::ExtInst));
        let is_function = |id| self.get(id).is_some_and(|it| it.op == Op::Function);
        let entries: Vec<_> = self.all(Op::EntryPoint).collect();
        if last.is_none_or(|it| it.op != Op::FunctionEnd)
            || entries.iter().any(|entry| !is_function(entry.word(2)))
            || self.all(Op::FunctionCall).any(|call| !is_function(call.word(3)))
            || self.all(Op::MemoryModel).count() != 1
        {
            bail!("the SPIR-V is cut short or damaged: a function or its memory model is missing");
        }
        let [entry] = entries[..] else {
            bail!("the SPIR-V has {} entry points; compile it with just one", entries.len());
        };
        match ExecutionModel::from_u32(entry.word(1)) {
            Some(ExecutionModel::GLCompute) => Ok(()),
            Some(other) => bail!("this is a {other:?} shader, not a Vulkan compute shader"),
            None => bail!("the SPIR-V is damaged: {} is no kind of shader", entry.word(1)),
        }
    }

    pub fn all(&self, op: Op) -> impl Iterator<Item = Instruction<'a>> {
        self.instructions.iter().copied().filter(move |it| it.op as u32 == op as u32)
    }

    /// The types, constants and variables outside functions, and all that comes before them.
    pub fn globals(&self) -> &[Instruction<'a>] {
        &self.instructions[..self.code_start]
    }

    /// The instructions of the functions, each with its index in the module.
    pub fn code(&self) -> impl Iterator<Item = (usize, &Instruction<'a>)> {
        self.instructions.iter().enumerate().skip(self.code_start)
    }

    pub fn has_capability(&self, capability: spirv::Capability) -> bool {
        let mut declared = self.globals().iter().take_while(|it| it.op == Op::Capability);
        declared.any(|it| it.word(1) == capability as u32)
    }

    /// Whether an instruction calls this function of GLSL's standard library.
    pub fn is_glsl(&self, it: &Instruction<'_>, function: spirv::GLOp) -> bool {
        it.op == Op::ExtInst && it.word(4) == function as u32 && self.glsl == Some(it.word(3))
    }

    /// The definition of a type or a value.
    pub fn get(&self, id: u32) -> Option<Instruction<'a>> {
        Some(self.instructions[(*self.definitions.get(id as usize)?)? as usize])
    }

    pub fn type_of(&self, value: u32) -> Option<Instruction<'a>> {
        self.get(self.get(value).filter(|it| !it.is_type())?.word(1))
    }

    /// The storage class of a pointer value, and the type that it points to.
    pub fn pointee(&self, value: u32) -> Option<(StorageClass, Instruction<'a>)> {
        let pointer = self.type_of(value).filter(|ty| ty.op == Op::TypePointer)?;
        Some((StorageClass::from_u32(pointer.word(2))?, self.get(pointer.word(3))?))
    }

    /// The variable or parameter that a pointer leads into, and the indices on the way there.
    pub fn access_path(&self, pointer: u32) -> Option<(Instruction<'a>, Vec<u32>)> {
        let (mut at, mut reversed) = (self.get(pointer)?, Vec::new());
        // A damaged module may hold a cycle.
        for _ in 0..self.instructions.len() {
            match at.op {
                Op::AccessChain | Op::InBoundsAccessChain => {
                    reversed.extend(at.words_from(4).iter().rev());
                }
                Op::CopyObject => {}
                _ => return Some((at, reversed.into_iter().rev().collect())),
            }
            at = self.get(at.word(3)).filter(|_| reversed.len() < MAX_WORDS)?;
        }
        None
    }

    /// The type of a vector's components. Any other type is returned as it is.
    pub fn scalar(&self, ty: u32) -> Option<Instruction<'a>> {
        self.get(ty)
            .and_then(|it| if it.op == Op::TypeVector { self.get(it.word(2)) } else { Some(it) })
    }

    /// The width in bits and the number of components of a numeric scalar or vector type.
    pub fn numeric(&self, ty: u32) -> Option<(u32, u32)> {
        let scalar = self.scalar(ty).filter(|it| matches!(it.op, Op::TypeInt | Op::TypeFloat))?;
        let lanes = if scalar.word(1) == ty { 1 } else { self.get(ty)?.word(3) };
        (matches!(scalar.word(2), 8 | 16 | 32 | 64) && (1..=16).contains(&lanes))
            .then_some((scalar.word(2), lanes))
    }

    /// The value of a constant that specialization cannot change.
    pub fn constant(&self, id: u32) -> Option<u64> {
        self.get(id).and_then(|it| match it.op {
            Op::Constant => Some(it.literal()),
            Op::ConstantNull => Some(0),
            _ => None,
        })
    }

    pub fn name(&self, id: u32) -> Option<&str> {
        self.names.get(&id).map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn member_name(&self, id: u32, member: u32) -> Option<&str> {
        self.member_names.get(&(id, member)).map(String::as_str)
    }

    pub fn decoration(&self, id: u32, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(id, None, kind as u32)).copied()
    }

    pub fn member_decoration(&self, id: u32, member: u32, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(id, Some(member), kind as u32)).copied()
    }
}

fn split_header(words: &[u32]) -> Result<(&[u32], &[u32])> {
    if words.len() > MAX_WORDS {
        bail!("the SPIR-V has {} words; the most is {MAX_WORDS}", words.len());
    }
    let Some((header @ &[MAGIC_NUMBER, version, _, ids, _], rest)) = words.split_at_checked(5)
    else {
        bail!("this is not SPIR-V: it does not start with a header and the number 0x07230203");
    };
    if version & 0xffff_00ff != 0x0001_0000 {
        bail!("the SPIR-V has the unknown version {version:#010x}");
    }
    if ids > MAX_IDS {
        bail!("the SPIR-V declares {ids} ids; the most is {MAX_IDS}");
    }
    Ok((header, rest))
}
