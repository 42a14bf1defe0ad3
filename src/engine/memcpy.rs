//! Copies on the host at the speed of the bus: past the caches, and on several threads.

use std::sync::{Mutex, OnceLock, PoisonError};

use crate::types::error::Result;

/// What one thread moves at a time.
pub const CHUNK: usize = 2 << 20;
/// A thread pays for its start only with this much to move.
const BYTES_A_THREAD: usize = 4 << 20;

/// Copies part of a transfer of `total` bytes.
///
/// # Panics
/// If the lengths differ.
#[inline]
pub fn copy(from: &[u8], into: &mut [u8], total: usize) {
    #[cfg(target_arch = "x86_64")]
    if total >= 2 * BYTES_A_THREAD && from.len() == into.len() && is_x86_feature_detected!("avx") {
        // SAFETY: both slices are that long, and a shared and a mutable borrow cannot overlap.
        return unsafe { past_the_cache(from.as_ptr(), into.as_mut_ptr(), from.len()) };
    }
    _ = total;
    into.copy_from_slice(from);
}

/// Copies with non-temporal stores. An ordinary store first reads the cache line that it replaces.
/// The processor's own prefetcher stops at the end of each page, so this asks for the next one.
///
/// # Safety
/// As `std::ptr::copy_nonoverlapping`, and the processor must have AVX.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
unsafe fn past_the_cache(from: *const u8, to: *mut u8, bytes: usize) {
    use std::arch::x86_64::{
        _MM_HINT_T1, _mm_prefetch, _mm_sfence, _mm256_loadu_si256, _mm256_stream_si256,
    };
    let head = to.align_offset(64).min(bytes);
    let tail = head + (bytes - head) / 64 * 64;
    // SAFETY: every access lies within `bytes`, each streamed store is aligned, a prefetch never
    // faults, and the fence comes before anything else can look at the stores.
    unsafe {
        std::ptr::copy_nonoverlapping(from, to, head);
        for line in (head..tail).step_by(64) {
            _mm_prefetch::<_MM_HINT_T1>(from.wrapping_add(line + 4096).cast());
            for at in [line, line + 32] {
                _mm256_stream_si256(to.add(at).cast(), _mm256_loadu_si256(from.add(at).cast()));
            }
        }
        _mm_sfence();
        std::ptr::copy_nonoverlapping(from.add(tail), to.add(tail), bytes - tail);
    }
}

/// Calls `work` with each chunk of a transfer and its offset. A large transfer is shared among
/// at most `most_threads` threads, this one included; none outlives the call.
pub fn in_chunks<C: Send>(
    chunks: impl Iterator<Item = C> + Send,
    total: usize,
    most_threads: usize,
    work: impl Fn(u64, C) -> Result<()> + Sync,
) -> Result<()> {
    static CORES: OnceLock<usize> = OnceLock::new();
    let mut chunks = (0..).step_by(CHUNK).zip(chunks);
    let mut threads = most_threads.min(total / BYTES_A_THREAD);
    if threads > 1 {
        threads = threads.min(
            *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from)),
        );
    }
    if threads <= 1 {
        return chunks.try_for_each(|(offset, chunk)| work(offset, chunk));
    }
    let (chunks, failure) = (Mutex::new(chunks), OnceLock::new());
    let next = || chunks.lock().unwrap_or_else(PoisonError::into_inner).next();
    let worker = || {
        while let Some((offset, chunk)) = next().filter(|_| failure.get().is_none()) {
            if let Err(error) = work(offset, chunk) {
                _ = failure.set(error);
            }
        }
    };
    std::thread::scope(|scope| {
        // If the system has no thread to give, the others do its share.
        let spawn = |_| {
            std::thread::Builder::new().name("vkarena copy".into()).spawn_scoped(scope, worker).ok()
        };
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        worker();
        // The scope alone would not wait for the threads themselves to end.
        for helper in helpers {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// Asks for large pages behind memory that is about to be written for the first time.
pub fn expect_writes(memory: &mut [u8]) {
    #[cfg(target_os = "linux")]
    if memory.len() >= 2 * BYTES_A_THREAD {
        let head = memory.as_ptr().align_offset(CHUNK);
        let pages = &mut memory[head..];
        // SAFETY: the range is ours, and the advice changes no contents.
        unsafe {
            libc::madvise(
                pages.as_mut_ptr().cast(),
                pages.len() / CHUNK * CHUNK,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    _ = memory;
}
