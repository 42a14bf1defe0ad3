//! The kernel that fills a buffer of many gibibytes. It is assembled here, so that the crate builds
//! without a GLSL compiler.
//!
//! A fill that goes through such a buffer in order stalls at each page whose address the device has
//! yet to translate, and so loses 40% of its speed on an H200. This one writes eight stripes at once,
//! so that a stall in one leaves the others running. In GLSL it would be:
//!
//! ```glsl
//! layout(local_size_x = 128) in;
//! buffer To { uvec4 to[]; };
//! layout(push_constant) uniform Fill { uint word; };
//!
//! void main() {
//!     uint tile = gl_WorkGroupID.x * gl_NumWorkGroups.y + gl_WorkGroupID.y;
//!     for (uint i = 0; i < 8; i++) to[(tile * 8 + i) * 128 + gl_LocalInvocationID.x] = uvec4(word);
//! }
//! ```

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use vkarena_spirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use vkarena_spirv::{Editor, assemble};

use crate::engine::Engine;
use crate::stream::command::{Command, CommandKind, Emit, Operand};
use crate::types::ALIGNMENT;
use crate::types::barrier::Domains;
use crate::types::error::Result;
use crate::types::shader::{Binding, BindingKind, Shader, ShaderId};
use crate::vulkan::Pipeline;

const GROUP: u32 = 128;
const STORES: u32 = 8;
const STRIPES: u32 = 8;
/// What one row of the grid writes: a tile of each stripe.
const ROW_BYTES: u64 = 16 * (GROUP * STORES * STRIPES) as u64;
const MOST_BYTES: u64 = 1 << 30;

static KERNEL: LazyLock<Shader> = LazyLock::new(|| {
    let kind = BindingKind::Storage { writes: true, min_bytes: 0 };
    Shader {
        name: Cow::Borrowed("fill"),
        spirv: assemble(GROUP, kernel).into(),
        bindings: vec![Binding { name: Cow::Borrowed("to"), count: 1, kind }].into(),
        push_bytes: 4,
        constants: Cow::Borrowed(&[]),
        folds: false,
        id: ShaderId::new(),
    }
});

pub struct LargeFill {
    pipeline: Arc<Pipeline>,
    /// The part of the destination that it fills, counted from its start. It is whole rows.
    pub range: Range<u64>,
    /// The most that one dispatch fills, in whole rows too.
    piece: u64,
}

impl LargeFill {
    /// `None` unless the destination is larger than one allocation, and the kernel can fill it.
    pub fn new(engine: &Engine, to: Operand) -> Result<Option<Self>> {
        let (abilities, limits) = (&engine.device.abilities, engine.device.limits());
        let rows = (limits.binding_bytes.min(MOST_BYTES) / ROW_BYTES).min(limits.groups[1].into());
        let start = to.start.next_multiple_of(ALIGNMENT) - to.start;
        let range = start..start + to.len().saturating_sub(start) / ROW_BYTES * ROW_BYTES;
        let fits = rows > 0 && limits.groups[0] >= STRIPES && !range.is_empty();
        if to.len() <= abilities.allocation_bytes || !fits || engine.is_checked() {
            return Ok(None);
        }
        // SAFETY: the shader is our own.
        let pipeline = unsafe { engine.pipeline(&KERNEL, &[]) }?;
        Ok(Some(Self { pipeline, range, piece: rows * ROW_BYTES }))
    }

    pub fn emit(&self, emit: Emit<'_>, to: Operand, word: u32) {
        for start in self.range.clone().step_by(self.piece as usize) {
            let piece = to.part(start..self.range.end.min(start + self.piece));
            let groups = [STRIPES, (piece.len() / ROW_BYTES) as u32, 1];
            emit(Command {
                kind: CommandKind::Dispatch { pipeline: self.pipeline.clone(), groups },
                operands: &[piece.used_in(Domains::STORAGE, true)],
                push: &word.to_ne_bytes(),
            });
        }
    }
}

fn kernel(editor: &mut Editor<'_>) {
    let (uint, zero) = (editor.uint_type(), editor.uint(0));
    let (uvec3, uvec4) = (editor.lanes_type(uint, 3), editor.lanes_type(uint, 4));
    let array = editor.declare_new(Op::TypeRuntimeArray, &[uvec4]);
    editor.decorate(array, Decoration::ArrayStride, &[16]);
    let mut block = |class, member| {
        let block = editor.declare_new(Op::TypeStruct, &[member]);
        editor.decorate(block, Decoration::Block, &[]);
        editor.decorate_member(block, 0, Decoration::Offset, &[0]);
        editor.variable(class, block, None)
    };
    let (to, pushed) =
        (block(StorageClass::StorageBuffer, array), block(StorageClass::PushConstant, uint));
    editor.decorate(to, Decoration::DescriptorSet, &[0]);
    editor.decorate(to, Decoration::Binding, &[0]);

    let mut input = |name: BuiltIn| {
        let variable = editor.variable(StorageClass::Input, uvec3, None);
        editor.decorate(variable, Decoration::BuiltIn, &[name as u32]);
        let value = editor.emit(Op::Load, uvec3, &[variable]);
        [0, 1].map(|axis| editor.emit_uint(Op::CompositeExtract, &[value, axis]))
    };
    let [[stripe, row], [_, rows], [lane, _]] =
        [BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups, BuiltIn::LocalInvocationId].map(&mut input);
    let pointer = editor.pointer_type(StorageClass::PushConstant, uint);
    let word = editor.emit(Op::AccessChain, pointer, &[pushed, zero]);
    let word = editor.emit_uint(Op::Load, &[word]);
    let value = editor.emit(Op::CompositeConstruct, uvec4, &[word; 4]);

    let tile_length = editor.uint(GROUP * STORES);
    let mut multiply_add = |a, b, c| {
        let product = editor.emit_uint(Op::IMul, &[a, b]);
        editor.emit_uint(Op::IAdd, &[product, c])
    };
    let tile = multiply_add(stripe, rows, row);
    let first = multiply_add(tile, tile_length, lane);
    let pointer = editor.pointer_type(StorageClass::StorageBuffer, uvec4);
    for store in 0..STORES {
        let offset = editor.uint(store * GROUP);
        let index = editor.emit_uint(Op::IAdd, &[first, offset]);
        let element = editor.emit(Op::AccessChain, pointer, &[to, zero, index]);
        editor.statement(Op::Store, &[element, value]);
    }
}
