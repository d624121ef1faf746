"""The innermost loops, against the rate of large matrix products in the same process.

Their operations are those of the products that they carry out, with all work around them timed.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from steerproof.billboard.objective import Objective, spread
from steerproof.billboard.schedules import LAP
from steerproof.models.loading import load_steering_model
from steerproof.models.model import Model
from steerproof.network import backend
from steerproof.network.forward import forward
from steerproof.scenes.reading import read_scene
from steerproof.verify.classifier import load_classifier
from steerproof.verify.evaluator import Evaluator

SECONDS, SIDE, BATCH = 2, 1024, 16
BOARD = np.full((1, 64 * 64, 3), 0.5, "f4")


def gflops(work: Callable, multiplications: int) -> float:
    work()  # traces it
    began, calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < SECONDS:
        work()
        calls += 1
    return 2e-9 * multiplications * calls / seconds


def rates(work: Callable, multiplications: int) -> dict[str, float]:
    matrix = np.ones((SIDE, SIDE), "f4")
    tensor = backend.to_tensor(matrix)
    # Which library multiplies faster depends on the processor.
    products = lambda: matrix @ matrix, lambda: np.asarray(tensor @ tensor)
    own, peak = gflops(work, multiplications), max(gflops(each, SIDE**3) for each in products)
    return {"GFLOPS": own, "share": own / peak}


def frames_for(model: Model) -> np.ndarray:
    return model.inputs(model.shrink(read_scene(Path("usual")).frames[:BATCH]))


def whole_frames(model: Path) -> dict[str, float]:
    driver = load_steering_model(model)
    inputs = frames_for(driver)
    return rates(lambda: driver.predict(inputs), BATCH * driver.network.multiplications)


def training_steps(model: Path) -> dict[str, float]:
    """The gradient by the weights, without the optimiser."""
    driver = load_steering_model(model)
    network, inputs = driver.network, frames_for(driver)
    step = backend.compiled(
        backend.with_gradient(lambda weights, x: forward(network.with_weights(weights), x)), 0
    )
    weights = backend.to_tensors(network.weights)
    return rates(lambda: step(weights, inputs), 3 * BATCH * network.multiplications)


def objective_for(model: Path) -> Objective:
    return Objective([read_scene(Path("usual"))], load_steering_model(model), (64, 64))


def windows(model: Path) -> dict[str, float]:
    """Algorithm 1's test of a board on all frames."""
    objective = objective_for(model)
    batches = objective.batches(objective.views, kept=True)
    count = sum(objective.windowed.multiplications(batch.window) for batch in batches)
    return rates(lambda: objective.errors(BOARD, batches), count)


def window_gradients(model: Path) -> dict[str, float]:
    """One step of the fast search's laps."""
    objective = objective_for(model)
    views = [objective.views[i] for i in spread(len(objective.views), LAP.frames)]
    count = sum(objective.windowed.multiplications(view.window) for view in views)
    return rates(lambda: objective.gradients(BOARD, objective.batches(views)), 2 * count)


def changed_pixels(model: Path) -> dict[str, float]:
    """The searches' candidates."""
    classifier = load_classifier(model)
    evaluator, image = Evaluator(classifier.network), classifier.read(Path("digits10/0.png"))
    survey, dims = evaluator.survey(image[None]), spread(image.size, 256)[:, None]
    bases, masks = np.zeros(len(dims), int), np.arange(image.size) == dims
    window = evaluator.windowed.plan(survey.activations, masks.reshape(-1, *image.shape[:2]), bases)
    count = evaluator.windowed.multiplications(window)
    return rates(lambda: evaluator.changed(survey, bases, dims, np.ones(dims.shape)), count)
