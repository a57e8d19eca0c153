"""A Gaussian process with a Matérn 5/2 kernel, whose metric is learned by marginal likelihood.

Each input has a length scale (automatic relevance determination), and a matrix mixes them. See
Rasmussen and Williams (2006), chapters 4 and 5.
"""

from dataclasses import dataclass

import numpy as np

from tabtrial.core.store import Array

_BATCH_ROWS = 200
_RATE = 0.12
_LEAST_PRIOR = 0.15  # A batch bears its share of the prior, but no less than this.


def squared_distances(a: Array, b: Array) -> Array:
    """(m, inputs), (n, inputs) -> (m, n)"""
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)


def matern52(squared: Array) -> Array:
    reach = np.sqrt(5 * squared)
    return np.asarray((1 + reach * (1 + reach / 3)) * np.exp(-reach))


def matern52_slope(squared: Array) -> Array:
    reach = np.sqrt(5 * squared)
    return np.asarray(-5 / 6 * (1 + reach) * np.exp(-reach))


@dataclass(frozen=True)
class GaussianProcess:
    """Its covariance is signal * matern52(x @ projection) + linear * dot product + noise."""

    log_scales: Array  # (inputs,)
    skew: Array  # (inputs, inputs): the mixing, less the identity.
    log_sizes: Array  # The deviations of signal, linear and noise.

    @property
    def scales(self) -> Array:
        return np.asarray(np.exp(self.log_scales))

    @property
    def mixing(self) -> Array:
        return np.eye(len(self.skew)) + self.skew

    @property
    def projection(self) -> Array:
        return self.scales[:, None] * self.mixing

    @property
    def variances(self) -> Array:
        return np.asarray(np.exp(2 * self.log_sizes) + np.array([0, 0, 1e-5]))


def learn_process(
    x: Array, y: Array, weight: Array, steps: int, random: np.random.Generator
) -> GaussianProcess:
    """x: (rows, inputs), centred; y: (rows, outputs), standardized. It learns by Adam."""
    rows, inputs = x.shape
    alike = np.full(inputs, -0.5 - np.log(x.var(axis=0).sum() + 1e-9) / 2)
    values = [alike, np.zeros((inputs, inputs)), np.array([0.0, -1, -1])]
    means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
    rates, prior = (
        [_RATE, _RATE / inputs**0.5, _RATE],
        min(max(_BATCH_ROWS / rows, _LEAST_PRIOR), 1),
    )
    for step in range(1, steps + 1):
        batch, process = random.permutation(rows)[:_BATCH_ROWS], GaussianProcess(*values)
        nll = nll_gradients(process, x[batch], y[batch], weight[batch])
        fading = min(2 * (1 - step / steps) + 0.05, 1)
        for i, of_prior in enumerate(_prior_gradients(process)):
            gradient = nll[i] + prior * of_prior
            means[i] += 0.2 * (gradient - means[i])
            squares[i] += 0.1 * (gradient * gradient - squares[i])
            size = np.sqrt(squares[i] / (1 - 0.9**step)) + 1e-3
            values[i] = values[i] - rates[i] * fading * means[i] / (1 - 0.8**step) / size
    return GaussianProcess(*values)


def nll_gradients(process: GaussianProcess, x: Array, y: Array, weight: Array) -> list[Array]:
    """Of the negative log likelihood, for each of the process's fields."""
    (signal, linear, noise), scaled = process.variances, x * process.scales
    mixed = scaled @ process.mixing
    squared = squared_distances(mixed, mixed)
    parts = [signal * matern52(squared), linear * scaled @ scaled.T, np.diag(noise / weight)]
    inverse = np.linalg.inv(sum(parts))
    solved = inverse @ y
    to_covariance = y.shape[1] * inverse - solved @ solved.T  # Twice the gradient.

    to_squared = signal * to_covariance * matern52_slope(squared)
    to_mixed = 2 * (to_squared.sum(axis=1)[:, None] * mixed - to_squared @ mixed)
    to_scaled = to_mixed @ process.mixing.T + linear * to_covariance @ scaled
    to_sizes = np.array([np.vdot(to_covariance, part) for part in parts])
    return [(to_scaled * scaled).sum(axis=0), scaled.T @ to_mixed, to_sizes]


def _prior_gradients(process: GaussianProcess) -> list[Array]:
    """Until the rows say otherwise, inputs matter alike, and do not mix."""
    return [
        process.log_scales - process.log_scales.mean(),
        process.skew * len(process.skew),
        process.log_sizes * np.array([1 / 9, 1 / 9, 0]),
    ]
