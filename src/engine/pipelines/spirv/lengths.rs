//! Writes the length of a runtime array into the module. NVIDIA's driver works `x.length()` out
//! in signed 32-bit bytes, so for a binding of 2 GiB or more it gives 0.

use std::collections::HashMap;

use super::numbers::*;

/// The opcode and operands of each instruction of a valid module.
fn instructions(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = words.get(5..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = (*rest.first()? >> 16) as usize;
        let (first, operands) = rest.split_off(..length)?.split_first()?;
        Some((first & 0xffff, operands))
    })
}

pub(crate) fn asks_a_length(words: &[u32]) -> bool {
    instructions(words).any(|(opcode, _)| opcode == ARRAY_LENGTH)
}

/// The module, with a constant for each length that it asks of the bindings in `sizes`, which
/// come with their bytes. `Err` holds a binding that is an array of blocks, whose elements differ.
pub(crate) fn with_known_lengths(words: &[u32], sizes: &[(u32, u64)]) -> Result<Vec<u32>, u32> {
    // Decorations by target and kind, members' offsets, and each type's or variable's operands.
    let (mut decorations, mut offsets, mut parts) =
        (HashMap::new(), HashMap::new(), HashMap::new());
    let mut bases = HashMap::new();
    let (mut head, mut constants, mut body) = (words[..5].to_vec(), Vec::new(), Vec::new());
    for (opcode, operands) in instructions(words) {
        let mut known = None;
        match (opcode, operands) {
            (DECORATE, &[id, kind, value]) => _ = decorations.insert((id, kind), value),
            (MEMBER_DECORATE, &[id, member, OFFSET, value]) => {
                _ = offsets.insert((id, member), value)
            }
            (TYPE_STRUCT | TYPE_POINTER, &[id, ref rest @ ..]) => _ = parts.insert(id, rest),
            (VARIABLE, &[_, id, ..]) => _ = parts.insert(id, operands),
            (ACCESS_CHAIN | IN_BOUNDS_ACCESS_CHAIN | COPY_OBJECT, &[_, id, base, ..]) => {
                bases.insert(id, bases.get(&base).copied().unwrap_or(base));
            }
            (ARRAY_LENGTH, &[ty, id, pointer, member]) => {
                let variable = bases.get(&pointer).copied().unwrap_or(pointer);
                let binding = decorations.get(&(variable, BINDING));
                if let Some(&(binding, bytes)) = sizes.iter().find(|(it, _)| Some(it) == binding) {
                    let part = |id: u32, index: u32| parts.get(&id)?.get(index as usize).copied();
                    let length = || {
                        let block = part(part(variable, 0)?, 1)?;
                        let stride = decorations.get(&(part(block, member)?, ARRAY_STRIDE))?;
                        let array = bytes.saturating_sub((*offsets.get(&(block, member))?).into());
                        u32::try_from(array.checked_div((*stride).into())?).ok()
                    };
                    constants.extend([4 << 16 | CONSTANT, ty, head[3], length().ok_or(binding)?]);
                    known = Some([4 << 16 | COPY_OBJECT, ty, id, head[3]]);
                    // The header's bound on ids.
                    head[3] += 1;
                }
            }
            _ => {}
        }
        let out = if body.is_empty() && opcode != DEFINE_FUNCTION { &mut head } else { &mut body };
        match known {
            Some(instruction) => out.extend(instruction),
            None => out.extend([(operands.len() as u32 + 1) << 16 | opcode].iter().chain(operands)),
        }
    }
    Ok([head, constants, body].concat())
}
