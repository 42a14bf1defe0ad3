//! The free ranges of an arena, in the order of their addresses, for first fit.
//!
//! They form a treap in which each node knows the longest range beneath it, so every operation
//! takes logarithmic time. The nodes lie in one `Vec`, so a loop allocates no heap once it is warm.
#![forbid(unsafe_code)]

/// A range of one chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub chunk: usize,
    pub start: u64,
    pub end: u64,
}

impl Span {
    #[inline]
    pub fn len(&self) -> u64 {
        self.end - self.start
    }

    /// Whether `next` starts where this ends.
    #[inline]
    pub fn touches(&self, next: &Self) -> bool {
        self.chunk == next.chunk && self.end == next.start
    }

    fn address(&self) -> (usize, u64) {
        (self.chunk, self.start)
    }
}

/// The index of a subtree's root.
type Tree = Option<usize>;

struct Node {
    span: Span,
    longest: u64,
    priority: u64,
    /// The ranges before this one, and those after it.
    children: [Tree; 2],
}

/// No two of its ranges touch.
#[derive(Default)]
pub struct FreeList {
    nodes: Vec<Node>,
    root: Tree,
    /// The nodes that are in no tree, linked through their first child.
    vacant: Tree,
    random: u64,
}

impl FreeList {
    pub fn clear(&mut self) {
        self.nodes.clear();
        (self.root, self.vacant) = (None, None);
    }

    /// Removes the first range of at least `bytes` bytes, which is 1 or more.
    #[inline]
    pub fn take_first_fit(&mut self, bytes: u64) -> Option<Span> {
        let fits = |tree: &Tree| self.longest(*tree) >= bytes;
        let mut node = &self.nodes[Some(self.root).filter(fits)??];
        loop {
            node = match node.children {
                [before @ Some(index), _] if fits(&before) => &self.nodes[index],
                [_, Some(index)] if node.span.len() < bytes => &self.nodes[index],
                _ => break,
            };
        }
        let span = node.span;
        self.root = self.without(self.root, span.address());
        Some(span)
    }

    /// Adds a range, joined with those that touch it.
    #[inline]
    pub fn give_back(&mut self, mut span: Span) {
        let [before, after] = self.neighbours(span.address());
        if let Some(before) = before.filter(|before| before.touches(&span)) {
            self.root = self.without(self.root, before.address());
            span.start = before.start;
        }
        if let Some(after) = after.filter(|after| span.touches(after)) {
            self.root = self.without(self.root, after.address());
            span.end = after.end;
        }
        let (node, [before, after]) = (self.new_node(span), self.split(self.root, span.address()));
        let before = self.join(before, node);
        self.root = self.join(before, after);
    }

    /// Removes all the ranges of a chunk.
    pub fn remove_chunk(&mut self, chunk: usize) {
        while let [_, Some(span)] = self.neighbours((chunk, 0))
            && span.chunk == chunk
        {
            self.root = self.without(self.root, span.address());
        }
    }

    /// The last range that starts before `address`, and the first that does not.
    fn neighbours(&self, address: (usize, u64)) -> [Option<Span>; 2] {
        let (mut tree, mut found) = (self.root, [None; 2]);
        while let Some(index) = tree {
            let node = &self.nodes[index];
            let side = usize::from(node.span.address() >= address);
            (found[side], tree) = (Some(node.span), node.children[1 - side]);
        }
        found
    }

    fn longest(&self, tree: Tree) -> u64 {
        tree.map_or(0, |index| self.nodes[index].longest)
    }

    fn new_node(&mut self, span: Span) -> Tree {
        // A linear congruential generator, with the constants of Knuth's MMIX.
        self.random =
            self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let node = Node { span, longest: span.len(), priority: self.random, children: [None; 2] };
        let Some(index) = self.vacant else {
            self.nodes.push(node);
            return Some(self.nodes.len() - 1);
        };
        self.vacant = std::mem::replace(&mut self.nodes[index], node).children[0];
        Some(index)
    }

    /// Replaces one child of a node, and returns the node's tree.
    fn with_child(&mut self, index: usize, side: usize, child: Tree) -> Tree {
        self.nodes[index].children[side] = child;
        let [before, after] = self.nodes[index].children.map(|child| self.longest(child));
        self.nodes[index].longest = self.nodes[index].span.len().max(before).max(after);
        Some(index)
    }

    /// The ranges that start before `address`, and the others.
    fn split(&mut self, tree: Tree, address: (usize, u64)) -> [Tree; 2] {
        let Some(index) = tree else { return [None; 2] };
        let side = usize::from(self.nodes[index].span.address() >= address);
        let mut halves = self.split(self.nodes[index].children[1 - side], address);
        halves[side] = self.with_child(index, 1 - side, halves[side]);
        halves
    }

    /// Every range of `before` lies before every range of `after`.
    fn join(&mut self, before: Tree, after: Tree) -> Tree {
        let (Some(first), Some(second)) = (before, after) else { return before.or(after) };
        if self.nodes[first].priority > self.nodes[second].priority {
            let joined = self.join(self.nodes[first].children[1], after);
            self.with_child(first, 1, joined)
        } else {
            let joined = self.join(before, self.nodes[second].children[0]);
            self.with_child(second, 0, joined)
        }
    }

    /// The tree without the range that starts at `address`.
    fn without(&mut self, tree: Tree, address: (usize, u64)) -> Tree {
        let index = tree?;
        let Node { span, children, .. } = self.nodes[index];
        if span.address() == address {
            self.nodes[index].children[0] = self.vacant.replace(index);
            return self.join(children[0], children[1]);
        }
        let side = usize::from(span.address() < address);
        let child = self.without(children[side], address);
        self.with_child(index, side, child)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first run of at least `bytes` free bytes, from a plain map of each chunk.
    fn first_fit(is_free: &[[bool; 200]; 2], bytes: u64) -> Option<Span> {
        is_free.iter().enumerate().find_map(|(chunk, map)| {
            let mut end = 0;
            map.chunk_by(|a, b| a == b).find_map(|run| {
                end += run.len() as u64;
                (run[0] && run.len() as u64 >= bytes).then(|| Span {
                    chunk,
                    start: end - run.len() as u64,
                    end,
                })
            })
        })
    }

    #[test]
    fn it_finds_the_range_that_a_scan_of_every_byte_finds() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut list, mut is_free, mut live) =
                (FreeList::default(), [[true; 200]; 2], Vec::new());
            (0..2).for_each(|chunk| list.give_back(Span { chunk, start: 0, end: 200 }));
            for _ in 0..500 {
                let (span, frees) = if random.u8(..5) < 2 && !live.is_empty() {
                    let span = live.swap_remove(random.usize(..live.len()));
                    list.give_back(span);
                    (span, true)
                } else {
                    let bytes = random.u64(1..12);
                    let room = list.take_first_fit(bytes);
                    assert_eq!(room, first_fit(&is_free, bytes), "seed {seed}");
                    let Some(room) = room else { continue };
                    if room.len() > bytes {
                        list.give_back(Span { start: room.start + bytes, ..room });
                    }
                    (*live.push_mut(Span { end: room.start + bytes, ..room }), false)
                };
                is_free[span.chunk][span.start as usize..span.end as usize].fill(frees);
            }
            list.remove_chunk(0);
            is_free[0].fill(false);
            assert_eq!(list.take_first_fit(1), first_fit(&is_free, 1));
        }
    }

    #[test]
    fn ranges_that_come_in_order_make_a_shallow_tree() {
        fn depth(list: &FreeList, tree: Tree) -> usize {
            let deepest = |index: usize| list.nodes[index].children.map(|child| depth(list, child));
            tree.map_or(0, |index| 1 + deepest(index).into_iter().max().unwrap())
        }
        let mut list = FreeList::default();
        (0..20_000).for_each(|i| list.give_back(Span { chunk: 0, start: 2 * i, end: 2 * i + 1 }));
        assert!(depth(&list, list.root) < 60);
    }
}
