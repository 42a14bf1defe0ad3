//! Does nothing but wait for `vkarena-preflight`, whose documentation says why.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
}
