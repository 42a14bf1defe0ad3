use solver::Real;
use vkarena::{Context, Result};

fn check<T: Real>(gpu: &Context, tolerance: f64) -> Result<()> {
    let x = solver::solve(gpu, &[2.0, 4.0, 6.0, 13.0].map(T::from_f64), tolerance)?;
    for (x, known) in x.into_iter().zip([1.0, 2.0, 3.0, 4.0]) {
        assert!((x.to_f64() - known).abs() < tolerance, "{x} is not {known}");
    }
    println!("solved in {}", std::any::type_name::<T>());
    Ok(())
}

fn main() -> Result<()> {
    let gpu = Context::new()?;
    if gpu.device().features.f64 {
        check::<f64>(&gpu, 1e-13)?;
    }
    check::<f32>(&gpu, 1e-5)
}
