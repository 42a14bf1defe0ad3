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
    /// Each holds one recording.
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
                let (reusable, len) = (vk::CommandBufferUsageFlags::SIMULTANEOUS_USE, len.min(50));
                let mut pool = Pool::new(raw.gpu(), reusable)?;
                state.replays = vec![pool.record(|it| state.chain(it, len))?; repeat / len];
                state.recordings.push(pool);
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
    fn issue(&mut self, raw: &Raw, steps: Steps, repeat: usize) -> Result<()> {
        match steps {
            Steps::Replay(_) => raw.submit_recorded(&self.replays),
            Steps::Wait => (0..repeat)
                .try_for_each(|_| raw.finish(Side::Shader, |commands| self.chain(commands, 1))),
            Steps::Item => (1..=repeat).try_for_each(|done| {
                raw.finish(Side::Copy, |commands| {
                    commands.barrier(Side::Copy, Side::Shader);
                    self.chain(commands, 1);
                    commands.barrier(Side::Shader, Side::Copy);
                    commands.copy((&self.buffers[0], 0), (&self.item, 0), 8);
                })?;
                check_count(self.item.floats().as_chunks().0[0], done)
            }),
            Steps::Changing => batches(repeat, self.batch)
                .try_for_each(|len| raw.submit(|commands| self.changing_chain(commands, len))),
            _ => batches(repeat, self.batch)
                .try_for_each(|len| raw.submit(|commands| self.chain(commands, len))),
        }
    }

    fn chain(&self, commands: &Commands<'_>, len: usize) {
        commands.bind(&self.pipeline, &self.buffers.each_ref()[..self.bound], &self.constants);
        for _ in 0..len {
            commands.barrier(Side::Shader, Side::Shader);
            commands.dispatch(PIXELS.div_ceil(GROUP));
        }
    }

    fn changing_chain(&self, commands: &Commands<'_>, len: usize) {
        self.chain(commands, 0);
        for step in 0..len {
            let lambda = changing_lambda(step).to_bits();
            commands.barrier(Side::Shader, Side::Shader);
            commands.push(&self.pipeline, self.constants.len() - 2, &[lambda]);
            commands.dispatch(PIXELS.div_ceil(GROUP));
        }
    }
}
