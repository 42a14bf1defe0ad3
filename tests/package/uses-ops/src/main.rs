use vkarena::ops;

fn main() -> vkarena::Result<()> {
    let gpu = vkarena::Context::new()?;
    let (frame, mut x) = (gpu.frame(), gpu.upload(&[3.0f32, -1.0, 2.0])?);
    ops::sort(&frame, &mut x)?;
    assert_eq!(x.to_vec()?, [-1.0, 2.0, 3.0]);
    assert_eq!(ops::sum(&frame, &x)?.item()?, 4.0);
    println!("sorted and summed on {}", gpu.device().name);
    Ok(())
}
