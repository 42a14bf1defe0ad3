//! The lock of an arena. It costs one atomic instruction where a `Mutex` costs two, which is most of
//! the price of a temporary. Threads seldom share a frame, so a waiter just yields, and then sleeps.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

#[derive(Default)]
pub struct SpinLock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `with` lends the value to one thread at a time.
unsafe impl<T: Send> Sync for SpinLock<T> {}
// No code of the user's runs under the lock, so a panic cannot leave the value half changed.
impl<T> std::panic::RefUnwindSafe for SpinLock<T> {}

impl<T> SpinLock<T> {
    #[inline]
    pub fn with<R>(&self, user: impl FnOnce(&mut T) -> R) -> R {
        struct Unlock<'a>(&'a AtomicBool);
        impl Drop for Unlock<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.store(false, Release);
            }
        }
        if self.locked.swap(true, Acquire) {
            self.wait();
        }
        let _unlock = Unlock(&self.locked);
        // SAFETY: this thread took the lock, and keeps it while the borrow lasts.
        user(unsafe { &mut *self.value.get() })
    }

    #[cold]
    fn wait(&self) {
        let mut tries = 0u32;
        while self.locked.swap(true, Acquire) {
            tries = tries.saturating_add(1);
            match tries {
                ..100 => std::thread::yield_now(),
                _ => std::thread::sleep(Duration::from_micros(100)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::SpinLock;

    #[test]
    fn threads_take_turns() {
        let count = SpinLock::<u64>::default();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    (0..20_000)
                        .for_each(|_| count.with(|count| *count = std::hint::black_box(*count) + 1))
                });
            }
        });
        assert_eq!(count.with(|count| *count), 80_000);
    }
}
