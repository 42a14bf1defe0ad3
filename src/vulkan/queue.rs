//! A queue of the device.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use smallvec::SmallVec;

use super::loss::LossProbe;
use super::{Device, Timeline, Timelines, process};
use crate::types::error::Result;
use crate::types::sync_point::MOST_QUEUES;
use crate::types::{CommandNumber, QueueId, SyncPoint};

/// A queue. Its owner drains it before dropping it, or anything else that the device uses.
pub struct Queue {
    device: Arc<Device>,
    raw: vk::Queue,
    id: QueueId,
    probe: Option<LossProbe>,
}

impl Queue {
    /// Takes the queues that `indices` names, each by its family and its index in that.
    ///
    /// # Safety
    /// The device must have these queues, and its `families` must describe them in this order.
    /// Nothing else may use them while the results do.
    pub unsafe fn take_all(
        device: &Arc<Device>,
        indices: impl Iterator<Item = (u32, u32)>,
    ) -> Result<Vec<Self>> {
        let take = |(id, (family, index))| {
            // SAFETY: the caller's promise.
            let raw = process::gate(|| Ok(unsafe { device.raw.get_device_queue(family, index) }))?;
            Ok(Self { probe: LossProbe::new(device, family)?, device: device.clone(), raw, id })
        };
        (0..).map(QueueId).zip(indices).map(take).collect()
    }

    #[inline]
    pub fn id(&self) -> QueueId {
        self.id
    }

    #[cfg(feature = "interop")]
    pub fn raw(&self) -> vk::Queue {
        self.raw
    }

    /// Waits for `after` and runs `commands`. If there is a `signal`, this queue's timeline takes
    /// that value once these and all earlier commands have ended. Out of memory leaves all as it
    /// was, by Vulkan's rules, so the caller may try again. Any other failure loses the device.
    ///
    /// # Safety
    /// The commands must be valid on this queue, and all that they use must live until the timeline
    /// takes the next signal's value. Each value must be above every earlier one, and the signals of
    /// `after` must have been submitted.
    pub unsafe fn submit(
        &mut self,
        after: &SyncPoint,
        commands: &[vk::CommandBuffer],
        timelines: &Timelines,
        signal: Option<CommandNumber>,
    ) -> Result<()> {
        debug_assert!(after.commands().all(|(queue, value)| timelines[queue].will_reach(value)));
        let (waits, wait_values): (SmallVec<[_; MOST_QUEUES]>, SmallVec<[_; MOST_QUEUES]>) =
            after.commands().map(|(queue, command)| (timelines[queue].raw(), command.0)).unzip();
        let stages = [vk::PipelineStageFlags::ALL_COMMANDS; MOST_QUEUES];
        let (signals, signal_values) =
            signal.map(|value| (timelines[self.id].raw(), value.0)).unzip();
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(signal_values.as_slice());
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages[..waits.len()])
            .command_buffers(commands)
            .signal_semaphores(signals.as_slice())
            .push_next(&mut values);
        // SAFETY: the caller's promise.
        unsafe { self.submit_raw(info, &timelines[self.id], signal) }
    }

    /// Makes sure that the commands which `timeline` has seen end did not end by the loss of the
    /// device. See [`loss`](super::loss).
    pub fn confirm(&mut self, timeline: &Timeline) -> Result<()> {
        let Some(probe) = &self.probe else {
            timeline.confirm(CommandNumber::NEVER);
            return Ok(());
        };
        let commands = [probe.commands];
        let info = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: the probe is empty, and lives until the queue is drained.
        unsafe { self.submit_raw(info, timeline, None) }
    }

    /// # Safety
    /// `info` is valid, and all that it uses lives until it has ended. `signal` is the value that it
    /// gives `timeline`.
    unsafe fn submit_raw(
        &mut self,
        info: vk::SubmitInfo<'_>,
        timeline: &Timeline,
        signal: Option<CommandNumber>,
    ) -> Result<()> {
        let seen = timeline.seen();
        self.device.call("a submit", |raw| {
            // SAFETY: the caller's promise, and `&mut self` keeps other threads off the queue.
            unsafe { raw.queue_submit(self.raw, &[info], vk::Fence::null()) }.map_err(|code| {
                match code {
                    vk::Result::ERROR_OUT_OF_HOST_MEMORY
                    | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => code,
                    _ => {
                        self.device.lose("a submit", code);
                        vk::Result::ERROR_DEVICE_LOST
                    }
                }
            })?;
            if let Some(value) = signal {
                // SAFETY: the caller's promise, and `call` is inside the gate.
                unsafe { timeline.note_signal(value) };
            }
            Ok(())
        })?;
        // A driver need not report a loss in a submit that has no commands.
        if info.command_buffer_count > 0 {
            timeline.confirm(seen);
        }
        Ok(())
    }

    /// Waits until neither the device nor the driver uses anything that was submitted. The timeline
    /// does not show that: MoltenVK signals it before its completion handlers have run.
    pub fn drain(&mut self) {
        // SAFETY: `&mut self` keeps other threads off the queue.
        let idle = || self.device.call("a wait", |raw| unsafe { raw.queue_wait_idle(self.raw) });
        while idle().is_err_and(|error| error.is_out_of_memory()) {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
