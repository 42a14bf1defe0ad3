//! A kernel's lengths, offsets and numbers: push constants if they fit, and else a uniform block.

use spirv::{Op, StorageClass, Word};

use super::module::Module;
use crate::kernel::Reg;

/// The words that a dispatch passes.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// With zeros where the user's numbers go.
    pub words: Vec<u32>,
    pub numbers: Vec<NumberWord>,
    /// Whether they are a uniform block, bound after the buffers.
    pub is_uniform: bool,
}

/// `words[position]` is the low or the high word of a part of one of the call's numbers.
#[derive(Clone, Copy, Debug)]
pub struct NumberWord {
    pub position: usize,
    pub slot: u32,
    pub part: usize,
    pub is_high: bool,
}

/// Hands out ids for arguments. They are loaded once it is known how many there are.
#[derive(Default)]
pub struct Collector {
    arguments: Arguments,
    ids: Vec<Word>,
}

impl Collector {
    pub fn add(&mut self, module: &mut Module, value: u32) -> Word {
        self.arguments.words.push(value);
        self.ids.push(module.id());
        self.ids[self.ids.len() - 1]
    }

    pub fn add_number(
        &mut self,
        module: &mut Module,
        slot: u32,
        part: usize,
        is_high: bool,
    ) -> Word {
        self.arguments.numbers.push(NumberWord { position: self.ids.len(), slot, part, is_high });
        self.add(module, 0)
    }

    /// Declares the block, and puts the loads of all arguments before the module's code.
    pub fn finish(mut self, module: &mut Module, push_bytes: u32, binding: usize) -> Arguments {
        let is_uniform = 4 * self.ids.len() > push_bytes as usize;
        // The elements of an array in a uniform block are 16 bytes apart.
        let (class, width) =
            if is_uniform { (StorageClass::Uniform, 4) } else { (StorageClass::PushConstant, 1) };
        let (uint, len) = (module.reg(Reg::U32), self.ids.len().div_ceil(width));
        let element = module.vector(uint, width);
        let (block, variable) = (module.block(element, 4 * width, Some(len), false), module.id());
        module.variable(variable, class, block);
        module.name(variable, "arguments");
        if is_uniform {
            module.bind(variable, binding);
        }
        let rest = std::mem::take(&mut module.code);
        for (position, &id) in self.ids.iter().enumerate() {
            let path = [0, position / width, position % width].map(|it| module.word(it as Word));
            let path = [&[variable], &path[..2 + usize::from(is_uniform)]].concat();
            let pointer = module.pointer(class, uint, &path);
            module.statement(Op::Load, &[uint, id, pointer]);
        }
        module.code.extend(rest);
        self.arguments.words.resize(len * width, 0);
        Arguments { is_uniform, ..self.arguments }
    }
}
