//! The one error type. Each message names the cause, the numbers and the remedy.

use std::fmt;

use crate::types::stats::Holder;

/// The result of a call into this library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that is refused issues no work and changes nothing.
///
/// Any call that reaches the device can give [`DeviceLost`](Self::DeviceLost),
/// [`OutOfMemory`](Self::OutOfMemory) or, with validation on, [`Validation`](Self::Validation).
/// The "Errors" section of each function lists what else it can give.
#[non_exhaustive]
pub enum Error {
    /// No usable device. Lists the devices that were found, and how to install a driver.
    #[non_exhaustive]
    NoDevice {
        #[doc(hidden)]
        message: String,
    },
    /// The driver, the context's memory limit or a fixed arena has no room. The context stays
    /// usable.
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes asked for; 0 if the driver ran out of memory for its own use.
        requested: u64,
        /// Who held memory at that moment, largest first.
        holders: Vec<Holder>,
        #[doc(hidden)]
        message: String,
    },
    /// A size exceeds a device limit, or overflows.
    #[non_exhaustive]
    TooLarge {
        #[doc(hidden)]
        message: String,
    },
    /// An argument, or the order of calls, is wrong on any device.
    #[non_exhaustive]
    InvalidArgument {
        #[doc(hidden)]
        message: String,
    },
    /// This device lacks a feature, a format or a filter.
    #[non_exhaustive]
    Unsupported {
        #[doc(hidden)]
        message: String,
    },
    /// `shutdown` found live handles. The device closes when the last of them is dropped.
    #[non_exhaustive]
    StillInUse {
        /// The handles that are still alive, clones of the context among them.
        holders: Vec<Holder>,
        #[doc(hidden)]
        message: String,
    },
    /// The device can no longer be used: it failed, or the process has forked or is exiting. Every
    /// later call fails at once. Dropping handles still frees their resources.
    #[non_exhaustive]
    DeviceLost {
        #[doc(hidden)]
        message: String,
    },
    /// The Khronos validation layer reported something. Every later call fails with it too.
    #[non_exhaustive]
    Validation {
        #[doc(hidden)]
        message: String,
    },
    /// In [checked mode](crate::ContextBuilder::check_access), a kernel went out of bounds. It
    /// comes from the next wait or read, and only once. The context stays usable.
    #[non_exhaustive]
    BadAccess {
        /// The first such access.
        access: Box<BadAccess>,
    },
    /// Any other failure of the driver or the system, or one from [`Error::other`].
    #[non_exhaustive]
    Other {
        /// The underlying error.
        error: Box<dyn std::error::Error + Send + Sync>,
    },
}

/// An access that [checked mode](crate::ContextBuilder::check_access) found out of bounds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BadAccess {
    /// The kernel's name.
    pub kernel: String,
    /// The name of the argument or the array. It is empty for one that has no name, and for an
    /// indirect grid.
    pub target: String,
    /// Whether it was a store or an atomic, and not a load.
    pub writes: bool,
    /// The index, or for an image the coordinate, layer or level. For an indirect grid, it is the
    /// index of the last group.
    pub index: i64,
    /// The length that `index` had to be below.
    pub len: u64,
    /// The `gl_GlobalInvocationID` of the invocation.
    pub invocation: [u32; 3],
    /// The call of `run`.
    pub site: &'static std::panic::Location<'static>,
    pub(crate) message: String,
}

impl fmt::Display for BadAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(f)
    }
}

impl Error {
    /// An [`InvalidArgument`](Self::InvalidArgument), for libraries built on this one.
    #[cold]
    pub fn invalid_argument(message: impl Into<String>) -> Self {
        Self::InvalidArgument { message: message.into() }
    }

    /// A [`TooLarge`](Self::TooLarge), for libraries built on this one.
    #[cold]
    pub fn too_large(message: impl Into<String>) -> Self {
        Self::TooLarge { message: message.into() }
    }

    /// An [`Unsupported`](Self::Unsupported), for libraries built on this one.
    #[cold]
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::Unsupported { message: message.into() }
    }

    /// Wraps any error, so that it can pass through [`Context::record`](crate::Context::record).
    #[cold]
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other { error: error.into() }
    }

    /// An `OutOfMemory` whose list of holders is still to be filled in.
    #[cold]
    pub(crate) fn exhausted(requested: u64, message: impl Into<String>) -> Self {
        Self::OutOfMemory { requested, holders: Vec::new(), message: message.into() }
    }

    pub(crate) fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::OutOfMemory { .. })
    }

    fn parts(&self) -> (&'static str, &dyn fmt::Display) {
        match self {
            Self::NoDevice { message } => ("NoDevice", message),
            Self::OutOfMemory { message, .. } => ("OutOfMemory", message),
            Self::TooLarge { message } => ("TooLarge", message),
            Self::InvalidArgument { message } => ("InvalidArgument", message),
            Self::Unsupported { message } => ("Unsupported", message),
            Self::StillInUse { message, .. } => ("StillInUse", message),
            Self::DeviceLost { message } => ("DeviceLost", message),
            Self::Validation { message } => ("Validation", message),
            Self::BadAccess { access } => ("BadAccess", access),
            Self::Other { error } => ("Other", error),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts().1.fmt(f)
    }
}

/// Prints the message, since `unwrap` and a `main` that returns an error use `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (variant, message) = self.parts();
        write!(f, "{variant}: {message}")
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Other { error } => error.source(),
            _ => None,
        }
    }
}

/// Returns an `InvalidArgument` with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::invalid_argument(format!($($message)*)))
    };
}
pub(crate) use refuse;
