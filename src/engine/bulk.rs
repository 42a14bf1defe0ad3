//! Kernels for the fills and copies that Vulkan's own commands do slowly. They are assembled here,
//! so that the crate builds without a GLSL compiler. Statistics and profiles count them as copies.
//!
//! - NVIDIA's driver copies within device memory at a fifth of the speed of a kernel.
//! - A fill that goes through many gibibytes in order stalls at each page whose address the device
//!   has yet to translate. These kernels work on eight stripes at once, so that a stall in one
//!   leaves the others running.
//!
//! In GLSL the fill would be this, and the copy reads `from[index]` in place of the word:
//!
//! ```glsl
//! layout(local_size_x = 128) in;
//! buffer To { uvec4 to[]; };
//! layout(push_constant) uniform Fill { uint word; };
//!
//! void main() {
//!     uint tile = gl_WorkGroupID.x * gl_NumWorkGroups.y + gl_WorkGroupID.y;
//!     for (uint i = 0; i < 8; i++) {
//!         uint index = (tile * 8 + i) * 128 + gl_LocalInvocationID.x;
//!         to[index] = uvec4(word);
//!     }
//! }
//! ```

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;
use vkarena_spirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use vkarena_spirv::{Editor, assemble};

use super::Engine;
use crate::stream::command::{Command, CommandKind, Emit, Operand};
use crate::types::ALIGNMENT;
use crate::types::barrier::Domains;
use crate::types::error::Result;
use crate::types::shader::{Binding, BindingKind, Shader, ShaderId};
use crate::vulkan::Pipeline;

const GROUP: u32 = 128;
const STORES: usize = 8;
const STRIPES: u32 = 8;
/// What one row of the grid writes: a tile of each stripe.
const ROW_BYTES: u64 = 16 * STORES as u64 * (GROUP * STRIPES) as u64;
const MOST_BYTES: u64 = 1 << 30;

static FILL: LazyLock<Shader> = LazyLock::new(|| shader("fill", false));
static COPY: LazyLock<Shader> = LazyLock::new(|| shader("copy", true));

/// The part of a fill or a copy that a kernel does.
pub struct Bulk {
    name: &'static str,
    pipeline: Arc<Pipeline>,
    /// It is counted from the start of the operands, and is whole rows.
    range: Range<u64>,
    /// The most that one dispatch writes, in whole rows too.
    piece: u64,
}

impl Bulk {
    /// `None` unless the destination is larger than one allocation, and the kernel can fill it.
    pub fn fill(engine: &Engine, to: Operand) -> Result<Option<Self>> {
        match to.len() > engine.device.abilities.allocation_bytes {
            true => Self::new(engine, &FILL, to),
            false => Ok(None),
        }
    }

    /// For two ranges of device memory. `None` if the kernel cannot bind both.
    pub(super) fn copy(engine: &Engine, from: Operand, to: Operand) -> Result<Option<Self>> {
        match from.start % ALIGNMENT == to.start % ALIGNMENT {
            true => Self::new(engine, &COPY, to),
            false => Ok(None),
        }
    }

    fn new(engine: &Engine, shader: &'static Shader, to: Operand) -> Result<Option<Self>> {
        let limits = engine.device.limits();
        let rows = (limits.binding_bytes.min(MOST_BYTES) / ROW_BYTES).min(limits.groups[1].into());
        let start = to.start.next_multiple_of(ALIGNMENT) - to.start;
        let range = start..start + to.len().saturating_sub(start) / ROW_BYTES * ROW_BYTES;
        if rows == 0 || limits.groups[0] < STRIPES || range.is_empty() || engine.is_checked() {
            return Ok(None);
        }
        // SAFETY: the shader is our own.
        let pipeline = unsafe { engine.pipeline(shader, &[]) }?;
        Ok(Some(Self { name: &shader.name, pipeline, range, piece: rows * ROW_BYTES }))
    }

    /// The parts of `whole` that the kernel, if there is one, leaves to other commands.
    pub fn rest(bulk: Option<&Self>, whole: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let done = bulk.map_or(whole.end..whole.end, |bulk| bulk.range.clone());
        [whole.start..done.start, done.end..whole.end].into_iter().filter(|part| !part.is_empty())
    }

    /// A fill has its destination and its word. A copy has its destination and then its source.
    pub fn emit(&self, emit: Emit<'_>, operands: &[Operand], push: &[u8]) {
        for start in self.range.clone().step_by(self.piece as usize) {
            let piece = start..self.range.end.min(start + self.piece);
            let groups = [STRIPES, ((piece.end - start) / ROW_BYTES) as u32, 1];
            let part = |(index, whole): (usize, &Operand)| {
                whole.part(piece.clone()).used_in(Domains::STORAGE, index == 0)
            };
            let operands: SmallVec<[_; 2]> = operands.iter().enumerate().map(part).collect();
            let (pipeline, transfer) = (self.pipeline.clone(), Some(self.name));
            let kind = CommandKind::Dispatch { pipeline, groups, transfer };
            emit(Command { kind, operands: &operands, push });
        }
    }
}

fn shader(name: &'static str, copies: bool) -> Shader {
    let binding = |name, writes| Binding {
        name: Cow::Borrowed(name),
        count: 1,
        kind: BindingKind::Storage { writes, min_bytes: 0 },
    };
    Shader {
        name: Cow::Borrowed(name),
        spirv: assemble(GROUP, |editor| kernel(editor, copies)).into(),
        bindings: [binding("to", true)]
            .into_iter()
            .chain(copies.then(|| binding("from", false)))
            .collect(),
        push_bytes: if copies { 0 } else { 4 },
        constants: Cow::Borrowed(&[]),
        folds: false,
        id: ShaderId::new(),
    }
}

fn kernel(editor: &mut Editor<'_>, copies: bool) {
    let (uint, zero) = (editor.uint_type(), editor.uint(0));
    let uvec4 = editor.lanes_type(uint, 4);
    let array = editor.declare_new(Op::TypeRuntimeArray, &[uvec4]);
    editor.decorate(array, Decoration::ArrayStride, &[16]);
    let (indices, pointer) =
        (indices(editor), editor.pointer_type(StorageClass::StorageBuffer, uvec4));
    let elements = |editor: &mut Editor<'_>, binding| {
        let buffer = editor.block(StorageClass::StorageBuffer, &[array]);
        editor.bind(buffer, binding);
        if binding > 0 {
            editor.decorate(buffer, Decoration::NonWritable, &[]);
        }
        indices.map(|index| editor.emit(Op::AccessChain, pointer, &[buffer, zero, index]))
    };
    let values = if copies {
        elements(editor, 1).map(|element| editor.emit(Op::Load, uvec4, &[element]))
    } else {
        let pushed = editor.block(StorageClass::PushConstant, &[uint]);
        let pointer = editor.pointer_type(StorageClass::PushConstant, uint);
        let word = editor.emit(Op::AccessChain, pointer, &[pushed, zero]);
        let word = editor.emit_uint(Op::Load, &[word]);
        [editor.emit(Op::CompositeConstruct, uvec4, &[word; 4]); STORES]
    };
    for (element, value) in elements(editor, 0).into_iter().zip(values) {
        editor.statement(Op::Store, &[element, value]);
    }
}

/// Emits the indices of the elements that an invocation writes.
fn indices(editor: &mut Editor<'_>) -> [u32; STORES] {
    let uint = editor.uint_type();
    let uvec3 = editor.lanes_type(uint, 3);
    let input = |name: BuiltIn| {
        let variable = editor.variable(StorageClass::Input, uvec3, None);
        editor.decorate(variable, Decoration::BuiltIn, &[name as u32]);
        let value = editor.emit(Op::Load, uvec3, &[variable]);
        [0, 1].map(|axis| editor.emit_uint(Op::CompositeExtract, &[value, axis]))
    };
    let [[stripe, row], [_, rows], [lane, _]] =
        [BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups, BuiltIn::LocalInvocationId].map(input);
    let tile_length = editor.uint(GROUP * STORES as u32);
    let mut multiply_add = |a, b, c| {
        let product = editor.emit_uint(Op::IMul, &[a, b]);
        editor.emit_uint(Op::IAdd, &[product, c])
    };
    let tile = multiply_add(stripe, rows, row);
    let first = multiply_add(tile, tile_length, lane);
    std::array::from_fn(|store| {
        let offset = editor.uint(store as u32 * GROUP);
        editor.emit_uint(Op::IAdd, &[first, offset])
    })
}
