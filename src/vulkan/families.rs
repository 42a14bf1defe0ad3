//! Chooses which of a device's queues to open.
#![forbid(unsafe_code)]

use ash::vk;
use vk::QueueFlags as Can;

use crate::types::QueueId;
use crate::types::sync_point::{MOST_COMPUTE_QUEUES, MOST_TRANSFER_QUEUES};

/// The first `count` queues of one family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Family {
    pub index: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Families {
    /// It has at least one queue.
    pub compute: Family,
    /// Queues that only copy, and do so while kernels run. It may have none.
    pub transfer: Family,
    /// The family and the index of the queue that binds sparse buffers.
    pub sparse: Option<(u32, u32)>,
}

impl Families {
    /// `None` if the device cannot compute.
    pub fn choose(
        offered: &[vk::QueueFamilyProperties],
        most_compute: Option<u32>,
    ) -> Option<Self> {
        let with = |needed| {
            let all = (0..).zip(offered).filter(|(_, family)| family.queue_count > 0);
            all.filter(move |(_, family)| family.queue_flags.contains(needed))
        };
        let first = |(index, family): (u32, &vk::QueueFamilyProperties), most: usize| Family {
            index,
            count: family.queue_count.min(most as u32),
        };
        // A family without graphics answers sooner, and does not queue behind the display.
        let compute = with(Can::COMPUTE).min_by_key(|it| it.1.queue_flags.contains(Can::GRAPHICS));
        let most = most_compute.map_or(usize::MAX, |most| most as usize).min(MOST_COMPUTE_QUEUES);
        let compute = first(compute?, most);
        let copy_engine = Can::TRANSFER | Can::SPARSE_BINDING | Can::PROTECTED;
        let transfer = with(Can::TRANSFER).find(|it| copy_engine.contains(it.1.queue_flags));
        let transfer = transfer.map_or(Family::default(), |it| first(it, MOST_TRANSFER_QUEUES));
        // A bind may wait for the queue's earlier work, so it goes where there is least of that.
        let can_bind = |family: &&Family| {
            family.count > 0 && with(Can::SPARSE_BINDING).any(|it| it.0 == family.index)
        };
        let shared = [&compute, &transfer].into_iter().filter(can_bind);
        let shared = shared.min_by_key(|family| family.count == 1);
        let sparse = shared.map(|family| (family.index, family.count - 1));
        let sparse = sparse.or_else(|| Some((with(Can::SPARSE_BINDING).last()?.0, 0)));
        Some(Self { compute, transfer, sparse })
    }

    /// Every queue to ask the driver for.
    pub fn to_open(self) -> impl Iterator<Item = Family> {
        let working = [self.compute, self.transfer].into_iter().filter(|family| family.count > 0);
        let is_apart = |&(index, _): &(u32, u32)| working.clone().all(|it| it.index != index);
        let sparse = self.sparse.filter(is_apart).map(|(index, _)| Family { index, count: 1 });
        working.chain(sparse)
    }

    /// The family and the index of each queue that takes commands, in the order of [`QueueId`].
    pub fn queues(self) -> impl Iterator<Item = (u32, u32)> {
        let queues = |family: Family| (0..family.count).map(move |index| (family.index, index));
        queues(self.compute).chain(queues(self.transfer))
    }

    #[inline]
    pub fn has_transfer_queues(&self) -> bool {
        self.transfer.count > 0
    }

    #[inline]
    pub fn is_transfer(&self, queue: QueueId) -> bool {
        u32::from(queue.0) >= self.compute.count
    }

    pub fn family_of(&self, queue: QueueId) -> u32 {
        if self.is_transfer(queue) { self.transfer.index } else { self.compute.index }
    }

    /// What profiles and debuggers call a queue.
    pub fn name_of(&self, queue: QueueId) -> String {
        match u32::from(queue.0).checked_sub(self.compute.count) {
            None => format!("compute queue {}", queue.0),
            Some(index) => format!("transfer queue {index}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(offered: &[(Can, u32)]) -> Option<Families> {
        let family = |&(queue_flags, queue_count): &(Can, u32)| vk::QueueFamilyProperties {
            queue_flags,
            queue_count,
            ..Default::default()
        };
        Families::choose(&offered.iter().map(family).collect::<Vec<_>>(), None)
    }

    fn opened(families: Families) -> Vec<(u32, u32)> {
        families.to_open().map(|family| (family.index, family.count)).collect()
    }

    #[test]
    fn copy_engines_are_found_and_video_engines_are_left_alone() {
        let copy = Can::TRANSFER | Can::SPARSE_BINDING;
        let (compute, video) = (copy | Can::COMPUTE, copy | Can::VIDEO_DECODE_KHR);
        let chosen = choose(&[(compute | Can::GRAPHICS, 16), (video, 7), (copy, 2), (compute, 8)]);
        assert_eq!(opened(chosen.unwrap()), [(3, 4), (2, 2)]);
        assert_eq!(chosen.unwrap().sparse, Some((3, 3)));
        assert_eq!(choose(&[(copy, 2)]), None);
    }

    #[test]
    fn a_family_that_only_binds_sparse_memory_gets_a_queue_of_its_own() {
        let compute = Can::COMPUTE | Can::TRANSFER;
        let chosen = choose(&[(compute, 1), (Can::SPARSE_BINDING, 1)]).unwrap();
        assert_eq!((opened(chosen), chosen.sparse), (vec![(0, 1), (1, 1)], Some((1, 0))));
        assert_eq!(chosen.queues().count(), 1);
        assert_eq!(choose(&[(compute, 1)]).unwrap().sparse, None);
    }
}
