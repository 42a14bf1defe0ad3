//! Recognizes a kernel that is made from `map.glsl`, `reduce.glsl` or `scan.glsl`. The macros of
//! `vkarena::ops` fill in its `vka_` fields, so no message or document shows them to the user.

use crate::interface::Interface;

pub(super) struct Operation {
    /// The trait in `vkarena::__private` that lets the right macro run it.
    pub marker: &'static str,
    pub macros: &'static str,
    pub inputs: usize,
}

impl Operation {
    pub fn of(interface: &Interface) -> Option<Self> {
        let has = |name: &str| interface.descriptors.iter().any(|it| it.name == name);
        if !has("vka_out") || !interface.push.iter().any(|it| it.name == "vka_len") {
            return None;
        }
        let (marker, macros) = match (has("vka_earlier"), has("vka_board")) {
            (true, _) => ("ReduceKernel", "`ops::reduce!`"),
            (_, true) => ("ScanKernel", "`ops::inclusive_scan!` or `ops::exclusive_scan!`"),
            _ => ("MapKernel", "`ops::map!`"),
        };
        let inputs = ["vka_x", "vka_y", "vka_z"].into_iter().filter(|name| has(name)).count();
        Some(Self { marker, macros, inputs })
    }

    /// Whether the macro fills this field in.
    pub fn fills(field: &str) -> bool {
        field.starts_with("vka_")
    }

    /// The name of a binding in messages: the one that the macros' documentation uses.
    pub fn public_name(field: &str) -> &str {
        match field.strip_prefix("vka_") {
            Some(name @ ("x" | "y" | "z" | "out")) => name,
            Some(_) => "scratch",
            None => field,
        }
    }
}
