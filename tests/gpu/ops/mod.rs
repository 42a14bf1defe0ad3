//! `vkarena::ops` against CPU references. The tests share contexts, since making pipelines is most
//! of their time. A validation message fails every later call, and each test ends with a read.

mod custom;
mod elementwise;
mod format_1;
mod histogram;
mod levels;
mod math;
mod matrix;
mod messages;
mod permute;
mod random;
mod recorded;
mod reduce;
mod sample;
mod scan;
mod sort;
mod sum_order;
mod types;
mod vendors;

use std::fmt::Debug;
use std::sync::LazyLock;

use vkarena::{Context, Pod, Result};

use self::sample::Sample;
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

/// Passes the result of a check on, or asserts a clean refusal if the device lacks what it needs.
#[track_caller]
fn if_device_has(has_feature: bool, result: Result<()>) -> Result<()> {
    support::if_supported(native(), has_feature, result);
    Ok(())
}

/// Whether the device can do the operations' arithmetic in `T`.
fn computes<T: Sample>() -> bool {
    let features = &native().device().features;
    size_of::<T>() == 4 || features.i64 && (features.f64 || !T::IS_FLOAT)
}

/// Calls a generic function with each number type, or with those listed.
macro_rules! each_number {
    ($check:ident $arguments:tt) => {
        each_number!($check::<u32, i32, f32, u64, i64, f64> $arguments)
    };
    ($check:ident::<$($number:ty),+> $arguments:tt) => {
        vkarena::Result::Ok(())
            $(.and_then(|()| $crate::ops::if_device_has($crate::ops::computes::<$number>(), $check::<$number> $arguments)))+
    };
}
use each_number;
