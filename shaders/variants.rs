//! The variants of these shaders, for `build.rs`. Specialization constants do the rest, since
//! every user compiles what is listed here.

use vkarena_build::Builder;

/// A suffix for the kernel's name, and the macros that `number.glsl` reads.
type Variant = (&'static str, &'static [(&'static str, &'static str)]);

const NARROW: Variant = ("32", &[("BITS", "32"), ("FLOATS", "1")]);
const WIDE: Variant = ("64", &[("BITS", "64")]);
const DOUBLE: Variant = ("_f64", &[("BITS", "64"), ("FLOATS", "1")]);
const ALL: &[Variant] = &[NARROW, WIDE, DOUBLE];

const SHADERS: &[(&str, &[Variant])] = &[
    ("convert", ALL),
    ("elementwise", ALL),
    ("fold", ALL),
    ("histogram", ALL),
    ("locate", &[NARROW, WIDE]),
    ("matvec", ALL),
    ("norm", &[NARROW, DOUBLE]),
    ("prefix_sum", ALL),
    ("random", &[NARROW, DOUBLE]),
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
