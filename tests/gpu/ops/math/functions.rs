//! The functions, in the order of `tests/shaders/ops/math.glsl`, with their references.

use super::complex;

pub struct Function {
    pub name: &'static str,
    /// For each argument, the range where most of the function's cases lie.
    pub ranges: &'static [[f64; 2]],
    pub reference: fn([f64; 4]) -> [f64; 2],
    pub measure: Measure,
}

/// Whose ulp the error of a result with two parts is counted in.
#[derive(PartialEq)]
pub enum Measure {
    EachPart,
    Modulus,
}

const fn function(
    name: &'static str,
    ranges: &'static [[f64; 2]],
    reference: fn([f64; 4]) -> [f64; 2],
) -> Function {
    let measure = if ranges.len() == 4 { Measure::Modulus } else { Measure::EachPart };
    Function { name, ranges, reference, measure }
}

macro_rules! unary {
    ($name:ident, $range:expr) => {
        function(stringify!($name), &[$range], |[x, ..]| [libm::$name(x), 0.0])
    };
}

macro_rules! binary {
    ($name:ident, $ranges:expr) => {
        function(stringify!($name), &$ranges, |[x, y, ..]| [libm::$name(x, y), 0.0])
    };
}

const NEAR: [f64; 2] = [-4.0, 4.0];
const UNIT: [f64; 2] = [-1.0, 1.0];
const POSITIVE: [f64; 2] = [0.0, 4.0];
const EXPONENTS: [f64; 2] = [-760.0, 760.0];
const ANGLES: [f64; 2] = [-2e6, 2e6];

pub const FUNCTIONS: [Function; 30] = [
    unary!(exp, EXPONENTS),
    unary!(exp2, [-1100.0, 1100.0]),
    unary!(expm1, EXPONENTS),
    unary!(log, POSITIVE),
    unary!(log2, POSITIVE),
    unary!(log10, POSITIVE),
    unary!(log1p, [-1.0, 4.0]),
    unary!(sqrt, POSITIVE),
    function("sin cos", &[ANGLES], |[x, ..]| [libm::sin(x), libm::cos(x)]),
    unary!(tan, ANGLES),
    unary!(asin, UNIT),
    unary!(acos, UNIT),
    unary!(atan, NEAR),
    unary!(sinh, EXPONENTS),
    unary!(cosh, EXPONENTS),
    unary!(tanh, [-25.0, 25.0]),
    unary!(asinh, NEAR),
    // libm's gives a number for some negative arguments.
    function("acosh", &[[1.0, 4.0]], |[x, ..]| {
        [if x < 1.0 { f64::NAN } else { libm::acosh(x) }, 0.0]
    }),
    unary!(atanh, UNIT),
    unary!(erf, [-6.5, 6.5]),
    // libm's is wrong by hundreds of ulp for powers above 2³¹.
    function("pow", &[POSITIVE, [-2000.0, 2000.0]], |[x, y, ..]| [x.powf(y), 0.0]),
    binary!(atan2, [NEAR; 2]),
    binary!(hypot, [NEAR; 2]),
    function("div", &[NEAR; 2], |[a, b, ..]| [a / b, 0.0]),
    function("cmul", &[NEAR; 4], |[a, b, c, d]| complex::multiply([a, b], [c, -d])),
    function("cdiv", &[NEAR; 4], |[a, b, c, d]| complex::divide([a, b], [c, d])),
    function("csqrt", &[NEAR; 2], |[x, y, ..]| complex::sqrt(x, y)),
    function("cexp", &[EXPONENTS, ANGLES], |[x, y, ..]| complex::exp(x, y)),
    function("clog", &[[-1.5, 1.5]; 2], |[x, y, ..]| complex::ln(x, y)),
    function("cabs carg", &[NEAR; 2], |[x, y, ..]| [libm::hypot(x, y), libm::atan2(y, x)]),
];
