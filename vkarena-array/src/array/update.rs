//! Updates: new values for several arrays, all computed from the old ones.

use std::ops::DerefMut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use vkarena::{Frame, Result, Slice};

use super::Array;
use crate::expr::Expr;
use crate::graph::Node;
use crate::run::{Assignment, Job};
use crate::types::Element;

/// Gives several arrays new values at once. `step` gets their present values, and every new value
/// is computed from those. Targets of one shape share a kernel, and so the work that they share.
///
/// ```
/// use vkarena_array::prelude::*;
///
/// let gpu = vkarena::Context::new()?;
/// let mut position = Array::upload(&gpu, [2], &[1.0f32, 2.0])?;
/// let mut velocity = Array::upload(&gpu, [2], &[4.0f32, 0.0])?;
/// update(&gpu.frame(), (&mut position, &mut velocity), |(x, v)| (&x + 0.5 * &v, v - 0.5 * x))?;
/// assert_eq!(position.to_vec()?, [3.0, 2.0]);
/// assert_eq!(velocity.to_vec()?, [3.5, -1.0]);
/// # Ok::<(), vkarena::Error>(())
/// ```
///
/// The present values can be run only as part of what `step` returns. Any other call that would
/// run them, inside `step` or later, is refused.
///
/// # Errors
/// As [`Array::assign`]. No target has changed then.
#[track_caller]
pub fn update<'a, A: Targets<'a>>(
    frame: &Frame<'_>,
    targets: A,
    step: impl FnOnce(A::Values) -> A::Values,
) -> Result<()> {
    try_update(frame, targets, |old| Ok(step(old)))
}

/// As [`update`], for a step that can fail.
///
/// # Errors
/// That of `step`; otherwise as [`update`].
#[track_caller]
pub fn try_update<'a, A: Targets<'a>>(
    frame: &Frame<'_>,
    targets: A,
    step: impl FnOnce(A::Values) -> Result<A::Values>,
) -> Result<()> {
    static UPDATES: AtomicU64 = AtomicU64::new(1);
    let update = UPDATES.fetch_add(1, Relaxed);
    let new = step(targets.old_values(sealed::Update(update)))?;
    targets.write(frame, sealed::Update(update), new)
}

mod sealed {
    /// The identity of one call of `update`. Only this module can make one.
    #[derive(Debug)]
    pub struct Update(pub(super) u64);

    pub trait Sealed {}
}

/// Tuples of one to six `&mut Array`, of any types and shapes.
pub trait Targets<'a>: sealed::Sealed {
    /// A tuple with an expression for each array.
    type Values;

    #[doc(hidden)]
    fn old_values(&self, update: sealed::Update) -> Self::Values;

    #[doc(hidden)]
    fn write(self, frame: &Frame<'_>, update: sealed::Update, new: Self::Values) -> Result<()>;
}

macro_rules! targets {
    ($($i:tt $type:ident $data:ident),*) => {
        impl<$($type, $data),*> sealed::Sealed for ($(&mut Array<$type, $data>,)*) {}

        impl<'a, $($type: Element, $data: DerefMut<Target = Slice<$type>>),*> Targets<'a>
            for ($(&'a mut Array<$type, $data>,)*)
        {
            type Values = ($(Expr<'a, $type>,)*);

            fn old_values(&self, update: sealed::Update) -> Self::Values {
                ($(Expr::built("update", Ok(Node::target($type::DTYPE, self.$i.shape, update.0, $i))),)*)
            }

            #[track_caller]
            fn write(self, frame: &Frame<'_>, update: sealed::Update, new: Self::Values) -> Result<()> {
                let new: Self::Values = ($(new.$i.apply("update", |node| node.fit(self.$i.shape)),)*);
                let all = [$(Assignment { value: new.$i.node()?, target: self.$i.shape, ranges: &[] }),*];
                let job = Job::new("update", frame.context(), &all, Some(update.0))?;
                job.run(frame, &mut [$(self.$i.data.cast_mut()?),*])
            }
        }
    };
}
targets!(0 A S);
targets!(0 A S, 1 B T);
targets!(0 A S, 1 B T, 2 C U);
targets!(0 A S, 1 B T, 2 C U, 3 D V);
targets!(0 A S, 1 B T, 2 C U, 3 D V, 4 E W);
targets!(0 A S, 1 B T, 2 C U, 3 D V, 4 E W, 5 F X);
