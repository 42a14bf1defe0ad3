//! Fills any range with any value. `vkCmdFillBuffer` can only repeat one aligned 32-bit word, so
//! unaligned ends and longer patterns are written with copies.

use super::pattern;
use crate::api::buffer::Region;
use crate::engine::{Bulk, Scratch, Sink};
use crate::stream::command::{self, Command, CommandKind, Emit, Operand};
use crate::types::error::Result;
use crate::types::stats::Site;

/// The host writes this much of a pattern, and the device doubles it from there.
const SEED_BYTES: usize = 1024;

/// Repeats `value` over the region, and writes no byte outside it.
///
/// # Safety
/// The region must lie in a live block, and the caller must have borrowed it mutably.
pub unsafe fn fill(sink: Sink<'_>, to: &Region, value: &[u8], site: Site) -> Result<()> {
    let to = to.at(sink.admit(&to.ptr, "the destination of a fill")?);
    if to.len() == 0 {
        return sink.check_open();
    }
    let fill = Fill::new(sink, to, value, site)?;
    // SAFETY: the commands write only the region, which the caller vouches for.
    unsafe { sink.issue(&|emit| fill.emit(emit), 0) }
}

/// A fill that is ready to emit, because any data that it needs from the host has been staged.
pub struct Fill<'a> {
    to: Operand,
    /// If the pattern is one word: that word, and the number of bytes before the first aligned word
    /// and after the last.
    words: Option<(u32, u64, u64)>,
    /// The kernel that writes most of those words, if they are very many.
    bulk: Option<Bulk>,
    /// The first bytes of the pattern, staged by the host.
    seed: Option<Scratch<'a>>,
}

impl<'a> Fill<'a> {
    /// `to` must not be empty. This may call [`Sink::data`], so it must be the last allocation that
    /// the caller makes before it issues its work.
    pub fn new(sink: Sink<'a>, to: Operand, value: &[u8], site: Site) -> Result<Self> {
        let head = (to.start.next_multiple_of(4) - to.start).min(to.len());
        let words = pattern::word(value, head).map(|word| (word, head, (to.len() - head) % 4));
        let bulk = if words.is_some() { Bulk::fill(sink.engine, to)? } else { None };
        let seed_bytes = match words {
            Some((_, 0, 0)) => 0,
            Some(_) => 8,
            None => (SEED_BYTES.next_multiple_of(value.len()) as u64).min(to.len()) as usize,
        };
        let seed = (seed_bytes > 0)
            .then(|| sink.data(seed_bytes, site, |bytes| pattern::repeat(value, bytes)));
        Ok(Self { to, words, bulk, seed: seed.transpose()? })
    }

    pub fn emit(&self, emit: Emit<'_>) {
        let (to, len) = (self.to, self.to.len());
        if let Some((word, head, tail)) = self.words.filter(|(_, head, tail)| head + tail < len) {
            for part in Bulk::rest(self.bulk.as_ref(), head..len - tail) {
                emit(Command::new(CommandKind::Fill(word), &[to.part(part).written()]));
            }
            if let Some(bulk) = &self.bulk {
                bulk.emit(emit, &[to], &word.to_ne_bytes());
            }
        }
        let Some(seed) = self.seed.as_ref().map(|seed| seed.operand) else { return };
        if let Some((_, head, tail)) = self.words {
            for (start, bytes) in
                [(0, head), (len - tail, tail)].into_iter().filter(|&(_, bytes)| bytes > 0)
            {
                command::copy(
                    emit,
                    seed.part(start % 4..start % 4 + bytes),
                    to.part(start..start + bytes),
                );
            }
            return;
        }
        let mut filled = seed.len();
        command::copy(emit, seed, to.part(0..filled));
        while filled < len {
            let more = filled.min(len - filled);
            command::copy(emit, to.part(0..more), to.part(filled..filled + more));
            filled += more;
        }
    }
}
