"""Estimates of lost time: across the configs of one shape, and across shapes.

Both are Gaussian-process regressions. Neither is kept: a tree is fitted to what they predict.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from mali_gemm_lab.core.config import Config

_LIKENESS = 0.7  # the correlation of two configs that differ in one parameter
_CONFIG_NOISE = 0.05
_MOST_CONFIGS = 600  # measurements of one shape that enter its regression
_LEAST_GUESS = 0.05  # nothing unmeasured is expected to come nearer the best than this
_LENGTHS = (2.0, 4.0, 8.0)  # in doublings of a size
_SHAPE_NOISES = (0.03, 0.1, 0.3, 1.0)
_KEPT_SETTINGS = 6
KNEE = 0.3
MIX = 0.5


class ConfigSpace:
    """Configs are alike by the number of parameters that they share, whatever those are called."""

    def __init__(self, configs: Sequence[Config]) -> None:
        traits = [[("family", c.family), *c.parameters().items()] for c in configs]
        columns = {trait: i for i, trait in enumerate(dict.fromkeys(itertools.chain(*traits)))}
        self._traits = np.zeros((len(configs), len(columns)))
        for row, own in zip(self._traits, traits, strict=True):
            row[[columns[trait] for trait in own]] = 1

    def estimate(self, loss: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From losses with gaps: all with less noise, and a wary guess for each of the gaps."""
        timed = np.isfinite(loss)
        known = np.flatnonzero(timed)[np.argsort(loss[timed], kind="stable")]
        if len(known) > _MOST_CONFIGS:
            half = _MOST_CONFIGS // 2
            spaced = np.linspace(half, len(known) - 1, half).astype(int)
            known = np.concatenate([known[:half], known[spaced]])
        sizes = self._traits.sum(axis=1)
        differences = (sizes[:, None] + sizes[known]) / 2 - self._traits @ self._traits[known].T
        alike = np.exp(np.log(_LIKENESS) * differences)
        # A search measures mostly good configs, so the others are taken to be like its worse ones.
        usual = np.quantile(loss[known], 0.75)
        weights = alike @ np.linalg.inv(alike[known] + _CONFIG_NOISE * np.eye(len(known)))
        mean = usual + weights @ (loss[known] - usual)
        unsure = np.sqrt(np.maximum(1 - (weights * alike).sum(axis=1), 0))
        guess = np.maximum(mean + unsure * loss[known].std() / 2, loss[known[0]] + _LEAST_GUESS)
        return np.where(timed, (1 - MIX) * loss + MIX * mean, guess), guess


def predict(shapes: np.ndarray, loss: np.ndarray, counts: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The losses to expect at other shapes: a mean over the settings that choose best for each of
    `shapes` when it is left out."""
    weights = counts / counts.mean()
    # How slow a slow config is matters little to the choice, and would dominate the fit.
    damped = KNEE * np.arcsinh(loss / KNEE)
    places, wanted = _places(shapes), _places(at)
    apart, away = _distances(places, places), _distances(wanted, places)
    fits = []
    for length, noise in itertools.product(_LENGTHS, _SHAPE_NOISES):
        inverse = np.linalg.inv(_alike(apart, length) + np.diag(noise / weights))
        left_out = damped - inverse @ damped / np.diag(inverse)[:, None]
        regret = weights @ loss[np.arange(len(loss)), left_out.argmin(axis=1)]
        fits.append((regret, length, inverse))
    best = sorted(fits, key=lambda fit: fit[0])[:_KEPT_SETTINGS]
    alike = {length: _alike(away, length) for _, length, _ in best}
    return np.mean([alike[length] @ inverse for _, length, inverse in best], axis=0) @ damped


def _places(shapes: np.ndarray) -> np.ndarray:
    m, n, k, b = np.log2(shapes).T
    return np.stack([m, n, k, b, m + n + b], axis=1) * SCALE


SCALE = np.array([1, 1, 0.5, 0.5, 1.0])


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    return np.sqrt(np.maximum(squares, 0))


def _alike(distances: np.ndarray, length: float) -> np.ndarray:
    """A Matern 3/2 kernel, plus a constant for what all shapes share."""
    return 10 + (1 + distances / length) * np.exp(-distances / length)
