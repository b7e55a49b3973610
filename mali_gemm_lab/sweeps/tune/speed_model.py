"""A Gaussian process that predicts every candidate's speed on one problem."""

from dataclasses import dataclass

import numpy as np

from mali_gemm_lab.sweeps.tune.candidate_space import CandidateSpace

# The cost of a fit grows with the square of this. Past it, only some slow candidates are used.
_MOST_OBSERVATIONS = 256
_USUAL_SPREAD = 0.25
_USUAL_SPREAD_WEIGHT = 3


@dataclass(frozen=True)
class SearchSettings:
    """`benchmarks/search.py --settings` compares values, on shapes that it does not score."""

    reach: float = 8.0  # the distance at which two candidates have little in common
    noise: float = 0.05  # variance of a timing, that of the candidates' speeds being 1
    power: float = 1.0  # speed is (best time / time) ** power
    daring: float = 0.7  # scales the uncertainty
    probe_every: int = 4  # so often, the least known candidate one change from the best is tried
    transfer: float = 30.0  # how far the differences among other shapes may explain this one
    shape_reach: float = 2.0  # in doublings of a dimension
    winners: int = 2  # how many of the most similar shapes have their winner tried
    thrift: float = 0.7  # a candidate's promise is divided by its price to this power


class SpeedModel:
    """`others` has similar shapes' predicted speeds, a row each, and `weights` sums to 1."""

    def __init__(
        self,
        space: CandidateSpace,
        times: dict[int, float],
        others: np.ndarray,
        weights: np.ndarray,
        settings: SearchSettings,
    ) -> None:
        self._space, self._settings = space, settings
        seen, speeds = _observations(times, settings.power)
        prior = weights @ others if len(others) else np.full(len(space), 0.5, np.float32)
        deviations = np.sqrt(settings.transfer * weights)[:, None] * (others - prior)
        # The level and the slope against the prior are unknown too.
        self._trends = np.vstack([np.ones_like(prior), 3 * (prior - prior.mean()), deviations])

        cross = self._covariance(seen, slice(None))
        among = cross[:, seen].astype(float) + settings.noise * np.eye(len(seen))
        whiten = np.linalg.inv(np.linalg.cholesky(among)).astype(np.float32)
        surprise = whiten @ (speeds - prior[seen])
        self._explained = whiten @ cross
        self.mean = prior + surprise @ self._explained
        self._variance = 1 + _squares(self._trends) - _squares(self._explained)
        squares = surprise @ surprise + _USUAL_SPREAD_WEIGHT * _USUAL_SPREAD**2
        self._scale = settings.daring * np.sqrt(squares / (len(seen) + _USUAL_SPREAD_WEIGHT))
        self._best = self.mean[seen].max() if len(seen) else self.mean.max()
        self._pool = np.arange(len(space))

    def _covariance(self, rows: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        likeness = np.exp(self._space.distances(rows, columns) / -self._settings.reach)
        return likeness + self._trends[:, rows].T @ self._trends[:, columns]

    def doubt(self) -> np.ndarray:
        """The standard deviation of each prediction in the pool."""
        return self._scale * np.sqrt(np.maximum(self._variance, 1e-6))

    def promise(self) -> np.ndarray:
        """The expected gain on the best so far, for each candidate in the pool."""
        spread = self.doubt()
        lead = (self.mean[self._pool] - self._best) / spread
        # Softplus is close to the normal formula, and its longer tail forgives a wrong model.
        return spread * np.logaddexp(0, np.maximum(1.7 * lead, -60))

    def narrow(self, pool: np.ndarray) -> None:
        """Keep only these candidates, once, so that filling a batch is cheap."""
        self._pool, self._variance = pool, self._variance[pool]
        self._explained = self._explained[:, pool]

    def expect(self, place: int) -> None:
        """This one of the pool will be measured, which leaves less to learn from its like."""
        [covariance] = self._covariance(self._pool[[place]], self._pool)
        covariance -= self._explained[:, place] @ self._explained
        row = covariance / np.sqrt(max(covariance[place], 0) + self._settings.noise)
        self._explained = np.vstack([self._explained, row])
        self._variance = self._variance - row**2


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", rows, rows)


def _observations(times: dict[int, float], power: float) -> tuple[np.ndarray, np.ndarray]:
    ranked = sorted(times, key=times.__getitem__)
    if len(ranked) > _MOST_OBSERVATIONS:
        half = _MOST_OBSERVATIONS // 2
        rest = np.linspace(half, len(ranked) - 1, half).astype(int)
        ranked = ranked[:half] + [ranked[place] for place in rest]
    taken = np.array([times[number] for number in ranked])
    ran = np.isfinite(taken)
    speeds = np.zeros(len(ranked), np.float32)
    if ran.any():
        speeds[ran] = (taken[0] / taken[ran]) ** power
        # A failure counts as slow, and not so slow that it condemns its neighbours.
        speeds[~ran] = min(speeds[ran].min(), 0.5)
    return np.array(ranked, dtype=int), speeds
