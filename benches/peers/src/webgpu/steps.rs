//! The resolvent step. wgpu has one kind of buffer, so a temporary is a new buffer too.

use super::device::{Kernel, READABLE, Wgpu};
use crate::job::{Device, Job, Sampler, batches};
use crate::problem::{GROUP, LAMBDA, PIXELS, RESOLVENT, changing_lambda, check_count, check_steps};
use crate::row::{Row, Steps, Unit};
use anyhow::Result;

const GROUPS: u32 = PIXELS.div_ceil(GROUP) as u32;

struct State {
    kernel: Kernel,
    p: wgpu::Buffer,
    f: wgpu::Buffer,
    normal: wgpu::Buffer,
    /// For steps in place.
    group: Option<wgpu::BindGroup>,
    /// What the last step wrote.
    result: wgpu::Buffer,
    item: wgpu::Buffer,
    /// Steps a submit.
    batch: usize,
}

pub fn sampler(gpu: &Wgpu, row: &Row, steps: Steps) -> Result<Sampler> {
    let in_place = !matches!(steps, Steps::Temporary | Steps::Buffer);
    let kernel = gpu.kernel(
        include_str!("../../shaders/wgsl/step.wgsl"),
        match steps {
            Steps::Changing => "step_changing",
            _ if in_place => "step_in_place",
            _ => "step_into",
        },
        &[("lambda", LAMBDA.into()), ("n", PIXELS as f64)],
    );
    let p = gpu.upload(RESOLVENT.p.as_flattened());
    let (f, normal) = (gpu.upload(&RESOLVENT.f), gpu.upload(RESOLVENT.normal.as_flattened()));
    let group = in_place.then(|| gpu.group(&kernel, [&p, &f, &normal]));
    let (result, item) = (p.clone(), gpu.buffer(2, READABLE));
    let state = State { kernel, p, f, normal, group, result, item, batch: 1 };

    let (repeat, watch) = (row.repeat, row.unit == Unit::Reserved);
    let mut job = Job::new(gpu, row, state, move |gpu, state, repeat| {
        for (i, len) in batches(repeat, state.batch).enumerate() {
            gpu.submit(|encoder| {
                state.chain(gpu, encoder, steps, len);
                if steps == Steps::Item {
                    encoder.copy_buffer_to_buffer(&state.p, 0, &state.item, 0, 8);
                }
                if watch {
                    gpu.watch_memory();
                }
            });
            match steps {
                Steps::Wait => gpu.wait()?,
                Steps::Item => check_count(gpu.map(&state.item, |it| [it[0], it[1]])?, i + 1)?,
                _ => {}
            }
        }
        Ok(())
    })
    .reset(|gpu, state| {
        gpu.write(&state.p, RESOLVENT.p.as_flattened());
        gpu.forget_peak();
        Ok(())
    });
    if !matches!(steps, Steps::Wait | Steps::Item) {
        job = job.best_batch(|state| &mut state.batch)?;
    }
    Ok(job.check(move |gpu, state| {
        check_steps(gpu.read_end(&state.result, 2 * PIXELS)?.as_chunks().0, repeat)
    }))
}

impl State {
    fn chain(&mut self, gpu: &Wgpu, encoder: &mut wgpu::CommandEncoder, steps: Steps, len: usize) {
        let mut pass = self.kernel.pass(encoder);
        if let Some(group) = &self.group {
            pass.set_bind_group(0, group, &[]);
        }
        for step in 0..len {
            if steps == Steps::Changing {
                pass.set_immediates(0, &changing_lambda(step).to_ne_bytes());
            }
            if self.group.is_none() {
                self.result = gpu.storage(2 * PIXELS);
                let buffers = [&self.p, &self.f, &self.normal, &self.result];
                pass.set_bind_group(0, &gpu.group(&self.kernel, buffers), &[]);
            }
            pass.dispatch_workgroups(GROUPS, 1, 1);
        }
    }
}
