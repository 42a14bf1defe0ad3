//! The model test and some operations, on the library as most users build it. The rest of the suite
//! turns every feature on, which also changes how the device is opened and memory is allocated.

#[path = "../gpu/model"]
#[allow(dead_code, reason = "the main suite uses the rest")]
mod model {
    pub mod cpu;
    pub mod device;
    pub mod generate;
    mod objects;
    mod pressure;
    mod program;
}

#[path = "../support"]
mod support {
    #[allow(dead_code, reason = "the main suite uses the rest")]
    pub mod executor;

    pub type Gpu = vkarena::Context;

    pub fn gpu() -> Gpu {
        let gpu = vkarena::Context::builder().validation(true).build().unwrap();
        let has = gpu.device().features;
        assert!(!has.device_addresses && !has.fd_memory, "another package has turned `interop` on");
        gpu
    }
}

use support::gpu;
use test_kernels::tests as shaders;
use vkarena::{Result, ops};

#[test]
fn random_programs_agree_with_the_model() -> Result<()> {
    let gpu = gpu();
    for seed in 0..8 {
        let program = model::generate::program(seed, 200);
        model::device::run(
            &[&gpu, &gpu.stream()?],
            &program,
            model::cpu::expected(&program),
            None,
        )?;
    }
    gpu.shutdown()
}

#[test]
fn operations_agree_with_the_cpu_at_once_and_replayed() -> Result<()> {
    let (gpu, mut random) = (gpu(), fastrand::Rng::with_seed(1));
    let mut keys: Vec<_> = (0..10_000).map(|_| random.u32(..1000)).collect();
    let mut x = gpu.upload(&keys)?;
    assert_eq!(ops::sum(&gpu.frame(), &x)?.item()?, keys.iter().sum());
    gpu.record(|frame| ops::sort(frame, &mut x))?.replay(2)?;
    keys.sort();
    assert_eq!(x.to_vec()?, keys);
    drop(x);
    gpu.shutdown()
}
