//! Boxes of texels, and how a range of packed texels splits into boxes.
#![forbid(unsafe_code)]

use std::ops::Range;

/// A box in one mip level. The third axis is depth for a 3D image, and layers for any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cuboid {
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

impl Cuboid {
    pub fn texels(&self) -> u64 {
        self.size.iter().map(|&side| u64::from(side)).product()
    }

    /// Splits a range of its texels, numbered with x varying fastest, into at most five boxes. Each
    /// comes with the number of its first texel.
    pub fn cut(self, run: Range<u64>) -> impl Iterator<Item = (u64, Self)> {
        let [width, height, _] = self.size.map(u64::from);
        let mut at = run.start;
        std::iter::from_fn(move || {
            let left = run.end.checked_sub(at).filter(|&left| left > 0)?;
            let place = [at % width, at / width % height, at / (width * height)];
            let size = if place[0] > 0 || left < width {
                [left.min(width - place[0]), 1, 1]
            } else if place[1] > 0 || left < width * height {
                [width, (left / width).min(height - place[1]), 1]
            } else {
                [width, height, left / (width * height)]
            };
            let origin = std::array::from_fn(|i| self.origin[i] + place[i] as u32);
            let piece = Self { origin, size: size.map(|side| side as u32) };
            let first = at;
            at += piece.texels();
            Some((first, piece))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(cuboid: Cuboid) -> Vec<[u32; 3]> {
        let axis = |i: usize| cuboid.origin[i]..cuboid.origin[i] + cuboid.size[i];
        axis(2).flat_map(|z| axis(1).flat_map(move |y| axis(0).map(move |x| [x, y, z]))).collect()
    }

    #[test]
    fn the_pieces_of_a_run_are_its_texels_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let origin = [0; 3].map(|_| random.u32(0..4));
            let whole = Cuboid { origin, size: [0; 3].map(|_| random.u32(1..6)) };
            let start = random.u64(0..=whole.texels());
            let end = random.u64(start..=whole.texels());
            let mut seen = Vec::new();
            for (first, piece) in whole.cut(start..end) {
                assert_eq!(first, start + seen.len() as u64);
                seen.extend(places(piece));
            }
            assert_eq!(seen, places(whole)[start as usize..end as usize]);
            assert!(whole.cut(start..end).count() <= 5);
        }
    }
}
