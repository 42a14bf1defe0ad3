//! Profiles stay right when Vulkan calls fail.

use crate::shaders::core::Count;
use crate::support::shim::failing;
use crate::{Turn, assert_fails, compute, traced};

#[test]
fn a_batch_that_fails_and_is_tried_again_is_counted_and_timed_once() {
    let _turn = Turn::take();
    for call in ["vkCreateQueryPool", "vkEndCommandBuffer", "vkQueueSubmit"] {
        let gpu = traced(|builder| builder);
        let (mut x, profile) = (gpu.zeros::<u32>(64).unwrap(), gpu.profile().unwrap());
        gpu.frame().run(64, Count { x: &mut x, step: 2 }).unwrap();
        assert_fails!(failing(call, || gpu.flush()), OutOfMemory);
        gpu.frame().run(64, Count { x: &mut x, step: 2 }).unwrap();
        let report = profile.finish().unwrap();
        assert_eq!((report.kernels()[0].count, report.activity().submits), (2, 1), "{call}");
        assert!(!report.to_string().contains("without a time"), "{report}");
        assert_eq!(x.to_vec().unwrap(), [8; 64]);
    }
}

#[test]
fn timestamps_that_cannot_be_read_are_reported_missing_and_fail_no_call() {
    let _turn = Turn::take();
    let gpu = traced(|builder| builder);
    let profile = gpu.profile().unwrap();
    failing("vkGetQueryPoolResults", || compute(&gpu, 3));
    compute(&gpu, 2);
    let report = profile.finish().unwrap();
    assert_eq!(report.kernels()[0].count, 5);
    assert!(report.to_string().contains("Kernel runs without a time: 3."), "{report}");
}
