//! `VKARENA_PROFILE`: a profile of a context's whole life, written when its device closes or the
//! program exits. Writing makes no driver call, because the driver may be partly unloaded at exit.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, Once};

use super::report::unwritable;
use super::report::{Report, Subject};
use super::{Profiler, SharedData};
use crate::types::error::{Error, Result};
use crate::types::lock;
use crate::vulkan::{Device, process};

/// The profiles still to be written. It stays locked during a write, so an exit waits for that.
static UNWRITTEN: Mutex<Vec<Unwritten>> = Mutex::new(Vec::new());

struct Unwritten {
    /// The number of its context within this process.
    number: u64,
    path: PathBuf,
    file: File,
    subject: Subject,
    data: SharedData,
}

/// Writes the profile with this number when it is dropped, which happens when the device closes.
pub struct WriteOnClose(u64);

/// Opens the file now, so that a bad name gives an error before the work has been done.
pub fn profile_to_file(
    path: &Path,
    device: &Device,
    profiler: &Profiler,
    start: impl FnOnce() -> Result<SharedData>,
) -> Result<()> {
    static HOOK: Once = Once::new();
    let (number, path, file) =
        claim(path).map_err(|error| Error::other(format!("VKARENA_PROFILE: {error}")))?;
    let (subject, data) = (Subject::of(device), start()?);
    lock(&UNWRITTEN).push(Unwritten { number, path, file, subject, data });
    profiler.write_on_close.get_or_init(|| WriteOnClose(number));
    HOOK.call_once(|| process::at_exit(write_all));
    Ok(())
}

/// Opens the first of `name.ext`, `name-2.ext`, … that no earlier context of this process has used,
/// and that no other process has locked.
fn claim(wanted: &Path) -> Result<(u64, PathBuf, File)> {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    // Several reports can go to one terminal, pipe or redirected standard stream.
    let is_shared = ["/dev/stdout", "/dev/stderr"].iter().any(|stream| wanted == *stream)
        || wanted.metadata().is_ok_and(|found| !found.is_file());
    loop {
        let number = NEXT.fetch_add(1, Relaxed);
        let path = if number == 1 || is_shared { wanted.into() } else { numbered(wanted, number) };
        let file =
            File::options().write(true).append(is_shared).create(true).truncate(false).open(&path);
        let file = file.map_err(|error| unwritable(&path, &error))?;
        if !is_shared {
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                continue;
            }
            // Truncate now, so that after a crash an earlier run's profile is not mistaken for this
            // one's.
            file.set_len(0).map_err(|error| unwritable(&path, &error))?;
        }
        return Ok((number, path, file));
    }
}

fn numbered(path: &Path, number: u64) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}

/// Writes the profiles that `which` picks. A forked child leaves them to its parent.
fn write(which: impl Fn(u64) -> bool) {
    if process::check().is_err() {
        return;
    }
    for mut profile in lock(&UNWRITTEN).extract_if(.., |profile| which(profile.number)) {
        let contents = Report::new(profile.subject, &profile.data).contents_for(&profile.path);
        if let Err(error) = profile.file.write_all(contents.as_bytes()) {
            // This bypasses the logger: the user asked for the file, and may have no logger that
            // works at exit.
            _ = writeln!(std::io::stderr(), "vkarena: {}", unwritable(&profile.path, &error));
        }
    }
}

extern "C" fn write_all() {
    // A panic here would abort, and change the program's exit status.
    _ = std::panic::catch_unwind(|| write(|_| true));
}

impl Drop for WriteOnClose {
    fn drop(&mut self) {
        write(|number| number == self.0);
    }
}
