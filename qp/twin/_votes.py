"""The vote among the pairs of three or more classes."""

import numpy as np

from qp._jit import jit
from qp.twin._checks import Floats


@jit(error_model="numpy")
def count_votes(values: Floats, lead: Floats, n_classes: int, threshold: float) -> Floats:
    """Votes of all pairs, plus a term within ±1/3 that breaks ties by the summed leads.

    With an infinite `threshold` both planes claim every row, and the nearer one always wins.
    """
    scores = np.zeros((len(values), n_classes))
    leads = np.zeros(n_classes)
    for row in range(len(values)):
        pair = 0
        for a in range(n_classes):
            for b in range(a + 1, n_classes):
                t = lead[row, pair]
                claims_a = values[row, pair, 0] > -threshold
                claims_b = values[row, pair, 1] < threshold
                neither = not (claims_a | claims_b)
                a_wins = claims_a & ((t >= 0) | (not claims_b))
                scores[row, a] += int(a_wins) - int(neither)
                scores[row, b] += int(claims_b & (not a_wins)) - int(neither)
                leads[a] += t
                leads[b] -= t
                pair += 1
        for k in range(n_classes):
            scores[row, k] += leads[k] / (3 * (abs(leads[k]) + 1))
            leads[k] = 0
    return scores
