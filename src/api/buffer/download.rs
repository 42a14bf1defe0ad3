//! A read that has been issued and not yet waited for.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::pin::Pin;
use std::task::{self, Poll, ready};

use bytemuck::Pod;

use super::{check_lengths, zeroed_vec};
use crate::engine::{Engine, PendingDownload, Target, Wakeup};
use crate::types::error::{Error, Result};
use crate::types::stats::Site;

/// A read that has been issued. It owns a copy of the values as of that moment, outlives their
/// frame, and is a holder until it is waited for or dropped.
///
/// [`wait`](Self::wait) blocks for the values. In async code, `.await` gives them on any executor:
///
/// ```
/// async fn first(x: &vkarena::Buffer<f32>) -> vkarena::Result<f32> {
///     Ok(x.download()?.await?[0])
/// }
/// ```
#[must_use = "a download does nothing but wait to be read"]
pub struct Download<T> {
    pending: PendingDownload,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Download<T> {
    /// # Safety
    /// As [`PendingDownload::start`], and the target must hold a whole number of `T`.
    pub(crate) unsafe fn start(engine: &Engine, target: &Target, site: Site) -> Result<Self> {
        // SAFETY: the caller's promise.
        let pending = unsafe { PendingDownload::start(engine, target, site) }?;
        Ok(Self { pending, len: target.bytes as usize / size_of::<T>(), element: PhantomData })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether a wait would return at once. The work has been started, so polling ends.
    ///
    /// # Errors
    /// Only those that any call can give.
    pub fn is_ready(&self) -> Result<bool> {
        self.pending.engine().start_work()?;
        self.pending.engine().has_reached(self.pending.due)
    }

    /// Waits for the values, and not for work that was issued later.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::Error::OutOfMemory) if the host has no room for them.
    #[track_caller]
    pub fn wait(self) -> Result<Vec<T>> {
        self.into_vec(Location::caller())
    }

    /// As [`wait`](Self::wait), into memory of the caller's.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if its length is not
    /// [`len`](Self::len).
    #[track_caller]
    pub fn wait_into(self, into: &mut [T]) -> Result<()> {
        self.finish(into, Location::caller())
    }

    fn into_vec(self, site: Site) -> Result<Vec<T>> {
        let mut values = zeroed_vec(self.len, site)?;
        self.finish(&mut values, site).map(|()| values)
    }

    fn finish(self, into: &mut [T], site: Site) -> Result<()> {
        check_lengths("read", self.len, into.len())?;
        // SAFETY: the lengths match.
        unsafe { self.pending.finish(bytemuck::cast_slice_mut(into), site) }?;
        self.pending.engine().check_finished_accesses()
    }
}

impl<T> fmt::Debug for Download<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Download<{}> {{ len: {} }}", std::any::type_name::<T>(), self.len)
    }
}

impl<T: Pod> IntoFuture for Download<T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = DownloadFuture<T>;

    #[track_caller]
    fn into_future(self) -> DownloadFuture<T> {
        DownloadFuture { wakeup: Wakeup::default(), download: Some(self), site: Location::caller() }
    }
}

/// A [`Download`] that is being awaited. A poll never waits for the device; the last one copies the
/// values into their `Vec`.
#[must_use = "a future does nothing until it is awaited"]
pub struct DownloadFuture<T> {
    wakeup: Wakeup,
    /// `None` once it has ended.
    download: Option<Download<T>>,
    site: Site,
}

impl<T: Pod> Future for DownloadFuture<T> {
    type Output = Result<Vec<T>>;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        let Self { wakeup, download, site } = self.get_mut();
        let waited = match download {
            Some(Download { pending, .. }) => {
                ready!(pending.engine().poll_until(pending.due, wakeup, task.waker()))
            }
            None => Ok(()),
        };
        let ended = || Error::invalid_argument("a download was polled after it had ended");
        let download = download.take().ok_or_else(ended)?;
        Poll::Ready(waited.and_then(|()| download.into_vec(site)))
    }
}

impl<T> fmt::Debug for DownloadFuture<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DownloadFuture").field(&self.download).finish()
    }
}
