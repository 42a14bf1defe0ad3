//! The variants of these shaders, for `build.rs`. Each variant is a file in `compiled/` that every
//! user downloads, so specialization constants make all other choices.

use vkarena_build::Builder;

/// A suffix for the kernel's name, and the macros that `number.glsl` reads.
type Variant = (&'static str, &'static [(&'static str, &'static str)]);

const NARROW: Variant = ("32", &[("BITS", "32"), ("FLOATS", "1")]);
const WIDE: Variant = ("64", &[("BITS", "64")]);
const DOUBLE: Variant = ("_f64", &[("BITS", "64"), ("FLOATS", "1")]);
const ALL: &[Variant] = &[NARROW, WIDE, DOUBLE];

const SHADERS: &[(&str, &[Variant])] = &[
    ("arg_reduce", &[NARROW, WIDE]),
    ("convert", ALL),
    ("elementwise", ALL),
    ("histogram", ALL),
    ("matvec", ALL),
    ("multiply_add", ALL),
    ("norm", &[NARROW, DOUBLE]),
    ("prefix_sum", ALL),
    ("random", &[NARROW, DOUBLE]),
    ("reduce", ALL),
];

pub fn builder() -> Builder {
    let mut builder = Builder::new("shaders");
    for (shader, variants) in SHADERS {
        for (suffix, defines) in *variants {
            let (file, name) = (format!("{shader}.comp"), format!("{shader}{suffix}"));
            builder = builder.variant(file, &name, defines.iter().copied());
        }
    }
    builder
}
