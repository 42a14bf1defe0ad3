//! One buffer, used again and again: refilled with shorter data, mapped, read twice, released.

use vkarena::{Context, Result, Slice};

mod kernels {
    vkarena::include_kernels!();
}

fn multiply(gpu: &Context, rows: &Slice<[f32; 4]>, products: &mut Slice<f32>) -> Result<()> {
    let (vector, n) = ([1.0, 2.0, 4.0, 8.0], rows.len() as u32);
    gpu.frame().run(n, kernels::DotRows { rows, products, vector, n })
}

fn main() -> Result<()> {
    let gpu = Context::new()?;
    let mut rows = gpu.upload(&[
        [1.0, 2.0, 4.0, 8.0],
        [16.0, 32.0, 64.0, 128.0],
        [3.0, 6.0, 9.0, 12.0],
        [5.0, 10.0, 15.0, 25.0],
    ])?;
    let mut products = gpu.alloc(rows.len())?;
    multiply(&gpu, &rows, &mut products)?;
    show("multiplied", &products.to_vec()?, &[85.0, 1360.0, 147.0, 285.0]);
    let before = gpu.memory();

    // Shorter data goes into a view. The rest of the buffer stays as it was.
    let mut front = rows.view_mut(..2)?;
    front.write(&[[1.0, 1.0, 1.0, 1.0], [0.0, 0.0, 0.0, 0.5]])?;
    multiply(&gpu, &front, &mut products)?;
    show("refilled", &products.view(..2)?.to_vec()?, &[15.0, 4.0]);

    // A map lasts as long as its closure, so there is nothing to unmap.
    rows.map_mut(|rows| rows[3] = [100.0, 0.0, 0.0, 0.0])?;
    multiply(&gpu, &rows, &mut products)?;
    let expected = [15.0, 4.0, 147.0, 100.0];
    products.map(|products| show("mapped", products, &expected))?;

    // A read leaves the buffer as it was, so it can be read again.
    show("read", &products.to_vec()?, &expected);
    let mut array = [0.0; 4];
    products.read(&mut array)?;
    show("read again", &array, &expected);
    assert_eq!(gpu.memory().used, before.used, "all of that happened in the same memory");

    // To release a buffer, drop it.
    drop((rows, products));
    assert_eq!(gpu.memory().used, 0);
    println!("released    {} bytes", before.used);
    gpu.shutdown()
}

fn show(what: &str, found: &[f32], expected: &[f32]) {
    println!("{what:<11} {found:?}");
    assert_eq!(found, expected);
}
