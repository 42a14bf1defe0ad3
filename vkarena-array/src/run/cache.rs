//! The two caches, both bounded: plans by a graph's structure, and programs by their code. They
//! hold no device memory and belong to no context.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};
use vkarena::Result;
use vkarena::runtime::Program;

use super::actions::Plan;
use super::key::Key;

/// What each cache keeps, at most, besides its two latest entries.
const MOST_BYTES: usize = 16 << 20;

/// Keeps two generations. When the young one is full the old one goes, so an entry stays as long
/// as it is used now and then.
struct Cache<K, V> {
    young: FxHashMap<K, (V, usize)>,
    old: FxHashMap<K, (V, usize)>,
    young_bytes: usize,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    const fn new() -> Mutex<Self> {
        let young = FxHashMap::with_hasher(FxBuildHasher);
        let old = FxHashMap::with_hasher(FxBuildHasher);
        Mutex::new(Self { young, old, young_bytes: 0 })
    }

    fn get<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        if let Some((value, _)) = self.young.get(key) {
            return Some(value.clone());
        }
        let (key, (value, bytes)) = self.old.remove_entry(key)?;
        Some(self.insert(key, value, bytes))
    }

    /// Returns the value that it then has for the key, which another thread may have put there.
    fn insert(&mut self, key: K, value: V, bytes: usize) -> V {
        if self.young_bytes + bytes > MOST_BYTES / 2 {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += bytes;
        self.young.entry(key).or_insert((value, bytes)).0.clone()
    }
}

/// Nothing that can panic runs while a cache is half changed.
fn lock<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn plan(key: &Key, make: impl FnOnce() -> Result<Plan>) -> Result<Arc<Plan>> {
    static PLANS: Mutex<Cache<Box<[u64]>, Arc<Plan>>> = Cache::new();
    let key = &key.0[..];
    if let Some(plan) = lock(&PLANS).get(key) {
        return Ok(plan);
    }
    let plan = make()?;
    let bytes = size_of_val(key) + plan.bytes();
    Ok(lock(&PLANS).insert(key.into(), Arc::new(plan), bytes))
}

/// The program with this name and code. Equal ones share the driver's pipeline.
pub fn program(name: String, code: Vec<u32>) -> Result<Program> {
    static PROGRAMS: Mutex<Cache<(String, Vec<u32>), Program>> = Cache::new();
    let key = (name, code);
    if let Some(program) = lock(&PROGRAMS).get(&key) {
        return Ok(program);
    }
    let bytes = vkarena::bytemuck::cast_slice(&key.1);
    #[cfg(feature = "testing")]
    crate::testing::inspect(bytes);
    // SAFETY: `emit` writes valid SPIR-V, which the tests check for every module with `spirv-val`.
    // It uses no device address, and stores to no block that it declares `NonWritable`.
    let program = unsafe { Program::from_spirv(&key.0, bytes) }?;
    // The key has the code, and so has the program.
    let bytes = 2 * bytes.len();
    Ok(lock(&PROGRAMS).insert(key, program, bytes))
}
