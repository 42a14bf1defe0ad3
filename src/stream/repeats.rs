//! Finds the turns of a loop in a list of commands, so that a few turns can be encoded once and
//! submitted several times.
//!
//! That spares the host most of the driver's work. NVIDIA's GPUs also run a small step a tenth
//! faster from a command buffer that they have just run in the same submit.
#![forbid(unsafe_code)]

use std::ops::Range;

/// A run that repeats has at least this many commands, as each command buffer in a submit costs the
/// host and the device a little.
const SHORTEST: usize = 16;
/// The search gives up after this many comparisons for each command.
const EFFORT: usize = 4;

/// Consecutive commands, which stand for `times` copies of themselves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub commands: Range<usize>,
    pub times: usize,
}

impl Run {
    pub fn once(commands: Range<usize>) -> Self {
        Self { commands, times: 1 }
    }
}

/// Cuts `all` into the commands before a loop, the loop, and those after it. Only a loop that
/// reaches the middle of `all` is found.
pub fn split(
    all: Range<usize>,
    are_equal: impl Fn(usize, usize) -> bool,
) -> impl Iterator<Item = Run> {
    let found = find(all.clone(), are_equal).unwrap_or(Run::once(all.clone()));
    let end = found.commands.start + found.commands.len() * found.times;
    let runs = [Run::once(all.start..found.commands.start), found, Run::once(end..all.end)];
    runs.into_iter().filter(|run| !run.commands.is_empty())
}

fn find(all: Range<usize>, are_equal: impl Fn(usize, usize) -> bool) -> Option<Run> {
    if all.len() < 2 * SHORTEST {
        return None;
    }
    let mut compared = 0;
    for period in 1..=all.len() / 2 {
        // This command and its match lie on either side of the middle.
        let anchor = all.start + (all.len() - period) / 2;
        let recurs = |&index: &usize| are_equal(index, index + period);
        let after = (anchor..all.end - period).take_while(recurs).count();
        if after == 0 {
            continue;
        }
        let before = (all.start..anchor).rev().take_while(recurs).count();
        let (start, len) = (anchor - before, SHORTEST.next_multiple_of(period));
        let times = (before + after + period) / len;
        if times > 1 {
            return Some(Run { commands: start..start + len, times });
        }
        compared += before + after;
        if compared > EFFORT * all.len() {
            break;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn runs(list: &[usize], all: Range<usize>) -> Vec<Run> {
        split(all, |a, b| list[a] == list[b]).collect()
    }

    #[test]
    fn the_runs_spell_out_the_list_that_they_came_from() {
        let (mut random, mut loops) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let turn: Vec<_> = (0..random.usize(1..50)).map(|_| random.usize(..3)).collect();
            let mut list: Vec<_> = turn.into_iter().cycle().take(random.usize(1..200)).collect();
            for _ in 0..random.usize(..3) {
                list.insert(random.usize(..list.len()), random.usize(..4));
            }
            let all = random.usize(..=list.len() / 4)..list.len();
            let runs = runs(&list, all.clone());
            let spelled = runs.iter().flat_map(|run| list[run.commands.clone()].repeat(run.times));
            assert_eq!(Vec::from_iter(spelled), list[all]);
            assert!(runs.iter().all(|run| run.times == 1 || run.commands.len() >= SHORTEST));
            loops += runs.iter().filter(|run| run.times > 1).count();
        }
        assert!(loops > 500, "{loops}");
    }

    #[test]
    fn a_loop_is_found_between_other_commands_whatever_its_period() {
        for period in 1..=60 {
            let turns = (0..120).map(|index| index % period);
            let list: Vec<_> = (100..103).chain(turns).chain(200..205).collect();
            let len = SHORTEST.next_multiple_of(period);
            assert_eq!(runs(&list, 0..128)[1], Run { commands: 3..3 + len, times: 120 / len });
        }
    }

    #[test]
    fn a_list_that_nearly_repeats_costs_few_comparisons() {
        for gap in 1..32 {
            let changing = |index: usize| if index.is_multiple_of(gap) { index + 1 } else { 0 };
            let compared = Cell::new(0);
            let found = find(0..128, |a, b| {
                compared.set(compared.get() + 1);
                changing(a) == changing(b)
            });
            assert!(found.is_none() && compared.get() < 6 * 128, "{gap}: {compared:?}");
        }
    }
}
