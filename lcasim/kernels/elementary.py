"""Elementary functions on Lanes, accurate to nearly the last bit in either precision."""

from math import factorial, inf, nan, pi
from math import log as scalar_log

from lcasim.kernels.tracing import Traced, traced

LN2 = scalar_log(2)


@traced
def larger(x: Traced, y: Traced) -> Traced:
    return (x > y).choose(x, y)


@traced
def clip(x: Traced, limit: Traced) -> Traced:
    """x held within -limit and limit."""
    x, lowest = (x > limit).choose(limit, x), 0 - x.like(limit)
    return (x < lowest).choose(lowest, x)


@traced
def magnitude(x: Traced) -> Traced:
    return abs(x)


@traced
def tiny(x: Traced) -> Traced:
    """A number near the smallest of x's precision, whose reciprocal leaves room for a weight."""
    return x.like(1e-30 if x.is_single else 1e-290)


@traced
def rounding_error(x: Traced) -> Traced:
    """Of a log-likelihood of this size. The lanes tell the precision, since sums are always held in double."""
    return abs(x) * (2e-7 if x.kind.width > 8 else 1e-14)


@traced
def mantissa(x: Traced) -> Traced:
    """m, where a positive x is m 2^e with m in [1, 2)."""
    return x.bitwise("and_", (1 << x.fraction_bits) - 1).bitwise("or_", x.bias << x.fraction_bits)


@traced
def exponent(x: Traced) -> Traced:
    """e. Planted in the low bits of a large power of 2, the exponent field reads as a float on any CPU."""
    planted = x.bitwise("lshr", x.fraction_bits).bitwise("or_", (x.bias + x.fraction_bits) << x.fraction_bits)
    return planted - (2.0**x.fraction_bits + x.bias)


@traced
def exp(x: Traced) -> Traced:
    """exp(x) = 2^k exp(x - k ln 2), with x held to where products stay finite."""
    x = clip.plain(x, 60.0 if x.is_single else 300.0)
    biased = x * (1 / LN2) + (_rounder(x) + x.bias)
    k = biased - (_rounder(x) + x.bias)
    series = [1 / factorial(n) for n in range(8 if x.is_single else 13)]
    return _series(x - k * LN2, series) * biased.bitwise("shl", x.fraction_bits)


@traced
def log(x: Traced) -> Traced:
    """ln(m 2^e) = (e + 1/2) ln 2 + 2 atanh((m - sqrt 2) / (m + sqrt 2)). NaN for a negative or infinite x."""
    m = mantissa.plain(x)
    ratio = (m - 2**0.5) / (m + 2**0.5)
    series = [2 / (2 * n + 1) for n in range(4 if x.is_single else 10)]
    result = (exponent.plain(x) + 0.5) * LN2 + ratio * _series(ratio * ratio, series)
    return (x < 0).choose(nan, (x < inf).choose(result, nan))


def sin_cos(angle: Traced) -> tuple[Traced, Traced]:
    """By the double-angle formulas, from half the angle reduced to [-pi/2, pi/2]."""
    turns = (angle * (0.5 / pi) + _rounder(angle)) - _rounder(angle)
    half, terms = 0.5 * angle - turns * pi, range(7 if angle.is_single else 11)
    sine = half * _series(half * half, [(-1) ** n / factorial(2 * n + 1) for n in terms])
    cosine = _series(half * half, [(-1) ** n / factorial(2 * n) for n in terms])
    return 2 * sine * cosine, 1 - 2 * sine * sine


def _rounder(x: Traced) -> float:
    """Adding this rounds a float to an integer, which lands in its lowest bits."""
    return 1.5 * 2.0**x.fraction_bits


def _series(x: Traced, coefficients: list[float]) -> Traced:
    """Horner's rule on the odd and even terms apart, so that neither waits for the other."""
    square, halves = x * x, []
    for terms in (coefficients[::2], coefficients[1::2]):
        half = x.like(terms[-1])
        for coefficient in terms[-2::-1]:
            half = half * square + coefficient
        halves.append(half)
    return halves[0] + x * halves[1]
