//! Builds a small kernel without a GLSL compiler.

use spirv::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, FunctionControl, MAGIC_NUMBER,
    MemoryModel, Op,
};

use crate::{Editor, Module, SPIRV_1_3, encode, encode_string};

/// A compute shader with a 1-D workgroup, whose `main` is the code that `body` emits.
pub fn assemble(group_size: u32, body: impl FnOnce(&mut Editor<'_>)) -> Vec<u32> {
    let [main, void, signature, label, id_bound] = [1, 2, 3, 4, 5];
    let entry = [vec![ExecutionModel::GLCompute as u32, main], encode_string("main")].concat();
    let empty: [(Op, &[u32]); 10] = [
        (Op::Capability, &[Capability::Shader as u32]),
        (Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
        (Op::EntryPoint, &entry),
        (Op::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, group_size, 1, 1]),
        (Op::TypeVoid, &[void]),
        (Op::TypeFunction, &[signature, void]),
        (Op::Function, &[void, main, FunctionControl::NONE.bits(), signature]),
        (Op::Label, &[label]),
        (Op::Return, &[]),
        (Op::FunctionEnd, &[]),
    ];
    let (generator, reserved) = (0, 0);
    let mut words = vec![MAGIC_NUMBER, SPIRV_1_3, generator, id_bound, reserved];
    empty.iter().for_each(|(op, operands)| encode(&mut words, *op, operands));
    let module = Module::parse(&words).expect("the empty shader is well formed");
    let mut editor = Editor::new(&module);
    body(&mut editor);
    editor.statement(Op::Return, &[]);
    editor.replace_with_code(empty.len() - 2);
    editor.finish()
}
