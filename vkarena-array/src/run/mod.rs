//! Runs expressions: finds or makes the plan for a graph's structure, and issues its commands.

mod actions;
mod cache;
mod compile;
mod execute;
mod key;

use std::fmt::Write;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

use actions::{Action, Plan};
use compile::{Request, Root};
use key::Key;
use vkarena::{Context, Result};

use crate::graph::{Flat, Node, Step};
use crate::plan::Device;
use crate::types::Shape;

/// A new value for a box of a target. The value has the shape of the box.
pub struct Assignment<'a> {
    pub value: &'a Node,
    pub target: Shape,
    pub ranges: &'a [Range<usize>],
}

impl<'a> Assignment<'a> {
    fn whole(value: &'a Node) -> Self {
        Self { value, target: *value.shape(), ranges: &[] }
    }
}

/// A plan with the arrays and the numbers of one call.
pub struct Job<'a> {
    plan: Arc<Plan>,
    flat: Flat<'a>,
}

/// No update has this identity, so a call that passes it can read no target.
const NO_UPDATE: u64 = 0;

impl<'a> Job<'a> {
    /// The job that computes `value` into a new array.
    #[track_caller]
    pub fn of(operation: &str, gpu: &Context, value: &'a Node) -> Result<Self> {
        Self::new(operation, gpu, &[Assignment::whole(value)], None)
    }

    /// `update` is the identity of the update whose targets the values may read.
    #[track_caller]
    pub fn new(
        operation: &str,
        gpu: &Context,
        assignments: &[Assignment<'a>],
        update: Option<u64>,
    ) -> Result<Self> {
        Self::with(operation, gpu, assignments, Some(update.unwrap_or(NO_UPDATE)))
    }

    /// `readable` is as for [`Flat::new`].
    #[track_caller]
    fn with(
        operation: &str,
        gpu: &Context,
        assignments: &[Assignment<'a>],
        readable: Option<u64>,
    ) -> Result<Self> {
        let (device, site) = (Device::of(gpu.device()), Location::caller());
        let (mut flat, mut key) = (Flat::new(readable), Key::default());
        key.add((&device, std::ptr::from_ref(site).addr()));
        for assignment in assignments {
            let step = flat.add(assignment.value, |op, dtype, shape, inputs| {
                key.add((true, op, dtype as u32 | (inputs.len() as u32) << 8, shape));
                inputs.iter().for_each(|input| key.add(input));
            });
            match step {
                Ok(step) => key.add((false, step, &assignment.target, assignment.ranges)),
                Err(mistake) => return Err(mistake.of(operation).error()),
            }
        }
        let plan = cache::plan(&key, || plan(gpu, assignments, device, site))?;
        Ok(Self { plan, flat })
    }
}

#[cold]
fn plan(
    gpu: &Context,
    assignments: &[Assignment<'_>],
    device: Device,
    site: &'static Location<'static>,
) -> Result<Plan> {
    let (mut flat, mut steps, mut roots) = (Flat::new(None), Vec::new(), Vec::new());
    for &Assignment { value, target, ranges } in assignments {
        let step = flat.add(value, |op, dtype, &shape, inputs| {
            steps.push(Step { op, dtype, shape, inputs: inputs.into() });
        });
        let mut origin = target.origin();
        origin.iter_mut().zip(ranges).for_each(|(start, range)| *start = range.start);
        roots.push(Root { step: step.map_err(|mistake| mistake.error())?, target, origin });
    }
    steps.iter().try_for_each(|step| device.check(step.dtype, &gpu.device().name))?;
    compile::compile(&Request { steps, roots, device, site })
}

#[track_caller]
pub fn explain(gpu: &Context, value: &Node) -> Result<String> {
    let Job { plan, .. } = Job::with("explain", gpu, &[Assignment::whole(value)], None)?;
    let is_kernel = |action: &&Action| matches!(action, Action::Launch(_) | Action::Routine { .. });
    let (kernels, bytes) =
        (plan.actions.iter().filter(is_kernel).count(), plan.slots.iter().sum::<usize>());
    let plural = if kernels == 1 { "" } else { "s" };
    let mut text = format!("{kernels} kernel{plural}, {bytes} bytes of hidden temporaries");
    for action in &plan.actions {
        _ = write!(text, "\n  {action}");
    }
    Ok(text)
}
