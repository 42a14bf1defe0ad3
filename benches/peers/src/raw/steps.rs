//! The resolvent step. Everything is bound once a command buffer, and a step is a dispatch and
//! a compute-to-compute barrier. The "new" memory of a step is one buffer, reused.

use super::commands::{Commands, Side};
use super::objects::{Buffer, Memory, Pipeline, Pool};
use super::{Binding, Raw};
use crate::job::{Job, Sampler, batches};
use crate::problem::{GROUP, LAMBDA, PIXELS, RESOLVENT, changing_lambda, check_count, check_steps};
use crate::row::{Row, Steps};
use anyhow::Result;
use ash::vk;

const STEP: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shared_step.spv"));
const STEP_INTO: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shared_step_into.spv"));
const STEP_ADDRESSES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/raw_step_addresses.spv"));

struct State {
    pipeline: Pipeline,
    /// `p`, `f`, `normal` and `result`.
    buffers: [Buffer; 4],
    /// How many of those are bound.
    bound: usize,
    constants: Vec<u32>,
    /// Steps a submit.
    batch: usize,
    item: Buffer,
    /// A recording, listed once for each replay.
    replays: Vec<vk::CommandBuffer>,
    /// Each holds one recording. A round trip is recorded once too.
    recordings: Vec<Pool>,
}

pub fn sampler(raw: &Raw, row: &Row, steps: Steps, binding: Binding) -> Result<Sampler> {
    let (gpu, repeat) = (raw.gpu(), row.repeat);
    let (spirv, bound, output) = match (binding, steps) {
        (Binding::Addresses, _) => (STEP_ADDRESSES, 0, 0),
        (_, Steps::Temporary | Steps::Buffer) => (STEP_INTO, 4, 3),
        _ => (STEP, 3, 0),
    };
    let buffers = [
        raw.upload(RESOLVENT.p.as_flattened())?,
        raw.upload(&RESOLVENT.f)?,
        raw.upload(RESOLVENT.normal.as_flattened())?,
        Buffer::new(gpu, PIXELS * 8, Memory::Device)?,
    ];
    let mut constants = Vec::new();
    if binding == Binding::Addresses {
        let words = |buffer: &Buffer| bytemuck::cast::<u64, [u32; 2]>(buffer.address());
        constants.extend(buffers[..3].iter().flat_map(words));
    }
    constants.extend([LAMBDA.to_bits(), PIXELS as u32]);
    let state = State {
        pipeline: match binding {
            Binding::Sets => Pipeline::with_set(gpu, spirv, &buffers.each_ref()[..bound])?,
            _ => Pipeline::new(gpu, spirv, bound as u32)?,
        },
        buffers,
        bound,
        constants,
        batch: 1,
        item: Buffer::new(gpu, 8, Memory::Host)?,
        replays: Vec::new(),
        recordings: Vec::new(),
    };

    let mut job = Job::new(raw, row, state, move |raw, state, n| state.issue(raw, steps, n)).reset(
        move |raw, state| {
            if let Some(len) = steps.to_record(state.recordings.len()) {
                // NVIDIA's GPUs replay short command buffers faster.
                let len = len.min(50);
                state.record(raw, repeat / len, |state, it| state.chain(it, len, false))?;
            } else if matches!(steps, Steps::Wait | Steps::Item) && state.replays.is_empty() {
                state.record(raw, 1, |state, it| state.round_trip(it, steps))?;
            }
            raw.write(&state.buffers[0], RESOLVENT.p.as_flattened())
        },
    );
    if matches!(steps, Steps::Chain | Steps::Changing | Steps::Temporary | Steps::Buffer) {
        job = job.best_batch(|state| &mut state.batch)?;
    }
    Ok(job.check(move |raw, state| {
        check_steps(raw.read_end(&state.buffers[output], 2 * PIXELS)?.as_chunks().0, repeat)
    }))
}

impl State {
    fn record(
        &mut self,
        raw: &Raw,
        times: usize,
        work: impl FnOnce(&Self, &Commands<'_>),
    ) -> Result<()> {
        let mut pool = Pool::new(raw.gpu(), vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)?;
        self.replays = vec![pool.record(|commands| work(self, commands))?; times];
        self.recordings.push(pool);
        Ok(())
    }

    fn issue(&mut self, raw: &Raw, steps: Steps, repeat: usize) -> Result<()> {
        match steps {
            Steps::Replay(_) => raw.submit_recorded(&self.replays),
            Steps::Wait => {
                (0..repeat).try_for_each(|_| raw.watch::<1>(&self.replays, &self.item).map(drop))
            }
            Steps::Item => (1..=repeat).try_for_each(|done| {
                check_count(raw.watch(&self.replays, &self.item)?.map(f32::from_bits), done)
            }),
            _ => batches(repeat, self.batch).try_for_each(|len| {
                raw.submit(|commands| self.chain(commands, len, steps == Steps::Changing))
            }),
        }
    }

    /// A step, and then a write to `item` that tells the host that it has ended.
    fn round_trip(&self, commands: &Commands<'_>, steps: Steps) {
        commands.barrier(Side::Copy, Side::Shader);
        self.chain(commands, 1, false);
        commands.barrier(Side::Shader, Side::Copy);
        match steps {
            Steps::Item => commands.copy((&self.buffers[0], 0), (&self.item, 0), 8),
            _ => commands.set_first_word(&self.item, 1),
        }
        commands.barrier(Side::Copy, Side::Host);
    }

    fn chain(&self, commands: &Commands<'_>, len: usize, changes_lambda: bool) {
        commands.bind(&self.pipeline, &self.buffers.each_ref()[..self.bound], &self.constants);
        for step in 0..len {
            commands.barrier(Side::Shader, Side::Shader);
            if changes_lambda {
                let lambda = changing_lambda(step).to_bits();
                commands.push(&self.pipeline, self.constants.len() - 2, &[lambda]);
            }
            commands.dispatch(PIXELS.div_ceil(GROUP));
        }
    }
}
