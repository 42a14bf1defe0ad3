//! How many invocations a kernel runs.

use std::fmt;

use super::fold::fold;
use crate::api::buffer::Slice;
use crate::types::error::{Error, Result, refuse};
use crate::types::info::Limits;
use crate::types::shader::Shader;

/// The size of a dispatch. `n`, `[x, y]` and `[x, y, z]` convert into it. They count invocations,
/// and are rounded up to whole workgroups. A grid with a side of zero runs nothing.
///
/// A 1-D grid that is too wide for the device is folded if the kernel uses `vka_index()`. A
/// folded grid may hold a few more groups, so the kernel must compare its index with its length.
#[derive(Clone, Copy)]
pub struct Grid<'a>(Size<'a>);

#[derive(Clone, Copy)]
enum Size<'a> {
    Invocations([u64; 3]),
    Groups([u64; 3]),
    Indirect(&'a Slice<u32>),
    Negative([i32; 3]),
}

/// Group counts that are within the device's limits, or that the device will limit itself.
pub(super) enum Groups<'a> {
    Known([u32; 3]),
    Indirect(&'a Slice<u32>),
}

impl<'a> Grid<'a> {
    /// A grid given as the number of workgroups along each axis.
    pub fn groups(groups: [usize; 3]) -> Self {
        Self(Size::Groups(groups.map(|count| count as u64)))
    }

    /// An indirect dispatch: the device reads the three group counts from `groups` when it runs.
    ///
    /// A 1-D grid that is too wide is folded on the device if the kernel uses `vka_index()`. Any
    /// other count past [`Limits::groups`] is cut down to that limit, and
    /// [checked mode](crate::ContextBuilder::check_access) reports it.
    pub fn indirect(groups: &'a Slice<u32>) -> Self {
        Self(Size::Indirect(groups))
    }

    #[inline]
    pub(super) fn fit(
        self,
        shader: &Shader,
        group_size: [u32; 3],
        limits: &Limits,
    ) -> Result<Groups<'a>> {
        let groups: [u64; 3] = match self.0 {
            Size::Invocations(sides) => {
                // Most sides are 1, and a division is slow.
                let groups = |side: u64, size: u32| {
                    if side <= 1 { side } else { side.div_ceil(size.into()) }
                };
                std::array::from_fn(|i| groups(sides[i], group_size[i]))
            }
            Size::Groups(groups) => groups,
            Size::Indirect(counts) if counts.len() == 3 => return Ok(Groups::Indirect(counts)),
            Size::Indirect(counts) => refuse!(
                "an indirect grid is 3 group counts, not {}: take a view of 3",
                counts.len()
            ),
            Size::Negative(sides) => refuse!(
                "kernel {} cannot run on a grid of {sides:?}: a side is negative",
                shader.name
            ),
        };
        if groups.contains(&0) {
            return Ok(Groups::Known([0; 3]));
        }
        if (0..3).all(|i| groups[i] <= limits.groups[i].into()) {
            return Ok(Groups::Known(groups.map(|count| count as u32)));
        }
        too_wide(shader, groups, group_size, limits).map(Groups::Known)
    }
}

fn too_wide(
    shader: &Shader,
    groups: [u64; 3],
    group_size: [u32; 3],
    limits: &Limits,
) -> Result<[u32; 3]> {
    let invocations = group_size.iter().map(|&side| u64::from(side)).product();
    let remedy = match (groups, shader.folds) {
        ([count, 1, 1], true) => match fold(count, invocations, limits.groups) {
            Some(folded) => return Ok(folded),
            None => "`vka_index()` counts to 2^32, so run it in pieces",
        },
        ([_, 1, 1], false) => {
            "`#include <vkarena.glsl>` and index with `vka_index()`, so that the grid can be folded"
        }
        _ => "use larger groups, or run it in pieces",
    };
    Err(Error::too_large(format!(
        "kernel {} needs {groups:?} groups of {group_size:?}, and the device allows {:?}: {remedy}",
        shader.name, limits.groups
    )))
}

macro_rules! grids {
    ($($type:ty: $size:expr;)*) => {$(
        impl From<[$type; 3]> for Grid<'_> {
            #[inline]
            fn from(sides: [$type; 3]) -> Self {
                Self($size(sides))
            }
        }

        impl From<[$type; 2]> for Grid<'_> {
            #[inline]
            fn from([x, y]: [$type; 2]) -> Self {
                [x, y, 1].into()
            }
        }

        impl From<$type> for Grid<'_> {
            #[inline]
            fn from(x: $type) -> Self {
                [x, 1, 1].into()
            }
        }
    )*};
}

// `i32` is here because an integer literal with no suffix has that type.
grids! {
    usize: |sides: [usize; 3]| Size::Invocations(sides.map(|side| side as u64));
    u32: |sides: [u32; 3]| Size::Invocations(sides.map(u64::from));
    i32: |sides: [i32; 3]| match sides.iter().any(|&side| side < 0) {
        true => Size::Negative(sides),
        false => Size::Invocations(sides.map(|side| side as u64)),
    };
}

impl fmt::Debug for Grid<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Size::Invocations(sides) => write!(f, "Grid({sides:?})"),
            Size::Negative(sides) => write!(f, "Grid({sides:?})"),
            Size::Groups(groups) => write!(f, "Grid::groups({groups:?})"),
            Size::Indirect(counts) => write!(f, "Grid::indirect({counts:?})"),
        }
    }
}
