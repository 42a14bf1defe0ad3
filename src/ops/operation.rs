//! One call of an operation. It checks the arguments, and makes errors name the user's call.

use std::any::type_name;
use std::fmt::{self, Display};
use std::panic::Location;

use crate::{Error, Frame, Grid, Kernel, Pod, Result, Slice};

/// A call of an operation. It prints as "`sum` at src/main.rs:12".
///
/// The caller's line reaches allocations and runs through `#[track_caller]`, which a closure
/// breaks. So no code in `ops` allocates or runs a kernel inside a closure.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'f> {
    pub(super) frame: &'f Frame<'f>,
    name: &'static str,
    site: &'static Location<'static>,
}

impl Display for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` at {}:{}", self.name, self.site.file(), self.site.line())
    }
}

impl<'f> Operation<'f> {
    /// The call of `name` that is in progress.
    #[track_caller]
    pub fn new(frame: &'f Frame<'f>, name: &'static str) -> Self {
        Self { frame, name, site: Location::caller() }
    }

    /// Checks that the frame may use an argument.
    pub(super) fn check<T: Pod>(self, argument: &str, slice: &Slice<T>) -> Result<()> {
        self.frame.check_slice(slice, format_args!("{argument} of {self}"))
    }

    /// As [`check`](Self::check), for an argument whose elements the operation numbers or counts.
    pub(super) fn check_countable<T: Pod>(self, argument: &str, slice: &Slice<T>) -> Result<()> {
        self.check(argument, slice)?;
        if u32::try_from(slice.len()).is_ok() {
            return Ok(());
        }
        Err(Error::too_large(format!(
            "{argument} of {self} has {} elements, and its indices and counts have 32 bits: \
             work on views of it",
            slice.len()
        )))
    }

    /// As [`check`](Self::check), for an argument that must fit in one binding.
    pub(super) fn check_whole<T: Pod>(self, argument: &str, slice: &Slice<T>) -> Result<()> {
        self.check(argument, slice)?;
        self.check_fits::<T>(argument, slice.len())
    }

    /// Checks that `len` elements fit the device's largest binding.
    pub(super) fn check_fits<T>(self, argument: &str, len: usize) -> Result<()> {
        let device = self.frame.context().device();
        // Kernels address whole words, with 32-bit byte offsets.
        let most = device.limits.binding_bytes.min(u32::MAX.into()) / 4 * 4 / size_of::<T>() as u64;
        if len as u64 <= most {
            return Ok(());
        }
        Err(Error::too_large(format!(
            "{argument} of {self} has {len} elements, and {} binds at most {most} of {} at once: \
             split the data",
            device.name,
            type_name::<T>()
        )))
    }

    /// Checks that two arguments, each given by its name and length, are equally long.
    pub(super) fn check_same_len(self, a: (&str, usize), b: (&str, usize)) -> Result<()> {
        if a.1 == b.1 {
            return Ok(());
        }
        Err(Error::invalid_argument(format!(
            "{self} needs {} and {} to have one length, but got {} and {} elements; \
             take a view of the longer one",
            a.0, b.0, a.1, b.1
        )))
    }

    /// Runs one of the library's own kernels, whose arguments have been checked.
    #[track_caller]
    pub(super) fn run<'g>(self, grid: impl Into<Grid<'g>>, kernel: impl Kernel) -> Result<()> {
        self.frame.run(grid, kernel).map_err(|error| self.reword(error))
    }

    /// Replaces the name of our kernel in an error with this call. Such an error says that the
    /// device lacks a feature, has too low a limit, or cannot build the kernel.
    #[cold]
    pub(super) fn reword(self, mut error: Error) -> Error {
        if let Error::Unsupported { message, .. } | Error::TooLarge { message, .. } = &mut error
            && let Some((before, rest)) = message.split_once("kernel ")
            && rest.starts_with(|c: char| c.is_ascii_uppercase())
        {
            let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
            *message = format!("{before}{self}{after}");
        }
        error
    }
}
