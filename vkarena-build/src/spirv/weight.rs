//! Refuses a small module that would grow huge in an optimizer or a driver.

use std::collections::HashMap;

use super::{Module, Op, StorageClass};
use crate::error::{Result, bail};

/// Deeper calls are recursion, which SPIR-V for Vulkan forbids.
const MAX_CALL_DEPTH: usize = 256;
/// Beyond what any device gives one invocation.
const MAX_PRIVATE_SCALARS: u64 = 1 << 20;

/// Drivers inline every call, so `most` limits the number of instructions after inlining.
pub(crate) fn check_weight(module: &Module<'_>, most: u64) -> Result<()> {
    let mut functions = Functions::default();
    let mut current = 0;
    for it in &module.instructions[module.code_start..] {
        if it.op == Op::Function {
            current = it.word(2);
        }
        let (own, calls) = functions.bodies.entry(current).or_default();
        *own += 1;
        calls.extend((it.op == Op::FunctionCall).then(|| it.word(3)));
    }
    for entry in module.all(Op::EntryPoint) {
        let inlined = functions.inlined(entry.word(2), 0)?;
        if inlined > most {
            bail!("with its calls inlined it has {inlined} instructions; the most is {most}");
        }
    }
    check_variables(module)
}

#[derive(Default)]
struct Functions {
    /// For each function, the number of its own instructions and the functions that it calls.
    bodies: HashMap<u32, (u64, Vec<u32>)>,
    totals: HashMap<u32, u64>,
}

impl Functions {
    fn inlined(&mut self, function: u32, depth: usize) -> Result<u64> {
        if let Some(&total) = self.totals.get(&function) {
            return Ok(total);
        }
        // A body is taken out while its calls are followed, so a second visit finds none.
        let Some((mut total, calls)) =
            self.bodies.remove(&function).filter(|_| depth < MAX_CALL_DEPTH)
        else {
            bail!("its functions recurse, or call each other over {MAX_CALL_DEPTH} deep");
        };
        for callee in calls {
            total = total.saturating_add(self.inlined(callee, depth + 1)?);
        }
        self.totals.insert(function, total);
        Ok(total)
    }
}

/// An optimizer splits local arrays and structs into one variable for each scalar.
fn check_variables(module: &Module<'_>) -> Result<()> {
    let mut scalars = HashMap::<u32, u64>::new();
    for it in &module.instructions {
        let of = |id: u32| scalars.get(&id).copied().unwrap_or(1);
        let count = match it.op {
            Op::TypeVector | Op::TypeMatrix => of(it.word(2)).saturating_mul(it.word(3).into()),
            Op::TypeArray => {
                of(it.word(2)).saturating_mul(module.constant(it.word(3)).unwrap_or(1))
            }
            Op::TypeStruct => {
                it.words_from(2).iter().fold(0u64, |sum, &id| sum.saturating_add(of(id)))
            }
            Op::Variable => {
                if let Some((StorageClass::Function | StorageClass::Private, ty)) =
                    module.pointee(it.word(2))
                    && let count @ MAX_PRIVATE_SCALARS.. = of(ty.word(1))
                {
                    let name = module.name(it.word(2)).unwrap_or("a variable");
                    bail!("`{name}` holds {count} numbers in each invocation; put it in a buffer");
                }
                continue;
            }
            _ => continue,
        };
        scalars.insert(it.word(1), count);
    }
    Ok(())
}
