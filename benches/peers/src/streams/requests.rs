//! Small requests: beside long work on another stream, and many at once as tasks.

use super::{REQUESTS, SMALL};
use crate::job::{Job, Sampler};
use crate::ours::bandwidth::{axpy_once, tiled};
use crate::problem::SCALE;
use crate::row::Row;
use anyhow::{Result, ensure};
use std::time::{Duration, Instant};
use vkarena::{Context, DeviceKind, Download};

/// Uploads `value`s, runs a kernel on them, and starts their download.
fn request(gpu: &Context, value: f32) -> Result<Download<f32>> {
    let frame = gpu.frame();
    let (x, mut y) = (frame.upload(&[value; SMALL])?, frame.upload(&[1.0; SMALL])?);
    axpy_once(&frame, &x, &mut y)?;
    Ok(y.download()?)
}

fn check_request(found: &[f32], value: f32) -> Result<()> {
    ensure!(found == [1.0 + SCALE * value; SMALL], "request {value} got another's result");
    Ok(())
}

pub fn urgent(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (gpu, urgent, kernels) = (gpu.clone(), gpu.stream()?, row.repeat);
    let (x, mut y) = (tiled(&gpu, row.len)?, gpu.zeros(row.len)?);
    Ok(Sampler::new(move |_| {
        // Back-pressure holds up the thread that issues the long work, so it is another.
        std::thread::scope(|scope| {
            let long = scope.spawn(|| {
                (0..kernels).try_for_each(|_| axpy_once(&gpu.frame(), &x, &mut y))?;
                anyhow::Ok(gpu.wait()?)
            });
            let mut slowest = Duration::ZERO;
            for value in (0..REQUESTS).map(|value| value as f32) {
                std::thread::sleep(Duration::from_millis(10));
                let start = Instant::now();
                let found = request(&urgent, value)?.wait()?;
                slowest = slowest.max(start.elapsed());
                check_request(&found, value)?;
            }
            let was_beside = !long.is_finished() || slowest > Duration::from_millis(20);
            ensure!(
                was_beside || gpu.device().kind == DeviceKind::Software,
                "the long work ended too soon"
            );
            long.join().expect("the long work panicked")?;
            Ok(slowest.as_secs_f64())
        })
    }))
}

pub fn tasks(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (executor, expected) = (tokio::runtime::Builder::new_current_thread().build()?, row.repeat);
    Ok(Job::new(gpu, row, Vec::new(), move |gpu, results, count| {
        let task = |value| {
            let gpu = gpu.clone();
            executor.spawn(async move {
                gpu.ready().await?;
                anyhow::Ok(request(&gpu, value as f32)?.await?)
            })
        };
        let tasks: Vec<_> = (0..count).map(task).collect();
        results.clear();
        executor.block_on(async {
            for task in tasks {
                results.push(task.await??);
            }
            Ok(())
        })
    })
    .check(move |_, results| {
        ensure!(results.len() == expected, "{} tasks ended, not {expected}", results.len());
        results.iter().zip(0u16..).try_for_each(|(found, value)| check_request(found, value.into()))
    }))
}
