//! An `Arc` that is set once through a shared reference. Unlike `OnceLock`, setting it takes no atomic
//! read-modify-write, which would be a fifth of the cost of a frame.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// It is null, or holds one count of an `Arc`.
pub struct OnceArc<T>(AtomicPtr<T>, PhantomData<Arc<T>>);

impl<T> OnceArc<T> {
    #[inline]
    pub fn empty() -> Self {
        Self(AtomicPtr::default(), PhantomData)
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: a count is given up only through `&mut self`.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// The caller keeps other threads from setting it too. If it is set twice, the first value leaks.
    #[inline]
    pub fn set(&self, value: Arc<T>) -> &T {
        let pointer = Arc::into_raw(value);
        self.0.store(pointer.cast_mut(), Release);
        // SAFETY: as in `get`.
        unsafe { &*pointer }
    }

    #[inline]
    pub fn take(&mut self) -> Option<Arc<T>> {
        let pointer = std::mem::take(self.0.get_mut());
        // SAFETY: the pointer came from `Arc::into_raw`, and its count is taken once.
        (!pointer.is_null()).then(|| unsafe { Arc::from_raw(pointer) })
    }
}

impl<T> Drop for OnceArc<T> {
    #[inline]
    fn drop(&mut self) {
        self.take();
    }
}
