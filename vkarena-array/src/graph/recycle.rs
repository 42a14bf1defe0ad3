//! Makes and frees nodes. A loop builds the same expression at each turn, and a node is too large
//! for an allocator's fast path, so each thread keeps a few for reuse.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Data, Node};

/// About 16 KiB.
const MOST_SPARE: usize = 64;

thread_local! {
    /// Each has no other owner and no inputs.
    static SPARE: RefCell<Vec<Arc<Data>>> = const { RefCell::new(Vec::new()) };
}

impl Node {
    #[inline]
    pub(super) fn of(data: Data) -> Self {
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
        Self(ManuallyDrop::new(match spare {
            Some(mut spare) => {
                *Arc::get_mut(&mut spare).expect("a spare node has one owner") = data;
                spare
            }
            None => Arc::new(data),
        }))
    }

    #[inline]
    fn into_arc(self) -> Arc<Data> {
        // SAFETY: `self` is never dropped or used again.
        unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) }
    }
}

/// Frees a long chain in a loop, where the derived drop would recurse.
impl Drop for Node {
    fn drop(&mut self) {
        let mut pending = SmallVec::<[Arc<Data>; 16]>::new();
        // SAFETY: `self` is not used again.
        pending.push(unsafe { ManuallyDrop::take(&mut self.0) });
        while let Some(mut node) = pending.pop() {
            if Arc::strong_count(&node) > 1 {
                continue;
            }
            let Some(data) = Arc::get_mut(&mut node) else { continue };
            while let Some(input) = data.inputs.pop() {
                pending.push(input.into_arc());
            }
            _ = SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                if spare.len() < MOST_SPARE {
                    spare.push(node);
                }
            });
        }
    }
}
