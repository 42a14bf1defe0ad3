//! Valid code that no GLSL compiler makes. `tests/safety/unrolling.rs` runs the usual kinds.

use spirv::{AddressingModel, Capability, ExecutionModel, MAGIC_NUMBER, MemoryModel, StorageClass};

use super::*;
use crate::{encode, encode_string};

const GLSL: u32 = 1;
const VOID: u32 = 2;
const SIGNATURE: u32 = 3;
const MAIN: u32 = 4;
const BOOL: u32 = 5;
const UINT: u32 = 6;
const INT: u32 = 7;
const UVEC2: u32 = 8;
const ARRAY: u32 = 9;
const TO_ARRAY: u32 = 10;
const TO_UINT: u32 = 11;
const FALSE: u32 = 12;
/// A boolean that is not known before the kernel runs.
const UNKNOWN: u32 = 13;
const ONE: u32 = 14;
const TWO: u32 = 15;
const LEAST_INT: u32 = 16;
const LARGE_UINT: u32 = 17;
/// A local `uvec2[2]`.
const LOCAL: u32 = 18;

type Line<'a> = (Op, &'a [u32]);

/// Unrolls a kernel that runs `code` after enough loops. The ids from 20 to 99 are free for it.
fn unroll(code: &[Line<'_>]) -> Option<Vec<u32>> {
    let function = StorageClass::Function as u32;
    let entry = [vec![ExecutionModel::GLCompute as u32, MAIN], encode_string("main")].concat();
    let import = [vec![GLSL], encode_string("GLSL.std.450")].concat();
    let start: &[Line<'_>] = &[
        (Op::Capability, &[Capability::Shader as u32]),
        (Op::ExtInstImport, &import),
        (Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
        (Op::EntryPoint, &entry),
        (Op::TypeVoid, &[VOID]),
        (Op::TypeFunction, &[SIGNATURE, VOID]),
        (Op::TypeBool, &[BOOL]),
        (Op::TypeInt, &[UINT, 32, 0]),
        (Op::TypeInt, &[INT, 32, 1]),
        (Op::ConstantFalse, &[BOOL, FALSE]),
        (Op::Constant, &[UINT, ONE, 1]),
        (Op::Constant, &[UINT, TWO, 2]),
        (Op::Constant, &[INT, LEAST_INT, 0x8000_0000]),
        (Op::Constant, &[UINT, LARGE_UINT, 0xffff_fff0]),
        (Op::TypeVector, &[UVEC2, UINT, 2]),
        (Op::TypeArray, &[ARRAY, UVEC2, TWO]),
        (Op::TypePointer, &[TO_ARRAY, function, ARRAY]),
        (Op::TypePointer, &[TO_UINT, function, UINT]),
        (Op::Function, &[VOID, MAIN, 0, SIGNATURE]),
        (Op::Label, &[19]),
        (Op::Variable, &[TO_ARRAY, LOCAL, function]),
        (Op::Undef, &[BOOL, UNKNOWN]),
    ];
    let mut words = vec![MAGIC_NUMBER, 0x0001_0300, 0, 200, 0];
    let mut add = |lines: &[Line<'_>]| lines.iter().for_each(|it| encode(&mut words, it.0, it.1));
    add(start);
    for header in (100..).step_by(3).take(LEAST_LOOPS) {
        let (again, merge) = (header + 1, header + 2);
        add(&[
            (Op::Branch, &[header]),
            (Op::Label, &[header]),
            (Op::LoopMerge, &[merge, again, LoopControl::UNROLL.bits()]),
            (Op::BranchConditional, &[FALSE, again, merge]),
            (Op::Label, &[again]),
            (Op::Branch, &[header]),
            (Op::Label, &[merge]),
        ]);
    }
    add(code);
    add(&[(Op::Return, &[]), (Op::FunctionEnd, &[])]);
    let module = Module::parse(&words).unwrap();
    Constants::evaluate(&module, &[]).unwrap().unroll_loops(&module)
}

#[test]
fn an_index_past_a_local_vector_is_left_to_the_driver() {
    let load = |lane| {
        unroll(&[(Op::AccessChain, &[TO_UINT, 20, LOCAL, ONE, lane]), (Op::Load, &[UINT, 21, 20])])
    };
    assert!(load(ONE).is_some() && load(TWO).is_none());
}

#[test]
fn arms_that_join_before_their_merge_block_are_left_to_the_driver() {
    let (yes, no, shared, merge) = (20, 21, 22, 23);
    let with_second_arm_to = |target| {
        unroll(&[
            (Op::SelectionMerge, &[merge, 0]),
            (Op::BranchConditional, &[UNKNOWN, yes, no]),
            (Op::Label, &[yes]),
            (Op::Branch, &[shared]),
            (Op::Label, &[no]),
            (Op::Branch, &[target]),
            (Op::Label, &[shared]),
            (Op::Branch, &[merge]),
            (Op::Label, &[merge]),
        ])
    };
    assert!(with_second_arm_to(merge).is_some() && with_second_arm_to(shared).is_none());
}

#[test]
fn an_unsigned_minimum_ignores_the_sign_of_an_operands_type() {
    let minimum = [UINT, 20, GLSL, GLOp::UMin as u32, LEAST_INT, LARGE_UINT];
    let words = unroll(&[
        (Op::ExtInst, &minimum),
        (Op::Undef, &[UINT, 21]),
        (Op::IAdd, &[UINT, 22, 20, 21]),
    ]);
    let words = words.unwrap();
    let module = Module::parse(&words).unwrap();
    assert_eq!(module.constant(module.all(Op::IAdd).next().unwrap().word(3)), Some(0x8000_0000));
}

#[test]
fn code_that_would_come_out_too_long_is_left_to_the_driver() {
    // The width is what counts here, and not that the operands suit the type.
    let wide = [vec![ARRAY, 20], vec![UNKNOWN; 60_000]].concat();
    let (header, merge, count, next, is_more) = (21, 22, 23, 24, 25);
    let last_merge = 99 + 3 * LEAST_LOOPS as u32;
    let until = |end| {
        unroll(&[
            (Op::Branch, &[header]),
            (Op::Label, &[header]),
            (Op::Phi, &[UINT, count, ONE, last_merge, next, header]),
            (Op::CompositeConstruct, &wide),
            (Op::IAdd, &[UINT, next, count, ONE]),
            (Op::ULessThan, &[BOOL, is_more, next, end]),
            (Op::LoopMerge, &[merge, header, LoopControl::UNROLL.bits()]),
            (Op::BranchConditional, &[is_more, header, merge]),
            (Op::Label, &[merge]),
        ])
    };
    assert!(until(TWO).is_some() && until(LARGE_UINT).is_none());
}
