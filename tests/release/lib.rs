//! Code written against the release. It is never run: CI fails if it stops compiling.
//!
//! `api.rs` is generated, and uses every public item. This file uses what rustdoc cannot describe.
#![allow(warnings, clippy::all, clippy::restriction)]

use vkarena::{Frame, Padded, Pod, Result, Slice, ops};

pub mod kernels {
    vkarena::include_kernels!();
}

mod kernels_by_name {
    vkarena::include_kernels!("kernels");
}

mod api {
    use crate::kernels;

    include!("api.rs");
}

fn macros(frame: &Frame<'_>) -> Result<()> {
    use kernels::ops::{Blend, MatrixProduct, Spiral, Spread, blend};

    let (x, y, z) = (frame.zeros(1)?, frame.zeros(1)?, frame.zeros(1)?);
    let (table, mut out) = (frame.zeros(1)?, frame.zeros(1)?);
    let constants = blend::Constants { bonus: 1 };
    let () =
        ops::map!(frame, [&x, &y, &z], &mut out, Blend { table: &table, factor: 1 }, constants,)?;
    let () = ops::map!(frame, [], &mut frame.alloc(1)?, Spiral {})?;

    let x = frame.zeros::<i32>(1)?;
    let _: [i32; 2] = ops::reduce!(frame, [&x, &x], Spread { threshold: 1 })?.item()?;

    let (x, mut out) = (frame.zeros::<u32>(1)?, frame.zeros::<[u32; 4]>(1)?);
    let () = ops::inclusive_scan!(frame, [&x], &mut out, MatrixProduct {})?;
    ops::exclusive_scan!(frame, [&x], &mut out, MatrixProduct {})
}

fn padded(mut padded: Padded<[f32; 3]>) -> [f32; 3] {
    fn is_plain_data<T: Pod + Default + PartialEq + std::fmt::Debug + Send + Sync>(_: T) {}
    is_plain_data(padded);
    *padded = *Padded::new([1.0; 3]);
    padded = [2.0; 3].into();
    padded.into()
}
