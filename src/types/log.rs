//! Logging that is safe under the library's locks.
//!
//! A logger is the user's code: it may panic, or call back into a context. So a message that is
//! logged under the engine's lock waits until the lock is released, and a logger's panic is caught.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic::Location;

pub use ::log::Level;

struct Message {
    level: Level,
    target: &'static str,
    text: String,
    source: &'static Location<'static>,
    /// Whether to print it to standard error if no logger accepts it.
    must_show: bool,
}

thread_local! {
    /// How many [`Deferral`]s this thread has.
    static DEFERRALS: Cell<u32> = const { Cell::new(0) };
    /// Whether `WAITING` is non-empty. This has no destructor, so it is quicker to read than
    /// `WAITING`.
    static ANY_WAITING: Cell<bool> = const { Cell::new(false) };
    static WAITING: RefCell<Vec<Message>> = const { RefCell::new(Vec::new()) };
}

/// Logs a message, at once or when this thread's last [`Deferral`] is dropped.
#[track_caller]
pub fn log(level: Level, target: &'static str, text: std::fmt::Arguments<'_>) {
    if level <= ::log::max_level() {
        let source = Location::caller();
        send(Message { level, target, text: text.to_string(), source, must_show: false });
    }
}

/// As [`log`], for text that the user asked to see: with no logger, it goes to standard error.
#[track_caller]
pub fn show(target: &'static str, text: &str) {
    let source = Location::caller();
    send(Message { level: Level::Info, target, text: text.into(), source, must_show: true });
}

fn send(message: Message) {
    if DEFERRALS.get() == 0 {
        return deliver(&message);
    }
    // This fails only while the thread is ending, and the message is then dropped.
    let queued = WAITING.try_with(|waiting| waiting.borrow_mut().push(message));
    ANY_WAITING.set(queued.is_ok());
}

fn deliver(message: &Message) {
    let Message { level, target, text, source, must_show } = message;
    // The panic hook has already reported a logger's panic. Unwinding further would abort the
    // process inside a driver's callback, and elsewhere would leave a call half done.
    _ = std::panic::catch_unwind(|| {
        if *must_show && !::log::log_enabled!(target: target, *level) {
            return eprintln!("{text}");
        }
        ::log::logger().log(
            &::log::Record::builder()
                .level(*level)
                .target(target)
                .file_static(Some(source.file()))
                .line(Some(source.line()))
                .args(format_args!("{text}"))
                .build(),
        );
    });
}

/// Holds back this thread's messages until it is dropped.
pub struct Deferral(PhantomData<*const ()>);

impl Deferral {
    #[inline]
    pub fn new() -> Self {
        DEFERRALS.set(DEFERRALS.get() + 1);
        Self(PhantomData)
    }
}

impl Drop for Deferral {
    #[inline]
    fn drop(&mut self) {
        DEFERRALS.set(DEFERRALS.get() - 1);
        if ANY_WAITING.get() {
            deliver_waiting();
        }
    }
}

#[cold]
fn deliver_waiting() {
    if DEFERRALS.get() == 0 {
        ANY_WAITING.set(false);
        WAITING.try_with(RefCell::take).unwrap_or_default().iter().for_each(deliver);
    }
}
