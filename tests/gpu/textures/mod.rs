//! Textures: their data, how kernels see them, and their memory.

mod copies;
mod lifetime;
mod mismatches;
mod sampling;

/// Bytes that are a finite, normal number in every format, so that no copy has cause to alter them.
fn texels(len: u64, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u8(8..0x78) | random.u8(..) & 0x80).collect()
}
