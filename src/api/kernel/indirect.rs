//! The kernel that clamps an indirect grid to the device's limits. It is written in SPIR-V, so
//! that the crate builds without a GLSL compiler. In GLSL it would be:
//!
//! ```glsl
//! layout(binding = 0) buffer Asked { uvec3 asked; };
//! layout(binding = 1) buffer Allowed { uvec3 allowed; };
//! layout(push_constant) uniform Most { uvec3 most; };
//! void main() { allowed = min(asked, most); }
//! ```

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::types::shader::{Binding, BindingKind, Shader, ShaderId};

pub static CLAMP_GRID: LazyLock<Shader> = LazyLock::new(|| {
    let binding = |name, writes| Binding {
        name: Cow::Borrowed(name),
        count: 1,
        kind: BindingKind::Storage { writes, min_bytes: 12 },
    };
    Shader {
        name: Cow::Borrowed("clamp of an indirect grid"),
        spirv: assemble().into(),
        bindings: vec![binding("asked", false), binding("allowed", true)].into(),
        push_bytes: 12,
        constants: Cow::Borrowed(&[]),
        folds: false,
        id: ShaderId::new(),
    }
});

#[rustfmt::skip]
fn assemble() -> Vec<u32> {
    let [glsl, main, void, function, uint, uvec3, block, to_buffer, to_push, asked, allowed, most,
         label, asked_block, most_block, asked_groups, most_groups, least, least_block, bound] =
        std::array::from_fn(|index| index as u32 + 1);
    let text = |bytes: &[u8; 4]| u32::from_le_bytes(*bytes);
    let (storage_buffer, push_constant) = (12, 9);
    let instructions: &[(u32, &[u32])] = &[
        (17, &[1]),                                                    // Capability Shader
        (11, &[glsl, text(b"GLSL"), text(b".std"), text(b".450"), 0]), // ExtInstImport
        (14, &[0, 1]),                                                 // MemoryModel Logical GLSL450
        (15, &[5, main, text(b"main"), 0]),                            // EntryPoint GLCompute
        (16, &[main, 17, 1, 1, 1]),                                    // ExecutionMode LocalSize
        (71, &[block, 2]),                                             // Decorate Block
        (72, &[block, 0, 35, 0]),                                      // MemberDecorate Offset
        (71, &[asked, 34, 0]),                                         // Decorate DescriptorSet
        (71, &[asked, 33, 0]),                                         // Decorate Binding
        (71, &[asked, 24]),                                            // Decorate NonWritable
        (71, &[allowed, 34, 0]),                                       // Decorate DescriptorSet
        (71, &[allowed, 33, 1]),                                       // Decorate Binding
        (19, &[void]),                                                 // TypeVoid
        (33, &[function, void]),                                       // TypeFunction
        (21, &[uint, 32, 0]),                                          // TypeInt
        (23, &[uvec3, uint, 3]),                                       // TypeVector
        (30, &[block, uvec3]),                                         // TypeStruct
        (32, &[to_buffer, storage_buffer, block]),                     // TypePointer
        (32, &[to_push, push_constant, block]),                        // TypePointer
        (59, &[to_buffer, asked, storage_buffer]),                     // Variable
        (59, &[to_buffer, allowed, storage_buffer]),                   // Variable
        (59, &[to_push, most, push_constant]),                         // Variable
        (54, &[void, main, 0, function]),                              // Function
        (248, &[label]),                                               // Label
        (61, &[block, asked_block, asked]),                            // Load
        (61, &[block, most_block, most]),                              // Load
        (81, &[uvec3, asked_groups, asked_block, 0]),                  // CompositeExtract
        (81, &[uvec3, most_groups, most_block, 0]),                    // CompositeExtract
        (12, &[uvec3, least, glsl, 38, asked_groups, most_groups]),    // ExtInst UMin
        (80, &[block, least_block, least]),                            // CompositeConstruct
        (62, &[allowed, least_block]),                                 // ArenaMemory
        (253, &[]),                                                    // Return
        (56, &[]),                                                     // FunctionEnd
    ];
    // The magic number, SPIR-V 1.3, no generator, the bound on ids, and a reserved word.
    let mut words = vec![0x0723_0203, 0x0001_0300, 0, bound, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(*operands);
    }
    words
}
