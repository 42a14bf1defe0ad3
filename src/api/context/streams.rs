//! Further streams on a device, and the futures that wait for one.

use std::future::poll_fn;
use std::panic::Location;

use super::Context;
use crate::engine::{OwnedBlockRef, Wakeup};
use crate::types::error::Result;

impl Context {
    /// A context on the same device, pool and limit, whose work need not wait for this one's.
    ///
    /// Results never depend on streams. Any buffer or texture works on any stream of its device, and
    /// two calls that touch the same bytes take effect in call order if one of them writes. Only
    /// independent work may pass other work. With more streams than the device has queues, some
    /// share a queue, and then wait for each other.
    ///
    /// ```
    /// let gpu = vkarena::Context::new()?;
    /// let urgent = gpu.stream()?;
    /// let mut x = gpu.upload(&[1u32, 2, 3])?;
    /// urgent.frame().fill(&mut x, 7)?;
    /// assert_eq!(x.to_vec()?, [7, 7, 7]);
    /// # Ok::<(), vkarena::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only those that any call can give.
    #[track_caller]
    pub fn stream(&self) -> Result<Context> {
        Ok(Self::of(self.engine.open_stream()?))
    }

    /// Ends when the work issued on this stream before the call is done. It is
    /// [`wait`](Self::wait) as a future, for any executor.
    ///
    /// Until it ends or is dropped, it keeps the context open as a clone does.
    ///
    /// # Errors
    /// Only those that any call can give.
    #[track_caller]
    pub fn finished(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let holder = self.engine.register_holder(Location::caller()).map(OwnedBlockRef::new);
        let end = self.engine.start_work();
        async move {
            let (holder, end, mut wakeup) = (holder?, end?, Wakeup::default());
            poll_fn(|task| holder.engine().poll_until(end, &mut wakeup, task.waker())).await?;
            holder.engine().check_finished_accesses()
        }
    }

    /// Ends when this stream has room for more work: one batch, which is at least 16 small commands
    /// or one large one, can then be issued without blocking the thread.
    ///
    /// It reserves nothing: another task may take the room, and an allocation that is short of
    /// memory may still wait. Until it ends or is dropped, it keeps the context open as a clone does.
    ///
    /// # Errors
    /// Only those that any call can give.
    #[track_caller]
    pub fn ready(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let holder = self.engine.register_holder(Location::caller()).map(OwnedBlockRef::new);
        async move {
            let (holder, mut wakeup) = (holder?, Wakeup::default());
            poll_fn(|task| holder.engine().poll_room(&mut wakeup, task.waker())).await
        }
    }
}
