//! What the encoder has bound and written already, so that it need not do so again.
#![forbid(unsafe_code)]

use std::sync::Arc;

use ash::vk;

use super::command::Operand;
use crate::vulkan::Pipeline;

const RECENT: usize = 16;

/// All that a dispatch binds. The default is the state of a new command buffer.
#[derive(Clone, Copy, Default)]
pub struct Bindings<'a> {
    pub pipeline: Option<&'a Arc<Pipeline>>,
    pub descriptors: &'a [Operand],
    pub push: &'a [u8],
}

impl Bindings<'_> {
    #[inline]
    pub fn has_pipeline(&self, pipeline: &Arc<Pipeline>) -> bool {
        self.pipeline.is_some_and(|own| Arc::ptr_eq(own, pipeline))
    }

    /// Whether one descriptor set serves both.
    #[inline]
    pub fn has_set_of(&self, other: &Self) -> bool {
        other.pipeline.is_some_and(|pipeline| {
            self.has_pipeline(pipeline)
                && (!pipeline.inlines_push() || self.push == other.push)
                && self.descriptors == other.descriptors
        })
    }

    /// A number that is the same for all that one descriptor set serves, and seldom for others.
    #[inline]
    pub fn fingerprint(&self) -> u32 {
        let inlined = self.pipeline.filter(|it| it.inlines_push()).map_or(&[][..], |_| self.push);
        let words = inlined.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
        let places = self
            .descriptors
            .iter()
            .map(|operand| operand.start as u32 ^ operand.block().map_or(0, |block| block.slot()));
        words.chain(places).fold(0, |all: u32, word| all.rotate_left(5).wrapping_add(word))
    }
}

/// The last descriptor sets that were written for a list, for a loop that comes back to them.
#[derive(Default)]
pub struct RecentSets<'a> {
    fingerprints: [u32; RECENT],
    sets: [(Bindings<'a>, vk::DescriptorSet); RECENT],
    added: usize,
}

impl<'a> RecentSets<'a> {
    /// `fingerprint` is that of `wanted`.
    #[inline]
    pub fn find(&self, wanted: &Bindings<'a>, fingerprint: u32) -> Option<vk::DescriptorSet> {
        let serves = |&index: &usize| {
            self.fingerprints[index] == fingerprint && self.sets[index].0.has_set_of(wanted)
        };
        (0..self.added.min(RECENT)).find(serves).map(|index| self.sets[index].1)
    }

    #[inline]
    pub fn add(&mut self, bindings: Bindings<'a>, fingerprint: u32, set: vk::DescriptorSet) {
        self.fingerprints[self.added % RECENT] = fingerprint;
        self.sets[self.added % RECENT] = (bindings, set);
        self.added += 1;
    }
}
