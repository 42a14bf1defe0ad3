//! A lock that costs one atomic instruction where a `Mutex` costs two, which is most of the price
//! of a temporary. Threads seldom share a frame, so a waiter only yields and then naps.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

pub struct SpinLock<T> {
    closed: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `with` lends the value to one thread at a time.
unsafe impl<T: Send> Sync for SpinLock<T> {}
// As for the library's mutexes: no user's code runs inside, so a panic leaves the value whole.
impl<T> std::panic::RefUnwindSafe for SpinLock<T> {}

impl<T> SpinLock<T> {
    #[inline]
    pub fn new(value: T) -> Self {
        Self { closed: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    #[inline]
    pub fn with<R>(&self, user: impl FnOnce(&mut T) -> R) -> R {
        struct Opens<'a>(&'a AtomicBool);
        impl Drop for Opens<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.store(false, Release);
            }
        }
        if self.closed.swap(true, Acquire) {
            self.wait();
        }
        let _opens = Opens(&self.closed);
        // SAFETY: this thread closed the latch, and it stays closed while the borrow lasts.
        user(unsafe { &mut *self.value.get() })
    }

    #[cold]
    fn wait(&self) {
        let mut tries = 0u32;
        while self.closed.swap(true, Acquire) {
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
        let mut count = SpinLock::new(0u64);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    (0..20_000)
                        .for_each(|_| count.with(|count| *count = std::hint::black_box(*count) + 1))
                });
            }
        });
        assert_eq!(*count.get_mut(), 80_000);
    }
}
