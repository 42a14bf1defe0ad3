//! Small kernels that are compiled from strings.

use vkarena::runtime::{Argument, Program};
use vkarena::{Context, Result};

/// A kernel named "Probe" with these extensions, declarations and body, and the buffer `uint y[]`.
pub fn probe(extensions: &[&str], declarations: &str, body: &str) -> Program {
    let extensions: String =
        extensions.iter().map(|name| format!("#extension GL_{name} : require\n")).collect();
    let source = format!(
        "#version 450\n{extensions}layout(binding = 0) buffer Y {{ uint y[]; }};
         {declarations}
         void main() {{ {body} }}"
    );
    Program::from_glsl("Probe", &source).unwrap()
}

/// Runs one group on `y`, and returns what it leaves there.
pub fn run(gpu: &Context, program: &Program, y: &[u32]) -> Result<Vec<u32>> {
    let mut y = gpu.upload(y)?;
    gpu.frame().run(1, program.bind([Argument::buffer_mut("y", &mut y)])?)?;
    y.to_vec()
}
