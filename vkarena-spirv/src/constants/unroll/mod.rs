//! Unrolls a kernel whose loops are all marked `[[unroll]]`, once its constants are known.
//!
//! Drivers take a long time over many such loops, and may leave one as it is, which moves the
//! arrays that it indexes out of registers. This follows the code as an interpreter would. It works
//! out integers and branches that depend only on constants, and copies all else in the order it
//! meets it.

mod arrays;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use arrays::Arrays;
use spirv::{GLOp, LoopControl, Op};

use super::evaluate::{self, Value};
use super::{Constants, integer_type};
use crate::{Editor, Instruction, Module};

/// A kernel with fewer loops is left to the driver.
const LEAST_LOOPS: usize = 32;
/// The most instructions that are followed, and the deepest nest of branches that is copied.
const MOST_STEPS: usize = 1 << 19;
const MOST_DEPTH: usize = 64;
/// The most words of code that come out. It keeps the ids within the bound of SPIR-V too.
const MOST_WORDS: usize = 2 << 20;

impl Constants {
    /// The module with no loop in its entry point. `None` if it has few loops, one without the
    /// hint, an instruction not known here, a call, or a count, an early exit or an index into a local
    /// array that is decided at run time.
    pub fn unroll_loops(&self, module: &Module<'_>) -> Option<Vec<u32>> {
        let range = entry_body(module)?;
        let body = &module.instructions[range.clone()];
        let loops = || body.iter().filter(|it| it.op == Op::LoopMerge);
        let is_hinted = |it: &Instruction<'_>| it.word(3) & LoopControl::UNROLL.bits() != 0;
        if loops().count() < LEAST_LOOPS || !loops().all(is_hinted) {
            return None;
        }

        let ids = module.header[3];
        let mut values = self.values.clone();
        values.retain(|id, _| !self.undefined.contains(id));
        let mut unroller = Unroller {
            editor: Editor::new(module),
            blocks: vec![&[]; ids as usize],
            copies: (0..ids).collect(),
            values,
            arrays: Arrays::default(),
            open: Vec::new(),
            visited: Vec::new(),
            label: 0,
            steps: 0,
        };
        let mut is_local = vec![false; ids as usize];
        for (at, it) in body.iter().enumerate() {
            if it.op == Op::Label {
                *unroller.blocks.get_mut(it.word(1) as usize)? = &body[at + 1..];
                is_local[it.word(1) as usize] = true;
            } else if has_result(module, it) {
                is_local[it.word(2) as usize] = true;
            }
        }
        let label = unroller.editor.new_id();
        unroller.begin(label);
        unroller.follow(body.first()?.word(1), 0, None, 0)?;

        let mut editor = unroller.editor;
        for (index, it) in module.globals().iter().enumerate() {
            let is_about_local = is_local.get(it.word(1) as usize) == Some(&true);
            if is_about_local && it.is_annotation() {
                return None;
            } else if is_about_local && it.op == Op::Name {
                editor.replace(index, Vec::new());
            }
        }
        range.clone().for_each(|index| editor.replace(index, Vec::new()));
        editor.replace_with_code(range.start);
        Some(editor.finish())
    }
}

/// The indices of the instructions in the entry point's blocks.
fn entry_body(module: &Module<'_>) -> Option<Range<usize>> {
    let entry = module.all(Op::EntryPoint).next()?.word(2);
    let mut code = module.code().skip_while(|(_, it)| it.op != Op::Function || it.word(2) != entry);
    Some(code.next()?.0 + 1..code.find(|(_, it)| it.op == Op::FunctionEnd)?.0)
}

fn has_result(module: &Module<'_>, it: &Instruction<'_>) -> bool {
    module.get(it.word(2)).is_some_and(|definition| std::ptr::eq(definition.words, it.words))
}

/// The positions of an instruction's literal words. All its other operands are ids.
fn literals(it: &Instruction<'_>) -> Option<Range<usize>> {
    let is_from = |first: Op, last: Op| (first as u32..=last as u32).contains(&(it.op as u32));
    Some(match it.op {
        Op::Variable => 3..4,
        Op::ExtInst => 4..5,
        Op::Store => 3..usize::MAX,
        Op::Load | Op::CompositeExtract | Op::ArrayLength => 4..usize::MAX,
        Op::CompositeInsert | Op::VectorShuffle => 5..usize::MAX,
        Op::Undef | Op::CopyObject | Op::CompositeConstruct => 0..0,
        Op::AccessChain | Op::InBoundsAccessChain | Op::ControlBarrier | Op::MemoryBarrier => 0..0,
        Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::Bitcast => 0..0,
        // Conversions; then arithmetic, comparisons, logic and bits.
        _ if is_from(Op::ConvertFToU, Op::FConvert) || is_from(Op::SNegate, Op::BitCount) => 0..0,
        _ if it.atomic_pointer().is_some() => 0..0,
        _ => return None,
    })
}

struct Unroller<'m> {
    editor: Editor<'m>,
    /// For each label of the original, the instructions from there on.
    blocks: Vec<&'m [Instruction<'m>]>,
    /// For each id of the original, that of its latest copy, or of the constant that it is now.
    copies: Vec<u32>,
    /// The values of the new module's integer and boolean constants.
    values: HashMap<u32, Value>,
    arrays: Arrays,
    /// The merge blocks and continue targets of the constructs that it is in.
    open: Vec<u32>,
    /// The blocks of the original that it has followed, in order.
    visited: Vec<u32>,
    /// The label of the new block that it is filling.
    label: u32,
    steps: usize,
}

impl<'m> Unroller<'m> {
    fn begin(&mut self, label: u32) {
        self.editor.statement(Op::Label, &[label]);
        self.label = label;
    }

    fn copy_of(&self, id: u32) -> u32 {
        self.copies.get(id as usize).copied().unwrap_or(id)
    }

    fn known(&self, id: u32) -> Option<i128> {
        match self.values.get(&self.copy_of(id))?[..] {
            [value] => Some(value.number()),
            _ => None,
        }
    }

    fn phis(&self, block: u32) -> Option<&'m [Instruction<'m>]> {
        let code = *self.blocks.get(block as usize)?;
        Some(&code[..code.iter().position(|it| it.op != Op::Phi)?])
    }

    /// What each phi of a block is on the way from another.
    fn incoming(&self, block: u32, from: u32) -> Option<Vec<u32>> {
        let chosen = |phi: &Instruction<'_>| {
            let &[value, _] = phi.words_from(3).as_chunks().0.iter().find(|[_, it]| *it == from)?;
            (!self.arrays.has_pointer(value)).then(|| self.copy_of(value))
        };
        self.phis(block)?.iter().map(chosen).collect()
    }

    /// Copies the code from `block` on, which it enters from `from`, until it comes to `stop`, or
    /// to the end of the function if that is `None`. Returns the last block that it has copied.
    fn follow(
        &mut self,
        mut block: u32,
        from: u32,
        stop: Option<u32>,
        depth: usize,
    ) -> Option<u32> {
        // An arm of a branch may leave only the constructs that it has entered itself.
        let outside = self.open.len();
        // `None` where the phis have their values already.
        let mut from = Some(from);
        loop {
            if Some(block) == stop {
                self.open.truncate(outside);
                return from;
            }
            if let Some(position) = self.open.iter().rposition(|&it| it == block) {
                (position >= outside).then(|| self.open.truncate(position))?;
            }
            let phis = self.phis(block)?;
            self.steps += phis.len();
            self.visited.push(block);
            if let Some(from) = from {
                for (phi, value) in phis.iter().zip(self.incoming(block, from)?) {
                    *self.copies.get_mut(phi.word(2) as usize)? = value;
                }
            }

            let mut merge = None;
            let mut code = self.blocks[block as usize][phis.len()..].iter();
            (block, from) = loop {
                let has_room = self.steps < MOST_STEPS && self.editor.code.len() < MOST_WORDS;
                let it = code.next().filter(|_| has_room && depth < MOST_DEPTH)?;
                self.steps += 1;
                let next = match it.op {
                    Op::Line | Op::NoLine => continue,
                    Op::LoopMerge => {
                        if self.open.last() != Some(&it.word(1)) {
                            self.open.push(it.word(1));
                        }
                        self.open.extend(Some(it.word(2)).filter(|&target| target != block));
                        continue;
                    }
                    Op::SelectionMerge => {
                        merge = Some(it);
                        continue;
                    }
                    Op::Return => {
                        self.editor.statement(Op::Return, &[]);
                        return stop.is_none().then_some(block);
                    }
                    Op::Branch => it.word(1),
                    Op::BranchConditional => match self.known(it.word(1)) {
                        Some(condition) => it.word(if condition == 0 { 3 } else { 2 }),
                        None => {
                            self.branch(block, merge?, it, depth)?;
                            break (merge?.word(1), None);
                        }
                    },
                    // The optimizer wraps a function that returns early in a switch with no cases.
                    Op::Switch if it.words.len() == 3 => it.word(2),
                    _ => {
                        self.instruction(it)?;
                        continue;
                    }
                };
                self.open.extend(merge.map(|it| it.word(1)));
                break (next, Some(block));
            };
        }
    }

    /// Copies both arms of a branch that is decided at run time, and joins their values.
    fn branch(
        &mut self,
        header: u32,
        merge: &Instruction<'_>,
        branch: &Instruction<'_>,
        depth: usize,
    ) -> Option<()> {
        let [yes, no, joined] = [(); 3].map(|()| self.editor.new_id());
        let (merge_block, condition) = (merge.word(1), self.copy_of(branch.word(1)));
        self.editor.statement(Op::SelectionMerge, &[joined, merge.word(2)]);
        self.editor.statement(Op::BranchConditional, &[condition, yes, no]);
        self.steps += self.arrays.elements.len() / 16;
        let before = self.arrays.elements.clone();
        let mut arm = |label, target| {
            let first = self.visited.len();
            self.begin(label);
            let last = self.follow(target, header, Some(merge_block), depth + 1)?;
            self.editor.statement(Op::Branch, &[joined]);
            let elements = std::mem::replace(&mut self.arrays.elements, before.clone());
            Some((
                self.incoming(merge_block, last)?,
                elements,
                self.label,
                first..self.visited.len(),
            ))
        };
        let (phis_if_yes, elements_if_yes, after_yes, blocks_if_yes) = arm(yes, branch.word(2))?;
        let (phis_if_no, elements_if_no, after_no, blocks_if_no) = arm(no, branch.word(3))?;
        // A value from a block that both arms pass through may be used later with no phi.
        let in_one_arm: HashSet<_> = self.visited[blocks_if_yes].iter().collect();
        if self.visited[blocks_if_no].iter().any(|block| in_one_arm.contains(block)) {
            return None;
        }
        self.begin(joined);
        // A constant that both arms agree on stays known.
        let phis = self.phis(merge_block)?;
        let mut join = |ty, (a, b)| match a == b {
            true => a,
            false => self.editor.emit(Op::Phi, ty, &[a, after_yes, b, after_no]),
        };
        for (phi, pair) in phis.iter().zip(phis_if_yes.into_iter().zip(phis_if_no)) {
            *self.copies.get_mut(phi.word(2) as usize)? = join(phi.word(1), pair);
        }
        let pairs = elements_if_yes.iter().zip(&elements_if_no);
        self.arrays.elements = pairs.map(|(&(ty, a), &(_, b))| (ty, join(ty, (a, b)))).collect();
        Some(())
    }

    fn instruction(&mut self, it: &Instruction<'_>) -> Option<()> {
        if self.array_instruction(it)? {
            return Some(());
        }
        let literals = literals(it)?;
        let is_array = |(at, &id)| at > 0 && !literals.contains(&at) && self.arrays.has_pointer(id);
        if it.words.iter().enumerate().any(is_array) {
            return None;
        }
        let copied = |(at, &word)| if literals.contains(&at) { word } else { self.copy_of(word) };
        let words: Vec<_> = it.words.iter().enumerate().map(copied).collect();
        if !has_result(self.editor.module, it) {
            self.editor.code.push(it.words[0]);
            self.editor.code.extend(&words[1..]);
            return Some(());
        }
        let (ty, operands) = (it.word(1), &words[3..]);
        let copy = self.fold(it, ty, operands);
        self.copies[it.word(2) as usize] =
            copy.unwrap_or_else(|| self.editor.emit(it.op, ty, operands));
        Some(())
    }

    /// The id of the result, if it needs no instruction.
    fn fold(&mut self, it: &Instruction<'_>, ty: u32, operands: &[u32]) -> Option<u32> {
        let module = self.editor.module;
        let scalar = |id: &u32| self.values.get(id).filter(|it| it.len() == 1).map(|it| it[0]);
        if let (Op::Select, [condition, yes, no]) = (it.op, operands)
            && let Some(condition) = scalar(condition)
        {
            return Some(if condition.number() == 0 { *no } else { *yes });
        }
        let (zero, lanes) = integer_type(module, ty)?;
        let value = match (it.op, operands) {
            (Op::CopyObject, [id]) => return Some(*id),
            (Op::CompositeConstruct, parts) => parts.iter().map(scalar).collect::<Option<_>>()?,
            (Op::Bitcast, [id]) => vec![zero.with(scalar(id)?.number() as u64)],
            // The build's guards on indices and divisors.
            (Op::ExtInst, [_, _, a, b]) => {
                let (a, b) = (scalar(a)?.unsigned(), scalar(b)?.unsigned());
                let results = [(GLOp::UMin, a.min(b)), (GLOp::UMax, a.max(b))];
                vec![zero.with(results.iter().find(|(op, _)| module.is_glsl(it, *op))?.1)]
            }
            _ if !self.values.contains_key(operands.first()?) => return None,
            _ => evaluate::operation(zero, it.op, operands, &self.values).ok()??,
        };
        (value.len() == lanes).then(|| self.constant(ty, value))?
    }

    fn constant(&mut self, ty: u32, value: Value) -> Option<u32> {
        let scalar = self.editor.module.scalar(ty)?;
        let id = match value[..] {
            [it] if scalar.op == Op::TypeBool => {
                let op = if it.number() == 0 { Op::ConstantFalse } else { Op::ConstantTrue };
                self.editor.constant(op, ty, &[])
            }
            [it] => self.editor.constant(Op::Constant, ty, &it.literal()),
            _ => {
                let parts = value.iter().map(|&it| self.constant(scalar.word(1), vec![it]));
                let parts = parts.collect::<Option<Vec<_>>>()?;
                self.editor.constant(Op::ConstantComposite, ty, &parts)
            }
        };
        self.values.insert(id, value);
        Some(id)
    }
}
