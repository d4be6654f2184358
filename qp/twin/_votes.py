"""The vote among the pairs of three or more classes.

It is plain NumPy, because loading numba would double the time of `pbscm predict`.
"""

import numpy as np

from qp.twin._checks import Floats


def count_votes(values: Floats, lead: Floats, n_classes: int, threshold: float) -> Floats:
    """Votes of all pairs, plus a term within ±1/3 that breaks ties by the summed leads.

    With an infinite `threshold` both planes claim every row, and the nearer one always wins.
    """
    lead = np.ascontiguousarray(lead.T)
    claims_a = np.ascontiguousarray((values[:, :, 0] > -threshold).T)
    claims_b = np.ascontiguousarray((values[:, :, 1] < threshold).T)
    neither = (~(claims_a | claims_b)).view(np.int8)
    a_wins = claims_a & ((lead >= 0) | ~claims_b)
    for_a, for_b = a_wins - neither, (claims_b & ~a_wins) - neither

    votes, leads = np.zeros((n_classes, len(values)), np.int32), np.zeros((n_classes, len(values)))
    first = 0
    for a in range(n_classes - 1):
        pairs = slice(first, first + n_classes - 1 - a)  # (a, b) for every later class b.
        first = pairs.stop
        votes[a] += for_a[pairs].sum(axis=0)
        votes[a + 1 :] += for_b[pairs]
        leads[a] += lead[pairs].sum(axis=0)
        leads[a + 1 :] -= lead[pairs]
    return (votes + leads / (3 * (np.abs(leads) + 1))).T
