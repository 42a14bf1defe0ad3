//! What the encoder has bound and written already, so that it need not do so again.
#![forbid(unsafe_code)]

use std::sync::Arc;

use ash::vk;

use super::command::Operand;
use crate::vulkan::Pipeline;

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
                && self.descriptors == other.descriptors
                && (!pipeline.inlines_push() || self.push == other.push)
        })
    }
}

/// The last descriptor sets that were written for a list, for a loop that comes back to them.
#[derive(Default)]
pub struct RecentSets<'a> {
    sets: [(Bindings<'a>, vk::DescriptorSet); 16],
    added: usize,
}

impl<'a> RecentSets<'a> {
    #[inline]
    pub fn find(&self, wanted: &Bindings<'a>) -> Option<vk::DescriptorSet> {
        let mut sets = self.sets.iter().take(self.added);
        sets.find(|(bindings, _)| bindings.has_set_of(wanted)).map(|&(_, set)| set)
    }

    #[inline]
    pub fn add(&mut self, bindings: Bindings<'a>, set: vk::DescriptorSet) {
        self.sets[self.added % self.sets.len()] = (bindings, set);
        self.added += 1;
    }
}
