//! In checked mode, fills new memory with a pattern, so that relying on its old contents shows.

use super::{Frame, fill};
use crate::api::buffer::Region;
use crate::api::texture::Image;
use crate::engine::{Engine, Sink};
use crate::types::error::Result;
use crate::types::stats::Site;

/// Repeated, this is NaN as a float of 16, 32 or 64 bits, and far out of range as an index.
const PATTERN: u16 = 0x7ff8;

/// Poisons a buffer, or a temporary outside a recording. That happens at once, even if this thread
/// is recording.
///
/// # Safety
/// The region must have just been allocated, so that nothing else can reach it.
#[cold]
pub unsafe fn poison(engine: &Engine, region: &Region, site: Site) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { fill(Sink::for_new_object(engine), region, &PATTERN.to_ne_bytes(), site) }
}

impl Frame<'_> {
    /// In a recording, every replay poisons the temporary again.
    ///
    /// # Safety
    /// As [`poison`].
    #[cold]
    pub(super) unsafe fn poison(&self, region: &Region, site: Site) -> Result<()> {
        let sink = match self.is_recording() {
            true => self.sink(),
            false => Sink::for_new_object(&self.context.engine),
        };
        // SAFETY: the caller's promise.
        unsafe { fill(sink, region, &PATTERN.to_ne_bytes(), site) }
    }

    #[cold]
    #[track_caller]
    pub(super) fn poison_image(&self, image: &mut Image) -> Result<()> {
        // While this thread records through another frame, this frame may allocate, but may not
        // issue the clear.
        if self.sink().check_open().is_err() {
            return Ok(());
        }
        let format = image.desc().format();
        match format.texel_bytes() / format.channels() {
            1 => self.clear(image, PATTERN as u8),
            2 => self.clear(image, PATTERN),
            _ => self.clear(image, [PATTERN; 2]),
        }
    }
}
