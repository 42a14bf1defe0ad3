//! References for the complex functions, good to about an ulp of `f64`, with C's special values.

use libm::{ilogb, scalbn};

/// The sum of the products, as a rounded value and the rest. Only the last step rounds.
fn dot(terms: &[[f64; 2]]) -> [f64; 2] {
    let mut parts: Vec<_> =
        terms.iter().flat_map(|[a, b]| [a.mul_add(*b, -(a * b)), a * b]).collect();
    // Each sweep moves the sum into the last part, and leaves the rounding errors in the others.
    for _ in 0..3 {
        for i in 1..parts.len() {
            let (a, b) = (parts[i - 1], parts[i]);
            let from_b = (a + b) - a;
            (parts[i - 1], parts[i]) = ((a - ((a + b) - from_b)) + (b - from_b), a + b);
        }
    }
    let sum = parts.pop().unwrap();
    [sum, parts.iter().sum()]
}

fn quotient([a, a_rest]: [f64; 2], [b, b_rest]: [f64; 2]) -> f64 {
    let q = a / b;
    q + (q.mul_add(-b, a) + a_rest - q * b_rest) / b
}

fn root([x, rest]: [f64; 2]) -> [f64; 2] {
    let root = x.sqrt();
    [root, (root.mul_add(-root, x) + rest) / (2.0 * root)]
}

/// Both parts divided by an even power of two that brings the larger near 1, and its exponent.
fn normalized(x: f64, y: f64) -> (f64, f64, i32) {
    let e = ilogb(x.abs().max(y.abs())) & !1;
    (scalbn(x, -e), scalbn(y, -e), e)
}

pub fn multiply([a, b]: [f64; 2], [c, d]: [f64; 2]) -> [f64; 2] {
    [dot(&[[a, c], [-b, d]])[0], dot(&[[a, d], [b, c]])[0]]
}

pub fn divide([a, b]: [f64; 2], [c, d]: [f64; 2]) -> [f64; 2] {
    let ((a, b, above), (c, d, below)) = (normalized(a, b), normalized(c, d));
    let parts = [dot(&[[a, c], [b, d]]), dot(&[[b, c], [-a, d]])];
    parts.map(|part| scalbn(quotient(part, dot(&[[c, c], [d, d]])), above - below))
}

pub fn sqrt(x: f64, y: f64) -> [f64; 2] {
    let [larger, smaller] = if y.is_infinite() {
        [f64::INFINITY; 2]
    } else if x.is_infinite() {
        [f64::INFINITY, 0.0 * y.abs()]
    } else if x.is_nan() || y.is_nan() || (x == 0.0 && y == 0.0) {
        [x.abs() + y.abs(); 2]
    } else {
        let (a, b, e) = normalized(x.abs(), y.abs());
        let [length, rest] = root(dot(&[[a, a], [b, b]]));
        let [high, low] = root(dot(&[[a, 0.5], [length, 0.5], [rest, 0.5]]));
        let (digits, y_exponent) = libm::frexp(y.abs());
        let smaller = scalbn(quotient([digits, 0.0], [high, low]), y_exponent - e / 2 - 1);
        [scalbn(high + low, e / 2), smaller]
    };
    if x < 0.0 { [smaller, larger.copysign(y)] } else { [larger, smaller.copysign(y)] }
}

pub fn exp(x: f64, y: f64) -> [f64; 2] {
    if y == 0.0 {
        return [libm::exp(x), y];
    }
    if x.is_infinite() && !y.is_finite() {
        return if x < 0.0 { [0.0, 0.0] } else { [x, f64::NAN] };
    }
    // e^x = 2^n e^r, since a part can be in range when e^x is not.
    let (x, ln_2_rest) = (x.clamp(-2000.0, 2000.0), 2.319_046_813_846_299_6e-17);
    let n = (x / std::f64::consts::LN_2).round();
    let [r, rest] = dot(&[[x, 1.0], [-n, std::f64::consts::LN_2], [-n, ln_2_rest]]);
    [libm::cos(y), libm::sin(y)].map(|factor| {
        let (digits, e) = libm::frexp(factor);
        scalbn(digits.mul_add(libm::expm1(r) + rest, digits), n as i32 + e)
    })
}

pub fn ln(x: f64, y: f64) -> [f64; 2] {
    let length = libm::hypot(x, y);
    let re = if (0.6..2.0).contains(&length) {
        0.5 * libm::log1p(dot(&[[x, x], [y, y], [-1.0, 1.0]])[0])
    } else if length == 0.0 || !x.is_finite() || !y.is_finite() {
        libm::log(length)
    } else {
        let (a, b, e) = normalized(x, y);
        let [square, rest] = dot(&[[a, a], [b, b]]);
        // A square near 1 has a small logarithm, whose rounding error is small too.
        let doublings = square.log2().round() as i32;
        let near_one = libm::log(scalbn(square, -doublings)) + rest / square;
        0.5 * f64::from(2 * e + doublings).mul_add(std::f64::consts::LN_2, near_one)
    };
    [re, libm::atan2(y, x)]
}
