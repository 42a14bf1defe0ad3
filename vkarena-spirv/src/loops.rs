//! Removes the loop controls that a driver may take on trust. If one of them were false, the
//! driver's optimizer could conclude that an index is in range, and drop its clamp.

use spirv::{LoopControl, Op};

use crate::{Instruction, encode};

/// The controls that take one operand each, in the order of those operands.
const WITH_OPERAND: [LoopControl; 6] = [
    LoopControl::DEPENDENCY_LENGTH,
    LoopControl::MIN_ITERATIONS,
    LoopControl::MAX_ITERATIONS,
    LoopControl::ITERATION_MULTIPLE,
    LoopControl::PEEL_COUNT,
    LoopControl::PARTIAL_COUNT,
];

/// For an `OpLoopMerge` that asserts something about its loop, the same with only its hints.
pub fn without_assertions(it: &Instruction<'_>) -> Option<Vec<u32>> {
    let assertions = LoopControl::DEPENDENCY_INFINITE
        | LoopControl::DEPENDENCY_LENGTH
        | LoopControl::MIN_ITERATIONS
        | LoopControl::MAX_ITERATIONS
        | LoopControl::ITERATION_MULTIPLE;
    let controls = LoopControl::from_bits_retain(it.word(3));
    if it.op != Op::LoopMerge || !controls.intersects(assertions) {
        return None;
    }
    let mut operands = vec![it.word(1), it.word(2), controls.difference(assertions).bits()];
    let mut owners = WITH_OPERAND.into_iter().filter(|&control| controls.contains(control));
    let is_hint = |_: &&u32| owners.next().is_none_or(|control| !assertions.contains(control));
    operands.extend(it.words_from(4).iter().filter(is_hint));
    let mut words = Vec::new();
    encode(&mut words, Op::LoopMerge, &operands);
    Some(words)
}
