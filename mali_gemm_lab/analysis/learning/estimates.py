"""Estimates of lost time: across the configs of one shape, and across shapes.

Both are Gaussian-process regressions. Neither is kept: a tree is fitted to what they predict.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.core.config import Config

_LIKENESS = 0.7  # the correlation of two configs that differ in one parameter
_CONFIG_NOISE = 0.05
_MOST_CONFIGS = 240  # measurements of one shape that enter its regression
_LEAST_GUESS = 0.05  # nothing unmeasured is expected to come nearer the best than this
_DETAIL = 0.06  # how far a config's true loss may lie from what its neighbours suggest


class _LengthScales(NamedTuple):
    lengths: tuple[float, ...]  # the doublings over which losses change, along each of _AXES
    smooth: bool


# M, N, K, the batch, and the size of the result.
_AXES = np.column_stack([np.eye(4), [1, 1, 0, 1]])
_LENGTH_SCALES = (
    _LengthScales((2, 2, 4, 4, 2), smooth=True),
    _LengthScales((4, 4, 4, 4, 1), smooth=True),
    _LengthScales((8, 8, 16, 16, 8), smooth=False),
    _LengthScales((16, 16, 16, 16, 4), smooth=False),
)
_SHAPE_NOISES = (0.03, 0.2)
_KEPT_FITS = 4
_SHARED = 10.0
# A time from a similar shape weighs 1. It flatters, as a search times configs where they do well.
_GUESS_WEIGHT = 2.0


class ConfigSpace:
    """Configs are alike by the number of parameters that they share, whatever those are called."""

    def __init__(self, configs: Sequence[Config]) -> None:
        settings = [[("family", c.family), *c.parameters().items()] for c in configs]
        columns = {trait: i for i, trait in enumerate(dict.fromkeys(itertools.chain(*settings)))}
        self._settings = np.zeros((len(configs), len(columns)), np.float32)
        for row, own in zip(self._settings, settings, strict=True):
            row[[columns[trait] for trait in own]] = 1

    def estimate(self, loss: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """From losses with gaps: all with less noise, and a wary guess for each of the gaps."""
        timed = np.isfinite(loss)
        known = np.flatnonzero(timed)[np.argsort(loss[timed], kind="stable")]
        if len(known) > _MOST_CONFIGS:
            half = _MOST_CONFIGS // 2
            spaced = np.linspace(half, len(known) - 1, half).astype(int)
            known = np.concatenate([known[:half], known[spaced]])
        sizes = self._settings.sum(axis=1)
        differences = (sizes[:, None] + sizes[known]) / 2 - self._settings @ self._settings[known].T
        alike = np.exp(np.log(_LIKENESS) * differences)
        # A search measures mostly good configs, so the others are taken to be like its worse ones.
        usual = np.quantile(loss[known], 0.75)
        weights = alike @ np.linalg.inv(alike[known] + _CONFIG_NOISE * np.eye(len(known)))
        mean = usual + weights @ (loss[known] - usual)
        unsure = np.sqrt(np.maximum(1 - (weights * alike).sum(axis=1), 0))
        guess = np.maximum(mean + unsure * loss[known].std() / 2, loss[known[0]] + _LEAST_GUESS)
        trust = _DETAIL**2 / (_DETAIL**2 + noise**2)
        return np.where(timed, trust * loss + (1 - trust) * mean, guess), guess


def borrow(
    shapes: np.ndarray, loss: np.ndarray, measured: np.ndarray, guessed: np.ndarray
) -> np.ndarray:
    """`loss`, with each guess drawn towards what its config measured on similar shapes."""
    near = _alike(shapes, shapes, _LENGTH_SCALES[0]) - _SHARED
    total = near @ np.where(measured, loss, 0) + _GUESS_WEIGHT * loss
    return np.where(guessed, total / (near @ measured + _GUESS_WEIGHT), loss)


def predict(shapes: np.ndarray, loss: np.ndarray, counts: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The losses to expect at other shapes.

    It is a mean over the fits that choose best for each of `shapes` when that one is left out.
    """
    weights = counts / counts.mean()
    # The share of time that is wasted: a small loss as it is, while a large one cannot dominate.
    wasted = -np.expm1(-loss)
    fits = []
    for scales in _LENGTH_SCALES:
        alike = _alike(shapes, shapes, scales)
        for noise in _SHAPE_NOISES:
            inverse = np.linalg.inv(alike + noise * np.eye(len(shapes)))
            left_out = wasted - inverse @ wasted / np.diag(inverse)[:, None]
            regret = weights @ loss[np.arange(len(loss)), left_out.argmin(axis=1)]
            fits.append((regret, scales, inverse))
    best = sorted(fits, key=lambda fit: fit[0])[:_KEPT_FITS]
    near = {scales: _alike(at, shapes, scales) for scales in {scales for _, scales, _ in best}}
    return np.mean([near[scales] @ inverse for _, scales, inverse in best], axis=0) @ wasted


def _alike(these: np.ndarray, those: np.ndarray, scales: _LengthScales) -> np.ndarray:
    """A Matern kernel, plus a constant for what all shapes share."""
    a, b = (np.log2(shapes) @ _AXES / scales.lengths for shapes in (these, those))
    squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    distances = np.sqrt(np.maximum(squares, 0))
    return _SHARED + (1 + scales.smooth * distances) * np.exp(-distances)
