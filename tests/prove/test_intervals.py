import numpy as np
import pytest
from keras import ops

from steerproof.network import backend
from steerproof.network.description import Activation, Dense, chain
from steerproof.network.forward import forward
from steerproof.network.reading import read_network
from steerproof.network.windows import Windowed
from steerproof.prove.intervals import Interval, output_interval, window_prover

KINDS = ["residual", "convolutional", "smooth", "softmax"]


def test_a_case_worked_by_hand(whole_bounds):
    first = Dense(np.array([[1, 1], [1, -1]], "f4"), np.array([0, -0.5], "f4"))
    second = Dense(np.array([[1], [-2]], "f4"), np.array([1], "f4"))
    network = chain((2,), [first, Activation("relu"), second])
    low, high = whole_bounds(network, np.zeros((1, 2)), np.ones((1, 2)))
    assert low[0, 0] == pytest.approx(0 - 4e-4, abs=1e-12)
    assert high[0, 0] == pytest.approx(3 + 4e-4, abs=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("radius", [0, 0.05, 1])
def test_sampled_outputs_lie_inside(whole_bounds, small_network, random_box, kind, radius):
    network = small_network(kind, 0)
    low, high, points = random_box(network.input_shape, 1, radius)
    bounds, outputs = (
        whole_bounds(network, low[None], high[None]),
        np.asarray(forward(network, points)),
    )
    assert (bounds.low <= outputs).all() and (outputs <= bounds.high).all()
    assert radius > 0 or bounds.radius.max() < 1e-3


@pytest.mark.parametrize("kind", KINDS)
def test_no_step_drops_to_float32(whole_bounds, small_network, kind):
    network = small_network(kind, 0)
    centre = np.full((1, *network.input_shape), 0.3)
    boxes = np.concatenate([centre, centre + 1e-10])
    low = whole_bounds(network, boxes, boxes).low
    assert low.dtype == np.float64
    assert 0 < abs(low[0] - low[1]).max() < 1e-8


def test_windows_agree_with_whole_frames(whole_bounds, small_network):
    network, rng = small_network("convolutional", 0), np.random.default_rng(0)
    images = rng.random((5, *network.input_shape), "f4")
    masks = rng.random(images.shape[:3]) < 0.05
    low, high = images - 0.3 * masks[..., None], images + 0.1 * masks[..., None]
    windowed = Windowed(network)
    window = windowed.plan(windowed.clean(images), masks)
    prove, ends = window_prover(windowed), np.array([low[masks], high[masks]], "f8")
    bounds = prove(*ends, window)
    assert 0 < abs(prove(*ends + 1e-10, window).low - bounds.low).max() < 1e-8
    np.testing.assert_allclose(bounds, whole_bounds(network, low, high), atol=1e-5)


def test_a_gradient_step_on_the_weights_narrows_the_bounds(small_network, random_box):
    network = small_network("convolutional", 0)
    low, high, _ = random_box(network.input_shape, 0, 0.2)
    box = Interval(*backend.to_tensors((low[None], high[None])))

    def width(weights):
        return ops.sum(output_interval(network.with_weights(weights), box).radius)

    before, gradient = backend.with_gradient(width)(network.weights)
    pairs = zip(network.weights, gradient, strict=True)
    assert width([(k - 1e-3 * dk, b - 1e-3 * db) for (k, b), (dk, db) in pairs]) < before


@pytest.mark.parametrize(
    ("file", "low", "high"),
    [("reference/dave_v1.keras", -124, 151), ("outside/classifiers/dlv_mnist.onnx", 0, 1)],
)
def test_real_networks_round_by_well_under_the_margin(whole_bounds, shared, file, low, high):
    network = read_network(shared / file)
    inputs = np.random.default_rng(0).uniform(low, high, (8, *network.input_shape)).astype("f4")
    bounds = whole_bounds(network, inputs, inputs)
    assert (abs(np.asarray(forward(network, inputs)) - bounds.centre) < bounds.radius / 3).all()
