"""The upper tail of a weighted sum of independent chi-square variables with one degree of freedom."""

import numpy as np

from lcasim.arrays import Floats

_STEPS = 0.15 / 2 ** np.arange(6)
_PATH_LENGTH = 24
_SETTLED = 2e-5  # between a sum and that of every other point; the error is then about its square
_ODDS = np.exp(np.linspace(-8, 8, 33))


def upper_tail(weights: Floats, points: Floats) -> Floats:
    """P(sum of weights[j] chi2_1 > x) for each x in points, which should be close together and not negative.

    This is Imhof's (1961) inversion integral, (1 / 2 pi i) times the integral of M(t) exp(-t x) / t, where M is
    the moment generating function. Its path is moved through the saddle point and bent to the right, where
    the integrand dies away fast whatever the spread of the weights, so a short trapezoid sum is enough.
    """
    if weights.max(initial=0) <= 0:
        return np.zeros(len(points))
    # Below the mean, the path passes left of the pole at 0, and so gives the lower tail.
    is_low = points.mean() < weights.sum()
    if is_low:
        candidates = -1 / (2 * weights.max() * _ODDS + 2 * max(-weights.min(), 0) * (1 + _ODDS))
    else:
        candidates = 1 / (2 * weights.max() * (1 + _ODDS))
    log_heights = -0.5 * np.log1p(-2 * candidates[:, None] * weights).sum(axis=1) - np.log(np.abs(candidates))
    saddle = candidates[np.argmin(log_heights - candidates * points.mean())]
    width = (2 * np.sum((weights / (1 - 2 * weights * saddle)) ** 2) + saddle**-2) ** -0.5

    bend = min(0.35, 3 / np.sqrt(len(weights)))  # M grows along the path by at most (1 + bend^2)^(1/4) for each weight
    for step in _STEPS:
        path = np.arange(0, _PATH_LENGTH, step)
        t = saddle + width * (bend * (np.cosh(path) - 1) + 1j * np.sinh(path))
        speed = width * (bend * np.sinh(path) + 1j * np.cosh(path))
        terms = (np.exp(_log_mgf(weights, t) - t * points[:, None]) * speed / t).imag * (step / np.pi)
        terms[:, 0] /= 2
        if np.abs(terms[:, ::2].sum(axis=1) - terms[:, 1::2].sum(axis=1)).max() < _SETTLED:
            break
    return (is_low + terms.sum(axis=1)).clip(0, 1)


def _log_mgf(weights: Floats, t: Floats) -> Floats:
    """At complex points, in real arithmetic, which is several times quicker."""
    real, imaginary = 1 - 2 * t.real[:, None] * weights, -2 * t.imag[:, None] * weights
    return -0.25 * np.log(real**2 + imaginary**2).sum(axis=1) - 0.5j * np.arctan2(imaginary, real).sum(axis=1)
