//! Commands as plain data. Queues and graphs hold the same ones.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::KeepAlive;
use crate::memory::BlockId;
use crate::stream::pace;
use crate::types::barrier::Domains;
use crate::types::cuboid::Cuboid;
use crate::types::format::Format;
use crate::types::stats::Activity;
use crate::types::texture_desc::Sampling;
use crate::vulkan::{CommandPool, ImageCopy, Pipeline};

/// Where an operand lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Block(BlockId),
    /// One of a recording's temporaries, until they are packed.
    Temporary(u32),
    /// A recording's host data, until that has a block.
    Constants,
    /// An empty view, which is bound as a null descriptor.
    Nowhere,
}

/// What a kernel takes an operand as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A range of a buffer; also any operand that is no descriptor.
    Bytes,
    Texels(Format),
    Sampled(Sampling),
    Image,
}

/// Bytes of a buffer or levels of an image, and what a command does to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub place: Place,
    pub start: u64,
    pub end: u64,
    pub domains: Domains,
    pub writes: bool,
    pub role: Role,
}

impl Operand {
    /// An operand that a transfer reads. `written` and `used_in` change that.
    #[inline]
    pub fn new(place: Place, range: Range<u64>) -> Self {
        Self {
            place,
            start: range.start,
            end: range.end,
            domains: Domains::TRANSFER,
            writes: false,
            role: Role::Bytes,
        }
    }

    #[inline]
    pub fn written(self) -> Self {
        Self { writes: true, ..self }
    }

    #[inline]
    pub fn used_in(self, domains: Domains, writes: bool) -> Self {
        Self { domains, writes, ..self }
    }

    /// A part of it, counted from its start.
    #[inline]
    pub fn part(self, part: Range<u64>) -> Self {
        Self { start: self.start + part.start, end: self.start + part.end, ..self }
    }

    #[inline]
    pub fn range(&self) -> Range<u64> {
        self.start..self.end
    }

    #[inline]
    pub fn len(&self) -> u64 {
        self.end - self.start
    }

    #[inline]
    pub fn block(&self) -> Option<BlockId> {
        match self.place {
            Place::Block(id) => Some(id),
            _ => None,
        }
    }
}

/// A command buffer that was recorded once, with all that it needs but its blocks.
pub struct EncodedBuffer {
    pub buffer: vk::CommandBuffer,
    pub _pool: CommandPool,
    pub _keep_alive: Vec<KeepAlive>,
}

/// What a command does. A transfer's source is its first operand.
#[derive(Clone)]
pub enum CommandKind {
    /// Its operands are its descriptors, then the group counts if it is indirect, then what it
    /// reaches by address.
    Dispatch {
        pipeline: Arc<Pipeline>,
        groups: [u32; 3],
        /// The name of the transfer that it stands for, if it is one of the library's fills or copies.
        transfer: Option<&'static str>,
    },
    Copy,
    /// A copy to the host in short pieces, so that it leaves gaps on the bus for a copy the other way.
    PacedCopy,
    Fill(u32),
    PrepareImage,
    ZeroImage,
    ToImage(ImageCopy),
    FromImage(ImageCopy),
    CopyImage([Cuboid; 2]),
    /// A graph's primary buffer.
    Replay(Arc<EncodedBuffer>),
    /// A user's secondary buffer.
    #[cfg(feature = "interop")]
    Custom(Arc<EncodedBuffer>),
}

impl CommandKind {
    /// Whether both are encoded alike, given the same operands. Never for raw commands, or for those
    /// that are done once in a texture's life.
    #[inline]
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Dispatch { pipeline, groups, .. },
                Self::Dispatch { pipeline: other, groups: others, .. },
            ) => Arc::ptr_eq(pipeline, other) && groups == others,
            (Self::Copy, Self::Copy) | (Self::ZeroImage, Self::ZeroImage) => true,
            (Self::Fill(a), Self::Fill(b)) => a == b,
            (Self::Replay(a), Self::Replay(b)) => Arc::ptr_eq(a, b),
            (Self::ToImage(a), Self::ToImage(b)) | (Self::FromImage(a), Self::FromImage(b)) => {
                a == b
            }
            (Self::CopyImage(a), Self::CopyImage(b)) => a == b,
            _ => false,
        }
    }
}

/// A command with its operands and push constants. Whoever makes one has checked it against the
/// device's limits, and keeps its blocks until it is in a list.
pub struct Command<'a> {
    pub kind: CommandKind,
    pub operands: &'a [Operand],
    pub push: &'a [u8],
}

/// Takes the commands of one call, in order.
pub type Emit<'a> = &'a mut dyn FnMut(Command<'_>);

impl<'a> Command<'a> {
    pub fn new(kind: CommandKind, operands: &'a [Operand]) -> Self {
        Self { kind, operands, push: &[] }
    }

    /// A guess at its time on the device.
    #[inline]
    pub fn weight(&self) -> u64 {
        let texels = |area: &Cuboid| pace::transfer_weight(4 * area.texels());
        match &self.kind {
            CommandKind::Dispatch { pipeline, groups, .. } => {
                let sides = groups.iter().chain(&pipeline.group_size);
                pace::dispatch_weight(
                    sides.fold(1, |all, &side| u64::saturating_mul(all, side.into())),
                )
            }
            CommandKind::Copy | CommandKind::PacedCopy | CommandKind::Fill(_) => {
                pace::transfer_weight(self.operands[0].len())
            }
            CommandKind::ToImage(copy) | CommandKind::FromImage(copy) => texels(&copy.area),
            CommandKind::CopyImage([area, _]) => texels(area),
            _ => 1,
        }
    }

    #[inline]
    pub fn count(&self, activity: &mut Activity) {
        match self.kind {
            CommandKind::Dispatch { transfer: None, .. } => activity.dispatches += 1,
            CommandKind::PrepareImage | CommandKind::Replay(_) => {}
            #[cfg(feature = "interop")]
            CommandKind::Custom(_) => {}
            _ => activity.copies += 1,
        }
    }
}

/// Emits a copy between two ranges of one length.
pub fn copy(emit: Emit<'_>, from: Operand, to: Operand) {
    let operands = [from.used_in(Domains::TRANSFER, false), to.used_in(Domains::TRANSFER, true)];
    emit(Command::new(CommandKind::Copy, &operands));
}

/// Emits a copy between a buffer and one level of an image.
pub fn copy_texels(
    emit: Emit<'_>,
    buffer: Operand,
    level: Operand,
    copy: ImageCopy,
    to_image: bool,
) {
    match to_image {
        true => emit(Command::new(CommandKind::ToImage(copy), &[buffer, level.written()])),
        false => emit(Command::new(CommandKind::FromImage(copy), &[level, buffer.written()])),
    }
}
