//! Allocates, computes, closes the GPU, sleeps, and opens it again.
//!
//! usage: shutdown [CYCLES [SECONDS]]
//!
//! While it sleeps, the process holds nothing on the GPU. Where there is an `nvidia-smi`, it
//! confirms this with that tool.

use anyhow::{Context as _, Result, bail, ensure};
use std::{env, process, thread, time::Duration};
use vkarena::{Context, Error};

mod kernels {
    vkarena::include_kernels!();
}

const LEN: usize = 1 << 20;

fn main() -> Result<()> {
    let usage = "usage: shutdown [CYCLES [SECONDS]]";
    let cycles: u32 = env::args().nth(1).map_or(Ok(3), |it| it.parse()).context(usage)?;
    let seconds = env::args().nth(2).map_or(Ok(1.0), |it| it.parse()).context(usage)?;
    let pause = Duration::try_from_secs_f64(seconds).context(usage)?;

    forget_a_buffer()?;
    for cycle in 1..=cycles {
        // `nvidia-smi` is slow.
        let ask = || if cycle == 1 || cycle == cycles { listed_by_nvidia_smi() } else { None };
        let gpu = Context::new()?;
        compute(&gpu)?;
        let (name, peak, while_open) =
            (gpu.device().name.clone(), gpu.memory().peak_reserved, ask());
        gpu.shutdown()?;

        println!("cycle {cycle}: computed in {} MiB of {name}, and shut down", peak >> 20);
        if let Some((while_open, now)) = while_open.zip(ask()) {
            println!("  listed by nvidia-smi: {while_open} while open, {now} now");
            ensure!(!now, "the process is still on the GPU");
        }
        thread::sleep(pause);
    }
    Ok(())
}

fn compute(gpu: &Context) -> Result<()> {
    let (x, mut y) = (gpu.upload(&vec![3.0; LEN])?, gpu.upload(&vec![1.0; LEN])?);
    gpu.frame().run(LEN, kernels::Axpy { x: &x, y: &mut y, a: 2.0, n: LEN as u32 })?;
    ensure!(y.to_vec()? == vec![7.0; LEN], "2·3 + 1 is not 7");
    Ok(())
}

/// A live handle keeps the device open, and the error says which line made it.
fn forget_a_buffer() -> Result<()> {
    let gpu = Context::new()?;
    let forgotten = gpu.zeros::<f32>(LEN)?;
    match gpu.shutdown() {
        Err(error @ Error::StillInUse { .. }) => println!("with a buffer still alive: {error}\n"),
        other => bail!("the buffer went unnoticed: {other:?}"),
    }
    // The device closes when the last handle is dropped.
    drop(forgotten);
    Ok(())
}

fn listed_by_nvidia_smi() -> Option<bool> {
    let output = process::Command::new("nvidia-smi").args(["-q", "-d", "PIDS"]).output().ok()?;
    let us = format!(": {}", process::id());
    let is_us = |line: &str| line.contains("Process ID") && line.ends_with(&us);
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).lines().any(is_us))
}
