//! Cuts a length into passes, and a pass into stages.

/// A prime radix costs each element about as many products as its value, so past this one
/// Bluestein's algorithm is used.
pub const LARGEST_RADIX: usize = 31;

/// The prime factors, largest first, unless one is past [`LARGEST_RADIX`].
fn primes(mut len: usize) -> Option<Vec<usize>> {
    let mut found = Vec::new();
    for prime in 2..=LARGEST_RADIX {
        while len.is_multiple_of(prime) {
            found.insert(0, prime);
            len /= prime;
        }
    }
    (len == 1).then_some(found)
}

/// The sizes of several passes: as few similar factors of `len` as there can be, each of which
/// `fits`.
pub fn passes(len: usize, fits: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
    let primes = primes(len)?;
    (2..=primes.len()).find_map(|count| {
        let mut sizes = vec![1; count];
        for prime in &primes {
            sizes[0] *= prime;
            sizes.sort_unstable();
        }
        sizes.iter().all(|&size| fits(size)).then_some(sizes)
    })
}

pub fn has_small_factors(len: usize) -> bool {
    primes(len).is_some()
}

/// The radix of each stage of `fft.comp`, then zeros. Eight are enough for any size below 3⁸·2.
pub fn radices(size: usize) -> [u8; 8] {
    let twos = size.trailing_zeros() as usize;
    let odd = primes(size >> twos).expect("a pass has only small factors");
    let even = std::iter::repeat_n(8, twos / 3).chain([1 << (twos % 3)]).filter(|&it| it > 1);
    let mut radices = [0; 8];
    for (stage, radix) in odd.into_iter().chain(even).enumerate() {
        radices[stage] = radix as u8;
    }
    radices
}

/// The length of the cyclic convolution by which Bluestein's algorithm transforms `len` values.
pub fn padded(len: usize) -> usize {
    let with = |odd: usize| odd * (2 * len - 1).div_ceil(odd).next_power_of_two();
    with(1).min(with(3)).min(with(5))
}
