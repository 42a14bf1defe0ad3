use super::*;

const INT: u32 = 1;
const FLOAT: u32 = 2;
const BOOL: u32 = 3;
/// Specialization constants 0 and 1, whose defaults are 8 and 2.
const A: u32 = 4;
const B: u32 = 5;

fn module(instructions: &[&[u32]]) -> Vec<u32> {
    let preamble: [&[u32]; 10] = [
        &[CAPABILITY, 1],
        &[EXTENSION, u32::from_le_bytes(*b"SPV_"), u32::from_le_bytes(*b"x\0\0\0")],
        &[EXECUTION_MODE, 99, LOCAL_SIZE, 64, 2, 1],
        &[DECORATE, A, SPEC_ID, 0],
        &[DECORATE, B, SPEC_ID, 1],
        &[TYPE_INT, INT, 32, 1],
        &[TYPE_FLOAT, FLOAT, 32],
        &[TYPE_BOOL, BOOL],
        &[SPEC_CONSTANT, INT, A, 8],
        &[SPEC_CONSTANT, INT, B, 2],
    ];
    let mut words = vec![0x0723_0203, 0x0001_0500, 0, 100, 0];
    for instruction in preamble.iter().chain(instructions) {
        words.push((instruction.len() as u32) << 16 | instruction[0]);
        words.extend(&instruction[1..]);
    }
    words
}

/// `shared float x[A op B];`
fn shared_array(opcode: u32) -> Vec<u32> {
    module(&[
        &[SPEC_CONSTANT_OP, INT, 10, opcode, A, B],
        &[TYPE_ARRAY, 11, FLOAT, 10],
        &[TYPE_POINTER, 12, WORKGROUP, 11],
        &[VARIABLE, 12, 13, WORKGROUP],
    ])
}

fn length(opcode: u32, a: i32, b: i32) -> Result<u64, String> {
    let given = [(0, u64::from(a as u32)), (1, u64::from(b as u32))];
    inspect(&shared_array(opcode), &given).map(|needs| needs.shared_bytes / 4)
}

#[test]
fn a_module_reports_what_it_declares_with_its_default_constants() {
    let expected = Needs {
        version: (1, 5),
        capabilities: vec![1],
        extensions: vec!["SPV_x".into()],
        group_size: [64, 2, 1],
        shared_bytes: 4 * 8 * 2,
        private_bytes: 0,
    };
    assert_eq!(inspect(&shared_array(132), &[]), Ok(expected));
}

#[test]
fn array_lengths_follow_the_arithmetic_of_spirv() {
    let cases = [
        (128, 7, -3, 4),
        (130, 7, -3, 10),
        (132, -7, -3, 21),
        (134, -2, 1 << 30, 3),
        (135, -7, -3, 2),
        (137, 7, 4, 3),
        (138, 7, -3, 1),
        (139, -7, 3, 2),
        (194, -1, 28, 15),
        (196, 3, 4, 48),
        (197, 5, 3, 7),
        (198, 5, 3, 6),
        (199, 5, 3, 1),
    ];
    for (opcode, a, b, expected) in cases {
        assert_eq!(length(opcode, a, b), Ok(expected), "opcode {opcode}");
    }
}

#[test]
fn a_length_that_is_zero_negative_or_undefined_is_an_error() {
    assert!(length(130, 2, 2).unwrap_err().contains("is 0"));
    assert!(length(195, -8, 1).unwrap_err().contains("is -4"));
    assert!(length(135, 1, 0).unwrap_err().contains("cannot be worked out"));
    assert!(length(196, 1, 32).unwrap_err().contains("cannot be worked out"));
    assert!(length(135, i32::MIN, -1).unwrap_err().contains("overflows"));
}

#[test]
fn a_specialized_group_size_overrides_the_mode_and_can_size_an_array() {
    let words = module(&[
        &[DECORATE, 13, BUILT_IN, WORKGROUP_SIZE],
        &[TYPE_VECTOR, 10, INT, 3],
        &[SPEC_CONSTANT_OP, BOOL, 11, 177, A, B],
        &[SPEC_CONSTANT_OP, INT, 12, 169, 11, A, B],
        &[SPEC_CONSTANT_COMPOSITE, 10, 13, A, B, 12],
        &[SPEC_CONSTANT_OP, INT, 14, 81, 13, 0],
        &[TYPE_ARRAY, 15, 10, 14],
        &[TYPE_STRUCT, 16, FLOAT, 15],
        &[TYPE_POINTER, 17, FUNCTION, 16],
        &[VARIABLE, 17, 18, FUNCTION],
    ]);
    let needs = inspect(&words, &[(0, 5)]).unwrap();
    assert_eq!((needs.group_size, needs.private_bytes), ([5, 2, 2], 16 + 5 * 16));
    assert!(inspect(&words, &[(1, 0)]).unwrap_err().contains("local_size_y is 0"));
}

#[test]
fn narrow_numbers_and_whole_loads_count_as_private_registers() {
    let bytes = |last: &[u32]| {
        let array: [&[u32]; 4] = [
            &[TYPE_INT, 10, 8, 0],
            &[TYPE_ARRAY, 11, 10, A],
            &[TYPE_POINTER, 12, FUNCTION, 11],
            last,
        ];
        inspect(&module(&array), &[]).unwrap().private_bytes
    };
    assert_eq!(bytes(&[VARIABLE, 12, 13, FUNCTION]), 4 * 8);
    assert_eq!(bytes(&[LOAD, 11, 13, 99]), 4 * 8);
}

#[test]
fn sizes_saturate() {
    let words = module(&[
        &[TYPE_ARRAY, 10, FLOAT, A],
        &[TYPE_ARRAY, 11, 10, A],
        &[TYPE_ARRAY, 12, 11, A],
        &[TYPE_POINTER, 13, PRIVATE, 12],
        &[VARIABLE, 13, 14, PRIVATE],
        &[VARIABLE, 13, 15, PRIVATE],
    ]);
    assert_eq!(inspect(&words, &[(0, 1 << 30)]).unwrap().private_bytes, u64::MAX);
}

#[test]
fn damaged_words_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut words = shared_array(random.u32(79..201));
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..words.len());
            words[at] = [random.u32(..), random.u32(..70), words[at] ^ 1][random.usize(..3)];
        }
        refused += usize::from(inspect(&words, &[(1, random.u64(..))]).is_err());
    }
    assert!((1..20_000).contains(&refused));
}
