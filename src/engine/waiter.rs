//! The waiter threads, which wake tasks when batches end.
//!
//! A queue gets its thread when a future first has to wait for it. The thread blocks on the oldest
//! batch that anyone waits for, so nothing ever has to interrupt it. One thread could not do that
//! for several queues, and Mesa's drivers spin in a wait for any of several timelines.
//!
//! A thread never takes the engine's lock, and does not keep the device open.
#![forbid(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::task::Waker;
use std::thread::{self, JoinHandle};

use crate::types::error::{Error, Result};
use crate::types::sync_point::MOST_QUEUES;
use crate::types::{CommandNumber, QueueId, lock};
use crate::vulkan::{Timelines, process};

/// The end of a batch, and a number that tells apart those who wait for it.
type Key = (CommandNumber, u64);

pub struct Waiter([Arc<Watch>; MOST_QUEUES]);

/// What one queue's thread shares with the futures.
struct Watch {
    timelines: Weak<Timelines>,
    queue: QueueId,
    state: Mutex<WatchState>,
    changed: Condvar,
}

#[derive(Default)]
struct WatchState {
    /// The ends of the batches to wait for.
    ends: BTreeSet<CommandNumber>,
    wakers: BTreeMap<Key, Waker>,
    registered: u64,
    thread: Option<JoinHandle<()>>,
    /// The thread holds the timelines, and so the device.
    is_in_driver: bool,
    is_stopped: bool,
}

/// A task's place in the list of those to wake. Its drop takes the task off the list.
#[derive(Default)]
pub struct Wakeup(Option<(Arc<Watch>, Key)>);

impl Drop for Wakeup {
    fn drop(&mut self) {
        // In a forked child the lock may be held by a thread that is gone.
        if let Some((watch, key)) = self.0.as_ref().filter(|_| process::check().is_ok()) {
            // A waker's drop is the user's code, so it runs once the lock is released.
            let waker = lock(&watch.state).wakers.remove(key);
            drop(waker);
        }
    }
}

impl Waiter {
    pub fn new(timelines: &Arc<Timelines>) -> Self {
        Self(std::array::from_fn(|queue| {
            let (state, changed) = Default::default();
            let (timelines, queue) = (Arc::downgrade(timelines), QueueId(queue as u8));
            Arc::new(Watch { timelines, queue, state, changed })
        }))
    }

    /// Wakes a task once the last of these batches has ended, or a wait has failed. `ends` has all
    /// the queue's unfinished batches up to that one, in order.
    pub fn wake_after(
        &self,
        queue: QueueId,
        ends: &[CommandNumber],
        waker: &Waker,
    ) -> Result<Wakeup> {
        let (watch, waker) = (&self.0[queue.index()], waker.clone());
        let mut state = lock(&watch.state);
        if state.thread.is_none() {
            let (builder, watch) =
                (thread::Builder::new().name("vkarena waiter".into()), watch.clone());
            let thread = builder.spawn(move || watch.run()).map_err(|error| {
                Error::other(format!("the thread that wakes futures could not start: {error}"))
            })?;
            state.thread = Some(thread);
        }
        state.registered += 1;
        let key = (ends.last().copied().unwrap_or_default(), state.registered);
        state.ends.extend(ends.iter().chain([&key.0]));
        state.wakers.insert(key, waker);
        watch.changed.notify_all();
        Ok(Wakeup(Some((watch.clone(), key))))
    }

    /// The threads, but for the caller's own, to join after `stop`.
    pub fn take_threads(&self) -> Vec<JoinHandle<()>> {
        let watches = self.0.iter().filter(|_| process::check().is_ok());
        let threads = watches.filter_map(|watch| lock(&watch.state).thread.take());
        threads.filter(|thread| thread.thread().id() != thread::current().id()).collect()
    }

    /// Tells the threads to end, and returns once none holds the device. The queues must have been
    /// drained. It does not join them, since one may be in a waker that waits for the caller.
    pub fn stop(&self) {
        for watch in self.0.iter().filter(|_| process::check().is_ok()) {
            let mut state = lock(&watch.state);
            state.is_stopped = true;
            watch.changed.notify_all();
            drop(watch.changed.wait_while(state, |state| state.is_in_driver));
        }
    }
}

impl Watch {
    fn run(&self) {
        while let Some(end) = self.next_end() {
            // If the wait fails, every task is woken, and finds the error when it is polled.
            let done = self.wait_for(end).unwrap_or(CommandNumber::NEVER);
            let mut state = lock(&self.state);
            state.is_in_driver = false;
            self.changed.notify_all();
            state.ends.retain(|&end| end > done);
            let later = state.wakers.split_off(&(done, u64::MAX));
            let due = std::mem::replace(&mut state.wakers, later);
            drop(state);
            // One executor's panic must not leave the other tasks asleep.
            due.into_values().for_each(|waker| _ = catch_unwind(AssertUnwindSafe(|| waker.wake())));
        }
    }

    /// Blocks until there is a batch to wait for. `None` once the thread should end.
    fn next_end(&self) -> Option<CommandNumber> {
        let is_idle = |state: &mut WatchState| state.ends.is_empty() && !state.is_stopped;
        let state = self.changed.wait_while(lock(&self.state), is_idle);
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        state.is_in_driver = !state.is_stopped;
        state.ends.first().copied().filter(|_| state.is_in_driver)
    }

    /// Returns the last command that is known to have ended.
    fn wait_for(&self, end: CommandNumber) -> Option<CommandNumber> {
        let timeline = &self.timelines.upgrade()?[self.queue];
        timeline.wait(end, None).ok().map(|_| timeline.seen())
    }
}
