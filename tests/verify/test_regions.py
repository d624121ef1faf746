"""The closed forms of equations 4.4 to 4.7, against their definitions and Z3."""

import itertools
import math

import numpy as np
import pytest
import z3

from steerproof.network.description import Activation, Dense, chain
from steerproof.verify import regions

RELU_RANGE = (0.0, math.inf)


def test_a_feature_is_the_unused_dims_furthest_from_the_mean():
    activation = np.array([5.0, 0.0, 9.0, 4.0, 7.5, 4.5])
    assert list(regions.feature(activation, 3, np.ones(6, bool))) == [1, 2, 4]
    assert list(regions.feature(activation, 2, activation != 9)) == [1, 4]


def test_a_ladder_holds_all_that_repeated_manipulations_reach():
    region = regions.region_around(np.array([4.0, 0.5]), np.arange(2), 1.0, 2, (-9, 9))
    reached = {(4.0, 0.5)}
    for _ in range(2):
        directions = list(itertools.product((-1, 0, 1), repeat=2))
        reached |= {(a + d, b + e) for a, b in reached for d, e in directions}
    points = region.ladder(1000, np.random.default_rng(0))
    assert set(map(tuple, points)) == reached - {(4.0, 0.5)}
    assert 0 < len(region.ladder(10, np.random.default_rng(0))) <= 10


def test_white_pixels_give_the_original_tools_corners():
    region = regions.region_around(np.ones(5), np.arange(5), 1.0, 1, (0, 1))
    assert len(region.ladder(243, np.random.default_rng(0))) == 2**5 - 1  # but the image itself


def next_region(seed):
    """A region, a dense ReLU layer as Z3 terms of it, and the next region from a tiny start."""
    random = np.random.default_rng(seed)
    kernel, bias = random.normal(size=(4, 2)).astype("f4"), np.ones(2, "f4")
    before = random.uniform(0, 1, 4).astype("f4")
    region = regions.region_around(before, np.array([0, 2, 3]), 0.4, 2, RELU_RANGE)
    step = chain((4,), [Dense(kernel, bias), Activation("relu")])
    after = np.maximum(before @ kernel + bias, 0)
    start = regions.region_around(after, np.arange(2), 1e-6, 1, RELU_RANGE)

    ys, (low, high) = z3.RealVector("y", 4), region.box(before)
    inside = [z3.And(float(a) <= y, y <= float(b)) for y, a, b in zip(ys, low, high, strict=True)]
    sums = [z3.Sum([float(w) * y for w, y in zip(own, ys, strict=True)]) + 1 for own in kernel.T]
    outputs = [z3.If(total > 0, total, 0) for total in sums]
    return inside, outputs, regions.covering(start, regions.reach(step, region, before))


def possible(*claims):
    solver = z3.Solver()
    solver.add(*claims)
    return solver.check() == z3.sat


@pytest.mark.parametrize("seed", range(4))
def test_the_next_region_is_the_smallest_that_satisfies_formula_4_6(seed):
    inside, outputs, region = next_region(seed)
    for output, centre, radius in zip(outputs, region.centre, region.radius, strict=True):
        distance = z3.Abs(output - float(centre))
        assert not possible(*inside, distance > float(radius) + 1e-5)
        assert possible(*inside, distance > float(radius) - 1e-4)


@pytest.mark.parametrize(("seed", "epsilon"), [(0, 1.0), (1, 0.5), (2, 0.7)])
def test_refined_manipulations_satisfy_formula_4_7(seed, epsilon):
    """Whatever the layer before gives lies between two neighbours on a ladder, ε apart at most."""
    inside, outputs, coarse = next_region(seed)
    region = regions.refined(coarse, epsilon)
    np.testing.assert_allclose(region.radius, coarse.radius)
    rungs = np.vstack([region.ladder(10**5, np.random.default_rng(0)), region.centre])
    cells = [
        z3.And(
            [z3.And(a - 1e-5 <= x, x <= b + 1e-5) for x, a, b in zip(outputs, p, q, strict=True)]
        )
        for p, q in itertools.product(rungs.tolist(), repeat=2)
        if np.all(np.abs(np.subtract(q, p) - region.span / 2) <= region.span / 2 + 1e-9)
        and math.dist(p, q) <= epsilon
    ]
    assert not possible(*inside, z3.Not(z3.Or(cells)))
