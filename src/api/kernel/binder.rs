//! Turns a call of `run` into commands. Every argument is checked, and all scratch memory is
//! allocated, before any work is issued.

use std::fmt::{self, Display};
use std::sync::Arc;

use smallvec::SmallVec;
use vkarena_spirv::asks_a_length;

use super::arguments::Argument;
use super::grid::Groups;
use super::indirect::{FIT_GRID, GridLimits};
use super::{Arguments, Grid, images};
use crate::api::buffer::{Region, Slice};
use crate::engine::{Owner, Scratch, Sink};
use crate::stream::command::{self, Command, CommandKind, Operand, Place, Role};
use crate::types::ALIGNMENT;
use crate::types::barrier::Domains;
use crate::types::error::{Error, Result, refuse};
use crate::types::shader::{Binding, BindingKind, Shader};
use crate::types::stats::{Bytes, Site};
use crate::vulkan::Pipeline;

/// Names an argument in an error.
struct What<'a>(&'a Shader, &'a Binding, u32);

impl Display for What<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(shader, binding, element) = self;
        match binding.count {
            1 => write!(f, "`{}` of kernel {}", binding.name, shader.name),
            _ => write!(f, "`{}[{element}]` of kernel {}", binding.name, shader.name),
        }
    }
}

struct Binder<'a> {
    sink: Sink<'a>,
    site: Site,
    operands: SmallVec<[Operand; 32]>,
    /// Scratch buffers that are bound in place of views that cannot be, such as misaligned ones.
    /// Each is paired with the view to copy from and back to, or `None` for an empty view.
    substitutes: SmallVec<[(Scratch<'a>, Option<Operand>); 8]>,
    /// The total size of the uniform blocks, each padded to the alignment of a binding.
    uniform_bytes: usize,
}

/// # Safety
/// The shader and the arguments must meet the safety requirements of [`Bind`](super::Bind), and the
/// shader must access no memory other than its arguments.
pub unsafe fn dispatch(
    sink: Sink<'_>,
    grid: Grid<'_>,
    shader: &Shader,
    arguments: &mut Arguments<'_>,
    site: Site,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let mut pipeline = unsafe { sink.engine.pipeline(shader, &arguments.constants) }?;
    let groups = grid.fit(shader, pipeline.group_size, sink.engine.device.limits())?;
    let takes = pipeline.descriptors() - usize::from(sink.engine.is_checked());
    if arguments.descriptors.len() != takes {
        refuse!(
            "kernel {} takes {takes} bindings, not {}",
            shader.name,
            arguments.descriptors.len()
        );
    }
    arguments.extend_push(shader.push_bytes as usize);
    let push = &arguments.push[..shader.push_bytes as usize];

    let mut binder = Binder {
        sink,
        site,
        operands: SmallVec::new(),
        substitutes: SmallVec::new(),
        uniform_bytes: 0,
    };
    let (mut given, mut large) = (arguments.descriptors.iter(), SmallVec::<[_; 4]>::new());
    let abilities = &sink.engine.device.abilities;
    let too_long = sink.engine.device.quirks.lengths_fail_from.unwrap_or(1 << 31);
    for (index, binding) in (0..).zip(shader.bindings.iter()) {
        for (element, argument) in (0..binding.count).zip(&mut given) {
            let what = What(shader, binding, element);
            match (binding.kind, argument) {
                (BindingKind::Storage { writes, min_bytes }, Argument::Buffer(region)) => {
                    let operand = binder.storage(&what, region, writes, min_bytes)?;
                    binder.operands.push(operand);
                    if region.bytes >= too_long {
                        large.push((index, region.bytes));
                    }
                }
                _ => binder.bind_other(&what, argument)?,
            }
        }
    }
    // The bounds checks that the library adds also use `OpArrayLength`.
    let is_instrumented = || abilities.checks_access || abilities.workarounds.guard_buffers;
    if !large.is_empty() && (is_instrumented() || asks_a_length(&shader.spirv)) {
        // SAFETY: the caller's promise.
        pipeline =
            unsafe { sink.engine.pipeline_with_lengths(shader, &arguments.constants, &large) }?;
    }
    if abilities.checks_access {
        pipeline = sink.engine.reporting_pipeline((&pipeline, shader), shader, site)?;
        binder.operands.push(report_placeholder());
    }
    let (groups, fit) = match groups {
        Groups::Known([0, ..]) => return sink.check_open(),
        Groups::Known(groups) => (groups, None),
        Groups::Indirect(counts) => {
            let limits = GridLimits::new(shader, pipeline.group_size, abilities.info.limits.groups);
            ([1; 3], Some((binder.indirect(shader, counts)?, limits)))
        }
    };
    binder.operands.extend_from_slice(&arguments.unbound);
    let _uniforms = binder.stage_uniforms(&arguments.descriptors)?;

    let copied = || {
        binder.substitutes.iter().filter_map(|(scratch, view)| Some((scratch.operand, (*view)?)))
    };
    let work = |emit: command::Emit<'_>| {
        copied().for_each(|(substitute, view)| command::copy(emit, view, substitute));
        if let Some(((pipeline, operands), limits)) = &fit {
            let kind = CommandKind::Dispatch { pipeline: pipeline.clone(), groups, transfer: None };
            emit(Command { kind, operands, push: bytemuck::bytes_of(limits) });
        }
        let kind = CommandKind::Dispatch { pipeline: pipeline.clone(), groups, transfer: None };
        emit(Command { kind, operands: &binder.operands, push });
        copied()
            .filter(|(_, view)| view.writes)
            .for_each(|(substitute, view)| command::copy(emit, substitute, view));
    };
    // SAFETY: the grid and every operand were checked above, and the caller vouches for the rest.
    unsafe { sink.issue(&work, copied().count() as u64) }
}

/// In checked mode, the last descriptor of every dispatch. Its pipeline supplies the buffer.
fn report_placeholder() -> Operand {
    Operand::new(Place::Nowhere, 0..0).used_in(Domains::STORAGE, true)
}

impl<'a> Binder<'a> {
    /// Adds the operand of any argument but a storage buffer.
    #[inline(never)]
    fn bind_other(&mut self, what: &What<'_>, argument: &Argument<'_>) -> Result<()> {
        let device = &*self.sink.engine.device;
        let operand = match (what.1.kind, *argument) {
            (BindingKind::Uniform { bytes }, Argument::Uniform(value))
                if value.len() >= bytes as usize =>
            {
                let start = self.uniform_bytes as u64;
                // Drivers read a block in whole 16-byte vectors. The device's limit is a multiple
                // of 16, so rounding up cannot exceed it.
                let end = start + u64::from(bytes.max(1)).next_multiple_of(16);
                self.uniform_bytes = end.next_multiple_of(ALIGNMENT) as usize;
                Operand::new(Place::Constants, start..end).used_in(Domains::FETCH, false)
            }
            (BindingKind::Texels { number }, Argument::Texels(texels)) => {
                images::check_texels(what, number, &texels, device)?;
                let view = texels
                    .region
                    .at(self.sink.admit(&texels.region.ptr, what)?)
                    .used_in(Domains::FETCH, false);
                let can_bind = view.start.is_multiple_of(device.abilities.texel_alignment)
                    && texels.region.ptr.owner != Owner::Wrapper;
                let operand =
                    self.bind_or_copy(view, can_bind, texels.format.texel_bytes() as u64)?;
                Operand { role: Role::Texels(texels.format), ..operand }
            }
            (BindingKind::Sampled { shape, number, plain }, Argument::Image(levels)) => {
                images::check_sampled(what, (shape, number), plain, &levels.desc)?;
                let all = levels.at(self.sink.admit(&levels.ptr, what)?);
                Operand {
                    role: Role::Sampled(levels.desc.sampling),
                    ..all.used_in(Domains::FETCH, false)
                }
            }
            (BindingKind::Image { shape, number, format, writes }, Argument::Image(levels)) => {
                images::check_storage(what, (shape, number), format, &levels.desc, device)?;
                let first = levels.at(self.sink.admit(&levels.ptr, what)?).part(0..1);
                Operand { role: Role::Image, ..first.used_in(Domains::STORAGE, writes) }
            }
            (kind, _) => refuse!("{what} was given something other than {kind:?}"),
        };
        self.operands.push(operand);
        Ok(())
    }

    // A call would return the operand through memory, which costs more than the checks.
    #[inline(always)]
    fn storage(
        &mut self,
        what: &impl Display,
        region: &Region,
        writes: bool,
        min_bytes: u32,
    ) -> Result<Operand> {
        let view = region.at(self.sink.admit(&region.ptr, what)?).used_in(Domains::STORAGE, writes);
        let limits = self.sink.engine.device.limits();
        if region.bytes < min_bytes.into() {
            refuse!("{what} needs at least {min_bytes} bytes, but was given {}", region.bytes);
        }
        if region.bytes > limits.binding_bytes {
            return Err(Error::too_large(format!(
                "{what} has {} bytes, and the device binds at most {} ({}): run the kernel on views of it",
                region.bytes,
                limits.binding_bytes,
                Bytes(limits.binding_bytes)
            )));
        }
        // Robust access works in whole words. If the view ends within a word, a stray write could
        // reach the start of the next view.
        let ends_within_word = writes && !region.last && !region.bytes.is_multiple_of(4);
        self.bind_or_copy(
            view,
            view.start & (limits.binding_alignment - 1) == 0 && !ends_within_word,
            1,
        )
    }

    /// Binds the view itself if it `can_bind`, or else a copy of it. An empty view gets a null
    /// descriptor, or a scratch buffer of `least_bytes` on a device that has none.
    #[inline(always)]
    fn bind_or_copy(&mut self, view: Operand, can_bind: bool, least_bytes: u64) -> Result<Operand> {
        if can_bind && view.len() > 0 { Ok(view) } else { self.substitute(view, least_bytes) }
    }

    #[cold]
    fn substitute(&mut self, view: Operand, least_bytes: u64) -> Result<Operand> {
        let is_empty = view.len() == 0;
        if is_empty && self.sink.engine.device.abilities.null_descriptors {
            return Ok(Operand { place: Place::Nowhere, ..view });
        }
        let scratch = self.sink.scratch(view.len().max(least_bytes), self.site)?;
        let operand = scratch.operand.used_in(view.domains, view.writes);
        self.substitutes.push((scratch, (!is_empty).then_some(view)));
        Ok(operand)
    }

    /// Adds the operand that holds the fitted group counts, and returns the dispatch that writes it.
    #[cold]
    fn indirect(
        &mut self,
        kernel: &Shader,
        counts: &Slice<u32>,
    ) -> Result<(Arc<Pipeline>, SmallVec<[Operand; 3]>)> {
        let engine = self.sink.engine;
        // SAFETY: the shader is our own.
        let mut pipeline = unsafe { engine.pipeline(&FIT_GRID, &[]) }?;
        let asked = self.storage(&"the indirect grid", &counts.region, false, 12)?;
        let scratch = self.sink.scratch(12, self.site)?;
        let fitted = scratch.operand;
        self.substitutes.push((scratch, None));
        self.operands.push(fitted.used_in(Domains::INDIRECT, false));
        let mut operands = SmallVec::from_slice(&[asked, fitted.used_in(Domains::STORAGE, true)]);
        if engine.is_checked() {
            pipeline = engine.reporting_pipeline((&pipeline, &FIT_GRID), kernel, self.site)?;
            operands.push(report_placeholder());
        }
        Ok((pipeline, operands))
    }

    /// Puts all uniform blocks where the device can read them, and points their operands there.
    #[inline]
    fn stage_uniforms(&mut self, arguments: &[Argument<'_>]) -> Result<Option<Scratch<'a>>> {
        if self.uniform_bytes == 0 {
            return Ok(None);
        }
        let staged = self.sink.data(self.uniform_bytes, self.site, |bytes| {
            for (argument, operand) in arguments.iter().zip(&self.operands) {
                if let Argument::Uniform(value) = argument {
                    let length = value.len().min(operand.len() as usize);
                    bytes[operand.start as usize..][..length].copy_from_slice(&value[..length]);
                }
            }
        })?;
        for operand in self.operands.iter_mut().filter(|operand| operand.place == Place::Constants)
        {
            *operand = staged.operand.part(operand.range()).used_in(Domains::FETCH, false);
        }
        Ok(Some(staged))
    }
}
