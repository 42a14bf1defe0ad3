//! A kernel that the library unrolls itself, against its twin on the CPU.

use test_kernels::tests::{ManyLoops, many_loops};
use vkarena::__private::Bind;
use vkarena::Context;
use vkarena_spirv::spirv::Op;
use vkarena_spirv::{Constants, Module};

use crate::support::gpu;

fn expected(turns: u32, pattern: u32, mut hash: u32) -> u32 {
    let (mut slots, mut bits) = ([1u32, 2, 3, 4], (0..32).map(|i| pattern >> i & 1 == 1).cycle());
    let mut mix_in = |hash: &mut u32, k: u32| {
        *hash = hash.wrapping_mul(31).wrapping_add(slots[k as usize % 4]);
        if *hash >> 31 == 0 {
            let slot = &mut slots[k as usize % 2 * 2 + 1];
            *slot = slot.wrapping_add(*hash);
        } else {
            (slots[2], slots[3]) = (slots[1].wrapping_add(k), slots[0].wrapping_add(k));
        }
    };
    for _ in 0..8 {
        let (mut a, mut b) = (1, 2);
        for i in 0..turns {
            if bits.next().unwrap() {
                continue;
            }
            for j in 0..=i {
                mix_in(&mut hash, a + j);
                if bits.next().unwrap() {
                    break;
                }
                (a, b) = (b, a);
            }
            if hash & 256 != 0 {
                for j in 0..turns - i {
                    if hash & 512 != 0 {
                        mix_in(&mut hash, j);
                    }
                }
            } else if i > 0 {
                mix_in(&mut hash, b);
            }
        }
    }
    hash
}

fn run(gpu: &Context, [turns, pattern, ending]: [u32; 3], hash: u32) -> u32 {
    let mut y = gpu.upload(&[hash, 2]).unwrap();
    let constants = many_loops::Constants { turns, pattern, ending };
    gpu.frame().run(1, ManyLoops { y: &mut y }.specialize(constants)).unwrap();
    y.to_vec().unwrap()[0]
}

fn is_unrolled(gpu: &Context, constants: [u32; 3]) -> bool {
    let mut y = gpu.upload(&[0]).unwrap();
    let (kernel, given) = (ManyLoops { y: &mut y }, (0..).zip(constants.map(u64::from)));
    let module = Module::parse(&kernel.shader().spirv).unwrap();
    let values = Constants::evaluate(&module, &given.collect::<Vec<_>>()).unwrap();
    let Some(words) = values.unroll_loops(&module) else { return false };
    assert_eq!(Module::parse(&words).unwrap().all(Op::LoopMerge).count(), 0);
    true
}

#[test]
fn an_unrolled_kernel_computes_what_its_loops_do() {
    let (gpu, mut rng) = (gpu(), fastrand::Rng::with_seed(1));
    for turns in [0, 1, 2, 3, 3] {
        let constants @ [_, pattern, _] = [turns, rng.u32(..) & rng.u32(..), 0];
        assert!(is_unrolled(&gpu, constants), "{constants:?}");
        for hash in [rng.u32(..), rng.u32(..), rng.u32(..)] {
            assert_eq!(run(&gpu, constants, hash), expected(turns, pattern, hash), "{constants:?}");
        }
    }
}

#[test]
fn a_kernel_that_cannot_be_unrolled_goes_to_the_driver_as_it_is() {
    let gpu = gpu();
    for ending in [1, 2, 3] {
        assert!(!is_unrolled(&gpu, [3, 0x55, ending]));
        assert_eq!(run(&gpu, [3, 0x55, ending], 9), expected(3, 0x55, 9).wrapping_add(4));
    }
    assert!(!is_unrolled(&gpu, [3, 0x55, 1 << 20]));
}
