mod kernels {
    vkarena::include_kernels!();
}

fn main() -> vkarena::Result<()> {
    let (gpu, b) = (vkarena::Context::new()?, [2.0, 4.0, 6.0, 13.0]);
    let (x, mut b) = (gpu.upload(&solver::solve(&gpu, &b, 1e-5)?)?, gpu.upload(&b)?);
    gpu.frame().run(4, kernels::Residual { x: &x, b: &mut b })?;
    assert!(b.to_vec()?.iter().all(|residual| residual.abs() < 1e-4));
    println!("the residual is small");
    Ok(())
}
