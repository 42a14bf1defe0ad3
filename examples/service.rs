//! Answers concurrent requests for a median under tokio, on one thread and with no `spawn_blocking`.
//! A batch job runs meanwhile on a stream of its own, so that requests need not queue behind it.
//!
//! usage: service [REQUESTS]

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use vkarena::ops::{self, Random};
use vkarena::{Context, Download};

const CLIENTS: usize = 16;

struct Request {
    values: Vec<u32>,
    reply: oneshot::Sender<vkarena::Result<u32>>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let count = std::env::args().nth(1).map_or(Ok(1000), |text| text.parse());
    let count: usize =
        count.ok().filter(|&count| count > 0).context("REQUESTS must be a number above 0")?;
    let gpu = Context::new()?;
    // Building a pipeline takes the CPU a while, so a service does that before it opens.
    median(&gpu, vec![0; 1000]).await?;

    let (requests, inbox) = mpsc::channel(CLIENTS);
    let (server, batch) =
        (tokio::spawn(serve(gpu.clone(), inbox)), tokio::spawn(batch_job(gpu.stream()?)));
    let mut clients = JoinSet::new();
    for first in 0..CLIENTS {
        clients.spawn(client(requests.clone(), (first..count).step_by(CLIENTS)));
    }
    drop(requests);
    let mut times = clients.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
    server.await?;
    batch.await??;

    times.sort();
    println!("{} answers on {}, and the CPU agrees", times.len(), gpu.device().name);
    println!("half came within {:.1?}, and all within {:.1?}", times[count / 2], times[count - 1]);
    Ok(gpu.shutdown()?)
}

/// Gives each request a task. While one waits for the device, the thread serves the others.
async fn serve(gpu: Context, mut inbox: mpsc::Receiver<Request>) {
    let mut tasks = JoinSet::new();
    while let Some(Request { values, reply }) = inbox.recv().await {
        let gpu = gpu.clone();
        // A client that has gone away needs no answer.
        tasks.spawn(async move { _ = reply.send(median(&gpu, values).await) });
        while tasks.try_join_next().is_some() {}
    }
    tasks.join_all().await;
}

async fn median(gpu: &Context, values: Vec<u32>) -> vkarena::Result<u32> {
    // The frame ends before the wait, so the next request can have its memory at once.
    let issue = || -> vkarena::Result<Download<u32>> {
        let (frame, middle) = (gpu.frame(), values.len() / 2);
        let mut values = frame.upload(&values)?;
        ops::sort(&frame, &mut values)?;
        values.view(middle..=middle)?.download()
    };
    gpu.ready().await?;
    Ok(issue()?.await?[0])
}

/// Draws and sorts a few large arrays.
async fn batch_job(stream: Context) -> vkarena::Result<()> {
    let (mut random, mut values) = (Random::new(&stream, 1)?, stream.alloc::<u32>(1 << 20)?);
    for _ in 0..4 {
        random.bits(&stream.frame(), &mut values)?;
        ops::sort(&stream.frame(), &mut values)?;
        stream.finished().await?;
    }
    Ok(())
}

/// Sends a request for each seed in turn, checks each answer, and returns how long they took.
async fn client(
    requests: mpsc::Sender<Request>,
    seeds: impl Iterator<Item = usize>,
) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    for seed in seeds {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut values: Vec<_> = (0..random.usize(1..2000)).map(|_| random.u32(..)).collect();
        let ((reply, answer), start) = (oneshot::channel(), Instant::now());
        requests
            .send(Request { values: values.clone(), reply })
            .await
            .ok()
            .context("the service has stopped")?;
        let found = answer.await??;
        times.push(start.elapsed());
        values.sort_unstable();
        ensure!(found == values[values.len() / 2], "request {seed} got a wrong median");
    }
    Ok(times)
}
