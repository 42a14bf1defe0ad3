//! Tests that run on a device. They share one program, since linking is the slow part.

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code, reason = "only its temporary folder is used")]
#[path = "../examples/program.rs"]
mod program;

use test_kernels::tests as shaders;

mod api;
mod buffers;
mod clamping;
mod fit;
mod frames;
mod generic;
mod graphs;
mod interop;
mod kernels;
mod large;
mod loops;
mod many;
mod memory;
mod model;
mod ops;
mod profile;
mod reads;
mod runtime;
mod sizes;
mod streams;
mod textures;
mod threads;
