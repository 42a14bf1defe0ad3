//! A logger is the user's code, and may do what such code does.

use std::cell::Cell;
use std::rc::Rc;

use log::Level;
use vkarena::Context;

use crate::support::shim::census;
use crate::{HOOK, Turn, assert_fails, compute, traced};

/// Allocates, runs short of memory, defragments and builds a pipeline, each of which is logged.
fn work(gpu: &Context) {
    compute(gpu, 1);
    let frame = gpu.frame();
    frame.nested().alloc::<u8>(6 << 20).unwrap();
    let scalar = frame.upload(&[7u32]).unwrap();
    drop(gpu.alloc::<u8>(6 << 20).unwrap());
    assert_fails!(gpu.alloc::<u8>(9 << 20), OutOfMemory);
    assert_eq!(scalar.item().unwrap(), 7);
}

#[test]
fn a_logger_that_panics_leaks_nothing_and_fails_no_call() {
    let turn = Turn::take();
    let gpu = traced(|builder| builder.memory_limit(8 << 20));
    HOOK.set(Some(Box::new(|| panic!("the logger panics"))));
    work(&gpu);
    gpu.trim().unwrap();
    HOOK.take();
    assert_eq!((gpu.memory().reserved, census().bytes), (0, 0));
    assert!(turn.logged("vkarena", Level::Debug).iter().any(|it| it.contains("defragmentation")));
}

#[test]
fn a_logger_may_ask_the_context_about_its_memory() {
    let _turn = Turn::take();
    let (gpu, most) = (traced(|builder| builder.memory_limit(8 << 20)), Rc::new(Cell::new(0)));
    let (clone, seen) = (gpu.clone(), most.clone());
    HOOK.set(Some(Box::new(move || {
        _ = (clone.holders(), clone.activity());
        seen.set(seen.get().max(clone.memory().reserved));
    })));
    work(&gpu);
    HOOK.take();
    assert!(most.get() >= 6 << 20);
}
