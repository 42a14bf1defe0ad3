//! Adds up the sizes of a module's local variables, as they are after a driver inlines every call.

use std::collections::HashMap;

/// A longer chain of calls is taken to be recursion, which valid SPIR-V does not have.
const MAX_DEPTH: usize = 256;

#[derive(Default)]
pub(super) struct Calls {
    /// The function being read, or `None` before the first one.
    current: Option<u32>,
    global_bytes: u64,
    /// For each function, the bytes of its own variables and the functions that it calls.
    functions: HashMap<u32, (u64, Vec<u32>)>,
}

impl Calls {
    pub fn start_function(&mut self, id: u32) {
        self.current = Some(id);
    }

    pub fn add_variable(&mut self, bytes: u64) {
        let total = match self.current {
            Some(id) => &mut self.functions.entry(id).or_default().0,
            None => &mut self.global_bytes,
        };
        *total = total.saturating_add(bytes);
    }

    pub fn add_call(&mut self, callee: u32) {
        if let Some(id) = self.current {
            self.functions.entry(id).or_default().1.push(callee);
        }
    }

    /// The entry point calls all the others, so its total is the largest.
    pub fn inlined_bytes(&self) -> u64 {
        let mut totals = HashMap::new();
        let most = self.functions.keys().map(|&id| self.total(id, 0, &mut totals)).max();
        self.global_bytes.saturating_add(most.unwrap_or(0))
    }

    fn total(&self, id: u32, depth: usize, totals: &mut HashMap<u32, u64>) -> u64 {
        let Some((own, calls)) = self.functions.get(&id) else { return 0 };
        if let Some(&total) = totals.get(&id) {
            return total;
        }
        if depth > MAX_DEPTH {
            return u64::MAX;
        }
        let called = calls.iter().map(|&callee| self.total(callee, depth + 1, totals));
        let total = called.fold(*own, u64::saturating_add);
        totals.insert(id, total);
        total
    }
}
