//! Tracks what is recorded into command buffers, and traces the calls that tests want to inspect.

use std::collections::HashMap;
use std::ffi::CStr;

use ash::vk;

use super::intercept::{Ptr, array};
use super::with_state;

#[derive(Debug, Default)]
pub struct Trace {
    /// The debug names that objects were given.
    pub names: Vec<(vk::ObjectType, String)>,
    /// For each recorded dispatch, the debug label that it was inside.
    pub dispatches: Vec<Option<String>>,
    /// For each recorded dispatch that is not indirect, its grid.
    pub groups: Vec<[u32; 3]>,
    /// For each submit, the number of its dispatches.
    pub batches: Vec<u32>,
    /// How often the submits signal a timeline, and wait for one.
    pub signals: usize,
    pub waits: u32,
    /// For each pipeline cache, the number of bytes that it started from.
    pub caches: Vec<usize>,
    /// For each pipeline, whether it was built with a cache.
    pub pipelines: Vec<bool>,
    pub timestamps: usize,
    /// For each `vkGetDeviceQueue`, the family and the index.
    pub queues: Vec<(u32, u32)>,
}

#[derive(Default)]
pub struct Commands {
    /// Off by default, since a trace grows without bound.
    trace: Option<Trace>,
    open_labels: Vec<String>,
    dispatches: HashMap<vk::CommandBuffer, u32>,
}

/// Starts a new, empty trace.
pub fn start_trace() {
    with_state(|state| state.commands.trace = Some(Trace::default()));
}

/// What has been traced since the last call.
pub fn take_trace() -> Trace {
    with_state(|state| {
        assert!(state.commands.open_labels.is_empty(), "a debug label was left open");
        std::mem::take(state.commands.trace.as_mut().expect("call `start_trace` first"))
    })
}

impl Commands {
    pub fn trace(&mut self, note: impl FnOnce(&mut Trace)) {
        self.trace.as_mut().map(note);
    }

    pub fn dispatches_in(&self, buffers: &[vk::CommandBuffer]) -> u32 {
        buffers.iter().filter_map(|buffer| self.dispatches.get(buffer)).sum()
    }

    fn dispatch(&mut self, buffer: vk::CommandBuffer) {
        *self.dispatches.entry(buffer).or_default() += 1;
        if let Some(trace) = &mut self.trace {
            trace.dispatches.push(self.open_labels.last().cloned());
        }
    }
}

fn text(text: Option<&CStr>) -> String {
    text.unwrap_or_default().to_string_lossy().into()
}

intercept! {
    shim, real;

    fn vkBeginCommandBuffer(buffer: vk::CommandBuffer, info: Ptr) -> vk::Result = {
        shim.state().commands.dispatches.remove(&buffer);
        real(buffer, info)
    };

    fn vkCmdDispatch(buffer: vk::CommandBuffer, x: u32, y: u32, z: u32) = {
        shim.state().commands.dispatch(buffer);
        shim.state().commands.trace(|trace| trace.groups.push([x, y, z]));
        real(buffer, x, y, z)
    };

    fn vkCmdDispatchIndirect(buffer: vk::CommandBuffer, groups: u64, offset: u64) = {
        shim.state().commands.dispatch(buffer);
        real(buffer, groups, offset)
    };

    fn vkCmdExecuteCommands(
        buffer: vk::CommandBuffer, count: u32, secondaries: *const vk::CommandBuffer
    ) = {
        let inside = shim.state().commands.dispatches_in(array(secondaries, count));
        *shim.state().commands.dispatches.entry(buffer).or_default() += inside;
        real(buffer, count, secondaries)
    };

    fn vkCmdWriteTimestamp(buffer: vk::CommandBuffer, stage: u32, pool: u64, index: u32) = {
        shim.state().commands.trace(|trace| trace.timestamps += 1);
        shim.state().queue.uses_query_pool(pool);
        real(buffer, stage, pool, index)
    };

    fn vkCmdBeginDebugUtilsLabelEXT(buffer: vk::CommandBuffer, label: &vk::DebugUtilsLabelEXT<'_>) = {
        shim.state().commands.open_labels.push(text(label.label_name_as_c_str()));
        real(buffer, label)
    };

    fn vkCmdEndDebugUtilsLabelEXT(buffer: vk::CommandBuffer) = {
        if shim.state().commands.open_labels.pop().is_none() {
            shim.state().violations.push("a debug label is ended that was not begun".into());
        }
        real(buffer)
    };

    fn vkSetDebugUtilsObjectNameEXT(
        device: vk::Device, info: &vk::DebugUtilsObjectNameInfoEXT<'_>
    ) -> vk::Result = {
        let name = (info.object_type, text(info.object_name_as_c_str()));
        shim.state().commands.trace(|trace| trace.names.push(name));
        real(device, info)
    };

    fn vkCreatePipelineCache(
        device: vk::Device, info: &vk::PipelineCacheCreateInfo<'_>, allocator: Ptr, made: Ptr
    ) -> vk::Result = {
        shim.state().commands.trace(|trace| trace.caches.push(info.initial_data_size));
        shim.created("PipelineCache", real(device, info, allocator, made))
    };

    fn vkCreateComputePipelines(
        device: vk::Device, cache: u64, count: u32, infos: Ptr, allocator: Ptr, made: Ptr
    ) -> vk::Result = {
        let code = real(device, cache, count, infos, allocator, made);
        for _ in 0..count {
            shim.state().commands.trace(|trace| trace.pipelines.push(cache != 0));
            _ = shim.created("Pipeline", code);
        }
        code
    };
}
