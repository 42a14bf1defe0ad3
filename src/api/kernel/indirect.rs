//! The kernel that fits an indirect grid to the device's limits. It is assembled here, so that the
//! crate builds without a GLSL compiler. In GLSL it would be:
//!
//! ```glsl
//! readonly buffer Asked { uint asked[3]; };
//! buffer Fitted { uint fitted[3]; };
//! layout(push_constant) uniform GridLimits { uint most[3], widest_fold, largest_fold[3]; };
//!
//! void main() {
//!     uvec3 grid = asked.x == 0 || asked.y == 0 || asked.z == 0 ? uvec3(0) : asked;
//!     bool is_line = grid.y == 1 && grid.z == 1;
//!     grid = min(grid, uvec3(is_line ? widest_fold : most.x, most.y, most.z));
//!
//!     uint count = max(grid.x, 1), rows = div_ceil(count, most.x);
//!     uint depth = div_ceil(rows, most.y), height = div_ceil(rows, depth);
//!     uint width = div_ceil(count, height * depth);
//!     // Rounding up must not take `vka_index()` past 32 bits.
//!     uvec3 fold = width <= widest_fold / (height * depth) ? uvec3(width, height, depth) : largest_fold;
//!     fitted = grid.x > most.x ? fold : grid;
//! }
//! ```

use std::borrow::Cow;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use vkarena_spirv::spirv::{Decoration, GLOp, Op, StorageClass};
use vkarena_spirv::{Editor, Mark, assemble};

use super::fold::fold;
use crate::types::shader::{Binding, BindingKind, Shader, ShaderId};

pub static FIT_GRID: LazyLock<Shader> = LazyLock::new(|| {
    let binding = |name, writes| Binding {
        name: Cow::Borrowed(name),
        count: 1,
        kind: BindingKind::Storage { writes, min_bytes: 12 },
    };
    Shader {
        name: Cow::Borrowed("clamp of an indirect grid"),
        spirv: assemble(1, fit_grid).into(),
        bindings: vec![binding("asked", false), binding("fitted", true)].into(),
        push_bytes: size_of::<GridLimits>() as u32,
        constants: Cow::Borrowed(&[]),
        folds: false,
        id: ShaderId::new(),
    }
});

/// The push constants of [`FIT_GRID`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct GridLimits {
    /// The device's limit along each axis.
    most: [u32; 3],
    /// The most groups in a 1-D grid, which is `most[0]` if the kernel cannot be folded.
    widest_fold: u32,
    /// A grid of exactly `widest_fold` groups.
    largest_fold: [u32; 3],
}

impl GridLimits {
    pub fn new(shader: &Shader, group_size: [u32; 3], most: [u32; 3]) -> Self {
        let invocations: u64 = group_size.iter().map(|&side| u64::from(side)).product();
        let count = |grid: [u32; 3]| {
            grid.iter().fold(1, |all, &side| u64::saturating_mul(all, side.into()))
        };
        // `vka_index()` and the count itself have 32 bits.
        let room = ((1 << 32) / invocations).min(u32::MAX.into()).min(count(most));
        let whole_rows = || {
            let height = (room / u64::from(most[0])).min(most[1].into());
            [most[0], height as u32, (room / (u64::from(most[0]) * height)) as u32]
        };
        let largest_fold = match shader.folds && room > most[0].into() {
            true => fold(room, invocations, most)
                .filter(|&it| count(it) == room)
                .unwrap_or_else(whole_rows),
            false => [most[0], 1, 1],
        };
        Self { most, widest_fold: count(largest_fold) as u32, largest_fold }
    }
}

fn fit_grid(editor: &mut Editor<'_>) {
    let asked = words::<3>(editor, StorageClass::StorageBuffer, Some((0, false)));
    let fitted = words::<3>(editor, StorageClass::StorageBuffer, Some((1, true)));
    let pushed = words::<7>(editor, StorageClass::PushConstant, None);
    let asked = asked.map(|pointer| editor.emit_uint(Op::Load, &[pointer]));
    let [most_x, most_y, most_z, widest_fold, largest_fold @ ..] =
        pushed.map(|pointer| editor.emit_uint(Op::Load, &[pointer]));
    let (uint, zero, one) = (editor.uint_type(), editor.uint(0), editor.uint(1));

    let least = editor.emit_min(asked[0], asked[1]);
    let least = editor.emit_min(least, asked[2]);
    let is_empty = editor.emit_bool(Op::IEqual, &[least, zero]);
    let grid = select(editor, is_empty, [zero; 3], asked);
    let across = editor.emit_uint(Op::BitwiseOr, &[grid[1], grid[2]]);
    let is_line = editor.emit_bool(Op::IEqual, &[across, one]);
    let most = [editor.emit_uint(Op::Select, &[is_line, widest_fold, most_x]), most_y, most_z];
    let grid = [0, 1, 2].map(|axis| {
        let count = editor.emit_min(grid[axis], most[axis]);
        Mark::Groups { axis: axis as u32 }.write(editor, count);
        count
    });

    let count = editor.emit_glsl(GLOp::UMax, uint, &[grid[0], one]);
    let rows = div_ceil(editor, count, most_x);
    let depth = div_ceil(editor, rows, most_y);
    let height = div_ceil(editor, rows, depth);
    let rows = editor.emit_uint(Op::IMul, &[height, depth]);
    let width = div_ceil(editor, count, rows);
    let widest = editor.emit_uint(Op::UDiv, &[widest_fold, rows]);
    let fits = editor.emit_bool(Op::ULessThanEqual, &[width, widest]);
    let fold = select(editor, fits, [width, height, depth], largest_fold);
    let too_wide = editor.emit_bool(Op::UGreaterThan, &[grid[0], most_x]);
    for (pointer, value) in fitted.into_iter().zip(select(editor, too_wide, fold, grid)) {
        editor.statement(Op::Store, &[pointer, value]);
    }
}

/// Declares a block of `N` words, and returns pointers to them. `binding` is its number, and
/// whether it is written.
fn words<const N: usize>(
    editor: &mut Editor<'_>,
    class: StorageClass,
    binding: Option<(u32, bool)>,
) -> [u32; N] {
    let uint = editor.uint_type();
    let (variable, pointer) = (editor.block(class, &[uint; N]), editor.pointer_type(class, uint));
    if let Some((binding, writes)) = binding {
        editor.bind(variable, binding);
        if !writes {
            editor.decorate(variable, Decoration::NonWritable, &[]);
        }
    }
    std::array::from_fn(|member| {
        let member = editor.uint(member as u32);
        editor.emit(Op::AccessChain, pointer, &[variable, member])
    })
}

fn select(
    editor: &mut Editor<'_>,
    condition: u32,
    then: [u32; 3],
    otherwise: [u32; 3],
) -> [u32; 3] {
    [0, 1, 2].map(|axis| editor.emit_uint(Op::Select, &[condition, then[axis], otherwise[axis]]))
}

/// Emits a division that rounds up. Neither operand may be zero.
fn div_ceil(editor: &mut Editor<'_>, dividend: u32, divisor: u32) -> u32 {
    let one = editor.uint(1);
    let less = editor.emit_uint(Op::ISub, &[dividend, one]);
    let quotient = editor.emit_uint(Op::UDiv, &[less, divisor]);
    editor.emit_uint(Op::IAdd, &[quotient, one])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_fold_keeps_the_limits_and_every_index_within_32_bits() {
        let shader = Shader { folds: true, ..empty() };
        let devices = [[65_535; 3], [i32::MAX as u32, 65_535, 65_535], [u32::MAX; 3], [7, 5, 4]];
        for (most, size) in
            devices.into_iter().flat_map(|most| (1..=1024).map(move |size| (most, size)))
        {
            let GridLimits { widest_fold, largest_fold, .. } =
                GridLimits::new(&shader, [size, 1, 1], most);
            assert!((0..3).all(|axis| (1..=most[axis]).contains(&largest_fold[axis])));
            assert_eq!(largest_fold.iter().product::<u32>(), widest_fold);
            assert!(widest_fold == most[0] || u64::from(widest_fold) * u64::from(size) <= 1 << 32);
        }
        assert_eq!(GridLimits::new(&shader, [256, 1, 1], [65_535; 3]).widest_fold, 1 << 24);
        assert_eq!(GridLimits::new(&empty(), [256, 1, 1], [65_535; 3]).widest_fold, 65_535);
    }

    fn empty() -> Shader {
        let (name, spirv, bindings, constants, id) = Default::default();
        Shader { name, spirv, bindings, push_bytes: 0, constants, folds: false, id }
    }
}
