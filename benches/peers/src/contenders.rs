//! Who takes part: vkarena, and each peer that can open the same device.

use crate::cuda::{self, Python};
use crate::job::Sampler;
use crate::raw::{self, Binding, Raw};
use crate::{arrays, ours, row::Row};
use anyhow::Result;
use vkarena::{Context, DeviceKind};

type SetUp = Box<dyn Fn(&Row) -> Result<Option<Sampler>>>;

pub struct Contender {
    pub name: &'static str,
    pub version: String,
    /// `None` for a row that it has no way to do.
    pub set_up: SetUp,
    /// The process that takes its samples, if that is not this one.
    pub process: Option<u32>,
}

/// Opens those whose name `wanted` accepts, and says why any of them is left out.
pub fn open(gpu: &Context, wanted: impl Fn(&str) -> bool) -> Vec<Contender> {
    let device = gpu.device().name.clone();
    let mut all = Vec::new();
    let mut add = |name, version: &str, set_up: SetUp| {
        all.push(Contender { name, version: version.to_owned(), set_up, process: None });
    };
    let left_out = |name: &str, error: anyhow::Error| eprintln!("{name} is left out: {error:#}");

    let has_cuda = gpu.device().kind != DeviceKind::Software;
    let python = (has_cuda && cuda::NAMES.into_iter().any(&wanted)).then(Python::start);

    if wanted(ours::NAME) {
        for (name, sampler) in [
            (ours::NAME, ours::sampler as fn(&Context, &Row) -> _),
            (ours::SPECIALIZED, ours::specialized),
            (ours::WITH_FEW, ours::with_few),
            (arrays::BY_HAND, arrays::sampler_by_hand),
        ] {
            let gpu = gpu.clone();
            add(name, "", Box::new(move |row| sampler(&gpu, row)));
        }
    }
    match wanted("ash").then(|| Raw::open(&device)) {
        Some(Ok(raw)) => {
            for (name, binding) in [
                ("ash", Binding::Descriptors),
                ("ash sets", Binding::Sets),
                ("ash addresses", Binding::Addresses),
            ] {
                let raw = raw.clone();
                add(name, "0.38", Box::new(move |row| raw::sampler(&raw, row, binding)));
            }
        }
        Some(Err(error)) => left_out("ash", error),
        None => {}
    }
    #[cfg(feature = "wgpu")]
    match wanted("wgpu").then(|| crate::webgpu::Wgpu::open(&device)) {
        Some(Ok(wgpu)) => {
            for (name, wgpu) in [("wgpu", wgpu.clone()), ("wgpu spinning", wgpu.spinning())] {
                add(name, "31", Box::new(move |row| crate::webgpu::sampler(&wgpu, row)));
            }
        }
        Some(Err(error)) => left_out("wgpu", error),
        None => {}
    }
    match python {
        Some(Ok(python)) => {
            for name in cuda::NAMES.into_iter().filter(|name| wanted(name)) {
                let python = python.clone();
                match python.open(name, &device) {
                    Ok(version) => all.push(Contender {
                        name,
                        version,
                        process: Some(python.id()),
                        set_up: Box::new(move |row| python.sampler(name, row)),
                    }),
                    Err(error) => left_out(name, error),
                }
            }
        }
        Some(Err(error)) => left_out("CUDA", error),
        None => {}
    }
    all
}
