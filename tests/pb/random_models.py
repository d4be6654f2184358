"""Small random models, and their optima by trying everything."""

import numpy as np

from pbscm import pb


def random_model(seed, scale=1):
    """Signed coefficients, an objective constant, awkward names, and an unused variable."""
    random = np.random.default_rng(seed)
    model = pb.Model()
    model.booleans("un\\used", 1)
    x = model.booleans("x ü\n", 6)

    def coefficients(*shape):
        return random.choice([-1, 1], shape) * random.integers(1, 6 * scale, shape)

    model.add("at least\n+1 x1 >= 2 ;", coefficients(3, 6) @ x >= coefficients(3))
    if seed % 3 == 0:
        model.add("equal", coefficients(6) @ x == coefficients(1))
    model.minimize(coefficients(6) @ x + int(random.integers(-9, 9)))
    return model


def brute_force(model):
    evaluations = map(model.evaluate, np.ndindex((2,) * model.n_variables))
    return min((e.objective for e in evaluations if e.feasible), default=None)
