//! Gives a recording's temporaries and host data their blocks.

use super::liveness::{self, Life};
use crate::engine::{BlockRef, Engine, RecordedWork, Target, Temporary};
use crate::memory::{BlockId, LedgerEntry};
use crate::stream::command::Place;
use crate::types::error::Result;
use crate::types::stats::{HolderKind, Site};
use crate::types::texture_desc::TextureDesc;
use crate::vulkan::Placement;

/// Points every operand at a block. Returns the new blocks, and the bytes of the temporaries.
pub fn place<'e>(
    engine: &'e Engine,
    recorded: &mut RecordedWork,
    site: Site,
) -> Result<(Vec<BlockRef<'e>>, u64)> {
    let (mut buffers, mut images) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
    for (index, life) in lives(recorded).into_iter().enumerate() {
        match (life, recorded.temporaries[index]) {
            (None, _) => {}
            (Some(life), Temporary::Bytes(bytes)) => buffers.extend([(index, (life, bytes))]),
            (Some(life), Temporary::Image(desc)) => images.extend([(index, (life, desc.layout))]),
        }
    }
    // A block is sparse only if one temporary needs that.
    let sizes = buffers.1.iter().map(|&(_, bytes)| bytes);
    let packing =
        liveness::pack(&buffers.1, sizes.fold(engine.device.abilities.allocation_bytes, u64::max));
    let (chosen, layouts) = liveness::share(&images.1);

    // The first block is the graph's entry in the ledger, even if it is empty.
    let constant_bytes = recorded.constants.len() as u64;
    let entry =
        |bytes| LedgerEntry { counts: false, ..LedgerEntry::new(site, HolderKind::Graph, bytes) };
    let line = LedgerEntry { counts: true, ..entry(constant_bytes) };
    let mut blocks =
        vec![engine.allocate_buffer(Placement::Device, constant_bytes, Some(line), site)?];
    let mut scratch_bytes = 0;
    for &bytes in &packing.bins {
        blocks.push(engine.allocate_buffer(Placement::Device, bytes, Some(entry(bytes)), site)?);
        scratch_bytes += bytes;
    }
    for desc in layouts.into_iter().map(TextureDesc::of_layout) {
        blocks.push(engine.allocate_image(&desc, entry(desc.bytes()))?);
        scratch_bytes += desc.bytes();
    }
    let constants = Target { block: blocks[0].id(), start: 0, bytes: constant_bytes, texels: None };
    // SAFETY: the block was just made for exactly these bytes.
    unsafe { engine.write(&constants, &std::mem::take(&mut recorded.constants), site) }?;

    let mut homes = vec![(BlockId::default(), 0); recorded.temporaries.len()];
    for (&index, &(bin, offset)) in buffers.0.iter().zip(&packing.places) {
        homes[index] = (blocks[1 + bin].id(), offset);
    }
    for (&index, &image) in images.0.iter().zip(&chosen) {
        homes[index] = (blocks[1 + packing.bins.len() + image].id(), 0);
    }
    for operand in &mut recorded.commands.operands {
        let (block, offset) = match operand.place {
            Place::Temporary(index) => homes[index as usize],
            Place::Constants => (constants.block, 0),
            Place::Block(_) | Place::Nowhere => continue,
        };
        (operand.place, operand.start, operand.end) =
            (Place::Block(block), operand.start + offset, operand.end + offset);
    }
    Ok((blocks, scratch_bytes))
}

/// For each temporary, the commands between which it is used, if it is.
fn lives(recorded: &RecordedWork) -> Vec<Option<Life>> {
    let mut lives = vec![None; recorded.temporaries.len()];
    for (command, (_, _, operands, _)) in
        recorded.commands.entries(0..recorded.commands.len()).enumerate()
    {
        for operand in operands {
            if let Place::Temporary(index) = operand.place {
                lives[index as usize].get_or_insert(Life { first: command, last: command }).last =
                    command;
            }
        }
    }
    lives
}
