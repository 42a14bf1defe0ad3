//! The scheduler: it puts each stream's commands on queues, orders those that conflict, and submits
//! them in batches.
//!
//! | file | job |
//! |---|---|
//! | `command`, `list` | commands as plain data |
//! | `queue` | one queue's command numbers, barriers and open batch |
//! | `order` | the waits between queues |
//! | `route` | which queue takes a copy between the host and the device |
//! | `submit`, `encoder`, `bindings`, `repeats`, `batches`, `pace` | from the open batch to the device |
//! | `unsignalled` | batches that end with a small read, and put off their signal |
//! | `segment` | the command buffers of graphs |
//! | `staging`, `ring` | the host memory that transfers pass through |
//!
//! A batch waits only for commands that were submitted before it, so queues cannot deadlock. The
//! scheduler says what the host should wait for, and the engine waits with its lock released.

mod batches;
mod bindings;
pub mod command;
mod encoder;
mod list;
mod order;
pub mod pace;
mod queue;
mod repeats;
pub mod ring;
mod route;
mod segment;
mod staging;
mod submit;
mod unsignalled;

use std::ops::{Index, IndexMut};
use std::sync::{Arc, Mutex, Weak};

pub use batches::Progress;
use encoder::Encoder;
pub use encoder::KeepAlive;
pub use list::List;
pub use queue::CommandQueue;
pub use route::{HostCopy, Purpose};
pub use segment::{Segment, footprint};
pub use staging::{Reservation, RingId, Staging};

use crate::memory::Blocks;
use crate::profiler::{Profiler, Timer};
use crate::stream::command::{Command, CommandKind};
use crate::types::stats::Activity;
use crate::types::{QueueId, SyncPoint};
use crate::vulkan::{DescriptorPools, Device, Queue, SharedCommandPool, Timelines};

/// Names an open stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamId(usize);

/// The work of one context and its clones.
pub struct Stream {
    /// The compute queue that it uses for all but some copies. Other streams may share it.
    pub queue: QueueId,
    /// Its last command on each queue.
    pub last: SyncPoint,
    /// The user has its queue's raw handle, so it uses no other queue.
    pub is_confined: bool,
}

pub struct Scheduler {
    device: Arc<Device>,
    timelines: Arc<Timelines>,
    queues: Vec<CommandQueue>,
    streams: Vec<Stream>,
    /// The places in `streams` whose streams have closed.
    vacant: Vec<StreamId>,
    encoder: Encoder,
    /// The command pool of all graphs. It lives as long as one of them does.
    graph_pool: Weak<SharedCommandPool>,
    /// The descriptor pool that new graphs share until it is full, since each pool takes memory of
    /// the device. It lives as long as one of them does.
    graph_sets: Weak<Mutex<DescriptorPools>>,
    pub activity: Activity,
    pub timer: Timer,
}

impl Scheduler {
    pub fn new(
        device: &Arc<Device>,
        queues: Vec<Queue>,
        timelines: Arc<Timelines>,
        profiler: Arc<Profiler>,
    ) -> Self {
        Self {
            device: device.clone(),
            timelines,
            queues: queues.into_iter().map(|queue| CommandQueue::new(device, queue)).collect(),
            streams: Vec::new(),
            vacant: Vec::new(),
            encoder: Encoder::new(device.clone(), 2 * queue::LIST_CAPACITY),
            graph_pool: Weak::new(),
            graph_sets: Weak::new(),
            activity: Activity::default(),
            timer: Timer::new(device.clone(), profiler),
        }
    }

    /// Opens a stream on the compute queue that has the fewest streams, and an idle one if it can.
    pub fn open_stream(&mut self) -> StreamId {
        let compute = &mut self.queues[..self.device.families.compute.count as usize];
        let load = |queue: &&mut CommandQueue| {
            (queue.streams, !self.timelines[queue.id()].has_reached(queue.issued()).unwrap_or(true))
        };
        let queue = compute.iter_mut().min_by_key(load).expect("a device has a compute queue");
        queue.streams += 1;
        let stream = Stream { queue: queue.id(), last: SyncPoint::NONE, is_confined: false };
        let id = self.vacant.pop().unwrap_or(StreamId(self.streams.len()));
        match self.streams.get_mut(id.0) {
            Some(vacant) => *vacant = stream,
            None => self.streams.push(stream),
        }
        id
    }

    pub fn close_stream(&mut self, stream: StreamId) {
        let queue = self[stream].queue;
        self[queue].streams -= 1;
        self.vacant.push(stream);
    }

    pub fn queues(&self) -> &[CommandQueue] {
        &self.queues
    }

    /// The last command on each queue.
    pub fn issued(&self) -> SyncPoint {
        self.queues.iter().map(|queue| (queue.id(), queue.issued())).collect()
    }

    /// Adds a command to a queue's open batch, after the barrier that it needs.
    ///
    /// # Safety
    /// The command must be valid on that queue, and its blocks must have memory. The queue must
    /// have been [ordered after](Self::order_after) its conflicts on other queues.
    #[inline]
    pub unsafe fn push(&mut self, queue: QueueId, command: Command<'_>, blocks: &mut Blocks) {
        command.count(&mut self.activity);
        if let CommandKind::Dispatch { transfer: None, .. } = command.kind {
            self.timer.note_run();
        }
        let done = self.timelines[queue].seen();
        self.activity.barriers += u64::from(self[queue].push(command, done, blocks));
    }

    /// # Safety
    /// As [`push`](Self::push), on a compute queue. The segment's blocks must not have moved since
    /// it was encoded.
    pub unsafe fn push_segment(&mut self, queue: QueueId, segment: &Segment, blocks: &mut Blocks) {
        self.activity.add(&segment.activity);
        let done = self.timelines[queue].seen();
        self.activity.barriers += u64::from(self[queue].push_segment(segment, done, blocks));
    }
}

impl Index<QueueId> for Scheduler {
    type Output = CommandQueue;
    #[inline]
    fn index(&self, queue: QueueId) -> &CommandQueue {
        &self.queues[queue.index()]
    }
}

impl IndexMut<QueueId> for Scheduler {
    #[inline]
    fn index_mut(&mut self, queue: QueueId) -> &mut CommandQueue {
        &mut self.queues[queue.index()]
    }
}

impl Index<StreamId> for Scheduler {
    type Output = Stream;
    #[inline]
    fn index(&self, stream: StreamId) -> &Stream {
        &self.streams[stream.0]
    }
}

impl IndexMut<StreamId> for Scheduler {
    #[inline]
    fn index_mut(&mut self, stream: StreamId) -> &mut Stream {
        &mut self.streams[stream.0]
    }
}
