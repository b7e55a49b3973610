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
# Sizes that fill no whole vector run other code, which says little about their neighbours: the
# axis, the multiple, and the distance between two shapes of which one has it.
_RAGGED = ((2, 4, 0.5), (2, 16, 0.2), (1, 4, 0.5), (1, 16, 0.2))
# Time and memory grow with the square of the shapes in a regression.
MOST_REGRESSED = 400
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
    some = slice(None, None, -(-len(shapes) // MOST_REGRESSED))
    near = _alike(_places(shapes), _places(shapes[some]), _LENGTH_SCALES[0]) - _SHARED
    total = near @ np.where(measured, loss, 0)[some] + _GUESS_WEIGHT * loss
    return np.where(guessed, total / (near @ measured[some] + _GUESS_WEIGHT), loss)


def wasted(loss: np.ndarray, sharpness: float) -> np.ndarray:
    """A small loss as it is, while one far over `1 / sharpness` cannot dominate."""
    return -np.expm1(-sharpness * np.maximum(loss, -1 / sharpness)) / sharpness


def predict(shapes: np.ndarray, loss: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The losses to expect at other shapes, and at each of `shapes` if that one were left out.

    Each is a mean over several fits, since choosing among them takes more shapes than a model has.
    """
    known, asked = _places(shapes), _places(at, whole_vectors=True)
    elsewhere, left_out = [], []
    for scales in _LENGTH_SCALES:
        alike, near = _alike(known, known, scales), _alike(asked, known, scales)
        for noise in _SHAPE_NOISES:
            inverse = np.linalg.inv(alike + noise * np.eye(len(shapes)))
            elsewhere.append(near @ inverse)
            left_out.append(np.eye(len(shapes)) - inverse / np.diag(inverse)[:, None])
    return np.mean(elsewhere, axis=0) @ loss, np.mean(left_out, axis=0) @ loss


def _places(shapes: np.ndarray, whole_vectors: bool = False) -> np.ndarray:
    """No tree can test for a ragged size, and most sizes are not, so answers assume whole ones."""
    ragged = [(shapes[:, axis] % multiple > 0) * apart for axis, multiple, apart in _RAGGED]
    return np.column_stack([np.log2(shapes) @ _AXES, *np.multiply(ragged, not whole_vectors)])


def _alike(these: np.ndarray, those: np.ndarray, scales: _LengthScales) -> np.ndarray:
    """A Matern kernel, plus a constant for what all shapes share."""
    a, b = (places / [*scales.lengths, *[1] * len(_RAGGED)] for places in (these, those))
    squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    distances = np.sqrt(np.maximum(squares, 0))
    return _SHARED + (1 + scales.smooth * distances) * np.exp(-distances)
