"""Ruin and recreate: remove a few balls, add balls while one pays, and sometimes accept a loss."""

import numpy as np

from pbscm.scm._geometry import Geometry
from pbscm.scm._problem import Pairs
from qp._jit import jit

_TEMPERATURE = 0.5


class Chain:
    """One seeded walk over conjunctions, which can be advanced a little at a time."""

    def __init__(self, geometry: Geometry, start: Pairs, max_balls: int | None, seed: int) -> None:
        self._geometry = geometry
        m = len(geometry.negative)
        self._max_balls = m if max_balls is None else min(m, max_balls)
        self._random = np.random.default_rng(seed)
        # For each centre, its border (or -1) and the number of rows that it covers.
        self._current = np.full((m, 2), -1, np.intp)
        for center, border in start:
            self._current[center] = border, geometry.reach(center, border)
        self._best = self._current.copy()
        self.rounds = 0

    def advance(self, rounds: int) -> int:
        """Run more rounds, and return the least F seen so far."""
        g = self._geometry
        self.rounds += rounds
        return _walk(
            g.order,
            g.tied,
            g.negative,
            self._current,
            self._best,
            self._max_balls,
            rounds,
            self._random,
        )

    @property
    def best(self) -> Pairs:
        centers = np.flatnonzero(self._best[:, 0] >= 0)
        return tuple(zip(centers.tolist(), self._best[centers, 0].tolist(), strict=True))


@jit
def _walk(order, tied, negative, current, best, max_balls, rounds, random):  # type: ignore
    m = len(order)
    covers, uses = np.zeros(m, np.intp), np.zeros(m, np.intp)
    best_value = _count(order, negative, best, covers, uses)
    value = _count(order, negative, current, covers, uses)
    weights = np.empty(m)
    for _ in range(rounds):
        trial = current.copy()
        centers = np.flatnonzero(trial[:, 0] >= 0)
        for _ in range(random.integers(1, 4) if len(centers) else 0):
            trial[centers[random.integers(0, len(centers))], 0] = -1
        penalty, share = random.uniform(0.6, 3.0), random.uniform(0.1, 1.0)
        while True:
            trial_value = _count(order, negative, trial, covers, uses)
            if (trial[:, 0] >= 0).sum() >= max_balls:
                break
            left = 0.0
            for row in range(m):
                weights[row] = 0.0 if covers[row] else 1.0 if negative[row] else -penalty
                left += max(weights[row], 0.0)
            top, ball = 0.0, (-1, -1, 0)
            for center in range(m):
                if trial[center, 0] >= 0 or random.random() > share:
                    continue
                gain = covered = -1.0 * (uses[center] == 0)
                room, start = gain + left, 0
                for t in range(m):
                    row = order[center, t]
                    if not tied[center, t]:
                        covered, start = gain, t
                        if room <= top:
                            break
                    if covered > top and not negative[row] and row != center:
                        if covered - (uses[row] == 0) > top:
                            top, ball = covered - (uses[row] == 0), (center, np.intp(row), start)
                    gain += weights[row]
                    room += min(weights[row], 0.0)
            if ball[0] < 0 and share == 1.0:
                break
            share = 1.0
            if ball[0] >= 0:
                trial[ball[0], 0], trial[ball[0], 1] = ball[1], ball[2]
        if trial_value <= value or random.random() < np.exp((value - trial_value) / _TEMPERATURE):
            current[:], value = trial, trial_value
            if value < best_value:
                best[:], best_value = current, value
    return best_value


@jit
def _count(order, negative, balls, covers, uses):  # type: ignore
    covers[:], uses[:] = 0, 0
    for center in range(len(balls)):
        if balls[center, 0] >= 0:
            uses[center] += 1
            uses[balls[center, 0]] += 1
            for row in order[center, : balls[center, 1]]:
                covers[row] += 1
    return (uses > 0).sum() + ((covers > 0) != negative).sum()
