//! A batch encodes a few turns of a loop, and submits them several times.

use vkarena::{Context, Grid, Result, Slice, ops};

use crate::frames::counted;
use crate::shaders::core::Count;
use crate::support::{self, on_every_path, shim};

const PART: usize = 256;

/// A command on a buffer of two parts.
#[derive(Clone, Copy)]
enum Step {
    /// Counts in one part, with a grid of one group or of enough for all of it.
    Count { part: usize, step: u32, is_whole: bool },
    /// Fills the first element of the second part.
    Fill(u32),
    /// Copies the first element of the first part there.
    Copy,
    /// Adds the second part to the first.
    Add,
}

const PLAIN: Step = Step::Count { part: 0, step: 1, is_whole: true };

impl Step {
    fn issue(self, gpu: &Context, x: &mut Slice<u32>) -> Result<()> {
        let (frame, (mut first, mut second)) = (gpu.frame(), x.split_at_mut(PART)?);
        match self {
            Self::Count { part, step, is_whole } => {
                let grid = if is_whole { PART.into() } else { Grid::groups([1usize, 1, 1]) };
                frame.run(grid, Count { x: [&mut first, &mut second][part], step })
            }
            Self::Fill(word) => frame.fill(&mut second.view_mut(..1)?, word),
            Self::Copy => frame.copy(&first.view(..1)?, &mut second.view_mut(..1)?),
            Self::Add => ops::axpy(&frame, 1, &second, &mut first),
        }
    }

    fn apply(self, x: &mut [u32]) {
        match self {
            Self::Count { part, step, is_whole } => {
                let reached = &mut x[part * PART..][..if is_whole { PART } else { 64 }];
                reached.iter_mut().for_each(|it| *it = counted(*it, [step]));
            }
            Self::Fill(word) => x[PART] = word,
            Self::Copy => x[PART] = x[0],
            Self::Add => (0..PART).for_each(|i| x[i] = x[i].wrapping_add(x[PART + i])),
        }
    }
}

fn check(gpu: &Context, steps: impl Iterator<Item = Step>) {
    let (mut x, mut expected) = (gpu.zeros::<u32>(2 * PART).unwrap(), vec![0; 2 * PART]);
    for step in steps {
        step.issue(gpu, &mut x).unwrap();
        step.apply(&mut expected);
    }
    assert!(x.to_vec().unwrap() == expected);
}

#[test]
fn a_loop_runs_every_turn_and_encodes_a_fraction_of_them() {
    shim::simulate(shim::Device::default());
    // In checked mode no two dispatches are alike, since each reports under its own number.
    let gpu =
        support::gpu_with(|builder, quirks| shim::install(builder, quirks).check_access(false));
    for period in [1, 2, 3, 7, 21] {
        let turn = (0..period).map(|step| Step::Count { part: 0, step, is_whole: true });
        shim::start_trace();
        check(&gpu, turn.cycle().take(2000));
        let trace = shim::take_trace();
        assert_eq!(trace.batches.iter().sum::<u32>(), 2000);
        assert!(trace.dispatches.len() < 1000, "{} of period {period}", trace.dispatches.len());
    }
}

#[test]
fn a_turn_that_differs_in_anything_is_not_taken_for_the_others() {
    on_every_path(|gpu| {
        let mut random = fastrand::Rng::with_seed(1);
        for (usual, odd) in [
            (PLAIN, Step::Count { part: 0, step: 2, is_whole: true }),
            (PLAIN, Step::Count { part: 0, step: 1, is_whole: false }),
            (PLAIN, Step::Count { part: 1, step: 1, is_whole: true }),
            (Step::Fill(1), Step::Fill(2)),
            (Step::Copy, Step::Fill(0)),
        ] {
            // The first part keeps a trace of every step.
            let turn = |_| [if random.u8(..30) == 0 { odd } else { usual }, Step::Add, PLAIN];
            check(gpu, (0..300).flat_map(turn));
        }
    });
}
