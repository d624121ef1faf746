import time
from itertools import count, product

import numpy as np
import pytest

from steerproof.prove import robustness
from steerproof.prove.robustness import OnePixel, over_box, runner


def with_lead(network, label, change):
    *earlier, (kernel, bias) = network.weights
    return network.with_weights([*earlier, (kernel, bias + change * np.eye(3, dtype="f4")[label])])


def lead(outputs, label):
    return outputs[:, label] - np.delete(outputs, label, axis=1).max(axis=1)


@pytest.mark.parametrize("cells", [robustness.MAX_CELLS, 0])
@pytest.mark.parametrize("spare", [-0.002, 0.02])
def test_one_pixel_agrees_with_brute_force(small_network, monkeypatch, cells, spare):
    monkeypatch.setattr(robustness, "MAX_CELLS", cells)
    network = small_network("convolutional", 0)
    image = np.random.default_rng(0).random(network.input_shape, "f4")
    changes = list(product(np.ndindex(image.shape[:2]), product(np.linspace(-1, 2, 9), repeat=2)))
    changed = np.repeat(image[None], len(changes), axis=0)
    for one, (pixel, colour) in zip(changed, changes, strict=True):
        one[pixel] = colour
    network = with_lead(network, 1, spare - float(lead(runner(network)(changed), 1).min()))
    decision = OnePixel(network).decide(image, -1, 2, 1, seconds=30)
    assert decision.verdict == ("unsat" if spare > 0 else "sat")
    if spare < 0:
        assert (decision.witness != image).any(axis=2).sum() == 1
        assert lead(runner(network)(decision.witness[None]), 1) <= 0


def test_a_box_of_activations(small_network):
    network = small_network("softmax", 0)
    rest = network.between(network.layers[1])
    centre = np.ones(rest.input_shape, "f4")
    label = int(runner(rest)(centre[None]).argmax())
    assert over_box(rest, centre - 1e-3, centre + 1e-3, label, seconds=10).proved
    witness = over_box(rest, centre - 9, centre + 9, label, seconds=10).witness
    assert runner(rest)(witness[None]).argmax() != label


def test_a_proof_gives_up_by_its_work_however_slow_the_clock(small_network, monkeypatch):
    network = small_network("convolutional", 0)
    image = np.random.default_rng(0).random(network.input_shape)
    label = int(runner(network)(image[None])[0].argmax())
    for clock in "perf_counter", "process_time":
        monkeypatch.setattr(time, clock, count(step=1000).__next__)
    box = image - 1e-3, image + 1e-3
    assert over_box(network, *box, label, seconds=1).proved
    assert over_box(network, *box, label, seconds=1e-4).verdict == "unknown"
