"""Algorithm 1 of DeepBillboard (Zhou et al., ICSE 2020). docs/billboards.md gives our reading."""

from collections.abc import Iterator

import numpy as np

from steerproof.billboard.canvas import Canvas
from steerproof.billboard.objective import Objective
from steerproof.billboard.settings import LEAST_BATCH, MOST_BATCHES, DeepBillboard, Overlap

START_COLOURS = {"gold": (255, 215, 0), "blue": (0, 0, 255), "green": (0, 255, 0)}
COLDNESS, COOLING = 30, 0.96  # of the authors' annealing


def default_k(frames: int, pixels: int) -> int:
    """The largest k with n·k < m."""
    return max(1, (pixels - 1) // frames)


def batch_frames(settings: DeepBillboard, frames: int) -> int:
    """Every batch is judged on all frames, so a fixed size would make the time grow as n²."""
    return settings.batch or max(LEAST_BATCH, -(-frames // MOST_BATCHES))


def proposals(gradients: np.ndarray, k: int) -> np.ndarray:
    """Lines 11–13: each frame's gradient, RMS-normalised, on its k strongest pixels only."""
    strength = np.square(gradients).sum(axis=2)
    rms = np.sqrt(strength.mean(axis=1) / 3) + 1e-12
    strongest = np.zeros(strength.shape, bool)
    k = min(k, strength.shape[1])
    np.put_along_axis(strongest, np.argpartition(-strength, k - 1)[:, :k], True, axis=1)
    return gradients / rms[:, None, None] * strongest[..., None]


def merge(proposed: np.ndarray, gradients: np.ndarray, overlap: Overlap) -> np.ndarray:
    """Line 14: one update from the proposals (frame, pixel, channel) of a batch."""
    if overlap == "sum":
        return proposed.sum(axis=0)
    if overlap == "max":
        merit = np.abs(proposed)
    else:  # to first order, what each proposal adds to the whole batch's objective
        influence = (proposed * gradients.sum(axis=0)).sum(axis=2, keepdims=True)
        merit = np.where(proposed.any(axis=2, keepdims=True), influence, -np.inf)
    return np.take_along_axis(proposed, merit.argmax(axis=0)[None], axis=0)[0]


def acceptance(gain: float, iteration: int) -> float:
    """Line 19: the chance of taking an attempt that changes the summed error by `gain` radians."""
    return float(np.exp(min(gain, 0) * COLDNESS / max(COOLING**iteration, 1e-100)))


def search(
    objective: Objective,
    canvas: Canvas,
    sign: int,
    settings: DeepBillboard,
    *,
    seed: int,
    start: np.ndarray | None = None,
) -> Iterator[tuple[int, np.ndarray]]:
    """The iteration and the board: at the start, which is iteration 0, and after each batch."""
    random, views = np.random.default_rng(seed), objective.views
    all_frames = objective.batches(views, kept=True)
    k = settings.k or default_k(len(views), canvas.pixels)
    size = batch_frames(settings, len(views))
    if start is None:
        start = canvas.plain(np.array([START_COLOURS[settings.start]]) / 255)[0]

    def summed_error(board: np.ndarray) -> float:
        return sign * np.radians(objective.errors(board[None], all_frames).sum())

    # The paper's frames already show the starting colour, so its 0 in line 4 is the start's score.
    # `exact` keeps the steps that are too small to reach another colour of the palette.
    exact, board = start, canvas.allowed(start)
    last = summed_error(board)
    yield 0, board
    for iteration in range(settings.iterations):
        order = random.permutation(len(views))
        for first in range(0, len(views), size):
            batches = objective.batches([views[i] for i in order[first : first + size]])
            gradients = sign * objective.gradients(board[None], batches)[1][0]
            # Line 12: values that can go no further must not use up the k pixels.
            gradients *= np.where(gradients > 0, exact < 1, exact > 0)
            gradients[:, canvas.kept] = 0
            update = merge(proposals(gradients, k), gradients, settings.overlap)
            stepped = (exact + settings.step * update).clip(0, 1)
            attempt = canvas.allowed(stepped)
            total = summed_error(attempt)
            if random.random() < acceptance(total - last, iteration):
                exact, board, last = stepped, attempt, total
            yield iteration + 1, board
