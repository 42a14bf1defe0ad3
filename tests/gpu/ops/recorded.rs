//! Operations in graphs, and the memory that they take.

use vkarena::ops::{self, Random};
use vkarena::{Buffer, Context, Frame, Result};

use super::{assert_same, native};

const LEN: usize = 20_011;

/// A step that goes through most operations, and whose result depends on each.
struct Chain {
    random: Random,
    totals: Buffer<u32>,
}

impl Chain {
    fn new(gpu: &Context) -> Result<Self> {
        Ok(Self { random: Random::new(gpu, 3)?, totals: gpu.zeros(16)? })
    }

    fn step(&mut self, frame: &Frame<'_>) -> Result<()> {
        let (mut keys, mut flags, mut kept) =
            (frame.alloc(LEN)?, frame.alloc(LEN)?, frame.zeros(LEN)?);
        self.random.bits(frame, &mut keys)?;
        ops::scale(frame, 1 << 31, &keys, &mut flags)?;
        ops::sort_pairs(frame, &mut keys, &mut flags)?;
        let count = ops::select(frame, &keys, &flags, &mut kept)?;
        ops::inclusive_scan(frame, &kept, &mut keys)?;
        let mut results = frame.alloc(16)?;
        ops::histogram_even(frame, &keys, 0..=u32::MAX, &mut results.view_mut(2..)?)?;
        frame.copy(&count, &mut *results.view_mut(..1)?)?;
        frame.copy(&*ops::sum(frame, &keys)?, &mut *results.view_mut(1..2)?)?;
        ops::add_in_place(frame, &mut self.totals, &results)
    }
}

#[test]
fn replays_give_what_frames_give_and_draw_new_numbers() -> Result<()> {
    let gpu = native();
    let (mut at_once, mut recorded) = (Chain::new(gpu)?, Chain::new(gpu)?);
    at_once.step(&gpu.frame())?;
    let first = at_once.totals.to_vec()?;
    (0..2).try_for_each(|_| at_once.step(&gpu.frame()))?;
    gpu.record(|frame| recorded.step(frame))?.replay(3)?;
    let found = recorded.totals.to_vec()?;
    assert_same(&found, &at_once.totals.to_vec()?, "totals");
    assert_ne!(found[1], first[1].wrapping_mul(3));
    Ok(())
}

#[test]
fn scratch_goes_back_when_an_operation_returns() -> Result<()> {
    let gpu = native();
    let mut keys = gpu.upload(&(0..LEN as u32).rev().collect::<Vec<_>>())?;
    let mut arena = gpu.arena(8 * LEN as u64)?;
    let frame = arena.frame();
    (0..20).try_for_each(|_| ops::sort(&frame, &mut keys))?;
    assert!(keys.to_vec()?.is_sorted());
    Ok(())
}
