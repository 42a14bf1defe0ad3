//! Conjugate gradients for `f32` and `f64`.
#![forbid(unsafe_code)]
#![deny(warnings)]

use vkarena::{Context, Result, ops};

mod kernels {
    vkarena::include_kernels!();
}
pub use kernels::Real;
use kernels::{Apply, Axpby};

/// Solves A·x = b, where A has 4 on its diagonal and -1 beside it.
pub fn solve<T: Real>(gpu: &Context, b: &[T], tolerance: f64) -> Result<Vec<T>> {
    let (frame, n, one) = (gpu.frame(), b.len() as u32, T::from_f64(1.0));
    let (mut x, mut ap) = (frame.zeros(b.len())?, frame.alloc(b.len())?);
    let (mut r, mut p) = (frame.upload(b)?, frame.upload(b)?);
    let mut rr = ops::dot(&frame, &r, &r)?.item()?;
    while rr.to_f64().sqrt() > tolerance {
        frame.run(n, Apply { x: &p, y: &mut ap, n })?;
        let alpha = rr / ops::dot(&frame, &p, &ap)?.item()?;
        ops::map!(&frame, [&p], &mut x, Axpby::<T> { a: alpha, b: one })?;
        ops::map!(&frame, [&ap], &mut r, Axpby::<T> { a: -alpha, b: one })?;
        let previous = std::mem::replace(&mut rr, ops::dot(&frame, &r, &r)?.item()?);
        ops::map!(&frame, [&r], &mut p, Axpby::<T> { a: one, b: rr / previous })?;
    }
    x.to_vec()
}
