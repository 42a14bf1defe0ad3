use spirv::{AddressingModel, Capability, ExecutionModel, MAGIC_NUMBER, MemoryModel, StorageClass};

use super::*;
use crate::{encode, encode_string};

const INT: u32 = 1;
const FLOAT: u32 = 2;
const BOOL: u32 = 3;
/// Specialization constants 0 and 1, whose defaults are 8 and 2.
const A: u32 = 4;
const B: u32 = 5;
const VOID: u32 = 96;
const SIGNATURE: u32 = 97;
const MAIN: u32 = 98;

const WORKGROUP: u32 = StorageClass::Workgroup as u32;
const PRIVATE: u32 = StorageClass::Private as u32;
const FUNCTION: u32 = StorageClass::Function as u32;

type Line<'a> = (Op, &'a [u32]);

/// A module with these instructions between a fixed preamble and an empty `main`.
fn module(instructions: &[Line<'_>]) -> Vec<u32> {
    let entry = [vec![ExecutionModel::GLCompute as u32, MAIN], encode_string("main")].concat();
    let preamble: [Line<'_>; 12] = [
        (Op::Capability, &[Capability::Shader as u32]),
        (Op::Extension, &encode_string("SPV_x")),
        (Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
        (Op::EntryPoint, &entry),
        (Op::ExecutionMode, &[MAIN, ExecutionMode::LocalSize as u32, 64, 2, 1]),
        (Op::Decorate, &[A, Decoration::SpecId as u32, 0]),
        (Op::Decorate, &[B, Decoration::SpecId as u32, 1]),
        (Op::TypeInt, &[INT, 32, 1]),
        (Op::TypeFloat, &[FLOAT, 32]),
        (Op::TypeBool, &[BOOL]),
        (Op::SpecConstant, &[INT, A, 8]),
        (Op::SpecConstant, &[INT, B, 2]),
    ];
    let main: [Line<'_>; 6] = [
        (Op::TypeVoid, &[VOID]),
        (Op::TypeFunction, &[SIGNATURE, VOID]),
        (Op::Function, &[VOID, MAIN, 0, SIGNATURE]),
        (Op::Label, &[99]),
        (Op::Return, &[]),
        (Op::FunctionEnd, &[]),
    ];
    let mut words = vec![MAGIC_NUMBER, 0x0001_0500, 0, 100, 0];
    for (op, operands) in preamble.iter().chain(instructions).chain(&main) {
        encode(&mut words, *op, operands);
    }
    words
}

fn inspect(words: &[u32], given: &[(u32, u64)]) -> std::result::Result<Needs, String> {
    let needs = Module::parse(words)
        .and_then(|module| Needs::of(&module, &Constants::evaluate(&module, given)?));
    needs.map_err(|error| error.0)
}

/// `shared float x[A op B];`
fn shared_array(opcode: u32) -> Vec<u32> {
    module(&[
        (Op::SpecConstantOp, &[INT, 10, opcode, A, B]),
        (Op::TypeArray, &[11, FLOAT, 10]),
        (Op::TypePointer, &[12, WORKGROUP, 11]),
        (Op::Variable, &[12, 13, WORKGROUP]),
    ])
}

fn length(op: Op, a: i32, b: i32) -> std::result::Result<u64, String> {
    let given = [(0, u64::from(a as u32)), (1, u64::from(b as u32))];
    inspect(&shared_array(op as u32), &given).map(|needs| needs.shared_bytes / 4)
}

#[test]
fn a_module_reports_what_it_declares_with_its_default_constants() {
    let expected = Needs {
        version: (1, 5),
        capabilities: vec![Capability::Shader as u32],
        extensions: vec!["SPV_x".into()],
        group_size: [64, 2, 1],
        shared_bytes: 4 * 8 * 2,
        ..Needs::default()
    };
    assert_eq!(inspect(&shared_array(Op::IMul as u32), &[]), Ok(expected));
}

#[test]
fn array_lengths_follow_the_arithmetic_of_spirv() {
    let cases = [
        (Op::IAdd, 7, -3, 4),
        (Op::ISub, 7, -3, 10),
        (Op::IMul, -7, -3, 21),
        (Op::UDiv, -2, 1 << 30, 3),
        (Op::SDiv, -7, -3, 2),
        (Op::UMod, 7, 4, 3),
        (Op::SRem, 7, -3, 1),
        (Op::SMod, -7, 3, 2),
        (Op::ShiftRightLogical, -1, 28, 15),
        (Op::ShiftLeftLogical, 3, 4, 48),
        (Op::BitwiseOr, 5, 3, 7),
        (Op::BitwiseXor, 5, 3, 6),
        (Op::BitwiseAnd, 5, 3, 1),
    ];
    for (op, a, b, expected) in cases {
        assert_eq!(length(op, a, b), Ok(expected), "{op:?}");
    }
}

#[test]
fn a_length_that_is_zero_negative_or_undefined_is_an_error() {
    assert!(length(Op::ISub, 2, 2).unwrap_err().contains("is 0"));
    assert!(length(Op::ShiftRightArithmetic, -8, 1).unwrap_err().contains("is -4"));
    assert!(length(Op::SDiv, 1, 0).unwrap_err().contains("cannot be worked out"));
    assert!(length(Op::ShiftLeftLogical, 1, 32).unwrap_err().contains("cannot be worked out"));
    assert!(length(Op::SDiv, i32::MIN, -1).unwrap_err().contains("overflows"));
}

#[test]
fn a_specialized_group_size_overrides_the_mode_and_can_size_an_array() {
    let words = module(&[
        (Op::Decorate, &[13, Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]),
        (Op::TypeVector, &[10, INT, 3]),
        (Op::SpecConstantOp, &[BOOL, 11, Op::SLessThan as u32, A, B]),
        (Op::SpecConstantOp, &[INT, 12, Op::Select as u32, 11, A, B]),
        (Op::SpecConstantComposite, &[10, 13, A, B, 12]),
        (Op::SpecConstantOp, &[INT, 14, Op::CompositeExtract as u32, 13, 0]),
        (Op::TypeArray, &[15, 10, 14]),
        (Op::TypeStruct, &[16, FLOAT, 15]),
        (Op::TypePointer, &[17, FUNCTION, 16]),
        (Op::Variable, &[17, 18, FUNCTION]),
    ]);
    let needs = inspect(&words, &[(0, 5)]).unwrap();
    assert_eq!((needs.group_size, needs.private_bytes), ([5, 2, 2], 16 + 5 * 16));
    assert!(inspect(&words, &[(1, 0)]).unwrap_err().contains("local_size_y is 0"));
}

#[test]
fn narrow_numbers_and_whole_loads_count_as_private_registers() {
    let bytes = |last: Line<'_>| {
        let array: [Line<'_>; 4] = [
            (Op::TypeInt, &[10, 8, 0]),
            (Op::TypeArray, &[11, 10, A]),
            (Op::TypePointer, &[12, FUNCTION, 11]),
            last,
        ];
        inspect(&module(&array), &[]).unwrap().private_bytes
    };
    assert_eq!(bytes((Op::Variable, &[12, 13, FUNCTION])), 4 * 8);
    assert_eq!(bytes((Op::Load, &[11, 13, 99])), 4 * 8);
}

#[test]
fn sizes_saturate() {
    let words = module(&[
        (Op::TypeArray, &[10, FLOAT, A]),
        (Op::TypeArray, &[11, 10, A]),
        (Op::TypeArray, &[12, 11, A]),
        (Op::TypePointer, &[13, PRIVATE, 12]),
        (Op::Variable, &[13, 14, PRIVATE]),
        (Op::Variable, &[13, 15, PRIVATE]),
    ]);
    assert_eq!(inspect(&words, &[(0, 1 << 30)]).unwrap().private_bytes, u64::MAX);
}

#[test]
fn execution_modes_need_their_features() {
    let mode = |mode: ExecutionMode, bits| [MAIN, mode as u32, bits];
    let words = module(&[
        (Op::ExecutionModeId, &[MAIN, ExecutionMode::LocalSizeId as u32, A, B, B]),
        (Op::ExecutionMode, &mode(ExecutionMode::DenormPreserve, 16)),
        (Op::ExecutionMode, &mode(ExecutionMode::DenormFlushToZero, 32)),
    ]);
    let needs = inspect(&words, &[]).unwrap();
    let expected = [
        "denormBehaviorIndependence 32_BIT_ONLY",
        "maintenance4",
        "shaderDenormFlushToZeroFloat32",
        "shaderDenormPreserveFloat16",
    ];
    assert_eq!(needs.features.iter().map(|it| &*it.name).collect::<Vec<_>>(), expected);
    assert_eq!(needs.group_size, [8, 2, 2]);
}

#[test]
fn damaged_words_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut words = shared_array(random.u32(Op::VectorShuffle as u32..=Op::Not as u32));
        for _ in 0..random.usize(1..4) {
            // The header is left alone, since a large bound on ids only makes the test slow.
            let at = random.usize(5..words.len());
            words[at] = [random.u32(..), random.u32(..70), words[at] ^ 1][random.usize(..3)];
        }
        refused += usize::from(inspect(&words, &[(1, random.u64(..))]).is_err());
    }
    assert!((1..20_000).contains(&refused));
}
