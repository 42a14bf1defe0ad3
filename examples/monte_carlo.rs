//! Prices a European call option from random numbers, a map and a reduction, and checks the price
//! against the Black–Scholes formula. One batch is recorded; each replay draws new paths.

use std::f64::consts::TAU;
use std::time::Instant;

use vkarena::ops::{self, Random};
use vkarena::{Context, DeviceKind, Error, Result};

mod kernels {
    vkarena::include_kernels!();
}

const SPOT: f64 = 100.0;
const STRIKE: f64 = 105.0;
const RATE: f64 = 0.05;
const VOLATILITY: f64 = 0.2;
const YEARS: f64 = 1.0;

const BATCH: usize = 1 << 22;

fn main() -> Result<()> {
    let gpu = Context::new()?;
    let batches = if gpu.device().kind == DeviceKind::Software { 4 } else { 64 };
    let spread = VOLATILITY * YEARS.sqrt();
    let median = SPOT * (RATE * YEARS - spread * spread / 2.0).exp();
    let discount = (-RATE * YEARS).exp();

    let mut random = Random::new(&gpu, 2024)?;
    let mut totals = gpu.zeros::<f32>(2)?;
    let batch = gpu.record(|frame| {
        let (mut draws, mut payoffs) = (frame.alloc(BATCH)?, frame.alloc(BATCH)?);
        random.normal(frame, &mut draws)?;
        let [median, spread, strike, discount] =
            [median, spread, STRIKE, discount].map(|x| x as f32);
        ops::map!(
            frame,
            [&draws],
            &mut payoffs,
            kernels::Payoff { median, spread, strike, discount }
        )?;
        let moments = ops::reduce!(frame, [&payoffs], kernels::Moments {})?;
        ops::add_in_place(frame, &mut totals, &*moments.cast()?)
    })?;

    let start = Instant::now();
    batch.replay(batches)?;
    let totals = totals.to_vec()?;
    let elapsed = start.elapsed();

    let paths = (batches * BATCH) as f64;
    let price = f64::from(totals[0]) / paths;
    let standard_error = ((f64::from(totals[1]) / paths - price * price) / paths).sqrt();
    let d = (median / STRIKE).ln() / spread;
    let exact = SPOT * normal_cdf(d + spread) - discount * STRIKE * normal_cdf(d);
    let errors = (price - exact).abs() / standard_error;

    println!("{paths} paths in {elapsed:.1?} on {}", gpu.device().name);
    println!("simulated    {price:.5} ± {standard_error:.5}");
    println!("closed form  {exact:.5}, {errors:.1} standard errors away");
    if errors <= 3.0 { Ok(()) } else { Err(Error::other("the price misses the closed form")) }
}

/// The standard normal distribution function, from a series that converges quickly for small `x`.
fn normal_cdf(x: f64) -> f64 {
    let (mut term, mut sum) = (x, x);
    for n in 1..100 {
        term *= x * x / f64::from(2 * n + 1);
        sum += term;
    }
    0.5 + sum * (-x * x / 2.0).exp() / TAU.sqrt()
}
