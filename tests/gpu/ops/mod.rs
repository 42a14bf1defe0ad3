//! `vkarena::ops` against CPU references. The tests share contexts, since making pipelines is most
//! of their time. A validation message fails every later call, and each test ends with a read.

mod custom;
mod elementwise;
mod histogram;
mod levels;
mod math;
mod matrix;
mod permute;
mod random;
mod recorded;
mod reduce;
mod sample;
mod scan;
mod sort;

use std::fmt::Debug;
use std::sync::LazyLock;

use vkarena::{Context, Pod};

use crate::support::{self, Gpu};

/// The largest binding of [`cramped`].
const BINDING: usize = 256 << 10;

/// The device as it is.
fn native() -> &'static Context {
    static GPU: LazyLock<Gpu> = LazyLock::new(support::gpu);
    &GPU
}

/// The least that a device may offer, and less: small bindings, a narrow grid, no subgroup
/// operations, and a subgroup size that is not the true one.
fn cramped() -> &'static Context {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| {
        support::gpu_with(|builder, quirks| {
            support::all_fallbacks(quirks);
            quirks.limits = Some(|limits| {
                limits.binding_bytes = BINDING as u64;
                limits.binding_alignment = 256;
                limits.groups[0] = 7;
                limits.shared_bytes = 16 << 10;
                limits.subgroup_size = if limits.subgroup_size == 32 { 16 } else { 32 };
            });
            quirks.features = Some(|features| {
                features.subgroup_arithmetic = false;
                features.subgroup_ballot = false;
                features.subgroup_shuffle = false;
                features.full_subgroups = false;
            });
            builder
        })
    });
    &GPU
}

/// The smallest lengths, some primes, and those around each of `tiles`.
fn lengths(tiles: &[usize]) -> Vec<usize> {
    let around = tiles.iter().flat_map(|tile| [tile - 1, *tile, tile + 1]);
    [0, 1, 2, 3, 4, 5, 31, 257, 10_007].into_iter().chain(around).collect()
}

/// Compares bits, and names the first difference.
#[track_caller]
fn assert_same<T: Pod + Debug>(found: &[T], expected: &[T], what: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{what:?}");
    let differs = |(a, b)| bytemuck::bytes_of::<T>(a) != bytemuck::bytes_of(b);
    if let Some(i) = found.iter().zip(expected).position(differs) {
        let (name, len) = (std::any::type_name::<T>(), found.len());
        panic!("{what:?}: {name} {i} of {len} is {:?}, not {:?}", found[i], expected[i]);
    }
}

/// Calls a generic function with each number type.
macro_rules! each_number {
    ($check:ident $arguments:tt) => {{
        $check::<u32> $arguments?;
        $check::<i32> $arguments?;
        $check::<f32> $arguments?;
        $check::<u64> $arguments?;
        $check::<i64> $arguments?;
        $check::<f64> $arguments
    }};
}
use each_number;
