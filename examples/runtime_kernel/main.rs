//! Applies a GLSL expression in `x`, given on the command line, to numbers on the GPU.
//!
//!     cargo run --example runtime_kernel -- 'sin(x) * exp(-x)' 0 0.5 1
//!
//! With no arguments it applies an expression of its own, and checks the result against the CPU.

use std::error::Error;
use std::process::ExitCode;

use vkarena::Context;
use vkarena::runtime::{Argument, Program};

const USAGE: &str = "usage: runtime_kernel [EXPRESSION [X ...]]";

fn apply(expression: &str, xs: &[f32]) -> vkarena::Result<Vec<f32>> {
    // `#line` makes the compiler's messages count from the expression.
    let source = format!(
        "#version 450
        #include <vkarena.glsl>
        layout(local_size_x = 256) in;
        readonly buffer Inputs {{ float inputs[]; }};
        writeonly buffer Outputs {{ float outputs[]; }};
        void main() {{
            if (vka_index() >= inputs.length()) return;
            float x = inputs[vka_index()];
            #line 1
            outputs[vka_index()] = float({expression});
        }}"
    );
    let program = Program::from_glsl("expression", &source)?;

    let gpu = Context::new()?;
    let frame = gpu.frame();
    let (inputs, mut outputs) = (frame.upload(xs)?, frame.alloc::<f32>(xs.len())?);
    let arguments =
        [Argument::buffer("inputs", &inputs), Argument::buffer_mut("outputs", &mut outputs)];
    frame.run(xs.len(), program.bind(arguments)?)?;
    outputs.to_vec()
}

fn check() -> Result<(), Box<dyn Error>> {
    let expression = "x * x - 3.0 * x + sqrt(x)";
    let xs: Vec<_> = (0..100_000).map(|i| i as f32 / 10_000.0).collect();
    for (x, y) in xs.iter().zip(apply(expression, &xs)?) {
        let expected = x * x - 3.0 * x + x.sqrt();
        if y.is_nan() || (y - expected).abs() > 1e-4 {
            return Err(format!("at x = {x} the GPU gave {y}, and the CPU {expected}").into());
        }
    }
    println!("{expression} agrees with the CPU at {} values of x", xs.len());
    Ok(())
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let Some(expression) = words.next() else { return check() };
    if matches!(&*expression, "-h" | "--help") {
        println!("{USAGE}");
        return Ok(());
    }
    let number = |word: String| word.parse().map_err(|_| format!("{word:?} is no number; {USAGE}"));
    let mut xs = words.map(number).collect::<Result<Vec<f32>, _>>()?;
    if xs.is_empty() {
        xs.extend((0..=8).map(|i| i as f32 / 4.0));
    }
    let ys = apply(&expression, &xs)?;
    println!("{:>12}  {expression}", "x");
    for (x, y) in xs.iter().zip(ys) {
        println!("{x:>12}  {y}");
    }
    Ok(())
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("runtime_kernel: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
