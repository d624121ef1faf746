"""The fast search: a race between many starting boards, then refinement of the winner.

The start decides most of a board's strength, and a few steps show which starts are good. Every
step looks at a few frames, other ones each time, so boards are ranked on frames that they have
not just been fitted to.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from steerproof.billboard.canvas import Canvas
from steerproof.billboard.objective import Objective, View
from steerproof.progress import progress

MOST_FRAMES = 96  # neighbouring frames of a longer scene add little


@dataclass(frozen=True)
class Heat:
    boards: int
    frames: int  # a step
    steps: int
    rates: tuple[float, float]  # Adam's first and last step size


HEATS = (
    Heat(32, 3, 5, (0.3, 0.3)),
    Heat(10, 4, 10, (0.3, 0.3)),
    Heat(3, 8, 20, (0.3, 0.15)),
    Heat(1, 24, 50, (0.2, 0.03)),
)
MOMENTUM, MEMORY = 0.7, 0.95  # Adam's two rates of decay


def starts(canvas: Canvas, count: int, random: np.random.Generator) -> np.ndarray:
    """Grey, the eight extreme colours, then stripes of two extreme colours at any angle."""
    extremes = np.array(list(product((0, 1), repeat=3)), "f4")
    boards = list(canvas.plain(np.vstack([[0.5] * 3, extremes])))
    down, across = np.meshgrid(*(np.linspace(-0.5, 0.5, n) for n in canvas.size), indexing="ij")
    while len(boards) < count:
        angle, phase = random.uniform(0, 2 * np.pi, 2)
        along = (down * np.cos(angle) + across * np.sin(angle)).reshape(-1, 1)
        colour = extremes[0 if len(boards) % 2 else random.integers(8)]
        light = np.sin(2 * np.pi * random.uniform(0.5, 2.5) * along + phase) > 0
        boards.append(np.where(light, colour, 1 - colour))
    return np.stack(boards[:count])


def draws(views: list[View], count: int, random: np.random.Generator) -> Iterator[list[View]]:
    """Endless samples, each with one view from each stretch of the drive, all in turn."""
    stretches = np.array_split(np.arange(len(views)), min(count, len(views)))
    while True:
        orders = [random.permutation(stretch) for stretch in stretches]
        for turn in range(len(orders[0])):
            yield [views[order[turn % len(order)]] for order in orders]


def search(
    objective: Objective,
    canvas: Canvas,
    sign: int,
    *,
    effort: float,
    seed: int,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """The best board found. Given a `start`, it only refines that."""
    random, scale = np.random.default_rng(seed), effort**0.5
    heats = HEATS if start is None else HEATS[-1:]
    boards = (
        starts(canvas, round(HEATS[0].boards * scale) or 1, random)
        if start is None
        else start[None]
    )
    state = np.stack([boards, np.zeros_like(boards), np.zeros_like(boards)])
    scores, taken = np.zeros(len(boards)), 0
    for heat in progress(heats, "searching"):
        count = 1 if heat is heats[-1] else max(1, round(heat.boards * scale))
        state = state[:, np.argsort(-scores, kind="stable")[:count]]
        boards, mean, square = state
        rates = np.geomspace(*heat.rates, max(2, round(heat.steps * scale)))
        history = []
        for rate, views in zip(rates, draws(objective.views, heat.frames, random), strict=False):
            batches = objective.batches(views, len(boards))
            errors, slope = objective.gradients(canvas.allowed(boards), batches)
            history.append(sign * errors.mean(axis=1))
            taken += 1
            mean += (1 - MOMENTUM) * (slope - mean)
            square += (1 - MEMORY) * (slope * slope - square)
            step = sign * rate * (1 - MEMORY**taken) ** 0.5 / (1 - MOMENTUM**taken)
            boards += np.float32(step) * mean / (np.sqrt(square) + 1e-12)
            boards.clip(0, 1, out=boards)
        scores = np.mean(history[len(history) // 2 :], axis=0)
    return boards[0]
