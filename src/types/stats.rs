//! What a context reports about its memory and its work.

use std::fmt;
use std::panic::Location;

/// Where in the user's source a call was made.
pub(crate) type Site = &'static Location<'static>;

/// A context's memory, from [`Context::memory`](crate::Context::memory).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Bytes in use by live buffers, textures, graphs, downloads, fixed arenas and the temporaries
    /// of open frames.
    pub used: u64,
    /// Bytes taken from the driver and not yet handed back, staging included.
    pub reserved: u64,
    /// The most that `used` ever was.
    pub peak_used: u64,
    /// The most that `reserved` ever was.
    pub peak_reserved: u64,
    /// `vkAllocateMemory` calls so far.
    pub driver_allocations: u64,
}

/// The work that a context has issued so far, from
/// [`Context::activity`](crate::Context::activity). Replayed work counts each time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// Kernel runs.
    pub dispatches: u64,
    /// Copies, fills and clears, those for host transfers included.
    pub copies: u64,
    /// Barriers between one command and another.
    pub barriers: u64,
    /// Batches handed to the device.
    pub submits: u64,
    /// Extra copies that were made because a view's offset was not aligned for its use.
    pub realigned: u64,
}

impl Activity {
    pub(crate) fn add(&mut self, other: &Self) {
        self.dispatches += other.dispatches;
        self.copies += other.copies;
        self.barriers += other.barriers;
        self.submits += other.submits;
        self.realigned += other.realigned;
    }

    pub(crate) fn since(&self, earlier: &Self) -> Self {
        Self {
            dispatches: self.dispatches - earlier.dispatches,
            copies: self.copies - earlier.copies,
            barriers: self.barriers - earlier.barriers,
            submits: self.submits - earlier.submits,
            realigned: self.realigned - earlier.realigned,
        }
    }
}

/// The live objects of one kind that one line of source made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holder {
    /// The call that created the objects.
    pub site: &'static Location<'static>,
    /// The number of objects.
    pub count: usize,
    /// Their total size in bytes.
    pub bytes: u64,
    /// The kind of the objects.
    pub kind: HolderKind,
}

/// What a [`Holder`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum HolderKind {
    /// A [`Buffer`](crate::Buffer), or its memory while a graph keeps that alive.
    Buffer,
    /// A [`Texture`](crate::Texture), or a frame's temporary image.
    Texture,
    /// A fixed [`Arena`](crate::Arena).
    Arena,
    /// An open frame from [`Context::frame`](crate::Context::frame).
    Frame,
    /// A [`Graph`](crate::Graph), with its temporaries.
    Graph,
    /// A [`Download`](crate::Download) that nobody has waited for.
    Download,
    /// A buffer over memory that other code allocated. It counts as neither `used` nor `reserved`.
    Foreign,
    /// A clone of the context. Only [`Error::StillInUse`](crate::Error::StillInUse) lists these.
    Context,
}

impl HolderKind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Buffer => "buffer",
            Self::Texture => "texture",
            Self::Arena => "arena",
            Self::Frame => "frame",
            Self::Graph => "graph",
            Self::Download => "download",
            Self::Foreign => "foreign buffer",
            Self::Context => "context",
        }
    }
}

/// One row of a table: `240.0 MiB   60 buffers   src/solver.rs:41`.
impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = format!("{}{}", self.kind.noun(), if self.count == 1 { "" } else { "s" });
        write!(f, "{:>9} {:>4} {noun:<9} {}", Bytes(self.bytes), self.count, Line(self.site))
    }
}

/// The largest holders, a line each, to follow the first line of an error.
pub(crate) struct Table<'a>(pub &'a [Holder]);

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, rest) = self.0.split_at(self.0.len().min(12));
        for holder in shown {
            write!(f, "\n  {holder}")?;
        }
        if !rest.is_empty() {
            let bytes = Bytes(rest.iter().map(|holder| holder.bytes).sum());
            write!(f, "\n  {bytes:>9} from {} more lines", rest.len())?;
        }
        Ok(())
    }
}

/// Shows a site as `file:line`.
pub(crate) struct Line(pub Site);

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0.file(), self.0.line())
    }
}

/// Shows a size in the unit that suits it.
#[derive(Clone, Copy)]
pub(crate) struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        match self.0.checked_ilog2().unwrap_or(0) / 10 {
            0 => f.pad(&format!("{} B", self.0)),
            power => {
                let size = self.0 as f64 / (1u64 << (10 * power)) as f64;
                f.pad(&format!("{size:.1} {}", UNITS[power as usize - 1]))
            }
        }
    }
}
