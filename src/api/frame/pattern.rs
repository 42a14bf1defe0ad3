//! Decides whether a fill can use `vkCmdFillBuffer`, which repeats one aligned 32-bit word.
#![forbid(unsafe_code)]

/// If repeating `value` gives the same four bytes over and over, returns the four that start at
/// byte `phase`.
pub fn word(value: &[u8], phase: u64) -> Option<u32> {
    let at = |index: usize| value[index % value.len()];
    let repeats = (0..value.len()).all(|index| at(index) == at(index + 4));
    repeats.then(|| u32::from_ne_bytes(std::array::from_fn(|i| at(phase as usize + i))))
}

/// Repeats `value` over `bytes`.
pub fn repeat(value: &[u8], bytes: &mut [u8]) {
    bytes.iter_mut().zip(value.iter().cycle()).for_each(|(byte, next)| *byte = *next);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_a_word_exactly_when_one_continues_the_run() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let value: Vec<u8> = (0..random.usize(1..10)).map(|_| random.u8(0..2)).collect();
            let (phase, mut run) = (random.usize(0..4), [0; 80]);
            repeat(&value, &mut run);
            let (words, _) = run[phase..].as_chunks::<4>();
            let expected =
                words.iter().all(|w| *w == words[0]).then(|| u32::from_ne_bytes(words[0]));
            assert_eq!(word(&value, phase as u64), expected, "{value:?}");
        }
    }
}
