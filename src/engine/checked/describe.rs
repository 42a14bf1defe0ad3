//! Puts a kernel's report into words.

use std::sync::Arc;

use vkarena_spirv::instrument::{Check, Part, Report, Target};

use crate::types::error::BadAccess;
use crate::types::shader::Shader;
use crate::types::stats::{Line, Site};
use crate::vulkan::Pipeline;

const AXES: [&str; 3] = ["x", "y", "z"];

/// What is needed to explain a report of one kernel, run from one line. It outlives the kernel.
pub struct Run {
    kernel: String,
    /// The names of the arguments, by binding.
    arguments: Vec<String>,
    checks: Arc<[Check]>,
    site: Site,
}

impl Run {
    pub fn new(pipeline: &Pipeline, shader: &Shader, kernel: &Shader, site: Site) -> Self {
        let arguments = shader.bindings.iter().map(|binding| binding.name.to_string()).collect();
        Self { kernel: kernel.name.to_string(), arguments, checks: pipeline.checks.clone(), site }
    }

    pub fn describe(&self, report: &Report) -> Option<BadAccess> {
        let Check { target, writes, signed } = self.checks.get(report.check)?;
        let index = if *signed { i64::from(report.index as i32) } else { report.index.into() };
        let (kernel, line, len) = (&self.kernel, Line(self.site), report.len);
        let names = match target {
            Target::Binding(binding, _) => binding
                .and_then(|it| self.arguments.get(it as usize))
                .cloned()
                .into_iter()
                .collect(),
            Target::Array(names) => names.clone(),
            Target::Groups(_) => Vec::new(),
        };
        let out_of_bounds = |unnamed: &str, place: String| {
            let name = if names.is_empty() {
                unnamed.into()
            } else {
                format!("`{}`", names.join("` or `"))
            };
            let (verb, [x, y, z]) = (if *writes { "wrote" } else { "read" }, report.invocation);
            format!(
                "kernel {kernel} {verb} {name} out of bounds: {place}. That was invocation \
                 ({x}, {y}, {z}) of the run at {line}"
            )
        };
        let message = match *target {
            Target::Binding(_, part) => out_of_bounds("an image", place(part, index, len)),
            Target::Array(_) => {
                out_of_bounds("a local array or vector", place(Part::Element, index, len))
            }
            Target::Groups(axis) => format!(
                "the indirect grid of kernel {kernel} has {} groups along {}, and only {len} can \
                 run, in the run at {line}. A 1-D grid is folded, up to 2^32 invocations, if the \
                 kernel indexes with `vka_index()`",
                index + 1,
                AXES.get(axis as usize)?
            ),
        };
        Some(BadAccess {
            kernel: kernel.clone(),
            target: names.join(" or "),
            writes: *writes,
            index,
            len: len.into(),
            invocation: report.invocation,
            site: self.site,
            message,
        })
    }
}

fn place(part: Part, index: i64, len: u32) -> String {
    match part {
        Part::Element => format!("the index is {index}, and the length is {len}"),
        Part::Inner => format!("the index is {index}, into an array or vector of {len} within it"),
        Part::Word => format!("the access ends in 32-bit word {index}, and the buffer has {len}"),
        Part::Descriptor => format!("the index is {index}, into an array of {len} descriptors"),
        Part::Axis(axis) => {
            let axis = AXES[axis as usize];
            format!("{axis} is {index}, and the size along {axis} is {len}")
        }
        Part::Layer => format!("the layer is {index}, and the number of layers is {len}"),
        Part::Level => format!("the level is {index}, and the number of levels is {len}"),
    }
}
