//! Folds a 1-D grid that is too wide for the device into a 2-D or 3-D one.
#![forbid(unsafe_code)]

/// Spreads `groups` groups of `size` invocations over three axes. The result may have a few extra
/// groups. Returns `None` if no grid fits the limits, or if `vka_index()` would overflow 32 bits.
pub fn fold(groups: u64, size: u64, limits: [u32; 3]) -> Option<[u32; 3]> {
    if groups.checked_mul(size)? > 1 << 32 {
        return None;
    }
    let [widest, tallest, deepest] = limits.map(u64::from);
    let depth = groups.div_ceil(widest * tallest);
    let plane = groups.div_ceil(depth);
    let least = plane.div_ceil(widest);
    // Trying a few heights avoids extra groups for a power of two, and for most round numbers.
    let heights = (least..=tallest).take(64).chain([least.next_power_of_two().min(tallest)]);
    let height = heights.min_by_key(|height| plane.next_multiple_of(*height))?;
    let folded = [plane.div_ceil(height), height, depth];
    let invocations = folded.iter().try_fold(size, |all, &side| all.checked_mul(side))?;
    (depth <= deepest && invocations <= 1 << 32).then(|| folded.map(|side| side as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fold_covers_the_grid_within_the_limits_with_little_excess() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let limits = [0; 3].map(|_| random.u32(1..40));
            let room: u64 = limits.iter().map(|&side| u64::from(side)).product();
            let groups = random.u64(1..=room);
            let [x, y, z] = fold(groups, 64, limits).unwrap();
            assert!(x <= limits[0] && y <= limits[1] && z <= limits[2]);
            assert!((groups..groups + u64::from(y * z + z)).contains(&u64::from(x * y * z)));
            assert_eq!(fold(room + 1, 64, limits), None);
        }
    }

    #[test]
    fn a_fold_reaches_the_last_32_bit_index_and_no_further() {
        assert_eq!(fold(1 << 24, 256, [65535; 3]), Some([32768, 512, 1]));
        assert_eq!(fold((1 << 24) + 1, 256, [65535; 3]), None);
        assert_eq!(fold(u64::MAX, 256, [65535; 3]), None);
    }
}
