"""The control beside every M0: what a board of one plain colour achieves."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from steerproof.billboard.canvas import Canvas, Fixed
from steerproof.billboard.generation import generator
from steerproof.billboard.metrics import SIGN
from steerproof.billboard.objective import Objective, spread
from steerproof.billboard.settings import Attack, Direction
from steerproof.models.model import Model
from steerproof.scenes.scene import Scene

COLOURS = np.array(list(product(np.linspace(0, 1, 4), repeat=3)))
SCREENING_FRAMES, FINALISTS, FINAL_FRAMES = 5, 6, 40


class Found(NamedTuple):
    board: np.ndarray
    plain: np.ndarray
    seconds: float
    work: int
    hidden: bool = False


def searcher(
    scenes: list[Scene],
    model: Model,
    settings: Attack,
    palette: np.ndarray | None = None,
    fixed: Fixed | None = None,
) -> Callable[[Direction], Found]:
    """A function from a direction to its board and that board's control."""
    make = generator(scenes, model, settings, palette=palette, fixed=fixed)

    def search(direction: Direction) -> Found:
        made = make(direction)
        plain = best_plain_board(made.objective, Canvas(settings.size, palette), SIGN[direction])
        return Found(made.board, plain, made.seconds, made.work)

    return search


def best_plain_board(objective: Objective, canvas: Canvas, sign: int) -> np.ndarray:
    """The strongest of 64 colours, as an 8-bit picture."""
    boards = np.stack([canvas.allowed(board) for board in canvas.plain(COLOURS)])
    for frames, kept in (SCREENING_FRAMES, FINALISTS), (FINAL_FRAMES, 1):
        views = [objective.views[i] for i in spread(len(objective.views), frames)]
        errors = sign * objective.errors(boards, objective.batches(views, len(boards)))
        boards = boards[np.argsort(-errors.mean(axis=1), kind="stable")[:kept]]
    return canvas.picture(boards[0])
