#!/usr/bin/env python3
"""Derives the constants and polynomials of <vkarena/math.glsl>, and prints them as GLSL.

    scripts/math_constants.py > vkarena-build/include/vkarena/math/constants.glsl

Each polynomial is the shortest whose weighted minimax fit, by the Remez exchange on a grid, meets
its tolerance. The weight turns the polynomial's error into the relative error of the function.
"""

import itertools
import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal, getcontext
from fractions import Fraction
from functools import cache

getcontext().prec = 70
ONE = Decimal(1)
GRID = 400

Function = Callable[[Decimal], Decimal]


@dataclass(frozen=True)
class Format:
    name: str
    vector: str
    suffix: str
    digits: int
    max_exponent: int
    # Bits of the whole numbers that multiply ln 2 and π/2 in the argument reductions.
    doubling_bits: int
    quadrant_bits: int
    # From here on, erf rounds to 1.
    erf_limit: int

    def literal(self, value: Decimal) -> str:
        exact = float(rounded(value, self.digits))
        if self.suffix:
            return repr(exact) + self.suffix
        packed = struct.pack("f", exact)
        texts = (repr(float(f"{exact:.{count}e}")) for count in itertools.count())
        return next(text for text in texts if struct.pack("f", float(text)) == packed)

    def split(self, value: Decimal, *widths: int) -> str:
        """A vector of parts of these many bits, and then the rest."""
        parts = []
        for width in (*widths, self.digits):
            parts.append(rounded(value, width))
            value -= parts[-1]
        return f"{self.vector}{len(parts)}({', '.join(map(self.literal, parts))})"


FORMATS = (
    Format("float", "vec", "", 24, 127, 9, 10, 4),
    Format("double", "dvec", "lf", 53, 1023, 13, 20, 6),
)


def rounded(value: Decimal, bits: int) -> Decimal:
    scale = Fraction(2) ** (bits - math.frexp(value)[1])
    return Decimal(float(round(Fraction(value) * scale) / scale))


def scaled_pi(bits: int) -> int:
    """π 2^bits, by Machin's formula."""

    def arccot(n: int) -> int:
        terms = ((1 << bits + 32) // (n**k * k) for k in range(1, bits, 2))
        return sum(term if i % 2 == 0 else -term for i, term in enumerate(terms))

    return (16 * arccot(5) - 4 * arccot(239)) >> 32


PI = Decimal(scaled_pi(300)) / (1 << 300)
LN2 = Decimal(2).ln()


def power_series(coefficient: Callable[[int], Fraction], terms: int = 100) -> Function:
    ratios = map(coefficient, range(terms))
    coefficients = [Decimal(ratio.numerator) / ratio.denominator for ratio in ratios]
    return lambda x: evaluate(coefficients, x)


def evaluate(coefficients: list[Decimal], x: Decimal) -> Decimal:
    total = Decimal(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Gauss-Jordan elimination of an augmented matrix."""
    for i in range(len(rows)):
        sizes = [abs(row[i]) for row in rows]
        best = max(range(i, len(rows)), key=sizes.__getitem__)
        rows[i], rows[best] = rows[best], rows[i]
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def remez(
    xs: list[Decimal], ys: list[Decimal], weights: list[Decimal], terms: int
) -> tuple[list[Decimal], Decimal]:
    """The coefficients of the best fit, and its largest weighted error."""
    nodes = [(2 * i + 1) * GRID // (2 * terms + 2) for i in range(terms + 1)]
    while True:
        rows = [
            [xs[i] ** k for k in range(terms)] + [(-1) ** turn / weights[i], ys[i]]
            for turn, i in enumerate(nodes)
        ]
        *coefficients, level = solve(rows)
        errors = [
            w * (evaluate(coefficients, x) - y) for x, y, w in zip(xs, ys, weights, strict=True)
        ]
        sizes = [abs(error) for error in errors]
        if max(sizes) < abs(level) * Decimal("1.01"):
            return coefficients, max(sizes)
        signs = [error > 0 for error in errors]
        runs = itertools.groupby(range(GRID), key=signs.__getitem__)
        nodes = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(nodes) > terms + 1:
            nodes.pop(0 if sizes[nodes[0]] < sizes[nodes[-1]] else -1)


@dataclass(frozen=True)
class Polynomial:
    name: str
    meaning: str
    function: Function
    weight: Function
    start: float
    end: float
    # The fit's error stays this many bits below the type's last.
    guard_bits: int = 3

    def glsl(self, form: Format) -> Iterator[str]:
        places = ((1 - math.cos(math.pi * (i + 0.5) / GRID)) / 2 for i in range(GRID))
        xs = [Decimal(f"{self.start + (self.end - self.start) * t:.12f}") for t in places]
        ys, weights = list(map(self.function, xs)), list(map(self.weight, xs))
        fits = (remez(xs, ys, weights, terms) for terms in itertools.count(2))
        tolerance = ONE / 2 ** (form.digits + self.guard_bits)
        coefficients, error = next(fit for fit in fits if fit[1] < tolerance)
        yield f"// {self.meaning}, on [{self.start}, {self.end}]. Error 2^{math.log2(error):.1f}."
        yield f"{form.name} vkam_{self.name}_series({form.name} x) {{"
        yield f"    {form.name} sum = {form.literal(coefficients[-1])};"
        for coefficient in reversed(coefficients[1:-1]):
            yield f"    sum = fma(sum, x, {form.literal(coefficient)});"
        yield f"    return fma(sum, x, {form.literal(coefficients[0])});"
        yield "}"


def polynomials(form: Format) -> list[Polynomial]:
    factorial = math.factorial
    exp = power_series(lambda k: Fraction(1, factorial(k + 2)))
    log = power_series(lambda k: Fraction(2, 2 * k + 5))
    sin = power_series(lambda k: Fraction(-((-1) ** k), factorial(2 * k + 3)))
    cos = power_series(lambda k: Fraction((-1) ** k, factorial(2 * k + 4)))
    asin = power_series(lambda k: Fraction(math.comb(2 * k + 2, k + 1), 4 ** (k + 1) * (2 * k + 3)))
    atan = power_series(lambda k: Fraction(-((-1) ** k), 2 * k + 3))
    gauss = power_series(lambda k: Fraction((-1) ** k, factorial(k) * (2 * k + 1)), 220)

    def erf_over_root(x: Decimal) -> Decimal:
        return 2 / PI.sqrt() * gauss(x)

    @cache
    def erfc_after_one(x: Decimal) -> Decimal:
        return 1 - (x + 1) * erf_over_root((x + 1) ** 2)

    # Without a floor the fit would be free to stray where erfc is negligible.
    floor = ONE / 2 ** (form.digits - 4)
    return [
        Polynomial(
            "exp", "(e^x - 1 - x) / x²", exp, lambda x: abs(x) + Decimal("0.01"), -0.35, 0.35
        ),
        Polynomial(
            "log",
            "(2 atanh s - 2s - 2s³/3) / s⁵ of x = s²",
            log,
            lambda x: x * x / 2,
            0,
            0.0295,
            form.max_exponent.bit_length() + 3,
        ),
        Polynomial("sin", "(sin r - r) / r³ of x = r²", sin, lambda x: x, 0, 0.62),
        Polynomial("cos", "(cos r - 1 + r²/2) / r⁴ of x = r²", cos, lambda x: x * x, 0, 0.62),
        Polynomial("asin", "(asin s - s) / s³ of x = s²", asin, lambda x: x, 0, 0.25),
        Polynomial("atan", "(atan t - t) / t³ of x = t²", atan, lambda x: x, 0, 0.172),
        Polynomial(
            "erf", "erf(a) / a - 1 of x = a²", lambda x: erf_over_root(x) - 1, lambda _: ONE, 0, 1
        ),
        Polynomial(
            "log_erfc",
            "ln erfc(1 + x)",
            lambda x: erfc_after_one(x).ln(),
            lambda x: erfc_after_one(x) + floor,
            0,
            form.erf_limit - 1,
        ),
    ]


def constants(form: Format) -> dict[str, str]:
    digits = form.digits
    short = digits - form.quadrant_bits
    return {
        "LN2": form.split(LN2, digits),
        "LOG2_E": form.split(1 / LN2, digits),
        "LOG10_E": form.split(1 / Decimal(10).ln(), digits),
        "TWO_THIRDS": form.split(ONE * 2 / 3, digits),
        "HALF_PI": form.split(PI / 2, digits),
        "TWO_OVER_PI": form.literal(2 / PI),
        "LN2_SPLIT": form.split(LN2, digits - form.doubling_bits),
        "QUARTER_PI_SPLIT": form.split(PI / 4, digits - 2),
        "HALF_PI_SPLIT": form.split(PI / 2, short, short, short),
        "HALF_PI_SPLIT_LIMIT": form.literal(ONE * 3 / 2 * 2**form.quadrant_bits),
        "ERF_LIMIT": form.literal(Decimal(form.erf_limit)),
    }


def two_over_pi_bits(form: Format) -> Iterator[str]:
    count = (form.max_exponent - 1) // 32 + 7
    bits = (2 << 32 * (count - 2) + 2000) // scaled_pi(2000)
    words = [f"0x{bits >> 32 * i & 0xFFFFFFFF:08x}u" for i in reversed(range(count))]
    yield f"const uint vkam_digits_for_{form.name}[{count}] = {{"
    for i in range(0, count, 7):
        yield f"    {', '.join(words[i : i + 7])},"
    yield "};"


def lines() -> Iterator[str]:
    yield "// Part of math.glsl. Generated by scripts/math_constants.py: do not edit."
    yield ""
    yield "// A vector stands for the sum of its parts. In a SPLIT, all parts but the last end in"
    yield "// zero bits, so that their products with small whole numbers are exact."
    for_float, for_double = map(constants, FORMATS)
    for name in for_float:
        yield f"#define VKAM_{name} VKAM_PICK( \\"
        yield f"    {for_float[name]}, \\"
        yield f"    {for_double[name]})"
    yield ""
    yield "// The binary digits of 2 / π, after 64 zeros."
    for form in FORMATS:
        yield from two_over_pi_bits(form)
    yield "#define VKAM_TWO_OVER_PI_BITS VKAM_PICK(vkam_digits_for_float, vkam_digits_for_double)"
    for form in FORMATS:
        for polynomial in polynomials(form):
            yield ""
            yield from polynomial.glsl(form)


if __name__ == "__main__":
    print("\n".join(lines()))
