//! Tests of the process as a whole: its heap, its resident size, its share of the card, its
//! environment, and its end. They run one at a time, and print their figures.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

use test_kernels::tests as shaders;

mod card;
mod children;
mod heap;

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use vkarena::{Context, Result};

/// Each test holds this lock, so that no other test disturbs what it measures.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints to standard error directly, since the harness shows `eprintln!` only on failure.
fn report(figures: std::fmt::Arguments<'_>) {
    std::io::stderr().write_all(format!("    {figures}\n").as_bytes()).unwrap();
}

/// Checks that a context computes.
fn compute(gpu: &Context, step: u32) -> Result<()> {
    let mut x = gpu.upload(&[1u32; 100])?;
    gpu.frame().run(100, shaders::core::Count { x: &mut x, step })?;
    assert_eq!(x.to_vec()?, [3 + step; 100]);
    Ok(())
}
